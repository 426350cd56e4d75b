"""The description that goes beside a submission."""

import re
from typing import Annotated, Any

from pydantic import AfterValidator, BeforeValidator, StringConstraints

from ycbb.core.names import as_text
from ycbb.formats.parsing.models import Stored, validated
from ycbb.formats.parsing.source import Source


def _one_line(text: Any) -> Any:
    if isinstance(text, list) and all(isinstance(item, str) for item in text):
        text = ", ".join(text)
    return (
        " ".join(re.sub(r"[\x00-\x1f\x7f]", " ", text).split()) if isinstance(text, str) else text
    )


def _web_link(link: str) -> str:
    if link and not re.fullmatch(r"https?://[^\s/<>\"][^\s<>\"]*", link, re.IGNORECASE):
        raise ValueError("must be an http or https address")
    return link


Line = Annotated[str, StringConstraints(max_length=500), BeforeValidator(_one_line)]
Link = Annotated[Line, AfterValidator(_web_link)]
SUPERVISION = {
    "weak": "weak(ly)?",
    "semi": "semi",
    "full": "(full|fully|strong|strongly|supervised(?! (by|with|on) (captions?|sentences?|text)))",
    "zero-shot": "(zero|0) ?shot",
}
"""The known kinds, and how people write each."""
OTHER = "other"
_ENDING = r"(supervis(ed|ion))?\b"
_BOXES = r"\bb?box(es)?\b(?! proposals)"
_SHARE = r"[0-9] ?(%|percent)(?! of (the )?(captions|sentences|videos))"
_SOME_BOXES = rf"{_SHARE}|(\+|\b([0-9]+k?|few|some|plus)\b).*({_BOXES}|annotated)"
_MORE_THAN_CAPTIONS = rf"{_BOXES}|{_SHARE}|\b(full|fully|strong|annotated|fine.?tun)"
_DENIED = (
    r"\b(no|not|non|without|zero|0)\b(?![-_ ]?shot|\.[0-9])((?!\b(with|but)\b)[^,;+()])*"
    r"|\bbox[- ]free"
)


class Method(Stored):
    KIND = "method description"

    name: Annotated[
        str, StringConstraints(min_length=1, max_length=120), BeforeValidator(_one_line)
    ]
    authors: Line = ""
    link: Link = ""
    supervision: Annotated[Line, AfterValidator(str.lower)] = "unspecified"
    proposals: Line = ""

    @property
    def supervision_kind(self) -> str:
        words = " ".join(re.findall(r"[^\W_]+", self.supervision))
        # What the text starts with decides, as in "weak (captions only)".
        starting = [k for k, word in SUPERVISION.items() if re.match(rf"{word}{_ENDING}", words)]
        named = [
            k
            for k in ("weak", "semi", "zero-shot")
            if re.search(rf"\b{SUPERVISION[k]}{_ENDING}", words)
        ]
        is_plain = len(named) == 1 and not re.search(r"\b(no|not|non|without)\b", words)
        if starting == ["full"] and named:
            return OTHER
        if not (starting or is_plain):
            return OTHER
        kind = (starting or named)[0]
        return self._with_boxes(kind, named) if kind in ("weak", "zero-shot") else kind

    def _with_boxes(self, kind: str, named: list[str]) -> str:
        """These two kinds use no boxes, so one that goes on to speak of some is not of them."""
        affirmed = re.sub(_DENIED, "", self.supervision)
        if kind == "weak" and ("semi" in named or re.search(_SOME_BOXES, affirmed)):
            return "semi"
        return OTHER if re.search(_MORE_THAN_CAPTIONS, affirmed) else kind


def describe(base: Method | None, fallback_name: str, **given: str | None) -> Method:
    """`base`, or a bare description, with the fields that are given."""
    if unknown := set(given) - set(Method.model_fields):
        raise TypeError(f"unexpected keyword argument {unknown.pop()!r}")
    fields = base.model_dump() if base else {"name": as_text(fallback_name)[:120]}
    fields |= {key: as_text(value) for key, value in given.items() if value is not None}
    return validated(Method, fields, Source("the method's description", b""))
