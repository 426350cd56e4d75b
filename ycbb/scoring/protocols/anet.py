"""ActivityNet-Entities' protocol: a trial for each word of a sentence, whatever its boxes."""

import numpy as np

from ycbb.core.arrays import Bools, Floats, Ints
from ycbb.core.dataset import Dataset, frame_keys
from ycbb.core.geometry import iou
from ycbb.core.grouping import factorize, join
from ycbb.core.messages import Message
from ycbb.scoring.pairing import Pairing, Slots
from ycbb.scoring.protocols.standard import (
    ByClass,
    Candidates,
    Hit,
    Mean,
    Protocol,
    unflagged,
)


def _first_tracks(reference: Dataset) -> Ints:
    """Return, for each track, the first of its word. An object that is no word stands alone."""
    keys = zip(reference.track_segment.tolist(), reference.track_names, strict=True)
    word, _ = factorize(keys)
    first = np.unique(word, return_index=True)[1][word]
    return np.where(reference.is_word, first, np.arange(len(word)))


def _trials(reference: Dataset) -> tuple[Ints, Ints]:
    """The unflagged boxes, and for each the first box of its trial."""
    rows = np.flatnonzero(unflagged(reference))
    track = reference.boxes.track[rows]
    key = np.where(reference.is_word[track], _first_tracks(reference)[track], -1 - rows)
    _, first, trial = np.unique(key, return_index=True, return_inverse=True)
    return rows, rows[first[trial]]


def first_of_each_word(reference: Dataset) -> Bools:
    return np.isin(np.arange(len(reference.boxes)), _trials(reference)[1])


class ByWord(ByClass):
    """By a word's position, whatever class is predicted. Any of the word's boxes may be hit.

    A segment whose predictions name no word is paired by class.
    """

    minds_order = False

    def alternatives(self, targets: Slots) -> tuple[Ints, Ints]:
        rows, first = _trials(targets.reference)
        return np.unique(first, return_inverse=True)[1], rows

    def partners(self, pairing: Pairing) -> Ints:
        reference = pairing.reference
        predictions = pairing.predictions
        words = np.flatnonzero(predictions.is_word)
        theirs = zip(pairing.segment[words].tolist(), predictions.track_names[words], strict=True)
        ours = zip(reference.track_segment.tolist(), reference.track_names, strict=True)
        key, _ = factorize([*ours, *theirs])
        track, match = join(key[: len(reference.tracks)], key[len(reference.tracks) :])
        is_by_word = np.isin(reference.track_segment, pairing.segment[words])
        partner = np.where(is_by_word, -1, pairing.by_class)
        named, first = np.unique(track, return_index=True)
        partner[named] = words[match[first]]
        return partner

    def among_boxes(self, targets: Slots, pairing: Pairing) -> Candidates:
        target, rows = self.alternatives(targets)
        partner = self.partners(pairing)[targets.track[target]]
        box = pairing.boxes_for(partner, targets.reference.boxes.frame[rows])
        return Candidates(box, target, against=rows)

    def among_slots(self, targets: Slots) -> Candidates:
        target, rows = self.alternatives(targets)
        reference = targets.reference
        wanted = frame_keys(targets.track[target], reference.boxes.frame[rows])
        slot = np.searchsorted(frame_keys(*reference.slots()), wanted)
        return Candidates(slot, target, against=rows)

    def warnings(self, pairing: Pairing) -> list[Message]:
        return [] if pairing.predictions.is_word.any() else pairing.surplus_warning()


class AnetHit(Hit):
    """With 1 added to each side. As in ActivityNet-Entities' script, a lone pixel is no box."""

    def overlap(self, reference: Floats, predicted: Floats) -> Floats:
        with np.errstate(all="ignore"):
            ours, theirs = ((b[:, 2:] - b[:, :2] + 1 != 1).any(1) for b in (reference, predicted))
        return np.asarray(iou(predicted, reference, pad=1) * (ours & theirs))

    @property
    def signature(self) -> str:
        return f"iou+1:>{self.threshold:g}"


ANET = Protocol("anet", first_of_each_word, ByWord(), AnetHit(), Mean())
