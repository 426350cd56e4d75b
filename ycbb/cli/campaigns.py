"""`ycbb sync`, `status`, `validate-worker`, `workers` and `merge`."""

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
from ycbb.core.errors import InputError
from ycbb.core.messages import option
from ycbb.core.storage.files import declare_output

Answers = Annotated[
    list[Path], typer.Argument(help="A campaign's folder, or workers' answers in any format.")
]
CampaignFolder = Annotated[Path, typer.Argument(help="The folder that `ycbb tasks` wrote.")]
SkipContested = Annotated[
    bool | None,
    about("Ignore gold boxes that have no area, or that nearly every worker misses. Default: yes."),
]
Verified = Annotated[
    Path | None, about("Verifiers' answers, which replace the workers' boxes."), ADDS_UP
]
Top = Annotated[
    int, about("Pick this many verifiers: the accurate workers with the most accepted segments.")
]
Decisions = Annotated[
    Path | None, about("A decisions.csv from `ycbb workers`, with your edits."), ADDS_UP
]


class CampaignOptions(TypedDict, total=False):
    iou: Annotated[float, about("The least IoU of a box that matches. Default: 0.5.", "--iou")]
    allowed_misses: Annotated[int, about("The most misses that still pass. Default: 1.")]
    miss_unit: Annotated[str, about("What counts as one miss: box (the default), frame or track.")]
    tolerance: Annotated[
        float, about("With --miss-unit track, the share of its frames that is forgiven.")
    ]
    vocabulary: opt.Vocabulary
    gold: opt.Gold
    bar: Annotated[
        float,
        about(
            "A worker passes on gold images if their F1 score is surely over this. Default: 0.5."
        ),
    ]
    confidence: Annotated[
        float, about("How sure it must be that a score is over or under the bar. Default: 0.9.")
    ]
    start_from: Annotated[
        Path, about("The boxes that workers were given to correct.", metavar="PREDICTIONS"), ADDS_UP
    ]


class Pictures(TypedDict, total=False):
    frames: Annotated[Path, about("A folder of frames to draw on.")]
    videos: Annotated[Path, about("A folder of videos to draw on.")]
    captions: opt.Captions


def sync(
    campaign: CampaignFolder,
    url: Annotated[str | None, about("Label Studio's address. Default: $LABEL_STUDIO_URL.")] = None,
    json: opt.Json = False,
) -> None:
    """Send a campaign's new tasks to Label Studio, and fetch the workers' answers.

    Put a personal access token in LABEL_STUDIO_API_KEY. Running it again doubles nothing.

    Example: ycbb sync campaign --url http://localhost:8080
    """
    finish(_opened(campaign).sync(url=url), json)


def status(
    campaign: CampaignFolder, table: opt.Style = opt.TableStyle.TEXT, json: opt.Json = False
) -> None:
    """Say who has done what, which segments need more answers, and what to run next.

    Example: ycbb status campaign
    """
    finish(_opened(campaign).status(), json, table)


def _opened(folder: Path) -> ycbb.Campaign:
    return ycbb.Campaign(campaign_folder(folder))


def validate_worker(
    answers: Answers,
    rule: CampaignOptions,
    pictures: Pictures,
    skip_contested: SkipContested = None,
    out: Annotated[Path | None, out_option("Write an HTML page that draws each miss.")] = None,
    json: opt.Json = False,
) -> None:
    """Check one attempt or a whole campaign against gold clips. Exits 1 unless everyone passed.

    Example: ycbb validate-worker attempt.txt --gold gold.txt --out feedback.html
    """
    campaign = ycbb.Campaign(answers, **rule)
    finish(campaign.check_gold(skip_contested=skip_contested, out=out, **pictures), json)


def workers(
    answers: Answers,
    campaign: CampaignOptions,
    pictures: Pictures,
    top: Top = 0,
    decisions: Decisions = None,
    accept: Annotated[
        list[str] | None, about("Accept all of this worker's answers. Repeatable.", metavar="NAME")
    ] = None,
    reject: Annotated[
        list[str] | None, about("Reject all of this worker's answers. Repeatable.", metavar="NAME")
    ] = None,
    verified: Verified = None,
    skip_contested: SkipContested = None,
    out: Annotated[
        Path | None,
        out_option(
            "A folder for workers.csv, decisions.csv and the pages. Your edits stay. "
            "Default for a campaign: its folder workers."
        ),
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
        accept=accept or (),
        reject=reject or (),
        verified=verified,
        worker_pages=worker_pages,
        **pictures,
    )
    finish(result, json, table)


def merge(
    answers: Answers,
    campaign: CampaignOptions,
    out: Annotated[
        Path | None,
        out_option("The reference to write, as JSON. Default for a campaign: its dataset.json."),
    ] = None,
    decisions: Decisions = None,
    verified: Verified = None,
    public: Annotated[
        Path | None, about("Also write the copy with boxes removed.", callback=declare_output)
    ] = None,
    queue: Annotated[
        Path | None,
        about(
            "Where to write the list of segments for a person to check. Default: OUT's name "
            "with .review.csv.",
            callback=declare_output,
        ),
    ] = None,
    top: Top = 0,
    verifier: Annotated[
        list[str] | None, about("Share the queue with this verifier. Repeatable.")
    ] = None,
    worker_ids: Annotated[
        bool,
        about("Keep workers' names in the output. By default they become numbers.", "--worker-ids"),
    ] = False,
    copies: Annotated[
        int | None,
        about(
            "List the segments with fewer answers that count than this. Default: the campaign's."
        ),
    ] = None,
    skip_contested: SkipContested = None,
    json: opt.Json = False,
) -> None:
    """Merge several workers' answers into one reference, and write a review queue.

    Rejected work is left out. A segment is marked as doubtful unless its boxes rest on a worker who
    passed the gold, or on two untested workers who agree.

    Example: ycbb merge answers.json --gold gold.json --top 30 --public public.json -o release.json
    """
    if out is None and not any(map(is_campaign, answers)):
        raise InputError(
            "the merged dataset needs a name", remedy="Give it with " + option("out") + "."
        )
    result = ycbb.Campaign(answers, **campaign).merge(
        out=out,
        decisions=decisions,
        verified=verified,
        public=public,
        queue=queue,
        top=top,
        verifier=verifier or (),
        worker_ids=worker_ids,
        copies=copies,
        skip_contested=skip_contested,
    )
    finish(result, json)
