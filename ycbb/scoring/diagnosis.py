"""Notice predictions in another convention, by trying each on a sample. No score is changed."""

from dataclasses import replace

import numpy as np

from ycbb.arrays import Floats
from ycbb.geometry import iou, is_finite
from ycbb.scoring.coordinates import ORDERS, Coordinates
from ycbb.scoring.outcomes import predicted_boxes
from ycbb.scoring.pairing import Pairing
from ycbb.scoring.targets import Targets

_SAMPLE, _GEOMETRY_SAMPLE = 12_000, 2000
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
_LEAST_SHIFT_Z = 6.0


def likely_convention(targets: Targets, pairing: Pairing) -> Coordinates | None:
    """What else the predictions, as they now stand, seem to need."""
    partner = pairing.by_class[targets.track]
    sample = np.flatnonzero(partner >= 0)
    sample = sample[:: max(len(sample) // _SAMPLE, 1)]
    reference, size = targets.xyxy.take(sample, axis=0), targets.size.take(sample, axis=0)
    earlier, written, later = (
        predicted_boxes(pairing, pairing.boxes_for(partner[sample], targets.frame[sample] + step))
        for step in (-1, 0, 1)
    )
    known = np.flatnonzero(is_finite(written))
    if not len(known):
        return None
    known = known[:: max(len(known) // _GEOMETRY_SAMPLE, 1)]
    stated = {(int(w), int(h)) for w, h in pairing.predictions.videos.size if w >= 1 and h >= 1}
    sizes = [*_COMMON_SIZES, *(stated if len(stated) == 1 else ())]
    found = _best_geometry(reference[known], written[known], size[known], sizes)

    errors = [
        _centre_error(found.to_pixels(boxes, size), reference)
        for boxes in (earlier, written, later)
    ]
    for offset, moved, opposite in ((1, errors[0], errors[2]), (-1, errors[2], errors[0])):
        if _z(errors[1] - moved) > _LEAST_Z and _z(opposite - moved) > _LEAST_SHIFT_Z:
            found = replace(found, frame_offset=offset)
    return None if found == Coordinates() else found


def _centre_error(predicted: Floats, reference: Floats) -> Floats:
    """Squared, in box sides, and capped. A frame's motion shows here long before it does in IoU."""
    with np.errstate(all="ignore"):
        x, y = (
            (predicted[:, k] + predicted[:, k + 2] - reference[:, k] - reference[:, k + 2])
            / (2 * (reference[:, k + 2] - reference[:, k]))
            for k in (0, 1)
        )
        return np.asarray(np.minimum(x * x + y * y, 1))


def _z(gain: Floats) -> float:
    """The sum of paired gains, in the standard deviations that it would have by chance."""
    gain = gain[~np.isnan(gain)]
    return float(gain.sum() / max(float(gain @ gain) ** 0.5, 1e-9))


def _best_geometry(
    reference: Floats, written: Floats, size: Floats, sizes: list[tuple[int, int]]
) -> Coordinates:
    values = np.sort(np.abs(written).max(axis=1))
    typical_reach = values[int(0.9 * (len(values) - 1))]
    is_normalised = 0 < typical_reach <= 2 < np.abs(reference).max(axis=1).mean()
    extents: list[tuple[int, int] | None] = [(1, 1)]
    if not is_normalised:
        extents = [None, *(e for e in sizes if 0.4 * max(e) <= typical_reach <= 1.3 * max(e))]
    # Ranking needs fewer boxes than the verdict on the winner does.
    few = slice(None, None, max(len(written) // 300, 1))
    best = max(
        (Coordinates(order, extent) for extent in extents for order in ORDERS),
        key=lambda each: float(
            (iou(each.to_pixels(written[few], size[few]), reference[few]) ** 2).mean()
        ),
    )
    before, after = (
        iou(boxes, reference) > 0.5 for boxes in (written, best.to_pixels(written, size))
    )
    is_clear = is_clear_gain(before.mean(), after.mean()) and _z(after * 1.0 - before) >= _LEAST_Z
    return best if is_clear or is_normalised else Coordinates()


def is_clear_gain(before: float, after: float) -> bool:
    return after - before >= _LEAST_GAIN and after >= _LEAST_RATIO * before


def describe(found: Coordinates) -> str:
    ranges = {(1, 1): "normalised to 0-1", (1000, 1000): "normalised to 0-1000"}
    orders = {
        "xywh": "in x, y, width, height form",
        "cxcywh": "in centre, width, height form",
        "yxyx": "written with x and y swapped",
    }
    words = []
    if found.extent:
        words.append(
            ranges.get(found.extent, f"made for a {found.extent[0]} x {found.extent[1]} frame")
        )
    if found.order in orders:
        words.append(orders[found.order])
    if found.frame_offset:
        words.append("a frame out of step")
    return " and ".join(words)
