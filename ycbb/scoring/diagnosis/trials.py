"""Read the same predictions under other settings."""

import numpy as np
from msgspec.structs import replace

from ycbb.core.errors import InputError
from ycbb.formats.replies.log import families_in
from ycbb.scoring.diagnosis.skill import LEAST_Z, z_score
from ycbb.scoring.evaluation import Evaluation, in_effect
from ycbb.scoring.outcomes import Outcomes, judge_predictions
from ycbb.scoring.pairing import Pairing
from ycbb.scoring.reading.coordinates import as_written, stated_scales
from ycbb.scoring.reading.options import Reading


class Trials:
    def __init__(self, evaluation: Evaluation) -> None:
        self.targets = evaluation.outcomes.targets
        self.written = evaluation.written
        self.given = evaluation.reading
        self.has_own_numbers = self.given.is_told or not families_in(self.written)
        """False where the reader has turned replies into pixels, and that cannot be undone."""
        if not self.has_own_numbers and (raw := as_written(self.written)):
            offset = self.given.coordinates.frame_offset
            self.has_own_numbers = True
            self.written = raw[0]
            self.given = self.given.replace(coordinates=replace(raw[1], frame_offset=offset))
        self.stated_scales = stated_scales(self.written, self.targets.reference)
        self._pairings = {self.plain(self.given): evaluation.pairing}

    @property
    def uses_stated_size(self) -> bool:
        return self.stated_scales is not None and self.given.scales_stated_size

    def plain(self, reading: Reading) -> Reading:
        return in_effect(reading, self.targets, self.written)

    def pairing(self, reading: Reading) -> Pairing:
        if (reading := self.plain(reading)) not in self._pairings:
            reference = self.targets.reference
            vocabulary = self.targets.vocabulary
            self._pairings[reading] = reading.paired(reference, self.written, vocabulary)
        return self._pairings[reading]

    def outcomes(self, reading: Reading) -> Outcomes | None:
        """Judge this reading. Return None if the reference lacks what it needs, such as sizes."""
        try:
            return judge_predictions(self.targets, self.pairing(reading))
        except InputError:
            return None


def gain_in_hits(before: Outcomes | None, after: Outcomes | None) -> float:
    """Among the boxes that both readings have, since merely having more is no better fit."""
    if before is None or after is None or not (both := before.covered & after.covered).any():
        return 0
    return float(after.hit[both].mean() - before.hit[both].mean())


def is_beyond_chance(before: Outcomes, after: Outcomes) -> bool:
    """Whether the gain holds over many objects, or leaves next to nothing missed."""
    both = before.covered & after.covered
    gain = np.bincount(before.targets.track[both], after.hit[both] * 1.0 - before.hit[both])
    return z_score(gain) >= LEAST_Z or bool(after.hit[both].mean() > 0.95)
