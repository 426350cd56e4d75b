"""Notice boxes in other coordinates, by trying each convention on some of them."""

from collections.abc import Iterator

import numpy as np
from msgspec.structs import replace

from ycbb.core.arrays import Floats
from ycbb.core.geometry import centre_inside, has_area, iou, scaled
from ycbb.core.grouping import group_rows
from ycbb.core.messages import option
from ycbb.scoring.diagnosis.mistakes import COORDINATES, Mistake
from ycbb.scoring.diagnosis.repairs import STATE_SIZES, beyond_options
from ycbb.scoring.diagnosis.skill import LEAST_GAIN, Matched, thinned
from ycbb.scoring.reading.coordinates import (
    CROP,
    LETTERBOX,
    ORDERS,
    WIDE,
    Coordinates,
    Extent,
    KeptShape,
)
from ycbb.scoring.reading.options import Reading

_RANKING_ROWS = 300
_FINALISTS = 6
_SIZES = ((1280, 720), (1920, 1080), (640, 360), (640, 480), (854, 480), (720, 405))
_SIDES = (1, 224, 256, 299, 384, 448, 512, 640, 854, 1000, 1280, 1920)
_RARER_SIDES = (
    100,
    128,
    160,
    192,
    320,
    336,
    416,
    576,
    720,
    768,
    800,
    960,
    1024,
    1333,
    1600,
    2560,
    3840,
)
"""With these, any size is near enough to one that is tried for its own to be fitted."""
_LARGEST_CROP = 512
_RARER_Z = 2.0
_FITTED_Z = 4.0
_LEAST_LEAD = 1e-4
_FRACTIONS = (1, 1)
_LEAST_GAIN_OF_FRACTIONS = 0.1
_ORDER_WORDS = {
    "xywh": "like x, y, width, height",
    "cxcywh": "like centre, width, height",
    "yxyx": "written with x and y swapped",
}
_SHAPE_WORDS = {
    WIDE: "{} wide that kept their shape",
    LETTERBOX: "padded to a square of side {}",
    CROP: "cropped to a central square of side {}",
}
_NAME_THE_FRAME = (
    "Give " + option("coordinates") + f" with the frame that the model saw, or {STATE_SIZES}"
)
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


def coordinate_mistake(
    matched: Matched, given: Reading, stated: list[tuple[int, int]] | None = None
) -> Mistake | None:
    """`stated` has the frame size that the predictions state for all their videos, if they do."""
    geometry = given.geometry
    before = matched.read_as(geometry)
    named = _best_convention(matched, given, stated or [])
    best = _with_fitted_size(matched, named)
    is_exact = best == named
    after = matched.read_as(best)
    if not matched.fits_better(before, after):
        if _are_fractions(matched, geometry) and (found := _fractions(matched, given)):
            return found
        best = geometry
        after = before

    if found := beyond_options(matched, geometry, best):
        return found
    if best == geometry:
        return None
    looks = describe(best, geometry)
    if not is_exact or not fits_every_frame(matched, after):
        cause = f"the boxes look roughly {looks}, but no usual setting fits them all"
        return Mistake(COORDINATES, cause, _NAME_THE_FRAME)
    meant = given.replace(coordinates=best)
    return Mistake.of_reading(COORDINATES, f"the boxes look {looks}", meant, given)


def other_frame_of_points(matched: Matched, given: Reading) -> Mistake | None:
    """Points show that their frame was another, but too roughly to name a setting."""
    reach = float(np.quantile(matched.written.max(axis=1), 0.9))
    frames = [Coordinates(extent=each) for each in _extents(matched, reach, _SIDES, [*_SIZES])]
    if not frames:
        return None
    best = max(frames, key=lambda each: matched.centre_skill(matched.read_as(each)).mean())
    before = matched.read_as(given.geometry)
    after = matched.read_as(best)
    gain = centre_inside(after, matched.own).mean() - centre_inside(before, matched.own).mean()
    if gain < LEAST_GAIN or not matched.gains_skill(matched.centre_skill, before, after):
        return None
    cause = f"the points look roughly {describe(best, given.geometry)}"
    return Mistake(COORDINATES, cause, _NAME_THE_FRAME)


def _with_fitted_size(matched: Matched, named: Coordinates) -> Coordinates:
    """The frame that the boxes themselves point to, if it fits clearly better than a usual one."""
    size = fitted_size(matched, named)
    if size is None:
        return named
    extents: list[Extent] = [KeptShape(size[0]), KeptShape(size[0], LETTERBOX), size]
    plain = Coordinates(named.order, frame_offset=named.frame_offset)
    fitted = _fittest(matched, matched, [replace(plain, extent=each) for each in extents])
    lead = matched.fit(matched.read_as(fitted)) - matched.fit(matched.read_as(named))
    return fitted if lead.mean() > _LEAST_LEAD and matched.z(lead) >= _FITTED_Z else named


