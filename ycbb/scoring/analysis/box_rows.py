"""A row for each counted box, with its verdict."""

import numpy as np

from ycbb.core.arrays import Column, objects
from ycbb.core.geometry import CORNERS
from ycbb.scoring.analysis.miss_kinds import misses_by_kind
from ycbb.scoring.outcomes import Outcomes


def box_rows(outcomes: Outcomes) -> dict[str, Column]:
    """The corners have other names than a box table's, or the true ones could be scored."""
    targets = outcomes.targets
    rows = np.flatnonzero(outcomes.judged)
    kinds = misses_by_kind(outcomes)
    kind = np.full(len(targets), -1)
    for k, marked in enumerate(kinds.values()):
        kind[marked] = k
    frame = targets.frame[rows]
    class_ = targets.class_[rows]
    corners = {"true": targets.xyxy, "predicted": outcomes.predicted}
    columns = targets.reference.track_columns(targets.track[rows]) | {
        "frame": (np.arange(frame.max() + 1), frame),
        "iou": (outcomes.iou.astype(float).round(8), rows),
        "hit": (np.array([False, True]), outcomes.hit[rows].astype(int)),
        "miss": (objects(kinds), kind[rows]),
        "class": (objects(targets.class_names), class_),
        "size": (targets.frame_share.round(8), rows),
        "place": (targets.place.round(4), rows),
        **{
            f"{side}_{name}": (xyxy[:, k], rows)
            for side, xyxy in corners.items()
            for k, name in enumerate(CORNERS)
        },
    }
    if targets.sample:
        columns["weight"] = np.asarray(targets.class_weight), class_
    return columns
