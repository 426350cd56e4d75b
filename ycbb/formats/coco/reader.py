"""Read COCO annotations and results."""

import re
from collections import defaultdict
from collections.abc import Callable
from typing import Annotated, Any

import msgspec
import numpy as np

from ycbb.core.arrays import Ints, objects
from ycbb.core.dataset import Dataset
from ycbb.core.geometry import from_xywh, to_xywh
from ycbb.core.limits import MAX_FRAME, MAX_SEGMENT, MAX_SIDE_PX
from ycbb.core.messages import Message, option
from ycbb.core.names import natural_order, parse_clip_name
from ycbb.core.tables import Boxes
from ycbb.core.warnings import on_file
from ycbb.formats.building import masks
from ycbb.formats.building.images import Image, addresses, from_images, named_apart
from ycbb.formats.building.misspelt_columns import lookalike_keys
from ycbb.formats.building.outlines import enclosing_boxes, rotated_corners
from ycbb.formats.building.sequences import as_sequences
from ycbb.formats.coco.by_name import numbering_by_name
from ycbb.formats.coco.numbering import Id, Numbering
from ycbb.formats.parsing.json_documents import nested_keys, parse_json, parse_json_as
from ycbb.formats.parsing.source import Source, number_or_nan

_USUAL_KEYS = ("info", "licenses", "images", "categories", "videos")
_LOOKED_FOR = ("object", "outside", "occluded", "score", "rotation")
_KNOWN_KEYS = ("id", "track_id", "instance_id", "attributes", "occluded", "score")
_Side = Annotated[float, msgspec.Meta(ge=0, le=MAX_SIDE_PX)]
_Frame = Annotated[int, msgspec.Meta(ge=0, le=MAX_FRAME)]
_TrackId = Annotated[int, msgspec.Meta(ge=-(2**40), le=2**40)]

_OWN_IDS = (
    "If the ids count in another way, such as from 0, all of them are wrong. Results must use "
    "those of the reference as a COCO file, which "
    + option("to", "coco", command="convert")
    + " writes."
)


class _Image(msgspec.Struct, gc=False):
    id: Id
    file_name: str = ""
    width: _Side | None = None
    height: _Side | None = None
    video: Id | None = None
    segment: Annotated[int, msgspec.Meta(ge=0, lt=MAX_SEGMENT)] | None = None
    frame: _Frame | None = None
    video_id: Id | None = None
    frame_index: _Frame | None = None
    frame_id: _Frame | None = None


class _Video(msgspec.Struct):
    id: Id
    name: str | None = None
    file_name: str | None = None
    width: _Side | None = None
    height: _Side | None = None


class _Annotation(msgspec.Struct, gc=False):
    image_id: Id
    category_id: Id
    bbox: tuple[float, float, float, float] | None = None
    score: float = np.nan
    iscrowd: int | bool = 0
    track_id: _TrackId | None = None
    instance_id: _TrackId | None = None
    attributes: Any = None
    label: str | None = None


class _Masked(msgspec.Struct):
    """Decoded only where a box is missing, since masks are most of a file."""

    segmentation: Any = None


class _Masks(msgspec.Struct):
    annotations: list[_Masked]


class _Category(msgspec.Struct):
    id: Id
    name: str


class _File(msgspec.Struct):
    images: list[_Image]
    annotations: list[_Annotation] = []
    categories: list[_Category] = []
    videos: list[_Video] = []


def read(source: Source) -> Dataset:
    content = parse_json_as(source, _File)
    in_videos, notes = _frames_of_videos(source, content)
    _box_masks(source, content.annotations, lambda: parse_json_as(source, _Masks).annotations)
    images = {
        entry.id: _image(entry, *in_videos.get(entry.id, (None, entry))) for entry in content.images
    }
    if len(set(map(str, images))) < len(content.images):
        raise source.error("two images have one id", "images", "Renumber them.")
    tracked = [] if in_videos else _tracked(content.annotations, images)
    in_order, guesses = as_sequences(source, list(images.values()), tracked)
    images = dict(zip(images, in_order, strict=True))
    notes = notes + guesses
    categories = {category.id: category.name for category in content.categories}
    dataset = _dataset(source, images, categories, content.annotations)
    if not content.annotations:
        whole = parse_json(source)
        rest = {key: value for key, value in whole.items() if key not in _USUAL_KEYS}
        dataset = source.accounted_for(dataset, nested_keys([rest, *whole["images"]]))
    places, _ = addresses(source, list(images.values()))
    numbering = Numbering(dict(zip(images, places, strict=True)), categories)
    start = source.data.find(b'"annotations"')
    if content.annotations:
        has_ids = content.annotations[0].track_id is not None
        notes += lookalike_keys(source, start, _LOOKED_FOR[has_ids:], _KNOWN_KEYS)
    return dataset.replace(origin=dataset.origin.with_detail(numbering)).with_warnings(*notes)


