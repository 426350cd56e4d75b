"""Score an array that has one box for each of the reference's slots, and so needs no pairing."""

from typing import Any

import numpy as np

from ycbb.core.arrays import Floats
from ycbb.core.errors import InputError
from ycbb.core.geometry import CORNERS
from ycbb.core.messages import option
from ycbb.scoring.accuracy import summarise
from ycbb.scoring.diagnosis.conventions import coordinate_mistake
from ycbb.scoring.diagnosis.mistakes import refuse
from ycbb.scoring.diagnosis.skill import Matched
from ycbb.scoring.outcomes import judge_candidates, without_blanks
from ycbb.scoring.protocols.standard import ByClass
from ycbb.scoring.reading.options import Reading
from ycbb.scoring.score import Score
from ycbb.scoring.targets import Targets

_COLUMNS = (CORNERS, ("x1", "y1", "x2", "y2"), ("xmin", "ymin", "xmax", "ymax"))


def in_order_of_index(frame: Any) -> Floats:
    """A DataFrame's corners, in the order that its rows had in `queries()`."""
    index = np.asarray(frame.index)
    if index.dtype.kind not in "iu" or not np.array_equal(np.sort(index), np.arange(len(index))):
        raise InputError(
            "this DataFrame's index is not that of queries(), so its rows cannot be placed",
            remedy="Keep the index or the columns that name each row. If the rows are in their "
            "first order, give an array.",
        )
    named = (list(names) for names in _COLUMNS if set(names) <= set(frame.columns))
    columns = next(named, ["x", "y"] if set(frame.columns) == {"x", "y"} else frame.columns)
    return np.asarray(frame[columns].sort_index())


def score_slots(targets: Targets, values: Floats, reading: Reading) -> Score:
    reference = targets.reference
    hit = targets.protocol.hit
    slots = int(reference.track_length.sum())
    xyxy = hit.as_boxes(values, reference)
    if xyxy.shape != (slots, 4) or xyxy.dtype.kind not in "fiu":
        raise InputError(
            f"expected numbers of shape ({slots}, 4), but got {xyxy.dtype} of shape {xyxy.shape}",
            remedy="Give one box for each row of queries().",
        )
    found = targets.slot_candidates
    if hit.has_overlap and not reading.as_given:
        own = ByClass().among_slots(targets).box if found.target is not None else found.box
        rows = np.arange(len(targets))
        matched = Matched.of(targets, rows, lambda rows: without_blanks(xyxy[own[rows]] * 1.0))
        refuse(coordinate_mistake(matched, reading) if matched else None, None, reading)
    boxes = without_blanks(xyxy.take(found.box, axis=0))
    if reading.is_told:
        size = targets.size if found.target is None else targets.size[found.target]
        boxes = _in_pixels(targets, boxes, size, reading)
    return summarise(judge_candidates(targets, found, boxes), *reading.signature)


def _in_pixels(targets: Targets, boxes: Floats, size: Floats, reading: Reading) -> Floats:
    coordinates = reading.coordinates
    purpose = option("coordinates", str(coordinates))
    if coordinates.is_native:
        advice = "Fill in queries() and give that to `score`, with " + option("videos") + "."
        raise InputError("an array has no frame sizes for " + purpose, remedy=advice)
    if coordinates.extent:
        remedy = "Add rwidth and rheight to the reference."
        targets.reference.require_sizes(purpose, remedy, targets.segment)
    return coordinates.to_pixels(boxes, size)
