"""Arithmetic on boxes whose last axis is `xyxy`. Width is `xbr - xtl`, with no +1."""

import numpy as np

from ycbb.core.arrays import Bools, Floats

CORNERS = ("xtl", "ytl", "xbr", "ybr")


def iou(a: Floats, b: Floats, pad: float = 0) -> Floats:
    """Intersection over union, in the boxes' own precision; `pad` is added to each side length.

    An inverted, empty or non-finite box gives 0. The order of operations is the official
    script's, which decides float32 results at the threshold.
    """
    with np.errstate(all="ignore"):
        width = np.minimum(a[..., 2], b[..., 2]) - np.maximum(a[..., 0], b[..., 0]) + pad
        height = np.minimum(a[..., 3], b[..., 3]) - np.maximum(a[..., 1], b[..., 1]) + pad
        shared = np.maximum(width, 0) * np.maximum(height, 0)
        return np.asarray(np.fmax(shared / (area(a, pad) + area(b, pad) - shared), 0))


def area(xyxy: Floats, pad: float = 0) -> Floats:
    return np.asarray((xyxy[..., 2] - xyxy[..., 0] + pad) * (xyxy[..., 3] - xyxy[..., 1] + pad))


def has_area(xyxy: Floats) -> Bools:
    return np.asarray((xyxy[..., 2] > xyxy[..., 0]) & (xyxy[..., 3] > xyxy[..., 1]))


def is_finite(xyxy: Floats) -> Bools:
    finite = np.isfinite(xyxy)
    return np.asarray(finite[..., 0] & finite[..., 1] & finite[..., 2] & finite[..., 3])


def centre_inside(pointer: Floats, target: Floats) -> Bools:
    with np.errstate(all="ignore"):
        x = (pointer[..., 0] + pointer[..., 2]) / 2
        y = (pointer[..., 1] + pointer[..., 3]) / 2
    across = (target[..., 0] <= x) & (x <= target[..., 2])
    return np.asarray(across & (target[..., 1] <= y) & (y <= target[..., 3]))


def past_edge(xyxy: Floats, size: Floats) -> Bools:
    """Whether a box leaves its frame of `size` (width, height), as far as that is known."""
    return np.asarray((xyxy[..., :2] < 0).any(-1) | (xyxy[..., 2:] > size).any(-1))


def scaled(xyxy: Floats, factor: Floats) -> Floats:
    """`factor` has a last axis of (x, y)."""
    return np.asarray(xyxy * np.concatenate([factor, factor], axis=-1))


def from_xywh(xywh: Floats) -> Floats:
    return np.concatenate([xywh[..., :2], xywh[..., :2] + xywh[..., 2:]], axis=-1)


def to_xywh(xyxy: Floats) -> Floats:
    return np.concatenate([xyxy[..., :2], xyxy[..., 2:] - xyxy[..., :2]], axis=-1)


def are_fractions(xyxy: Floats) -> bool:
    """Whether all the corners lie from 0 to 1, give or take a model's overshoot."""
    known = xyxy[~np.isnan(xyxy) & (xyxy != -1)] if not (xyxy[:1] > 2).any() else xyxy[:1]
    return bool(known.size and np.abs(known - 0.5).max() <= 0.6 and (known % 1).any())
