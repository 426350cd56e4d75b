"""Lay a verifier's or the gold's boxes over merged ones, so that each object keeps its identity."""

import numpy as np

from ycbb.core.arrays import Bools, Floats, Ints, present
from ycbb.core.dataset import Dataset, assemble
from ycbb.core.geometry import iou
from ycbb.core.grouping import group_max, join
from ycbb.core.names import is_position
from ycbb.core.tables import UNLISTED, Answers, Boxes, Tracks
from ycbb.core.vocabulary import Vocabulary

VERIFIED = "verified"
LAID_OVER = "laid over"
"""A column of boxes that lasts until the merge ends: true for one that is not the workers'."""
_SAME_PLACE_IOU = 0.5


def replaced(
    merged: Dataset, theirs: Dataset, seen: Answers, vocabulary: Vocabulary, mark: str = VERIFIED
) -> Dataset:
    """`theirs` replaces everything in the frames that were `seen`. All have the same segments."""
    matcher = Matcher(merged, theirs, vocabulary)
    target = np.full(len(theirs.tracks), -1)
    for segment in np.unique(theirs.track_segment).tolist():
        tracks = np.flatnonzero(theirs.track_segment == segment)
        rows = [np.arange(*theirs.track_boxes[t : t + 2]) for t in tracks]
        target[tracks] = matcher.partners(segment, rows, is_whole=True)
    target = np.where(target >= 0, target, len(merged.tracks) + np.arange(len(target)))
    stands = ~shown_by(merged, seen)
    adds = np.ones(len(theirs.boxes), bool)
    return joined(merged, stands, theirs, target[theirs.boxes.track], adds, mark)


def shown_by(dataset: Dataset, seen: Answers) -> Bools:
    """The boxes that lie in a frame of one of these answers."""
    box, answer = join(dataset.box_segment, seen.segment)
    shown = np.zeros(len(dataset.boxes), bool)
    shown[box[seen.shows(answer, dataset.boxes.frame[box])]] = True
    return shown


class Matcher:
    def __init__(
        self, merged: Dataset, theirs: Dataset, vocabulary: Vocabulary, were: Floats | None = None
    ) -> None:
        """`were` has, for each of their boxes, the merged box that it was made from, or NaN."""
        self.merged = merged
        self.theirs = theirs
        self.were = np.full_like(theirs.boxes.xyxy, np.nan) if were is None else were
        self.our_class, names = vocabulary.encode(merged.tracks.label)
        self.their_class, _ = vocabulary.encode(theirs.tracks.label, names)

    def partners(self, segment: int, objects: list[Ints], is_whole: bool) -> Ints:
        """The merged track that each object, given as rows of the verifier's boxes, is; or -1.

        Overlap decides. Failing that, an object is the one that it gives the number of, or the
        only one of its class. In a whole answer it may also have been renamed. A box that was made
        from a merged one is never taken for an object that lies elsewhere.
        """
        from scipy.optimize import linear_sum_assignment

        ours = np.arange(*self.merged.answer_tracks[segment : segment + 2])
        tracks = self.theirs.boxes.track[[rows[0] for rows in objects]]
        alike = self.their_class[tracks, None] == self.our_class[ours]
        overlap = np.array(
            [[self._overlap(rows, t) for t in ours.tolist()] for rows in objects]
        ).reshape(alike.shape)
        is_placed = present(self.were[[rows[0] for rows in objects], :1])
        alike &= ~is_placed | (overlap >= _SAME_PLACE_IOU)
        numbers = [float(id_) if is_position(id_) else -1 for id_ in self.theirs.tracks.id[tracks]]
        numbered = np.array(numbers)[:, None] == np.arange(len(ours))
        merit = np.where(alike, (overlap > 0) * (1 + overlap) + numbered * 1e-3, 0)
        if is_whole:
            merit += ~alike * (overlap >= _SAME_PLACE_IOU) * overlap * 1e-4
            # An object that has a namesake here is not another one renamed.
            merit *= alike | ~(alike.any(axis=1, keepdims=True) | alike.any(axis=0))
        found = np.full(len(objects), -1)
        free = alike.copy()
        is_new = np.array(numbers)[:, None] >= len(ours)
        if not is_whole:
            # Bare rows leave other objects unsaid, so being left over proves nothing.
            free &= (alike.sum(axis=1, keepdims=True) == 1) & (alike.sum(axis=0) == 1) & ~is_new
        for row, column in zip(*linear_sum_assignment(merit, maximize=True), strict=True):
            if merit[row, column] > 0:
                found[row] = ours[column]
                free[row] = False
                free[:, column] = False
        only = free & (free.sum(axis=1, keepdims=True) == 1) & (free.sum(axis=0) == 1)
        row, column = np.nonzero(only)
        found[row] = ours[column]
        if not is_whole:
            # A second row on the same box is a second opinion, and not a second object.
            again = alike & (overlap >= _SAME_PLACE_IOU) & ~is_new & (found < 0)[:, None]
            for row in np.flatnonzero(again.any(axis=1)):
                found[row] = ours[(overlap[row] * again[row]).argmax()]
        return found

    def _overlap(self, rows: Ints, track: int) -> float:
        """Mean IoU, with the track's box of the same frame or else the nearest."""
        ours = self.merged.boxes
        first, stop = self.merged.track_boxes[track : track + 2]
        if first == stop:
            return 0.0
        frames = ours.frame[first:stop]
        wanted = self.theirs.boxes.frame[rows]
        nearest = first + np.searchsorted((frames[1:] + frames[:-1]) / 2, wanted)
        now = float(iou(ours.xyxy[nearest], self.theirs.boxes.xyxy[rows]).mean())
        if np.isnan(self.were[rows]).any():
            return now
        # A box that was dragged onto its namesake is still for the object that it came from.
        before = float(iou(ours.xyxy[nearest], self.were[rows]).mean())
        return 1 + before if before >= _SAME_PLACE_IOU else now


