"""Group-by and join on integer columns, without pandas: its import outlasts a whole score."""

import itertools
from collections import defaultdict
from collections.abc import Hashable, Iterable
from typing import TypeVar

import numpy as np

from ycbb.core.arrays import Floats, Ints, ratio

AnyKey = TypeVar("AnyKey", bound=Hashable)


def factorize(values: Iterable[AnyKey]) -> tuple[Ints, list[AnyKey]]:
    """A code for each value, and the distinct values in order of first appearance."""
    codes: dict[AnyKey, int] = defaultdict(itertools.count().__next__)
    return np.fromiter(map(codes.__getitem__, values), np.int64), list(codes)


def group_rows(*columns: Ints) -> tuple[Ints, Ints]:
    """A group for each row, in sorted order of the columns, and the first row of each group."""
    key = np.zeros(len(columns[0]), np.int64)
    for column in columns if len(key) else ():
        low = int(column.min())
        high = int(column.max())
        if low < high:
            if (int(key.max()) + 1) * (high - low + 1) >= 2**62:
                key = np.unique(key, return_inverse=True)[1]
            key *= high - low + 1
            key += column
            key -= low
    # Files list their rows in runs, so only the first row of each run is sorted.
    starts = np.flatnonzero(np.concatenate([np.ones(min(len(key), 1), bool), key[1:] != key[:-1]]))
    lengths = np.concatenate([starts[1:], [len(key)]]) - starts
    if (key[starts[1:]] > key[starts[:-1]]).all():
        return np.arange(len(starts)).repeat(lengths), starts
    _, first, group = np.unique(key[starts], return_index=True, return_inverse=True)
    return np.repeat(group, lengths), starts[first]


def offsets(group: Ints, count: int) -> Ints:
    """Find where each group starts in a sorted column. The last entry is the end."""
    return np.searchsorted(group, np.arange(count + 1))


def rank_in_group(group: Ints) -> Ints:
    """0 for the first row of each group, 1 for the second, and so on."""
    order = np.argsort(group, kind="stable")
    rank = np.empty(len(group), np.int64)
    rank[order] = np.arange(len(group)) - np.searchsorted(group[order], group[order])
    return rank


def rank_by(group: Ints, values: Floats) -> Ints:
    """Rank each group's rows from the lowest value, with ties in the order of the rows."""
    order = np.argsort(values, kind="stable")
    rank = np.empty(len(group), np.int64)
    rank[order] = rank_in_group(group[order])
    return rank


def link_rows(*kind: Ints, frame: Ints, turn: Floats | None = None) -> tuple[Ints, Ints]:
    """Link rows that name no object: the k-th of a kind in each frame is in its k-th track.

    A frame's rows count in their order, or by `turn`. Returns what `group_rows` does.
    """
    cell, _ = group_rows(*kind, frame)
    return group_rows(*kind, rank_in_group(cell) if turn is None else rank_by(cell, turn))


def expand(counts: Ints) -> tuple[Ints, Ints]:
    """Turn counts (2, 3) into owners (0, 0, 1, 1, 1) and positions (0, 1, 0, 1, 2)."""
    owner = np.repeat(np.arange(len(counts)), counts)
    position = np.arange(len(owner))
    position -= np.repeat(np.cumsum(counts) - counts, counts)
    return owner, position


def find(sorted_keys: Ints, wanted: Ints) -> Ints:
    """The position of each wanted key, or -1."""
    if not len(sorted_keys):
        return np.full(len(wanted), -1)
    position = np.minimum(np.searchsorted(sorted_keys, wanted), len(sorted_keys) - 1)
    return np.where(sorted_keys[position] == wanted, position, -1)


def join(left: Ints, right: Ints) -> tuple[Ints, Ints]:
    """Every pair of rows with equal keys, in the order of the left rows."""
    order = np.argsort(right, kind="stable")
    first = np.searchsorted(right[order], left)
    row, position = expand(np.searchsorted(right[order], left, "right") - first)
    return row, order[first[row] + position]


def group_sum(group: Ints, values: Floats, count: int) -> Floats:
    return np.bincount(group, values, minlength=count).astype(float)


def group_mean(group: Ints, values: Floats, count: int) -> Floats:
    """NaN values are left out, and an empty group gives NaN."""
    known = ~np.isnan(values)
    return ratio(group_sum(group[known], values[known], count), group_sum(group, known, count))


def group_max(group: Ints, values: Floats, count: int, empty: float = 0) -> Floats:
    largest = np.full(count, empty, values.dtype)
    np.maximum.at(largest, group, values)
    return largest


def best_rows(group: Ints, values: Floats) -> Ints:
    """The row with the highest value in each group that has rows, in group order."""
    order = np.lexsort((-values, group))
    return np.asarray(order[np.diff(group[order], prepend=-1) != 0])
