"""The settings that say how predictions are written, and the steps in their order."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ycbb.core.dataset import Dataset
from ycbb.core.errors import InputError
from ycbb.core.limits import MAX_FRAME
from ycbb.core.vocabulary import Vocabulary
from ycbb.scoring.adapting import linking, timing
from ycbb.scoring.adapting.shards import united
from ycbb.scoring.coordinates import Coordinates
from ycbb.scoring.pairing import Pairing


@dataclass(frozen=True)
class Convention:
    coordinates: Coordinates = Coordinates()  # noqa: RUF009
    fps: float = 1
    fill: bool = False
    top_score: bool = False
    reads_phrases: bool = True
    is_told: bool = False
    """Whether the user named the coordinates, even as the default."""

    @classmethod
    def parse(
        cls,
        coordinates: str | None = None,
        frame_offset: int = 0,
        fps: float | None = None,
        fill: bool = False,
        top_score: bool = False,
    ) -> "Convention":
        if fps is not None and not 1 <= fps <= MAX_FRAME:
            remedy = "For fewer frames, give each row's time_s, and `fill=True`."
            raise InputError(f"`fps=` must be from 1 to {MAX_FRAME:,}, not {fps:g}", remedy=remedy)
        parsed = Coordinates.parse(coordinates, frame_offset)
        return cls(parsed, fps or 1, fill, top_score, is_told=bool(coordinates))

    def but(self, **changed: Any) -> "Convention":
        return replace(self, **changed)

    @property
    def literal(self) -> "Convention":
        """As the official script reads a file: blind to its frame sizes and its phrases."""
        return self.but(coordinates=replace(self.coordinates, is_literal=True), reads_phrases=False)

    @property
    def signature(self) -> str:
        parts = {
            "fps": self.fps != 1 and f"{self.fps:g}",
            "fill": self.fill and "linear",
            "top-score": self.top_score and "yes",
        }
        return self.coordinates.signature + "".join(f"|{k}:{v}" for k, v in parts.items() if v)

    def in_place_of(self, given: "Convention") -> str:
        """The settings that differ, as a message names them."""
        ours, theirs = self.coordinates, given.coordinates
        settings = {
            f'coordinates="{str(ours) or "pixels"}"': str(ours) != str(theirs),
            f"frame_offset={ours.frame_offset}": ours.frame_offset != theirs.frame_offset,
            f"fps={self.fps:g}": self.fps != given.fps,
            "top_score=True": self.top_score != given.top_score,
            "fill=True": self.fill != given.fill,
        }
        return " ".join(f"`{setting}`" for setting, differs in settings.items() if differs)

    def paired(self, reference: Dataset, predictions: Dataset, vocabulary: Vocabulary) -> Pairing:
        def again(changed: Dataset) -> Pairing:
            return pairing if changed is pairing.predictions else pairing.with_predictions(changed)

        predictions = linking.with_detections_linked(united(predictions, vocabulary), vocabulary)
        pairing = Pairing(reference, self.coordinates.convert(predictions, reference), vocabulary)
        if self.reads_phrases:
            pairing = again(linking.with_phrases_read(pairing, vocabulary))
        if self.top_score and np.isnan(predictions.boxes.score).all():
            pairing = again(pairing.predictions.noting("No box has a score for `top_score=True`."))
        elif self.top_score:
            pairing = again(linking.with_top_scores(pairing))
        if self.fill or self.fps != 1:
            pairing = again(timing.retimed(pairing.predictions, reference, self.fps, self.fill))
        return pairing
