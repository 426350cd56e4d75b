"""ReferItGame and RefCOCO, as the `refer` toolkit keeps them: `refs(NAME).p` and `instances.json`.

As in Flickr30k Entities, an expression is a one-frame segment of its image, with one object.
"""

from collections import Counter
from pathlib import Path
from typing import Any, NoReturn

import msgspec
import numpy as np

from ycbb.core.dataset import Dataset, assemble
from ycbb.core.errors import counted, listed, quoted
from ycbb.core.geometry import from_xywh
from ycbb.core.origin import Origin
from ycbb.core.splits import split_name
from ycbb.core.storage.files import read_bytes
from ycbb.core.tables import Answers, Boxes, Segments, Tracks, Videos
from ycbb.core.warnings import on_file
from ycbb.formats.building.images import named_apart
from ycbb.formats.parsing.json_documents import converted, parse_json_as
from ycbb.formats.parsing.pickles import parse_pickle
from ycbb.formats.parsing.source import Source
from ycbb.formats.related_benchmarks import REFER_INSTANCES, refs_in


class _Sentence(msgspec.Struct):
    sent_id: int
    sent: str


class _Ref(msgspec.Struct):
    ann_id: int | str
    image_id: int | str
    split: str
    sentences: list[_Sentence]


class _Image(msgspec.Struct):
    id: int | str
    file_name: str
    width: float | None = None
    height: float | None = None


class _Annotation(msgspec.Struct):
    id: int | str
    bbox: tuple[float, float, float, float]
    category_id: int | None = None


class _Category(msgspec.Struct):
    id: int
    name: str


class _Instances(msgspec.Struct):
    images: list[_Image]
    annotations: list[_Annotation]
    categories: list[_Category] = []


def read_folder(source: Source) -> Dataset:
    path, *others = refs_in(source)
    if others:
        cause = f"it splits its images in several ways: {listed(p.name for p in (path, *others))}"
        raise source.error(cause, remedy="Give one of those files.")
    beside = lambda name: read_bytes(Path(source.file, name))  # noqa: E731
    return read(Source(str(path), read_bytes(path), source.hints, beside))


def read(source: Source) -> Dataset:
    refs = converted(source, parse_pickle(source), list[_Ref])
    side = source.needed_neighbour(REFER_INSTANCES)
    instances = parse_json_as(side, _Instances)
    stems, notes = named_apart(side.file, [image.file_name for image in instances.images])
    images = {image.id: (s, image) for s, image in zip(stems, instances.images, strict=True)}
    annotations = {each.id: each for each in instances.annotations}
    categories = {each.id: [each.name] for each in instances.categories}
    said: dict[tuple[int | str, str], list[tuple[int, str, _Annotation]]] = {}
    for number, ref in enumerate(refs):
        if ref.image_id not in images or ref.ann_id not in annotations:
            _refuse_stranger(source, ref, number, ref.image_id in images)
        said.setdefault((ref.image_id, split_name(ref.split)), []).extend(
            (each.sent_id, each.sent.strip(), annotations[ref.ann_id]) for each in ref.sentences
        )
    splits = Counter(image for image, _ in said)
    videos: list[dict[str, Any]] = []
    tracks: list[dict[str, Any]] = []
    segments = []
    xywh = []
    for (image_id, split), own in said.items():
        stem, image = images[image_id]
        for number, (sent_id, text, annotation) in enumerate(sorted(own, key=lambda s: s[0])):
            extra = {
                "sent_id": sent_id,
                "phrase_types": categories.get(annotation.category_id or 0),
            }
            tracks.append({"answer": len(tracks), "label": text, "length": 1, "extra": extra})
            segments.append({"video": len(videos), "number": number, "sentence": text})
            xywh.append(annotation.bbox)
        size = side.size(image.width, image.height, f"image {image_id}")
        name = stem if splits[image_id] == 1 else f"{stem}@{split}"
        videos.append({"id": name, "subset": split, **size})
    if not tracks:
        raise source.error("it has no expressions")
    if shared := sum(count > 1 for count in splits.values()):
        notes.append(
            on_file(
                source.file,
                "shared images",
                f"it has {counted(shared, 'image')} in more than one split, each named "
                "IMAGE@SPLIT. Extracting features needs a picture of that name.",
            )
        )
    return assemble(
        Videos.from_rows(videos),
        Segments.from_rows(segments),
        Answers.of(segment=np.arange(len(segments))),
        Tracks.from_rows(tracks),
        Boxes.of(track=np.arange(len(tracks)), xyxy=from_xywh(np.array(xywh))),
        origin=Origin(source.file, warnings=tuple(notes)),
    )


def _refuse_stranger(source: Source, ref: _Ref, number: int, has_image: bool) -> NoReturn:
    lacking = f"annotation {quoted(ref.ann_id)}" if has_image else f"image {quoted(ref.image_id)}"
    remedy = "Use the one that came with these refs."
    raise source.error(f"{REFER_INSTANCES} has no {lacking}", f"ref {number}", remedy)
