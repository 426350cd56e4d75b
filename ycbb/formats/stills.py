"""Boxes on single images: PASCAL VOC, LabelMe's XML and JSON, and SageMaker Ground Truth."""

import re
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import msgspec
import numpy as np

from ycbb.core.arrays import Floats, objects
from ycbb.core.dataset import Dataset
from ycbb.core.errors import InputError, counted, listed, quoted
from ycbb.core.geometry import from_xywh
from ycbb.core.names import stem_of
from ycbb.core.tables import Boxes
from ycbb.core.warnings import on_file
from ycbb.formats.building.images import Image, from_images
from ycbb.formats.building.outlines import enclosing_boxes
from ycbb.formats.format import Format
from ycbb.formats.parsing.json_documents import converted, parse_json_as, parse_json_lines
from ycbb.formats.parsing.source import Source
from ycbb.formats.parsing.xml_documents import parse_xml

_VOC_CORNERS = ("xmin", "ymin", "xmax", "ymax")


def _one_image(
    source: Source,
    stated: str | None,
    size: dict[str, float],
    shapes: Sequence[tuple[str | None, Floats, bool]],
    unread: Counter[str],
) -> Dataset:
    """Each shape is a label, its points and whether it is occluded."""
    name = stated if stated and stated.strip() else source.file
    sizes = np.full((len(shapes), 2), [size.get(side, np.nan) for side in ("width", "height")])
    xyxy = enclosing_boxes([points for _, points, _ in shapes], sizes)
    for row, (_, points, _) in enumerate(shapes):
        xyxy[row] = np.sort(points, axis=0).ravel() if len(points) == 2 else xyxy[row]
    boxes = Boxes.of(track=np.zeros(len(shapes)), xyxy=xyxy, occluded=[s[2] for s in shapes])
    labels = objects((label or "").strip() or None for label, _, _ in shapes)
    dataset = from_images(source, [Image(name, size)], boxes, labels)
    if stem_of(name) != source.stem:
        dataset = dataset.with_warnings(
            on_file(
                source.file,
                "other image",
                f"it is for the image {quoted(name)}, whose name is used.",
            )
        )
    return source.accounted_for(
        dataset, [counted(n, f"{kind} shape") for kind, n in unread.items()]
    )


def read_xml(source: Source) -> Dataset:
    """VOC has a bndbox for each object, and LabelMe a polygon."""
    root = parse_xml(source)
    shapes = []
    unread = Counter[str]()
    if root.findtext("source/database") == "vatic":
        raise InputError(
            "this is VATIC's PASCAL dump, which has no track ids and may swap width and height",
            file=source.file,
            remedy="Export it again as text: `turkic dump SLUG -o SLUG.txt --merge`.",
        )
    for number, element in enumerate(root.findall("object")):
        place = f"object {number}".format
        values = [point.findtext(axis) for point in element.iterfind("polygon/pt") for axis in "xy"]
        if (box := element.find("bndbox")) is not None:
            values = [box.findtext(corner) for corner in _VOC_CORNERS]
        if (element.findtext("deleted") or "").strip() == "1":
            continue
        if len(values) < 4:
            unread["unknown"] += 1
            continue
        points = source.numbers(values, "each coordinate", place).reshape(-1, 2)
        (occluded,) = source.flags([element.findtext("occluded")], "occluded", place)
        shapes.append((element.findtext("name"), points, occluded))
    sides = ("size/width", "imagesize/ncols"), ("size/height", "imagesize/nrows")
    width, height = (root.findtext(voc) or root.findtext(other) for voc, other in sides)
    size = source.size(width, height, "size")
    dataset = _one_image(source, root.findtext("filename"), size, shapes, unread)
    hard = [e for e in root.iterfind("object/difficult") if (e.text or "").strip() == "1"]
    note = on_file(
        source.file,
        "difficult",
        f"the mark difficult, on {counted(len(hard), 'object')}, has no effect.",
        count=len(hard),
    )
    return dataset.with_warnings(note) if hard else dataset


def _is_still_xml(source: Source) -> bool:
    """VATIC's LabelMe dump of a video has a time in each polygon."""
    is_still = re.search(rb"<(bndbox|size|imagesize|polygon)[\s>/]", source.head)
    is_video = re.search(rb"<t>|<type>video<", source.head)
    return bool(re.search(rb"<annotation[\s>]", source.head) and is_still and not is_video)


