"""`ycbb leaderboard ...`"""

from pathlib import Path
from typing import Annotated

import typer

import ycbb
from ycbb.cli import options as opt
from ycbb.cli.groups import ADDS_UP, with_groups_spread
from ycbb.cli.help_sections import InSections
from ycbb.cli.options import about, out_option
from ycbb.cli.output import finish
from ycbb.cli.scoring_options import (
    RuleOptions,
)

app = typer.Typer(
    no_args_is_help=True,
    help="Host a leaderboard in a plain folder.\n\nExample: ycbb leaderboard init board "
    "--reference test.json",
)
Folder = Annotated[Path, typer.Argument(help="The leaderboard's folder.")]
Split = Annotated[
    str | None, about("The subset to score. Default: testing, in a file that has several.")
]
Entry = Annotated[str, typer.Argument(help="The entry's id, or its method's name.")]
AsGiven = Annotated[
    bool, about("Take the submission as it is written, whatever looks wrong.", "--as-given")
]


def init(
    folder: Folder,
    reference: Annotated[Path, about("The private boxes; a copy is kept out of git."), ADDS_UP],
    rules: RuleOptions,
    title: Annotated[
        str | None, about("The site's heading. Default: the benchmark's name.")
    ] = None,
    vocabulary: opt.Vocabulary = None,
    split: Split = None,
    captions: opt.Captions = None,
    about: Annotated[str, about("A paragraph about the benchmark, for the site.")] = "",
    data_link: Annotated[str, about("The http or https address of the videos and data.")] = "",
    submit_to: Annotated[str, about("Where the site tells participants to send their zips.")] = "",
    json: opt.Json = False,
) -> None:
    """Start a leaderboard.

    Example: ycbb leaderboard init board --reference test.json --title "YC2-BB test"
    """
    result = ycbb.Leaderboard(folder).init(
        reference,
        title=title,
        vocabulary=vocabulary,
        split=split,
        captions=captions,
        about=about,
        data_link=data_link,
        submit_to=submit_to,
        **rules,
    )
    finish(result, json)


def add(
    folder: Folder,
    submission: Annotated[Path, typer.Argument(help="A zip from `ycbb submit`.")],
    method: opt.MethodOptions,
    as_given: AsGiven = False,
    json: opt.Json = False,
) -> None:
    """Score a submission and record it. The options replace parts of its own description.

    Example: ycbb leaderboard add board ours.zip
    """
    finish(ycbb.Leaderboard(folder).add(submission, as_given=as_given, **method), json)


def amend(folder: Folder, entry: Entry, method: opt.MethodOptions, json: opt.Json = False) -> None:
    """Change an entry's description. Its figures and its date stay.

    Example: ycbb leaderboard amend board "My method" --supervision semi
    """
    finish(ycbb.Leaderboard(folder).amend(entry, **method), json)


def withdraw(folder: Folder, entry: Entry, json: opt.Json = False) -> None:
    """Take an entry off the board. Its record and its zip stay in the private folder.

    Example: ycbb leaderboard withdraw board "My method"
    """
    finish(ycbb.Leaderboard(folder).withdraw(entry), json)


def rescore(
    folder: Folder,
    reference: Annotated[Path, about("The corrected boxes."), ADDS_UP],
    split: Annotated[str | None, about("The subset to score. Default: the board's.")] = None,
    captions: opt.Captions = None,
    note: Annotated[str, about("What was corrected, for the site.")] = "",
    table: opt.Style = opt.TableStyle.TEXT,
    json: opt.Json = False,
) -> None:
    """Score every kept zip again, on a corrected reference.

    Example: ycbb leaderboard rescore board --reference fixed.json --note "Corrected 12 boxes."
    """
    result = ycbb.Leaderboard(folder).rescore(reference, split=split, captions=captions, note=note)
    finish(result, json, table)


def build(
    folder: Folder,
    out: Annotated[Path | None, out_option("Where the site goes. Default: FOLDER/site.")] = None,
    published: Annotated[
        bool, about("Also list results from the literature, unranked.", "--published")
    ] = False,
    table: opt.Style = opt.TableStyle.TEXT,
    json: opt.Json = False,
) -> None:
    """Write the standings as a static site, Markdown and JSON.

    Example: ycbb leaderboard build board --published
    """
    finish(ycbb.Leaderboard(folder).build(out=out, published=published), json, table)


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
    rules: RuleOptions,
    require_all: Annotated[
        bool,
        about("Refuse a submission that omits segments which the protocol skips.", "--require-all"),
    ] = False,
    as_given: AsGiven = False,
    json: opt.Json = False,
) -> None:
    """Score one submission in the folders that the official script uses.

    Example: ycbb leaderboard run /app/input /app/output
    """
    result = ycbb.score_folders(
        inputs, outputs, require_all=require_all, as_given=as_given, **rules
    )
    finish(result, json)


def bundle(
    folder: Folder,
    out: Annotated[Path, out_option("The zip to upload to Codabench.")],
    image: Annotated[
        str, about("The name under which you will push the Docker image.")
    ] = f"ycbb-scorer:{ycbb.__version__}",
    per_day: Annotated[int, about("The most submissions from one person in a day.")] = 2,
    json: opt.Json = False,
) -> None:
    """Write a Codabench competition, with the Dockerfile for its image.

    Example: ycbb leaderboard bundle board --image yourname/ycbb-scorer:1 -o competition.zip
    """
    finish(ycbb.Leaderboard(folder).bundle(out, image=image, per_day=per_day), json)


for command in (init, add, amend, withdraw, rescore, build, run, bundle):
    app.command(command.__name__, cls=InSections)(with_groups_spread(command))
