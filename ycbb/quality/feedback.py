"""Each miss of a comparison, in words that can be sent to the worker."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from ycbb.core.arrays import Objects, plain_number
from ycbb.quality.track_comparison import NOBODY, Comparison, Grid


@dataclass(frozen=True)
class Miss:
    video: str
    segment: int
    frame: int
    label: str | None
    object: int | None
    """Its position in the gold; None for one that the worker added."""
    iou: float | None
    reason: str
    gold_box: list[float | None] | None
    worker_box: list[float | None] | None


def feedback(
    comparison: Comparison, segment: tuple[str, int], gold_labels: Objects, work_labels: Objects
) -> list[Miss]:
    misses = _misses(comparison, segment, gold_labels, work_labels)
    return sorted(misses, key=lambda miss: miss.frame)


def _misses(
    comparison: Comparison, segment: tuple[str, int], gold_labels: Objects, work_labels: Objects
) -> Iterator[Miss]:
    for pair in comparison.pairs:
        is_extra, is_forgotten = pair.gold == NOBODY, pair.work == NOBODY
        for column in np.flatnonzero(pair.missed).tolist():
            expected = _box(comparison.gold, pair.gold, column)
            drawn = _box(comparison.work, pair.work, column)
            if expected and drawn:
                reason = f"overlap is under {comparison.rule.iou:g}"
            elif expected:
                reason = "object not drawn" if is_forgotten else "in view, but left without a box"
            else:
                reason = "no such object in the gold" if is_extra else "drawn while out of view"
            yield Miss(
                *segment,
                frame=int(comparison.frames[column]),
                label=work_labels[pair.work] if is_extra else gold_labels[pair.gold],
                object=None if is_extra else pair.gold,
                iou=float(pair.iou[column]) if expected and drawn else None,
                reason=reason,
                gold_box=expected,
                worker_box=drawn,
            )


def _box(grid: Grid, track: int, column: int) -> list[float | None] | None:
    if not grid.in_view[track, column]:
        return None
    return list(map(plain_number, grid.xyxy[track, column].tolist()))
