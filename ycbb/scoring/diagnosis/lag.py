"""Notice boxes that are a frame early or late."""

import numpy as np

from ycbb.core.arrays import Floats
from ycbb.scoring.diagnosis.skill import LEAST_RATIO, thinned, z_score
from ycbb.scoring.outcomes import predicted_boxes
from ycbb.scoring.pairing import Pairing
from ycbb.scoring.targets import Targets

_MOST_STEPS = 8000
_LEAST_Z = 4.5


def likely_offset(targets: Targets, pairing: Pairing) -> int:
    """1 or -1 where the boxes make their objects' moves a frame early or late, and else 0.

    Moves are compared, and not places: a smoothed or held box trails its object in all honesty.
    """
    partner = pairing.by_class[targets.track]
    moves = np.diff(_centres(targets.xyxy))
    is_step = (np.diff(targets.track) == 0) & (np.diff(targets.frame) == 1) & (partner[1:] >= 0)
    rows = thinned(np.flatnonzero(is_step & (np.abs(moves) > 1)), _MOST_STEPS)
    boxes = (
        predicted_boxes(pairing, pairing.boxes_for(partner[rows], targets.frame[rows] + step))
        for step in range(-1, 3)
    )
    move = moves[rows]
    with np.errstate(all="ignore"):
        made = np.diff(list(map(_centres, boxes)), axis=0)
        # 1 for the same move, and near 0 for one of another size or direction.
        alike = (made * move.conj()).real / np.maximum(np.abs(made), np.abs(move)) ** 2
    early, on_time, late = np.nan_to_num(alike)
    for offset, moved in ((1, early), (-1, late)):
        is_clear = min(z_score(moved), z_score(moved - on_time)) >= _LEAST_Z
        if is_clear and moved.sum() >= LEAST_RATIO * on_time.sum():
            return offset
    return 0


def _centres(xyxy: Floats) -> Floats:
    """Return the centres as complex numbers, x + iy."""
    with np.errstate(all="ignore"):
        return np.asarray((xyxy[:, 0] + xyxy[:, 2]) / 2 + (xyxy[:, 1] + xyxy[:, 3]) * 0.5j)
