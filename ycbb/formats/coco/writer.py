"""Write COCO annotations and results."""

from typing import Any

import msgspec
import numpy as np

from ycbb.core.arrays import plain_number, plain_numbers
from ycbb.core.dataset import Dataset
from ycbb.core.errors import InputError, counted
from ycbb.core.geometry import area, to_xywh
from ycbb.core.messages import Message, option
from ycbb.core.names import frame_name
from ycbb.core.vocabulary import Vocabulary
from ycbb.formats.coco.numbering import Numbering
from ycbb.formats.format import Destination


def annotations(
    dataset: Dataset, numbering: Numbering, vocabulary: Vocabulary
) -> list[dict[str, Any]]:
    """The boxes in view whose frame and class have an id."""
    boxes = dataset.boxes
    image_id = {address: key for key, address in numbering.images.items()}
    category_id = {vocabulary.name_of(name): key for key, name in numbering.categories.items()}
    category = [
        category_id.get(vocabulary.name_of(label or "object")) for label in dataset.tracks.label
    ]
    rows = np.flatnonzero(dataset.in_view)
    xywh = plain_numbers(to_xywh(boxes.xyxy[rows])).tolist()
    areas = area(boxes.xyxy[rows]).tolist()
    attributes = boxes.cells("attributes")
    entries: list[dict[str, Any]] = []
    for row, bbox, size in zip(rows.tolist(), xywh, areas, strict=True):
        track = boxes.track[row]
        image = image_id.get(
            (*dataset.segment_keys[dataset.track_segment[track]], boxes.frame[row])
        )
        if image is None or category[track] is None:
            continue
        entry = {
            "id": len(entries) + 1,
            "image_id": image,
            "category_id": category[track],
            "bbox": bbox,
            "area": size,
            "iscrowd": int(boxes.occluded[row]),
            "track_id": int(track),
            "label": dataset.tracks.label[track],
            "score": plain_number(boxes.score[row]),
            "attributes": attributes[row],
        }
        entries.append({key: value for key, value in entry.items() if value is not None})
    return entries


def encode(dataset: Dataset, destination: Destination) -> bytes:
    vocabulary = destination.hints.vocabulary
    dataset.require_one_answer("a COCO file")
    numbering = Numbering.new(dataset, vocabulary)
    sizes = dict(zip(dataset.videos.id, plain_numbers(dataset.videos.size).tolist(), strict=True))
    images = [
        {
            "id": key,
            "file_name": frame_name(video, number, frame),
            "width": sizes[video][0] or 0,
            "height": sizes[video][1] or 0,
            "video": video,
            "segment": number,
            "frame": frame,
        }
        for key, (video, number, frame) in numbering.images.items()
    ]
    content = {
        "info": {"description": "Converted by ycbb"},
        "images": images,
        "categories": [{"id": key, "name": name} for key, name in numbering.categories.items()],
        "annotations": annotations(dataset, numbering, vocabulary),
    }
    return msgspec.json.encode(content) + b"\n"


def encode_results(dataset: Dataset, destination: Destination) -> bytes:
    reference = destination.hints.reference
    vocabulary = destination.hints.vocabulary
    if reference is None:
        raise InputError(
            "COCO results take their ids from a reference",
            remedy="Give " + option("reference") + ".",
        )
    dataset.require_one_answer("a COCO file")
    entries = annotations(dataset, Numbering.of(reference, vocabulary), vocabulary)
    keys = ("image_id", "category_id", "bbox", "score", "track_id", "label")
    results = [
        {"score": 1.0} | {k: e[k] for k in keys if k in e} for e in entries if not e["iscrowd"]
    ]
    if strays := int(dataset.visible.sum()) - len(results):
        note = f"Left out {counted(strays, 'box')} of no frame or class in the reference."
        destination.notes.append(Message("not in the reference", note))
    return msgspec.json.encode(results) + b"\n"
