"""Find the boxes and points in a model's text. The text is searched, and never evaluated.

Every pattern matches a bounded stretch, so the time is linear in a reply's length.
"""

import re
from collections.abc import Callable, Iterator
from typing import Annotated, NamedTuple

import msgspec

Corners = tuple[float, ...]
_Number = Annotated[float, msgspec.Meta(gt=-1e9, lt=1e9)]
_Four = tuple[_Number, _Number, _Number, _Number]


class Shape(msgspec.Struct, frozen=True, gc=False):
    corners: Corners
    """A point has its two numbers twice."""
    label: str | None
    """As a key or a tag gives it."""
    words: str
    """The free text that goes with it, which may name its object."""
    is_named: bool
    """Whether the text says which number is which, so that x comes first in any family."""
    frame: float | None
    time_s: float | None
    score: float | None = None

    @property
    def is_point(self) -> bool:
        return self.corners[:2] == self.corners[2:]


def _pattern(text: str) -> re.Pattern[str]:
    return re.compile(text, re.IGNORECASE)


_NUMBER = r"-?(?:[0-9]{1,9}(?:\.[0-9]{0,20})?|\.[0-9]{1,20})(?:[eE][-+]?[0-9]{1,2})?"
_N = rf"""["']?({_NUMBER})["']?"""
_S = r"\s{0,40}"
_NEXT = rf"(?:{_S}[,;，]{_S}|\s{{1,40}})"  # noqa: RUF001
_OPEN = rf"[\[(]{_S}"
_CLOSE = rf"{_S},?{_S}[\])]"
_IS = rf"""["']?{_S}[:=]{_S}"""
_PAIR = _NEXT.join([_N] * 2)
_FOUR = _NEXT.join([_N] * 4)
_SIDE_KEYS = {
    "left": "x_?min|x1|xtl|left|x",
    "top": "y_?min|y1|ytl|top|y",
    "right": "x_?max|x2|xbr|right",
    "bottom": "y_?max|y2|ybr|bottom",
    "width": "width|w",
    "height": "height|h",
}
_SIDE = _pattern("|".join(f"(?P<{side}>{keys})\\b" for side, keys in _SIDE_KEYS.items()))
_NAMED = rf"""["']?\b(?:{"|".join(_SIDE_KEYS.values())}){_IS}{_N}"""
_TO_CORNER = r"(?:[^()\[\]0-9]{0,20}right[^()\[\]0-9]{0,20})?"
_TOKEN = r"<(?:loc_?)?([0-9]{1,4})>"


