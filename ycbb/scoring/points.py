"""Predictions that are points: the peaks of heat maps, and advice that does not rest on overlap."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from ycbb.core.arrays import Floats, as_array, take_or
from ycbb.core.dataset import Dataset
from ycbb.core.errors import InputError
from ycbb.core.grouping import group_max
from ycbb.core.scaling import scale_between
from ycbb.scoring import diagnosis
from ycbb.scoring.adapting.advice import Advice
from ycbb.scoring.adapting.convention import Convention
from ycbb.scoring.pairing import Pairing
from ycbb.scoring.trials import Trials

_MOST_OUTSIDE = 0.1


def peaks(reference: Dataset, heat_maps: Iterable[Any]) -> Floats:
    """(x, y) for each slot. A map covers the whole frame, and one of all NaN is no prediction."""
    segment = reference.track_segment[reference.slots()[0]]
    video, found = reference.segments.video[segment], []
    for number, given in enumerate(heat_maps):
        heat = as_array(given)
        if heat.ndim != 2 or not heat.size or heat.dtype.kind not in "fiub":
            cause = f"expected numbers of shape (height, width), but got {heat.dtype} {heat.shape}"
            raise InputError(cause, place=f"heat map {number}")
        peak = np.nan if np.isnan(heat).all() else np.nanargmax(heat)
        found.append((peak % heat.shape[1], peak // heat.shape[1], *heat.shape[::-1]))
    if len(found) != len(segment):
        cause = f"expected {len(segment):,} heat maps, but got {len(found):,}"
        raise InputError(cause, remedy="Give one for each row of queries().")
    cell, cells = np.hsplit(np.array(found, float), 2)
    size = reference.videos.size[video]
    # With no stated size a map must be the frame's size, so no box can start beyond it.
    owner = reference.segments.video[reference.box_segment][reference.visible]
    starts = reference.boxes.xyxy[reference.visible].T[:2]
    reach = np.stack([group_max(owner, each, len(reference.videos)) for each in starts], axis=1)
    for row in np.flatnonzero((np.isnan(size) & (cells < reach[video])).any(axis=1))[:1]:
        raise InputError(
            f"this heat map of {cells[row, 0]:g}x{cells[row, 1]:g} is smaller than its frame, "
            "whose size the reference does not state",
            place=reference.segment_place(segment[row]),
            remedy="Resize each map to its video's frame.",
        )
    return np.asarray((cell + 0.5) * scale_between(cells, size) - 0.5)


class PointTrials(Trials):
    """A point has no overlap to tell its convention by, so only its range is looked at."""

    def warnings(self, given: Convention, accuracy: float) -> Iterator[str]:
        """Under a protocol of boxes, no setting would mend points."""
        hit = self.targets.protocol.hit
        for text in super().warnings(given, accuracy) if hit.takes_points else ():
            yield text.replace("box accuracy", hit.figure)

    def _on_coordinates(self, pairing: Pairing, given: Convention) -> Advice:
        predictions, reference = pairing.predictions, self.targets.reference
        drawn = predictions.visible & (predictions.boxes.xyxy != -1).any(axis=1)
        xyxy = predictions.boxes.xyxy[drawn]
        if given.is_told or not len(xyxy) or not xyxy.any():
            return None
        size = take_or(reference.segment_size, pairing.segment[predictions.boxes.track], np.nan)
        is_outside = ((xyxy[:, :2] + xyxy[:, 2:]) / 2 > size[drawn]).any(axis=1)
        if xyxy.max() <= 1.5 < np.nanmax(self.targets.xyxy):
            extent = (1, 1)
        elif xyxy.max() <= 1000 and is_outside.mean() > _MOST_OUTSIDE:
            extent = (1000, 1000)
        else:
            return None
        found = replace(given.coordinates, extent=extent)
        seen = f"The predictions look {diagnosis.describe(found, given.coordinates)}"
        return seen, given.but(coordinates=found)
