"""Where a video cuts from one shot to another, and which given box steers each frame."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np
from PIL import Image

from ycbb.core.arrays import Bools, Floats, Ints
from ycbb.core.grouping import best_rows

_LEAST_LIKENESS = 0.65
_LEAST_CHANGE = 0.05
_FAR_WEAKER = 10


def shots_of(pictures: Iterable[tuple[int, Image.Image]]) -> tuple[Ints, Ints]:
    """The frames that there are, and the shot of each. A quick camera move counts as a cut."""
    frames: list[int] = []
    cuts: list[bool] = []
    last = None
    for frame, picture in pictures:
        small = np.asarray(picture.resize((8, 8), Image.Resampling.BOX), float).ravel() / 255
        frames.append(frame)
        cuts.append(last is not None and _is_cut(last, small))
        last = small
    return np.array(frames, int), np.cumsum(cuts, dtype=int)


def _is_cut(before: Floats, after: Floats) -> bool:
    a = before - before.mean()
    b = after - after.mean()
    is_unlike = a @ b <= _LEAST_LIKENESS * np.linalg.norm(a) * np.linalg.norm(b)
    return bool(is_unlike and np.abs(before - after).mean() > _LEAST_CHANGE)


class Run(NamedTuple):
    """From a given box at `start` to `end`, both included, in either direction."""

    start: int
    end: int


def runs_from(given: Ints, has_box: Bools, shot: Ints) -> Iterator[Run]:
    """A frame goes with the nearer of the given boxes on either side, and first one of its shot.

    `given` are sorted places in `shot`. No run passes one that says that the object is not there.
    """
    starts = [-1, *given.tolist(), len(shot)]
    steers = [False, *has_box.tolist(), False]
    for before, after, forward, backward in zip(
        starts, starts[1:], steers, steers[1:], strict=False
    ):
        between = np.arange(before + 1, after)
        ahead = len(between) * forward
        if forward and backward:
            by_shot = (shot[between] == shot[before]) * 1 - (shot[between] == shot[after])
            is_nearer = between - before <= after - between
            ahead = int(np.where(by_shot == 0, is_nearer, by_shot > 0).sum())
        if ahead:
            yield Run(before, before + ahead)
        if backward and ahead < len(between):
            yield Run(after, before + ahead + 1)


def best_of_each_shot(scores: Floats, shot: Ints) -> Ints:
    """Places in `shot`. A frame without a box has the score NaN.

    A detector boxes something even in a shot that lacks the object, so a shot whose best is far
    weaker than the clip's gets no start. Scores below 0 are taken for logarithms or logits.
    """
    known = np.flatnonzero(~np.isnan(scores))
    best = known[best_rows(shot[known], scores[known])]
    top = scores[best].max(initial=-np.inf)
    is_logarithm = (scores[known] < 0).any()
    least = top - np.log(_FAR_WEAKER) if is_logarithm else top / _FAR_WEAKER
    return np.asarray(best[scores[best] >= least])
