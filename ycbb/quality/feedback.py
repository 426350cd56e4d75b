"""What became of each box of a comparison, and why each miss is one."""

from dataclasses import dataclass
from itertools import product

import numpy as np

from ycbb.core.arrays import Objects, plain_number
from ycbb.core.geometry import iou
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


HIT = "hit"
NOT_COUNTED = "not counted"
LOOSE = "loose"
FORGOTTEN = "forgotten"
LAPSED = "lapsed"
INVENTED = "invented"
OUT_OF_VIEW = "gone"
_REASONS = {
    FORGOTTEN: "object not drawn",
    LAPSED: "in view, but left without a box",
    INVENTED: "no such object in the gold",
    OUT_OF_VIEW: "drawn while out of view",
}


@dataclass(frozen=True)
class Finding:
    """What became of a gold box, a worker's box, or the two together, in one frame."""

    video: str
    segment: int
    frame: int
    outcome: str
    object: int | None
    worker_object: int | None
    gold_label: str | None
    worker_label: str | None
    gold_box: list[float | None] | None
    worker_box: list[float | None] | None
    iou: float | None
    drawn_as: str | None
    """The other label under which the worker boxed this gold object."""
    really: str | None
    """The gold object of another label that the worker's box is on."""

    @property
    def place(self) -> tuple[str, int, int]:
        return self.video, self.segment, self.frame

    @property
    def is_miss(self) -> bool:
        return self.outcome not in (HIT, NOT_COUNTED)

    def reason(self, least_iou: float) -> str:
        if self.drawn_as:
            return f"swapped label: it was drawn as {self.drawn_as}"
        if self.really:
            return f"swapped label: this box is on the {self.really}"
        return _REASONS.get(self.outcome, f"overlap is under {least_iou:g}")

    def as_miss(self, least_iou: float) -> Miss:
        label = self.worker_label if self.object is None else self.gold_label
        facts = self.object, self.iou, self.reason(least_iou), self.gold_box, self.worker_box
        return Miss(self.video, self.segment, self.frame, label, *facts)


def findings(
    comparison: Comparison,
    segment: tuple[str, int],
    gold_labels: Objects,
    work_labels: Objects,
    only_misses: bool,
) -> list[Finding]:
    """List what a comparison found, in the order of the frames."""
    gold = comparison.gold
    work = comparison.work
    found: list[Finding] = []
    drawn_as, really = _swaps(comparison, gold_labels, work_labels)
    for pair in comparison.pairs:
        wanted = pair.missed if only_misses else gold.in_view[pair.gold] | work.in_view[pair.work]
        for column in np.flatnonzero(wanted).tolist():
            expected = _box(gold, pair.gold, column)
            drawn = _box(work, pair.work, column)
            if not pair.missed[column]:
                outcome = HIT if pair.hit[column] else NOT_COUNTED
            elif expected:
                outcome = LOOSE if drawn else FORGOTTEN if pair.work == NOBODY else LAPSED
            else:
                outcome = INVENTED if pair.gold == NOBODY else OUT_OF_VIEW
            found.append(
                Finding(
                    *segment,
                    frame=int(comparison.frames[column]),
                    outcome=outcome,
                    object=None if pair.gold == NOBODY else pair.gold,
                    worker_object=None if pair.work == NOBODY else pair.work,
                    gold_label=None if pair.gold == NOBODY else gold_labels[pair.gold],
                    worker_label=None if pair.work == NOBODY else work_labels[pair.work],
                    gold_box=expected,
                    worker_box=drawn,
                    iou=float(pair.iou[column]) if expected and drawn else None,
                    drawn_as=drawn_as.get((pair.gold, column)),
                    really=really.get((pair.work, column)),
                )
            )
    return sorted(found, key=lambda each: each.frame)


def _swaps(
    comparison: Comparison, gold_labels: Objects, work_labels: Objects
) -> tuple[dict[tuple[int, int], str], dict[tuple[int, int], str]]:
    """Wrong boxes that would match a missed gold box, were their label the same."""
    gold = comparison.gold
    work = comparison.work
    faulty = [pair for pair in comparison.pairs if pair.missed.any()]
    drawn_as: dict[tuple[int, int], str] = {}
    really: dict[tuple[int, int], str] = {}
    if len({pair.class_ for pair in faulty}) < 2:
        return drawn_as, really
    for wanted, given in product(faulty, repeat=2):
        both = wanted.missed & gold.in_view[wanted.gold] & given.missed & work.in_view[given.work]
        if wanted.class_ != given.class_ and both.any():
            both &= iou(gold.xyxy[wanted.gold], work.xyxy[given.work]) >= comparison.rule.iou
            for column in np.flatnonzero(both).tolist():
                drawn_as[wanted.gold, column] = work_labels[given.work] or "no label"
                really[given.work, column] = gold_labels[wanted.gold] or "object"
    return drawn_as, really


def _box(grid: Grid, track: int, column: int) -> list[float | None] | None:
    if not grid.in_view[track, column]:
        return None
    return list(map(plain_number, grid.xyxy[track, column].tolist()))
