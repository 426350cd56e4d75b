"""Build a Dataset from formats that annotate images one by one."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ycbb.core.arrays import Ints, Objects
from ycbb.core.dataset import Dataset, Origin, assemble
from ycbb.core.errors import quoted
from ycbb.core.grouping import factorize, group_max, group_rows, rank_in_group
from ycbb.core.names import parse_frame_name, stem_of
from ycbb.core.tables import Answers, Boxes, Segments, Tracks, Videos
from ycbb.formats.parsing.source import Source

Address = tuple[str, int, int]
"""Video, segment and frame."""


@dataclass(frozen=True)
class Image:
    name: str
    size: dict[str, float]
    stated: Address | None = None

    @cached_property
    def address(self) -> Address:
        stem = stem_of(self.name)
        return self.stated or parse_frame_name(stem) or (stem, 0, 0)


def from_images(
    source: Source, images: Sequence[Image], boxes: Boxes, labels: Objects, ids: Ints | None = None
) -> Dataset:
    """`boxes.track` holds each box's image. Without `ids`, a label's k-th boxes make a track."""
    seen: dict[Address, Image] = {}
    for image in images:
        if (other := seen.setdefault(image.address, image)) is not image:
            cause = f"the images {quoted(other.name)} and {quoted(image.name)} have one file stem"
            raise source.error(cause, remedy="The stem names the video, so rename one.")
    segment, keys = factorize(image.address[:2] for image in images)
    video, video_ids = factorize(video_id for video_id, _ in keys)
    sizes = {image.address[0]: image.size for image in images if image.size}
    frame = np.array([image.address[2] for image in images], np.int64)

    answer, box_frame = segment[boxes.track], frame[boxes.track]
    label, _ = factorize(labels)
    identity = np.zeros(len(boxes), np.int64) if ids is None else ids
    rank = rank_in_group(group_rows(answer, identity, label, box_frame)[0])
    track, first = group_rows(answer, identity, label, rank)
    return assemble(
        Videos.from_rows([{"id": name, **sizes.get(name, {})} for name in video_ids]),
        Segments.of(
            video=video,
            number=[number for _, number in keys],
            frames=group_max(segment, frame + 1, len(keys)),
        ),
        Answers.of(segment=np.arange(len(keys))),
        Tracks.of(answer=answer[first], label=labels[first]),
        boxes.but(track=track, frame=box_frame),
        origin=Origin(source.file, counts={"images": len(images)}),
    )
