"""Which predicted boxes may answer each counted reference box."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, ClassVar

import numpy as np

from ycbb.core.arrays import Bools, Ints
from ycbb.core.dataset import frame_keys
from ycbb.core.errors import InputError, counted
from ycbb.core.grouping import best_rows, group_rows, join
from ycbb.scoring.pairing import Pairing

if TYPE_CHECKING:
    from ycbb.scoring.targets import Targets


@dataclass(frozen=True, eq=False)
class Candidates:
    box: Ints
    """Rows of the predicted boxes, or -1."""
    target: Ints | None = None
    """The target of each; None where there is one for each target, in order."""
    turn: Ints | None = None
    """With `target`: the order of a frame's predictions."""
    judged: Bools | None = None
    """False for targets that are skipped; None if none is."""


@dataclass(frozen=True)
class ByClass:
    """By name, or else the k-th object of a class answers the k-th. Others override parts."""

    is_literal: ClassVar[bool] = False
    """Whether a file's frame sizes and phrases are ignored."""

    def among_boxes(self, targets: "Targets", pairing: Pairing) -> Candidates:
        return Candidates(pairing.boxes_for(pairing.by_class[targets.track], targets.frame))

    def among_slots(self, targets: "Targets") -> Candidates:
        """For predictions that are one box for each of the reference's slots."""
        slots = frame_keys(*targets.reference.slots())
        return Candidates(np.searchsorted(slots, frame_keys(targets.track, targets.frame)))

    def warnings(self, pairing: Pairing) -> list[str]:
        return pairing.surplus_warning() + pairing.names_warning()

    def query_credit(self, targets: "Targets", found: Candidates, hit: Bools) -> Ints | None:
        """The class that each query's hit is credited to, where that is not always its own."""
        return None


class ByPosition(ByClass):
    """As the official script, which skips absent segments and crashes on other gaps."""

    is_literal = True

    def among_boxes(self, targets: "Targets", pairing: Pairing) -> Candidates:
        if crash := pairing.script_crash():
            raise crash
        judged = pairing.read_by_script()[targets.segment]
        if not judged.any():
            raise InputError(
                "it has none of the reference's counted boxes, and the official script prints nan",
                file=pairing.predictions.origin.file,
                remedy="Check the split.",
            )
        partner = np.where(judged, pairing.by_position[targets.track], -1)
        return Candidates(pairing.boxes_for(partner, targets.frame), judged=judged)

    def warnings(self, pairing: Pairing) -> list[str]:
        return pairing.surplus_warning() + pairing.order_warning()


class AnyOfClass(ByClass):
    """As NAFAE: any prediction of the class in that frame."""

    def among_boxes(self, targets: "Targets", pairing: Pairing) -> Candidates:
        boxes, usable = pairing.predictions.boxes, (pairing.segment >= 0) & pairing.is_known_class
        rows = np.flatnonzero(pairing.predictions.visible & usable[boxes.track])
        rows = rows[np.argsort(-boxes.score[rows], kind="stable")]
        track = boxes.track[rows]
        offered = pairing.segment[track], pairing.class_[track], boxes.frame[rows]
        target, match = self._join(targets, *offered)
        return Candidates(rows[match], target, match)

    def among_slots(self, targets: "Targets") -> Candidates:
        track, frame = targets.reference.slots()
        offered = targets.reference.track_segment[track], targets.track_class[track], frame
        target, slot = self._join(targets, *offered)
        return Candidates(slot, target, slot)

    @staticmethod
    def _join(targets: "Targets", segment: Ints, class_: Ints, frame: Ints) -> tuple[Ints, Ints]:
        classes = len(targets.class_names)
        wanted = frame_keys(targets.segment * classes + targets.class_, targets.frame)
        return join(wanted, frame_keys(segment * classes + class_, frame))

    def warnings(self, pairing: Pairing) -> list[str]:
        if not len(pairing.surplus):
            return []
        predictions, boxes = pairing.predictions, pairing.predictions.boxes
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
        return [
            f"In {counted(crowded.sum(), 'case')} a frame has more boxes of a class than objects, "
            f"up to {offered[crowded].max():,}. This protocol counts a hit by any of them, so the "
            "score is not comparable with published ones, which predict one box for each object."
        ]

    def query_credit(self, targets: "Targets", found: Candidates, hit: Bools) -> Ints:
        """NAFAE's code credits a query's hit to the class that it last met for the first time.

        That is another class where a sentence names A, B, A and only the second A hits. Published
        query accuracies include the slip, so this rule has it too.
        """
        target, turn = found.target, found.turn
        assert target is not None and turn is not None
        time, _ = group_rows(targets.segment[target], targets.frame[target], turn)
        query = targets.queries[0][target]
        met = np.sort(time[best_rows(query, -time)])
        class_at = np.empty(len(time), np.int64)
        class_at[time] = targets.class_[target]
        first_hit = time[hit][best_rows(query[hit], -time[hit])]
        return np.asarray(class_at[met[np.searchsorted(met, first_hit, "right") - 1]])
