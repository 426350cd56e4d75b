"""`ycbb release` and `diff`."""

from pathlib import Path
from typing import Annotated

import typer

import ycbb
from ycbb.cli import options as opt
from ycbb.cli.options import about, keywords, out_option
from ycbb.cli.output import finish


def release(
    data: Annotated[
        list[Path],
        typer.Argument(metavar="DATASET...", help="The annotations, with one answer a segment."),
    ],
    out: Annotated[Path, out_option("The folder to upload.")],
    captions: opt.Captions = None,
    vocabulary: opt.Vocabulary = None,
    splits: Annotated[
        str | None,
        about(
            "Shares of training, validation and testing. Default: the data's own subsets, else "
            "70,15,15."
        ),
    ] = None,
    seed: opt.Seed = 0,
    previous: Annotated[Path | None, about("A release whose videos keep their splits.")] = None,
    private: Annotated[Path | None, about("Where the test boxes go. Default: OUT-private.")] = None,
    details: Annotated[
        Path | None,
        about(
            "Your answers on licence, pay and so on. Default: details.yaml in the private folder."
        ),
    ] = None,
    table: opt.Style = opt.TableStyle.TEXT,
    json: opt.Json = False,
) -> None:
    """Check a dataset, and write its splits, card, Croissant file and checksums.

    Example: ycbb release merged.json --captions captions.json -o release
    """
    finish(ycbb.release(**keywords(locals())), json, table)


def diff(
    old: Annotated[Path, typer.Argument(help="The earlier version, in any format.")],
    new: Annotated[Path, typer.Argument(help="The later version, in any format.")],
    predictions: Annotated[Path | None, about("Also score these on both versions.")] = None,
    protocol: opt.Protocol = "standard",
    iou: opt.Iou = 0.5,
    coordinates: opt.Coordinates = None,
    frame_offset: opt.FrameOffset = 0,
    vocabulary: opt.Vocabulary = None,
    tolerance: Annotated[float, about("Pixels by which an unchanged corner may move.")] = 0.001,
    limit: Annotated[int, about("How many changes to print. --json lists them all.")] = 20,
    out: Annotated[Path | None, out_option("A CSV of each differing box, old and new.")] = None,
    table: opt.Style = opt.TableStyle.TEXT,
    json: opt.Json = False,
) -> None:
    """List the videos, objects and boxes that were added, removed or changed. Exit 1 if any were.

    Example: ycbb diff first.json corrected.json --predictions predictions.json
    """
    finish(ycbb.diff(**keywords(locals())), json, table)
