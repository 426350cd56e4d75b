"""`ycbb --help` against that of a two-command typer app."""

import sys
from collections.abc import Iterator

from benchmarks.measuring import YCBB, Context, Row, process_costs, time_ratio

NEEDS_DATA = False
_APP = """
import typer
app = typer.Typer({})
app.command("a")(lambda: None)
app.command("b")(lambda: None)
app()
"""


def run(context: Context) -> Iterator[Row]:
    apps = (
        [sys.executable, "-c", _APP.format(style), "--help"]
        for style in ("", "rich_markup_mode=None")
    )
    ours, default, plain = process_costs([*YCBB, "--help"], *apps, repeats=15)
    yield time_ratio("--help / typer's default", ours.seconds, default.seconds, 1.5)
    yield time_ratio(
        "--help / typer's plain help, which ycbb uses", ours.seconds, plain.seconds, 1.5
    )
