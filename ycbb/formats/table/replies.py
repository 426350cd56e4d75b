"""Find the boxes in a chat model's text. The text is searched, and never evaluated.

Every pattern matches a bounded stretch, so the time is linear in a reply's length.
"""

import re
from typing import NamedTuple

import numpy as np

from ycbb.core.arrays import objects
from ycbb.core.errors import counted, quoted
from ycbb.core.geometry import CORNERS
from ycbb.core.limits import MAX_REPLY_CHARACTERS
from ycbb.core.origin import Origin
from ycbb.core.progress import steps
from ycbb.core.vocabulary import fold
from ycbb.core.warnings import on_file
from ycbb.formats.parsing.sheet import Sheet
from ycbb.formats.parsing.spreadsheet_text import guarded

SUGGESTIONS = {
    "box2d": "0-1000,yxyx",
    "bbox2d": "0-1000",
    "<loc>": "1024x1024,yxyx",
    "<loc_>": "0-1000",
}
"""The coordinates that usually go with a key or a token."""

_N = r"""["']?(-?(?:[0-9]{1,9}(?:\.[0-9]{0,20})?|\.[0-9]{1,20})(?:[eE][-+]?[0-9]{1,2})?)["']?"""
_S = r"\s{0,40}"
_NEXT = rf"(?:{_S}[,;，]{_S}|\s{{1,40}})"  # noqa: RUF001
_OPEN, _CLOSE = rf"[\[(]{_S}", rf"{_S},?{_S}[\])]"
_CORNER_KEYS = (
    "x_?min|x1|xtl|left",
    "y_?min|y1|ytl|top",
    "x_?max|x2|xbr|right",
    "y_?max|y2|ybr|bottom",
)
_ANY_KEY = "|".join(_CORNER_KEYS)
_NAMED = rf"""["']?(?:{_ANY_KEY})["']?{_S}[:=]{_S}{_N}"""
# From the surest form to the loosest. The first that a text has is the one that it is read by.
_FORMS = [
    re.compile(pattern, re.IGNORECASE)
    for pattern in (
        rf"""(?:box|box_2d|boxes)["']?{_S}[:=]{_S}\[?{_S}{_OPEN}{_NEXT.join([_N] * 4)}{_CLOSE}""",
        rf"{_OPEN}{_NEXT.join([_N] * 4)}{_CLOSE}",
        rf"{_OPEN}{_N}{_NEXT}{_N}{_CLOSE}{_S}(?:,|-|to|and)?{_S}{_OPEN}{_N}{_NEXT}{_N}{_CLOSE}",
        r"<(?:loc_?)?([0-9]{1,4})>" * 4,
        _NEXT.join([_NAMED] * 4) + r"(?![0-9.]{0,20}\Z)",
        rf"(?:\A|[>:|`]){_S}{_NEXT.join([_N] * 4)}{_S}(?:[<`]|\.?\s{{0,40}}\Z)",
    )
]
_KEYED, _NAMED_FORM = _FORMS[0], _FORMS[4]
_LABEL = re.compile(
    r"""["'](?:label|name|class|class_name|category|object)["']\s{0,9}:\s{0,9}(?:"([^"]{0,300})"|'([^']{0,300})')"""
)
_MARK = re.compile(r"\b(b?box_2d)\b|<(loc_?)[0-9]")
_REASONING_END = re.compile(
    r"</(?:think|thinking|reasoning|thought)>|<answer>|final answer", re.IGNORECASE
)
_REASONING_START = re.compile(r"<(?:think|thinking|reasoning|thought)>", re.IGNORECASE)
_MOST_SHOWN, _LABEL_REACH = 3, 400


class Found(NamedTuple):
    corners: tuple[float, ...]
    label: str | None


def boxes_in(reply: str) -> list[Found]:
    """Those of the answer, in order. Where only the reasoning has any, its last comes first."""
    ends = [match.end() for match in _REASONING_END.finditer(reply)]
    if ends and (found := _boxes(reply[ends[-1] :])):
        return found
    if not ends and not _REASONING_START.search(reply):
        return _boxes(reply)
    return _boxes(reply)[::-1]


