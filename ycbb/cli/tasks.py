"""`ycbb tasks`."""

from pathlib import Path
from typing import Annotated, TypedDict

import typer

import ycbb
from ycbb.cli import options as opt
from ycbb.cli.options import about, out_option
from ycbb.cli.output import finish
from ycbb.cli.scoring_options import Reading
from ycbb.core.errors import InputError
from ycbb.core.warnings import without_effect


class BatchOptions(TypedDict, total=False):
    gold: opt.Gold
    batch_size: Annotated[int, about("The most tasks in a batch, besides its gold. Default: 100.")]
    vocabulary: opt.Vocabulary
    seed: opt.Seed


class BundleOptions(TypedDict, total=False):
    copies: Annotated[int, about("Answers wanted for each segment. Default: 1.")]
    start_from: Annotated[Path, about("A model's boxes, for workers to correct.")]
    queue: Annotated[Path, about("Bundle this review queue, for its verifiers.")]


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
    *,
    bundle: BundleOptions,
    reading: Reading,
    batches: BatchOptions,
    split: opt.Split = None,
    top: Annotated[
        int | None, about("Instead, draft a vocabulary of this many frequent words.")
    ] = None,
    json: opt.Json = False,
) -> None:
    """Start a campaign: deal the segments that name a vocabulary word into batches.

    Each batch gets a different gold clip, from --gold or else chosen for you to annotate.
    With --videos and --to, it cuts the clips and writes all that the annotation tool needs.

    Example: ycbb tasks captions.json --videos videos --to label-studio --copies 3 -o bundle
    """
    out = out or Path("vocabulary.txt" if top else "bundle" if to else "manifest.csv")
    if to or videos or bundle or reading:
        if not (to and videos) or top is not None:
            raise InputError("a bundle needs both `videos=` and `to=`, and takes no `top=`")
        result = ycbb.bundle_tasks(
            captions, videos, out, to=to, split=split, **bundle, **batches, **reading
        )
    elif top is None:
        result = ycbb.plan_tasks(captions, out=out, split=split, **batches)
    else:
        unused = without_effect("with `top=`", **dict.fromkeys(batches, True))
        for path in (batches.get("gold"), batches.get("vocabulary")):
            if path and not path.exists():
                raise InputError("no such file or directory", file=path, remedy=unused[0])
        result = ycbb.draft_vocabulary(captions, top, out=out, split=split).noting(unused)
    finish(result, json)
