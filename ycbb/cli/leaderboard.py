"""`ycbb leaderboard ...`"""

from datetime import date
from pathlib import Path
from typing import Annotated

import typer

from ycbb.cli import options as opt
from ycbb.cli.output import finish
from ycbb.version import __version__

app = typer.Typer(
    no_args_is_help=True,
    help="Host a leaderboard in a plain folder.\n\nExample: ycbb leaderboard init board "
    "--reference test.json",
)
Folder = Annotated[Path, typer.Argument(help="The leaderboard's folder.")]


@app.command()
def init(
    folder: Folder,
    reference: Annotated[Path, typer.Option(help="The private boxes; a copy is kept out of git.")],
    title: Annotated[str, typer.Option(help="The heading of the site.")] = "YouCook2-BoundingBox",
    protocol: opt.Protocol = "standard",
    iou: opt.Iou = 0.5,
    vocabulary: opt.Vocabulary = None,
    json: opt.Json = False,
) -> None:
    """Start a leaderboard.

    Example: ycbb leaderboard init board --reference test.json --title "YC2-BB test"
    """
    from ycbb.core.vocabulary import load_vocabulary
    from ycbb.formats.loading import load
    from ycbb.leaderboard.board import Board
    from ycbb.scoring.protocols import protocol_named
    from ycbb.scoring.targets import Targets

    targets = Targets.of(
        load(reference), protocol_named(protocol, iou), load_vocabulary(vocabulary)
    )
    Board.create(folder, title, targets)
    line = (
        f"Started {folder}. Back up {folder / 'private'} yourself, and never publish it: git "
        "ignores it."
    )
    finish({"signature": targets.signature}, json, [line])


@app.command()
def add(
    folder: Folder,
    submission: Annotated[Path, typer.Argument(help="A zip from `ycbb submit`.")],
    name: opt.Name = None,
    authors: opt.Authors = None,
    link: opt.Link = None,
    supervision: opt.MethodSupervision = None,
    proposals: opt.MethodProposals = None,
    json: opt.Json = False,
) -> None:
    """Score a submission and record it. The options replace parts of its own description.

    Example: ycbb leaderboard add board ours.zip
    """
    from ycbb.leaderboard.board import Board

    entry = Board(folder).add(
        submission,
        name=name,
        authors=authors,
        link=link,
        supervision=supervision,
        proposals=proposals,
    )
    low, high = entry.interval
    line = (
        f"Added {entry.method.name} as {entry.id}: box accuracy {entry.scores['box_accuracy']:.2%} "
        f"({low:.2%} to {high:.2%})."
    )
    finish(
        entry.scores | entry.model_dump(exclude={"resampled", "scores", "format_version"}),
        json,
        [line],
    )


@app.command()
def build(
    folder: Folder,
    out: Annotated[
        Path | None, opt.out_option("Where the site goes. Default: FOLDER/site.")
    ] = None,
    published: Annotated[
        bool, typer.Option("--published", help="Also list results from the literature, unranked.")
    ] = False,
    table: opt.Style = opt.TableStyle.TEXT,
    json: opt.Json = False,
) -> None:
    """Write the standings as a static site, Markdown and JSON.

    Example: ycbb leaderboard build board --published
    """
    from ycbb.core.files import write_folder
    from ycbb.leaderboard.board import Board
    from ycbb.leaderboard.standings import site_files, standings, standings_table

    board, out = Board(folder), out or folder / "site"
    ranked = standings(board.entries())
    write_folder(out, site_files(board, ranked, published))
    line = f"Wrote index.html, standings.md and standings.json to {out}."
    finish(
        {"entries": [each.to_dict() for each in ranked]},
        json,
        [standings_table(ranked), line],
        table,
    )


@app.command()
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
    protocol: opt.Protocol = "standard",
    iou: opt.Iou = 0.5,
    json: opt.Json = False,
) -> None:
    """Score one submission in the folders that the official script uses.

    Example: ycbb leaderboard run /app/input /app/output
    """
    from ycbb.leaderboard import server

    scores = server.run(inputs, outputs, protocol, iou)
    finish(scores, json, [f"box_accuracy: {scores['box_accuracy']:.4f}"])


@app.command()
def bundle(
    folder: Folder,
    out: Annotated[Path, opt.out_option("The zip to upload to Codabench.")],
    image: Annotated[
        str, typer.Option(help="The name under which you will push the Docker image.")
    ] = f"ycbb-scorer:{__version__}",
    per_day: Annotated[
        int, typer.Option(min=1, help="The most submissions from one person in a day.")
    ] = 2,
    json: opt.Json = False,
) -> None:
    """Write a Codabench competition, with the Dockerfile for its image.

    Example: ycbb leaderboard bundle board --image yourname/ycbb-scorer:1 -o competition.zip
    """
    from ycbb.core.files import write_file
    from ycbb.leaderboard import bundle as codabench
    from ycbb.leaderboard.board import Board

    write_file(out, codabench.bundle(Board(folder), image, date.today(), per_day))
    lines = [
        f"Wrote {out}. It holds the private reference, so give it only to Codabench.",
        f"Build its Dockerfile and push the image as {image} before you upload it.",
    ]
    finish({"image": image}, json, lines)
