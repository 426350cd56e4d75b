"""Whether one way of reading the coordinates serves the videos of every frame size."""

from collections.abc import Iterator

import numpy as np

from ycbb.core.arrays import Floats
from ycbb.core.geometry import iou, scaled
from ycbb.core.grouping import group_rows
from ycbb.scoring.diagnosis.skill import Matched
from ycbb.scoring.reading.coordinates import Coordinates

_ROUNDS = 3
_FOUND_IOU = 0.2
_SMALLEST_SIDE = 32
_LEAST_GAIN = 0.02
_LEAST_Z = 4.0
"""Many things are tried here, so each needs more than the usual evidence."""
_LEAST_OBJECTS = 8
_LEAST_SHARE_OF_FIT = 0.3
"""Frames of one shape, where so many objects should be hit, must fit this well beside all."""
_FAR_OUTSIDE = 1.25
_MOST_OUTSIDE = 0.1


def fitted_size(matched: Matched, near: Coordinates) -> tuple[int, int] | None:
    """The width and height that put the boxes' centres on their objects, given a rough reading."""
    written = matched.read_as(Coordinates(near.order, is_literal=True))
    with np.errstate(all="ignore"):
        by_box = _centres(written) / _centres(matched.own) * matched.size
    boxes = matched.read_as(near)
    for _ in range(_ROUNDS):
        is_found = (iou(boxes, matched.own) > _FOUND_IOU) & np.isfinite(by_box).all(axis=1)
        if len(set(matched.track[is_found])) < _LEAST_OBJECTS:
            return None
        width, height = np.median(by_box[is_found], axis=0).round().astype(int).tolist()
        if min(width, height) < _SMALLEST_SIDE:
            return None
        boxes = matched.read_as(Coordinates(near.order, (width, height)))
    return width, height


def _centres(xyxy: Floats) -> Floats:
    return np.asarray((xyxy[:, :2] + xyxy[:, 2:]) / 2)


def fits_every_frame(matched: Matched, boxes: Floats) -> bool:
    """Whether the boxes lie in their frames, and no further scaling helps any shape of frame."""
    if np.isnan(matched.size).any():
        return True
    if (boxes[:, 2:] > _FAR_OUTSIDE * matched.size).any(axis=1).mean() > _MOST_OUTSIDE:
        return False
    aspect = np.round(10 * matched.size[:, 0] / matched.size[:, 1]).astype(int)
    shape, first = group_rows(aspect)
    groups = [np.ones(len(matched), bool), *(shape == k for k in range(len(first)))]
    hits = matched.hits(boxes)
    skill = matched.centre_skill(boxes)
    fit = matched.overlap_skill(boxes)
    for rows in groups:
        has_enough = len(set(matched.track[rows])) * hits.mean() >= _LEAST_OBJECTS
        if has_enough and fit[rows].mean() < _LEAST_SHARE_OF_FIT * fit.mean():
            return False
    for nudged in _nudged(boxes, matched.size):
        more_hits = matched.hits(nudged) - hits
        more_skill = matched.centre_skill(nudged) - skill
        for rows in groups:
            if more_hits[rows].mean() >= _LEAST_GAIN and matched.z(more_skill * rows) >= _LEAST_Z:
                return False
    return True


def _nudged(boxes: Floats, size: Floats) -> Iterator[Floats]:
    """The boxes scaled from the frame's corner, and from its centre as a crop would scale them."""
    centre = np.tile(size / 2, 2)
    for axes in np.array([(1, 0), (0, 1), (1, 1)]):
        for factor in (0.75, 0.95, 1.05, 1.33):
            yield scaled(boxes, factor**axes)
        for factor in (0.75, 1.33):
            yield centre + scaled(boxes - centre, factor**axes)
