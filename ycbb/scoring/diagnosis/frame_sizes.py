"""Whether one way of reading the coordinates serves the videos of every frame size."""

from collections.abc import Iterator

import numpy as np

from ycbb.core.arrays import Floats
from ycbb.core.geometry import iou, scaled
from ycbb.core.grouping import group_rows
from ycbb.scoring.diagnosis.skill import Matched
from ycbb.scoring.reading.coordinates import Coordinates, KeptShape

_VIDEO_WIDTHS = (320, 426, 480, 540, 640, 720, 854, 960, 1080, 1280, 1440, 1920, 2560, 3840)
_LEAST_GAIN, _LEAST_Z = 0.02, 4.0
"""Many things are tried here, so each needs more than the usual evidence."""
_LEAST_OBJECTS, _LEAST_SHARE_OF_FIT = 8, 0.3
"""Frames of one shape, where so many objects should be hit, must fit this well beside all."""
_FAR_OUTSIDE, _MOST_OUTSIDE = 1.25, 0.1


def has_own_widths(matched: Matched, boxes: Floats, order: str) -> bool:
    """Whether the boxes fit better where each video may have had a width of its own.

    The objects of one video stand in like places, so even a blind box gains from that freedom. What
    the boxes of other videos gain by it is therefore taken off.
    """
    widths = (Coordinates(order, KeptShape(width)) for width in _VIDEO_WIDTHS)
    readings = np.stack([boxes, *map(matched.read_as, widths)])
    own = _by_video(matched, readings)
    more_hits = matched.hits(own) - matched.hits(boxes)
    if more_hits.mean() < _LEAST_GAIN:
        return False
    others = np.roll(readings, len(matched) // 2, axis=1)
    control = _by_video(matched, others)
    for measure in (matched.hits, matched.centre_skill):
        gain = measure(own) - measure(boxes)
        by_chance = measure(control) - measure(others[0])
        if min(matched.z(gain), matched.z(gain - by_chance)) < _LEAST_Z:
            return False
    return True


def _by_video(matched: Matched, readings: Floats) -> Floats:
    """For each object, the boxes of the reading that best suits its video's other objects."""
    fit = np.square(iou(readings, matched.own))
    of_video = np.stack([np.bincount(matched.video, each)[matched.video] for each in fit])
    of_object = np.stack([np.bincount(matched.track, each)[matched.track] for each in fit])
    chosen = np.argmax(np.round(of_video - of_object, 6), axis=0)
    return np.asarray(readings[chosen, np.arange(len(matched))])


def fits_every_frame(matched: Matched, boxes: Floats) -> bool:
    """Whether the boxes lie in their frames, and no further scaling helps any shape of frame."""
    if np.isnan(matched.size).any():
        return True
    if (boxes[:, 2:] > _FAR_OUTSIDE * matched.size).any(axis=1).mean() > _MOST_OUTSIDE:
        return False
    aspect = np.round(10 * matched.size[:, 0] / matched.size[:, 1]).astype(int)
    shape, first = group_rows(aspect)
    groups = [np.ones(len(matched), bool), *(shape == k for k in range(len(first)))]
    hits, skill = matched.hits(boxes), matched.centre_skill(boxes)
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
