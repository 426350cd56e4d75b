"""The four ranking models of Zhou et al. (Eq. 4 to 11), which differ only in their loss."""

import math
from abc import abstractmethod
from collections import Counter
from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn

from ycbb.baselines.features.detectors.base import logits
from ycbb.baselines.features.queries import Queries
from ycbb.baselines.hardware import Hardware
from ycbb.baselines.models.corpus import Corpus, Scoring, batches_of
from ycbb.baselines.models.interaction import LanguageConfidence
from ycbb.baselines.models.model import Model, Sampler, Step, in_float32
from ycbb.baselines.models.settings import Settings
from ycbb.baselines.models.text_match import calibration_of, embedded
from ycbb.core.errors import InputError
from ycbb.core.grouping import rank_in_group
from ycbb.core.vocabulary import Vocabulary

_MOST_CLASSES = 2000
_ROWS_AT_ONCE = 1024
# The loss expects a confidence near a half, and a detector's logit for what is there is near this.
_USUAL_LOGIT = -3.0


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


class RankingLoss(Model):
    """All but how a word scores a region."""

    def __init__(self, settings: Settings, words: Sequence[str], vocabulary: Vocabulary) -> None:
        super().__init__(settings, words, vocabulary)
        self.padding = len(self.words)

    def add_words(self) -> None:
        """Called after a subclass has made its own layers, whose seeded weights then stay put."""
        self.classes = nn.Embedding(self.padding + 1, self.settings.embedding_size)
        interacts = self.settings.model in ("object-interaction", "full")
        self.language = LanguageConfidence(self.settings) if interacts else None

    @abstractmethod
    def best_logits(self, features: Tensor, side: Tensor | None) -> Tensor:
        """(segments, frames, words and the padding): the logit of each one's best proposal."""

    def forward(
        self, features: Tensor, words: Tensor, is_negative: Tensor, side: Tensor | None = None
    ) -> Tensor:
        """The mean loss of the first `len(is_negative)` segments; any others are only negatives.

        features: (segments, frames, proposals, channels). words: (segments, objects), padded.
        is_negative[a, b]: whether segment b is a negative for segment a.
        """
        settings = self.settings
        count = len(is_negative)
        real = words != self.padding
        kept = slice(settings.proposals)
        best = self.best_logits(features[:, :, kept], None if side is None else side[:, :, kept])
        if settings.model == "dvsa":
            best = best.max(dim=1, keepdim=True).values
        confidence = None
        if self.language:
            confidence = self.language(self.classes(words[:count]), real[:count], features.shape[1])
        with in_float32(features):
            similarity = best.sigmoid()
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

    def sampler(self, queries: Queries, hardware: Hardware, *, training: bool) -> Sampler:
        side = self.side(queries, hardware.device)
        return _RankingSampler(self, queries, hardware.device, training, side)


class RankingModel(RankingLoss):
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
        self.add_words()

    def best_logits(self, features: Tensor, side: Tensor | None) -> Tensor:
        # Every class against every region at once, so that extra negatives cost next to nothing.
        products: Tensor = self.regions(features) @ self.classes.weight.T
        return products.max(dim=2).values.float() / math.sqrt(self.settings.embedding_size)

    def scoring(self, names: Sequence[str], side: Tensor | None) -> Scoring:
        labels = self.classes.weight[self.class_ids(names)]

        def score(features: Tensor, rows: Tensor, row: Tensor, name: Tensor) -> Tensor:
            regions: Tensor = self.regions(features[:, : self.settings.proposals])[row].float()
            with in_float32(regions):
                return (regions @ labels[name, :, None])[..., 0] / math.sqrt(labels.shape[1])

        return score


class TextRankingModel(RankingLoss):
    """Each word starts as the text tower's embedding, in the detector's own space, and moves."""

    texts: Tensor

    def __init__(
        self, settings: Settings, words: Sequence[str], vocabulary: Vocabulary, channels: int
    ) -> None:
        super().__init__(settings, words, vocabulary)
        self.register_buffer("texts", torch.zeros(self.padding + 1, channels))
        self.moves = nn.Parameter(torch.zeros(self.padding + 1, channels))
        self.dropout = _Dropout(settings.dropout)
        self.add_words()
        if self.language is None:
            self.classes.requires_grad_(False)

    def sampler(self, queries: Queries, hardware: Hardware, *, training: bool) -> Sampler:
        if training:
            self.texts[:-1] = embedded(queries.split, self.words, hardware)
        side = calibration_of(queries.split, hardware.device)
        return _RankingSampler(self, queries, hardware.device, training, side)

    def _moved(self, features: Tensor, moves: Tensor) -> Tensor:
        return features @ moves.transpose(-1, -2) / math.sqrt(features.shape[-1])

    def best_logits(self, features: Tensor, side: Tensor | None) -> Tensor:
        assert side is not None
        with in_float32(features):
            start = logits(features.float(), side, self.texts) - _USUAL_LOGIT
            return (start + self._moved(self.dropout(features).float(), self.moves)).amax(dim=2)

    def scoring(self, names: Sequence[str], side: Tensor | None) -> Scoring:
        # The padding is in no sentence, so it never moves: an unknown word stays zero-shot.
        moves = self.moves[self.class_ids(names)]

        def score(features: Tensor, rows: Tensor, row: Tensor, name: Tensor) -> Tensor:
            regions = features[row, : self.settings.proposals].float()
            with in_float32(regions):
                return self._moved(regions, moves[name, None])[..., 0]

        return score

    def unknown(self, names: Sequence[str]) -> list[str]:
        return []


class _RankingSampler(Sampler):
    def __init__(
        self,
        model: RankingLoss,
        queries: Queries,
        device: torch.device,
        training: bool,
        side: Tensor | None,
    ) -> None:
        ids = np.array(model.class_ids(model.names(queries)))
        self.settings = model.settings
        self.side = side
        self.corpus = Corpus.of(queries, device, np.flatnonzero(ids != model.padding))
        self.segments = len(self.corpus)
        owner = self.corpus.owner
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
        batches = batches[:, rank]
        rows = rows[:, rank]
        classes = self.has_class[batches]
        is_negative = classes[:, :size] @ classes.transpose(1, 2) == 0
        if self.settings.negatives == "sampled":
            is_negative &= torch.eye(size, 2 * size, dtype=torch.bool, device=every.device).roll(
                size, 1
            )
        return [
            Step(r, (w, n), self.side)
            for r, w, n in zip(rows, self.words[batches], is_negative, strict=True)
        ]

    def _negatives(self, generator: torch.Generator) -> Tensor:
        """Pick for each segment a random one that shares no class, or else a masked one."""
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
