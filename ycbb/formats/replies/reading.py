"""Read one reply outside any file, as a training loop does."""

from dataclasses import dataclass
from functools import lru_cache, partial

import numpy as np

from ycbb.core.errors import InputError
from ycbb.core.limits import MAX_REPLY_CHARACTERS
from ycbb.core.vocabulary import Vocabulary, fold, load_vocabulary
from ycbb.formats.replies.answers import ClassOf, answer_in
from ycbb.formats.replies.families import FAMILIES, Family, family_named


@dataclass(frozen=True)
class ReadReply:
    kind: str
    """boxes, points, absent, cut_off, failed or unreadable."""
    boxes: list[list[float]]
    """`xyxy` in pixels, in the reply's order. A point is a box with no size."""


def read_reply(
    text: str | None, label: str, *, family: str = "plain", size: tuple[float, float]
) -> ReadReply:
    """Find the boxes of `label` in a model's reply, as `score` does. No text makes it raise.

    `size` is the width and height of the picture that the model was sent.
    """
    if len(size) != 2 or not min(size) > 0:
        raise InputError("size must be a width and a height, in pixels")
    if not isinstance(text, str | None):
        remedy = 'Of a list of chat messages, give the last one\'s "content".'
        raise InputError(f"the reply must be text, and is a {type(text).__name__}", remedy=remedy)
    text = (text or "")[-MAX_REPLY_CHARACTERS:]
    chosen = as_written(family_named(family), text)
    wanted, class_of = _asked_about(label)
    answer = answer_in(text, wanted, class_of, "stop", may_be_silent=chosen.may_be_silent)
    if not answer.shapes:
        return ReadReply(answer.kind, [])
    xyxy = np.array([each.corners for each in answer.shapes])
    is_named = np.array([each.is_named for each in answer.shapes])
    fractions = chosen.as_fractions(chosen.x_first(xyxy, is_named), np.array([size], float))
    return ReadReply(answer.kind, (fractions * np.tile(size, 2)).round(3).tolist())


def as_written(family: Family, text: str) -> Family:
    """Return the family whose coordinates a reply has. Molmo's two forms tell themselves apart."""
    return FAMILIES["molmo-2"] if family.name == "molmo" and "coords=" in text else family


@lru_cache(maxsize=1024)
def _asked_about(label: str) -> tuple[str, ClassOf]:
    known = partial(class_in, load_vocabulary())
    wanted = known(label) or fold(label)
    return wanted, known if wanted in load_vocabulary() else with_phrase(wanted, known)


def class_in(words: Vocabulary, label: str) -> str | None:
    plain = fold(label).strip(".")
    known = next((words.name_of(each) for each in (label, plain) if each in words), None)
    return known or words.sole_class(plain) or words.sole_class(plain.removesuffix("s"))


def with_phrase(wanted: str, class_of: ClassOf) -> ClassOf:
    """What was asked is known, even where no vocabulary has it."""
    own = Vocabulary(((wanted,),))
    return lambda label: class_in(own, label) or class_of(label)
