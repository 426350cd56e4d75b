"""ActivityNet-Entities' trials: one for each word of a sentence, however many boxes it has."""

from typing import TYPE_CHECKING

import numpy as np

from ycbb.core.arrays import Bools, Ints
from ycbb.core.dataset import WORD, Dataset, frame_keys
from ycbb.core.grouping import factorize, join
from ycbb.scoring.pairing import Pairing
from ycbb.scoring.rules.counting import unflagged
from ycbb.scoring.rules.pairings import ByClass, Candidates

if TYPE_CHECKING:
    from ycbb.scoring.targets import Targets


def _is_word(dataset: Dataset) -> Bools:
    return np.array([str(name).startswith(WORD) for name in dataset.track_names], bool)


def _first_tracks(reference: Dataset) -> Ints:
    """For each track, the first of its word. An object that is no word stands alone."""
    keys = zip(reference.track_segment.tolist(), reference.track_names, strict=True)
    word, _ = factorize(keys)
    first = np.unique(word, return_index=True)[1][word]
    return np.where(_is_word(reference), first, np.arange(len(word)))


def _trials(reference: Dataset) -> tuple[Ints, Ints]:
    """The unflagged boxes, and for each the first box of its trial."""
    rows = np.flatnonzero(unflagged(reference))
    track = reference.boxes.track[rows]
    key = np.where(_is_word(reference)[track], _first_tracks(reference)[track], -1 - rows)
    _, first, trial = np.unique(key, return_index=True, return_inverse=True)
    return rows, rows[first[trial]]


def first_of_each_word(reference: Dataset) -> Bools:
    return np.isin(np.arange(len(reference.boxes)), _trials(reference)[1])


class ByWord(ByClass):
    """By a word's position, whatever class is predicted. Any of the word's boxes may be hit.

    A segment whose predictions name no word is paired by class.
    """

    def alternatives(self, targets: "Targets") -> tuple[Ints, Ints]:
        rows, first = _trials(targets.reference)
        return np.searchsorted(targets.rows, first), rows

    def among_boxes(self, targets: "Targets", pairing: Pairing) -> Candidates:
        reference, predictions = targets.reference, pairing.predictions
        words = np.flatnonzero(_is_word(predictions))
        theirs = zip(pairing.segment[words].tolist(), predictions.track_names[words], strict=True)
        ours = zip(reference.track_segment.tolist(), reference.track_names, strict=True)
        key, _ = factorize([*ours, *theirs])
        track, match = join(key[: len(reference.tracks)], key[len(reference.tracks) :])
        is_by_word = np.isin(reference.track_segment, pairing.segment[words])
        partner = np.where(is_by_word, -1, pairing.by_class)
        named, first = np.unique(track, return_index=True)
        partner[named] = words[match[first]]
        target, rows = self.alternatives(targets)
        box = pairing.boxes_for(partner[targets.track[target]], reference.boxes.frame[rows])
        return Candidates(box, target, against=rows)

    def among_slots(self, targets: "Targets") -> Candidates:
        (target, rows), reference = self.alternatives(targets), targets.reference
        wanted = frame_keys(targets.track[target], reference.boxes.frame[rows])
        slot = np.searchsorted(frame_keys(*reference.slots()), wanted)
        return Candidates(slot, target, against=rows)

    def warnings(self, pairing: Pairing) -> list[str]:
        return [] if _is_word(pairing.predictions).any() else super().warnings(pairing)
