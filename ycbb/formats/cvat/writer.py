"""Write one answer as CVAT for video 1.1."""

import re
from collections import defaultdict
from collections.abc import Sequence
from itertools import starmap
from typing import Any
from xml.etree.ElementTree import Element, SubElement, indent, tostring
from xml.sax.saxutils import escape

import numpy as np

from ycbb.core.arrays import Bools, plain_number, plain_numbers
from ycbb.core.dataset import Dataset
from ycbb.core.geometry import is_finite
from ycbb.core.grouping import offsets
from ycbb.core.names import clip_name
from ycbb.core.tables import WHOLE_SEGMENT, Boxes
from ycbb.formats.building.track_xml import attribute_values

_BOX = (
    '    <box frame="%s" xtl="%s" ytl="%s" xbr="%s" ybr="%s" outside="%s" occluded="%s" '
    'keyframe="%s"%s'
)
_IN_QUOTES = {'"': "&quot;", "\r": "&#13;", "\n": "&#10;", "\t": "&#09;"}
_SAME_PX = 1e-6
_NOT_IN_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")


def encode(clip: Dataset, _to: object = None, words: Sequence[str] = ()) -> bytes:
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

    drawn = clip.boxes.take(is_finite(clip.boxes.xyxy))
    bounds = offsets(drawn.track, len(clip.tracks))
    attribute_names: dict[str, dict[str, str]] = defaultdict(dict, {word: {} for word in words})
    lines = []
    numbers = clip.track_numbers
    for track, label in enumerate(clip.tracks.label):
        attribute_names[label or "object"] |= {}
        if bounds[track] == bounds[track + 1]:  # CVAT's importer fails on a track with no box.
            continue
        boxes, used = _box_lines(drawn.between(bounds[track], bounds[track + 1]), stop, step)
        name = escape(label or "object", _IN_QUOTES)
        opening = f'  <track id="{numbers[track]}" label="{name}" source="manual">'
        lines += [opening, *boxes, "  </track>"]
        attribute_names[label or "object"] |= used
    labels = SubElement(task, "labels")
    for label, names in attribute_names.items():
        attributes = SubElement(_children(SubElement(labels, "label"), name=label), "attributes")
        for name in names:
            facts = {"mutable": "True", "input_type": "text", "default_value": "", "values": ""}
            _children(SubElement(attributes, "attribute"), name=name, **facts)
    indent(root)
    # The boxes are written as text, since an element for each is slow to make.
    head, _, closing = tostring(root, "unicode").rpartition("\n")
    text = _NOT_IN_XML.sub("\ufffd", "\n".join([head, *lines, closing]))
    return f'<?xml version="1.0" encoding="utf-8"?>\n{text}\n'.encode()


def _children(parent: Element, /, **texts: Any) -> Element:
    for tag, text in texts.items():
        SubElement(parent, tag).text = str(text)
    return parent


def _keyframes(boxes: Boxes, before_gap: Bools) -> Bools:
    """CVAT keeps only keyframes, moves a box evenly between them, and carries the rest forward."""
    if not boxes.generated.any():
        return np.ones(len(boxes), bool)
    is_key = ~boxes.generated | before_gap | np.roll(before_gap, 1)
    is_key[[0, -1]] = True
    for column in (boxes.outside, boxes.occluded, boxes.cells("attributes")):
        is_key[1:] |= column[1:] != column[:-1]
    redrawn = [np.interp(boxes.frame, boxes.frame[is_key], side[is_key]) for side in boxes.xyxy.T]
    stretch = np.cumsum(is_key)
    is_off = np.abs(np.transpose(redrawn) - boxes.xyxy).max(axis=1) > _SAME_PX
    return np.asarray(is_key | np.isin(stretch, stretch[is_off]))


def _box_lines(boxes: Boxes, stop: int, step: int) -> tuple[list[str], dict[str, str]]:
    """Return a track's boxes as XML, and the attributes that they use.

    CVAT carries a box forward until one is outside, so each run of frames is closed.
    """
    before_gap = np.concatenate([boxes.frame[1:], [stop]]) > boxes.frame + step
    flags = np.array(
        [boxes.outside, boxes.occluded, _keyframes(boxes, before_gap), before_gap], int
    )
    columns = boxes.frame, plain_numbers(boxes.xyxy), boxes.cells("attributes"), *flags
    lines = []
    used: dict[str, str] = {}
    for frame, corners, cell, outside, occluded, is_key, ends_run in zip(
        *(column.tolist() for column in columns), strict=True
    ):
        ending = " />"
        if cell is not None and (values := attribute_values(cell)):
            used |= values
            ending = ">\n" + "".join(starmap(_attribute_line, values.items())) + "    </box>"
        lines.append(_BOX % (frame, *corners, outside, occluded, is_key, ending))
        if ends_run and not outside:
            lines.append(_BOX % (frame + step, *corners, 1, occluded, 1, ending))
    return lines, used


def _attribute_line(name: str, value: str) -> str:
    return f'      <attribute name="{escape(name, _IN_QUOTES)}">{escape(value)}</attribute>\n'
