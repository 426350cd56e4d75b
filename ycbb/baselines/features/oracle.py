"""How well each proposal fits the reference, for the upper bound and supervised training."""

import numpy as np

from ycbb.baselines.features.queries import Queries
from ycbb.core.arrays import Floats, Ints, take_or
from ycbb.core.dataset import frame_keys
from ycbb.core.errors import InputError
from ycbb.core.geometry import iou
from ycbb.core.grouping import find
from ycbb.core.messages import Words


def reference_rows(queries: Queries) -> Ints:
    """Return, for each slot, its visible box in the split's annotations, or -1."""
    reference = queries.split.dataset
    asked = queries.dataset
    # Queries keep the reference's tracks in order, with those read from sentences between them.
    annotated = np.isin(asked.track_segment, reference.answers.segment)
    track = np.where(annotated, np.cumsum(annotated) - 1, -1)[queries.track]
    row = find(reference.box_keys, frame_keys(track, queries.frame))
    return np.where(take_or(reference.visible, row, False), row, -1)


def proposal_ious(queries: Queries, purpose: Words) -> Floats:
    """(slots, proposals); NaN where a slot has no visible box or no features."""
    reference = queries.split.dataset
    row = reference_rows(queries)
    if not (row >= 0).any():
        raise InputError(
            "this split has no boxes, and " + purpose + " needs them", file=queries.split.folder
        )
    overlaps = np.full((len(row), queries.split.manifest.proposals), np.nan, np.float32)
    for chunk in queries.chunks:
        slots = chunk.slots[row[chunk.slots] >= 0]
        overlaps[slots] = iou(
            queries.proposals(slots), reference.boxes.xyxy[row[slots], None].astype(np.float32)
        )
    return overlaps
