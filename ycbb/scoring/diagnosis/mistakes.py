"""Evidence that predictions are not read as they were meant, and the stop that follows from it."""

from msgspec import Struct

from ycbb.core.errors import InputError
from ycbb.core.messages import Words, option
from ycbb.core.progress import announce
from ycbb.scoring.reading.options import Reading

COORDINATES = "coordinates"
FRAMES = "frames"
MISFIT = "misfit"
POINTS = "points"
"""The kinds of mistake."""


class Mistake(Struct, frozen=True):
    """It quotes no accuracy, since a wrong one must not be printed."""

    kind: str
    cause: Words
    remedy: Words
    mended_by: Reading | None = None
    """The reading that allows for it, where options can."""
    file: str | None = None
    """The file at fault, where that is not the predictions'."""

    @classmethod
    def of_reading(cls, kind: str, cause: Words, meant: Reading, given: Reading) -> "Mistake":
        return cls(kind, cause, "Give " + meant.in_place_of(given) + ".", meant)


def refuse(mistake: Mistake | None, file: str | None, reading: Reading) -> None:
    """Stop at a mistake, unless the user has said to take the predictions as given."""
    if mistake is None:
        return
    if reading.as_given:
        announce("taken as given, although " + mistake.cause)
        return
    overrule = " If they are right as they stand, give " + option("as_given", True) + "."
    raise InputError(
        mistake.cause,
        file=mistake.file or file,
        remedy=mistake.remedy + overrule,
        kind=mistake.kind,
    )
