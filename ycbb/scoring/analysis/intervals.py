"""Uncertainty from which videos happen to be in the split.

Boxes of one video rise and fall together, so whole videos are resampled. Outcomes are first
reduced to counts by video and class, and a resample is then one matrix product.
"""

import math
from collections.abc import Callable, Iterator

import numpy as np
from msgspec import Struct

from ycbb.core.arrays import Bools, Floats, ratio
from ycbb.core.errors import InputError, counted
from ycbb.core.messages import Message
from ycbb.core.warnings import on_result
from ycbb.scoring.outcomes import Outcomes
from ycbb.scoring.targets import Targets

Averaging = Callable[[Floats, Floats], Floats]
LEVEL = 0.05
FEW_VIDEOS = 30
RESAMPLES = 10_000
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
        return cls.counting(outcomes.targets, outcomes.hit, outcomes.judged)

    @classmethod
    def counting(cls, targets: Targets, hit: Floats, judged: Bools) -> "VideoCounts":
        """A hit may be a share, as over several runs."""
        shape = len(targets.reference.videos), len(targets.class_names)
        if shape[0] * shape[1] > _MOST_CELLS:
            cause = f"{shape[0]:,} videos by {shape[1]:,} classes is too many to resample"
            raise InputError(cause, remedy="Score one split at a time.")
        cell = targets.video * shape[1] + targets.class_
        hits, boxes = (
            np.bincount(cell, marked, shape[0] * shape[1]).reshape(shape).astype(np.float32)
            for marked in (hit, judged)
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
    rng = np.random.RandomState(seed)
    videos = len(counts.boxes)
    macro = []
    micro = []
    for size in _blocks(resamples, max(counts.boxes.shape)):
        draws = (
            rng.randint(videos, size=(size, videos), dtype=np.int32)
            + np.arange(size)[:, None] * videos
        )
        weights = (
            np.bincount(draws.ravel(), minlength=draws.size).reshape(draws.shape).astype(np.float32)
        )
        hits = weights @ counts.hits
        boxes = weights @ counts.boxes
        macro.append(targets.mean(hits, boxes))
        micro.append(targets.micro(hits, boxes))
    return np.concatenate(macro), np.concatenate(micro)


def central_95(samples: Floats) -> Interval:
    return Interval(*np.quantile(samples, (0.025, 0.975)).tolist())


def on_random_halves(
    counts: VideoCounts, targets: Targets, mean: Averaging, resamples: int, seed: int
) -> Floats:
    """The accuracy on each of many random halves of the videos, or NaN for one that is empty.

    Each box keeps the weight that it has in the whole. One seed draws the same halves for any
    counts, so two methods' values can be subtracted. A leaderboard draws those of the seed 0.
    """
    total = counts.boxes.sum(axis=0, dtype=float)
    shares = np.stack([mean(each.astype(float), total) for each in (counts.hits, counts.boxes)], 1)
    rng = np.random.RandomState([targets.secret, seed])
    found = []
    for size in _blocks(resamples, len(shares)):
        hits, weight = (rng.randint(2, size=(size, len(shares)), dtype=np.int8) @ shares).T
        found.append(ratio(hits * shares[:, 1].sum(), weight))
    return np.concatenate(found)


class Lead(Struct, frozen=True):
    """Is one method's lead over another real? Every command and leaderboard asks this one test.

    It exchanges the two methods' results on random videos. The interval has the differences that
    the test would not reject, so it excludes zero exactly when p is under the level.
    """

    interval: Interval
    p_value: float

    @classmethod
    def of(cls, gaps: Floats) -> "Lead":
        """Sum up the differences that `on_random_halves` gave."""
        known = np.sort(np.round(gaps[~np.isnan(gaps)], 12))
        # The videos as they are, like each empty half, speak for neither side.
        ties = len(gaps) - len(known) + 1
        total = len(gaps) + 1
        p_value = min(2 * (ties + int(min((known <= 0).sum(), (known >= 0).sum()))) / total, 1.0)
        if (spare := math.ceil(LEVEL / 2 * total - 1e-9) - ties - 1) < 0:
            return cls(Interval(-1.0, 1.0) if known.any() else Interval(0.0, 0.0), p_value)
        return cls(Interval(float(known[spare]), float(known[-1 - spare])), p_value)

    @property
    def is_real(self) -> bool:
        return self.p_value < LEVEL


def few_videos_warning(videos: int) -> list[Message]:
    if videos >= FEW_VIDEOS:
        return []
    return [
        on_result(
            "few videos",
            f"The interval rests on only {counted(videos, 'video')}. With fewer than about "
            f"{FEW_VIDEOS}, it comes out too narrow.",
        )
    ]
