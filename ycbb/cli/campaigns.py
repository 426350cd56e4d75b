"""`ycbb sync`, `status`, `validate-worker`, `workers`, `review`, `merge`, `release` and `track`."""

import sys
from contextlib import suppress
from pathlib import Path
from typing import Annotated

import typer

import ycbb
from ycbb.campaign.folder import Folder, is_campaign
from ycbb.cli.keywords import Keywords, Of
from ycbb.cli.output import Json, Style, TableStyle, finish
from ycbb.core.errors import InputError
from ycbb.core.messages import option
from ycbb.core.options import Help, Section

Answers = Annotated[
    list[Path], typer.Argument(help="A campaign's folder, or workers' answers in any format.")
]
CampaignFolder = Annotated[Path, typer.Argument(help="The folder that `ycbb tasks` wrote.")]
CampaignOptions = Annotated[Keywords, Of(ycbb.Campaign)]


def campaign_in(folder: Path) -> ycbb.Campaign:
    """Refuses any other folder, before its files are taken for answers."""
    return ycbb.Campaign(Folder(folder).path)


def _require_out(inputs: list[Path], options: Keywords, cause: str) -> None:
    """Only a campaign has a usual place for its results."""
    if "out" not in options and not any(map(is_campaign, inputs)):
        raise InputError(cause, remedy="Give it with " + option("out") + ".")


def sync(
    campaign: CampaignFolder,
    options: Annotated[Keywords, Of(ycbb.Campaign.sync)],
    json: Json = False,
) -> None:
    """Send a campaign's new tasks to Label Studio, and fetch the workers' answers.

    Put a personal access token in LABEL_STUDIO_API_KEY. Running it again doubles nothing.

    Example: ycbb sync campaign --url http://localhost:8080
    """
    finish(campaign_in(campaign).sync(**options), json)


def status(campaign: CampaignFolder, table: Style = TableStyle.TEXT, json: Json = False) -> None:
    """Say who has done what, which segments need more answers, and what to run next.

    Example: ycbb status campaign
    """
    finish(campaign_in(campaign).status(), json, table)


def validate_worker(
    answers: Answers,
    campaign: CampaignOptions,
    options: Annotated[Keywords, Of(ycbb.Campaign.check_gold)],
    json: Json = False,
) -> None:
    """Check one attempt or a whole campaign against gold clips. Exits 1 unless everyone passed.

    Example: ycbb validate-worker attempt.txt --gold gold.txt --out feedback.html
    """
    finish(ycbb.Campaign(answers, **campaign).check_gold(**options), json)


def workers(
    answers: Answers,
    campaign: CampaignOptions,
    options: Annotated[Keywords, Of(ycbb.Campaign.workers)],
    table: Style = TableStyle.TEXT,
    json: Json = False,
) -> None:
    """Give each worker's record, and an accept, review or reject decision for each answer.

    Example: ycbb workers answers.json --gold gold.json --top 30 --out workers
    """
    finish(ycbb.Campaign(answers, **campaign).workers(**options), json, table)


def review(
    answers: Answers,
    campaign: CampaignOptions,
    options: Annotated[Keywords, Of(ycbb.Campaign.review)],
    json: Json = False,
) -> None:
    """Serve a page on which you accept or reject answers, and correct or confirm segments.

    Each step is saved at once. The page is served to this machine only, until you press Ctrl+C.

    Example: ycbb review campaign --port 8765
    """
    with ycbb.Campaign(answers, **campaign).review(**options) as serving:
        finish(serving, json)
        sys.stdout.flush()
        with suppress(KeyboardInterrupt):
            serving.wait()


def merge(
    answers: Answers,
    campaign: CampaignOptions,
    options: Annotated[Keywords, Of(ycbb.Campaign.merge)],
    json: Json = False,
) -> None:
    """Merge several workers' answers into one reference, and write a review queue.

    Rejected work is left out. A segment is marked as doubtful unless its boxes rest on a worker who
    passed the gold, or on two untested workers who agree.

    Example: ycbb merge answers.json --gold gold.json --top 30 --public public.json -o release.json
    """
    _require_out(answers, options, "the merged dataset needs a name")
    finish(ycbb.Campaign(answers, **campaign).merge(**options), json)


def release(
    data: Annotated[
        list[Path],
        typer.Argument(
            metavar="DATASET...",
            help="A campaign's folder, or annotations that are already merged.",
        ),
    ],
    options: Annotated[Keywords, Of(ycbb.release)],
    table: Style = TableStyle.TEXT,
    json: Json = False,
) -> None:
    """Check a dataset, and write its splits, card, Croissant file and checksums.

    Its files state the protocol, the vocabulary and the name in details.yaml, so users need not.

    Example: ycbb release merged.json --captions captions.json -o release
    """
    finish(ycbb.release(data, **options), json, table)


def track(
    boxes: Annotated[
        list[Path],
        typer.Argument(help="Boxes in any format, or a campaign that asked for one box each."),
    ],
    options: Annotated[Keywords, Of(ycbb.track)],
    fps: Annotated[
        float | None,
        Help("The rate at which the boxes count frames. All are filled.", Section.PREDICTIONS),
    ] = None,
    json: Json = False,
) -> None:
    """Follow each given box through its clip, forwards and backwards. A killed run resumes.

    Under torchrun, the videos are shared among the processes.

    Example: ycbb track first-boxes.csv --videos videos --captions captions.json -o tracked.json
    """
    _require_out(boxes, options, "the tracked boxes need a name")
    finish(ycbb.track(boxes, fps=fps, **options), json)
