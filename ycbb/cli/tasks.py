"""`ycbb tasks`, which has five jobs. Its arguments tell which one is meant."""

from pathlib import Path
from typing import Annotated

import typer

import ycbb
from ycbb.campaign.folder import is_campaign
from ycbb.campaign.options import BatchOptions, BundleOptions, PassOptions
from ycbb.cli.campaigns import campaign_in
from ycbb.cli.keywords import Keywords, Of
from ycbb.cli.output import Json, finish
from ycbb.core.errors import InputError
from ycbb.core.messages import option
from ycbb.core.options import Help, output
from ycbb.core.warnings import all_of, without_effect
from ycbb.formats.inputs import StrPath, paths_in
from ycbb.report.results import Result


def tasks(
    captions: Annotated[
        list[Path],
        typer.Argument(
            metavar="[CAMPAIGN] CAPTIONS...",
            help="Caption files. For a later round, the campaign's folder comes first, and new "
            "captions are optional.",
        ),
    ],
    *,
    out: Annotated[
        StrPath | None,
        output(
            "The campaign's folder. Default: bundle. Without --to, it is a list of the batches "
            "(manifest.csv), and with --top a vocabulary (vocabulary.txt)."
        ),
    ] = None,
    to: Annotated[
        str | None, Help("The annotation tool to write clips and tasks for: cvat or label-studio.")
    ] = None,
    videos: Annotated[StrPath | None, Help("The folder of videos to cut the clips from.")] = None,
    options: Annotated[Keywords, Of(BundleOptions)],
    withdraw: Annotated[
        bool, Help("Withdraw the campaign's latest round, if nobody has answered it.")
    ] = False,
    top: Annotated[
        int | None, Help("Make no tasks, but draft a vocabulary of this many frequent nouns.")
    ] = None,
    json: Json = False,
) -> None:
    """Start a campaign, or make its next round: split segments into batches for annotators.

    Each batch gets a different gold clip, from --gold or else chosen for you to annotate.
    With --videos and --to, it cuts the clips and writes all that the annotation tool needs.
    Given that folder, it makes a round of the segments that still lack answers. A caption
    for a segment that the campaign has corrects its sentence.

    Example: ycbb tasks captions.json --videos videos --to label-studio --copies 3 -o campaign
    """
    own = {"out": out, "to": to, "videos": videos, "top": top}
    options |= {name: value for name, value in own.items() if value is not None}
    if withdraw:
        job = _withdraw
    elif is_campaign(captions[0]):
        job = _next_round
    elif options.keys() - {"out", "top", *BatchOptions.__annotations__}:
        job = _first_round
    else:
        job = _plan if top is None else _draft
    finish(job(captions, options), json)


def _withdraw(paths: list[Path], options: Keywords) -> Result:
    if len(paths) > 1 or options:
        raise InputError(option("withdraw", True) + " takes only the campaign's folder")
    return campaign_in(paths[0]).withdraw_round()


def _next_round(paths: list[Path], options: Keywords) -> Result:
    folder, *captions = paths
    is_elsewhere = options.pop("out", folder).resolve() != folder.resolve()
    if is_elsewhere or options.keys() & {"to", "one_box", "top"}:
        cause = "a campaign's next round takes none of " + all_of(["to", "one_box", "top", "out"])
        raise InputError(
            cause, file=folder, remedy="It goes in the same folder, for the same tool."
        )
    rule = {name: options.pop(name) for name in PassOptions.__annotations__ if name in options}
    return ycbb.Campaign(folder, **rule).tasks(captions or None, **options)


def _first_round(paths: list[Path], options: Keywords) -> Result:
    if not {"to", "videos"} <= options.keys() or "top" in options:
        needs = "tasks for an annotation tool need both " + all_of(["videos", "to"])
        raise InputError(needs + ", and take no " + option("top"))
    options.setdefault("out", "bundle")
    return ycbb.bundle_tasks(paths, **options)


def _plan(paths: list[Path], options: Keywords) -> Result:
    options.setdefault("out", "manifest.csv")
    return ycbb.plan_tasks(paths, **options)


def _draft(paths: list[Path], options: Keywords) -> Result:
    top = options.pop("top")
    out = options.pop("out", "vocabulary.txt")
    split = options.pop("split", None)
    unused = without_effect("with " + option("top"), **dict.fromkeys(options, True))
    for path in paths_in(options.get("gold"), options.get("vocabulary")):
        if not path.exists():
            raise InputError("no such file or directory", file=path, remedy=unused[0].words)
    return ycbb.draft_vocabulary(paths, top, out=out, split=split).with_warnings(unused)
