"""`ycbb diff`."""

from pathlib import Path
from typing import Annotated

import typer

import ycbb
from ycbb.cli.keywords import Keywords, Of
from ycbb.cli.output import Json, Style, TableStyle, finish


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