def joined(
    merged: Dataset,
    stands: Bools,
    theirs: Dataset,
    target: Ints,
    adds: Bools,
    mark: str = VERIFIED,
    applied: Bools | None = None,
) -> Dataset:
    """`target` is the track of each of their boxes: a merged one, or after those one of theirs."""
    count = len(merged.tracks)
    new = Tracks.of(theirs.tracks.extra, answer=theirs.track_segment, label=theirs.tracks.label)
    tracks = Tracks.concat([merged.tracks, new])
    label, drawn_by, marks = (
        cells.copy() for cells in (tracks.label, tracks.cells("drawn_by"), tracks.cells(mark))
    )
    pairs = np.stack([target, theirs.boxes.track], axis=1)
    for track, source in np.unique(pairs if applied is None else pairs[applied], axis=0).tolist():
        label[track] = new.label[source]
        marks[track] = True
        known = drawn_by[track] if isinstance(drawn_by[track], list) else []
        drawn_by[track] = list(dict.fromkeys([*known, *(drawn_by[count + source] or ())]))
    extra = {name: cells for name, cells in theirs.boxes.extra.items() if name == "attributes"}
    moved = theirs.boxes.replace({**extra, LAID_OVER: [True] * len(target)}, track=target).take(
        adds
    )
    boxes = Boxes.concat([merged.boxes.take(stands), moved])
    reach = group_max(boxes.track, boxes.frame + 1, len(tracks))
    tracks = tracks.replace(
        {**tracks.extra, "drawn_by": drawn_by, mark: marks},
        label=label,
        length=np.where(reach > tracks.length, UNLISTED, tracks.length),
    )
    # A released dataset may list an object that is never in view.
    kept = (reach > 0) | np.append(np.diff(merged.track_boxes) == 0, np.zeros(len(new), bool))
    boxes = boxes.replace(track=(np.cumsum(kept) - 1)[boxes.track])
    return assemble(merged.videos, merged.segments, merged.answers, tracks.take(kept), boxes)
