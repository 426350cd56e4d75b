"""Other conventions that predictions come in, and their conversion to the reference's."""

import re

import numpy as np
from msgspec import Struct
from msgspec.structs import replace

from ycbb.core.arrays import Floats, take_or
from ycbb.core.dataset import Dataset
from ycbb.core.errors import InputError, quoted
from ycbb.core.geometry import from_xywh, scaled
from ycbb.core.limits import MAX_FRAME
from ycbb.core.scaling import scale_between, sizes_in
from ycbb.core.tables import UNLISTED

ORDERS = ("xyxy", "xywh", "yxyx", "cxcywh")
_RANGES = {
    "pixels": None,
    "normalised": (1, 1),
    "normalized": (1, 1),
    "0-1": (1, 1),
    "0-1000": (1000, 1000),
}


class Coordinates(Struct, frozen=True):
    order: str = "xyxy"
    extent: tuple[int, int] | None = None
    """The width and height that the whole frame has in the predictions' units."""
    frame_offset: int = 0
    """Added to each predicted frame number."""
    is_literal: bool = False
    """With no extent: pixels are the reference's, whatever frame size the predictions state."""

    @classmethod
    def parse(cls, text: str | None, frame_offset: int = 0) -> "Coordinates":
        orders, extents = [], list[tuple[int, int] | None]()
        for word in filter(None, re.split(r"[,+\s]+", (text or "").lower())):
            if word in ORDERS:
                orders.append(word)
            elif word in _RANGES:
                extents.append(_RANGES[word])
            elif size := re.fullmatch("([1-9][0-9]{0,5})[x×]([1-9][0-9]{0,5})", word):
                extents.append((int(size[1]), int(size[2])))
            else:
                orders += [word, word]
        if len(orders) > 1 or len(extents) > 1:
            raise InputError(
                f"cannot read the coordinates {quoted(text)}",
                remedy=f"Give an order ({', '.join(ORDERS)}), a range (normalised, 0-1000, or a "
                "size such as 224x224), or one of each with a comma between.",
            )
        if abs(frame_offset) > MAX_FRAME:
            raise InputError(f"the frame offset is past the limit of {MAX_FRAME:,}")
        order, extent = orders[0] if orders else "xyxy", extents[0] if extents else None
        return cls(order, extent, frame_offset, extents == [None])

    def __str__(self) -> str:
        named = next((name for name, extent in _RANGES.items() if extent == self.extent), None)
        range_ = named or "x".join(map(str, self.extent or ()))
        words = "" if range_ == "pixels" and not self.is_literal else range_, self.order
        return ",".join(word for word in words if word not in ("", "xyxy"))

    def to_pixels(self, values: Floats, size: Floats, stated_scale: Floats | None = None) -> Floats:
        with np.errstate(all="ignore"):
            if self.order == "yxyx":
                values = values[:, [1, 0, 3, 2]]
            elif self.order == "xywh":
                values = from_xywh(values)
            elif self.order == "cxcywh":
                values = np.hstack(
                    [values[:, :2] - values[:, 2:] / 2, values[:, :2] + values[:, 2:] / 2]
                )
            if self.extent:
                return scaled(values, size / self.extent)
            return (
                values if self.is_literal or stated_scale is None else scaled(values, stated_scale)
            )

    def convert(self, predictions: Dataset, reference: Dataset) -> Dataset:
        scale = None if self.is_literal else stated_scales(predictions, reference)
        if scale is None and replace(self, is_literal=False) == Coordinates():
            return predictions
        segment = predictions.segments_in(reference)[predictions.box_segment]
        if self.extent:
            remedy = "Add rwidth and rheight to the reference."
            reference.require_sizes(f'`coordinates="{self}"`', remedy, segment[segment >= 0])
        size = take_or(reference.segment_size, segment, np.nan)
        boxes, tracks = predictions.boxes, predictions.tracks
        none = (boxes.xyxy == -1).all(axis=1, keepdims=True)
        by_box = None if scale is None else take_or(scale, segment, 1)
        xyxy = np.where(none, -1, self.to_pixels(boxes.xyxy, size, by_box))
        boxes = boxes.but(xyxy=xyxy, frame=boxes.frame + self.frame_offset)
        return predictions.but(
            videos=predictions.videos.but(width=np.nan, height=np.nan)
            if self.extent or scale is not None
            else predictions.videos,
            tracks=tracks.but(length=UNLISTED) if self.frame_offset else tracks,
            boxes=boxes.take(boxes.frame >= 0),
        )


def stated_scales(predictions: Dataset, reference: Dataset) -> Floats | None:
    """For each reference segment, its frame over the predictions' own. None where all agree."""
    if np.isnan(predictions.videos.width).all():
        return None
    scale = scale_between(sizes_in(reference, predictions), reference.segment_size)
    return np.asarray(scale) if (scale != 1).any() else None
