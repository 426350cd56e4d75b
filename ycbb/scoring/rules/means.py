"""How the classes' shares of hits are averaged. The last axis of each array is the class."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from ycbb.core.arrays import Floats


@dataclass(frozen=True)
class Mean:
    """Over the classes that have a trial."""

    is_pooled: ClassVar[bool] = False

    def __call__(self, hits: Floats, trials: Floats) -> Floats:
        shares = (hits / np.maximum(trials, 1)).sum(axis=-1, dtype=float)
        return np.asarray(shares / np.maximum(self.divisor(trials), 1))

    def divisor(self, trials: Floats) -> Floats | int:
        return np.asarray((trials > 0).sum(axis=-1))

    def signature(self, classes: int) -> str:
        return ""


class MeanOverAllClasses(Mean):
    """A class with no trial counts as 0."""

    def divisor(self, trials: Floats) -> int:
        return int(trials.shape[-1])

    def signature(self, classes: int) -> str:
        return f"divisor:{classes}"


class PooledMean(Mean):
    """Over all trials, whatever their class: the micro average."""

    is_pooled = True

    def __call__(self, hits: Floats, trials: Floats) -> Floats:
        total = np.maximum(trials.sum(axis=-1, dtype=float), 1)
        return np.asarray(hits.sum(axis=-1, dtype=float) / total)

    def signature(self, classes: int) -> str:
        return "mean:micro"
