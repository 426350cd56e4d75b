"""A split's segments as tensors, and the bulk sampling of an epoch, all on the model's device."""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from ycbb.baselines.features.queries import Queries
from ycbb.core.arrays import Floats, Ints
from ycbb.core.errors import InputError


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
        split, segment = queries.split, queries.dataset.track_segment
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


def spatial_features(queries: Queries, device: torch.device) -> Tensor:
    """(rows, proposals, 8): corners and centre, from -1 to 1 across the frame, and size."""
    split = queries.split
    split.dataset.require_sizes(
        "`spatial=True`",
        "Add rwidth and rheight to the annotations.",
        np.flatnonzero(split.usable_frames),
    )
    size: Floats = np.ones((len(split.ready), 1, 2), np.float32)
    for (first, count), extent in zip(
        split.index, np.nan_to_num(split.dataset.segment_size, nan=1), strict=True
    ):
        size[first : first + count] = extent
    low, high = (2 * split.array("boxes")[..., k : k + 2] / size - 1 for k in (0, 2))
    return torch.as_tensor(
        np.concatenate([low, high, (low + high) / 2, high - low], axis=-1), device=device
    )
