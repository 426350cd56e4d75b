"""`ycbb tasks`."""

from pathlib import Path
from typing import Annotated

import typer

import ycbb
from ycbb.cli import options as opt
from ycbb.cli.options import about, keywords, out_option
from ycbb.cli.output import finish


def tasks(
    captions: Annotated[list[Path], typer.Argument(help="Caption files.")],
    out: Annotated[
        Path | None,
        out_option("The file to write. Default: manifest.csv, or vocabulary.txt with --top."),
    ] = None,
    gold: opt.Gold = None,
    batch_size: Annotated[int, about("The most tasks in a batch, besides its gold clip.")] = 100,
    split: opt.Split = None,
    vocabulary: opt.Vocabulary = None,
    top: Annotated[
        int | None, about("Instead, draft a vocabulary of this many frequent words.")
    ] = None,
    seed: opt.Seed = 0,
    json: opt.Json = False,
) -> None:
    """Start a campaign: deal the segments that name a vocabulary word into batches.

    Each batch gets a different gold clip, from --gold or else chosen for you to annotate.

    Example: ycbb tasks captions.json --split validation --batch-size 200 -o manifest.csv
    """
    out = out or Path("vocabulary.txt" if top else "manifest.csv")
    if top is not None:
        finish(ycbb.draft_vocabulary(captions, top, out=out, split=split), json)
    else:
        finish(ycbb.plan_tasks(**keywords(locals(), "top")), json)
