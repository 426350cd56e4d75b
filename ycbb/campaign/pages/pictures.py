"""The frames that a campaign's pages draw on, from folders of frames or of videos."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ycbb.core.dataset import Dataset
from ycbb.core.errors import counted, listed
from ycbb.core.messages import Message
from ycbb.core.names import clip_name
from ycbb.core.progress import steps
from ycbb.video.images import as_jpeg
from ycbb.video.media_folder import MediaFolder
from ycbb.video.sampling import FrameSource

Place = tuple[str, int, int]
"""Video, segment and frame."""
_QUALITY = 75


@dataclass(frozen=True)
class Picture:
    jpeg: bytes
    size: tuple[float, float]
    """What the boxes' coordinates refer to."""


class Pictures:
    """A frame is looked for in each folder, under each of the names that `datasets` give it."""

    def __init__(
        self, datasets: Sequence[Dataset], folders: Sequence[Path], clips: Path | None = None
    ) -> None:
        """`clips` is a campaign's own, which holds frames, or a video of each segment."""
        media = list(map(MediaFolder, folders))
        self._sources = [FrameSource(dataset, each) for each in media for dataset in datasets]
        self._rows = [dataset.segment_rows for _ in media for dataset in datasets]
        if clips and clips.is_dir():
            as_cut = _a_video_each(datasets[0]) if any(clips.glob("*.mp4")) else datasets[0]
            self._sources.append(FrameSource(as_cut, MediaFolder(clips)))
            self._rows.append(datasets[0].segment_rows)
        self._notes: list[Message] = []
        for source in self._sources:
            source.check_times()

    @property
    def is_given(self) -> bool:
        return bool(self._sources)

    @property
    def warnings(self) -> list[Message]:
        decoding = (text for source in self._sources for text in source.coverage.warnings)
        broken = dict.fromkeys(name for source in self._sources for name in source.coverage.broken)
        warnings = [*self._notes, *decoding]
        if broken:
            warnings.append(Message("unreadable pictures", f"Could not read {listed(broken)}."))
        return list(dict.fromkeys(warnings))

    def load(self, places: Iterable[Place], side_px: int) -> dict[Place, Picture]:
        wanted = list(dict.fromkeys(places))
        found: dict[Place, Picture] = {}
        for source, rows in zip(self._sources, self._rows, strict=True):
            dataset = source.dataset
            by_video = defaultdict(list)
            for video, number, frame in wanted:
                # A lone segment goes by the gold's name too.
                segment = rows.get((video, number), 0)
                if (video, number, frame) not in found:
                    by_video[dataset.segments.video[segment]].append(
                        ((segment, frame), (video, number, frame))
                    )
            for row, pairs in steps(by_video.items(), "Reading frames"):
                place_of = dict(pairs)
                for segment, frame, image in source.pictures(row, list(place_of)):
                    width, height = source.size(row, image)
                    image.thumbnail((side_px, side_px))
                    found[place_of[segment, frame]] = Picture(
                        as_jpeg(image, _QUALITY), (float(width), float(height))
                    )
        if self._sources and (absent := [place for place in wanted if place not in found]):
            video, number, frame = absent[0]
            self._notes.append(
                Message(
                    "no picture",
                    f"No picture was found for {counted(len(absent), 'frame')}, such as video "
                    f"{video}, segment {number}, frame {frame}. Frames are named "
                    "VIDEO_SS_FFFF.jpg or VIDEO.jpg, and videos VIDEO.mp4.",
                )
            )
        return found


def _a_video_each(dataset: Dataset) -> Dataset:
    segments = dataset.segments
    names = [clip_name(*key) for key in dataset.segment_keys]
    return dataset.replace(
        videos=dataset.videos.take(segments.video).replace(id=names),
        segments=segments.replace(
            video=np.arange(len(names)), number=0, start_s=0, end_s=segments.frames
        ),
    )
