"""Options that several commands share, so that one idea has one name."""

import re
from collections.abc import Callable
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from ycbb.core.errors import InputError, quoted


class TableStyle(StrEnum):
    TEXT = "text"
    MARKDOWN = "markdown"
    LATEX = "latex"


def out_option(
    meaning: str, check: Callable[[Path], Path] | None = None
) -> typer.models.OptionInfo:
    option: typer.models.OptionInfo = typer.Option(
        "--out", "-o", help=meaning, show_default=False, callback=check
    )
    return option


def json_out_option(what: str) -> typer.models.OptionInfo:
    def check(path: Path) -> Path:
        if path and path.suffix.lower() in (".csv", ".jsonl", ".xml", ".txt", ".zip"):
            remedy = "Name it .json; `ycbb convert` then writes other formats."
            raise InputError("this command writes JSON", file=path, remedy=remedy)
        return path

    return out_option(f"{what} to write, as JSON.", check)


Json = Annotated[bool, typer.Option("--json", help="Print the result as JSON.")]
Style = Annotated[TableStyle, typer.Option("--table", help="How to print tables.")]
Seed = Annotated[int, typer.Option(min=0, max=2**31 - 1, help="Seed for everything random.")]
Iou = Annotated[float, typer.Option("--iou", help="IoU threshold.")]
Protocol = Annotated[str, typer.Option(help="standard, official or nafae.")]
Resamples = Annotated[int, typer.Option(min=100, max=1_000_000, help="Resamples of the videos.")]
Vocabulary = Annotated[
    Path | None, typer.Option(help="Classes, one to a line, in place of YC2-BB's 67.")
]
Captions = Annotated[Path | None, typer.Option(help="A caption file, for sentences and times.")]
Gold = Annotated[Path | None, typer.Option(help="The gold clips: a file or folder in any format.")]
Split = Annotated[
    str | None, typer.Option(help="Use only this subset: training, validation or testing.")
]
Reference = Annotated[
    Path | None,
    typer.Option(
        help="The true boxes. Default: $YCBB_REFERENCE, else the validation file in "
        "data/yc2/annotations/, here, or from `ycbb download`."
    ),
]
Coordinates = Annotated[
    str | None,
    typer.Option(
        help="How predictions are written, if not xyxy in the reference's pixels: xywh, yxyx or "
        "cxcywh; normalised, 0-1000 or a size such as 224x224; or one of each, as normalised,xywh."
    ),
]
FrameOffset = Annotated[int, typer.Option(help="Add this to each predicted frame number.")]
Predictions = Annotated[Path, typer.Argument(help="Predicted boxes, in any format.")]


def parse_size(text: str | None) -> tuple[int, int] | None:
    if text is None:
        return None
    if match := re.fullmatch(r"\s*([1-9][0-9]{0,5})\s*[xX×,]\s*([1-9][0-9]{0,5})\s*", text):
        return int(match[1]), int(match[2])
    raise InputError(
        f"cannot read the size {quoted(text)}", remedy="Write WIDTHxHEIGHT, such as 720x405."
    )


Name = Annotated[str | None, typer.Option(help="The method's name.")]
Authors = Annotated[str | None, typer.Option(help="Who made the method.")]
Link = Annotated[str | None, typer.Option(help="An http or https address of its paper or code.")]
MethodSupervision = Annotated[
    str | None, typer.Option(help="What it learned from: weak, semi, full or zero-shot.")
]
MethodProposals = Annotated[str | None, typer.Option(help="Where its region proposals came from.")]
Store = Annotated[Path, typer.Argument(help="A feature store.")]
Videos = Annotated[
    Path, typer.Argument(help="A folder of videos, flat or in YouCook2's layout, or of images.")
]
Annotations = Annotated[
    Path, typer.Option(help="The annotation file, which says what frames are wanted.")
]
Device = Annotated[str, typer.Option(help="auto, cpu, cuda or cuda:N.")]
Recipe = Annotated[str, typer.Option(help="fast, or paper for the released code's settings.")]
Epochs = Annotated[int | None, typer.Option(help="Passes over the training split.")]
Spatial = Annotated[
    bool | None,
    typer.Option("--spatial", help="GroundeR: add each box's position to its features."),
]
