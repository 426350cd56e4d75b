"""The four ranking models of Zhou et al. (Eq. 4 to 11), which differ only in their loss."""

import math
from collections import Counter
from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn

from ycbb.baselines.features.queries import Queries
from ycbb.baselines.models.corpus import Corpus, batches_of
from ycbb.baselines.models.interaction import LanguageConfidence
from ycbb.baselines.models.model import Model, Sampler, Step
from ycbb.baselines.models.settings import Settings
from ycbb.core.errors import InputError
from ycbb.core.grouping import rank_in_group
from ycbb.core.vocabulary import Vocabulary

_MOST_CLASSES = 2000
_ROWS_AT_ONCE = 1024


def ranking_words(names: Sequence[str], vocabulary: Vocabulary) -> list[str]:
    """The training split's classes: the vocabulary's in its order, then the commonest others."""
    counts = Counter(names)
    known = [name for name in vocabulary.names if counts.pop(name, 0)]
    return known + sorted(counts, key=lambda name: (-counts[name], name))[:_MOST_CLASSES]


class _Dropout(nn.Dropout):
    """On a CPU, drawing the mask took a fifth of a step. This gets four units from each draw."""

    def forward(self, values: Tensor) -> Tensor:
        if values.is_cuda or not self.training or values.numel() % 4:
            return super().forward(values)
        draws = torch.randint(-(2**63), 2**63 - 1, (values.numel() // 4,)).view(torch.int16)
        kept = draws.view(values.shape) >= min(round(self.p * 2**16), 2**16 - 1) - 2**15
        return values * (kept.to(values.dtype) / (1 - self.p))


class RankingModel(Model):
    def __init__(
        self, settings: Settings, words: Sequence[str], vocabulary: Vocabulary, channels: int
    ) -> None:
        super().__init__(settings, words, vocabulary)
        size = settings.embedding_size
        layers: list[nn.Module] = []
        for layer in range(settings.encoder_layers):
            layers += [
                nn.Linear(size if layer else channels, size),
                _Dropout(settings.dropout),
                nn.ReLU(),
            ]
        self.regions = nn.Sequential(*layers)
        self.padding = len(self.words)
        self.classes = nn.Embedding(self.padding + 1, size)
        self.language = (
            LanguageConfidence(settings)
            if settings.model in ("object-interaction", "full")
            else None
        )

    def forward(self, features: Tensor, words: Tensor, is_negative: Tensor) -> Tensor:
        """The mean loss of the first `len(is_negative)` segments; any others are only negatives.

        features: (segments, frames, proposals, channels). words: (segments, objects), padded.
        is_negative[a, b]: whether segment b is a negative for segment a.
        """
        settings, count, real = self.settings, len(is_negative), words != self.padding
        regions = self.regions(features[:, :, : settings.proposals])
        # Every class against every region at once, so that extra negatives cost next to nothing.
        best = (regions @ self.classes.weight.T).max(dim=2).values.float()
        if settings.model == "dvsa":
            best = best.max(dim=1, keepdim=True).values
        confidence = None
        if self.language:
            confidence = self.language(self.classes(words[:count]), real[:count], features.shape[1])
        with torch.autocast(features.device.type, enabled=False):
            similarity = (best / settings.embedding_size**0.5).sigmoid()
            shares = best.new_zeros(len(words), self.padding + 1).scatter_add(
                1, words, real / real.sum(1, keepdim=True)
            )
            match = torch.einsum("qk,rtk->qrt", shares, similarity)
        own = match.diagonal().T[:count]
        hinges = sum(
            (other - own[:, None] + settings.margin).relu()
            for other in (match[:count], match[:, :count].transpose(0, 1))
        )
        weights = is_negative / is_negative.sum(1, keepdim=True).clamp(min=1)
        ranking = (hinges * weights[..., None]).sum(1) / (2 if settings.hinges == "mean" else 1)
        if settings.model == "dvsa":
            return ranking.mean()
        if settings.model != "object-interaction":
            confidence = own if confidence is None else (own + confidence) / 2
        assert confidence is not None
        penalty = -(2 * confidence).clamp(min=1e-12).log()
        loss: Tensor = (
            settings.loss_factor * confidence * ranking + (1 - settings.loss_factor) * penalty
        )
        return loss.mean()

    def class_ids(self, names: Sequence[str]) -> list[int]:
        ids = {word: k for k, word in enumerate(self.words)}
        return [ids.get(name, self.padding) for name in names]

    def unknown(self, names: Sequence[str]) -> list[str]:
        return sorted(set(names) - set(self.words))

    def encode_labels(self, names: Sequence[str]) -> Tensor:
        return self.classes.weight[self.class_ids(names)]

    def encode_regions(self, features: Tensor, spatial: Tensor | None) -> Tensor:
        return self.regions(features)  # type: ignore[no-any-return]

    def match(self, labels: Tensor, regions: Tensor) -> Tensor:
        return (regions @ labels[..., None])[..., 0] / math.sqrt(self.settings.embedding_size)

    def sampler(self, queries: Queries, device: torch.device, *, training: bool) -> Sampler:
        return _RankingSampler(self, queries, device, training)


class _RankingSampler(Sampler):
    def __init__(
        self, model: RankingModel, queries: Queries, device: torch.device, training: bool
    ) -> None:
        ids = np.array(model.class_ids(model.names(queries)))
        self.settings = model.settings
        self.corpus = Corpus.of(queries, device, np.flatnonzero(ids != model.padding))
        self.segments, owner = len(self.corpus), self.corpus.owner
        position = rank_in_group(owner)
        words = np.full((self.segments, position.max() + 1), model.padding)
        words[owner, position] = ids[self.corpus.tracks]
        self.words = torch.as_tensor(words, device=device)
        self.has_class = torch.zeros(self.segments, model.padding + 1, device=device).scatter(
            1, self.words, 1
        )[:, :-1]
        self.frames = self.corpus.frames_to_sample(self.settings.frames)
        if training and not any(
            self._disjoint(part).any() for part in self.has_class.split(_ROWS_AT_ONCE)
        ):
            cause = "every two segments share a class, so there is no negative to rank against"
            raise InputError(
                cause, file=queries.split.folder, remedy="Add other segments, or train grounder."
            )

    def _disjoint(self, classes: Tensor) -> Tensor:
        return classes @ self.has_class.T == 0

    def epoch(
        self, generator: torch.Generator, batch_size: int, rank: int = 0, ranks: int = 1
    ) -> list[Step]:
        every = torch.arange(self.segments, device=self.corpus.device)
        batches = batches_of(every, self.segments, batch_size, generator, ranks)
        size = batches.shape[2]
        if self.settings.negatives == "sampled":
            batches = torch.cat([batches, self._negatives(generator)[batches]], dim=2)
        rows = self.corpus.first_row[batches][..., None] + self.corpus.sample_frames(
            batches, self.frames, generator
        )
        batches, rows = batches[:, rank], rows[:, rank]
        classes = self.has_class[batches]
        is_negative = classes[:, :size] @ classes.transpose(1, 2) == 0
        if self.settings.negatives == "sampled":
            is_negative &= torch.eye(size, 2 * size, dtype=torch.bool, device=every.device).roll(
                size, 1
            )
        return [
            Step(r, (w, n)) for r, w, n in zip(rows, self.words[batches], is_negative, strict=True)
        ]

    def _negatives(self, generator: torch.Generator) -> Tensor:
        """For each segment, a random one that shares no class; if none does, a masked one."""
        chosen = []
        for classes in self.has_class.split(_ROWS_AT_ONCE):
            running = self._disjoint(classes).cumsum(1, dtype=torch.int32)
            draw = (
                torch.rand((len(classes), 1), generator=generator, device=classes.device)
                * running[:, -1:]
            )
            chosen.append(
                torch.searchsorted(running, draw.int(), right=True)[:, 0].clamp(
                    max=self.segments - 1
                )
            )
        return torch.cat(chosen)
