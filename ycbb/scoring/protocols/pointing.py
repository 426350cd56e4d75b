"""The pointing game: a prediction is a point, and need not say what it points at."""

from collections.abc import Callable, Iterable
from typing import Any, Self

import numpy as np

from ycbb.core.arrays import Bools, Floats, Ints, as_array, present, take_or
from ycbb.core.dataset import Dataset, frame_keys
from ycbb.core.errors import InputError, counted
from ycbb.core.geometry import centre_inside
from ycbb.core.grouping import best_rows, factorize, group_max, group_rows, join
from ycbb.core.messages import Message, option
from ycbb.core.scaling import scale_between
from ycbb.core.time import times_in_video_s
from ycbb.core.warnings import on_result
from ycbb.scoring.pairing import Pairing, Slots, nameless
from ycbb.scoring.protocols.standard import (
    ByClass,
    Hit,
    PooledMean,
    Protocol,
    unflagged_and_drawn,
)


class ByMoment(ByClass):
    """By class, and a nameless row answers all that is boxed in its frame.

    Where the predictions cut a video into other segments than the reference, times decide.
    """

    def follows_numbers(self, pairing: Pairing) -> bool:
        return not self._is_recut(pairing).any()

    def boxes_for(self, slots: Slots, pairing: Pairing) -> Ints:
        predictions = pairing.predictions
        boxes = pairing.predictions.boxes
        is_nameless = nameless(predictions)[boxes.track]
        segment = pairing.segment[boxes.track]
        is_recut = self._is_recut(pairing)
        box = super().boxes_for(slots, pairing)
        box = np.where(take_or(is_nameless | is_recut, box, True), -1, box)

        def fill_in(offered: Bools, ours: Ints, theirs: Ints) -> None:
            rows = np.flatnonzero(offered & predictions.visible)
            target, match = join(ours, theirs[rows])
            row = rows[match]
            is_of_class = pairing.class_[boxes.track[row]] == slots.class_[target]
            fits = (box[target] < 0) & (is_nameless[row] | is_of_class)
            target = target[fits]
            row = row[fits]
            best = best_rows(target, np.nan_to_num(boxes.score[row], nan=-np.inf))
            box[target[best]] = row[best]

        in_frame = frame_keys(slots.segment, slots.frame), frame_keys(segment, boxes.frame)
        fill_in(is_nameless & ~is_recut, *in_frame)
        if is_recut.any():
            reference = slots.reference
            video, _ = factorize([*reference.videos.id, *predictions.videos.id])
            theirs = video[len(reference.videos) :][predictions.segments.video]
            fill_in(
                is_recut,
                frame_keys(slots.video, _seconds(reference, slots.segment, slots.frame)),
                frame_keys(
                    theirs[predictions.box_segment],
                    _seconds(predictions, predictions.box_segment, boxes.frame),
                ),
            )
        return box

    @staticmethod
    def _is_recut(pairing: Pairing) -> Bools:
        """Mark each predicted box whose time lies outside the segment that it names."""
        predictions = pairing.predictions
        ours = pairing.reference.segments
        start = predictions.segments.start_s[predictions.box_segment]
        if np.isnan(ours.start_s).all():
            return np.zeros(len(start), bool)
        segment = pairing.segment[predictions.boxes.track]
        is_past = predictions.boxes.frame >= take_or(ours.frames, segment, 0)
        is_moved = np.abs(start - take_or(ours.start_s, segment, np.nan)) >= 0.5
        return np.asarray(present(start) & (is_past | is_moved))

    def warnings(self, pairing: Pairing) -> list[Message]:
        predictions = pairing.predictions
        boxes = pairing.predictions.boxes
        rows = np.flatnonzero(nameless(predictions)[boxes.track] & predictions.visible)
        cell, first = group_rows(predictions.box_segment[rows], boxes.frame[rows])
        rivals = rows[(boxes.xyxy[rows] != boxes.xyxy[rows[first[cell]]]).any(axis=1)]
        if not len(rivals):
            return super().warnings(pairing)
        text = (
            f"{counted(len(rivals), 'row')} with no label differ from another of the same frame, "
            f"such as {predictions.box_place(rivals[0])}. The best-scored, or else the first, is "
            "judged. A segment or label column tells them apart."
        )
        return [*super().warnings(pairing), on_result("rival rows", text)]


