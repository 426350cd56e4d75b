"""What a reply comes to: boxes or points for what was asked, or the reason why it has none."""

import re
from collections.abc import Callable
from typing import NamedTuple

from msgspec import Struct, structs

from ycbb.core.vocabulary import REFERRING_WORDS
from ycbb.formats.replies.log import ABSENT, BOXES, CUT_OFF, FAILED, POINTS, UNREADABLE
from ycbb.formats.replies.shapes import Shape, is_declared_absent, plain_list, shapes_in

ClassOf = Callable[[str], str | None]
"""The known class that a label or a few words name."""

_ERROR = re.compile(
    r"""\W{0,9}(?:(?:api |http )?error\b["']?(?: code)?[:\]>]|error\W{0,3}\Z|traceback \("""
    r"|[\w.]{0,80}(?:error|exception)[:(]|(?:http |error )[45][0-9]{2}\b|[45][0-9]{2} [a-z_]{3}"
    r"|request (?:timed out|failed)|connection (?:error|refused)|rate limit|too many requests"
    r"|internal server error|service unavailable|resource_exhausted)",
    re.IGNORECASE,
)
_TROUBLE = re.compile(
    r"\berror (?:occurred|processing|while)|\"object\": ?\"error\"|bad gateway|gateway time"
    r"|is overloaded|try again later|(?:exceeded|exhausted).{0,30}quota"
    r"|quota (?:exceeded|exhausted)|timed out|rate.limit|invalid api.key",
    re.IGNORECASE,
)
_REFUSAL = re.compile(
    r"\b(?:can.?t|cannot|unable to|not able to|won.t) (?:help|assist|comply|fulfil"
    r"|provide (?:bound|coord|that)"
    r"|(?:view|process|analy[sz]e|see) (?:\w{1,9} )?(?:images|pictures))",
    re.IGNORECASE,
)
_BYSTANDER = re.compile(
    r"(?:hand|arm|finger|person|chef|cook|table|counter(?:top)?|stove(?:top)?|wall)s?"
    r"|(?:wo)?m[ae]n|people|kitchen|background"
)
_TAG_IN_STRING = re.compile(r'(?<=: ")<(?:think|answer)>|</(?:think|answer)>(?="\s{0,9}[,}])')
_NEGATION = re.compile(r"\b(?:no|not|cannot|lacks?|without)\b|n.t\b", re.IGNORECASE)
_ONLY_PARTLY = re.compile(
    r"\b(?:part\w*|fully|entirely|other|another|more)\b|\w of the", re.IGNORECASE
)
_MARKED = re.compile(r"<\|begin_of_box\|>.{0,2000}?<\|end_of_box\|>", re.DOTALL)
_THOUGHTS = "think|thinking|reasoning|thought"
_REASONING_START = re.compile(rf"<(?:{_THOUGHTS})>|<\|channel>|◁think▷", re.IGNORECASE)
_REASONING_END = re.compile(
    rf"</(?:{_THOUGHTS})>|<channel\|>|◁/think▷|<answer>|final answer", re.IGNORECASE
)
_SEEING = "see|find|locate|detect|identify"
_DENIAL = re.compile(
    rf"\b(?:there(?: is| are|.s) no(?:ne)?|i see no|unable to (?:{_SEEING})|is absent"
    rf"|out of (?:view|frame)|(?:not|cannot|[a-z]{{1,5}}n.t) (?:{_SEEING}|visible|present|found"
    r"|shown|detected|in (?:the|this)|appear|contain|show|be (?:seen|found|located))"
    r"|off.?screen|not (?:clearly|really) visible|lacks an?|(?:with|has|contains|shows) no"
    r"|no \w{1,30}(?: \w{1,30})?(?: here|(?=[.!]|\Z))"
    r"|no (?!other)(?:\S{1,30} ){1,3}(?:is|are|was|were|in|can|visible|present|found|detected))\b"
    r"|\A\W{0,9}(?:none|null|n/a|no|absent)\b(?:\W|<[^<>]{0,40}>){0,20}\Z",
    re.IGNORECASE,
)
_OPEN_ENDED = re.compile(
    r"(?:<loc_?[0-9]{1,4}>|<[^<>\s]{0,30}|<(?:points?|tracks) [^<>]{0,2000}|\([0-9., ]{0,40}|\),)\Z"
)
_PRONOUN = re.compile(r"\b(?:it|them|they|that|none|object|item|such)\b", re.IGNORECASE)


