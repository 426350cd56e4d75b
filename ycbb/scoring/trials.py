"""Try predictions under other settings, to say what those would give. No score is changed."""

from collections.abc import Iterator
from dataclasses import replace

from ycbb.core.dataset import Dataset
from ycbb.core.errors import InputError, quoted
from ycbb.core.progress import announce
from ycbb.scoring import diagnosis
from ycbb.scoring.accuracy import box_accuracy
from ycbb.scoring.adapting import advice
from ycbb.scoring.adapting.convention import Convention
from ycbb.scoring.coordinates import Coordinates, stated_scales
from ycbb.scoring.outcomes import judge_predictions
from ycbb.scoring.pairing import Pairing
from ycbb.scoring.targets import Targets


class Trials:
    def __init__(self, targets: Targets, predictions: Dataset) -> None:
        self.targets, self.predictions = targets, predictions
        self.states_other_size = stated_scales(predictions, targets.reference) is not None
        self._pairings: dict[Convention, Pairing] = {}

    def _plain(self, convention: Convention) -> Convention:
        """Without what makes no difference to these predictions."""
        coordinates = convention.coordinates
        is_literal = coordinates.is_literal and self.states_other_size and not coordinates.extent
        return convention.but(coordinates=replace(coordinates, is_literal=is_literal))

    def in_effect(self, given: Convention) -> Convention:
        given = self._plain(given.literal if self.targets.protocol.pairing.is_literal else given)
        if self.uses_stated_size(given):
            announce("boxes are scaled from the frame size that they state to the reference's")
        return given

    def uses_stated_size(self, convention: Convention) -> bool:
        coordinates = convention.coordinates
        return self.states_other_size and not (coordinates.extent or coordinates.is_literal)

    def pairing(self, convention: Convention) -> Pairing:
        if (convention := self._plain(convention)) not in self._pairings:
            reference, vocabulary = self.targets.reference, self.targets.vocabulary
            self._pairings[convention] = convention.paired(reference, self.predictions, vocabulary)
        return self._pairings[convention]

    def _accuracy(self, convention: Convention) -> float | None:
        try:
            return box_accuracy(judge_predictions(self.targets, self.pairing(convention)))
        except InputError:
            return None

    def warnings(self, given: Convention, accuracy: float) -> Iterator[str]:
        """Each setting is tried on top of those before it, since one mistake can hide another."""
        best, so_far = given, accuracy
        for adviser in (advice.on_rate, advice.on_scores, self._on_coordinates, advice.on_gaps):
            if not (advised := adviser(self.pairing(best), best)):
                continue
            seen, tried = advised
            if (found := self._accuracy(tried)) == so_far and adviser is advice.on_gaps:
                continue
            yield f"{seen}. {self._outcome(tried, given, found, accuracy)}"
            if found is not None:
                best, so_far = tried, found
        yield from self._on_key(best, given, accuracy)
        if self.targets.protocol.pairing.is_literal and given.coordinates.is_literal:
            yield (
                "The predictions state another frame size than the reference, and this protocol "
                'ignores it. `protocol="standard"` scales the boxes.'
            )

    @staticmethod
    def _outcome(tried: Convention, given: Convention, found: float | None, actual: float) -> str:
        unknown = (
            "known once the reference has frame sizes" if tried.coordinates.extent else "unknown"
        )
        return (
            f"With {tried.in_place_of(given)}, box accuracy would be "
            f"{unknown if found is None else f'{found:.2%}'}; as given it is {actual:.2%}."
        )

    def _on_coordinates(self, _: Pairing, given: Convention) -> advice.Advice:
        as_written = Coordinates(frame_offset=given.coordinates.frame_offset, is_literal=True)
        written = self.pairing(given.but(coordinates=as_written))
        found = diagnosis.likely_convention(self.targets, written, given.coordinates)
        if given.fps != 1:  # A second is many of their frames.
            found = replace(found, frame_offset=given.coordinates.frame_offset)
        if found == given.coordinates:
            return None
        seen = f"The predictions look {diagnosis.describe(found, given.coordinates)}"
        return seen, self._plain(given.but(coordinates=found))

    def _on_key(self, best: Convention, given: Convention, accuracy: float) -> Iterator[str]:
        if not (suggested := self.predictions.origin.suggested) or given.is_told:
            return
        key, usual = suggested
        tried = best.but(coordinates=Coordinates.parse(usual, best.coordinates.frame_offset))
        seen = f"The boxes stand under {quoted(key)}, which often means other coordinates"
        if tried == best:
            yield f'The key {quoted(key)} also suggests `coordinates="{usual}"`.'
        elif best.coordinates == given.coordinates:
            outcome = self._outcome(tried, given, self._accuracy(tried), accuracy)
            yield f'{seen}. {outcome} `coordinates="pixels"` confirms them as they are.'
