"""Verifiers' boxes take the place of the crowd's, and each object keeps its identity."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from ycbb.core.arrays import Bools, Ints, take_or
from ycbb.core.dataset import Dataset, assemble, frame_keys
from ycbb.core.errors import counted
from ycbb.core.geometry import has_area, iou
from ycbb.core.grouping import find, group_rows, join
from ycbb.core.names import is_position
from ycbb.core.tables import Answers, Boxes, Tracks
from ycbb.core.vocabulary import Vocabulary

_RENAMED_IOU = 0.5


@dataclass(frozen=True, eq=False)
class Verified:
    dataset: Dataset
    warnings: list[str]


def replaced(merged: Dataset, theirs: Dataset, seen: Answers, vocabulary: Vocabulary) -> Verified:
    """`theirs` replaces everything in the frames that were `seen`. All have the same segments."""
    box, answer = join(merged.box_segment, seen.segment)
    stands = np.ones(len(merged.boxes), bool)
    stands[box[seen.shows(answer, merged.boxes.frame[box])]] = False
    matcher, target = _Matcher(merged, theirs, vocabulary), np.full(len(theirs.tracks), -1)
    for segment in np.unique(theirs.track_segment).tolist():
        tracks = np.flatnonzero(theirs.track_segment == segment)
        rows = [np.arange(*theirs.track_boxes[t : t + 2]) for t in tracks]
        target[tracks] = matcher.partners(segment, rows, is_whole=True)
    result = _joined(
        merged, stands, theirs, target[theirs.boxes.track], np.ones(len(theirs.boxes), bool)
    )
    agreed, left = (
        np.bincount(each.box_segment, minlength=len(merged.segments)) for each in (merged, result)
    )
    warnings = []
    if len(fewer := np.flatnonzero(left < agreed)):
        first = fewer[0]
        warnings.append(
            f"Verifiers left fewer boxes than the workers agreed on in "
            f"{counted(len(fewer), 'segment')}, such as {merged.segment_place(first)} "
            f"({left[first]:,} of {agreed[first]:,}). A dump, or a table with a frame range, "
            "must be complete."
        )
    return Verified(result, warnings)


def corrected(merged: Dataset, rows: Dataset, vocabulary: Vocabulary) -> Verified:
    """Each row corrects or adds one box, or removes one if it is marked outside."""
    boxes, matcher = rows.boxes, _Matcher(merged, rows, vocabulary)
    target = np.full(len(boxes), -1)
    group, _ = group_rows(rows.tracks.answer[boxes.track], boxes.frame)
    order = np.argsort(group, kind="stable")
    for own in np.split(order, np.flatnonzero(np.diff(group[order])) + 1) if len(order) else ():
        target[own] = matcher.partners(rows.box_segment[own[0]], list(own[:, None]), is_whole=False)
    keys = np.where(target >= 0, frame_keys(target, boxes.frame), -1 - np.arange(len(boxes)))
    is_last = np.zeros(len(boxes), bool)
    is_last[len(keys) - 1 - np.unique(keys[::-1], return_index=True)[1]] = True
    adds = is_last & rows.in_view & has_area(boxes.xyxy)
    stands = ~np.isin(merged.box_keys, keys[adds | boxes.outside])
    idle = np.where(boxes.outside, ~np.isin(keys, merged.box_keys), is_last & ~adds)
    result = _joined(merged, stands, rows, target, adds)
    warnings = list(_idle_rows(rows, idle))
    old = find(merged.box_keys, keys)
    apart = iou(take_or(merged.boxes.xyxy, old, np.nan), boxes.xyxy) == 0
    if len(moved := np.flatnonzero(adds & (old >= 0) & apart)):
        warnings.append(
            f"{counted(len(moved), 'row')} of the verifiers replaced a box far away, such as "
            f"{rows.box_place(moved[0])}. To add an object instead, give it an unused number."
        )
    return Verified(result, warnings)


def _idle_rows(rows: Dataset, idle: Bools) -> Iterator[str]:
    places = [rows.box_place(row) for row in np.flatnonzero(idle).tolist()]
    places += [rows.track_place(t) for t in np.flatnonzero(np.diff(rows.track_boxes) == 0).tolist()]
    if places:
        yield (
            f"{counted(len(places), 'row')} of the verifiers changed nothing, such as {places[0]}. "
            "To remove a box, give its label, frame and corners, and mark it outside."
        )


class _Matcher:
    def __init__(self, merged: Dataset, theirs: Dataset, vocabulary: Vocabulary) -> None:
        self.merged, self.theirs = merged, theirs
        self.our_class, names = vocabulary.encode(merged.tracks.label)
        self.their_class, _ = vocabulary.encode(theirs.tracks.label, names)

    def partners(self, segment: int, objects: list[Ints], is_whole: bool) -> Ints:
        """The merged track that each object, given as rows of the verifier's boxes, is; or -1.

        Overlap decides. Failing that, an object is the one that it gives the number of, or the
        only one of its class. In a whole answer it may also have been renamed.
        """
        from scipy.optimize import linear_sum_assignment

        ours = np.arange(*self.merged.answer_tracks[segment : segment + 2])
        tracks = self.theirs.boxes.track[[rows[0] for rows in objects]]
        alike = self.their_class[tracks, None] == self.our_class[ours]
        overlap = np.array(
            [[self._overlap(rows, t) for t in ours.tolist()] for rows in objects]
        ).reshape(alike.shape)
        numbers = [float(id_) if is_position(id_) else -1 for id_ in self.theirs.tracks.id[tracks]]
        numbered = np.array(numbers)[:, None] == np.arange(len(ours))
        merit = np.where(alike, (overlap > 0) * (1 + overlap) + numbered * 1e-3, 0)
        if is_whole:
            merit += ~alike * (overlap >= _RENAMED_IOU) * overlap * 1e-4
            # An object that has a namesake here is not another one renamed.
            merit *= alike | ~(alike.any(axis=1, keepdims=True) | alike.any(axis=0))
        found, free = np.full(len(objects), -1), alike.copy()
        if not is_whole:
            # Bare rows leave other objects unsaid, so being left over proves nothing.
            is_new = np.array(numbers)[:, None] >= len(ours)
            free &= (alike.sum(axis=1, keepdims=True) == 1) & (alike.sum(axis=0) == 1) & ~is_new
        for row, column in zip(*linear_sum_assignment(merit, maximize=True), strict=True):
            if merit[row, column] > 0:
                found[row], free[row], free[:, column] = ours[column], False, False
        only = free & (free.sum(axis=1, keepdims=True) == 1) & (free.sum(axis=0) == 1)
        row, column = np.nonzero(only)
        found[row] = ours[column]
        return found

    def _overlap(self, rows: Ints, track: int) -> float:
        """Mean IoU, with the track's box of the same frame or else the nearest."""
        ours = self.merged.boxes
        first, stop = self.merged.track_boxes[track : track + 2]
        frames, wanted = ours.frame[first:stop], self.theirs.boxes.frame[rows]
        nearest = first + np.searchsorted((frames[1:] + frames[:-1]) / 2, wanted)
        return float(iou(ours.xyxy[nearest], self.theirs.boxes.xyxy[rows]).mean())


