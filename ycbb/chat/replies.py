"""What a reply comes to: boxes or points for what was asked, or the reason why it has none."""

import re
from collections.abc import Callable
from typing import NamedTuple

from ycbb.chat.shapes import Shape, is_declared_absent, shapes_in
from ycbb.core.reply_log import ABSENT, BOXES, CUT_OFF, FAILED, POINTS, UNREADABLE

ClassOf = Callable[[str], str | None]
"""The known class that a label or a few words name."""

_ERROR = re.compile(
    r"""\W{0,9}(?:(?:api |http )?error\b["']?(?: code)?[:\]>]|error\W{0,3}\Z|traceback \("""
    r"|[\w.]{0,80}(?:error|exception)[:(]|(?:http |error )[45][0-9]{2}\b|[45][0-9]{2} [a-z_]{3}"
    r"|request (?:timed out|failed)|connection (?:error|refused)|rate limit|too many requests"
    r"|internal server error|service unavailable|resource_exhausted)",
    re.IGNORECASE,
)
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
    r"|no (?!other)(?:\S{1,30} ){1,3}(?:is|are|was|were|in|can|visible|present|found|detected))\b"
    r"|\A\W{0,9}(?:none|null|n/a|no|absent)\b(?:\W|<[^<>]{0,40}>){0,20}\Z",
    re.IGNORECASE,
)
_OPEN_ENDED = re.compile(
    r"(?:<loc_?[0-9]{1,4}>|<[^<>\s]{0,30}|<points? [^<>]{0,2000}|\([0-9., ]{0,40}|\),)\Z"
)
_PRONOUN = re.compile(r"\b(?:it|them|they|that|none|object|item|such)\b", re.IGNORECASE)


class Answer(NamedTuple):
    kind: str
    shapes: list[Shape]


def answer_in(
    reply: str | None,
    wanted: str | None,
    class_of: ClassOf,
    finish_reason: str | None = None,
    with_moments: bool = False,
) -> Answer:
    """`wanted` is the class that was asked about. With None, every shape is an answer."""
    text, hit_limit = (reply or "").strip(), finish_reason in ("length", "max_tokens")
    if not text:
        # Some families say nothing when they find nothing.
        return Answer(CUT_OFF if hit_limit else ABSENT if finish_reason == "stop" else FAILED, [])
    if _ERROR.match(text):
        return Answer(FAILED, [])
    end = max((match.end() for match in _REASONING_END.finditer(text)), default=0)
    reasoning, said = text[:end], text[end:].strip()
    # The opening tag may have been in the prompt, so a long reply in prose may be all reasoning.
    if _REASONING_START.search(said) or (hit_limit and not end and said[0] not in "`[{<("):
        return Answer(CUT_OFF, [])
    shapes = shapes_in(said, with_moments)
    own, others = _sorted_out(shapes, wanted, class_of)
    if own:
        return _found(own)
    if _denies(said, wanted, class_of, bool(shapes)):
        return Answer(ABSENT, [])
    if unlabelled := [shape for shape, name in others if name is None]:
        return _found(unlabelled)
    if hit_limit or _is_unfinished(said):
        return Answer(CUT_OFF, [])
    if others:  # Boxes of one other name are the model's word for it. Several names are a list.
        is_renamed = len({name for _, name in others}) == 1
        return _found([shape for shape, _ in others]) if is_renamed else Answer(ABSENT, [])
    if is_declared_absent(said):
        return Answer(ABSENT, [])
    own, others = _sorted_out(shapes_in(reasoning, with_moments), wanted, class_of)
    if guesses := own or [shape for shape, name in others if name is None]:
        return _found(guesses if wanted is None or with_moments else guesses[-1:])
    return Answer(ABSENT if not said and _DENIAL.search(reasoning) else UNREADABLE, [])


def _found(shapes: list[Shape]) -> Answer:
    return Answer(POINTS if shapes[0].is_point else BOXES, shapes)


def _sorted_out(
    shapes: list[Shape], wanted: str | None, class_of: ClassOf
) -> tuple[list[Shape], list[tuple[Shape, str | None]]]:
    """Those that answer, and the rest with their names. Free text names only known classes."""
    own, others, name = list[Shape](), list[tuple[Shape, str | None]](), None
    for shape in shapes:
        if shape.label:
            name = class_of(shape.label) or shape.label.casefold()
        elif shape.words:
            name = class_of(_PRONOUN.sub("", shape.words)) or name
        if wanted is None:
            own.append(shape._replace(label=shape.label or name))
        elif name == wanted:
            own.append(shape)
        else:
            others.append((shape, name))
    return own, others


def _denies(text: str, wanted: str | None, class_of: ClassOf, has_shapes: bool) -> bool:
    """Beside a box, only a denial of the object that was asked about counts."""
    if not has_shapes:
        return bool(_DENIAL.search(text))
    clauses = filter(_DENIAL.search, re.split(r"[.;:!\n]|, |\bbut\b", text))
    named = ((class_of(_PRONOUN.sub("", each)), _PRONOUN.search(each)) for each in clauses)
    return any(name == wanted or (pronoun and not name) for name, pronoun in named)


def _is_unfinished(text: str) -> bool:
    is_open = text.count("[") + text.count("{") > text.count("]") + text.count("}")
    last_tokens = re.search(r"(?:<loc_?[0-9]{1,4}>){1,4}\Z", text[-50:])
    if last_tokens and last_tokens[0].count("<") == 4 and "<poly>" not in text:
        return is_open
    return is_open or bool(_OPEN_ENDED.search(text[-2100:]))
