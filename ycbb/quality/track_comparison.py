"""Compare one answer with the gold, pairing their tracks so as to give the fewest misses.

One object in one frame is a miss when both have it in view and IoU is under the threshold, or
when just one has it in view. The occluded flag plays no part.
"""

from collections.abc import Collection
from dataclasses import dataclass

import numpy as np

from ycbb.core.arrays import Bools, Floats, Ints
from ycbb.core.dataset import Dataset
from ycbb.core.errors import InputError, quoted
from ycbb.core.geometry import iou
from ycbb.core.limits import check_slots
from ycbb.core.messages import option

UNITS = ("box", "frame", "track")
NOBODY = -1
_MOST_SEARCH_STEPS = 300_000
_ROUNDING = 1e-9


@dataclass(frozen=True)
class Rule:
    """The defaults are the paper's: IoU of at least 0.5 in every frame, with one miss allowed."""

    iou: float = 0.5
    allowed_misses: int = 1
    unit: str = "box"
    tolerance: float = 0.0

    def __post_init__(self) -> None:
        if self.unit not in UNITS:
            raise InputError(
                f"there is no miss unit {quoted(self.unit)}", remedy="Choose box, frame or track."
            )
        if not (0 <= self.iou <= 1 and 0 <= self.tolerance <= 1 and self.allowed_misses >= 0):
            raise InputError(
                option("iou")
                + " and "
                + option("tolerance")
                + " run from 0 to 1, and "
                + option("allowed_misses")
                + " from 0"
            )
        if self.tolerance and self.unit != "track":
            raise InputError(
                option("tolerance") + " forgives a share of a track",
                remedy="Add " + option("miss_unit", "track") + ".",
            )


@dataclass(frozen=True, eq=False)
class Grid:
    """One answer as (tracks, frames), with a last, empty track for NOBODY."""

    classes: Ints
    row: Ints
    """Into the dataset's boxes, or -1."""
    in_view: Bools
    xyxy: Floats

    @classmethod
    def of(cls, dataset: Dataset, answer: int, track_class: Ints, frames: Ints) -> "Grid":
        first, stop = dataset.answer_tracks[answer : answer + 2]
        check_slots(int(stop - first) * len(frames), dataset.origin.file)
        rows = np.arange(dataset.track_boxes[first], dataset.track_boxes[stop])
        rows = rows[np.isin(dataset.boxes.frame[rows], frames)]
        cells = (
            dataset.boxes.track[rows] - first,
            np.searchsorted(frames, dataset.boxes.frame[rows]),
        )
        shape = stop - first + 1, len(frames)
        grid = cls(
            track_class[first:stop],
            np.full(shape, -1),
            np.zeros(shape, bool),
            np.zeros((*shape, 4)),
        )
        grid.row[cells] = rows
        grid.in_view[cells] = dataset.in_view[rows]
        grid.xyxy[cells] = dataset.boxes.xyxy[rows]
        return grid


@dataclass(frozen=True, eq=False)
class Pair:
    """A gold track and a worker's, either of which may be NOBODY. The arrays run over frames."""

    gold: int
    work: int
    class_: int
    missed: Bools
    hit: Bools
    iou: Floats
    judged: Bools
    """The gold boxes that count. A doubtful one counts only if it was hit."""


