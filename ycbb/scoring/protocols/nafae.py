"""NAFAE's protocol: any box of the class may hit, and the mean is over all classes."""

import numpy as np

from ycbb.core.arrays import Bools, Floats, Ints
from ycbb.core.dataset import frame_keys
from ycbb.core.errors import counted
from ycbb.core.geometry import iou, scaled
from ycbb.core.grouping import best_rows, group_rows, join
from ycbb.core.messages import Message
from ycbb.core.warnings import on_result
from ycbb.scoring.pairing import Pairing, Slots
from ycbb.scoring.protocols.standard import (
    ByClass,
    Candidates,
    Hit,
    Mean,
    Protocol,
    unflagged,
)


class AnyOfClass(ByClass):
    """As NAFAE: any prediction of the class in that frame."""

    minds_order = False
    counts_every_box = True

    def for_packing(self) -> ByClass:
        return ByClass()

    def extra_objects(self, pairing: Pairing) -> Ints:
        return pairing.surplus

    def among_boxes(self, targets: Slots, pairing: Pairing) -> Candidates:
        boxes = pairing.predictions.boxes
        usable = (pairing.segment >= 0) & pairing.is_known_class
        rows = np.flatnonzero(pairing.predictions.visible & usable[boxes.track])
        rows = rows[np.argsort(-boxes.score[rows], kind="stable")]
        track = boxes.track[rows]
        offered = pairing.segment[track], pairing.class_[track], boxes.frame[rows]
        target, match = self._join(targets, *offered)
        return Candidates(rows[match], target, match)

    def among_slots(self, targets: Slots) -> Candidates:
        track, frame = targets.reference.slots()
        offered = targets.reference.track_segment[track], targets.track_class[track], frame
        target, slot = self._join(targets, *offered)
        return Candidates(slot, target, slot)

    @staticmethod
    def _join(targets: Slots, segment: Ints, class_: Ints, frame: Ints) -> tuple[Ints, Ints]:
        classes = len(targets.class_names)
        wanted = frame_keys(targets.segment * classes + targets.class_, targets.frame)
        return join(wanted, frame_keys(segment * classes + class_, frame))

    def warnings(self, pairing: Pairing) -> list[Message]:
        if not len(pairing.surplus):
            return []
        predictions = pairing.predictions
        boxes = pairing.predictions.boxes
        track = boxes.track[predictions.visible]
        cell, first = group_rows(
            pairing.segment[track], pairing.class_[track], boxes.frame[predictions.visible]
        )
        paired = pairing.by_class[pairing.by_class >= 0]
        kind, _ = group_rows(pairing.segment, pairing.class_)
        objects = np.bincount(kind[paired], minlength=len(kind))[kind[track[first]]]
        offered = np.bincount(cell)
        if not (crowded := (offered > objects) & (objects > 0)).any():
            return []
        text = (
            f"In {counted(crowded.sum(), 'case')} a frame has more boxes of a class than objects, "
            f"up to {offered[crowded].max():,}. This protocol counts a hit by any of them, so the "
            "score is not comparable with published ones, which predict one box for each object. "
            "A leaderboard counts only that one."
        )
        return [on_result("extra boxes", text)]

    def query_credit(self, targets: Slots, found: Candidates, hit: Bools) -> Ints:
        """NAFAE's code credits a query's hit to the class that it last met for the first time.

        That is another class where a sentence names A, B, A and only the second A hits. Published
        query accuracies include the slip, so this rule has it too.
        """
        target = found.target
        turn = found.turn
        assert target is not None and turn is not None
        time, _ = group_rows(targets.segment[target], targets.frame[target], turn)
        query = targets.queries[0][target]
        met = np.sort(time[best_rows(query, -time)])
        class_at = np.empty(len(time), np.int64)
        class_at[time] = targets.class_[target]
        first_hit = time[hit][best_rows(query[hit], -time[hit])]
        return np.asarray(class_at[met[np.searchsorted(met, first_hit, "right") - 1]])


class NafaeHit(Hit):
    """IoU of at least the threshold at 224 x 224, with 1 added to each side."""

    needs_sizes = True

    def predicted(self, xyxy: Floats, size: Floats) -> Floats:
        return scaled(xyxy.astype(float), 224 / size)

    def reference(self, xyxy: Floats, size: Floats) -> Floats:
        return np.asarray(np.trunc(self.predicted(xyxy, size)))

    def overlap(self, reference: Floats, predicted: Floats) -> Floats:
        return iou(predicted, reference, pad=1)

    def passes(self, overlap: Floats) -> Bools:
        return np.asarray(overlap >= self.threshold)

    @property
    def signature(self) -> str:
        return f"iou:>={self.threshold:g}"


class MeanOverAllClasses(Mean):
    """A class with no trial counts as 0."""

    def divisor(self, trials: Floats) -> int:
        return int(trials.shape[-1])

    def signature(self, classes: int) -> str:
        return f"divisor:{classes}"


NAFAE = Protocol("nafae", unflagged, AnyOfClass(), NafaeHit(), MeanOverAllClasses())
