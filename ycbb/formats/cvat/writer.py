"""Write one answer as CVAT for video 1.1."""

import re
from collections import defaultdict
from collections.abc import Sequence
from typing import Any
from xml.etree.ElementTree import Element, SubElement, indent, tostring

import numpy as np

from ycbb.core.arrays import Bools, Ints, plain_number, plain_numbers
from ycbb.core.dataset import Dataset
from ycbb.core.geometry import CORNERS, is_finite
from ycbb.core.names import clip_name
from ycbb.core.tables import WHOLE_SEGMENT
from ycbb.formats.building.track_xml import attribute_values

_SAME_PX = 1e-6
_NOT_IN_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")


def encode(clip: Dataset, _: object = None, words: Sequence[str] = ()) -> bytes:
    """`words` are labels to list, though no track may have them."""
    start, stop, step = (
        int(clip.answers.columns[n][0]) for n in ("start_frame", "stop_frame", "frame_step")
    )
    stop = int(clip.segments.frames[0]) if stop == WHOLE_SEGMENT else stop
    root = Element("annotations")
    _children(root, version="1.1")
    task = SubElement(SubElement(root, "meta"), "task", by="ycbb")
    _children(
        task,
        name=clip_name(*clip.segment_keys[0]),
        size=len(range(start, stop, step)),
        mode="interpolation",
        start_frame=start,
        stop_frame=max(stop - 1, 0),
        frame_filter=f"step={step}" if step > 1 else "",
    )
    if worker := clip.answers.worker[0]:
        _children(SubElement(task, "assignee"), username=worker)
    width, height = map(plain_number, clip.videos.size[0])
    if width and height:
        _children(SubElement(task, "original_size"), width=width, height=height)

    has_box = np.bincount(clip.boxes.track, is_finite(clip.boxes.xyxy), len(clip.tracks)) > 0
    attribute_names: dict[str, dict[str, str]] = defaultdict(dict, {word: {} for word in words})
    numbers = clip.track_numbers
    for track, label in enumerate(clip.tracks.label):
        attribute_names[label or "object"] |= {}
        if not has_box[track]:  # CVAT's importer fails on a track with no box.
            continue
        element = SubElement(
            root, "track", id=str(numbers[track]), label=label or "object", source="manual"
        )
        attribute_names[label or "object"] |= _add_boxes(element, clip, track, stop, step)
    labels = SubElement(task, "labels")
    for label, names in attribute_names.items():
        attributes = SubElement(_children(SubElement(labels, "label"), name=label), "attributes")
        for name in names:
            facts = {"mutable": "True", "input_type": "text", "default_value": "", "values": ""}
            _children(SubElement(attributes, "attribute"), name=name, **facts)
    indent(root)
    text = _NOT_IN_XML.sub("\ufffd", tostring(root, "unicode"))
    return f'<?xml version="1.0" encoding="utf-8"?>\n{text}\n'.encode()


def _children(parent: Element, /, **texts: Any) -> Element:
    for tag, text in texts.items():
        SubElement(parent, tag).text = str(text)
    return parent


def _keyframes(clip: Dataset, rows: Ints, before_gap: Bools) -> Bools:
    """CVAT keeps only keyframes, moves a box evenly between them, and carries the rest forward."""
    boxes = clip.boxes.take(rows)
    is_key = ~boxes.generated | before_gap | np.roll(before_gap, 1)
    is_key[[0, -1]] = True
    for column in (boxes.outside, boxes.occluded, boxes.cells("attributes")):
        is_key[1:] |= column[1:] != column[:-1]
    redrawn = [np.interp(boxes.frame, boxes.frame[is_key], side[is_key]) for side in boxes.xyxy.T]
    stretch = np.cumsum(is_key)
    is_off = np.abs(np.transpose(redrawn) - boxes.xyxy).max(axis=1) > _SAME_PX
    return np.asarray(is_key | np.isin(stretch, stretch[is_off]))


def _add_boxes(parent: Element, clip: Dataset, track: int, stop: int, step: int) -> dict[str, str]:
    """CVAT carries a box forward until one is outside, so each run of frames is closed."""
    boxes = clip.boxes
    used = {}
    rows = np.arange(*clip.track_boxes[track : track + 2])
    rows = rows[is_finite(boxes.xyxy[rows])]
    frames = [*boxes.frame[rows].tolist(), stop]
    attributes = boxes.extra.get("attributes")
    is_key = _keyframes(clip, rows, np.diff(frames) > step)
    for k, (row, corners) in enumerate(zip(rows, plain_numbers(boxes.xyxy[rows]), strict=True)):
        ends_run = frames[k] + step < frames[k + 1] and not boxes.outside[row]
        values = {
            "frame": frames[k],
            **dict(zip(CORNERS, corners, strict=True)),
            "outside": int(boxes.outside[row]),
            "occluded": int(boxes.occluded[row]),
            "keyframe": int(is_key[k]),
        }
        closing = values | {"frame": frames[k] + step, "outside": 1, "keyframe": 1}
        for each in (values, closing) if ends_run else (values,):
            element = SubElement(parent, "box", {key: str(value) for key, value in each.items()})
            for name, value in attribute_values(
                None if attributes is None else attributes[row]
            ).items():
                SubElement(element, "attribute", name=name).text = used[name] = value
    return used