class Comparison:
    """Nobody misses a `doubtful` gold box, or by adding a box in an `excused` (class, frame)."""

    def __init__(
        self,
        gold: Grid,
        work: Grid,
        frames: Ints,
        rule: Rule,
        doubtful: Collection[int] = (),
        excused: Collection[tuple[int, int]] = (),
    ) -> None:
        self.gold = gold
        self.work = work
        self.frames = frames
        self.rule = rule
        self._skipped = np.isin(gold.row, list(doubtful))
        self._excused = excused
        self.undisputed = gold.in_view & ~self._skipped
        self.is_exact = True
        partners = self._cheapest_partners()
        if rule.unit == "frame":
            partners = self._fewest_frames(partners)
        couples = [
            *enumerate(partners),
            *((NOBODY, w) for w in range(len(work.classes)) if w not in partners),
        ]
        self.pairs = [self._pair(g, w) for g, w in couples]
        self.misses = self._count(self.pairs)

    @property
    def misses_of_no_answer(self) -> int:
        return self._count([self._pair(g, NOBODY) for g in range(len(self.gold.classes))])

    def _missed(self, gold: int, work: Ints, class_: int) -> tuple[Bools, Floats]:
        """Each is (worker's tracks, frames)."""
        expected = self.gold.in_view[gold]
        drawn = self.work.in_view[work]
        overlap = np.zeros(drawn.shape)
        if gold != NOBODY and drawn.any():
            overlap = iou(self.gold.xyxy[gold], self.work.xyxy[work]) * (drawn & expected)
        hit = drawn & (overlap >= self.rule.iou - _ROUNDING)
        if self._excused:
            drawn = drawn & ~np.isin(self.frames, [f for c, f in self._excused if c == class_])
        return np.where(expected, ~hit, drawn) & ~self._skipped[gold], overlap

    def _pair(self, gold: int, work: int) -> Pair:
        class_ = int(self.work.classes[work] if gold == NOBODY else self.gold.classes[gold])
        missed, overlap = self._missed(gold, np.array([work]), class_)
        expected = self.gold.in_view[gold]
        hit = expected & self.work.in_view[work] & (overlap[0] >= self.rule.iou - _ROUNDING)
        judged = self.undisputed[gold] | hit
        return Pair(gold, work, class_, missed[0], hit, overlap[0], judged)

    def _fails(self, gold: int, work: Ints | int, missed: Bools) -> Bools:
        """A track's frames are those for which either side lists a box, in view or not."""
        length = ((self.gold.row[gold] >= 0) | (self.work.row[work] >= 0)).sum(axis=-1)
        return np.asarray(missed.sum(axis=-1) > self.rule.tolerance * length + _ROUNDING)

    def _count(self, pairs: list[Pair]) -> int:
        if self.rule.unit == "track":
            return sum(bool(self._fails(pair.gold, pair.work, pair.missed)) for pair in pairs)
        missed = np.array([pair.missed for pair in pairs], bool).reshape(
            len(pairs), len(self.frames)
        )
        return int(missed.sum() if self.rule.unit == "box" else missed.any(axis=0).sum())

    def _cost(self, gold: int, work: Ints, class_: int) -> Floats:
        """Misses in the rule's unit; missed boxes and then IoU break ties."""
        missed, overlap = self._missed(gold, work, class_)
        many = self.gold.row.size + self.work.row.size + 1
        cost = missed.sum(axis=1) - overlap.sum(axis=1) / many
        return np.asarray(
            cost + many * self._fails(gold, work, missed) if self.rule.unit == "track" else cost
        )

    def _cheapest_partners(self) -> list[int]:
        partners = [NOBODY] * len(self.gold.classes)
        for class_ in set(self.gold.classes.tolist()) & set(self.work.classes.tolist()):
            golds, works = (
                np.flatnonzero(side.classes == class_) for side in (self.gold, self.work)
            )
            costs = np.array(
                [self._cost(g, np.append(works, NOBODY), class_) for g in (*golds, NOBODY)]
            )
            saving = np.maximum(costs[:-1, -1:] + costs[-1:, :-1] - costs[:-1, :-1], 0)
            for row, column in _assignment(saving):
                if saving[row, column] > 0:
                    partners[golds[row]] = int(works[column])
        return partners

    def _fewest_frames(self, start: list[int]) -> list[int]:
        """Misses that share a frame count once, which no assignment can weigh: branch and bound."""

        def bits(gold: int, work: int) -> int:
            return int.from_bytes(np.packbits(self._pair(gold, work).missed).tobytes())

        alone = [bits(NOBODY, work) for work in range(len(self.work.classes))]
        options = [
            {w: bits(g, w) for w in (NOBODY, *np.flatnonzero(self.work.classes == class_).tolist())}
            for g, class_ in enumerate(self.gold.classes)
        ]

        def total(partners: list[int]) -> int:
            frames = 0
            for mask in (
                *(options[g][w] for g, w in enumerate(partners)),
                *(m for w, m in enumerate(alone) if w not in partners),
            ):
                frames |= mask
            return frames.bit_count()

        best = start
        fewest = total(start)
        stack = [(list[int](), 0)]
        steps = 0
        while stack and fewest:
            if (steps := steps + 1) > _MOST_SEARCH_STEPS:
                self.is_exact = False
                break
            chosen, frames = stack.pop()
            if len(chosen) < len(options):
                for work, mask in options[len(chosen)].items():
                    if (work == NOBODY or work not in chosen) and (
                        frames | mask
                    ).bit_count() < fewest:
                        stack.append(([*chosen, work], frames | mask))
            elif (count := total(chosen)) < fewest:
                best = chosen
                fewest = count
        return best


def _assignment(saving: Floats) -> list[tuple[int, int]]:
    if 1 in saving.shape:  # The usual case, and scipy takes half a second to import.
        return [divmod(int(saving.argmax()), saving.shape[1])]
    from scipy.optimize import linear_sum_assignment

    return list(zip(*linear_sum_assignment(saving, maximize=True), strict=True))
