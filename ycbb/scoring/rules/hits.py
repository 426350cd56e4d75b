"""When a predicted box hits its reference box. Arrays are (boxes, 4), and sizes (boxes, 2)."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from ycbb.core.arrays import Bools, Floats
from ycbb.core.geometry import CORNERS, centre_inside, iou, scaled


@dataclass(frozen=True)
class Hit:
    """The official script's rule: IoU above the threshold, in float32. Others override parts."""

    threshold: float = 0.5
    needs_sizes: ClassVar[bool] = False
    takes_points: ClassVar[bool] = False
    """If so, a box's size is ignored, and there is no threshold."""
    columns: ClassVar[tuple[str, ...]] = CORNERS
    """What a prediction fills in."""
    figure: ClassVar[str] = "box accuracy"

    def predicted(self, xyxy: Floats, size: Floats) -> Floats:
        """Boxes in the reference's pixels, as they are compared."""
        with np.errstate(over="ignore"):
            return np.asfortranarray(xyxy, np.float32)

    def reference(self, xyxy: Floats, size: Floats) -> Floats:
        return self.predicted(xyxy, size)

    def overlap(self, reference: Floats, predicted: Floats) -> Floats:
        """From 0 to 1, and 0 for a prediction of NaN, which is no box."""
        return iou(predicted, reference)

    def passes(self, overlap: Floats) -> Bools:
        """The threshold takes the precision of the overlap, as it does in the official script."""
        return np.asarray(overlap > overlap.dtype.type(self.threshold))

    @property
    def signature(self) -> str:
        return f"iou:>{self.threshold:g}"


class NafaeHit(Hit):
    """IoU of at least the threshold at 224 x 224, with 1 added to each side."""

    needs_sizes = True

    def predicted(self, xyxy: Floats, size: Floats) -> Floats:
        return scaled(xyxy.astype(float), 224 / size)

    def reference(self, xyxy: Floats, size: Floats) -> Floats:
        return np.asarray(np.trunc(self.predicted(xyxy, size)))

    def overlap(self, reference: Floats, predicted: Floats) -> Floats:
        return iou(predicted, reference, pad=1)

    def passes(self, overlap: Floats) -> Bools:
        return np.asarray(overlap >= self.threshold)

    @property
    def signature(self) -> str:
        return f"iou:>={self.threshold:g}"


class AnetHit(Hit):
    """With 1 added to each side. As in ActivityNet-Entities' script, a lone pixel is no box."""

    def overlap(self, reference: Floats, predicted: Floats) -> Floats:
        with np.errstate(all="ignore"):
            ours, theirs = ((b[:, 2:] - b[:, :2] + 1 != 1).any(1) for b in (reference, predicted))
        return np.asarray(iou(predicted, reference, pad=1) * (ours & theirs))

    @property
    def signature(self) -> str:
        return f"iou+1:>{self.threshold:g}"


class PointHit(Hit):
    """The point, or the box's centre, lies in the reference box or on its edge."""

    takes_points = True
    columns = ("x", "y")
    figure = "pointing accuracy"

    def predicted(self, xyxy: Floats, size: Floats) -> Floats:
        return np.asarray(xyxy, float)

    def overlap(self, reference: Floats, predicted: Floats) -> Floats:
        return centre_inside(predicted, reference).astype(float)

    @property
    def signature(self) -> str:
        return "hit:point-in-box"