class Answer(Struct, frozen=True, gc=False):
    kind: str
    shapes: list[Shape]


class _Asked(NamedTuple):
    wanted: str | None
    class_of: ClassOf
    objects: int
    with_moments: bool


def answer_in(
    reply: str | None,
    wanted: str | None,
    class_of: ClassOf,
    finish_reason: str | None = None,
    with_moments: bool = False,
    *,
    objects: int = 1,
    may_be_silent: bool = False,
) -> Answer:
    """Read one reply about `objects` things of the class `wanted`. None wants every shape."""
    text = (reply or "").strip()
    hit_limit = finish_reason in ("length", "max_tokens", "abort")
    if not text:
        if hit_limit:
            return Answer(CUT_OFF, [])
        return Answer(ABSENT if may_be_silent and finish_reason == "stop" else FAILED, [])
    text = _TAG_IN_STRING.sub("", text) if "<" in text else text
    if listed := plain_list(text):
        return _answer_listed(listed, wanted, class_of)
    if _ERROR.match(text):
        return Answer(FAILED, [])
    reasoning, said = _split_off_reasoning(text)
    if _REASONING_START.search(said) or (hit_limit and not reasoning and _is_prose(said)):
        return Answer(CUT_OFF, [])
    shapes = _final_shapes(said, with_moments)
    if not shapes and _is_failure(said, finish_reason):
        return Answer(FAILED, [])
    asked = _Asked(wanted, class_of, objects, with_moments)
    return _answer_said(said, shapes, asked, hit_limit) or _answer_reasoned(reasoning, said, asked)


def _answer_listed(shapes: list[Shape], wanted: str | None, class_of: ClassOf) -> Answer:
    if {each.label for each in shapes} == {wanted}:
        return _found(shapes)
    own, others = _sorted_out(shapes, wanted, class_of)
    own = own or [shape for shape, name in others if name is None]
    return _found(own) if own else _under_other_names(others, wanted)


def _is_failure(said: str, finish_reason: str | None) -> bool:
    """Whether a reply with no box tells of an error or a refusal, and not of the picture."""
    is_blocked = (finish_reason or "").startswith(("error", "content_filter", "safety", "refusal"))
    return is_blocked or bool(_TROUBLE.search(said) or _REFUSAL.search(said))


def _split_off_reasoning(text: str) -> tuple[str, str]:
    end = max((match.end() for match in _REASONING_END.finditer(text)), default=0)
    return text[:end], text[end:].strip()


def _is_prose(text: str) -> bool:
    """Whether this may be all reasoning, whose opening tag was in the prompt."""
    return text[0] not in "`[{<(" and text.count("```") < 2


def _final_shapes(said: str, with_moments: bool) -> list[Shape]:
    """Find the shapes. Where special tokens mark one of several as the answer, keep that."""
    shapes = shapes_in(said, with_moments)
    if len(shapes) > 1 and len(marked := _MARKED.findall(said)) == 1:
        return shapes_in(marked[0]) or shapes
    return shapes


def _answer_said(said: str, shapes: list[Shape], asked: _Asked, hit_limit: bool) -> Answer | None:
    """Choose the answer from what follows the reasoning. Return None if that gives none."""
    is_cut = hit_limit or _is_unfinished(said)
    if is_cut and shapes and (shapes[0].frame, shapes[0].time_s) != (None, None):
        return Answer(CUT_OFF, _answer_listed(shapes, asked.wanted, asked.class_of).shapes)
    own, others = _sorted_out(shapes, asked.wanted, asked.class_of)
    if own and _may_lack_some(own, said, asked):
        return Answer(CUT_OFF, [])
    # A reply about a whole clip may rightly deny the object in some frames.
    is_plain = asked.wanted is None or not said[:1].isalpha() or len(own) > 1
    if not (own and is_plain) and _denies(said, asked.wanted, asked.class_of, bool(shapes)):
        return Answer(ABSENT, [])
    found = own or [shape for shape, name in others if name is None]
    if found and not _may_lack_some(found, said, asked):
        return _found(found)
    if is_cut:
        return Answer(CUT_OFF, [])
    if shapes:
        return _under_other_names(others, asked.wanted)
    return Answer(ABSENT, []) if is_declared_absent(said) else None