def _boxes(text: str) -> list[Found]:
    blocks = text.split("```")[1::2]
    for part in (*reversed(blocks), text):
        for form in _FORMS:
            if matches := list(form.finditer(part)):
                if form is _KEYED and "boxes" in matches[0][0].lower():
                    continue  # Only the first of a list of boxes stands beside the key.
                return [Found(_corners(match), _label(part, match)) for match in matches]
    return []


def _corners(match: re.Match[str]) -> tuple[float, ...]:
    values = tuple(map(float, match.groups()))
    if match.re is not _NAMED_FORM:
        return values
    keys = re.findall(_ANY_KEY, match[0], re.IGNORECASE)
    places = [
        next(k for k, own in enumerate(_CORNER_KEYS) if re.fullmatch(own, key, re.I))
        for key in keys
    ]
    return tuple(value for _, value in sorted(zip(places, values, strict=True)))


def _label(text: str, box: re.Match[str]) -> str | None:
    """The label in the same JSON object as the box."""
    before = text[max(box.start() - _LABEL_REACH, 0) : box.start()].rpartition("{")[2]
    after = text[box.end() : box.end() + _LABEL_REACH].partition("}")[0].partition("{")[0]
    found = _LABEL.search(after) or _LABEL.search(before.rpartition("}")[2])
    return (found and (found[1] or found[2])) or None


def with_reply_boxes(sheet: Sheet, origin: Origin) -> tuple[Sheet, Origin]:
    """A row that asks for an object takes one box. Any other takes all, as labelled."""
    replies = [
        c if isinstance(c, str) else "" if c is None or c != c else str(c)
        for c in sheet.cells("reply")
    ]
    lengths = np.array(list(map(len, replies)))
    expected = f"a reply may have at most {MAX_REPLY_CHARACTERS:,} characters"
    sheet.source.refuse(lengths > MAX_REPLY_CHARACTERS, lengths, expected, sheet.place)
    asked, is_query = sheet.text("label"), "label" in sheet or "object" in sheet
    rows, chosen, without, several, marks = [], list[Found](), [], 0, set()
    for row, reply in enumerate(steps(replies, "Reading replies")):
        found = boxes_in(reply)
        if is_query and len(found) > 1:
            wanted = fold(asked[row] or "")
            own = [each for each in found if fold(each.label or "").strip(".") == wanted]
            several += len({each.corners for each in own or found}) > 1
            found = (own or found)[:1]
        if not found:
            without.append(row)
        elif mark := _MARK.search(reply):
            marks.add(mark[1] or f"<{mark[2]}>")
        chosen += found or [Found((np.nan,) * 4, None)]
        rows += [row] * max(len(found), 1)
    columns = dict(zip(CORNERS, np.array([each.corners for each in chosen]).T, strict=True))
    if not is_query:
        labels = (each.label or ("" if np.isnan(each.corners[0]) else "object") for each in chosen)
        columns["label"] = objects(map(guarded, labels))
    if without:
        first = "; ".join(
            f"{sheet.place(row)}: {quoted(replies[row], 80)}" for row in without[:_MOST_SHOWN]
        )
        note = (
            f"no box was found in {len(without):,} of {len(replies):,} replies, "
            f"which score as misses. {first}."
        )
        origin = origin.noting(
            on_file(origin.file, "no box", note, changes_result=True, cases=len(without))
        )
    if several:
        note = f"the first box was taken where a reply gives several ({counted(several, 'time')})."
        origin = origin.noting(on_file(origin.file, "several boxes", note, cases=several))
    origin = origin.but(replies={"read": len(replies), "without_box": len(without)})
    if len(marks) == 1:
        mark_text = marks.pop()
        origin = origin.but(suggested=(mark_text, SUGGESTIONS[mark_text.replace("_2d", "2d")]))
    return sheet.changed(np.array(rows), reply=None, **columns), origin
