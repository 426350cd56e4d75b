"""`ycbb release` and `diff`."""

from pathlib import Path
from typing import Annotated

import typer

import ycbb
from ycbb.cli import options as opt
from ycbb.cli.groups import ADDS_UP
from ycbb.cli.options import about, out_option
from ycbb.cli.output import finish
from ycbb.cli.scoring_options import (
    Reading,
    RuleOptions,
    Videos,
)


def release(
    data: Annotated[
        list[Path],
        typer.Argument(
            metavar="DATASET...",
            help="A campaign's folder, or annotations that are already merged.",
        ),
    ],
    rules: RuleOptions,
    out: Annotated[
        Path | None, out_option("The folder to upload. Default for a campaign: its folder release.")
    ] = None,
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
    previous: Annotated[
        Path | None,
        about("The earlier release, whose splits and details.yaml are to be kept."),
        ADDS_UP,
    ] = None,
    private: Annotated[Path | None, about("Where the test boxes go. Default: OUT-private.")] = None,
    details: Annotated[
        Path | None,
        about(
            "Your answers on licence, pay and so on. Default: details.yaml in the private folder."
        ),
    ] = None,
    keep_doubtful: Annotated[
        bool,
        about(
            "Publish doubtful segments, marked. By default they are left out.", "--keep-doubtful"
        ),
    ] = False,
    table: opt.Style = opt.TableStyle.TEXT,
    json: opt.Json = False,
) -> None:
    """Check a dataset, and write its splits, card, Croissant file and checksums.

    Its files state the protocol, the vocabulary and the name in details.yaml, so users need not.

    Example: ycbb release merged.json --captions captions.json -o release
    """
    result = ycbb.release(
        data,
        out,
        captions=captions,
        vocabulary=vocabulary,
        splits=splits,
        seed=seed,
        previous=previous,
        private=private,
        details=details,
        keep_doubtful=keep_doubtful,
        **rules,
    )
    finish(result, json, table)


def diff(
    old: Annotated[Path, typer.Argument(help="The earlier version, in any format.")],
    new: Annotated[Path, typer.Argument(help="The later version, in any format.")],
    rules: RuleOptions,
    reading: Reading,
    predictions: Annotated[
        Path | None, about("Also score these predictions against both versions."), ADDS_UP
    ] = None,
    videos: Videos = None,
    captions: opt.Captions = None,
    vocabulary: opt.Vocabulary = None,
    tolerance: Annotated[
        float, about("A corner that moved by no more than this many pixels is unchanged.")
    ] = 0.001,
    limit: Annotated[int, about("How many changes to print. --json lists them all.")] = 20,
    out: Annotated[
        Path | None, out_option("Write a CSV with the old and new values of each changed box.")
    ] = None,
    table: opt.Style = opt.TableStyle.TEXT,
    json: opt.Json = False,
) -> None:
    """List the videos, objects and boxes that were added, removed or changed. Exit 1 if any were.

    Example: ycbb diff first.json corrected.json --predictions predictions.json
    """
    result = ycbb.diff(
        old,
        new,
        predictions=predictions,
        videos=videos,
        vocabulary=vocabulary,
        captions=captions,
        tolerance=tolerance,
        limit=limit,
        out=out,
        **rules,
        **reading,
    )
    finish(result, json, table)
