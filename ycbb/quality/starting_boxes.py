"""A model's boxes that workers were given to correct."""

from dataclasses import dataclass

import numpy as np

from ycbb.core.arrays import Bools, Floats, Ints
from ycbb.core.dataset import Dataset, frame_keys
from ycbb.core.geometry import iou
from ycbb.core.grouping import group_max, group_sum, join
from ycbb.core.scaling import boxes_scaled, scales_to
from ycbb.core.vocabulary import Vocabulary

SAME_BOX_PX = 1.0
_LEAST_DISSENTERS = 2


@dataclass(frozen=True, eq=False)
class _Placed:
    """Boxes in view, in the segments and pixels of the work."""

    row: Ints
    segment: Ints
    frame: Ints
    label: Ints
    xyxy: Floats

    @property
    def key(self) -> Ints:
        return frame_keys(self.segment, self.frame)


def _placed(dataset: Dataset, work: Dataset, label: Ints) -> _Placed:
    twin = dataset.segments_in(work)
    row = np.flatnonzero(dataset.in_view & (twin >= 0)[dataset.box_segment])
    own = dataset.box_segment[row]
    boxes = dataset.boxes
    return _Placed(
        row,
        twin[own],
        boxes.frame[row],
        label[boxes.track[row]],
        boxes_scaled(dataset, scales_to(dataset, work))[row],
    )


class StartingBoxes:
    def __init__(self, start: Dataset, work: Dataset, vocabulary: Vocabulary) -> None:
        self._work = work
        self._vocabulary = vocabulary
        start_label, self._names = vocabulary.encode(start.tracks.label)
        work_label, self._names = vocabulary.encode(work.tracks.label, self._names)
        self._given = _placed(start, work, start_label)
        self._drawn = _placed(work, work, work_label)
        self._pairs = given, drawn = join(self._given.key, self._drawn.key)
        apart = np.abs(self._given.xyxy[given] - self._drawn.xyxy[drawn])
        self._in_place = (apart <= SAME_BOX_PX).all(axis=1)

    @property
    def is_given(self) -> Bools:
        """The boxes of the work that stand where a starting box stood."""
        marked = np.zeros(len(self._work.boxes), bool)
        marked[self._drawn.row[self._pairs[1][self._in_place]]] = True
        return marked

    def wrong_ones(
        self, gold: Dataset | None, is_peer: Bools, least_iou: float
    ) -> tuple[Ints, Ints]:
        """Return, for each answer, how many wrong starting boxes it was shown, and how many it
        left.

        The gold says which are wrong. Where it is silent, they are those that at least two
        workers, and half of those who saw them, removed, renamed or moved away from.
        """
        work = self._work
        start = self._given
        drawn = self._drawn
        count = len(start.row)
        answers = len(work.answers)
        box, viewer = join(start.segment, work.answers.segment)
        shown = work.answers.shows(viewer, start.frame[box])
        box = box[shown]
        viewer = viewer[shown]

        given, own = self._pairs
        author = work.tracks.answer[work.boxes.track[drawn.row[own]]]
        alike = start.label[given] == drawn.label[own]
        near = alike & (iou(start.xyxy[given], drawn.xyxy[own]) >= least_iou)
        confirmed, kept = (
            np.isin(box * answers + viewer, (given * answers + author)[marked])
            for marked in (near, alike & self._in_place)
        )
        dissent = group_sum(box, ~confirmed & is_peer[viewer], count)
        wrong = (dissent >= _LEAST_DISSENTERS) & (
            2 * dissent >= group_sum(box, is_peer[viewer], count)
        )
        if gold is not None:
            judged, right = self._by_gold(gold, least_iou)
            wrong = np.where(judged, ~right, wrong)
        return (
            np.bincount(viewer[wrong[box]], minlength=answers),
            np.bincount(viewer[wrong[box] & kept], minlength=answers),
        )

    def _by_gold(self, gold: Dataset, least_iou: float) -> tuple[Bools, Bools]:
        start = self._given
        truth = _placed(
            gold, self._work, self._vocabulary.encode(gold.tracks.label, self._names)[0]
        )
        box, answer = join(start.segment, gold.segments_in(self._work)[gold.answers.segment])
        frame = start.frame[box]
        covers = gold.answers.shows(answer, frame) & (
            frame < gold.segments.frames[gold.answers.segment[answer]]
        )
        given, true = join(start.key, truth.key)
        hit = (start.label[given] == truth.label[true]) & (
            iou(start.xyxy[given], truth.xyxy[true]) >= least_iou
        )
        return group_max(box, covers, len(start.row)), group_max(given, hit, len(start.row))
