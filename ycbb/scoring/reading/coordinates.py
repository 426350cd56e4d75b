"""Other conventions that predictions come in, and their conversion to the reference's."""

import re
from typing import TypeAlias

import numpy as np
from msgspec import Struct
from msgspec.structs import replace

from ycbb.core.arrays import Floats, take_or
from ycbb.core.dataset import Dataset
from ycbb.core.errors import InputError, quoted
from ycbb.core.geometry import from_xywh, scaled
from ycbb.core.limits import MAX_FRAME
from ycbb.core.messages import option
from ycbb.core.scaling import scale_between, sizes_in
from ycbb.core.tables import UNLISTED
from ycbb.formats.replies.families import FAMILIES, family_or_none
from ycbb.formats.replies.log import families_in

ORDERS = ("xyxy", "xywh", "yxyx", "cxcywh")
_RANGES = {
    "pixels": None,
    "normalised": (1, 1),
    "normalized": (1, 1),
    "0-1": (1, 1),
    "0-1000": (1000, 1000),
}
NATIVE = "native"
WIDE = "wide"
LETTERBOX = "letterbox"
CROP = "crop"
_SIDE = "([1-9][0-9]{0,5})"


class KeptShape(Struct, frozen=True):
    """A frame that was scaled without being stretched."""

    side: int
    fit: str = WIDE
    """Whether `side` is its width, or that of a square which it was padded or cropped to."""

    def __str__(self) -> str:
        return f"{self.side}-{self.fit}"

    def to_pixels(self, xyxy: Floats, size: Floats) -> Floats:
        if self.fit == WIDE:
            return np.asarray(xyxy * size[..., :1] / self.side)
        width = size[..., :1]
        height = size[..., 1:]
        square = np.maximum(width, height) if self.fit == LETTERBOX else np.minimum(width, height)
        padding = (square - size) / 2
        return np.asarray(xyxy * square / self.side - np.tile(padding, 2))


Extent: TypeAlias = tuple[int, int] | KeptShape | str
"""The whole frame in the predictions' units: a width and height, or else a model family's name."""


class Coordinates(Struct, frozen=True):
    order: str = "xyxy"
    extent: Extent | None = None
    frame_offset: int = 0
    """Added to each predicted frame number."""
    is_literal: bool = False
    """With no extent: pixels are the reference's, whatever frame size the predictions state."""
    is_native: bool = False
    """With no extent: pixels are each video's own."""

    @classmethod
    def parse(cls, text: str | None, frame_offset: int = 0) -> "Coordinates":
        orders: list[str] = []
        extents: list[Extent | None] = []
        for word in filter(None, re.split(r"[,+\s]+", (text or "").lower())):
            if word in ORDERS:
                orders.append(word)
            elif word in _RANGES:
                extents.append(_RANGES[word])
            elif word == NATIVE:
                extents.append(NATIVE)
            elif size := re.fullmatch(f"{_SIDE}[x×]{_SIDE}", word):
                extents.append((int(size[1]), int(size[2])))
            elif kept := re.fullmatch(f"{_SIDE}-({WIDE}|{LETTERBOX}|{CROP})", word):
                extents.append(KeptShape(int(kept[1]), kept[2]))
            elif family := family_or_none(word):
                extents.append(family.name)
            else:
                raise _unreadable(text)
        if len(orders) > 1 or len(extents) > 1:
            raise _unreadable(text)
        if abs(frame_offset) > MAX_FRAME:
            raise InputError(f"the frame offset is past the limit of {MAX_FRAME:,}")
        extent = extents[0] if extents else None
        if extent == NATIVE:
            return cls(orders[0] if orders else "xyxy", None, frame_offset, is_native=True)
        usual = FAMILIES[extent].order if isinstance(extent, str) else "xyxy"
        return cls(orders[0] if orders else usual, extent, frame_offset, extents == [None])

    @property
    def range(self) -> Extent | None:
        """The extent, in numbers where a family's is fixed."""
        side = FAMILIES[self.extent].extent if isinstance(self.extent, str) else None
        return (side, side) if side else self.extent

    def __str__(self) -> str:
        if isinstance(self.extent, str):
            return self.extent + (
                f",{self.order}" if self.order != FAMILIES[self.extent].order else ""
            )
        words = self._range_name, self.order
        return ",".join(word for word in words if word not in ("", "xyxy"))

    @property
    def _range_name(self) -> str:
        if self.extent is None:
            return NATIVE if self.is_native else "pixels" if self.is_literal else ""
        if not isinstance(self.extent, tuple):
            return str(self.extent)
        named = (name for name, extent in _RANGES.items() if extent == self.extent)
        return next(named, "{}x{}".format(*self.extent))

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
            if isinstance(self.extent, str):
                sent = size if stated_scale is None else size / stated_scale
                return scaled(FAMILIES[self.extent].as_fractions(values, sent), size)
            if isinstance(self.extent, KeptShape):
                return self.extent.to_pixels(values, size)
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
        purpose = option("coordinates", str(self))
        if self.is_native:
            advice = "Name a folder that has this video with " + option("videos") + "."
            predictions.require_sizes(purpose, advice, predictions.box_segment[segment >= 0])
        if self.extent or self.is_native:
            remedy = "Add rwidth and rheight to the reference."
            reference.require_sizes(purpose, remedy, segment[segment >= 0])
        size = take_or(reference.segment_size, segment, np.nan)
        boxes = predictions.boxes
        tracks = predictions.tracks
        none = (boxes.xyxy == -1).all(axis=1, keepdims=True)
        by_box = None if scale is None else take_or(scale, segment, 1)
        xyxy = np.where(none, -1, self.to_pixels(boxes.xyxy, size, by_box))
        boxes = boxes.replace(xyxy=xyxy, frame=boxes.frame + self.frame_offset)
        return predictions.replace(
            videos=predictions.videos.replace(width=np.nan, height=np.nan)
            if self.extent or scale is not None
            else predictions.videos,
            tracks=tracks.replace(length=UNLISTED) if self.frame_offset else tracks,
            boxes=boxes.take(boxes.frame >= 0),
        )


def _unreadable(text: str | None) -> InputError:
    return InputError(
        f"cannot read the coordinates {quoted(text)}",
        remedy=f"Give an order ({', '.join(ORDERS)}), a range (normalised, 0-1000, native, or a "
        "size such as 224x224, 1280-wide, 640-letterbox or 224-crop), or one of each with a comma "
        f"between. Or name a model family: {', '.join(FAMILIES)}.",
    )


def as_written(predictions: Dataset) -> tuple[Dataset, Coordinates] | None:
    """Replies that were read by their family, with the model's own numbers again, if it is one."""
    name, *others = families_in(predictions)
    boxes = predictions.boxes
    if others or not (family := FAMILIES[name]).extent:
        return None
    size = predictions.segment_size[predictions.box_segment]
    values = scaled(boxes.xyxy, family.extent / size) - family.centre
    values = values[:, [1, 0, 3, 2]] if family.order == "yxyx" else values
    values = np.where(predictions.in_view[:, None], values, boxes.xyxy)
    return predictions.replace(boxes=boxes.replace(xyxy=values)), Coordinates.parse(name)


def stated_scales(predictions: Dataset, reference: Dataset) -> Floats | None:
    """Return, for each reference segment, its frame over the predictions' own. None where all
    agree.
    """
    if np.isnan(predictions.videos.width).all():
        return None
    scale = scale_between(sizes_in(reference, predictions), reference.segment_size)
    return np.asarray(scale) if (scale != 1).any() else None
