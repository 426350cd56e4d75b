"""The kinds of numpy column, and their conversion to and from Python values."""

import math
from collections.abc import Iterable, Mapping
from itertools import repeat
from operator import is_not
from typing import Any, TypeAlias

import numpy as np

# The names document; numpy's stubs cannot follow a dtype through arithmetic.
Ints: TypeAlias = np.ndarray[Any, np.dtype[Any]]
Floats: TypeAlias = np.ndarray[Any, np.dtype[Any]]
Bools: TypeAlias = np.ndarray[Any, np.dtype[Any]]
Objects: TypeAlias = np.ndarray[Any, np.dtype[Any]]
Column: TypeAlias = tuple[Objects, Ints]
"""The values of some table, and the row of it that each row of a flat table shows; -1 is blank."""


def spread(columns: Mapping[str, Column]) -> dict[str, Objects]:
    """A cell for each row of the flat table."""
    return {
        name: values[rows]
        if rows.min(initial=0) >= 0
        else take_or(values.astype(object), rows, None)
        for name, (values, rows) in columns.items()
    }


def objects(values: Iterable[object]) -> Objects:
    """One cell for each value, even where the values are lists."""
    return np.fromiter(values, dtype=object)


def present(column: Floats | Objects) -> Bools:
    """Mark where a column is known: not None, and not NaN."""
    if column.dtype == object:
        return np.fromiter(map(is_not, column.tolist(), repeat(None)), bool, len(column))
    return np.asarray(~np.isnan(column))


def take_or(column: Ints, rows: Ints, fill: object) -> Ints:
    """The values at `rows`, and `fill` where a row is -1."""
    return np.concatenate([column, np.full((1, *column.shape[1:]), fill, column.dtype)])[rows]


def plain_number(value: float) -> int | float | None:
    """Return a number as JSON should show it: whole ones without a point, and NaN as None."""
    if not math.isfinite(value):
        return None
    return int(value) if value == int(value) and abs(value) < 2**53 else float(value)


def plain_numbers(column: Floats) -> Objects:
    """`plain_number` for a whole array."""
    cells = column.astype(object)
    whole = (column == np.floor(column)) & (np.abs(column) < 2**53)
    cells[whole] = column[whole].astype(np.int64)
    cells[~np.isfinite(column)] = None
    return cells


def ratio(top: Floats, bottom: Floats) -> Floats:
    """Elementwise division, with NaN where there is nothing to divide by."""
    return np.asarray(top / np.where(bottom == 0, np.nan, bottom))


def as_array(values: Any) -> Floats:
    """Convert to floats, even from a torch tensor on any device and of any precision."""
    if hasattr(values, "detach"):
        values = values.detach().cpu()
        values = values.double() if values.is_floating_point() else values
    return np.asarray(values)
