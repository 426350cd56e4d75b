"""Uncertainty from which videos happen to be in the split.

Boxes of one video rise and fall together, so whole videos are resampled. Outcomes are first
reduced to counts by video and class, and a resample is then one matrix product.
"""

from collections.abc import Iterator

import numpy as np
from msgspec import Struct

from ycbb.core.arrays import Floats
from ycbb.core.errors import InputError
from ycbb.scoring.outcomes import Outcomes
from ycbb.scoring.targets import Targets

FEW_VIDEOS = 30
_CELLS_AT_ONCE = 500_000
_MOST_CELLS = 200_000_000


class Interval(Struct, frozen=True):
    low: float
    high: float


class VideoCounts(Struct, frozen=True, eq=False):
    """(videos, classes), for the videos that have a judged box."""

    hits: Floats
    boxes: Floats

    @classmethod
    def of(cls, outcomes: Outcomes) -> "VideoCounts":
        targets = outcomes.targets
        shape = len(targets.reference.videos), len(targets.class_names)
        if shape[0] * shape[1] > _MOST_CELLS:
            cause = f"{shape[0]:,} videos by {shape[1]:,} classes is too many to resample"
            raise InputError(cause, remedy="Score one split at a time.")
        cell = targets.video * shape[1] + targets.class_
        hits, boxes = (
            np.bincount(cell[marked], minlength=shape[0] * shape[1])
            .reshape(shape)
            .astype(np.float32)
            for marked in (outcomes.hit, outcomes.judged)
        )
        used = boxes.any(axis=1)
        return cls(hits[used], boxes[used])


def _blocks(total: int, width: int) -> Iterator[int]:
    size = max(_CELLS_AT_ONCE // width, 1)
    return (min(size, total - start) for start in range(0, total, size))


def bootstrap(
    counts: VideoCounts, targets: Targets, resamples: int, seed: int
) -> tuple[Floats, Floats]:
    """Macro and micro accuracy in each resample. One seed draws the same videos for any counts."""
    # numpy promises that this generator never changes, and a leaderboard pairs stored resamples.
    rng, videos = np.random.RandomState(seed), len(counts.boxes)
    macro, micro = [], []
    for size in _blocks(resamples, max(counts.boxes.shape)):
        draws = (
            rng.randint(videos, size=(size, videos), dtype=np.int32)
            + np.arange(size)[:, None] * videos
        )
        weights = (
            np.bincount(draws.ravel(), minlength=draws.size).reshape(draws.shape).astype(np.float32)
        )
        hits, boxes = weights @ counts.hits, weights @ counts.boxes
        macro.append(targets.protocol.mean(hits, boxes))
        micro.append(hits.sum(axis=1, dtype=float) / boxes.sum(axis=1, dtype=float))
    return np.concatenate(macro), np.concatenate(micro)


def central_95(samples: Floats) -> Interval:
    return Interval(*np.quantile(samples, (0.025, 0.975)).tolist())


def paired_p_value(
    a: VideoCounts, b: VideoCounts, targets: Targets, resamples: int, seed: int
) -> float:
    """Two-sided, for macro accuracy, by exchanging the two systems' results on random videos."""
    shares = targets.protocol.mean(
        (b.hits - a.hits).astype(float), a.boxes.sum(axis=0, dtype=float)
    )
    rng, extreme = np.random.default_rng(seed), 0
    for size in _blocks(resamples, len(shares)):
        signs = rng.integers(2, size=(size, len(shares)), dtype=np.int8) * 2 - 1
        extreme += int((np.abs(signs @ shares) >= abs(shares.sum()) - 1e-12).sum())
    return (extreme + 1) / (resamples + 1)


def few_videos_warning(counts: VideoCounts) -> list[str]:
    if (videos := len(counts.boxes)) >= FEW_VIDEOS:
        return []
    return [
        f"The interval rests on only {videos} of the {FEW_VIDEOS} or so videos it needs, so it is "
        "too narrow."
    ]
