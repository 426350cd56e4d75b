"""Which reference boxes count."""

import numpy as np

from ycbb.core.arrays import Bools
from ycbb.core.dataset import Dataset


def unflagged(reference: Dataset) -> Bools:
    return np.asarray(~reference.boxes.outside & ~reference.boxes.occluded)


def unflagged_and_drawn(reference: Dataset) -> Bools:
    """The official script also takes a left edge of -1 for no box."""
    return np.asarray(unflagged(reference) & (reference.boxes.xyxy[:, 0] != -1))
