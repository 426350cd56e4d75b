"""The `track > box` elements that VATIC's XML and CVAT's have in common."""

from collections.abc import Sequence
from xml.etree.ElementTree import Element

import numpy as np

from ycbb.core.arrays import Floats, Ints
from ycbb.core.geometry import CORNERS
from ycbb.core.grouping import expand
from ycbb.core.tables import Tracks
from ycbb.formats.parsing.source import Place, Source


def tracks_of(elements: Sequence[Element]) -> Tracks:
    ids = [element.get("id") for element in elements]
    return Tracks.of(
        answer=np.zeros(len(elements)),
        label=[element.get("label") for element in elements],
        id=[
            int(text) if text and text.isascii() and text.isdigit() and len(text) < 16 else text
            for text in ids
        ],
    )


def shapes_of(groups: Sequence[Sequence[Element]], noun: str) -> tuple[Ints, list[Element], Place]:
    """The group of each shape, the shapes in one list, and where each stands."""
    group, position = expand(np.array([len(shapes) for shapes in groups], np.int64))
    flat = [shape for shapes in groups for shape in shapes]
    return group, flat, lambda row: f"{noun} {group[row]}, {flat[row].tag} {position[row]}"


def corners_of(source: Source, shapes: Sequence[Element], place: Place) -> Floats:
    columns = [source.numbers([s.get(name) for s in shapes], name, place) for name in CORNERS]
    return np.stack(columns, axis=1)


def flags_of(source: Source, shapes: Sequence[Element], place: Place) -> dict[str, Ints]:
    names = ("outside", "occluded")
    return {name: source.flags([s.get(name) for s in shapes], name, place) for name in names}
