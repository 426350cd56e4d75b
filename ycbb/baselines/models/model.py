"""What the training loop and the predictor need of a model."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor, nn

from ycbb.baselines.features.feature_bank import FeatureBank
from ycbb.baselines.features.queries import Queries
from ycbb.baselines.models.corpus import spatial_features
from ycbb.baselines.models.settings import Settings
from ycbb.core.arrays import Floats
from ycbb.core.vocabulary import Vocabulary


@dataclass(frozen=True)
class Step:
    """The store's rows that one step needs, and the rest of the model's arguments."""

    rows: Tensor
    inputs: tuple[Tensor | None, ...]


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
        self.settings, self.words, self.vocabulary = settings, list(words), vocabulary

    def names(self, queries: Queries) -> list[str]:
        """Each track's label, with case and plurals folded."""
        return [self.vocabulary.name_of(label) for label in queries.dataset.tracks.label]

    @abstractmethod
    def sampler(self, queries: Queries, device: torch.device, *, training: bool) -> Sampler:
        """Only a sampler for training may read boxes."""

    @abstractmethod
    def encode_labels(self, names: Sequence[str]) -> Tensor: ...

    @abstractmethod
    def encode_regions(self, features: Tensor, spatial: Tensor | None) -> Tensor: ...

    @abstractmethod
    def match(self, labels: Tensor, regions: Tensor) -> Tensor:
        """(n, size) and (n, proposals, size) to a score for each proposal."""

    @abstractmethod
    def unknown(self, names: Sequence[str]) -> list[str]:
        """Those that the model has learned nothing about."""

    @torch.no_grad()
    def score_slots(self, queries: Queries, bank: FeatureBank) -> Floats:
        """(slots, proposals). Regions are encoded in the training's precision if it is native."""
        self.eval()
        device, kept = bank.device, slice(self.settings.proposals)
        precision = (
            bank.hardware.precision("auto") if self.settings.precision == "bfloat16" else "float32"
        )
        distinct, name_of_track = np.unique(
            np.array(self.names(queries), object), return_inverse=True
        )
        labels = self.encode_labels(distinct.tolist())
        spatial = spatial_features(queries, device) if self.settings.spatial else None
        scores = np.zeros((len(queries.row), queries.split.manifest.proposals), np.float32)[:, kept]
        if not (chunks := queries.chunks):
            return scores

        def on_device(columns: list[Floats]) -> list[Tensor]:
            return list(
                torch.as_tensor(np.concatenate(columns), device=device).split(
                    [len(c) for c in columns]
                )
            )

        rows = on_device([c.rows for c in chunks])
        row_of_slot = on_device([c.row_of_slot for c in chunks])
        name_of_slot = on_device([name_of_track[queries.track[c.slots]] for c in chunks])
        parts = []
        for k, features in enumerate(bank.fetch(rows, getattr(torch, precision))):
            with bank.hardware.autocast(precision):
                regions = self.encode_regions(
                    features[:, kept], None if spatial is None else spatial[rows[k], kept]
                )
            parts.append(self.match(labels[name_of_slot[k]], regions[row_of_slot[k]].float()))
        scores[np.concatenate([chunk.slots for chunk in chunks])] = torch.cat(parts).cpu().numpy()
        return scores
