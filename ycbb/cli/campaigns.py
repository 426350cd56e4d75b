"""`ycbb validate-worker`, `workers` and `merge`."""

from pathlib import Path
from typing import Annotated, TypedDict

import typer

import ycbb
from ycbb.api.progress import declare_output
from ycbb.cli import options as opt
from ycbb.cli.options import about, out_option
from ycbb.cli.output import finish

Answers = Annotated[
    list[Path], typer.Argument(help="Workers' answers: files or folders in any format.")
]
SkipContested = Annotated[
    bool, about("Do not judge gold boxes that have no area or that nearly all miss.")
]
Top = Annotated[
    int, about("Pick this many verifiers: the accurate workers with the most accepted segments.")
]
Decisions = Annotated[Path | None, about("A decisions.csv from `ycbb workers`, with your edits.")]


class PassRule(TypedDict, total=False):
    iou: Annotated[float, about("The least IoU of a box that matches. Default: 0.5.", "--iou")]
    allowed_misses: Annotated[int, about("The most misses that still pass. Default: 1.")]
    miss_unit: Annotated[
        str, about("Count each missed box (the default), each frame with any, or each track.")
    ]
    tolerance: Annotated[
        float, about("With --miss-unit track, the share of its frames that is forgiven.")
    ]
    vocabulary: opt.Vocabulary


class CampaignOptions(PassRule, total=False):
    gold: opt.Gold
    bar: Annotated[float, about("The gold score (F1) that a worker must be over. Default: 0.5.")]
    confidence: Annotated[
        float, about("How sure it must be that a score is over or under the bar. Default: 0.9.")
    ]
    start_from: Annotated[
        Path, about("The boxes that workers were given to correct.", metavar="PREDICTIONS")
    ]


class Pictures(TypedDict, total=False):
    frames: Annotated[Path, about("A folder of frames to draw on.")]
    videos: Annotated[Path, about("A folder of videos to draw on.")]
    captions: opt.Captions


def validate_worker(
    answers: Answers,
    gold: Annotated[Path, about("The gold clips: a file or folder in any format.")],
    rule: PassRule,
    pictures: Pictures,
    skip_contested: SkipContested = False,
    out: Annotated[Path | None, out_option("Write an HTML page that draws each miss.")] = None,
    json: opt.Json = False,
) -> None:
    """Check one attempt or a whole campaign against gold clips. Exits 1 unless everyone qualified.

    Example: ycbb validate-worker attempt.txt --gold gold.txt --out feedback.html
    """
    campaign = ycbb.Campaign(answers, gold=gold, **rule)
    finish(campaign.check_gold(skip_contested=skip_contested, out=out, **pictures), json)


def workers(
    answers: Answers,
    campaign: CampaignOptions,
    pictures: Pictures,
    top: Top = 0,
    decisions: Decisions = None,
    skip_contested: SkipContested = True,
    out: Annotated[
        Path | None,
        out_option("A folder for workers.csv, decisions.csv and the pages. Your edits stay."),
    ] = None,
    worker_pages: Annotated[
        bool, about("Also write a page for each worker. These show the gold.", "--worker-pages")
    ] = False,
    table: opt.Style = opt.TableStyle.TEXT,
    json: opt.Json = False,
) -> None:
    """Give each worker's record, and an accept, review or reject decision for each answer.

    Example: ycbb workers answers.json --gold gold.json --top 30 --out workers
    """
    result = ycbb.Campaign(answers, **campaign).workers(
        top=top,
        skip_contested=skip_contested,
        out=out,
        decisions=decisions,
        worker_pages=worker_pages,
        **pictures,
    )
    finish(result, json, table)


def merge(
    answers: Answers,
    out: Annotated[Path, out_option("The reference to write, as JSON.")],
    campaign: CampaignOptions,
    decisions: Decisions = None,
    verified: Annotated[Path | None, about("Verifiers' answers, which override the rest.")] = None,
    public: Annotated[
        Path | None, about("Also write the copy with boxes removed.", callback=declare_output)
    ] = None,
    queue: Annotated[
        Path | None,
        about(
            "Where the review queue goes. Default: OUT's name with .review.csv.",
            callback=declare_output,
        ),
    ] = None,
    top: Top = 0,
    verifier: Annotated[
        list[str] | None, about("Share the queue with this verifier. Repeatable.")
    ] = None,
    worker_ids: Annotated[
        bool, about("Name workers in the output, not just number them.", "--worker-ids")
    ] = False,
    skip_contested: SkipContested = True,
    json: opt.Json = False,
) -> None:
    """Fuse several workers' answers into one reference, and write a review queue.

    Rejected work is left out. With --gold, each worker counts by how reliable it shows them to be.

    Example: ycbb merge answers.json --gold gold.json --top 30 --public public.json -o release.json
    """
    result = ycbb.Campaign(answers, **campaign).merge(
        out=out,
        decisions=decisions,
        verified=verified,
        public=public,
        queue=queue,
        top=top,
        verifier=verifier or (),
        worker_ids=worker_ids,
        skip_contested=skip_contested,
    )
    finish(result, json)
