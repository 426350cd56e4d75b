"""GroundeR (Rohrbach et al., Eq. 2 to 11): attend to a region, then say the phrase from it."""

import re
from collections import Counter
from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn.functional import cross_entropy

from ycbb.baselines.features.feature_bank import FeatureBank
from ycbb.baselines.features.queries import Queries
from ycbb.baselines.hardware import Hardware
from ycbb.baselines.models.corpus import Scoring, spatial_features
from ycbb.baselines.models.model import Model, Sampler, in_float32
from ycbb.baselines.models.phrase_sampler import NO_TARGET, PhraseSampler
from ycbb.baselines.models.settings import Settings
from ycbb.core.errors import InputError
from ycbb.core.messages import option
from ycbb.core.vocabulary import Vocabulary

PAD, UNKNOWN, END = range(3)
_SPATIAL_CHANNELS = 8
_LSTM_RANGE = 0.08


def words_of(phrase: str) -> list[str]:
    return re.findall(r"\w+", phrase) or [phrase]


def grounder_words(phrases: Sequence[str], least_count: int) -> list[str]:
    """Rarer words become the unknown word, which is how that gets trained."""
    counts = Counter(word for phrase in phrases for word in words_of(phrase))
    if max(counts.values()) < least_count:
        cause = f"no word of the training phrases occurs {least_count} times"
        raise InputError(cause, remedy="Lower " + option("min_word_count") + ".")
    return sorted(word for word, count in counts.items() if count >= least_count)


class Grounder(Model):
    def __init__(
        self, settings: Settings, words: Sequence[str], vocabulary: Vocabulary, channels: int
    ) -> None:
        super().__init__(settings, words, vocabulary)
        tokens = len(self.words) + END + 1
        size = settings.embedding_size
        hidden = settings.hidden_size
        channels += _SPATIAL_CHANNELS * settings.spatial
        norm = nn.BatchNorm1d if settings.uses_batch_norm else nn.Identity
        self.embed = nn.Embedding(tokens, size)
        self.encoder = nn.LSTM(size, hidden, batch_first=True)
        self.phrase_norm = norm(hidden)
        self.phrase = nn.Linear(hidden, hidden, bias=False)
        self.region = nn.Linear(channels, hidden)
        self.region_norm = norm(hidden)
        self.attend = nn.Linear(hidden, 1)
        if settings.supervision != "full":
            self.attended = nn.Linear(channels, size)
            self.decoder_embed = nn.Embedding(tokens, size)
            self.decoder = nn.LSTM(size, hidden, batch_first=True)
            self.say = nn.Linear(hidden, tokens)
        for name, weight in self.named_parameters():
            if name.startswith(("encoder.", "decoder.")):
                nn.init.uniform_(weight, -_LSTM_RANGE, _LSTM_RANGE)
            elif name in ("region.weight", "attend.weight"):  # 1 x 1 convolutions in the paper.
                nn.init.kaiming_normal_(weight)
            elif weight.ndim == 2:
                nn.init.xavier_uniform_(weight)
        if settings.from_text:
            nn.init.zeros_(self.attend.weight)
            nn.init.zeros_(self.attend.bias)

    def forward(
        self,
        features: Tensor,
        owner: Tensor,
        tokens: Tensor,
        target: Tensor,
        spatial: Tensor | None,
        start: Tensor | None = None,
    ) -> Tensor:
        """The mean loss over phrases and frames.

        features: (segments, frames, proposals, channels). owner: each phrase's segment.
        tokens: (phrases, length), each ending in END and then padded. target: (phrases, frames).
        start: (phrases, frames, proposals), the scores that the attention is added to.
        """
        settings = self.settings
        features = _joined(features, spatial)[:, :, : settings.proposals]
        attention = self.match(
            self._encode_tokens(tokens)[:, None], self.encode_regions(features, None)[owner]
        ).float()
        if start is not None:
            attention = attention + start[..., : settings.proposals]
        loss = attention.new_zeros(())
        if settings.uses_boxes:
            errors = cross_entropy(
                attention.flatten(0, 1), target.flatten(), ignore_index=NO_TARGET, reduction="sum"
            )
            loss = loss + settings.attention_loss_weight * errors
        if settings.supervision != "full":
            # Weights that sum to 1 commute with a linear layer, which spares mixing features.
            seen = (
                (attention.softmax(-1)[..., None] * self.attended(features)[owner])
                .sum(2)
                .relu()
                .flatten(0, 1)
            )
            said = tokens.repeat_interleave(target.shape[1], dim=0)
            with in_float32(features):
                states, _ = self.decoder(
                    torch.cat([seen[:, None], self.decoder_embed(said[:, :-1])], dim=1)
                )
            loss = loss + cross_entropy(
                self.say(states).flatten(0, 1).float(),
                said.flatten(),
                ignore_index=PAD,
                reduction="sum",
            )
        return loss / target.numel()

    def tokens(self, phrases: Sequence[str]) -> Tensor:
        ids = {word: k for k, word in enumerate(self.words, start=END + 1)}
        rows = [[*(ids.get(word, UNKNOWN) for word in words_of(phrase)), END] for phrase in phrases]
        longest = max(map(len, rows))
        return torch.tensor(
            [row + [PAD] * (longest - len(row)) for row in rows], device=self.embed.weight.device
        )

    def _encode_tokens(self, tokens: Tensor) -> Tensor:
        with in_float32(tokens):
            states, _ = self.encoder(self.embed(tokens[:, :-1]))
        last_word = (tokens != PAD).sum(1) - 2
        state = states[torch.arange(len(tokens), device=tokens.device), last_word]
        return self.phrase(self.phrase_norm(state))  # type: ignore[no-any-return]

    def encode_labels(self, names: Sequence[str]) -> Tensor:
        return torch.cat([self._encode_tokens(part) for part in self.tokens(names).split(4096)])

    def encode_regions(self, features: Tensor, spatial: Tensor | None) -> Tensor:
        encoded = self.region(_joined(features, spatial))
        return self.region_norm(encoded.flatten(0, -2)).view(encoded.shape)  # type: ignore[no-any-return]

    def match(self, labels: Tensor, regions: Tensor) -> Tensor:
        return self.attend((labels[..., None, :] + regions).relu())[..., 0]  # type: ignore[no-any-return]

    def unknown(self, names: Sequence[str]) -> list[str]:
        known = set(self.words)
        unseen = sorted(name for name in set(names) if known.isdisjoint(words_of(name)))
        return [] if self.settings.from_text else unseen

    def side(self, queries: Queries, device: torch.device) -> Tensor | None:
        return spatial_features(queries, device) if self.settings.spatial else None

    def scoring(self, names: Sequence[str], side: Tensor | None) -> Scoring:
        labels = self.encode_labels(names)
        kept = slice(self.settings.proposals)

        def score(features: Tensor, rows: Tensor, row: Tensor, name: Tensor) -> Tensor:
            spatial = None if side is None else side[rows, kept]
            regions = self.encode_regions(features[:, kept], spatial)[row].float()
            with in_float32(regions):
                return self.match(labels[name], regions)

        return score

    def sampler(self, queries: Queries, hardware: Hardware, *, training: bool) -> Sampler:
        tokens = self.tokens(self.names(queries)).to(hardware.device)
        start = self.start_scores(queries, FeatureBank(queries.split, hardware, stream=True))
        return PhraseSampler(
            self.settings, queries, tokens, start, reads_boxes=training and self.settings.uses_boxes
        )


def _joined(features: Tensor, spatial: Tensor | None) -> Tensor:
    return (
        features if spatial is None else torch.cat([features, spatial.to(features.dtype)], dim=-1)
    )
