"""How often the 95% interval covers the truth, and how often p < 0.05 with no true difference.

A population of 20,000 generated videos has a known accuracy. Splits are drawn from it. Classes are
of unequal frequency, and each video and each object has a difficulty of its own.
"""

from collections.abc import Iterator

import numpy as np

from benchmarks.measuring import Context, Row
from ycbb.core.vocabulary import load_vocabulary
from ycbb.sample.scenes import generated_reference
from ycbb.scoring.analysis.intervals import (
    Lead,
    VideoCounts,
    bootstrap,
    central_95,
    on_random_halves,
)
from ycbb.scoring.analysis.run_spread import lead_with_runs, widened
from ycbb.scoring.protocols.standard import STANDARD
from ycbb.scoring.targets import Targets

NEEDS_DATA = False
_VIDEOS, _OBJECTS, _CLASSES, _TRIALS, _RESAMPLES = 20_000, 15, 67, 1000, 1000


def _population(rng: np.random.Generator) -> tuple[np.ndarray, list[np.ndarray]]:
    """Boxes by video and class, and the hits of two equally good systems."""
    shape, frequency = (_VIDEOS, _OBJECTS), 1 / np.arange(4, _CLASSES + 4)
    class_ = rng.choice(_CLASSES, shape, p=frequency / frequency.sum())
    boxes = rng.geometric(1 / 13, shape)
    ease = (
        rng.normal(-1, 0.8, _CLASSES)[class_]
        + rng.normal(0, 0.7, (_VIDEOS, 1))
        + rng.normal(0, 1, shape)
    )
    hits = [
        rng.binomial(boxes, 1 / (1 + np.exp(-ease - rng.normal(0, 0.7, shape)))) for _ in range(2)
    ]
    cell = (np.arange(_VIDEOS)[:, None] * _CLASSES + class_).ravel()
    tables = [
        np.bincount(cell, v.ravel(), _VIDEOS * _CLASSES).reshape(_VIDEOS, -1)
        for v in (boxes, *hits)
    ]
    return tables[0], tables[1:]


def _with_runs(boxes: np.ndarray, hits: list[np.ndarray], targets: Targets) -> Iterator[Row]:
    """Each run of a method loses a share of its hits that is drawn afresh, as a seed might."""
    rng, mean = np.random.default_rng(1), targets.mean
    truth = 0.8 * mean(hits[0].sum(0), boxes.sum(0))
    for runs, spread in ((2, 0.08), (3, 0.08), (5, 0.08), (3, 0.02), (3, 0.002)):
        covered = by_videos = with_runs = 0
        for trial in range(_TRIALS):
            split = rng.integers(_VIDEOS, size=457)
            kept = rng.normal(0.8, spread, (2, runs))
            own = [each[split] * share.mean() for each, share in zip(hits, kept, strict=True)]
            total = boxes[split].sum(0)
            first, second = (
                list(mean(each[split].sum(0), total) * share)
                for each, share in zip(hits, kept, strict=True)
            )
            resampled = bootstrap(VideoCounts(own[0], boxes[split]), targets, _RESAMPLES, trial)
            interval = widened(central_95(resampled[0]), first)
            covered += interval.low <= truth <= interval.high
            gains = VideoCounts(own[1] - own[0], boxes[split])
            lead = Lead.of(on_random_halves(gains, targets, mean, _RESAMPLES, trial))
            by_videos += lead.is_real
            gap = float(np.mean(second) - np.mean(first))
            with_runs += lead_with_runs(gap, lead, first, second).is_real
        name = f"{runs} runs, each ±{100 * spread * truth / 0.8:.1f} points"
        yield Row(f"{name}: coverage of the 95% interval", covered / _TRIALS)
        detail = f"{by_videos / _TRIALS:.3f} over videos alone"
        yield Row(f"{name}: p < 0.05 between equal methods", with_runs / _TRIALS, detail)


def run(context: Context) -> Iterator[Row]:
    rng = np.random.default_rng(0)
    targets = Targets.of(generated_reference(1, seed=0), STANDARD, load_vocabulary())
    boxes, (a, b) = _population(rng)
    truth = targets.protocol.mean(a.sum(0), boxes.sum(0))
    for videos in (457, 210, 30):
        covered = rejected = 0
        for trial in range(_TRIALS):
            split = rng.integers(_VIDEOS, size=videos)
            first, second = (VideoCounts(hits[split], boxes[split]) for hits in (a, b))
            interval = central_95(bootstrap(first, targets, _RESAMPLES, trial)[0])
            covered += interval.low <= truth <= interval.high
            gains = VideoCounts(second.hits - first.hits, first.boxes)
            rejected += Lead.of(
                on_random_halves(gains, targets, targets.mean, _RESAMPLES, trial)
            ).is_real
        yield Row(
            f"{videos} videos: coverage of the 95% interval", covered / _TRIALS, f"{_TRIALS} splits"
        )
        yield Row(f"{videos} videos: p < 0.05 between equal systems", rejected / _TRIALS)
    yield from _with_runs(boxes, [a, b], targets)
