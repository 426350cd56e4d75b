"""Coordinates that cannot be meant, as far as that shows without the true boxes."""

import numpy as np
from msgspec import Struct
from msgspec.structs import replace

from ycbb.core.arrays import Floats, Ints
from ycbb.core.dataset import Dataset
from ycbb.core.errors import counted, listed
from ycbb.core.geometry import are_fractions, from_xywh, has_area, is_finite
from ycbb.core.messages import Message, option
from ycbb.core.scaling import sizes_in
from ycbb.core.warnings import on_result
from ycbb.formats.replies.log import BoxKey
from ycbb.scoring.diagnosis.mistakes import COORDINATES, Mistake
from ycbb.scoring.outcomes import without_blanks
from ycbb.scoring.reading.coordinates import Coordinates
from ycbb.scoring.reading.options import Reading

INVERTED = "inverted"
"""The kind of mistake where corners are in no order, as an untrained network's may be."""
_MOSTLY = 0.5
_SOME = 0.1
_FEW = 0.02
_LEEWAY = 1.05


class _Drawn(Struct, frozen=True, eq=False):
    xyxy: Floats
    size: Floats
    video: Ints

    @classmethod
    def of(cls, read: Dataset, reference: Dataset) -> "_Drawn":
        """The boxes that are for this reference."""
        is_asked = (read.segments_in(reference) >= 0)[read.box_segment]
        xyxy = without_blanks(read.boxes.xyxy)
        rows = read.visible & is_asked & is_finite(xyxy)
        segment = read.box_segment[rows]
        return cls(xyxy[rows], sizes_in(read, reference)[segment], read.segments.video[segment])

    @property
    def videos_in_fractions(self) -> Ints:
        """The videos whose boxes all have an area, but lie within the frame's first two pixels."""
        is_fraction = (np.abs(self.xyxy) <= 2).all(axis=1) & (self.size > 2).all(axis=1)
        boxes = np.bincount(self.video)
        # A box such as 0, 0, 1, 1 only stands in for none.
        is_meant = has_area(self.xyxy) & (self.xyxy % 1).any(axis=1)
        are_boxes = np.bincount(self.video, is_meant) > _MOSTLY * boxes
        return np.flatnonzero((np.bincount(self.video, is_fraction) == boxes) & are_boxes)

    @property
    def inverted(self) -> float:
        return float((self.xyxy[:, 2:] < self.xyxy[:, :2]).any(axis=1).mean())

    @property
    def outside(self) -> float:
        centres = (self.xyxy[:, :2] + self.xyxy[:, 2:]) / 2
        return float((centres > self.size).any(axis=1).mean())

    def fit_as_xywh(self, size: Floats) -> bool:
        """Whether many are inverted as corners, and all lie in their frames as sizes."""
        if self.inverted <= _SOME or (self.xyxy[:, 2:] < 0).any(axis=1).mean() > _FEW:
            return False
        is_past = (from_xywh(self.xyxy)[:, 2:] > _LEEWAY * size).any(axis=1)
        return bool(is_past.mean() <= _FEW) and not np.isnan(size).all()


def implausible(read: Dataset, reference: Dataset, given: Reading) -> Mistake | None:
    """`read` has the predictions in what should be the reference's pixels."""
    drawn = _Drawn.of(read, reference)
    if not len(drawn.xyxy):
        return None
    told = given.coordinates
    if are_fractions(drawn.xyxy) and not (drawn.size <= 2).any():
        cause = "every corner lies from 0 to 1, so the boxes are fractions of the frame"
        if told.extent:
            return Mistake(COORDINATES, cause, "Give " + option("coordinates", "normalised") + ".")
        order = "xywh" if drawn.fit_as_xywh(np.ones(2)) else told.order
        meant = Coordinates(order, (1, 1), told.frame_offset)
        return Mistake.of_reading(COORDINATES, cause, given.replace(coordinates=meant), given)
    if found := _partly_fractions(read, drawn):
        return found
    if told.order == "xyxy" and drawn.fit_as_xywh(drawn.size):
        cause = f"{drawn.inverted:.0%} of the boxes are inverted, and look like x, y, width, height"
        meant = replace(told, order="xywh")
        return Mistake.of_reading(COORDINATES, cause, given.replace(coordinates=meant), given)
    remedy = "Say how they are written, with " + option("coordinates") + "."
    if (suggested := read.origin.detail(BoxKey)) and not given.is_told:
        remedy = f"Their key, {suggested.key!r}, usually means " + option(
            "coordinates", suggested.coordinates
        )
        remedy += "."
    if drawn.inverted > _MOSTLY:
        return Mistake(INVERTED, f"{drawn.inverted:.0%} of the boxes are inverted", remedy)
    if drawn.outside > _MOSTLY:
        cause = f"{drawn.outside:.0%} of the boxes are centred outside the frame"
        return Mistake(COORDINATES, cause, remedy)
    return None


def partly_fractions(read: Dataset, reference: Dataset) -> Mistake | None:
    """Whether some videos' boxes are fractions of the frame, though the others are in pixels."""
    return _partly_fractions(read, _Drawn.of(read, reference)) if _has_small_boxes(read) else None


def _has_small_boxes(read: Dataset) -> bool:
    right = read.boxes.xyxy[:, 2]
    return bool(((right > 0) & (right <= 2)).any())


def _partly_fractions(read: Dataset, drawn: _Drawn) -> Mistake | None:
    if not len(videos := drawn.videos_in_fractions) or np.quantile(drawn.xyxy, 0.99) <= 10:
        return None
    cause = (
        f"the boxes of {counted(len(videos), 'video')} are fractions of the frame, though the "
        f"others are in pixels: {listed(read.videos.id[videos])}"
    )
    return Mistake(COORDINATES, cause, "Write all the boxes in one way.")


def doubts(read: Dataset, reference: Dataset) -> list[Message]:
    """Warn of the same signs where they are too few for a stop."""
    drawn = _Drawn.of(read, reference)
    if not len(drawn.xyxy):
        return []
    shares = {"inverted": drawn.inverted, "centred outside the frame": drawn.outside}
    return [
        on_result(
            sign,
            f"{share:.0%} of the boxes are {sign}. If they are not xyxy in the reference's pixels, "
            "say so with " + option("coordinates") + ".",
        )
        for sign, share in shares.items()
        if share > _SOME
    ]
