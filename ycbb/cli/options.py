"""Options that several commands share, so that one idea has one name."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any, TypedDict

import typer

from ycbb.api.progress import declare_output
from ycbb.cli.groups import ADDS_UP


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
Seed = Annotated[int, about("Seed for everything random.", min=0, max=2**31 - 1)]
Sample = Annotated[
    int | None,
    about("Draw this many questions, from which `ycbb score` estimates the whole split."),
]
Resamples = Annotated[int, about("Resamples of the videos.")]
Vocabulary = Annotated[
    Path | None, about("Classes, one to a line. Default: the data's own, or YC2-BB's 67."), ADDS_UP
]
Captions = Annotated[Path | None, about("A caption file, for sentences and times."), ADDS_UP]
Gold = Annotated[Path | None, about("The gold clips: a file or folder in any format."), ADDS_UP]
Split = Annotated[str | None, about("Use only this subset: training, validation or testing.")]
Reference = Annotated[
    Path | None,
    about(
        "The true boxes. Default: $YCBB_REFERENCE, else the validation file in "
        "data/yc2/annotations/, here, or from `ycbb download`."
    ),
    ADDS_UP,
]
By = Annotated[
    list[str] | None,
    about("Slice by class, recipe, size, length, place, word, phrase-type or novelty. Repeatable."),
]
Predictions = Annotated[
    list[Path],
    typer.Argument(help="Predicted boxes in any format: a file, or a folder or list of shards."),
]
Tracker = Annotated[
    str | None,
    about("A SAM 2 model on the hub or in a folder. Default: facebook/sam2.1-hiera-tiny."),
]
Device = Annotated[str, about("auto (the default), cpu, cuda or cuda:N.")]


class MethodOptions(TypedDict, total=False):
    name: Annotated[str | None, about("The method's name.")]
    authors: Annotated[str | None, about("Who made the method.")]
    link: Annotated[str | None, about("An http or https address of its paper or code.")]
    supervision: Annotated[
        str | None, about("What it learned from: weak, semi, full or zero-shot.")
    ]
    proposals: Annotated[str | None, about("Where its region proposals came from.")]