def _box_masks(
    source: Source, rows: list[_Annotation], decoded: Callable[[], list[_Masked]]
) -> None:
    """An annotation with no bbox gets the box around its mask."""
    if not (lacking := [k for k, each in enumerate(rows) if each.bbox is None]):
        return
    given = decoded()
    for row in lacking:
        found = masks.box_and_size(given[row].segmentation)
        if found is None or np.isnan(found[0]).any():
            cause = "it needs a bbox, or a segmentation that is not empty"
            raise source.error(cause, f"annotation {row}", "Correct it, or leave it out.")
        rows[row].bbox = tuple(to_xywh(found[0]).tolist())


def _track_id(annotation: _Annotation) -> int | None:
    """CVAT's export keeps it among the attributes."""
    if annotation.track_id is not None or not isinstance(annotation.attributes, dict):
        return annotation.track_id
    key = str(annotation.attributes.get("track_id"))
    return int(key) if re.fullmatch("[0-9]{1,12}", key) else None


def _frames_of_videos(source: Source, content: _File) -> tuple[dict[Id, Any], list[Message]]:
    """Map each image that has a video_id to its address and its video. Also return warnings."""
    frames: dict[Id, list[_Image]] = defaultdict(list)
    for image in content.images:
        if image.video_id is not None:
            frames[image.video_id].append(image)
    listed = _by_either_type({video.id: video for video in content.videos})
    videos = [listed.get(key) or _Video(key) for key in frames]
    names, notes = named_apart(source.file, [v.name or v.file_name or str(v.id) for v in videos])
    if len(set(names)) < len(names):
        raise source.error("two videos have one name", "videos", "Rename one.")
    found: dict[Any, tuple[tuple[str, int, int], _Video]] = {}
    for video, name in zip(videos, names, strict=True):
        own = sorted(frames[video.id], key=lambda image: natural_order(image.file_name))
        stated = [
            next((k for k in (i.frame_index, i.frame_id, i.frame) if k is not None), -1)
            for i in own
        ]
        if min(stated) < 0:
            stated = list(range(len(own)))
            notes.append(
                on_file(
                    source.file,
                    "unnumbered frames",
                    "frames have no numbers, so their file names order them.",
                )
            )
        found |= {
            i.id: ((*parse_clip_name(name), k), video) for i, k in zip(own, stated, strict=True)
        }
    if found and min(address[2] for address, _ in found.values()) == 1:
        notes.append(
            on_file(
                source.file,
                "no frame 0",
                "no video has a frame 0. ycbb counts from 0, and kept these numbers.",
            )
        )
    return found, list(dict.fromkeys(notes))


def read_results(source: Source) -> Dataset:
    """Of several detections of a class in one frame, the most confident pairs first."""
    results = parse_json_as(source, list[_Annotation])
    _box_masks(source, results, lambda: parse_json_as(source, list[_Masked]))
    if (reference := source.hints.reference) is not None:
        numbering = Numbering.of(reference, source.hints.vocabulary)
        pairs = [(each.image_id, each.category_id) for each in results]
        numbering = numbering_by_name(source, reference, numbering, pairs) or numbering
        images = {key: Image(str(key), {}, at) for key, at in numbering.images.items()}
        return _dataset(source, images, numbering.categories, results)
    images = {each.image_id: Image(str(each.image_id), {}) for each in results}
    categories = {each.category_id: str(each.category_id) for each in results}
    return _dataset(source, images, categories, results).with_warnings(
        on_file(
            source.file,
            "only ids",
            "COCO results hold only ids, so videos and labels are named by number. "
            + option("reference")
            + " gives them their names.",
        )
    )


