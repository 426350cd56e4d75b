"""Gather decoded boxes into columns as they come, so that no box stays a Python object."""

import struct
from collections import defaultdict
from typing import Any

import numpy as np

from ycbb.core.arrays import Bools, objects
from ycbb.core.tables import Boxes
from ycbb.formats.yc2bb.structs import NO_FLAG, Box

# Packing each box once takes under half the time of a pass over the boxes for each column.
_pack_official = struct.Struct("=4d2B").pack
_OFFICIAL = np.dtype([("xyxy", float, 4), ("outside", np.uint8), ("occluded", np.uint8)])
_pack_added = struct.Struct("=qqd?").pack
_ADDED = np.dtype([("row", np.int64), ("frame", np.int64), ("score", float), ("generated", bool)])


class Slots:
    """The boxes of a file as they stand there, blank ones too."""

    def __init__(self) -> None:
        self.track_lengths: list[int] = []
        self._official, self._added = bytearray(), bytearray()
        self._unknown: dict[str, dict[int, Any]] = defaultdict(dict)
        self._attributes: dict[int, Any] = {}

    def __len__(self) -> int:
        return len(self._official) // _OFFICIAL.itemsize

    def add_track(self, boxes: list[Any]) -> None:
        if boxes and type(boxes[0]) is Box:
            self._add_own_keys(boxes)
        self._official += b"".join(
            [_pack_official(b.xtl, b.ytl, b.xbr, b.ybr, b.outside, b.occluded) for b in boxes]
        )
        self.track_lengths.append(len(boxes))

    def _add_own_keys(self, boxes: list[Box]) -> None:
        for row, box in enumerate(boxes, len(self)):
            self._added += _pack_added(row, box.frame, box.score, box.generated)
            if box.unknown:
                for name, value in box.unknown.items():
                    self._unknown[name][row] = value
            if box.attributes is not None:
                self._attributes[row] = box.attributes

    def finish(self) -> tuple[Boxes, Bools]:
        """The boxes, as yet of no track, and which have their flags. An unstated frame is -1."""
        count = len(self)
        official, added = (
            np.frombuffer(self._official, _OFFICIAL),
            np.frombuffer(self._added, _ADDED),
        )
        self._official, self._added = bytearray(), bytearray()
        optional: dict[str, Any] = {"frame": -1}
        if len(added):
            for name, default in (("frame", -1), ("score", np.nan), ("generated", False)):
                optional[name] = np.full(count, default)
                optional[name][added["row"]] = added[name]
        outside, occluded = official["outside"].copy(), official["occluded"].copy()
        extra = self._unknown | ({"attributes": self._attributes} if self._attributes else {})
        boxes = Boxes.of(
            {name: objects(map(cells.get, range(count))) for name, cells in extra.items()},
            track=np.broadcast_to(0, count),
            xyxy=official["xyxy"].copy(),
            outside=outside == 1,
            occluded=occluded == 1,
            **optional,
        )
        # The official script reads `occluded` only where `outside` is 0.
        return boxes, (outside == 1) | ((outside == 0) & (occluded != NO_FLAG))
