"""`ycbb tasks`."""

from pathlib import Path
from typing import Annotated

import typer

import ycbb
from ycbb.cli import options as opt
from ycbb.cli.options import about, keywords, out_option
from ycbb.cli.output import finish
from ycbb.core.errors import InputError


def tasks(
    captions: Annotated[list[Path], typer.Argument(help="Caption files.")],
    out: Annotated[
        Path | None,
        out_option(
            "What to write. Default: manifest.csv, the folder bundle with --to, or vocabulary.txt "
            "with --top."
        ),
    ] = None,
    to: Annotated[str | None, about("Write a bundle for this tool: cvat or label-studio.")] = None,
    videos: Annotated[Path | None, about("The folder of videos to cut the bundle from.")] = None,
    copies: Annotated[int | None, about("Answers wanted for each segment. Default: 1.")] = None,
    start_from: Annotated[Path | None, about("A model's boxes, for workers to correct.")] = None,
    queue: Annotated[Path | None, about("Bundle this review queue, for its verifiers.")] = None,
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
    With --videos and --to, it cuts the clips and writes all that the annotation tool needs.

    Example: ycbb tasks captions.json --videos videos --to label-studio --copies 3 -o bundle
    """
    out = out or Path("vocabulary.txt" if top else "bundle" if to else "manifest.csv")
    if any(each is not None for each in (to, videos, copies, start_from, queue)):
        if not (to and videos) or top is not None:
            raise InputError("a bundle needs both `videos=` and `to=`, and takes no `top=`")
        finish(ycbb.bundle_tasks(**keywords(locals(), "top")), json)
    elif top is not None:
        finish(ycbb.draft_vocabulary(captions, top, out=out, split=split), json)
    else:
        finish(ycbb.plan_tasks(**keywords(locals(), "top")), json)
