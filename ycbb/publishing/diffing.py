"""Saying what changed between two versions of a benchmark."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Unpack

from ycbb.core.benchmark import vocabulary_of
from ycbb.core.combine import as_same_clip
from ycbb.core.dataset import Dataset
from ycbb.core.errors import counted, quoted, runs
from ycbb.core.limits import check_range
from ycbb.core.messages import Message, option
from ycbb.core.options import Help, output
from ycbb.core.storage.files import write_file
from ycbb.core.storage.suffixes import suffix_of
from ycbb.core.warnings import without_effect
from ycbb.formats import options as opt
from ycbb.formats.inputs import Data, StrPath, opened
from ycbb.publishing import flat_tables
from ycbb.publishing.changes import CHANGED, KINDS, TOLERANCE_PX, Change, Changes
from ycbb.publishing.private_paths import with_releases_opened
from ycbb.report.results import Result, data_frame, not_in_json, only_if_set, public_call, result
from ycbb.report.tables import Block, Table, percent, points
from ycbb.scoring.protocols import ProtocolName, Threshold, protocol_for
from ycbb.scoring.reading.options import NativeVideos, Reading, ReadingOptions
from ycbb.scoring.score import Score
from ycbb.scoring.scorer import Scorer

if TYPE_CHECKING:
    import pandas as pd

_MOST_CLASSES_SHOWN = 5
_WORDS = {"start_s": "start", "end_s": "end", "duration_s": "duration", "length": "frame count"}


def change_blocks(changes: Changes, most: int) -> list[Block]:
    # What lies in an added or removed video or segment goes without saying.
    whole = {
        (c.video, c.segment) for c in changes.listed if c.change != CHANGED and c.level != "objects"
    }
    shown = [
        each
        for each in changes.listed
        if each.level == "videos" or (each.video, None) not in whole
        if each.level != "objects" or (each.video, each.segment) not in whole
    ]
    if not shown:
        return [f"No differences, in {counted(len(changes.new.boxes), 'box')}."]
    rows = [
        [level.capitalize(), *(f"{own[kind]:,}" for kind in KINDS)]
        for level, own in changes.counts.items()
    ]
    more = (
        [f"and {len(shown) - most:,} more; " + option("limit") + " shows them"]
        if len(shown) > most
        else []
    )
    table = Table("Changes", ["", *map(str.capitalize, KINDS)], rows)
    return [*map(_line, shown[:most]), *more, table]


def caveats(changes: Changes) -> list[Message]:
    found = []
    if len(reordered := changes.reordered_segments):
        found.append(
            Message(
                "objects reordered",
                f"The objects of {counted(len(reordered), 'segment')} are in another order, such "
                f"as {changes.old.segment_place(reordered[0])}. That changes no box, but "
                "predictions pair by position under the official protocol, and in order within a "
                "class under the standard one.",
            )
        )
    facts = [_WORDS.get(n, n) for n in changes.uncompared if n not in ("outside", "length")]
    if facts:
        found.append(
            Message(
                "not compared",
                f"Not compared, since only one version states it: {', '.join(facts)}.",
            )
        )
    if "outside" in changes.uncompared:
        found.append(
            Message(
                "outside not compared",
                "Only one of the two formats has boxes marked outside, so such a box is taken to "
                "be the same as none.",
            )
        )
    return found


def _line(change: Change) -> str:
    place = f"video {change.video}"
    place += "" if change.segment is None else f", segment {change.segment}"
    if change.level == "objects":
        position = change.new_object if change.old_object is None else change.old_object
        place += f", object {position}" + (f" ({change.label})" if change.label else "")
    parts = [
        f"{_WORDS.get(name, name)} was {_value(old)}, is {_value(new)}"
        for name, (old, new) in change.values.items()
    ]
    for kind, frames in change.frames.items():
        noun = "frames" if len(frames) > 1 else "frame"
        where = f" {kind} in {noun} {runs(frames)}"
        parts.append(counted(len(frames), "box") + where * (change.change == CHANGED))
    return f"{change.change:8}{place}" + (f": {'; '.join(parts)}" if parts else "")


def _value(value: object) -> str:
    return "unknown" if value is None else quoted(value)


@dataclass(frozen=True)
class Move:
    old: float | None
    new: float | None
    difference: float | None

    @classmethod
    def of(cls, old: float | None, new: float | None) -> "Move":
        return cls(old, new, None if old is None or new is None else new - old)

    def cells(self) -> list[str]:
        change = "–" if self.difference is None else points(self.difference)
        return [percent(self.old), percent(self.new), change]


@result
class Differences(Result):
    """Its table has the old and new values of each box that differs."""

    differ: bool
    added: int
    removed: int
    changed: int
    """These three count boxes. The next three have the same counts for larger things."""
    videos: dict[str, int]
    segments: dict[str, int]
    objects: dict[str, int]
    reordered_segments: int
    changes: list[Change]
    score: dict[str, Any] | None = only_if_set(default=None)
    """With `predictions`, the `old` and `new` value of each figure, and their `difference`."""
    source: Changes = not_in_json()
    blocks: list[Block] = not_in_json()

    @property
    def ok(self) -> bool:
        return not self.differ

    def _blocks(self) -> list[Block]:
        return self.blocks

    def to_pandas(self) -> "pd.DataFrame":
        return flat_tables.changed_frame(self.source)

    def _csv_table(self) -> "pd.DataFrame":
        if self.score is None:
            return self.to_pandas()
        moves = {key: own for key, own in self.score.items() if "difference" in own}
        moves.pop("per_class", None)
        moves |= {f"class: {name}": own for name, own in self.score["per_class"].items()}
        return data_frame({"figure": name, **own} for name, own in moves.items())


@public_call
def diff(
    old: Data,
    new: Data,
    *,
    out: Annotated[
        StrPath | None, output("Write a CSV with the old and new values of each changed box.")
    ] = None,
    tolerance: Annotated[
        float, Help("A corner that moved by no more than this many pixels is unchanged.")
    ] = TOLERANCE_PX,
    limit: Annotated[int, Help("How many changes to print. --json lists them all.")] = 20,
    predictions: Annotated[
        Data | None, Help("Also score these predictions against both versions.")
    ] = None,
    protocol: ProtocolName = None,
    iou: Threshold = None,
    vocabulary: opt.Vocabulary = None,
    captions: opt.Captions = None,
    videos: NativeVideos = None,
    **reading: Unpack[ReadingOptions],
) -> Differences:
    """Say what was added, removed and changed, and how the score of `predictions` moves."""
    check_range(0, limit=limit, tolerance=tolerance)
    if out:
        suffix_of(out, [".csv"], "the table of changed boxes")
    protocol_for(None, protocol, iou)
    settings = Reading.parse(**reading, videos=videos).settings
    before = _version(old)
    after = as_same_clip(_version(new), before)
    changes = Changes(before, after, vocabulary_of(after, vocabulary), tolerance)
    blocks = change_blocks(changes, limit)
    warnings = [*before.messages, *after.messages, *caveats(changes)]

    def score_on(version: Dataset, data: Data) -> Score:
        scorer = Scorer(
            version, protocol=protocol, iou=iou, vocabulary=vocabulary, captions=captions
        )
        return scorer.score(data, videos=videos, **reading)

    moves = None
    if predictions is None:
        given = {"protocol": protocol, "iou": iou is not None, "captions": captions is not None}
        warnings += without_effect("without " + option("predictions"), **given, **settings)
    else:
        was = score_on(before, predictions)
        now = score_on(after, predictions)
        moves, table = _movement(was, now)
        blocks.append(table)
        warnings += [*_of_version("old", was, now), *_of_version("new", now, was)]
    if out:
        write_file(Path(out), flat_tables.as_csv(flat_tables.changed_boxes(changes)))
        blocks.append(f"Wrote {counted(sum(changes.box_counts.values()), 'box')} to {out}.")
    counts = changes.counts
    return Differences(
        differ=bool(changes.listed),
        added=counts["boxes"]["added"],
        removed=counts["boxes"]["removed"],
        changed=counts["boxes"]["changed"],
        videos=counts["videos"],
        segments=counts["segments"],
        objects=counts["objects"],
        reordered_segments=len(changes.reordered_segments),
        changes=changes.listed,
        score=moves,
        source=changes,
        blocks=blocks,
        messages=warnings,
    )


def _movement(was: Score, now: Score) -> tuple[dict[str, Any], Table]:
    """How a score moves between two versions of a reference, as plain data and as a table."""
    measure = now.figure or "box accuracy"
    if now.metric:
        titles = {"micro_box_accuracy": f"Micro {measure}", "box_accuracy": f"Macro {measure}"}
    else:
        titles = {"box_accuracy": measure.capitalize(), "micro_box_accuracy": f"Micro {measure}"}
    titles["coverage"] = "Coverage"
    figures = {key: Move.of(getattr(was, key), getattr(now, key)) for key in titles}
    classes = {
        name: Move.of(was.per_class.get(name), now.per_class.get(name))
        for name in was.per_class | now.per_class
        if was.per_class.get(name) != now.per_class.get(name)
    }
    # A class that came or went moves the mean most.
    order = sorted(classes, key=lambda name: -abs(classes[name].difference or 1))
    boxes = was.boxes_per_class | now.boxes_per_class
    rows = [[titles[key], *move.cells()] for key, move in figures.items()]
    for name in order[:_MOST_CLASSES_SHOWN]:
        rows.append([f"Class {name} ({counted(boxes[name], 'box')})", *classes[name].cells()])
    facts: dict[str, Any] = {key: vars(move) for key, move in figures.items()}
    facts["per_class"] = {name: vars(classes[name]) for name in order}
    facts["signature"] = {"old": was.signature, "new": now.signature}
    return facts, Table("Score", ["", "Old", "New", "Points"], rows)


def _version(data: Data) -> Dataset:
    """A release's folder stands for its public annotations."""
    dataset = opened(with_releases_opened(data, with_test_boxes=False))
    dataset.require_one_answer("a version to compare")
    return dataset


def _of_version(name: str, own: Score, other: Score) -> Iterator[Message]:
    for message in own.messages:
        if str(message) in other.warnings:
            yield message
        else:
            yield Message(
                message.kind,
                f"On the {name} version: " + message.words,
                bears_on_result=message.bears_on_result,
            )
