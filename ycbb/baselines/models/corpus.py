"""A split's segments as tensors, and the bulk sampling of an epoch, all on the model's device."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from ycbb.baselines.features.feature_bank import FeatureBank
from ycbb.baselines.features.queries import Queries
from ycbb.baselines.features.store import Split
from ycbb.core.arrays import Floats, Ints
from ycbb.core.errors import InputError
from ycbb.core.messages import Words, option

Scoring = Callable[[Tensor, Tensor, Tensor, Tensor], Tensor]
"""From a chunk's features and rows, and each slot's place in them and name, to its scores."""


@dataclass(frozen=True, eq=False)
class Corpus:
    """An example is a segment that has both features and something to find."""

    queries: Queries
    tracks: Ints
    """The examples' tracks, in order of example."""
    owner: Ints
    """The example of each of `tracks`."""
    first_row: Tensor
    frames: Tensor

    @classmethod
    def of(
        cls, queries: Queries, device: torch.device, usable_tracks: Ints | None = None
    ) -> "Corpus":
        split = queries.split
        segment = queries.dataset.track_segment
        tracks = np.arange(len(segment)) if usable_tracks is None else usable_tracks
        tracks = tracks[split.usable_frames[segment[tracks]] > 0]
        if not len(tracks):
            raise InputError(
                "no segment has both features and a word that the model knows", file=split.folder
            )
        segments, owner = np.unique(segment[tracks], return_inverse=True)
        columns = split.index[segments, 0], split.usable_frames[segments]
        return cls(
            queries, tracks, owner, *(torch.as_tensor(column, device=device) for column in columns)
        )

    def __len__(self) -> int:
        return len(self.frames)

    @property
    def device(self) -> torch.device:
        return self.frames.device

    def frames_to_sample(self, wanted: int) -> int:
        """A still image would only repeat."""
        return wanted if int(self.frames.max()) > 1 else 1

    def sample_frames(self, examples: Tensor, count: int, generator: torch.Generator) -> Tensor:
        """One frame at random from each of `count` equal parts of each example, as a last axis."""
        draws = torch.rand((*examples.shape, count), generator=generator, device=self.device)
        length = self.frames[examples][..., None]
        return torch.minimum(
            ((torch.arange(count, device=self.device) + draws) * length / count).long(), length - 1
        )


def batches_of(
    examples: Tensor, total: int, size: int, generator: torch.Generator, ranks: int = 1
) -> Tensor:
    """(steps, ranks, size): at least `total`, in shuffled passes, with every batch full."""
    size = max(min(size, len(examples)), min(size, 2))
    needed = -(-total // (size * ranks)) * size * ranks
    draws = torch.rand(
        (-(-needed // len(examples)), len(examples)), generator=generator, device=examples.device
    )
    return examples[draws.argsort(dim=1).flatten()[:needed]].view(-1, ranks, size)


def box_fractions(split: Split, device: torch.device, purpose: Words) -> Tensor:
    """(rows, proposals, 4): `xyxy` from 0 to 1."""
    split.dataset.require_sizes(
        purpose, "Add rwidth and rheight to the annotations.", np.flatnonzero(split.usable_frames)
    )
    size: Floats = np.ones((len(split.ready), 1, 2), np.float32)
    for (first, count), extent in zip(
        split.index, np.nan_to_num(split.dataset.segment_size, nan=1), strict=True
    ):
        size[first : first + count] = extent
    return torch.as_tensor(split.array("boxes") / np.tile(size, 2), device=device)


def spatial_features(queries: Queries, device: torch.device) -> Tensor:
    """(rows, proposals, 8): corners and centre, from -1 to 1 across the frame, and size."""
    low, high = (2 * box_fractions(queries.split, device, option("spatial", True)) - 1).chunk(
        2, dim=-1
    )
    return torch.cat([low, high, (low + high) / 2, high - low], dim=-1)


def slot_scores(
    queries: Queries,
    bank: FeatureBank,
    name_of_track: Ints,
    score: Scoring,
    dtype: torch.dtype = torch.float32,
) -> Floats:
    """(slots, proposals), a chunk at a time on the bank's device. Without features they are 0."""
    if not (chunks := queries.chunks):
        return np.zeros((len(queries.row), queries.split.manifest.proposals), np.float32)

    def on_device(columns: list[Ints]) -> list[Tensor]:
        whole = torch.as_tensor(np.concatenate(columns), device=bank.device)
        return list(whole.split([len(column) for column in columns]))

    rows = on_device([c.rows for c in chunks])
    row_of_slot = on_device([c.row_of_slot for c in chunks])
    name_of_slot = on_device([name_of_track[queries.track[c.slots]] for c in chunks])
    found = torch.cat(list(map(score, bank.fetch(rows, dtype), rows, row_of_slot, name_of_slot)))
    scores = np.zeros((len(queries.row), found.shape[1]), np.float32)
    scores[np.concatenate([chunk.slots for chunk in chunks])] = found.float().cpu().numpy()
    return scores
