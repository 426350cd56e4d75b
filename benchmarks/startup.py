"""`ycbb --help` against that of a two-command typer app."""

import sys
from collections.abc import Iterator

from benchmarks.measuring import YCBB, Context, Row, process_costs, time_ratio

NEEDS_DATA = False
_APP = """
import typer
app = typer.Typer()
app.command("a")(lambda: None)
app.command("b")(lambda: None)
app()
"""


def run(context: Context) -> Iterator[Row]:
    commands = [*YCBB, "--help"], [sys.executable, "-c", _APP, "--help"]
    ours, theirs = process_costs(*commands, repeats=15)
    yield time_ratio("--help / typer's", ours.seconds, theirs.seconds, 1.5)
