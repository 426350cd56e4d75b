"""The shapes of many replies, packed as numbers. As objects they would take far more room."""

import math
from array import array
from collections.abc import Sequence
from functools import cached_property
from sys import intern

import numpy as np

from ycbb.core.arrays import Bools, Floats, Ints
from ycbb.core.limits import MAX_FRAME
from ycbb.formats.replies.shapes import Shape

_NO_BOX = Shape((math.nan,) * 4, None, "", False, None, None)


class ShapeTable:
    """A cell is one frame of one reply. An empty one gets a shape whose corners are NaN."""

    def __init__(self, keeps_labels: bool) -> None:
        self._keeps_labels = keeps_labels
        self._cells = array("i")
        self._corners = array("d")
        self._scores = array("d")
        self._named = array("b")
        self.labels: list[str] = []

    def add(self, reply: int, frame: int, shapes: Sequence[Shape]) -> None:
        distinct = len(set(shapes)) if len(shapes) > 1 else 1
        self._cells.extend((reply, min(max(frame, -1), 2 * MAX_FRAME), len(shapes) or 1, distinct))
        for shape in shapes or (_NO_BOX,):
            self._corners.extend(shape.corners)
            self._scores.append(math.nan if shape.score is None else shape.score)
            self._named.append(shape.is_named)
            if self._keeps_labels:
                self.labels.append(intern(shape.label or "object") if shapes else "")

    @cached_property
    def cells(self) -> Ints:
        """Four rows: each cell's reply, its frame, its shapes, and how many of those differ."""
        return np.frombuffer(self._cells, np.intc).reshape(-1, 4).T

    @cached_property
    def first(self) -> Ints:
        """Each cell's first shape."""
        return np.asarray(np.cumsum(self.cells[2]) - self.cells[2])

    @property
    def xyxy(self) -> Floats:
        return np.frombuffer(self._corners).reshape(-1, 4)

    @property
    def scores(self) -> Floats:
        return np.frombuffer(self._scores)

    @property
    def is_named(self) -> Bools:
        return np.frombuffer(self._named, bool)
