"""`ycbb tasks`."""

from pathlib import Path
from typing import Annotated, TypedDict

import typer

import ycbb
from ycbb.campaign.campaign import campaign_folder
from ycbb.campaign.folder import is_campaign
from ycbb.cli import options as opt
from ycbb.cli.groups import ADDS_UP
from ycbb.cli.options import about, out_option
from ycbb.cli.output import finish
from ycbb.cli.scoring_options import Reading
from ycbb.core.errors import InputError
from ycbb.core.messages import option
from ycbb.core.warnings import without_effect


class BatchOptions(TypedDict, total=False):
    gold: opt.Gold
    batch_size: Annotated[int, about("The most tasks in a batch, besides its gold. Default: 100.")]
    vocabulary: opt.Vocabulary
    seed: opt.Seed


class BundleOptions(TypedDict, total=False):
    copies: Annotated[int, about("How many workers should answer each segment. Default: 1.")]
    start_from: Annotated[Path, about("A model's boxes, for workers to correct."), ADDS_UP]
    queue: Annotated[
        Path, about("Make tasks for verifiers from this review queue of `ycbb merge`.")
    ]
    name: Annotated[str, about("The campaign's name, which its release takes too.")]


class RuleOptions(TypedDict, total=False):
    iou: Annotated[
        float, about("The least IoU of a box that matches the gold. Default: 0.5.", "--iou")
    ]
    allowed_misses: Annotated[int, about("The most misses that still pass. Default: 1.")]


def tasks(
    captions: Annotated[
        list[Path],
        typer.Argument(
            metavar="[CAMPAIGN] CAPTIONS...",
            help="Caption files. For a later round, the campaign's folder comes first, and "
            "new captions are optional.",
        ),
    ],
    out: Annotated[
        Path | None,
        out_option(
            "The campaign's folder. Default: bundle. Without --to, it is a list of the batches "
            "(manifest.csv), and with --top a vocabulary (vocabulary.txt)."
        ),
    ] = None,
    to: Annotated[
        str | None, about("The annotation tool to write clips and tasks for: cvat or label-studio.")
    ] = None,
    videos: Annotated[Path | None, about("The folder of videos to cut the clips from.")] = None,
    one_box: Annotated[
        bool, about("Ask first for one box for each object, for `ycbb track`.", "--one-box")
    ] = False,
    withdraw: Annotated[
        bool,
        about("Withdraw the campaign's latest round, if nobody has answered it.", "--withdraw"),
    ] = False,
    *,
    rule: RuleOptions,
    bundle: BundleOptions,
    reading: Reading,
    batches: BatchOptions,
    split: opt.Split = None,
    top: Annotated[
        int | None, about("Make no tasks, but draft a vocabulary of this many frequent nouns.")
    ] = None,
    json: opt.Json = False,
) -> None:
    """Start a campaign, or make its next round: split segments into batches for annotators.

    Each batch gets a different gold clip, from --gold or else chosen for you to annotate.
    With --videos and --to, it cuts the clips and writes all that the annotation tool needs.
    Given that folder, it makes a round of the segments that still lack answers. A caption
    for a segment that the campaign has corrects its sentence.

    Example: ycbb tasks captions.json --videos videos --to label-studio --copies 3 -o campaign
    """
    if withdraw:
        if len(captions) > 1 or out or to or videos or rule or bundle or batches:
            raise InputError(option("withdraw", True) + " takes only the campaign's folder")
        finish(ycbb.Campaign(campaign_folder(captions[0])).withdraw_round(), json)
        return
    if is_campaign(captions[0]):
        if to or one_box or top is not None or (out and out.resolve() != captions[0].resolve()):
            cause = (
                "a campaign's next round takes no "
                + option("to")
                + ", "
                + option("one_box", True)
                + ", "
                + option("top")
                + " or "
                + option("out")
            )
            raise InputError(
                cause, file=captions[0], remedy="It goes in the same folder, for the same tool."
            )
        campaign, new = ycbb.Campaign(captions[0], **rule), captions[1:] or None
        finish(
            campaign.tasks(new, videos=videos, split=split, **bundle, **batches, **reading), json
        )
        return
    out = out or Path("vocabulary.txt" if top else "bundle" if to else "manifest.csv")
    if to or videos or one_box or bundle or reading or rule:
        if not (to and videos) or top is not None:
            raise InputError(
                "tasks for an annotation tool need both "
                + option("videos")
                + " and "
                + option("to")
                + ", and take no "
                + option("top")
            )
        result = ycbb.bundle_tasks(
            captions,
            videos,
            out,
            to=to,
            one_box=one_box,
            split=split,
            **rule,
            **bundle,
            **batches,
            **reading,
        )
    elif top is None:
        result = ycbb.plan_tasks(captions, out=out, split=split, **batches)
    else:
        unused = without_effect("with " + option("top"), **dict.fromkeys(batches, True))
        for path in (batches.get("gold"), batches.get("vocabulary")):
            if isinstance(path, Path) and not path.exists():
                raise InputError("no such file or directory", file=path, remedy=unused[0].words)
        result = ycbb.draft_vocabulary(captions, top, out=out, split=split).with_warnings(unused)
    finish(result, json)
