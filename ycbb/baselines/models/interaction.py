"""Object interaction (Zhou et al., Eq. 9 and 10): when the named objects should appear."""

import torch
from torch import Tensor, nn
from torch.nn.functional import scaled_dot_product_attention

from ycbb.baselines.models.settings import Settings


class _SelfAttention(nn.Module):
    """torch's own layer needs the heads to divide the size, and the paper has 6 for 128."""

    def __init__(self, settings: Settings) -> None:
        super().__init__()
        size = settings.embedding_size
        self.heads = settings.attention_heads
        width = -(-size // self.heads) * self.heads
        self.inward = nn.Linear(size, 3 * width, bias=False)
        self.outward = nn.Linear(width, size, bias=False)
        self.feed = nn.Sequential(
            nn.Linear(size, settings.attention_size),
            nn.ReLU(),
            nn.Linear(settings.attention_size, size),
        )
        self.norms = nn.ModuleList([nn.LayerNorm(size), nn.LayerNorm(size)])
        self.dropout = nn.Dropout(settings.attention_dropout)

    def forward(self, words: Tensor, real: Tensor) -> Tensor:
        query, key, value = (
            self.inward(words).unflatten(-1, (3, self.heads, -1)).permute(2, 0, 3, 1, 4)
        )
        mixed = scaled_dot_product_attention(
            query, key, value, real[:, None, None], self.dropout.p * self.training
        )
        words = self.norms[0](words + self.dropout(self.outward(mixed.transpose(1, 2).flatten(2))))
        return self.norms[1](words + self.dropout(self.feed(words)))  # type: ignore[no-any-return]


class LanguageConfidence(nn.Module):
    def __init__(self, settings: Settings) -> None:
        super().__init__()
        size = settings.embedding_size
        hidden = settings.confidence_size
        self.snippets = settings.snippets
        self.dropout = nn.Dropout(settings.attention_dropout)
        self.layers = nn.ModuleList(
            _SelfAttention(settings) for _ in range(settings.attention_layers)
        )
        inner = [nn.Linear(2 * size, hidden), nn.ReLU()] if hidden else []
        self.head = nn.Sequential(*inner, nn.Linear(hidden or 2 * size, self.snippets))

    def forward(self, words: Tensor, real: Tensor, frames: int) -> Tensor:
        """(segments, objects, size) to a confidence for each (segment, frame)."""
        related = self.dropout(words + _positions(words))
        for layer in self.layers:
            related = layer(related, real)
        each = self.head(torch.cat([related, words], dim=-1)).float().sigmoid()
        by_snippet: Tensor = (each * real[..., None]).sum(1) / real.sum(1, keepdim=True)
        return by_snippet[
            :, torch.arange(frames, device=words.device) // -(-frames // self.snippets)
        ]


def _positions(words: Tensor) -> Tensor:
    """Sines on the even channels and cosines on the odd."""
    _, count, size = words.shape
    channel = torch.arange(size, device=words.device)
    position = torch.arange(count, device=words.device)
    angle = position[:, None] / 10_000 ** ((channel - channel % 2) / size)
    return torch.where(channel % 2 == 0, angle.sin(), angle.cos())
