"""COCO's AP, by pycocotools. Frames are images, and an occluded reference box is a crowd region."""

import contextlib
import io
from typing import Any

import numpy as np

from ycbb.core.arrays import Ints, take_or
from ycbb.core.dataset import Dataset, frame_keys
from ycbb.core.errors import InputError
from ycbb.core.geometry import area, to_xywh
from ycbb.core.progress import steps
from ycbb.scoring.pairing import Pairing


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
    precisions = []
    # Class by class, since pycocotools would otherwise visit every frame for every class.
    for k in steps(np.unique(true_class[reference.visible]), "Computing AP"):
        truth = _annotations(
            reference, np.flatnonzero(reference.in_view & (true_class == k)), reference.box_segment
        )
        found = _annotations(
            predictions, np.flatnonzero(predictions.visible & in_split & (class_ == k)), segment
        )
        precisions.append(_precision(truth, found))
    by_threshold = np.mean(precisions, axis=(0, 2))
    return {
        "ap": float(by_threshold.mean()),
        "ap50": float(by_threshold[0]),
        "ap75": float(by_threshold[5]),
    }


def _annotations(dataset: Dataset, rows: Ints, segment: Ints) -> list[dict[str, Any]]:
    boxes = dataset.boxes.take(rows)
    columns = (
        frame_keys(segment[rows], boxes.frame),
        to_xywh(boxes.xyxy),
        np.abs(area(boxes.xyxy)),
        boxes.occluded,
        boxes.score,
    )
    return [
        {
            "id": k,
            "category_id": 1,
            "image_id": image,
            "bbox": bbox,
            "area": size,
            "iscrowd": int(crowd),
            "score": score,
        }
        for k, (image, bbox, size, crowd, score) in enumerate(
            zip(*(c.tolist() for c in columns), strict=True), 1
        )
    ]


def _precision(truth: list[dict[str, Any]], found: list[dict[str, Any]]) -> Any:
    """(IoU thresholds, recall levels)."""
    from pycocotools.coco import COCO
    from pycocotools.cocoeval import COCOeval

    images = [{"id": key} for key in {entry["image_id"] for entry in (*truth, *found)}]
    with contextlib.redirect_stdout(io.StringIO()):
        sides = [COCO(), COCO()]
        for side, annotations in zip(sides, (truth, found), strict=True):
            side.dataset = {"images": images, "categories": [{"id": 1}], "annotations": annotations}
            side.createIndex()
        evaluation = COCOeval(sides[0], sides[1], "bbox")
        evaluation.params.areaRng = [[0, np.inf]]
        evaluation.params.maxDets = [100]
        evaluation.evaluate()
        evaluation.accumulate()
    return evaluation.eval["precision"][:, :, 0, 0, 0]
