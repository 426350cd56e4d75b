"""VATIC's other dumps of one video: XML, JSON and LabelMe (which vatic.js writes too)."""

from contextlib import suppress
from typing import Any

import msgspec
import numpy as np

from ycbb.core.arrays import objects
from ycbb.core.dataset import Dataset
from ycbb.core.errors import ContentError
from ycbb.core.geometry import CORNERS
from ycbb.core.grouping import expand, offsets
from ycbb.core.tables import Boxes, Tracks
from ycbb.formats.building.misspelt_columns import lookalike_keys
from ycbb.formats.building.track_xml import corners_of, flags_of, shapes_of, tracks_of
from ycbb.formats.parsing.json_documents import parse_json, parse_json_as
from ycbb.formats.parsing.source import Source
from ycbb.formats.parsing.xml_documents import parse_xml


def attribute_columns(lists: list[Any]) -> dict[str, Any]:
    return {"attributes": objects(names or None for names in lists)} if any(lists) else {}


def dump_clip(source: Source, tracks: Tracks, boxes: Boxes, **facts: Any) -> Dataset:
    if not len(boxes):
        raise source.error("the dump has no boxes", remedy="Export it again, or leave it out.")
    return source.clip(tracks, boxes, **facts)


def read_xml(source: Source) -> Dataset:
    elements = parse_xml(source).findall("track")
    track, shapes, place = shapes_of([list(element) for element in elements], "track")
    names = [[a.text or "" for a in shape] if len(shape) else None for shape in shapes]
    boxes = Boxes.of(
        attribute_columns(names),
        track=track,
        frame=source.frames([shape.get("frame") for shape in shapes], place),
        xyxy=corners_of(source, shapes, place),
        **flags_of(source, shapes, place),
    )
    return dump_clip(source, tracks_of(elements), boxes)


class _JsonBox(msgspec.Struct, gc=False):
    xtl: float
    ytl: float
    xbr: float
    ybr: float
    outside: int | bool = 0
    occluded: int | bool = 0
    attributes: list[Any] = []


class _JsonTrack(msgspec.Struct):
    label: str
    boxes: dict[str, _JsonBox]


def read_json(source: Source) -> Dataset:
    try:
        content = parse_json_as(source, dict[int, _JsonTrack])
    except ContentError as error:
        raise source.error(
            error.cause_words, _faulty_place(source) or error.place, error.remedy_words
        ) from None
    ids = sorted(content)
    track, _ = expand(np.array([len(content[key].boxes) for key in ids], np.int64))
    frames = [frame for key in ids for frame in content[key].boxes]
    rows = [box for key in ids for box in content[key].boxes.values()]

    def place(row: int) -> str:
        return f"track {ids[track[row]]}, frame {frames[row]}"

    boxes = Boxes.of(
        attribute_columns([box.attributes for box in rows]),
        track=track,
        frame=source.frames(frames, place),
        xyxy=np.stack(
            [source.numbers([getattr(box, c) for box in rows], c, place) for c in CORNERS], axis=1
        ),
        outside=source.flags([box.outside for box in rows], "outside", place),
        occluded=source.flags([box.occluded for box in rows], "occluded", place),
    )
    labels = [content[key].label for key in ids]
    clip = dump_clip(source, Tracks.of(answer=np.zeros(len(ids)), label=labels, id=ids), boxes)
    return clip.with_warnings(
        *lookalike_keys(
            source, 0, ("outside", "occluded"), (*_JsonBox.__struct_fields__, "label", "boxes")
        )
    )


def _faulty_place(source: Source) -> str | None:
    """msgspec does not say under which key of a mapping it found a fault."""
    place = None
    with suppress(msgspec.ValidationError, AttributeError, TypeError, KeyError):
        for key, track in parse_json(source).items():
            place = f"track {key}"
            msgspec.convert(track | {"boxes": {}}, _JsonTrack)
            for frame, box in track["boxes"].items():
                place = f"track {key}, frame {frame}"
                msgspec.convert(box, _JsonBox)
        return None
    return place


def read_labelme(source: Source) -> Dataset:
    root = parse_xml(source)
    elements = root.findall("object")
    track, shapes, place = shapes_of([e.findall("polygon") for e in elements], "object")
    frame = source.frames([shape.findtext("t") for shape in shapes], place)
    point_lists = [shape.findall("pt") for shape in shapes]
    counts = np.array([len(points) for points in point_lists], np.int64)
    source.refuse(counts < 2, counts, "a polygon needs at least two points", place)
    owner, _ = expand(counts)
    points = [point for group in point_lists for point in group]
    xy = np.stack(
        [
            source.numbers([p.findtext(a) for p in points], a, lambda k: place(owner[k]))
            for a in "xy"
        ],
        axis=1,
    )
    starts = offsets(owner, len(shapes))[:-1]
    ids = [element.findtext("id") for element in elements]
    # VATIC records occlusion as events: "<object> is occluded by unknown".
    occluded = np.zeros(len(shapes), bool)
    for number, event in enumerate(root.findall("event")):
        who = event.findtext("sentence/word/id")
        if who in ids and "occluded" in (word.text for word in event.iter("text")):
            span = [event.findtext("startFrame"), event.findtext("endFrame")]
            start, end = source.frames(span, f"event {number}".format)
            occluded |= (track == ids.index(who)) & (frame >= start) & (frame <= end)
    boxes = Boxes.of(
        track=track,
        frame=frame,
        xyxy=np.hstack([np.minimum.reduceat(xy, starts), np.maximum.reduceat(xy, starts)]),
        occluded=occluded,
        generated=[group[0].findtext("l") == "0" for group in point_lists],
    )
    labels = [(element.findtext("name") or "").strip() or None for element in elements]
    return dump_clip(source, Tracks.of(answer=np.zeros(len(elements)), label=labels, id=ids), boxes)
