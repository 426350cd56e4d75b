"""How a keyword of a public call is declared, once, so that it is also its command's option.

    def merge(*, top: Annotated[int, Help("Pick this many verifiers.")] = 0) -> Merged: ...

The command takes the option's name, type and default from the call. A default of None means that
the option was not given.
"""

from collections.abc import Mapping
from enum import StrEnum

from msgspec import Struct


class Section(StrEnum):
    """The headings under which a command with many options lists them."""

    MAIN = "Options"
    FIGURES = "More figures"
    REFERENCE = "The reference and its rules"
    PREDICTIONS = "How predictions are written"
    UNCERTAINTY = "Uncertainty"
    METHOD = "The method"
    REQUEST = "The request"
    EXPORTS = "Reading exports"
    BATCHES = "Batches"
    GOLD = "Passing the gold"
    VERIFYING = "Verifying"
    PICTURES = "Pictures"
    SITE = "The site"
    MACHINE = "The model and the machine"
    OPTIMISATION = "Optimisation"
    RANKING = "The ranking models"
    GROUNDER = "GroundeR"
    OUTPUT = "Output"


class Help(Struct, frozen=True):
    text: str
    section: Section = Section.MAIN
    metavar: str | None = None
    typed_as: type | None = None
    """What a person types, such as `str` or `list[Path]`, where the call's type does not tell."""
    also: str | None = None
    """A second flag."""
    is_output: bool = False
    """Whether it names something that the call writes."""


def output(text: str) -> Help:
    return Help(text, is_output=True)


def check_keywords(given: Mapping[str, object], declared: type) -> None:
    """Refuse a keyword that the TypedDict `declared` lacks, as Python does for a plain call."""
    if unknown := given.keys() - declared.__annotations__.keys():
        raise TypeError(f"unexpected keyword argument {unknown.pop()!r}")