def _best_convention(
    matched: Matched, reading: Reading, stated: list[tuple[int, int]]
) -> Coordinates:
    """Of two that fit alike, the earlier is taken. A rare size must fit clearly better."""
    given = reading.geometry
    reach = float(np.quantile(np.abs(matched.written).max(axis=1), 0.9))
    plain = Coordinates(frame_offset=given.frame_offset)
    bases = [plain]
    if matched.stated_scale is not None:
        # A protocol that ignores stated sizes must be told to use them.
        by_stated_size = replace(plain, is_native=given.is_native or reading.is_literal)
        bases = [by_stated_size, replace(plain, is_literal=True)]

    def in_each_order(extents: list[Extent]) -> list[Coordinates]:
        own = [replace(plain, extent=each) for each in extents]
        return [replace(each, order=order) for each in own for order in ORDERS]

    sizes = [*stated, *_SIZES]
    usual = [given, *(replace(each, order=order) for each in bases for order in ORDERS)]
    usual += in_each_order(list(_extents(matched, reach, _SIDES, sizes)))
    rarer = in_each_order(list(_extents(matched, reach, _RARER_SIDES, [])))
    few = matched.take(thinned(np.arange(len(matched)), _RANKING_ROWS))
    best = _fittest(few, matched, usual)
    rival = _fittest(few, matched, rarer or [best])
    lead = matched.fit(matched.read_as(rival)) - matched.fit(matched.read_as(best))
    is_clear = lead.mean() > _LEAST_LEAD and matched.z(lead) >= min(
        _RARER_Z, len(set(matched.track)) / 2
    )
    return rival if is_clear else best


def _extents(
    matched: Matched, reach: float, sides: tuple[int, ...], sizes: list[tuple[int, int]]
) -> Iterator[Extent]:
    """Yield the extents whose numbers run about as far as the predictions' do."""
    if np.isnan(matched.size).all():
        return

    def is_near(side: int) -> bool:
        return 0 < reach <= 2 if side == 1 else 0.4 * side <= reach <= 1.5 * side

    yield from (size for size in sizes if is_near(max(size)))
    for side in filter(is_near, sides):
        yield from ((side, side), KeptShape(side), KeptShape(side, LETTERBOX))
        if side <= _LARGEST_CROP:
            yield KeptShape(side, CROP)


def _fittest(few: Matched, many: Matched, conventions: list[Coordinates]) -> Coordinates:
    first_fits = few.fit(np.stack(list(map(few.read_as, conventions)))).mean(axis=1)
    places = np.sort(np.argsort(-first_fits.round(6), kind="stable")[:_FINALISTS])
    finalists: list[Coordinates] = [conventions[place] for place in places]
    return max(finalists, key=lambda each: round(many.fit(many.read_as(each)).mean(), 6))


def _are_fractions(matched: Matched, given: Coordinates) -> bool:
    is_in_range = matched.written.min() >= -0.1 and 0 < matched.written.max() <= 1.1
    return bool(is_in_range and given.range != _FRACTIONS and np.abs(matched.own).mean() > 2)


def _fractions(matched: Matched, given: Reading) -> Mistake | None:
    """Even blind fractions are a mistake. An untrained network's small numbers are no boxes."""
    order = given.coordinates.order
    if order == "xyxy" and has_area(matched.written).mean() < 0.9:
        order = "xywh"
    meant = Coordinates(order, _FRACTIONS, given.coordinates.frame_offset)
    boxes = matched.read_as(meant)
    if np.isnan(matched.size).all() and has_area(matched.written).mean() >= 0.9:
        return Mistake(
            COORDINATES,
            "the boxes run from 0 to 1, and the reference's are in pixels",
            "Add rwidth and rheight to the reference, and give "
            + option("coordinates", str(meant))
            + ".",
        )
    gain = matched.hits(boxes) - matched.hits(matched.read_as(given.geometry))
    is_inside = (boxes[:, 2:] <= 1.1 * matched.size).all(axis=1)
    if gain.mean() < _LEAST_GAIN_OF_FRACTIONS or is_inside.mean() < 0.9:
        return None
    cause = f"the boxes look {describe(meant, given.geometry)}"
    return Mistake.of_reading(COORDINATES, cause, given.replace(coordinates=meant), given)


def describe(found: Coordinates, given: Coordinates) -> str:
    """What predictions in these coordinates look like, to follow "the boxes look"."""
    words = []
    if found.extent == _FRACTIONS:
        words.append("normalised to 0-1")
    elif found.extent == (1000, 1000):
        words.append("normalised to 0-1000")
    elif isinstance(found.extent, tuple):
        words.append("made for a {} x {} frame".format(*found.extent))
    elif isinstance(found.extent, KeptShape):
        words.append("made for frames " + _SHAPE_WORDS[found.extent.fit].format(found.extent.side))
    elif found.is_native and not given.is_native:
        words.append("made for the frame size that they state, which this protocol ignores")
    elif found.is_literal and not given.is_literal:
        words.append("made for the reference's frame, and not for the size that they state")
    if found.order in _ORDER_WORDS:
        words.append(_ORDER_WORDS[found.order])
    return " and ".join(words) or "like plain pixels"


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
