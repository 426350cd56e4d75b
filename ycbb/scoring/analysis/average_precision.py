"""COCO's AP, by hotcoco. Frames are images, and an occluded reference box is a crowd region."""

from typing import NamedTuple

import numpy as np

from ycbb.core.arrays import Floats, Ints, take_or
from ycbb.core.dataset import Dataset, frame_keys
from ycbb.core.errors import InputError
from ycbb.core.geometry import area, to_xywh
from ycbb.core.tables import Boxes
from ycbb.scoring.pairing import Pairing

_THRESHOLDS = 10


class _Side(NamedTuple):
    image: Ints
    class_: Ints
    boxes: Boxes


def has_scores(predictions: Dataset) -> bool:
    return bool(
        predictions.visible.any()
        and not np.isnan(predictions.boxes.score[predictions.visible]).any()
    )


def average_precision(pairing: Pairing) -> dict[str, float]:
    reference = pairing.reference
    predictions = pairing.predictions
    if not has_scores(predictions):
        cause = "AP ranks boxes by confidence, and not every predicted box has a score"
        raise InputError(cause, file=predictions.origin.file, remedy="Add a `score` to each.")
    true_class = pairing.reference_class[reference.boxes.track]
    class_ = pairing.class_[predictions.boxes.track]
    segment = pairing.segment[predictions.boxes.track]
    in_split = predictions.boxes.frame < take_or(reference.segments.frames, segment, 0)
    true_rows = np.flatnonzero(reference.in_view)
    rows = np.flatnonzero(predictions.visible & in_split & np.isin(class_, true_class))
    true_boxes = reference.boxes.take(true_rows)
    boxes = predictions.boxes.take(rows)
    keys = frame_keys(reference.box_segment[true_rows], true_boxes.frame)
    _, image = np.unique(
        np.append(keys, frame_keys(segment[rows], boxes.frame)), return_inverse=True
    )
    by_threshold = np.zeros(_THRESHOLDS)
    if len(rows):
        precision = _precision(
            _Side(image[: len(keys)], true_class[true_rows], true_boxes),
            _Side(image[len(keys) :], class_[rows], boxes),
            np.unique(true_class[reference.visible]).tolist(),
        )
        by_threshold = precision.mean(axis=(1, 2))
    return {
        "ap": float(by_threshold.mean()),
        "ap50": float(by_threshold[0]),
        "ap75": float(by_threshold[5]),
    }


def _precision(truth: _Side, found: _Side, classes: list[int]) -> Floats:
    """Return the precision at each (IoU threshold, recall level, class)."""
    from hotcoco import COCO, COCOeval

    images = [{"id": k} for k in range(max(truth.image.max(), found.image.max()) + 1)]
    categories = [{"id": k, "name": str(k)} for k in np.unique(truth.class_).tolist()]
    reference = COCO.from_arrays(
        images,
        categories,
        truth.image,
        truth.class_,
        to_xywh(truth.boxes.xyxy),
        area=np.abs(area(truth.boxes.xyxy)),
        iscrowd=truth.boxes.occluded,
    )
    # A box that is inside out overlaps nothing, but a negative area would leave it uncounted.
    xywh = to_xywh(found.boxes.xyxy)
    xywh[:, 2:] = xywh[:, 2:].clip(0)
    results = np.column_stack([found.image, xywh, found.boxes.score, found.class_])
    evaluation = COCOeval(reference, reference.load_res(results), "bbox")
    evaluation.params.cat_ids = classes
    evaluation.params.area_rng = [[0, np.inf]]
    evaluation.params.max_dets = [100]
    evaluation.evaluate()
    evaluation.accumulate()
    assert evaluation.eval
    return np.asarray(evaluation.eval["precision"])[:, :, :, 0, 0]
