"""Verifiers' answers take the place of the workers'. No file's name or order decides anything.

Whole answers come first, and then corrections of single boxes. Of two that conflict, the later
stated time wins. Where the times do not tell, the segment is disputed.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import permutations

import numpy as np

from ycbb.core.arrays import Bools, Floats, Ints, present
from ycbb.core.dataset import Dataset
from ycbb.core.errors import counted
from ycbb.core.grouping import group_max, join, offsets
from ycbb.core.messages import Message
from ycbb.core.tables import Answers
from ycbb.core.vocabulary import Vocabulary
from ycbb.core.warnings import on_result
from ycbb.quality.matching import Matching
from ycbb.quality.merging.corrections import SAME_BOX_PX, corrected
from ycbb.quality.merging.overlay import replaced
from ycbb.quality.merging.provenance import Credit, fused
from ycbb.quality.roster import worker_names
from ycbb.quality.times import Clock


@dataclass(frozen=True, eq=False)
class Verified:
    """The arrays run over the segments."""

    dataset: Dataset
    answered: Bools
    changed: Bools
    disputed: Bools
    empty_answers: Ints
    """How many verifiers' answers leave no box."""
    seen: Answers
    """The whole answers that were applied."""
    warnings: list[Message]

    @classmethod
    def by_nobody(cls, merged: Dataset) -> "Verified":
        none = np.zeros(len(merged.segments), bool)
        return cls(merged, none, none, none, none.astype(int), Answers.of(segment=[]), [])


def verified(merged: Dataset, checks: Dataset, vocabulary: Vocabulary, credit: Credit) -> Verified:
    """Apply verifiers' answers to the merged boxes. Both have the same segments."""
    count = len(merged.segments)
    is_partial = checks.answers.partial
    is_whole = ~is_partial & ~_are_echoes(checks, merged, vocabulary)
    whole = checks.select(answers=is_whole)
    rows = checks.select(answers=is_partial)
    layer, rivals = _layers(whole, vocabulary)
    result = merged
    for now in range(int(layer.max(initial=-1)) + 1):
        own = whole.select(answers=layer == now)
        theirs, _ = fused(Matching(own, vocabulary), credit, None)
        result = replaced(result, theirs, own.answers, vocabulary)
    warnings = [*_fewer_boxes(merged, result), *_older_corrections(checks)]

    names = worker_names(rows)
    drawn_by = {"drawn_by": [[credit[names[answer]]] for answer in rows.tracks.answer]}
    last = corrected(result, rows.replace(tracks=rows.tracks.replace(drawn_by)), vocabulary)
    disputed = np.isin(np.arange(count), [*rivals, *rows.box_segment[last.disputed]])
    if disputed.any():
        places = [*map(rows.box_place, last.disputed), *map(merged.segment_place, rivals)]
        text = (
            f"Verifiers disagree in {counted(disputed.sum(), 'segment')}, such as {places[0]}, "
            "and no stated time says who is later. Conflicting corrections were not applied, and "
            "those segments are in the queue. Remove one of them, or give both a submitted_at."
        )
        warnings.append(on_result("disputed", text))
    spoken_to = [
        *whole.answers.segment,
        *rows.box_segment[last.applied],
        *rows.box_segment[last.disputed],
    ]
    answered = np.isin(np.arange(count), spoken_to)
    changed = np.zeros(count, bool)
    for segment in np.flatnonzero(answered).tolist():
        changed[segment] = not _is_same(
            *(_boxes_of(each, segment, vocabulary) for each in (merged, last.dataset))
        )
    drew = np.bincount(checks.tracks.answer[checks.boxes.track], checks.in_view, len(is_partial))
    empty = np.bincount(checks.answers.segment, drew == 0, count).astype(int)
    return Verified(
        last.dataset, answered, changed, disputed, empty, whole.answers, warnings + last.warnings
    )