def _joined(merged: Dataset, stands: Bools, theirs: Dataset, target: Ints, adds: Bools) -> Dataset:
    """`target` is the merged track of each of their boxes, or -1 for a new object's."""
    ours, own = merged.tracks, theirs.boxes.track
    label, drawn_by = ours.label.copy(), ours.cells("drawn_by").copy()
    verified = ours.cells("verified").copy()
    for track, source in sorted(set(zip(target.tolist(), own.tolist(), strict=True))):
        if track >= 0:
            label[track], verified[track] = theirs.tracks.label[source], True
            drawn_by[track] = list(
                dict.fromkeys([*drawn_by[track], *theirs.tracks.cells("drawn_by")[source]])
            )
    new = Tracks.of(
        {**theirs.tracks.extra, "verified": [True] * len(theirs.tracks)},
        answer=theirs.track_segment,
        label=theirs.tracks.label,
    )
    ours = ours.but({**ours.extra, "drawn_by": drawn_by, "verified": verified}, label=label)
    attributes = {name: cells for name, cells in theirs.boxes.extra.items() if name == "attributes"}
    moved = theirs.boxes.but(attributes, track=np.where(target >= 0, target, len(ours) + own))
    boxes = Boxes.concat([merged.boxes.take(stands), moved.take(adds)])
    result = assemble(
        merged.videos, merged.segments, merged.answers, Tracks.concat([ours, new]), boxes
    )
    return result.select(tracks=np.diff(result.track_boxes) > 0)
