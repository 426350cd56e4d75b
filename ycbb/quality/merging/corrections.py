"""Bare rows of a table, each of which corrects, adds or removes one box."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass

import msgspec
import numpy as np

from ycbb.core.arrays import Bools, Floats, Ints, present, take_or
from ycbb.core.dataset import Dataset, frame_keys
from ycbb.core.errors import counted
from ycbb.core.geometry import has_area, iou
from ycbb.core.grouping import find, group_rows, rank_by
from ycbb.core.messages import Message
from ycbb.core.vocabulary import Vocabulary
from ycbb.quality.merging.overlay import Matcher, joined
from ycbb.quality.roster import answer_ids
from ycbb.quality.times import Clock

SAME_BOX_PX = 0.5
REPLACES = "replaces"
"""A column of corrections: the box that each was made from, which says what object it is for."""
_TARGET = "target"


@dataclass(frozen=True, eq=False)
class Corrected:
    dataset: Dataset
    disputed: Ints
    """Rows that conflict, and of which none is known to be the latest. None of them is applied."""
    applied: Ints
    """Rows that changed a box."""
    warnings: list[Message]


def corrected(merged: Dataset, rows: Dataset, vocabulary: Vocabulary) -> Corrected:
    """Apply rows of corrections to the merged boxes. Both have the same segments."""
    boxes = rows.boxes
    clock = Clock(rows.answers)
    draws = rows.in_view & has_area(boxes.xyxy)
    target = _targets(merged, rows, draws, clock, vocabulary)
    keys = frame_keys(target, boxes.frame)
    old = find(merged.box_keys, keys)
    repeats = _repeats(merged, rows, old, draws)
    # A row that repeats the merged box says nothing, unless it is dated to undo a correction.
    is_dated = present(rows.answers.submitted_at)[rows.tracks.answer[boxes.track]]
    wins, disputed = _latest(rows, keys, draws, clock, ~repeats | is_dated)
    wins &= ~repeats
    stands = ~np.isin(merged.box_keys, keys[wins])
    result = joined(merged, stands, rows, target, wins & draws, applied=wins)
    has_box = np.isin(keys, merged.box_keys) | np.isin(keys, keys[draws])
    warnings = list(_idle_rows(rows, np.where(boxes.outside, ~has_box, ~draws)))
    apart = iou(take_or(merged.boxes.xyxy, old, np.nan), boxes.xyxy) == 0
    if len(moved := np.flatnonzero(wins & draws & (old >= 0) & apart)):
        warnings.append(
            Message(
                "box replaced far away",
                f"{counted(len(moved), 'row')} of the verifiers replaced a box far away, such as "
                f"{rows.box_place(moved[0])}. To add an object instead, give it an unused number.",
            )
        )
    return Corrected(result, np.flatnonzero(disputed), np.flatnonzero(wins), warnings)


def _where_they_were(rows: Dataset) -> Floats:
    xyxy = np.full_like(rows.boxes.xyxy, np.nan)
    for row, cell in enumerate(rows.boxes.cells(REPLACES)):
        with suppress(msgspec.ValidationError):
            xyxy[row] = msgspec.convert(cell, tuple[float, float, float, float])
    return xyxy


def _repeats(merged: Dataset, rows: Dataset, old: Ints, draws: Bools) -> Bools:
    """The rows that would leave the merged boxes as they are. `old` is each row's merged box."""
    boxes = rows.boxes
    was_in_view = take_or(merged.in_view, old, False)
    moved = np.abs(take_or(merged.boxes.xyxy, old, np.nan) - boxes.xyxy).max(axis=1)
    is_alike = (moved <= SAME_BOX_PX) & (
        take_or(merged.boxes.occluded, old, False) == boxes.occluded
    )
    is_drawn_by_others = np.isin(old, old[draws & (old >= 0)])
    return np.where(draws, was_in_view & is_alike, (old >= 0) & ~was_in_view & ~is_drawn_by_others)


def _targets(
    merged: Dataset, rows: Dataset, draws: Bools, clock: Clock, vocabulary: Vocabulary
) -> Ints:
    """The track that each row is about, numbered as `joined` takes them.

    The answers to a segment take turns, since one may correct an object that another added.
    """
    count = len(merged.tracks)
    author = rows.tracks.answer[rows.boxes.track]
    by_content = np.argsort(answer_ids(rows))
    turn = rank_by(rows.answers.segment, np.argsort(clock.in_order(by_content)))
    rows = _numbered(rows, count)
    known = _numbered(merged, 0)
    target = count + rows.boxes.track
    were = _where_they_were(rows)
    for now in range(int(turn.max(initial=-1)) + 1):
        chosen = np.flatnonzero(turn[author] == now)
        found = np.full(len(author), -1)
        matcher = Matcher(known, rows, vocabulary, were)
        group, _ = group_rows(author, rows.boxes.frame)
        chosen = chosen[np.argsort(group[chosen], kind="stable")]
        for own in np.split(chosen, np.flatnonzero(np.diff(group[chosen])) + 1):
            if len(own):
                found[own] = matcher.partners(rows.box_segment[own[0]], list(own[:, None]), False)
        target[found >= 0] = known.tracks.cells(_TARGET)[found[found >= 0]]
        place = np.where(found >= 0, found, len(known.tracks) + rows.boxes.track)
        keys = frame_keys(place, rows.boxes.frame)
        drawn = chosen[draws[chosen]]
        adds = np.isin(np.arange(len(keys)), drawn[np.unique(keys[drawn], return_index=True)[1]])
        known = joined(known, ~np.isin(known.box_keys, keys[adds]), rows, place, adds)
    return np.asarray(target)


def _numbered(dataset: Dataset, first: int) -> Dataset:
    numbers = first + np.arange(len(dataset.tracks))
    return dataset.replace(
        tracks=dataset.tracks.replace({**dataset.tracks.extra, _TARGET: numbers})
    )


def _latest(
    rows: Dataset, keys: Ints, draws: Bools, clock: Clock, speaks: Bools
) -> tuple[Bools, Bools]:
    """Mark the one row to apply to each box, and the rows that conflict."""
    boxes = rows.boxes
    author = rows.tracks.answer[rows.boxes.track]
    wins, disputed = np.zeros((2, len(keys)), bool)
    rivals = defaultdict(list)
    for row in np.flatnonzero((draws | boxes.outside) & speaks).tolist():
        rivals[keys[row]].append(row)
    for own in map(np.array, rivals.values()):
        if len(own) > 1:
            # Removing a box and drawing one in its place is one person's one correction.
            own = own[draws[own] | ~np.isin(author[own], author[own[draws[own]]])]
            own = own[~clock.is_outdated(author[own])]
            own = own[np.lexsort(boxes.xyxy[own].T)]
        is_near = np.ptp(boxes.xyxy[own], axis=0).max() <= SAME_BOX_PX
        is_alike = draws[own].all() and is_near and len(set(boxes.occluded[own])) == 1
        if is_alike or not draws[own].any():
            wins[own[0]] = True
        else:
            disputed[own] = True
    return wins, disputed


def _idle_rows(rows: Dataset, idle: Bools) -> Iterator[Message]:
    places = [rows.box_place(row) for row in np.flatnonzero(idle).tolist()]
    places += [rows.track_place(t) for t in np.flatnonzero(np.diff(rows.track_boxes) == 0).tolist()]
    if places:
        yield Message(
            "idle corrections",
            f"{counted(len(places), 'row')} of the verifiers changed nothing, such as "
            f"{places[0]}. To remove a box, give its label, frame and corners, and mark it "
            "outside.",
        )
