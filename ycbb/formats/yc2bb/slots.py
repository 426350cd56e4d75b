"""Gather decoded boxes into columns as they come, so that no box stays a Python object."""

import struct
from collections import defaultdict
from itertools import chain
from operator import attrgetter
from typing import Any

import msgspec
import numpy as np

from ycbb.core.arrays import Bools, Floats, Ints, objects
from ycbb.core.tables import Boxes
from ycbb.formats.yc2bb.structs import NO_FLAG, Box, OfficialBox, Track

_BOXES_AT_ONCE = 4096
_official_keys = attrgetter(*OfficialBox.__struct_fields__)
_pack_added = struct.Struct("=qqd?").pack
_ADDED = np.dtype([("row", np.int64), ("frame", np.int64), ("score", float), ("generated", bool)])


class Slots:
    """The boxes of a file as they stand there, blank ones too."""

    def __init__(self) -> None:
        self.track_lengths: list[int] = []
        self._count = 0
        self._waiting = list[OfficialBox]()
        self._added = bytearray()
        self._columns: list[tuple[Floats, Ints, Ints]] = []
        self._unknown: dict[str, dict[int, Any]] = defaultdict(dict)
        self._attributes: dict[int, Any] = {}

    def take_boxes(self, tracks: list[Track[Any]]) -> None:
        """The tracks are left without them."""
        for track in tracks:
            boxes = track.boxes
            track.boxes = []
            if boxes and type(boxes[0]) is Box:
                self._add_own_keys(boxes)
                boxes = [OfficialBox(*_official_keys(box)) for box in boxes]
            self._waiting += boxes
            self._count += len(boxes)
            self.track_lengths.append(len(boxes))
        if len(self._waiting) >= _BOXES_AT_ONCE:
            self._pack()

    def _pack(self) -> None:
        values = chain.from_iterable(map(msgspec.structs.astuple, self._waiting))
        table = np.fromiter(values, float, 6 * len(self._waiting)).reshape(-1, 6)
        outside, occluded = table[:, 4:].T.astype(np.uint8)
        self._columns.append((table[:, :4], outside, occluded))
        self._waiting.clear()

    def _add_own_keys(self, boxes: list[Box]) -> None:
        for row, box in enumerate(boxes, self._count):
            self._added += _pack_added(row, box.frame, box.score, box.generated)
            if box.unknown:
                for name, value in box.unknown.items():
                    self._unknown[name][row] = value
            if box.attributes is not None:
                self._attributes[row] = box.attributes

    def finish(self) -> tuple[Boxes, Bools]:
        """The boxes, as yet of no track, and which have their flags. An unstated frame is -1."""
        self._pack()
        xyxy, outside, occluded = map(np.concatenate, zip(*self._columns, strict=True))
        count = self._count
        added = np.frombuffer(self._added, _ADDED)
        self._columns = []
        self._added = bytearray()
        optional: dict[str, Any] = {"frame": -1}
        if len(added):
            for name, default in (("frame", -1), ("score", np.nan), ("generated", False)):
                optional[name] = np.full(count, default)
                optional[name][added["row"]] = added[name]
        extra = self._unknown | ({"attributes": self._attributes} if self._attributes else {})
        boxes = Boxes.of(
            {name: objects(map(cells.get, range(count))) for name, cells in extra.items()},
            track=np.broadcast_to(0, count),
            xyxy=xyxy,
            outside=outside == 1,
            occluded=occluded == 1,
            **optional,
        )
        # The official script reads `occluded` only where `outside` is 0.
        return boxes, (outside == 1) | ((outside == 0) & (occluded != NO_FLAG))
