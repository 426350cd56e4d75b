"""Try predictions under other settings, to say what those would give."""

from collections.abc import Iterator

import numpy as np
from msgspec.structs import replace

from ycbb.core.arrays import take_or
from ycbb.core.errors import InputError, quoted
from ycbb.core.messages import Message, Text, option
from ycbb.core.warnings import on_result
from ycbb.scoring.accuracy import box_accuracy
from ycbb.scoring.diagnosis import conventions, signs
from ycbb.scoring.evaluation import Evaluation, in_effect
from ycbb.scoring.outcomes import judge_predictions
from ycbb.scoring.pairing import Pairing
from ycbb.scoring.reading.coordinates import Coordinates, as_written, stated_scales
from ycbb.scoring.reading.options import Reading

_MOST_OUTSIDE = 0.1


class Trials:
    def __init__(self, evaluation: Evaluation) -> None:
        self.targets, self.written = evaluation.outcomes.targets, evaluation.written
        self.given, self.accuracy = evaluation.reading, evaluation.score.box_accuracy
        self._has_own_numbers = self.given.is_told or not self.written.origin.families
        if not self._has_own_numbers and (raw := as_written(self.written)):
            offset, self._has_own_numbers = self.given.coordinates.frame_offset, True
            self.written = raw[0]
            self.given = self.given.but(coordinates=replace(raw[1], frame_offset=offset))
        self.states_other_size = stated_scales(self.written, self.targets.reference) is not None
        self._pairings = {self.given: evaluation.pairing}

    @property
    def uses_stated_size(self) -> bool:
        return self.states_other_size and self.given.scales_stated_size

    def _plain(self, reading: Reading) -> Reading:
        return in_effect(reading, self.targets, self.written)

    def pairing(self, reading: Reading) -> Pairing:
        if (reading := self._plain(reading)) not in self._pairings:
            reference, vocabulary = self.targets.reference, self.targets.vocabulary
            self._pairings[reading] = reading.paired(reference, self.written, vocabulary)
        return self._pairings[reading]

    def _accuracy(self, reading: Reading) -> float | None:
        try:
            return box_accuracy(judge_predictions(self.targets, self.pairing(reading)))
        except InputError:
            return None

    def warnings(self) -> Iterator[Message]:
        """Each setting is tried on top of those before it, since one mistake can hide another."""
        best, so_far = self.given, self.accuracy
        by_fit = self._on_overlap if self.targets.protocol.hit.has_overlap else self._on_range
        for adviser in (signs.on_rate, signs.on_scores, by_fit, signs.on_gaps):
            if adviser is by_fit and not self._has_own_numbers:
                continue
            if not (advised := adviser(self.pairing(best), best)):
                continue
            seen, tried = advised
            if (found := self._accuracy(tried)) == so_far and adviser is signs.on_gaps:
                continue
            yield on_result(adviser.__name__, f"{seen}. " + self._outcome(tried, found))
            if found is not None:
                best, so_far = tried, found
        yield from self._on_key(best)
        if self.given.is_literal and self.states_other_size and not self.given.coordinates.extent:
            yield on_result(
                "size ignored",
                "The predictions state another frame size than the reference, and this "
                "protocol ignores it. " + option("protocol", "standard") + " scales the boxes.",
            )

    def _outcome(self, tried: Reading, found: float | None) -> Text:
        unknown = (
            "known once the reference has frame sizes" if tried.coordinates.extent else "unknown"
        )
        return (
            "With "
            + tried.in_place_of(self.given)
            + f", {self.targets.protocol.hit.figure} would be "
            f"{unknown if found is None else f'{found:.2%}'}; as given it is {self.accuracy:.2%}."
        )

    def _advice(self, found: Coordinates, given: Reading) -> signs.Advice:
        if found == given.geometry:
            return None
        seen = f"The predictions look {conventions.describe(found, given.geometry)}"
        return seen, self._plain(given.but(coordinates=found))

    def _on_overlap(self, _: Pairing, given: Reading) -> signs.Advice:
        literal = Coordinates(frame_offset=given.coordinates.frame_offset, is_literal=True)
        written = self.pairing(given.but(coordinates=literal))
        found = conventions.likely_convention(self.targets, written, given.geometry)
        if given.fps != 1:  # A second is many of their frames.
            found = replace(found, frame_offset=given.coordinates.frame_offset)
        return self._advice(found, given)

    def _on_range(self, pairing: Pairing, given: Reading) -> signs.Advice:
        """A point has no overlap to tell its convention by."""
        predictions, reference = pairing.predictions, self.targets.reference
        drawn = predictions.visible & (predictions.boxes.xyxy != -1).any(axis=1)
        xyxy = predictions.boxes.xyxy[drawn]
        if given.is_told or given.geometry.extent or not len(xyxy) or not xyxy.any():
            return None
        size = take_or(reference.segment_size, pairing.segment[predictions.boxes.track], np.nan)
        is_outside = ((xyxy[:, :2] + xyxy[:, 2:]) / 2 > size[drawn]).any(axis=1)
        if xyxy.max() <= 1.5 < np.nanmax(self.targets.xyxy):
            extent = (1, 1)
        elif xyxy.max() <= 1000 and is_outside.mean() > _MOST_OUTSIDE:
            extent = (1000, 1000)
        else:
            return None
        return self._advice(replace(given.geometry, extent=extent), given)

    def _on_key(self, best: Reading) -> Iterator[Message]:
        if not (suggested := self.written.origin.suggested) or self.given.is_told:
            return
        key, usual = suggested
        tried = best.but(coordinates=Coordinates.parse(usual, best.coordinates.frame_offset))
        seen = f"The boxes stand under {quoted(key)}, which often means other coordinates"
        if tried == best:
            yield on_result(
                "key",
                f"The key {quoted(key)} also suggests " + option("coordinates", str(usual)) + ".",
            )
        elif best.coordinates == self.given.coordinates:
            outcome = self._outcome(tried, self._accuracy(tried))
            if "bbox" in key.lower():
                outcome += " " + option("coordinates", "pixels") + " confirms them as they are."
            yield on_result("key", f"{seen}. " + outcome)
