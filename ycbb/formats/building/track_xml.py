"""The `track > box` elements and attributes that VATIC and CVAT have in common."""

from collections.abc import Sequence
from typing import Any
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


def attribute_names(attributes: Any) -> list[str]:
    if isinstance(attributes, dict):
        return [name if v == "true" else f"{name}={v}" for name, v in attributes.items()]
    if isinstance(attributes, list):
        return [str(name) for name in attributes]
    return [] if attributes is None else [str(attributes)]


def attribute_values(attributes: Any) -> dict[str, str]:
    if isinstance(attributes, dict):
        return {str(name): str(value) for name, value in attributes.items()}
    return dict.fromkeys(attribute_names(attributes), "true")
