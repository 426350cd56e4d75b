"""`ycbb tasks`, `validate-worker`, `workers` and `merge`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from ycbb.cli import options as opt
from ycbb.cli.output import finish
from ycbb.core.errors import counted

if TYPE_CHECKING:
    from ycbb.core.dataset import Dataset
    from ycbb.core.vocabulary import Vocabulary
    from ycbb.quality.gold import GoldCheck

Answers = Annotated[
    list[Path], typer.Argument(help="Workers' answers: files or folders in any format.")
]
AllowedMisses = Annotated[int, typer.Option(help="The most misses that still pass.")]
MissUnit = Annotated[
    str, typer.Option(help="Count each missed box, each frame with any, or each track with any.")
]
Tolerance = Annotated[
    float, typer.Option(help="With --miss-unit track, the share of its frames that is forgiven.")
]
SkipContested = Annotated[
    bool, typer.Option(help="Do not judge gold boxes that have no area or that nearly all miss.")
]
Top = Annotated[
    int,
    typer.Option(min=0, help="Pick this many verifiers: those with the most accepted segments."),
]
_FULL_FEEDBACK_ATTEMPTS = 3


def _load(
    answers: list[Path],
    gold: Path | None,
    vocabulary: Path | None,
    rule: tuple[float, int, str, float],
    skip_contested: bool,
) -> tuple["Dataset", "GoldCheck | None", "Vocabulary"]:
    from ycbb.core.vocabulary import load_vocabulary
    from ycbb.formats.loading import Import, load, load_all
    from ycbb.quality.gold import check_against_gold
    from ycbb.quality.track_comparison import Rule

    checked, classes = Rule(*rule), load_vocabulary(vocabulary)
    work, _ = load_all(answers, Import(fill=False))
    if gold is None:
        return work, None, classes
    return (
        work,
        check_against_gold(work, load(gold), checked, classes, skip_contested=skip_contested),
        classes,
    )


def tasks(
    captions: Annotated[list[Path], typer.Argument(help="Caption files.")],
    out: Annotated[
        Path | None,
        opt.out_option("The file to write. Default: manifest.csv, or vocabulary.txt with --top."),
    ] = None,
    gold: opt.Gold = None,
    batch_size: Annotated[
        int, typer.Option(min=1, help="The most tasks in a batch, besides its gold clip.")
    ] = 100,
    split: opt.Split = None,
    vocabulary: opt.Vocabulary = None,
    top: Annotated[
        int | None,
        typer.Option(min=1, help="Instead, draft a vocabulary of this many frequent words."),
    ] = None,
    seed: opt.Seed = 0,
    json: opt.Json = False,
) -> None:
    """Start a campaign: deal the segments that name a vocabulary word into batches.

    Each batch gets a different gold clip, from --gold or else chosen for you to annotate.

    Example: ycbb tasks captions.json --split validation --batch-size 200 -o manifest.csv
    """
    from ycbb.core.files import write_file
    from ycbb.core.names import clip_name
    from ycbb.core.splits import only_split
    from ycbb.core.vocabulary import load_vocabulary
    from ycbb.formats.loading import Import, load, load_all
    from ycbb.formats.parsing.spreadsheet_text import rows_to_csv
    from ycbb.quality.tasks import draft_vocabulary, plan

    dataset = only_split(load_all(captions, Import())[0], split)
    if top:
        out, draft = out or Path("vocabulary.txt"), draft_vocabulary(dataset, top)
        write_file(out, "".join(f"{', '.join(forms)}  # {count}\n" for forms, count in draft))
        line = (
            f"Wrote {counted(len(draft), 'class')} to {out}. Edit it, then pass it as --vocabulary."
        )
        finish({"classes": [forms for forms, _ in draft]}, json, [line])
        return
    out = out or Path("manifest.csv")
    rows = plan(
        dataset, load_vocabulary(vocabulary), batch_size, load(gold) if gold else None, seed
    )
    write_file(
        out,
        rows_to_csv([{"file": clip_name(r["video"], r["segment"]) + ".txt", **r} for r in rows]),
    )
    batches = sum(row["gold"] for row in rows)
    lines = [
        f"Wrote {out}: {counted(len(rows) - batches, 'task')} in {counted(batches, 'batch')}, each "
        "with a gold clip."
    ]
    if gold is None:
        lines.append(
            "Annotate the rows marked gold yourself; they are what workers are checked against."
        )
    finish({"segments": len(rows), "tasks": len(rows) - batches, "batches": batches}, json, lines)


def validate_worker(
    work: Answers,
    gold: Annotated[Path, typer.Option(help="The gold clips: a file or folder in any format.")],
    iou: opt.Iou = 0.5,
    allowed_misses: AllowedMisses = 1,
    miss_unit: MissUnit = "box",
    tolerance: Tolerance = 0.0,
    skip_contested: SkipContested = False,
    vocabulary: opt.Vocabulary = None,
    out: Annotated[Path | None, opt.out_option("Write an HTML page that draws each miss.")] = None,
    frames: Annotated[Path | None, typer.Option(help="A folder of frames to draw on.")] = None,
    json: opt.Json = False,
) -> None:
    """Check one attempt or a whole campaign against gold clips. Exits 1 unless everyone qualified.

    Example: ycbb validate-worker attempt.txt --gold gold.txt --out feedback.html
    """
    from ycbb.report import quality_tables as tables
    from ycbb.report.tables import Table

    _, check, _ = _load(
        work, gold, vocabulary, (iou, allowed_misses, miss_unit, tolerance), skip_contested
    )
    assert check
    if out:
        from ycbb.core.files import write_file
        from ycbb.report.quality_pages import misses_page
        from ycbb.video.finding import MediaFolder

        write_file(out, misses_page(check, MediaFolder(frames) if frames else None))
    with_misses = [attempt for attempt in check.attempts if attempt.feedback]
    if len(check.attempts) > _FULL_FEEDBACK_ATTEMPTS:
        with_misses = [a for a in with_misses if not check.qualified(a.worker, a.batch)]
    blocks: list[str | Table] = [tables.attempts_table(check.attempts)]
    for feedback in map(tables.feedback_table, with_misses):
        blocks += [f"{feedback.title}:", feedback]
    result = {"passed": check.passed, "attempts": check.attempts, "warnings": check.warnings}
    finish(result, json, [*blocks, tables.qualification(check)])
    raise typer.Exit(0 if check.passed else 1)


def workers(
    answers: Answers,
    gold: opt.Gold = None,
    top: Top = 0,
    iou: opt.Iou = 0.5,
    allowed_misses: AllowedMisses = 1,
    miss_unit: MissUnit = "box",
    tolerance: Tolerance = 0.0,
    skip_contested: SkipContested = True,
    vocabulary: opt.Vocabulary = None,
    out: Annotated[
        Path | None, opt.out_option("A folder for workers.csv, decisions.csv and index.html.")
    ] = None,
    table: opt.Style = opt.TableStyle.TEXT,
    json: opt.Json = False,
) -> None:
    """Give each worker's record, and an accept, review or reject decision for each answer.

    Example: ycbb workers answers.json --gold gold.json --top 30 --out workers
    """
    from ycbb.core.files import write_folder
    from ycbb.quality.verdicts import review
    from ycbb.report.quality_pages import decision_counts, workers_files
    from ycbb.report.quality_tables import workers_table

    rule = iou, allowed_misses, miss_unit, tolerance
    result = review(*_load(answers, gold, vocabulary, rule, skip_contested))
    verifiers, counts = result.verifiers(top), decision_counts(result)
    lines = [f"Answers: {', '.join(f'{count:,} to {name}' for name, count in counts.items())}."]
    if verifiers:
        lines.append(f"Verifiers: {', '.join(verifiers)}")
    if out:
        write_folder(out, workers_files(result, verifiers))
        lines.append(f"Wrote workers.csv, decisions.csv and index.html to {out}.")
    summary = vars(result) | {"verifiers": verifiers, "decision_counts": counts}
    finish(summary, json, [workers_table(result.workers), *lines], table)


def merge(
    answers: Answers,
    out: Annotated[Path, opt.json_out_option("The reference")],
    gold: opt.Gold = None,
    decisions: Annotated[
        Path | None,
        typer.Option(help="A decisions.csv from `ycbb workers`, with your edits."),
    ] = None,
    verified: Annotated[
        Path | None, typer.Option(help="Verifiers' answers, which override the rest.")
    ] = None,
    public: Annotated[
        Path | None, typer.Option(help="Also write the copy with boxes removed.")
    ] = None,
    queue: Annotated[
        Path | None,
        typer.Option(help="Where the review queue goes. Default: OUT's name with .review.csv."),
    ] = None,
    top: Top = 0,
    verifier: Annotated[
        list[str] | None, typer.Option(help="Share the queue with this verifier. Repeatable.")
    ] = None,
    worker_ids: Annotated[
        bool, typer.Option("--worker-ids", help="Name workers in the output, not just number them.")
    ] = False,
    iou: opt.Iou = 0.5,
    allowed_misses: AllowedMisses = 1,
    miss_unit: MissUnit = "box",
    tolerance: Tolerance = 0.0,
    skip_contested: SkipContested = True,
    vocabulary: opt.Vocabulary = None,
    json: opt.Json = False,
) -> None:
    """Fuse several workers' answers into one reference, and write a review queue.

    Rejected work is left out, and with --gold so is work done without a pass in its batch.

    Example: ycbb merge answers.json --gold gold.json --top 30 --public public.json -o release.json
    """
    from ycbb.core.files import write_files
    from ycbb.formats.loading import load
    from ycbb.formats.parsing.spreadsheet_text import rows_to_csv
    from ycbb.formats.yc2bb import writer as yc2bb_writer
    from ycbb.quality import consensus
    from ycbb.quality.gold import worker_names
    from ycbb.quality.verdicts import review

    queue = queue or out.parent / f"{out.stem}.review.csv"
    work, check, classes = _load(
        answers, gold, vocabulary, (iou, allowed_misses, miss_unit, tolerance), skip_contested
    )
    decided = None
    if decisions:
        from ycbb.formats.decisions import read_decisions

        decided = read_decisions(decisions, work, worker_names(work))
    checked = load(verified) if verified else None
    result = consensus.merge(
        work, classes, check=check, decided=decided, verified=checked, worker_ids=worker_ids
    )
    verifiers = [*(verifier or ()), *(review(work, check, classes).verifiers(top) if top else ())]
    tasks = consensus.shared_out(result.queue, verifiers, work)
    warnings = list(result.warnings)
    if (verifiers or top) and (nobody := sum(task.verifier is None for task in tasks)):
        warnings.append(
            f"No verifier is free for {counted(nobody, 'segment')}: each of them answered it."
        )
    files = [
        (out, yc2bb_writer.encode(result.dataset)),
        (queue, rows_to_csv(list(map(vars, tasks)), consensus.QUEUE_COLUMNS).encode()),
    ]
    files += (
        [(public, yc2bb_writer.encode(consensus.without_boxes(result.dataset)))] if public else []
    )
    write_files(files)
    counts = result.dataset.counts()
    left_out = ", ".join(f"{count:,} {name}" for name, count in result.left_out.items() if count)
    lines = [
        f"Merged {counted(result.answers_used, 'answer')}"
        + (f", leaving out {left_out}." if left_out else "."),
        f"Wrote {out}: {counted(counts['segments'], 'segment')}, "
        f"{counted(counts['tracks'], 'track')}, {counted(counts['boxes'], 'box')}.",
        f"Wrote the review queue to {queue}"
        + (f", and the public copy to {public}." if public else "."),
    ]
    if work.is_campaign:
        rates = f"{result.miss_rate:.0%} of objects, and {result.invention_rate:.0%}"
        lines.insert(1, f"Workers miss about {rates} of what they draw is invented.")
    facts = {
        name: getattr(result, name)
        for name in ("answers_used", "left_out", "miss_rate", "invention_rate")
    }
    finish(counts | facts | {"warnings": warnings}, json, lines)
