"""`ycbb submit` and `ycbb leaderboard`."""

from pathlib import Path
from typing import Annotated

import typer

import ycbb
from ycbb.cli.keywords import Keywords, Of, for_typer
from ycbb.cli.output import Json, Style, TableStyle, finish
from ycbb.cli.scoring import Predictions

Board = Annotated[Path, typer.Argument(help="The leaderboard's folder.")]
Entry = Annotated[str, typer.Argument(help="The entry's id, or its method's name.")]


def submit(
    predictions: Predictions, options: Annotated[Keywords, Of(ycbb.submit)], json: Json = False
) -> None:
    """Check predictions against the public test file, and pack them. Exits 1 if any are missing.

    Example: ycbb submit test.csv --reference public_test.json --name Ours -o ours.zip
    """
    finish(ycbb.submit(predictions, **options), json)


def init(
    folder: Board, options: Annotated[Keywords, Of(ycbb.Leaderboard.init)], json: Json = False
) -> None:
    """Start a leaderboard.

    Example: ycbb leaderboard init board --reference test.json --title "YC2-BB test"
    """
    finish(ycbb.Leaderboard(folder).init(**options), json)


def add(
    folder: Board,
    submission: Annotated[Path, typer.Argument(help="A zip from `ycbb submit`.")],
    options: Annotated[Keywords, Of(ycbb.Leaderboard.add)],
    json: Json = False,
) -> None:
    """Score a submission and record it. The options replace parts of its own description.

    Example: ycbb leaderboard add board ours.zip
    """
    finish(ycbb.Leaderboard(folder).add(submission, **options), json)


def amend(
    folder: Board,
    entry: Entry,
    options: Annotated[Keywords, Of(ycbb.Leaderboard.amend)],
    json: Json = False,
) -> None:
    """Change an entry's description. Its figures and its date stay.

    Example: ycbb leaderboard amend board "My method" --supervision semi
    """
    finish(ycbb.Leaderboard(folder).amend(entry, **options), json)


def withdraw(folder: Board, entry: Entry, json: Json = False) -> None:
    """Take an entry off the board. Its record and its zip stay in the private folder.

    Example: ycbb leaderboard withdraw board "My method"
    """
    finish(ycbb.Leaderboard(folder).withdraw(entry), json)


def rescore(
    folder: Board,
    options: Annotated[Keywords, Of(ycbb.Leaderboard.rescore)],
    table: Style = TableStyle.TEXT,
    json: Json = False,
) -> None:
    """Score every kept zip again, on a corrected reference.

    Example: ycbb leaderboard rescore board --reference fixed.json --note "Corrected 12 boxes."
    """
    finish(ycbb.Leaderboard(folder).rescore(**options), json, table)


def build(
    folder: Board,
    options: Annotated[Keywords, Of(ycbb.Leaderboard.build)],
    table: Style = TableStyle.TEXT,
    json: Json = False,
) -> None:
    """Write the standings as a static site, Markdown and JSON.

    Example: ycbb leaderboard build board --published
    """
    finish(ycbb.Leaderboard(folder).build(**options), json, table)


def run(
    inputs: Annotated[
        Path,
        typer.Argument(
            metavar="INPUT", help="Holds res/submission_yc2_bb.json and ref/reference_yc2_bb.json."
        ),
    ],
    outputs: Annotated[
        Path, typer.Argument(metavar="OUTPUT", help="Gets scores.txt and scores.json.")
    ],
    options: Annotated[Keywords, Of(ycbb.score_folders)],
    json: Json = False,
) -> None:
    """Score one submission in the folders that the official script uses.

    Example: ycbb leaderboard run /app/input /app/output
    """
    finish(ycbb.score_folders(inputs, outputs, **options), json)


def bundle(
    folder: Board, options: Annotated[Keywords, Of(ycbb.Leaderboard.bundle)], json: Json = False
) -> None:
    """Write a Codabench competition, with the Dockerfile for its image.

    Example: ycbb leaderboard bundle board --image yourname/ycbb-scorer:1 -o competition.zip
    """
    finish(ycbb.Leaderboard(folder).bundle(**options), json)


app = typer.Typer(
    no_args_is_help=True,
    help="Host a leaderboard in a plain folder.\n\nExample: ycbb leaderboard init board "
    "--reference test.json",
)
for command in (init, add, amend, withdraw, rescore, build, run, bundle):
    app.command(command.__name__)(for_typer(command))
