"""Build a Dataset from formats that annotate images one by one."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ycbb.core.arrays import Ints, Objects, objects
from ycbb.core.dataset import Dataset, assemble
from ycbb.core.errors import listed, named, quoted
from ycbb.core.grouping import factorize, group_max, link_rows
from ycbb.core.messages import Message
from ycbb.core.names import distinct_stems, parse_frame_name, stem_of
from ycbb.core.origin import Origin
from ycbb.core.tables import Answers, Boxes, Segments, Tracks, Videos
from ycbb.core.warnings import on_file
from ycbb.formats.parsing.source import Source

Address = tuple[str, int, int]
"""Video, segment and frame."""


@dataclass(frozen=True)
class Image:
    name: str
    size: dict[str, float]
    stated: Address | None = None


def named_apart(file: str, locations: Sequence[str]) -> tuple[list[str], list[Message]]:
    """A name for each image, and a warning where its stem alone would not do."""
    plain = list(map(stem_of, locations))
    if len(set(plain)) == len(plain):
        return plain, []
    stems = distinct_stems(locations)
    longer = dict.fromkeys(own for own, stem in zip(stems, plain, strict=True) if own != stem)
    note = on_file(
        file,
        "shared stem",
        f"different images share a file stem, so they are named {listed(longer, 2)}.",
    )
    return stems, ([note] if longer else [])


def addresses(source: Source, images: Sequence[Image]) -> tuple[list[Address], list[Message]]:
    stems, notes = named_apart(source.file, [each.name for each in images if not each.stated])
    by_name = (parse_frame_name(stem) or (stem, 0, 0) for stem in stems)
    places = [image.stated or next(by_name) for image in images]
    seen: dict[Address, Image] = {}
    for place, image in zip(places, images, strict=True):
        if (other := seen.setdefault(place, image)) is not image:
            cause = f"the images {quoted(other.name)} and {quoted(image.name)} are one frame"
            raise source.error(cause, remedy="Remove or rename one.")
    return places, notes


def from_images(
    source: Source, images: Sequence[Image], boxes: Boxes, labels: Objects, ids: Ints | None = None
) -> Dataset:
    """`boxes.track` holds each box's image. Without `ids`, a label's k-th boxes make a track."""
    places, notes = addresses(source, images)
    segment, keys = factorize(address[:2] for address in places)
    video, video_ids = factorize(video_id for video_id, _ in keys)
    sizes: dict[str, Image] = {}
    for (name, _, _), image in zip(places, images, strict=True):
        if image.size and sizes.setdefault(name, image).size != image.size:
            cause = f"{quoted(sizes[name].name)} and {quoted(image.name)} differ in size"
            raise source.error(f"the frames {cause}", named("video", name), "Correct one.")
    frame = np.array([address[2] for address in places], np.int64)

    answer = segment[boxes.track]
    box_frame = frame[boxes.track]
    label, _ = factorize(labels)
    identity = np.zeros(len(boxes), np.int64) if ids is None else ids
    track, first = link_rows(answer, identity, label, frame=box_frame)
    names = objects(None if ids is None or key < 0 else key for key in identity[first].tolist())
    return assemble(
        Videos.from_rows(
            [{"id": name, **(sizes[name].size if name in sizes else {})} for name in video_ids]
        ),
        Segments.of(
            video=video,
            number=[number for _, number in keys],
            frames=group_max(segment, frame + 1, len(keys)),
        ),
        Answers.of(segment=np.arange(len(keys))),
        Tracks.of(answer=answer[first], label=labels[first], id=names),
        boxes.replace(track=track, frame=box_frame),
        origin=Origin(source.file, counts={"images": len(images)}, warnings=tuple(notes)),
    )