def _seconds(dataset: Dataset, segment: Ints, frame: Ints) -> Ints:
    """The second of its video that each frame shows, or -1."""
    return np.nan_to_num(times_in_video_s(dataset, segment, frame), nan=-1).astype(np.int64)


def peaks(reference: Dataset, heat_maps: Iterable[Any]) -> Floats:
    """(x, y) for each slot. A map covers the whole frame, and one of all NaN is no prediction."""
    segment = reference.track_segment[reference.slots()[0]]
    video = reference.segments.video[segment]
    found = []
    for number, given in enumerate(heat_maps):
        heat = as_array(given)
        if heat.ndim != 2 or not heat.size or heat.dtype.kind not in "fiub":
            cause = f"expected numbers of shape (height, width), but got {heat.dtype} {heat.shape}"
            raise InputError(cause, place=f"heat map {number}")
        peak = np.nan if np.isnan(heat).all() else np.nanargmax(heat)
        found.append((peak % heat.shape[1], peak // heat.shape[1], *heat.shape[::-1]))
    if len(found) != len(segment):
        cause = f"expected {len(segment):,} heat maps, but got {len(found):,}"
        raise InputError(cause, remedy="Give one for each row of queries().")
    cell, cells = np.hsplit(np.array(found, float), 2)
    size = reference.videos.size[video]
    # With no stated size a map must be the frame's size, so no box can start beyond it.
    owner = reference.segments.video[reference.box_segment][reference.visible]
    starts = reference.boxes.xyxy[reference.visible].T[:2]
    reach = np.stack([group_max(owner, each, len(reference.videos)) for each in starts], axis=1)
    for row in np.flatnonzero((np.isnan(size) & (cells < reach[video])).any(axis=1))[:1]:
        raise InputError(
            f"this heat map of {cells[row, 0]:g}x{cells[row, 1]:g} is smaller than its frame, "
            "whose size the reference does not state",
            place=reference.segment_place(segment[row]),
            remedy="Resize each map to its video's frame.",
        )
    return np.asarray((cell + 0.5) * scale_between(cells, size) - 0.5)


class PointHit(Hit):
    """The point, or the box's centre, lies in the reference box or on its edge."""

    has_overlap = False
    loose_overlap = None
    columns = ("x", "y")
    figure = "pointing accuracy"
    blind_guess = "The frame's centre"

    def at(self, threshold: float) -> Self:
        if threshold != Hit.threshold:
            cause = "the pointing protocol has no IoU threshold"
            raise InputError(cause, remedy="Leave out " + option("iou") + ".")
        return self

    def at_each(self, thresholds: Iterable[float]) -> list[Self]:
        return []

    def as_boxes(self, values: Floats, reference: Dataset) -> Floats:
        """Each slot may also have a point or a heat map."""
        values = peaks(reference, values) if values.ndim == 3 else values
        return np.tile(values, 2) if values.shape[1:] == (2,) else values

    def facts(self, hits: int, blind_accuracy: Callable[[], float | None]) -> dict[str, Any]:
        floor = {} if (centre := blind_accuracy()) is None else {"centre_accuracy": centre}
        return {"figure": self.figure, "hits": hits, **floor}

    def predicted(self, xyxy: Floats, size: Floats) -> Floats:
        return np.asarray(xyxy, float)

    def overlap(self, reference: Floats, predicted: Floats) -> Floats:
        return centre_inside(predicted, reference).astype(float)

    @property
    def signature(self) -> str:
        return "hit:point-in-box"

    @property
    def words(self) -> str:
        return "A point hits if it lies in the true box."


POINTING = Protocol("pointing", unflagged_and_drawn, ByMoment(), PointHit(), PooledMean())