def _image(entry: _Image, stated: tuple[str, int, int] | None, video: Any) -> Image:
    """`stated` is its place by the file's list of videos, and `video` may have its size."""
    if not stated and None not in (entry.video, entry.frame):
        stated = str(entry.video), entry.segment or 0, entry.frame or 0
    sized = entry if entry.width and entry.height else video
    size = {"width": sized.width, "height": sized.height} if sized.width and sized.height else {}
    return Image(entry.file_name or str(entry.id), size, stated)


def _tracked(annotations: list[_Annotation], images: dict[Id, Image]) -> list[tuple[int, str]]:
    """List the track and the image's name of each box that has a track."""
    names = {str(key): image.name for key, image in images.items()}
    return [
        (track, names.get(str(each.image_id), ""))
        for each in annotations
        if (track := _track_id(each)) is not None
    ]


def _dataset(
    source: Source, images: dict[Id, Image], categories: dict[Id, str], rows: list[_Annotation]
) -> Dataset:
    def place(row: int) -> str:
        return f"annotation {row}"

    image_row = _by_either_type({key: row for row, key in enumerate(images)})
    categories = _by_either_type(categories)
    image_ids = [a.image_id for a in rows]
    category_ids = [a.category_id for a in rows]
    image = np.array([image_row.get(key, -1) for key in image_ids], np.int64)
    source.refuse(image < 0, image_ids, "image_id must be one of the images", place, _OWN_IDS)
    unknown = np.array([key not in categories for key in category_ids], bool)
    expected = "category_id must be one of the categories"
    source.refuse(unknown, category_ids, expected, place, _OWN_IDS)
    boxes = _boxes(rows, image, list(images.values()))
    ids = [a.instance_id if (key := _track_id(a)) is None else key for a in rows]
    labels = objects([a.label or categories[a.category_id] for a in rows])
    identity = np.array([-1 if key is None else key for key in ids], np.int64)
    order = np.argsort(-boxes.score, kind="stable")
    return from_images(
        source, list(images.values()), boxes.take(order), labels[order], identity[order]
    )


def _boxes(rows: list[_Annotation], image: Ints, images: list[Image]) -> Boxes:
    """Build the boxes, each with its image in place of a track."""
    boxes = Boxes.of(
        track=image,
        xyxy=from_xywh(np.array([a.bbox for a in rows], float).reshape(-1, 4)),
        occluded=np.array([bool(a.iscrowd) for a in rows], bool),
        score=[a.score for a in rows],
    )
    attributes = [a.attributes for a in rows]
    return _with_attributes(boxes, attributes, images) if any(attributes) else boxes


def _with_attributes(boxes: Boxes, attributes: list[Any], images: list[Image]) -> Boxes:
    """Apply CVAT's attributes. It gives a rotated box as it was before it was turned."""
    named = [each if isinstance(each, dict) else {} for each in attributes]
    occluded = boxes.occluded | np.array([each.get("occluded") is True for each in named])
    turns = np.array([number_or_nan(each.get("rotation")) for each in named])
    xyxy = boxes.xyxy.copy()
    if len(turned := np.flatnonzero((turns != 0) & (np.abs(turns) < 1e6))):
        sizes = [[i.size.get(side, np.nan) for side in ("width", "height")] for i in images]
        outlines = [rotated_corners(xyxy[row], turns[row]) for row in turned]
        xyxy[turned] = enclosing_boxes(outlines, np.array(sizes)[boxes.track[turned]])
        for row in turned:
            attributes[row] = {**attributes[row], "rotation": 0}
    return boxes.replace({"attributes": objects(attributes)}, xyxy=xyxy, occluded=occluded)


def _by_either_type(by_id: dict[Id, Any]) -> dict[Id, Any]:
    """Files give an id as 7 in one place and as "7" in another."""
    texts: dict[Id, Any] = {str(key): value for key, value in by_id.items()}
    numbers: dict[Id, Any] = {
        int(k): v for k, v in texts.items() if re.fullmatch("-?[0-9]{1,18}", str(k))
    }
    return {**numbers, **texts, **by_id}
