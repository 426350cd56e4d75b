"""How the classes' shares of hits are averaged. The last axis of each array is the class."""

from dataclasses import dataclass

import numpy as np

from ycbb.core.arrays import Floats


@dataclass(frozen=True)
class Mean:
    """Over the classes that have a trial."""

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
