"""The pairing of the pointing game, in which a prediction need not say what it points at."""

from typing import TYPE_CHECKING

import numpy as np

from ycbb.core.arrays import Bools, Ints, present, take_or
from ycbb.core.dataset import Dataset, frame_keys
from ycbb.core.errors import counted
from ycbb.core.grouping import best_rows, factorize, group_rows, join
from ycbb.core.time import times_in_video_s
from ycbb.scoring.pairing import Pairing, nameless
from ycbb.scoring.rules.pairings import ByClass, Candidates

if TYPE_CHECKING:
    from ycbb.scoring.targets import Targets


class ByMoment(ByClass):
    """By class, and a nameless row answers all that is boxed in its frame.

    Where the predictions cut a video into other segments than the reference, times decide.
    """

    def among_boxes(self, targets: "Targets", pairing: Pairing) -> Candidates:
        predictions, boxes = pairing.predictions, pairing.predictions.boxes
        is_nameless = nameless(predictions)[boxes.track]
        segment, is_recut = pairing.segment[boxes.track], self._is_recut(pairing)
        box = super().among_boxes(targets, pairing).box
        box = np.where(take_or(is_nameless | is_recut, box, True), -1, box)

        def fill_in(offered: Bools, ours: Ints, theirs: Ints) -> None:
            rows = np.flatnonzero(offered & predictions.visible)
            target, match = join(ours, theirs[rows])
            row = rows[match]
            is_of_class = pairing.class_[boxes.track[row]] == targets.class_[target]
            fits = (box[target] < 0) & (is_nameless[row] | is_of_class)
            target, row = target[fits], row[fits]
            best = best_rows(target, np.nan_to_num(boxes.score[row], nan=-np.inf))
            box[target[best]] = row[best]

        in_frame = frame_keys(targets.segment, targets.frame), frame_keys(segment, boxes.frame)
        fill_in(is_nameless & ~is_recut, *in_frame)
        if is_recut.any():
            reference = targets.reference
            video, _ = factorize([*reference.videos.id, *predictions.videos.id])
            theirs = video[len(reference.videos) :][predictions.segments.video]
            fill_in(
                is_recut,
                frame_keys(targets.video, _seconds(reference)[targets.rows]),
                frame_keys(theirs[predictions.box_segment], _seconds(predictions)),
            )
        return Candidates(box)

    @staticmethod
    def _is_recut(pairing: Pairing) -> Bools:
        """For each predicted box, whether it has a time that its segment's number belies."""
        predictions, ours = pairing.predictions, pairing.reference.segments
        start = predictions.segments.start_s[predictions.box_segment]
        if np.isnan(ours.start_s).all():
            return np.zeros(len(start), bool)
        segment = pairing.segment[predictions.boxes.track]
        is_past = predictions.boxes.frame >= take_or(ours.frames, segment, 0)
        is_moved = np.abs(start - take_or(ours.start_s, segment, np.nan)) >= 0.5
        return np.asarray(present(start) & (is_past | is_moved))

    def warnings(self, pairing: Pairing) -> list[str]:
        predictions, boxes = pairing.predictions, pairing.predictions.boxes
        rows = np.flatnonzero(nameless(predictions)[boxes.track] & predictions.visible)
        cell, first = group_rows(predictions.box_segment[rows], boxes.frame[rows])
        rivals = rows[(boxes.xyxy[rows] != boxes.xyxy[rows[first[cell]]]).any(axis=1)]
        return super().warnings(pairing) + [
            f"{counted(len(rivals), 'row')} with no label differ from another of the same frame, "
            f"such as {predictions.box_place(row)}. The best-scored, or else the first, is judged. "
            "A segment or label column tells them apart."
            for row in rivals[:1]
        ]


def _seconds(dataset: Dataset) -> Ints:
    """The second of its video that each box shows, or -1."""
    time_s = times_in_video_s(dataset, dataset.box_segment, dataset.boxes.frame)
    return np.asarray(np.nan_to_num(time_s, nan=-1).astype(np.int64))
