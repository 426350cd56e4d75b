"""Notice predictions in another convention, by trying each on a sample. No score is changed.

A higher score is no evidence by itself: cooking objects are large and central, so any reading
that enlarges a box scores better. What counts is *skill*: how much better the boxes fit their own
objects than they fit objects of the same class in other videos. A blind box has none, however read.
"""

import numpy as np
from msgspec import Struct
from msgspec.structs import replace

from ycbb.core.arrays import Floats, Ints
from ycbb.core.geometry import has_area, iou, is_finite, scaled
from ycbb.core.grouping import rank_in_group
from ycbb.core.scaling import scale_between
from ycbb.scoring.outcomes import predicted_boxes
from ycbb.scoring.pairing import Pairing
from ycbb.scoring.reading.coordinates import ORDERS, Coordinates, stated_scales
from ycbb.scoring.targets import Targets

_TIMING_SAMPLE, _VERDICT_SAMPLE, _RANKING_SAMPLE = 8000, 3000, 500
_COMMON_SIZES = (
    (1280, 720),
    (1920, 1080),
    (640, 360),
    (640, 480),
    (854, 480),
    (1000, 1000),
    *((n, n) for n in (224, 256, 299, 384, 448, 512, 640)),
)
# A mistake in convention costs far more than these; chance and mild bias gain less.
_LEAST_GAIN, _LEAST_RATIO, _LEAST_Z = 0.04, 1.5, 3.0
_LEAST_SHIFT_Z = 4.5
_EXACT_IOU = 0.95
_CENTRE_SIDES = 0.15
"""How far apart two centres may be, in sides of the box, and still mostly agree."""


class _Sample(Struct, frozen=True, eq=False):
    written: Floats
    size: Floats
    stated_scale: Floats | None
    track: Ints
    own: Floats
    stranger: Floats
    """Another object's box, moved into this frame."""

    @classmethod
    def of(cls, targets: Targets, rows: Ints, written: Floats, scale: Floats | None) -> "_Sample":
        own, size = targets.xyxy.take(rows, axis=0), targets.size.take(rows, axis=0)
        other = _strangers(targets.class_[rows], targets.video[rows])
        stranger = scaled(own[other], scale_between(size[other], size))
        by_row = None if scale is None else scale[targets.segment[rows]]
        return cls(written, size, by_row, targets.track[rows], own, stranger)

    def read_as(self, convention: Coordinates) -> Floats:
        return convention.to_pixels(self.written, self.size, self.stated_scale)

    def overlap_skill(self, boxes: Floats, own_weight: float = 1) -> Floats:
        own, stranger = np.square(np.square(iou(boxes, np.stack([self.own, self.stranger]))))
        return np.asarray(own_weight * own - stranger)

    def centre_skill(self, boxes: Floats) -> Floats:
        return np.asarray(_closeness(boxes, self.own) - _closeness(boxes, self.stranger))

    def is_clear_gain(self, before: Floats, after: Floats) -> bool:
        """The frames of one object rise and fall together, so objects are the trials."""
        by_object = np.bincount(self.track, after - before)
        return bool(after.mean() >= _LEAST_RATIO * before.mean()) and _z(by_object) >= _LEAST_Z


def likely_convention(targets: Targets, pairing: Pairing, given: Coordinates) -> Coordinates:
    """The convention that fits best, or else `given`. `pairing` has the boxes as written."""
    partner = pairing.by_class[targets.track]
    rows = _thinned(np.flatnonzero(partner >= 0), _VERDICT_SAMPLE)
    written = predicted_boxes(pairing, pairing.boxes_for(partner[rows], targets.frame[rows]))
    if not (known := is_finite(written)).any():
        return given
    rows, written = rows[known], written[known]
    scale = stated_scales(pairing.predictions, targets.reference)
    few = _Sample.of(
        targets, _thinned(rows, _RANKING_SAMPLE), _thinned(written, _RANKING_SAMPLE), scale
    )
    stated = {(int(w), int(h)) for w, h in pairing.predictions.videos.size if w >= 1 and h >= 1}
    sizes = [*_COMMON_SIZES, *(stated if len(stated) == 1 else ())]
    found = _best_geometry(few, _Sample.of(targets, rows, written, scale), given, sizes)
    return replace(found, frame_offset=given.frame_offset + _lag(targets, pairing, found, scale))