def _in_order(match: re.Match[str]) -> list[Corners]:
    values = tuple(map(float, match.groups()))
    return [values * (4 // len(values))]


def _by_key(match: re.Match[str]) -> list[Corners]:
    keys = re.findall(rf"\b([a-z][a-z_12]*){_IS}{_N}", match[0], re.IGNORECASE)
    own = {side.lastgroup: float(value) for key, value in keys if (side := _SIDE.fullmatch(key))}
    is_cut = match.end() == len(match.string) and match[0][-1] != "}" and '"' in match[0]
    if is_cut or not {"left", "top"} <= own.keys() or len(own) != len(keys):
        return []
    left = own["left"]
    top = own["top"]
    right = left + own.get("width", 0)
    bottom = top + own.get("height", 0)
    return [(left, top, own.get("right", right), own.get("bottom", bottom))]


def _tagged_points(match: re.Match[str]) -> list[Corners]:
    pairs = re.findall(rf"\bx[0-9]{{0,3}}={_N}{_S}y[0-9]{{0,3}}={_N}", match[0])
    return [(float(x), float(y)) * 2 for x, y in pairs]


def _around_polygon(match: re.Match[str]) -> list[Corners]:
    values = list(map(float, re.findall(_TOKEN, match[0])))
    xs = values[::2]
    ys = values[1::2]
    return [(min(xs), min(ys), max(xs), max(ys))]


class _Form(NamedTuple):
    pattern: re.Pattern[str]
    read: Callable[[re.Match[str]], list[Corners]] = _in_order
    is_named: bool = False
    is_bare: bool = False
    """Whether the text beside it is its label and nothing else."""


_NESTED = r"""(?:box(?:_2d)?|point(?:_2d)?)["']?\s{0,9}:\s{0,9}\{\s{0,40}"""
# From the surest form to the loosest. The first that a text has is the one that it is read by.
_FORMS = (
    _Form(_pattern(rf"box(?:_2d)?{_IS}{_OPEN}{_FOUR}{_CLOSE}")),
    _Form(_pattern(r"<points?\s[^<>]{0,2000}>"), _tagged_points, is_named=True),
    _Form(_pattern(rf"{_OPEN}{_FOUR}{_CLOSE}")),
    _Form(_pattern(rf"point(?:_2d)?{_IS}{_OPEN}{_PAIR}{_CLOSE}")),
    _Form(
        _pattern(
            rf"{_OPEN}{_PAIR}{_CLOSE}{_S}(?:,|-|to|and)?{_S}{_TO_CORNER}{_OPEN}{_PAIR}{_CLOSE}"
        )
    ),
    _Form(_pattern(r"<poly>(?:<loc_[0-9]{1,4}>){6,4000}</poly>"), _around_polygon, is_bare=True),
    _Form(_pattern(_TOKEN * 4), is_bare=True),
    _Form(_pattern(rf"(?:{_NESTED})?{_NEXT.join([_NAMED] * 4)}"), _by_key, True),
    _Form(_pattern(rf"(?:\A|[<>{{:|`]){_S}{_FOUR}{_S}(?:[<>}}`]|\.?{_S}\Z)")),
    _Form(_pattern(rf"(?:{_NESTED})?{_NEXT.join([_NAMED] * 2)}{_S}(?:\}}|\.?\Z)"), _by_key, True),
)
_LONE_POINT = _Form(_pattern(rf"{_OPEN}{_PAIR}{_CLOSE}(?!{_S}[,-]?{_S}(?:[\[(]|(?<=,)\Z))"))
_TEXT = r"""(?:"([^"]{0,300})"|'([^']{0,300})')"""
_LABEL = re.compile(rf"""["'](?:label|name|class|class_name|category|object){_IS}{_TEXT}""")
_TAG = _pattern(
    r"<(?:\|?ref\|?|\|object_ref_start\||p|phrase)>([^<>]{0,300})<|\balt=\"([^\"]{0,300})"
)
_KEY = re.compile(rf"{_TEXT}{_S}:{_S}[\[{{]")
_NO_LABEL = _pattern(
    r"(bounding.?|b)?box\w*|points?\w*|coord\w*|(answer|result|output|object|detection|frame)s?"
    r"|(frame.?)?[0-9.:]+ ?s?|locations?|positions?|predictions?"
)
_CLOCK = r"""["']?((?:[0-9]{1,3}:){1,2})?([0-9]{1,9}(?:\.[0-9]{1,6})?)"""
_MOMENT = _pattern(
    rf"\b(?:(frame)(?:_?(?:id|idx|index|number))?|time(?:stamp)?(?:_m?s(?:ec)?)?|seconds?|t|ms)"
    rf"{_IS}{_CLOCK}(?: ?ms\b)?"
)
_MOMENT_KEY = _pattern(rf"(?:\b(frame)[ _]?|[\"']){_CLOCK}( ?s)?{_IS}\[?\Z")
_HIDDEN = _pattern(rf"\b(?:is_)?(?:visible|present|found|exists|detected){_IS}[\"']?(?:false|no)\b")
_TAKEN_BACK = _pattern(r"\b(?:no[,.!]|but|wait,?) (?:that|this)(?:'s| is) (?:a|an|the|not|wrong)\b")
_SECOND_THOUGHT = _pattern(
    r"\b(?:wait|actually|correction|oops|on second thought|i was wrong|my mistake)\b|\bno[,.!]"
)
_COORDS_TAG = re.compile(
    r'<(?:points|tracks) [^<>]{0,200}?coords="([0-9\t:;,. ]*)(?:"/?>([^<>]{0,300}))?'
)
_REACH = 400


def shapes_in(text: str, with_moments: bool = False) -> list[Shape]:
    """Find the shapes of the last fenced block that has any, or else of the whole text."""
    if tags := list(_COORDS_TAG.finditer(text)):
        return [shape for tag in tags for shape in _listed_points(tag, with_moments)]
    for part in (*reversed(text.split("```")[1::2]), text):
        for form in (*_FORMS, _LONE_POINT):
            if matches := list(form.pattern.finditer(part)):
                return list(_shapes(part, form, matches, with_moments))
    return []


def _listed_points(tag: re.Match[str], with_moments: bool) -> Iterator[Shape]:
    """Read Molmo 2's list. An entry is a time or an image's number, then each id with x and y."""
    entries = re.split("[\t:;,]", tag[1])
    if tag[2] is None:  # The reply was cut off within the last entry.
        entries.pop()
    for entry in entries:
        moment, *numbers = re.findall(r"[0-9]{1,9}(?:\.[0-9]{1,9})?", entry) or [""]
        for _, x, y in sorted(zip(*[map(float, numbers)] * 3, strict=False)):
            is_time = "." in moment
            frame = max(float(moment) - 1, 0) if with_moments and not is_time else None
            time_s = float(moment) if with_moments and is_time else None
            yield Shape((x, y, x, y), None, tag[2] or "", True, frame, time_s)


class _Entry(msgspec.Struct, forbid_unknown_fields=True, gc=False):
    bbox_2d: _Four | None = None
    box_2d: _Four | None = None
    box: _Four | None = None
    label: str | None = None
    score: float | None = None


_decode_entries = msgspec.json.Decoder(list[_Entry]).decode


def plain_list(text: str) -> list[Shape]:
    """Read a reply that is nothing but the JSON list which the prompts ask for."""
    try:
        entries = _decode_entries(text.removeprefix("```json").removesuffix("```"))
    except (msgspec.DecodeError, UnicodeError):
        return []
    shapes = []
    for each in entries:
        corners = each.bbox_2d or each.box_2d or each.box
        if corners is None or max(corners) <= 0:
            return []
        shapes.append(Shape(corners, each.label, "", False, None, None, each.score))
    return shapes


def is_declared_absent(text: str) -> bool:
    """Whether the text denies the object by a key, or by an empty list or box."""
    empty = rf"\[{_S}\]|\{{{_S}\}}|(?:box\w{{0,3}}|point\w{{0,3}}){_IS}(?:null|none)"
    return bool(
        _HIDDEN.search(text)
        or re.search(rf"{empty}|{_OPEN}(?:(?:0|-1),?{_S}){{4}}{_CLOSE}", text, re.IGNORECASE)
    )


def _shapes(
    text: str, form: _Form, matches: list[re.Match[str]], with_moments: bool
) -> Iterator[Shape]:
    edges = [0, *(end for match in matches for end in match.span()), len(text)]
    gaps = [text[start:stop] for start, stop in zip(edges[::2], edges[1::2], strict=True)]
    label_follows = _labels_follow(gaps)
    label = None
    for k, match in enumerate(matches):
        before = gaps[k][-_REACH:]
        after = gaps[k + 1][:_REACH]
        is_last = k + 1 == len(matches)
        record = _record(before, match, after)
        words = ""
        if record and (stated := _LABEL.search(record)):
            label = stated[1] or stated[2]
        elif form.is_bare:
            label = _words(after if label_follows else before) or label
        else:
            label = _label_before(before + match[0]) or label
            words = _words(after if label_follows else before)
        if _is_taken_back(after, is_last) or _HIDDEN.search(record):
            continue
        moment = _moment(record, before) if with_moments else (None, None)
        for corners in form.read(match):
            if set(corners) not in ({0}, {-1}):
                yield Shape(corners, label, words, form.is_named, *moment)


def _labels_follow(gaps: list[str]) -> bool:
    """Whether each label stands after its shape, going by the text around the shapes."""
    starts_with_shape = len(gaps[0]) < 20 and "{" not in gaps[0] and not _words(gaps[0])
    return starts_with_shape and bool(_words(gaps[-1][:_REACH]))


def _is_taken_back(after: str, is_last: bool) -> bool:
    rest = after.rpartition("}")[2]
    return bool(_TAKEN_BACK.search(rest) or (not is_last and _SECOND_THOUGHT.search(rest)))


def _record(before: str, match: re.Match[str], after: str) -> str:
    """The rest of the JSON object that a shape stands in."""
    _, opens, head = before.rpartition("{")
    if not opens or "}" in head:
        head = ""
    if "{" in match[0] and not match[0].endswith("}"):
        after = after.partition("}")[2]
    elif match[0].endswith("}") and "{" not in match[0]:
        after = ""
    return f"{head} {after.partition('}')[0].partition('{')[0]}".strip()


def _label_before(text: str) -> str | None:
    if tags := _TAG.findall(text):
        return "".join(tags[-1]).strip()
    if stated := _LABEL.findall(text.rpartition("}")[2]):
        return "".join(stated[-1])
    keys = ("".join(key) for key in reversed(_KEY.findall(text)))
    return next((key for key in keys if not _NO_LABEL.fullmatch(key)), None)


def _words(text: str) -> str:
    plain = re.sub(r"<[^<>]{0,40}>", "", text)
    return " ".join(re.findall(r"[^\W_][\w'-]*", plain))


def _moment(record: str, before: str) -> tuple[float | None, float | None]:
    """A frame, or else a time. A key that is a bare whole number is a frame."""
    if found := _MOMENT_KEY.search(before):
        is_frame = bool(found[1]) or not (found[2] or found[4] or "." in found[3])
    elif found := _MOMENT.search(record):
        is_frame = bool(found[1])
    else:
        return None, None
    value = 0.0
    for part in f"{found[2] or ''}{found[3]}".split(":"):
        value = 60 * value + float(part)
    if "ms" in found[0].lower():
        value /= 1000
    return (value, None) if is_frame else (None, value)
