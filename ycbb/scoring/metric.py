"""Scoring batch by batch, in one process or under torchrun."""

import sys
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ycbb.core.arrays import as_array
from ycbb.core.dataset import Dataset
from ycbb.core.errors import InputError
from ycbb.formats.inputs import Data
from ycbb.scoring.reading.options import Reading, ReadingOptions
from ycbb.scoring.score import Score
from ycbb.scoring.scorer import Scorer
from ycbb.scoring.submission import in_layout_of


class Metric:
    """Collects boxes in any order. It takes `Scorer`'s options, and those for reading them."""

    def __init__(self, reference: Data | Scorer | None = None, **options: Any) -> None:
        names = [*ReadingOptions.__annotations__, "videos"]
        self._reading = {name: options.pop(name) for name in names if name in options}
        Reading.parse(**self._reading)  # A wrong value is refused before the epoch, not after it.
        if isinstance(reference, Scorer) and options:
            raise TypeError(f"a Scorer has its own {', '.join(options)}")
        self.scorer = reference if isinstance(reference, Scorer) else Scorer(reference, **options)
        self._slots = int(self.scorer._targets.reference.track_length.sum())
        self.reset()

    def reset(self) -> None:
        self._boxes = np.full((self._slots, 4), np.nan)
        self._is_given = np.zeros(self._slots, bool)

    def update(self, rows: ArrayLike, boxes: ArrayLike) -> None:
        """A box for each row number of `Scorer.queries()`. The row -1 is padding.

        A row that comes again, as from a padded sampler, counts once, with its latest box.
        """
        numbers = as_array(rows)
        xyxy = as_array(boxes)
        if xyxy.shape != (*numbers.shape, 4) or (numbers.size and numbers.dtype.kind not in "iu"):
            raise InputError(
                f"expected whole numbers and a box for each, but got {numbers.dtype} of shape "
                f"{numbers.shape} and boxes of shape {xyxy.shape}"
            )
        if ((numbers < -1) | (numbers >= self._slots)).any():
            raise InputError(f"rows must be from 0 to {self._slots - 1:,}, or -1 for padding")
        used = numbers[numbers >= 0].astype(np.int64)
        self._boxes[used] = xyxy[numbers >= 0]
        self._is_given[used] = True

    def compute(self, **options: Any) -> Score:
        """The score with its warnings. The options are those of `Scorer.score`, such as `ci`.

        Under torchrun every process must call it, and each gets the score of all.
        """
        return self.scorer.score(self._gathered(), **self._reading | options)

    @property
    def dataset(self) -> Dataset:
        """The boxes so far, in the reference's pixels, for `save` or `submit`.

        Under torchrun every process must read it, and each gets the boxes of all.
        """
        targets = self.scorer._targets
        reading = Reading.parse(**self._reading)
        given = self.scorer._loaded(self._gathered(), reading)
        return reading.paired(targets.reference, given, targets.vocabulary).predictions

    def _gathered(self) -> Dataset:
        shares = _from_all_ranks((np.flatnonzero(self._is_given), self._boxes[self._is_given]))
        boxes = np.full((self._slots, 4), np.nan)
        for rows, own in reversed(shares):
            boxes[rows] = own
        return in_layout_of(self.scorer._targets.reference, boxes)


def _from_all_ranks(value: Any) -> list[Any]:
    """Gather it from every process under torchrun, in the order of their ranks."""
    distributed = sys.modules.get("torch.distributed")
    if not (distributed and distributed.is_available() and distributed.is_initialized()):
        return [value]
    values = [None] * distributed.get_world_size()
    distributed.all_gather_object(values, value)
    return values
