"""`ycbb validate-worker`, `workers` and `merge`."""

from pathlib import Path
from typing import Annotated, Any

import typer

import ycbb
from ycbb.api.progress import declare_output
from ycbb.cli import options as opt
from ycbb.cli.options import about, keywords, out_option
from ycbb.cli.output import finish

Answers = Annotated[
    list[Path], typer.Argument(help="Workers' answers: files or folders in any format.")
]
AllowedMisses = Annotated[int, about("The most misses that still pass.")]
MissUnit = Annotated[
    str, about("Count each missed box, each frame with any, or each track with any.")
]
Tolerance = Annotated[
    float, about("With --miss-unit track, the share of its frames that is forgiven.")
]
SkipContested = Annotated[
    bool, about("Do not judge gold boxes that have no area or that nearly all miss.")
]
Top = Annotated[
    int, about("Pick this many verifiers: the accurate workers with the most accepted segments.")
]
Bar = Annotated[float, about("The gold score (F1) that a worker must be over.")]
Confidence = Annotated[float, about("How sure it must be that a score is over or under the bar.")]
StartFrom = Annotated[
    Path | None, about("The boxes that workers were given to correct.", metavar="PREDICTIONS")
]
Decisions = Annotated[Path | None, about("A decisions.csv from `ycbb workers`, with your edits.")]
Frames = Annotated[Path | None, about("A folder of frames to draw on.")]
Videos = Annotated[Path | None, about("A folder of videos to draw on.")]
_CAMPAIGN = (
    "answers", "gold", "iou", "allowed_misses", "miss_unit", "tolerance", "vocabulary", "bar",
    "confidence", "start_from",
)  # fmt: skip


def _campaign(given: dict[str, Any]) -> "ycbb.Campaign":
    return ycbb.Campaign(**{name: given[name] for name in _CAMPAIGN if name in given})


def validate_worker(
    answers: Answers,
    gold: Annotated[Path, about("The gold clips: a file or folder in any format.")],
    iou: opt.Iou = 0.5,
    allowed_misses: AllowedMisses = 1,
    miss_unit: MissUnit = "box",
    tolerance: Tolerance = 0.0,
    skip_contested: SkipContested = False,
    vocabulary: opt.Vocabulary = None,
    out: Annotated[Path | None, out_option("Write an HTML page that draws each miss.")] = None,
    frames: Frames = None,
    videos: Videos = None,
    captions: opt.Captions = None,
    json: opt.Json = False,
) -> None:
    """Check one attempt or a whole campaign against gold clips. Exits 1 unless everyone qualified.

    Example: ycbb validate-worker attempt.txt --gold gold.txt --out feedback.html
    """
    finish(_campaign(locals()).check_gold(**keywords(locals(), *_CAMPAIGN)), json)


def workers(
    answers: Answers,
    gold: opt.Gold = None,
    top: Top = 0,
    bar: Bar = 0.5,
    confidence: Confidence = 0.9,
    start_from: StartFrom = None,
    decisions: Decisions = None,
    iou: opt.Iou = 0.5,
    allowed_misses: AllowedMisses = 1,
    miss_unit: MissUnit = "box",
    tolerance: Tolerance = 0.0,
    skip_contested: SkipContested = True,
    vocabulary: opt.Vocabulary = None,
    out: Annotated[
        Path | None,
        out_option("A folder for workers.csv, decisions.csv and the pages. Your edits stay."),
    ] = None,
    worker_pages: Annotated[
        bool, about("Also write a page for each worker. These show the gold.", "--worker-pages")
    ] = False,
    frames: Frames = None,
    videos: Videos = None,
    captions: opt.Captions = None,
    table: opt.Style = opt.TableStyle.TEXT,
    json: opt.Json = False,
) -> None:
    """Give each worker's record, and an accept, review or reject decision for each answer.

    Example: ycbb workers answers.json --gold gold.json --top 30 --out workers
    """
    finish(_campaign(locals()).workers(**keywords(locals(), *_CAMPAIGN)), json, table)


def merge(
    answers: Answers,
    out: Annotated[Path, out_option("The reference to write, as JSON.")],
    gold: opt.Gold = None,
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
    bar: Bar = 0.5,
    confidence: Confidence = 0.9,
    start_from: StartFrom = None,
    iou: opt.Iou = 0.5,
    allowed_misses: AllowedMisses = 1,
    miss_unit: MissUnit = "box",
    tolerance: Tolerance = 0.0,
    skip_contested: SkipContested = True,
    vocabulary: opt.Vocabulary = None,
    json: opt.Json = False,
) -> None:
    """Fuse several workers' answers into one reference, and write a review queue.

    Rejected work is left out. With --gold, each worker counts by how reliable it shows them to be.

    Example: ycbb merge answers.json --gold gold.json --top 30 --public public.json -o release.json
    """
    finish(_campaign(locals()).merge(**keywords(locals(), *_CAMPAIGN)), json)
