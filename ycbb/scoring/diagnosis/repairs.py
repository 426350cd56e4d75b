"""Notice mistaken coordinates that no one setting mends, by trying the repair that each needs."""

from collections.abc import Iterator, Sequence

import numpy as np

from ycbb.core.arrays import Floats
from ycbb.core.geometry import iou, scaled, to_xywh
from ycbb.core.messages import option
from ycbb.scoring.diagnosis.mistakes import COORDINATES, Mistake
from ycbb.scoring.diagnosis.skill import Matched
from ycbb.scoring.reading.coordinates import ORDERS, Coordinates, KeptShape

STATE_SIZES = "give each row its frame's width and height, in columns of those names."
_VIDEO_WIDTHS = (320, 426, 480, 540, 640, 720, 854, 960, 1080, 1280, 1440, 1920, 2560, 3840)
_USUAL = (
    *(Coordinates(order) for order in ORDERS),
    Coordinates(extent=(1, 1)),
    Coordinates(extent=(1000, 1000)),
)
_LEAST_GAIN = 0.02
_LEAST_Z = 4.0
"""Many things are tried for each video, so they need more than the usual evidence."""
_LEAST_OBJECTS_FOR_A_FORMULA = 40
_LEAST_RATIO_OF_A_FORMULA = 2
_SHARES_KEPT = 0.5, 0.3, 0.2, 0.2, 0.2

_SQUASHED = Mistake(
    COORDINATES,
    "the boxes look squashed, as when a frame is padded to a square and that square is then taken "
    "for the picture",
    "Scale both x and y by the frame's longer side where they are made, or multiply each y by "
    "width / height.",
)
_SIDES_EXCHANGED = Mistake(
    COORDINATES,
    "the boxes look scaled with the frame's width and height exchanged",
    "Scale x by the width and y by the height. Many libraries take a size as (height, width).",
)
_CORNERS_AS_SIZES = Mistake(
    COORDINATES,
    "the boxes seem to have their far corner where this format has a width and a height",
    "Write each box as x, y, width, height.",
)
_MIXED = Mistake(
    COORDINATES,
    "the boxes of some videos look written in other coordinates than the rest",
    "Score the files or processes that they came from one at a time, to find which.",
)
_UNKNOWN = Mistake(
    COORDINATES,
    "the boxes follow the true ones, but in coordinates that ycbb has no setting for",
    "Write each as left, top, right, bottom, in pixels from the frame's top left corner.",
)


def beyond_options(matched: Matched, given: Coordinates, best: Coordinates) -> Mistake | None:
    """The mistake whose repair fits best, of those that fit better than the `best` setting."""
    before = matched.read_as(given)
    after = matched.read_as(best)
    to_beat = matched.fit(after).mean() + 1e-6
    found = None
    for mistake, boxes in _repairs(matched, given, best, before, after):
        if (fit := matched.fit(boxes).mean()) > to_beat:
            found = mistake
            to_beat = fit
    if found is None and _follow_a_formula(matched, after):
        return _UNKNOWN
    return found


def _repairs(
    matched: Matched, given: Coordinates, best: Coordinates, before: Floats, after: Floats
) -> Iterator[tuple[Mistake, Floats]]:
    """Each repair that there is evidence for, with the boxes that it gives."""
    size = matched.size
    for mistake, boxes in (
        (_SQUASHED, scaled(before, size.max(axis=1, keepdims=True) / size)),
        (_SIDES_EXCHANGED, scaled(before, size / size[:, ::-1])),
        (_CORNERS_AS_SIZES, to_xywh(before)),
    ):
        if matched.fits_better(before, boxes):
            yield mistake, boxes
    if isinstance(best.extent, str):
        return
    if np.abs(matched.written).max() > 2 and not given.is_native:
        widths = [Coordinates(best.order, KeptShape(width)) for width in _VIDEO_WIDTHS]
        if (by_width := _chosen_by_video(matched, after, widths)) is not None:
            yield _own_sizes(best.order), by_width
    if (by_convention := _chosen_by_video(matched, after, _USUAL)) is not None:
        yield _MIXED, by_convention


def _own_sizes(order: str) -> Mistake:
    native = Coordinates(order, is_native=True)
    advice = option("coordinates", str(native)) + " with " + option("videos")
    cause = "the boxes look made for frames whose size differs from video to video"
    return Mistake(COORDINATES, cause, "Give " + advice + f", or {STATE_SIZES}")


def _chosen_by_video(
    matched: Matched, boxes: Floats, choices: Sequence[Coordinates]
) -> Floats | None:
    """The boxes where each video may take one of the choices, if they then fit clearly better.

    The objects of one video stand in like places, so even a blind box gains from that freedom. What
    the boxes of other videos gain by it is therefore taken off.
    """
    readings = np.stack([boxes, *map(matched.read_as, choices)])
    own = _best_for_other_objects(matched, readings)
    if (matched.hits(own) - matched.hits(boxes)).mean() < _LEAST_GAIN:
        return None
    others = np.roll(readings, len(matched) // 2, axis=1)
    control = _best_for_other_objects(matched, others)
    for measure in (matched.hits, matched.centre_skill):
        gain = measure(own) - measure(boxes)
        by_chance = measure(control) - measure(others[0])
        if min(matched.z(gain), matched.z(gain - by_chance)) < _LEAST_Z:
            return None
    return own


def _best_for_other_objects(matched: Matched, readings: Floats) -> Floats:
    """Give each object the boxes of the reading that best suits its video's other objects."""
    fit = np.square(iou(readings, matched.own))
    of_video = np.stack([np.bincount(matched.video, each)[matched.video] for each in fit])
    of_object = np.stack([np.bincount(matched.track, each)[matched.track] for each in fit])
    chosen = np.argmax(np.round(of_video - of_object, 6), axis=0)
    return np.asarray(readings[chosen, np.arange(len(matched))])


def _follow_a_formula(matched: Matched, boxes: Floats) -> bool:
    """Whether some linear map of the four numbers fits far better, as with y counted upwards."""
    if len(set(matched.track)) < _LEAST_OBJECTS_FOR_A_FORMULA or np.isnan(matched.size).any():
        return False
    hits_before = matched.hits(boxes).mean()
    if _LEAST_RATIO_OF_A_FORMULA * hits_before >= 1:
        return False
    frame = np.tile(matched.size, 2)
    for numbers in (matched.written, matched.written / frame):
        terms = np.column_stack([numbers.clip(-1e6, 1e6), np.ones(len(numbers))])
        mapped = _fitted_to_nearest(terms, matched.own / frame) * frame
        hits = matched.hits(mapped).mean()
        is_far_better = hits > _LEAST_RATIO_OF_A_FORMULA * hits_before + _LEAST_GAIN
        skills = (matched.overlap_skill, matched.centre_skill)
        if is_far_better and all(matched.gains_skill(each, boxes, mapped) for each in skills):
            return True
    return False


def _fitted_to_nearest(terms: Floats, wanted: Floats) -> Floats:
    """Least squares on ever fewer rows, since a weak model's other boxes would flatten the map."""
    mapped = terms @ np.linalg.lstsq(terms, wanted)[0]
    for share in _SHARES_KEPT:
        error = np.abs(mapped - wanted).sum(axis=1)
        rows = error <= np.quantile(error, share)
        mapped = terms @ np.linalg.lstsq(terms[rows], wanted[rows])[0]
    return np.asarray(mapped)