class _Shape(msgspec.Struct):
    points: list[tuple[float, float]]
    label: str | None = None
    shape_type: str | None = None
    flags: dict[str, Any] | None = None


class _LabelMe(msgspec.Struct, rename="camel"):
    shapes: list[_Shape]
    image_path: str | None = None
    image_width: float | None = None
    image_height: float | None = None


def read_labelme(source: Source) -> Dataset:
    content = parse_json_as(source, _LabelMe)
    shapes = []
    unread = Counter[str]()
    for number, shape in enumerate(content.shapes):
        kind = shape.shape_type or "polygon"
        values = np.ravel(shape.points).tolist()
        points = source.numbers(values, "each coordinate", f"shape {number}".format).reshape(-1, 2)
        if kind not in ("rectangle", "polygon", "circle") or len(points) < 2:
            unread[kind] += 1
            continue
        if kind == "circle":
            points = points[0] + np.hypot(*(points[1] - points[0])) * np.array([[-1], [1]])
        shapes.append((shape.label, points, (shape.flags or {}).get("occluded") is True))
    size = source.size(content.image_width, content.image_height, "the image")
    return _one_image(source, content.image_path, size, shapes, unread)


class _Box(msgspec.Struct):
    class_id: int | str
    left: float
    top: float
    width: float
    height: float


class _Job(msgspec.Struct):
    annotations: list[_Box]
    image_size: list[dict[str, float]] = []


def read_sagemaker(source: Source) -> Dataset:
    """A job that adjusts another adds its own key to each line, so the last key stands."""
    images: list[Image] = []
    rows = []
    jobs = set()
    unlabelled = 0
    for number, line in parse_json_lines(source).items():
        place = f"line {number}"
        entry = converted(source, line, dict[str, Any], place)
        keys = [
            k for k, value in entry.items() if isinstance(value, dict) and "annotations" in value
        ]
        if not keys:
            unlabelled += 1
            continue
        jobs.update(keys)
        job = converted(source, entry[keys[-1]], _Job, place)
        facts = converted(source, entry.get(f"{keys[-1]}-metadata", {}), dict[str, Any], place)
        names = converted(source, facts.get("class-map", {}), dict[str, str], place)
        for box in job.annotations:
            if str(box.class_id) not in names:
                raise source.error(f"class {box.class_id} is not in the class-map", place)
            rows.append((len(images), names[str(box.class_id)], msgspec.structs.astuple(box)[1:]))
        size = job.image_size[0] if job.image_size else {}
        name = converted(source, entry.get("source-ref"), str, f"{place}, source-ref")
        images.append(Image(name, source.size(size.get("width"), size.get("height"), place)))
    xyxy = from_xywh(np.array([row[2] for row in rows], float).reshape(-1, 4))
    boxes = Boxes.of(track=[row[0] for row in rows], xyxy=xyxy)
    dataset = from_images(source, images, boxes, objects(row[1] for row in rows))
    if unlabelled:
        note = f"passed over {counted(unlabelled, 'image')} that no job labelled."
        dataset = dataset.with_warnings(on_file(source.file, "unlabelled images", note))
    if len(jobs) > 1:
        note = f"of the jobs {listed(sorted(jobs))}, the last on each line is read."
        dataset = dataset.with_warnings(on_file(source.file, "several jobs", note))
    return dataset


def _has(*keys: bytes) -> Any:
    return lambda source: all(b'"%s"' % key in source.head for key in keys)


def _lists_splits(path: Path, _: object) -> bool:
    return "ImageSets" in path.parts[-3:] or path.name == "labelmap.txt"


FORMATS = (
    Format("stills-xml", "xml", read_xml, _is_still_xml, is_side_file=_lists_splits),
    Format(
        "labelme",
        "json",
        read_labelme,
        recognises=lambda source: _has(b"shapes")(source) and b'"imagePath"' in source.data,
    ),
    Format(
        "sagemaker",
        "json",
        read_sagemaker,
        recognises=lambda source: _has(b"source-ref")(source) and b'"image_size"' in source.data,
    ),
)
