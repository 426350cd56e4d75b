"""`ycbb download`, `sample`, `check`, `stats` and `diff`."""

from pathlib import Path
from typing import Annotated

import typer

import ycbb
from ycbb.cli.keywords import Keywords, Of
from ycbb.cli.output import Json, Style, TableStyle, finish


def download(options: Annotated[Keywords, Of(ycbb.download)], json: Json = False) -> None:
    """Fetch YC2-BB's annotations and captions into $YCBB_HOME, or else your cache folder.

    Example: ycbb download --from yc2_bb.tar.gz
    """
    finish(ycbb.download(**options), json)


def sample(
    folder: Annotated[Path, typer.Argument(help="Where to write the files.")], json: Json = False
) -> None:
    """Write a small generated dataset, with predictions, workers' answers and drawn clips.

    Example: ycbb sample demo
    """
    finish(ycbb.write_sample(folder), json)


def check(
    file: Annotated[Path, typer.Argument(help="Annotations or predictions, in any format.")],
    options: Annotated[Keywords, Of(ycbb.check)],
    json: Json = False,
) -> None:
    """List every fault with its place. It exits with 1 if there is an error, but not for a warning.

    Example: ycbb check dataset.json --captions youcookii_annotations_trainval.json
    """
    finish(ycbb.check(file, **options), json)


def stats(
    files: Annotated[
        list[Path] | None,
        typer.Argument(
            help="Annotation and caption files, joined by video and segment. Default: "
            "$YCBB_REFERENCE, else all that `ycbb download` fetched."
        ),
    ] = None,
    *,
    options: Annotated[Keywords, Of(ycbb.describe)],
    table: Style = TableStyle.TEXT,
    json: Json = False,
) -> None:
    """Give a dataset's statistics for each split, and draw them as charts.

    Example: ycbb stats annotations.json captions.json --out figures
    """
    finish(ycbb.describe(files or None, **options), json, table)


def diff(
    old: Annotated[Path, typer.Argument(help="The earlier version, in any format.")],
    new: Annotated[Path, typer.Argument(help="The later version, in any format.")],
    options: Annotated[Keywords, Of(ycbb.diff)],
    table: Style = TableStyle.TEXT,
    json: Json = False,
) -> None:
    """List the videos, objects and boxes that were added, removed or changed. Exit 1 if any were.

    Example: ycbb diff first.json corrected.json --predictions predictions.json
    """
    finish(ycbb.diff(old, new, **options), json, table)