def _thinned(rows: Ints, most: int) -> Ints:
    return rows[:: max(len(rows) // most, 1)]


def _lag(targets: Targets, pairing: Pairing, convention: Coordinates, scale: Floats | None) -> int:
    """1 or -1 where the boxes make their objects' moves a frame early or late.

    Moves are compared, and not places: a smoothed or held box trails its object in all honesty.
    """
    partner, moves = pairing.by_class[targets.track], np.diff(_centres(targets.xyxy))
    is_step = (np.diff(targets.track) == 0) & (np.diff(targets.frame) == 1) & (partner[1:] >= 0)
    rows = _thinned(np.flatnonzero(is_step & (np.abs(moves) > 1)), _TIMING_SAMPLE)
    size, move = targets.size.take(rows, axis=0), moves[rows]
    scale = None if scale is None else scale[targets.segment[rows]]
    boxes = (
        predicted_boxes(pairing, pairing.boxes_for(partner[rows], targets.frame[rows] + step))
        for step in range(-1, 3)
    )
    with np.errstate(all="ignore"):
        made = np.diff(
            [_centres(convention.to_pixels(each, size, scale)) for each in boxes], axis=0
        )
        # 1 for the same move, and near 0 for one of another size or direction.
        alike = (made * move.conj()).real / np.maximum(np.abs(made), np.abs(move)) ** 2
    early, on_time, late = np.nan_to_num(alike)
    for offset, moved in ((1, early), (-1, late)):
        if moved.sum() >= _LEAST_RATIO * on_time.sum() and (
            min(_z(moved), _z(moved - on_time)) >= _LEAST_SHIFT_Z
        ):
            return offset
    return 0


def _centres(xyxy: Floats) -> Floats:
    """As complex numbers, x + iy."""
    with np.errstate(all="ignore"):
        return np.asarray((xyxy[:, 0] + xyxy[:, 2]) / 2 + (xyxy[:, 1] + xyxy[:, 3]) * 0.5j)


def _best_geometry(
    few: _Sample, many: _Sample, given: Coordinates, sizes: list[tuple[int, int]]
) -> Coordinates:
    values = np.sort(np.abs(many.written).max(axis=1))
    reach = values[int(0.9 * (len(values) - 1))]
    extents = [None, *(size for size in sizes if 0.4 * max(size) <= reach <= 1.3 * max(size))]
    if 0 < reach <= 2 < np.abs(many.own).max(axis=1).mean():
        # The values alone tell the range here, and whether they can be corners.
        extents, given = [(1, 1)], replace(given, extent=(1, 1))
        if given.order == "xyxy" and has_area(many.written).mean() < 0.9:
            given = replace(given, order="xywh")

    def fit(convention: Coordinates) -> float:
        boxes = few.read_as(convention)
        return float(few.overlap_skill(boxes, own_weight=2).mean())

    options = [replace(given, order=o, extent=extent) for extent in extents for o in ORDERS]
    if many.stated_scale is not None:
        options += [replace(given, order=o, extent=None, is_literal=True) for o in ORDERS]
    best = max([given, *options], key=fit)
    before, after = many.read_as(given), many.read_as(best)
    was, now = iou(before, many.own), iou(after, many.own)
    if (now > 0.5).mean() - (was > 0.5).mean() < _LEAST_GAIN:
        return given
    # Too few objects can show no skill, but they do not all fit exactly by chance.
    is_exact = now.mean() > _EXACT_IOU
    has_skill = all(
        many.is_clear_gain(skill(before), skill(after))
        for skill in (many.overlap_skill, many.centre_skill)
    )
    return best if is_exact or has_skill else given


def _strangers(class_: Ints, video: Ints) -> Ints:
    """For each row, one far from it: of its class where another video has that."""
    order, count = np.argsort(class_, kind="stable"), np.bincount(class_)
    start, own_count = (np.cumsum(count) - count)[class_], count[class_]
    of_class = order[start + (rank_in_group(class_) + own_count // 2) % own_count]
    anywhere = np.roll(np.arange(len(video)), len(video) // 2)
    return np.where(video[of_class] != video, of_class, anywhere)


def _closeness(predicted: Floats, reference: Floats) -> Floats:
    """1 where the centres coincide, whatever the sizes."""
    with np.errstate(all="ignore"):
        x, y = (
            (predicted[:, k] + predicted[:, k + 2] - reference[:, k] - reference[:, k + 2])
            / (2 * (reference[:, k + 2] - reference[:, k]))
            for k in (0, 1)
        )
        return np.asarray(np.nan_to_num(np.exp(-(x * x + y * y) / _CENTRE_SIDES**2)))


def _z(gain: Floats) -> float:
    """The sum of paired gains, in the standard deviations that it would have by chance."""
    return float(gain.sum() / max(float(gain @ gain) ** 0.5, 1e-9))


def describe(found: Coordinates, given: Coordinates) -> str:
    ranges = {(1, 1): "normalised to 0-1", (1000, 1000): "normalised to 0-1000"}
    orders = {
        "xywh": "like x, y, width, height",
        "cxcywh": "like centre, width, height",
        "yxyx": "written with x and y swapped",
    }
    words = []
    if str(found) != str(given):
        if isinstance(found.extent, tuple):
            width, height = found.extent
            words.append(ranges.get(found.extent, f"made for a {width} x {height} frame"))
        if found.order in orders:
            words.append(orders[found.order])
        if found.is_literal != given.is_literal:
            words.append("made for the reference's frame, and not for the size that they state")
        words = words or ["like plain pixels"]
    if found.frame_offset != given.frame_offset:
        words.append("a frame out of step")
    return " and ".join(words)