def _may_lack_some(found: list[Shape], said: str, asked: _Asked) -> bool:
    return (len(found) < asked.objects or found[0].is_point) and _is_unfinished(said)


def _under_other_names(others: list[tuple[Shape, str | None]], wanted: str | None) -> Answer:
    """Boxes of one other name are the model's word for the object. Several names are a list.

    The cook and the kitchen are never another word for a named food or tool.
    """
    is_thing = bool(wanted) and " " not in (wanted or "") and wanted not in REFERRING_WORDS
    if is_thing and not _BYSTANDER.fullmatch(wanted or ""):
        others = [each for each in others if not _BYSTANDER.fullmatch(_head(each[1] or ""))]
    if len({name for _, name in others}) == 1:
        return _found([shape for shape, _ in others])
    return Answer(ABSENT, [])


def _answer_reasoned(reasoning: str, said: str, asked: _Asked) -> Answer:
    """Fall back on the last box of the reasoning, unless the answer takes it back."""
    shapes = shapes_in(reasoning, asked.with_moments)
    own, others = _sorted_out(shapes, asked.wanted, asked.class_of)
    guesses = own or [shape for shape, name in others if name is None]
    if guesses and not _NEGATION.search(said):
        return _found(guesses if asked.wanted is None or asked.with_moments else guesses[-1:])
    return Answer(ABSENT if not said and _DENIAL.search(reasoning) else UNREADABLE, [])


def _found(shapes: list[Shape]) -> Answer:
    return Answer(POINTS if shapes[0].is_point else BOXES, shapes)


def _sorted_out(
    shapes: list[Shape], wanted: str | None, class_of: ClassOf
) -> tuple[list[Shape], list[tuple[Shape, str | None]]]:
    """Part the shapes that answer from the rest, each of which comes with its name."""
    own: list[Shape] = []
    others: list[tuple[Shape, str | None]] = []
    name = None
    for shape in shapes:
        if (
            shape.label
            and wanted
            and shape.label[:3].lower() in ("no ", "not")
            and _DENIAL.search(shape.label)
        ):
            continue
        if shape.label:
            name = class_of(shape.label) or class_of(_head(shape.label)) or shape.label.casefold()
        elif shape.words:
            name = class_of(_PRONOUN.sub("", shape.words)) or name
        if wanted is None:
            own.append(structs.replace(shape, label=shape.label or name))
        elif name == wanted:
            own.append(shape)
        else:
            others.append((shape, name))
    if wanted and len(own) > 1:  # "frying pan" is a pan, and "pan handle" only names one.
        own = [each for each in own if class_of(_head(each.label or wanted)) == wanted] or own
    return own, others


def _head(label: str) -> str:
    """The word that says what kind of thing a phrase is about."""
    words = re.split(r" (?:with|of|in|on|full|containing|holding) | \(", label)[0].split()
    return next((word for word in reversed(words) if not word.isdigit()), "")


def _denies(text: str, wanted: str | None, class_of: ClassOf, has_shapes: bool) -> bool:
    """Beside a box, only a denial of the object that was asked about counts."""
    if not has_shapes:
        return bool(_DENIAL.search(text))
    first_number = re.search(r"[0-9]|\Z", text).start()  # type: ignore[union-attr]
    for clause in re.finditer(r"(?:(?!, |\bbut\b)[^.;:!\n\[{]){1,300}", text):
        if _DENIAL.search(clause[0]) and not _ONLY_PARTLY.search(clause[0]):
            name = class_of(_PRONOUN.sub("", clause[0]))
            # After a box, "it" is what was boxed.
            if name == wanted or (
                not name and clause.start() < first_number and _PRONOUN.search(clause[0])
            ):
                return True
    return False


def _is_unfinished(text: str) -> bool:
    is_open = text.count("[") + text.count("{") > text.count("]") + text.count("}")
    last_tokens = re.search(r"(?:<loc_?[0-9]{1,4}>){1,4}\Z", text[-50:])
    if last_tokens and last_tokens[0].count("<") == 4 and "<poly>" not in text:
        return is_open
    return is_open or bool(_OPEN_ENDED.search(text[-2100:]))
