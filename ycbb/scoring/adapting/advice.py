"""Settings that predictions seem to need, as far as that can be told without the true boxes."""

import numpy as np

from ycbb.core.errors import counted
from ycbb.scoring.adapting.convention import Convention
from ycbb.scoring.adapting.timing import likely_rate
from ycbb.scoring.pairing import Pairing

Advice = tuple[str, Convention] | None
"""What was seen, and the convention that allows for it."""


def on_rate(pairing: Pairing, given: Convention) -> Advice:
    if given.fps != 1 or not (rate := likely_rate(pairing.predictions, pairing.reference)):
        return None
    return f"The predictions have about {rate} frames for each of the reference's", given.but(
        fps=rate
    )


def on_scores(pairing: Pairing, given: Convention) -> Advice:
    if given.top_score or not len(pairing.surplus):
        return None
    if np.isnan(pairing.predictions.boxes.score).all():
        return None
    return "The predictions have scores, and more boxes than there are objects", given.but(
        top_score=True
    )


def on_gaps(pairing: Pairing, given: Convention) -> Advice:
    """A layout that lists every frame says where there is no box, and has no gaps."""
    predictions, paired = pairing.predictions, np.flatnonzero(pairing.by_class >= 0)
    track, wanted = pairing.by_class[paired], pairing.reference.track_length[paired]
    boxes = np.diff(predictions.track_boxes)[track]
    wanted = wanted - abs(given.coordinates.frame_offset)
    sparse = (boxes > 0) & (np.maximum(boxes, predictions.tracks.length[track]) < wanted)
    if given.fill or not sparse.any():
        return None
    seen = f"The predictions skip frames of {counted(sparse.sum(), 'object')}"
    return seen, given.but(fill=True)
