"""What the training loop and the predictor need of a model."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from ycbb.baselines.features.feature_bank import FeatureBank
from ycbb.baselines.features.phrases import resolved_names
from ycbb.baselines.features.queries import Queries
from ycbb.baselines.hardware import Hardware
from ycbb.baselines.models.corpus import Scoring, slot_scores
from ycbb.baselines.models.settings import Settings
from ycbb.baselines.models.text_match import with_consensus, zero_shot_scores
from ycbb.core.arrays import Floats
from ycbb.core.vocabulary import Vocabulary


@dataclass(frozen=True)
class Step:
    """The store's rows that one step needs, and the rest of the model's arguments."""

    rows: Tensor
    inputs: tuple[Tensor | None, ...]
    side: Tensor | None = None
    """Values for all of the split's rows. The step's own are the model's last argument."""

    def arguments(self) -> tuple[Tensor | None, ...]:
        return self.inputs if self.side is None else (*self.inputs, self.side[self.rows])


class Sampler(ABC):
    segments: int
    boxes_used: int = 0

    @abstractmethod
    def epoch(
        self, generator: torch.Generator, batch_size: int, rank: int = 0, ranks: int = 1
    ) -> list[Step]:
        """Everything random in an epoch, drawn at once. Every rank passes the same generator."""


class Model(nn.Module, ABC):
    """Calling it with a step's features and inputs gives the loss."""

    def __init__(self, settings: Settings, words: Sequence[str], vocabulary: Vocabulary) -> None:
        super().__init__()
        self.settings = settings
        self.words = list(words)
        self.vocabulary = vocabulary

    def names(self, queries: Queries) -> list[str]:
        return names_of(queries, self.vocabulary, self.settings)

    @abstractmethod
    def sampler(self, queries: Queries, hardware: Hardware, *, training: bool) -> Sampler:
        """Only a sampler for training may read boxes."""

    @abstractmethod
    def unknown(self, names: Sequence[str]) -> list[str]:
        """List the names that the model has learned nothing about."""

    def side(self, queries: Queries, device: torch.device) -> Tensor | None:
        """(rows, proposals, values): what `scoring` needs besides the features."""
        return None

    @abstractmethod
    def scoring(self, names: Sequence[str], side: Tensor | None) -> Scoring:
        """With `init="text"`, this is only what training has added to `zero-shot`."""

    @torch.no_grad()
    def score_slots(self, queries: Queries, bank: FeatureBank, start: Floats | None) -> Floats:
        """(slots, proposals), added to `start`. The precision is the training's if it is native."""
        self.eval()
        hardware = bank.hardware
        precision = (
            hardware.precision("auto") if self.settings.precision == "bfloat16" else "float32"
        )
        distinct, name_of_track = np.unique(
            np.array(self.names(queries), object), return_inverse=True
        )
        score = self.scoring(distinct.tolist(), self.side(queries, bank.device))
        with hardware.autocast(precision):
            scores = slot_scores(queries, bank, name_of_track, score, getattr(torch, precision))
        if start is None:
            return scores
        return with_consensus(queries, scores + start[:, : scores.shape[1]])

    def start_scores(self, queries: Queries, bank: FeatureBank) -> Floats | None:
        if not self.settings.from_text:
            return None
        return zero_shot_scores(queries, self.vocabulary, bank)


def names_of(queries: Queries, vocabulary: Vocabulary, settings: Settings) -> list[str]:
    """Each track's label, with case and plurals folded. A text tower also needs "it" resolved."""
    if settings.from_text:
        return resolved_names(queries.dataset, vocabulary)
    return [vocabulary.name_of(label) for label in queries.dataset.tracks.label]


def in_float32(values: Tensor) -> AbstractContextManager[Any]:
    return torch.autocast(values.device.type, enabled=False)
