"""Releasing a benchmark, and saying what changed between two versions of one."""

from collections.abc import Sequence
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ycbb.api import inputs
from ycbb.api.inputs import Data, StrPath, opened
from ycbb.api.results import TableResult
from ycbb.core.combine import renamed_like
from ycbb.core.dataset import Dataset
from ycbb.core.errors import InputError, counted
from ycbb.core.files import note_input, protecting_inputs, write_file
from ycbb.core.vocabulary import load_vocabulary
from ycbb.publishing import flat_tables
from ycbb.publishing.change_lines import caveats, change_blocks
from ycbb.publishing.changes import TOLERANCE_PX, Changes
from ycbb.report.tables import Block, Table, percent, points

if TYPE_CHECKING:
    import pandas as pd

_MOST_CLASSES_SHOWN = 5


@protecting_inputs()
def release(
    data: Data,
    out: StrPath,
    *,
    captions: Data | None = None,
    vocabulary: StrPath | None = None,
    splits: str | Sequence[float] | None = None,
    seed: int = 0,
    previous: StrPath | None = None,
    private: StrPath | None = None,
    details: StrPath | None = None,
) -> TableResult:
    """Check a dataset, and write it as a folder to upload. Test boxes go to `private`, beside it.

    `splits` deals the videos in these shares of training, validation and testing, even where they
    have subsets. Videos of the release in `previous` keep their split.
    """
    from ycbb.api.datasets import check
    from ycbb.publishing import release as making, splitting
    from ycbb.publishing.details import DETAILS, QUESTIONS, read_details
    from ycbb.publishing.layout import in_order_of_id

    inputs.check_range(0, seed=seed)
    shares = None if splits is None else splitting.parse_shares(splits)
    out = Path(out)
    private = _private_folder(out, private)
    form = Path(details or private / DETAILS)
    answers = read_details(form) if details or form.exists() else {}
    dataset, classes = inputs.captioned(data, captions), load_vocabulary(vocabulary)
    dataset.require_one_answer("a release")
    if not len(dataset.boxes):
        raise InputError("there are no boxes to release", file=dataset.origin.file)
    checked = check(dataset, vocabulary=vocabulary, limit=3)
    facts = {"written": checked.ok, "errors": checked.errors, "findings": checked.findings}
    if not checked.ok:
        lines = [*checked.blocks, "Nothing was written: mend the errors first."]
        return TableResult(
            facts | {"warnings": checked.warnings}, lines, False, table=checked.table
        )

    dataset = in_order_of_id(dataset)
    earlier = making.splits_in(Path(previous)) if previous else {}
    chosen = splitting.choose_splits(dataset, classes, shares, seed, earlier)
    making.refuse_moved_videos(out, dict(zip(dataset.videos.id, chosen.names, strict=True)))
    made = making.make_release(dataset, chosen, classes, answers)
    made.write(out, private)

    warnings = [*checked.warnings, *made.warnings]
    if kinds := [f"{finding.kind} ({finding.count:,})" for finding in checked.findings]:
        warnings.append(f"`ycbb check` warns of: {'; '.join(kinds)}.")
    if gaps := [question.key for question in QUESTIONS if question.key not in answers]:
        warnings.append(
            f"README.md has {counted(len(gaps), 'gap')} marked TODO: {', '.join(gaps)}. "
            f"Answer them in {form}, and release again."
        )
    columns = {"videos": "Videos", "segments": "Segments", "tracks": "Objects", "boxes": "Boxes"}
    rows = [[name, *(f"{own[k]:,}" for k in columns)] for name, own in made.counts.items()]
    blocks: list[Block] = [
        Table("Splits", ["Split", *columns.values()], rows),
        chosen.method,
        f"Wrote {counted(len(made.public), 'file')} to upload to {out}.",
    ]
    reference = private / making.TEST_REFERENCE if made.private else None
    if reference:
        blocks.append(f"The test boxes are in {reference}. Back that folder up; never publish it.")
    places = {"folder": out, "private": private, "test_reference": reference}
    contents = {"files": sorted(made.public), "splits": made.counts, "gaps": gaps}
    return TableResult(
        facts | places | contents | {"warnings": warnings},
        blocks,
        table=[{"split": name} | own for name, own in made.counts.items()],
    )


def _private_folder(out: Path, given: StrPath | None) -> Path:
    named = out if out.name not in ("", "..") else out.resolve()
    private = Path(given or named.parent / f"{named.name}-private")
    public, secret = out.resolve(), private.resolve()
    if secret.is_relative_to(public) or public.is_relative_to(secret):
        cause = "the private folder and the release must lie outside each other"
        raise InputError(cause, file=private, remedy="Name another with `private=`.")
    return private


