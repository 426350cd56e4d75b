"""Options that several commands share, so that one idea has one name."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any

import typer

from ycbb.api.progress import declare_output


class TableStyle(StrEnum):
    TEXT = "text"
    MARKDOWN = "markdown"
    LATEX = "latex"
    CSV = "csv"


def keywords(given: dict[str, Any], *taken: str) -> dict[str, Any]:
    """A command's `locals()` as a call's keywords, less those `taken` and how to print."""
    return {k: v for k, v in given.items() if v is not None and k not in (*taken, "json", "table")}


def about(meaning: str, *flags: str, **limits: Any) -> Any:
    return typer.Option(*flags, help=meaning, **limits)


def out_option(meaning: str) -> Any:
    return about(meaning, "--out", "-o", show_default=False, callback=declare_output)


Json = Annotated[bool, about("Print the result as JSON.", "--json")]
Style = Annotated[TableStyle, about("How to print tables.", "--table")]
Seed = Annotated[int, about("Seed for everything random.", min=0, max=2**31 - 1)]
Iou = Annotated[float, about("IoU threshold.", "--iou")]
Protocol = Annotated[str, about("standard, official or nafae.")]
Resamples = Annotated[int, about("Resamples of the videos.")]
Vocabulary = Annotated[Path | None, about("Classes, one to a line, in place of YC2-BB's 67.")]
Captions = Annotated[Path | None, about("A caption file, for sentences and times.")]
Gold = Annotated[Path | None, about("The gold clips: a file or folder in any format.")]
Split = Annotated[str | None, about("Use only this subset: training, validation or testing.")]
Reference = Annotated[
    Path | None,
    about(
        "The true boxes. Default: $YCBB_REFERENCE, else the validation file in "
        "data/yc2/annotations/, here, or from `ycbb download`."
    ),
]
Coordinates = Annotated[
    str | None,
    about(
        "How predictions are written, if not xyxy in the reference's pixels: xywh, yxyx or "
        "cxcywh; normalised, 0-1000 or a size such as 224x224; or one of each, as normalised,xywh."
    ),
]
By = Annotated[
    list[str] | None,
    about("Slice by class, recipe, size, length, word, phrase-type or novelty. Repeatable."),
]
FrameOffset = Annotated[int, about("Add this to each predicted frame number.")]
Fps = Annotated[
    float | None, about("The predictions' frame rate. Each second's middle frame is scored.")
]
Fill = Annotated[
    bool, about("Interpolate between predicted frames, and hold the first and last.", "--fill")
]
TopScore = Annotated[bool, about("Keep only each object's best-scored box.", "--top-score")]
Predictions = Annotated[
    list[Path],
    typer.Argument(help="Predicted boxes in any format: a file, or a folder or list of shards."),
]
Name = Annotated[str | None, about("The method's name.")]
Authors = Annotated[str | None, about("Who made the method.")]
Link = Annotated[str | None, about("An http or https address of its paper or code.")]
Supervision = Annotated[str | None, about("What it learned from: weak, semi, full or zero-shot.")]
Proposals = Annotated[str | None, about("Where its region proposals came from.")]
Device = Annotated[str, about("auto, cpu, cuda or cuda:N.")]