def _are_echoes(checks: Dataset, merged: Dataset, vocabulary: Vocabulary) -> Bools:
    """The answers that are only an earlier merge's output, unchanged. Nobody has checked those."""
    answers = checks.answers
    is_merged = group_max(
        checks.tracks.answer, present(checks.tracks.cells("drawn_by")), len(answers)
    )
    echoes = np.zeros(len(answers), bool)
    for row in np.flatnonzero(is_merged & ~present(answers.worker)).tolist():
        own = _boxes_of(checks, row, vocabulary)
        echoes[row] = _is_same(own, _boxes_of(merged, answers.segment[row], vocabulary))
    return echoes


def _layers(whole: Dataset, vocabulary: Vocabulary) -> tuple[Ints, list[int]]:
    """When each answer is laid over the rest, and the segments whose last answers conflict."""
    answers = whole.answers
    clock = Clock(whole.answers)
    layer = np.zeros(len(answers), int)
    rivals: list[int] = []
    bounds = offsets(answers.segment, len(whole.segments))
    for segment in np.flatnonzero(np.diff(bounds) > 1).tolist():
        own = np.arange(*bounds[segment : segment + 2])
        frames = whole.segments.frames[segment]
        shown = {a: answers.shows(a, np.arange(max(frames, 1))) for a in own.tolist()}
        follows = {
            (a, b)
            for a, b in permutations(shown, 2)
            if (shown[a] & shown[b]).any() and clock.compare(np.array([a]), np.array([b]))[0] > 0
        }
        for a in clock.in_order(own).tolist():
            layer[a] = max((layer[b] + 1 for b in shown if (a, b) in follows), default=0)
        last_word = {
            a: shown[a] & ~np.any([shown[b] for b in shown if (b, a) in follows], axis=0)
            for a in shown
        }
        for a, b in permutations(shown, 2):
            frames = np.flatnonzero(last_word[a] & last_word[b])
            if not _is_same(*(_boxes_of(whole, each, vocabulary, frames) for each in (a, b))):
                rivals.append(segment)
                break
    return layer, rivals


def _boxes_of(
    dataset: Dataset, answer: int, vocabulary: Vocabulary, frames: Ints | None = None
) -> list[tuple[tuple[str, int, bool], Floats]]:
    boxes = dataset.boxes
    rows = dataset.track_boxes[dataset.answer_tracks[answer : answer + 2]]
    rows = np.arange(*rows)
    rows = rows[dataset.in_view[rows] & (frames is None or np.isin(boxes.frame[rows], frames))]
    names = map(vocabulary.name_of, dataset.tracks.label[boxes.track[rows]])
    kinds = zip(names, boxes.frame[rows].tolist(), boxes.occluded[rows].tolist(), strict=True)
    found = zip(kinds, boxes.xyxy[rows], strict=True)
    return sorted(found, key=lambda each: (each[0], each[1].sum()))


def _is_same(*sides: list[tuple[tuple[str, int, bool], Floats]]) -> bool:
    ours, theirs = sides
    return len(ours) == len(theirs) and all(
        a[0] == b[0] and np.abs(a[1] - b[1]).max() <= SAME_BOX_PX
        for a, b in zip(ours, theirs, strict=True)
    )


def _fewer_boxes(merged: Dataset, result: Dataset) -> Iterator[Message]:
    agreed, left = (
        np.bincount(each.box_segment[each.in_view], minlength=len(merged.segments))
        for each in (merged, result)
    )
    if len(fewer := np.flatnonzero(left < agreed)):
        yield Message(
            "fewer boxes",
            f"Verifiers left fewer boxes than the workers agreed on in "
            f"{counted(len(fewer), 'segment')}, such as {merged.segment_place(fewer[0])} "
            f"({left[fewer[0]]:,} of {agreed[fewer[0]]:,}). A verifier's whole answer replaces "
            "every box, so check that they meant to remove the rest.",
        )


def _older_corrections(checks: Dataset) -> Iterator[Message]:
    answers = checks.answers
    a, b = join(answers.segment, answers.segment)
    is_older = answers.partial[a] & ~answers.partial[b] & (Clock(answers).compare(a, b)[0] < 0)
    if len(segments := np.unique(answers.segment[a[is_older]])):
        yield Message(
            "older correction",
            f"In {counted(len(segments), 'segment')}, such as "
            f"{checks.segment_place(segments[0])}, a correction is older than a verifier's "
            "whole answer. It was still applied on top, so remove it if it is out of date.",
        )
