"""The four parts of a protocol, as the standard one has them. The others override what differs."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Self

import numpy as np
from msgspec import Struct

from ycbb.core.arrays import Bools, Floats, Ints
from ycbb.core.dataset import Dataset, frame_keys
from ycbb.core.errors import InputError
from ycbb.core.geometry import CORNERS, iou
from ycbb.core.messages import Message
from ycbb.scoring.pairing import Pairing, Slots


def unflagged(reference: Dataset) -> Bools:
    return np.asarray(~reference.boxes.outside & ~reference.boxes.occluded)


def unflagged_and_drawn(reference: Dataset) -> Bools:
    """The official script also takes a left edge of -1 for no box."""
    return np.asarray(unflagged(reference) & (reference.boxes.xyxy[:, 0] != -1))


class Candidates(Struct, frozen=True, eq=False):
    box: Ints
    """Rows of the predicted boxes, or -1."""
    target: Ints | None = None
    """The target of each; None where there is one for each target, in order."""
    turn: Ints | None = None
    """With `target`: the order of a frame's predictions."""
    judged: Bools | None = None
    """False for targets that are skipped; None if none is."""
    against: Ints | None = None
    """With `target`: the row of the reference's boxes to compare with, where not the target's."""


class ByClass:
    """Which predictions may answer a reference box: by name, or else the k-th of its class."""

    is_literal: ClassVar[bool] = False
    """Whether a file's frame sizes and phrases are ignored."""
    minds_order: ClassVar[bool] = True
    """Whether it matters in which order the objects of one class are predicted."""
    counts_every_box: ClassVar[bool] = False
    """Whether all of a class's boxes have a chance, so that their scores choose nothing."""

    def follows_numbers(self, pairing: Pairing) -> bool:
        """Whether these predictions are placed by their segments' and frames' numbers."""
        return True

    def partners(self, pairing: Pairing) -> Ints:
        """Return, for each reference object the predicted one, or -1."""
        return pairing.by_class

    def boxes_for(self, slots: Slots, pairing: Pairing) -> Ints:
        """The one predicted box that answers each slot, or -1."""
        return pairing.boxes_for(self.partners(pairing)[slots.track], slots.frame)

    def for_packing(self) -> "ByClass":
        """The rule by which a submission's slots are filled, so that this one reads them right."""
        return self

    def alternatives(self, targets: Slots) -> tuple[Ints, Ints] | None:
        """Pairs of a target and a reference box that may be hit for it. None: only its own."""
        return None

    def among_boxes(self, targets: Slots, pairing: Pairing) -> Candidates:
        return Candidates(self.boxes_for(targets, pairing))

    def among_slots(self, targets: Slots) -> Candidates:
        """Pair predictions that are one box for each of the reference's slots."""
        slots = frame_keys(*targets.reference.slots())
        return Candidates(np.searchsorted(slots, frame_keys(targets.track, targets.frame)))

    def extra_objects(self, pairing: Pairing) -> Ints:
        """Predicted objects beyond the reference's number that this rule still gives a chance."""
        return np.zeros(0, np.int64)

    def warnings(self, pairing: Pairing) -> list[Message]:
        return pairing.surplus_warning() + pairing.names_warning()

    def query_credit(self, targets: Slots, found: Candidates, hit: Bools) -> Ints | None:
        """The class that each query's hit is credited to, where that is not always its own."""
        return None


@dataclass(frozen=True)
class Hit:
    """What a hit is: IoU above the threshold, in float32, as in the official script.

    Arrays of boxes are (boxes, 4), and their frame sizes (boxes, 2).
    """

    threshold: float = 0.5
    needs_sizes: ClassVar[bool] = False
    has_overlap: ClassVar[bool] = True
    """Whether a box's size counts, which AP and the search for other coordinates rest on."""
    loose_overlap: ClassVar[float | None] = 0.1
    """A miss with this much overlap is a loose box."""
    columns: ClassVar[tuple[str, ...]] = CORNERS
    """What a prediction fills in."""
    figure: ClassVar[str] = "box accuracy"
    blind_guess: ClassVar[str] = "One fixed box"

    def at(self, threshold: float) -> Self:
        if not 0 <= threshold <= 1:
            raise InputError(f"the IoU threshold must be from 0 to 1, not {threshold:g}")
        return replace(self, threshold=threshold)

    def at_each(self, thresholds: Iterable[float]) -> list[Self]:
        """The rules of a curve of accuracy against the threshold."""
        return list(map(self.at, thresholds))

    def as_boxes(self, values: Floats, reference: Dataset) -> Floats:
        """Make boxes of an array in any form that this rule takes for the reference's slots."""
        return values

    def facts(self, hits: int, blind_accuracy: Callable[[], float | None]) -> dict[str, Any]:
        """What a score under this rule reports besides, by JSON key."""
        return {}

    def predicted(self, xyxy: Floats, size: Floats) -> Floats:
        """Boxes in the reference's pixels, as they are compared."""
        with np.errstate(over="ignore"):
            return np.asfortranarray(xyxy, np.float32)

    def reference(self, xyxy: Floats, size: Floats) -> Floats:
        return self.predicted(xyxy, size)

    def overlap(self, reference: Floats, predicted: Floats) -> Floats:
        """Measure overlap from 0 to 1. A prediction of NaN is no box, and gets 0."""
        return iou(predicted, reference)

    def passes(self, overlap: Floats) -> Bools:
        """The threshold takes the precision of the overlap, as it does in the official script."""
        return np.asarray(overlap > overlap.dtype.type(self.threshold))

    @property
    def signature(self) -> str:
        return f"iou:>{self.threshold:g}"

    @property
    def words(self) -> str:
        return f"A box is judged by its overlap, at an IoU threshold of {self.threshold:g}."


class Mean:
    """How the classes' shares of hits are averaged: over those that have a trial.

    The last axis of each array is the class.
    """

    is_pooled: ClassVar[bool] = False
    words: ClassVar[str] = "worked out for each class and then averaged"

    def __call__(self, hits: Floats, trials: Floats) -> Floats:
        shares = (hits / np.maximum(trials, 1)).sum(axis=-1, dtype=float)
        return np.asarray(shares / np.maximum(self.divisor(trials), 1))

    def divisor(self, trials: Floats) -> Floats | int:
        return np.asarray((trials > 0).sum(axis=-1))

    def signature(self, classes: int) -> str:
        return ""


class PooledMean(Mean):
    """Over all trials, whatever their class: the micro average."""

    is_pooled = True
    words = "over all of them together"

    def __call__(self, hits: Floats, trials: Floats) -> Floats:
        total = np.maximum(trials.sum(axis=-1, dtype=float), 1)
        return np.asarray(hits.sum(axis=-1, dtype=float) / total)

    def signature(self, classes: int) -> str:
        return "mean:micro"


class Protocol(Struct, frozen=True):
    name: str
    counting: Callable[[Dataset], Bools]
    """Which of the reference's boxes count."""
    pairing: ByClass
    hit: Hit
    mean: Mean

    def signature(self, classes: int) -> str:
        parts = f"protocol:{self.name}", self.hit.signature, self.mean.signature(classes)
        return "|".join(filter(None, parts))


STANDARD = Protocol("standard", unflagged_and_drawn, ByClass(), Hit(), Mean())
