"""Options that several commands share, so that one idea has one name."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any, TypedDict

import typer

from ycbb.cli.groups import ADDS_UP
from ycbb.core.storage.files import declare_output


class TableStyle(StrEnum):
    TEXT = "text"
    MARKDOWN = "markdown"
    LATEX = "latex"
    CSV = "csv"


def about(meaning: str, *flags: str, **limits: Any) -> Any:
    return typer.Option(*flags, help=meaning, **limits)


def out_option(meaning: str) -> Any:
    return about(meaning, "--out", "-o", show_default=False, callback=declare_output)


Json = Annotated[bool, about("Print the result as JSON.", "--json")]
Style = Annotated[TableStyle, about("How to print tables.", "--table")]
Seed = Annotated[int, about("The seed of all random choices.", min=0, max=2**31 - 1)]
Sample = Annotated[
    int | None,
    about("Ask only this many questions, chosen at random. `ycbb score` then estimates the rest."),
]
Resamples = Annotated[
    int, about("How many random draws of the videos an interval or p-value rests on.")
]
Vocabulary = Annotated[
    Path | None,
    about("A file that lists the classes, one to a line. Default: the data's own, or YC2-BB's 67."),
    ADDS_UP,
]
Captions = Annotated[
    Path | None, about("A file with each segment's sentence, start and end."), ADDS_UP
]
Gold = Annotated[
    Path | None,
    about("Clips whose right boxes are known, to check workers against. Any format will do."),
    ADDS_UP,
]
Split = Annotated[str | None, about("Use only this subset: training, validation or testing.")]
Reference = Annotated[
    Path | None,
    about(
        "The file of true boxes. Default: $YCBB_REFERENCE, or else YC2-BB's validation file, as "
        "`ycbb download` fetches it."
    ),
    ADDS_UP,
]
By = Annotated[
    list[str] | None,
    about(
        "Break the score down by class, recipe, size, length, place, word, phrase-type or "
        "novelty. Repeatable."
    ),
]
Predictions = Annotated[
    list[Path],
    typer.Argument(
        help=(
            "Predicted boxes in any format: one file, or the several files or the folder "
            "of one run."
        )
    ),
]
Tracker = Annotated[
    str | None,
    about("A SAM 2 model on the hub or in a folder. Default: facebook/sam2.1-hiera-tiny."),
]
Device = Annotated[str, about("Where the model runs: auto (the default), cpu, cuda or cuda:N.")]


class MethodOptions(TypedDict, total=False):
    name: Annotated[str | None, about("The method's name.")]
    authors: Annotated[str | None, about("Who made the method.")]
    link: Annotated[str | None, about("An http or https address of its paper or code.")]
    supervision: Annotated[
        str | None, about("What it learned from: weak, semi, full or zero-shot.")
    ]
    proposals: Annotated[str | None, about("Where its region proposals came from.")]