@protecting_inputs()
def diff(
    old: Data,
    new: Data,
    *,
    predictions: Data | None = None,
    protocol: str = "standard",
    iou: float = 0.5,
    coordinates: str | None = None,
    frame_offset: int = 0,
    vocabulary: StrPath | None = None,
    tolerance: float = TOLERANCE_PX,
    limit: int = 20,
    out: StrPath | None = None,
) -> TableResult:
    """What was added, removed and changed, and how the score of `predictions` moves.

    A corner may move by `tolerance` pixels. `out` is a CSV of the boxes that differ.
    """
    inputs.check_range(0, limit=limit)
    if not tolerance >= 0:
        raise InputError(f"`tolerance=` must be 0 or more, not {tolerance:g}")
    if out and Path(out).suffix.lower() != ".csv":
        raise InputError("this is written as CSV", file=out, remedy="Name it .csv.")
    before, after = _version(old), _version(new)
    for side in (before, after):
        side.require_one_answer("a version to compare")
    is_clip = before.origin.named_by_file or after.origin.named_by_file
    if is_clip and len(before.segments) == len(after.segments) == 1:
        after = renamed_like(after, before)
    changes = Changes(before, after, load_vocabulary(vocabulary), tolerance)
    blocks, counts = change_blocks(changes, limit), changes.counts
    warnings = [*before.warnings, *after.warnings, *caveats(changes)]
    facts: dict[str, Any] = {
        "differ": bool(changes.listed),
        **counts.pop("boxes"),
        **counts,
        "reordered_segments": len(changes.reordered_segments),
        "changes": changes.listed,
    }
    if predictions is not None:
        rules = {"protocol": protocol, "iou": iou, "vocabulary": vocabulary}
        reading = {"coordinates": coordinates, "frame_offset": frame_offset}
        facts["score"], shown, noted = _movement(before, after, predictions, rules, reading)
        blocks, warnings = blocks + shown, warnings + noted
    if out:
        for path in inputs.paths_in(predictions):
            note_input(path)  # A Scorer keeps its own list.
        write_file(Path(out), flat_tables.as_csv(flat_tables.changed_boxes(changes)))
        blocks.append(f"Wrote {counted(sum(changes.box_counts.values()), 'box')} to {out}.")

    def table() -> "pd.DataFrame":
        import pandas as pd

        return pd.DataFrame(flat_tables.changed_boxes(changes)).convert_dtypes()

    facts["warnings"] = list(dict.fromkeys(warnings))
    return TableResult(facts, blocks, not changes.listed, table=table)


def _version(data: Data) -> Dataset:
    """A release's folder stands for its public annotations."""
    if isinstance(data, str | PathLike) and Path(data, "croissant.json").is_file():
        annotations = Path(data, "annotations")
        return opened(annotations if annotations.is_dir() else data)
    return opened(data)


def _movement(
    old: Dataset, new: Dataset, predictions: Data, rules: dict[str, Any], reading: dict[str, Any]
) -> tuple[dict[str, Any], list[Block], list[str]]:
    from ycbb.api.scoring import Scorer

    was, now = (Scorer(side, **rules).score(predictions, **reading) for side in (old, new))
    figures = {
        "box_accuracy": "Box accuracy",
        "micro_box_accuracy": "Micro box accuracy",
        "coverage": "Coverage",
    }
    moves = {key: _move(getattr(was, key), getattr(now, key)) for key in figures}
    by_class = {
        name: _move(was.per_class.get(name), now.per_class.get(name))
        for name in was.per_class | now.per_class
        if was.per_class.get(name) != now.per_class.get(name)
    }
    # A class that came or went moves the mean most.
    order = sorted(by_class, key=lambda name: -abs(by_class[name]["difference"] or 1))
    rows = [(figures[key], move) for key, move in moves.items()]
    rows += [(f"Class {name}", by_class[name]) for name in order[:_MOST_CLASSES_SHOWN]]
    cells = [
        [
            title,
            percent(m["old"]),
            percent(m["new"]),
            "–" if (d := m["difference"]) is None else points(d),
        ]
        for title, m in rows
    ]
    facts = moves | {
        "per_class": {name: by_class[name] for name in order},
        "signature": {"old": was.signature, "new": now.signature},
    }
    warnings = [
        *(f"On the old version: {text}" for text in was.warnings if text not in now.warnings),
        *(text if text in was.warnings else f"On the new version: {text}" for text in now.warnings),
    ]
    return facts, [Table("Score", ["", "Old", "New", "Points"], cells)], warnings


def _move(old: float | None, new: float | None) -> dict[str, float | None]:
    return {"old": old, "new": new, "difference": None if old is None or new is None else new - old}
