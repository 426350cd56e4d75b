"""Cut each segment at one frame a second, as an MP4 or as JPEGs, unless an earlier run has."""

from collections.abc import Iterator
from contextlib import suppress
from itertools import chain
from pathlib import Path

import numpy as np
from PIL import Image

from ycbb.core.dataset import Dataset
from ycbb.core.errors import InputError, counted
from ycbb.core.names import Key, clip_name, frame_name
from ycbb.core.storage.files import new_file, new_folder
from ycbb.formats.label_studio.writer import CLIPS
from ycbb.formats.parsing.models import Stored
from ycbb.video.images import as_jpeg
from ycbb.video.media_folder import MediaFolder
from ycbb.video.sampling import Coverage, FrameSource

_RECORDS = ".cut"
_QUALITY = 92


class Cut(Stored):
    """What a finished clip was cut from. It is written last, so a killed run leaves none."""

    KIND = "record of a clip"
    start_s: float
    frames: int
    video_bytes: int | None
    width: int
    height: int


class _IncompleteError(Exception):
    """The video gave fewer frames than the segment has."""


class Cutter:
    def __init__(self, clips: Dataset, videos: Path | None, folder: Path) -> None:
        """`clips` has no boxes, so a video of unstated size takes the benchmark's width."""
        self.source = FrameSource(clips, MediaFolder(videos))
        self.folder = folder
        self.source.check_times()
        self.clips = clips
        self.done = dict[Key, Cut]()
        self.reused = 0
        self.coverage = self.source.coverage
        self.failed = set[Key]()

    def files(self, key: Key, as_frames: bool) -> list[Path]:
        if not as_frames:
            return [self.folder / CLIPS / f"{clip_name(*key)}.mp4"]
        count = self.source.frame_counts[self.clips.segment_rows[key]]
        return [self.folder / CLIPS / frame_name(*key, frame) for frame in range(count)]

    def cut(self, key: Key, as_frames: bool) -> None:
        """Adds the segment to `done` or else to `failed`."""
        segment = self.clips.segment_rows[key]
        files = self.files(key, as_frames)
        video = self.source.media.video(key[0])
        record = self.folder / _RECORDS / f"{clip_name(*key)}.{'jpg' if as_frames else 'mp4'}.json"
        asked = {
            "start_s": float(np.nan_to_num(self.clips.segments.start_s[segment])),
            "frames": int(self.source.frame_counts[segment]),
            "video_bytes": video and video.stat().st_size,
        }
        if (earlier := _recorded(record)) and all(file.is_file() for file in files):
            stated = self.clips.segment_size[segment]
            is_other_size = (np.abs(stated - (earlier.width, earlier.height)) > 0.5).any()
            # The video may have been deleted since, to make room.
            if not is_other_size and all(
                v in (None, getattr(earlier, k)) for k, v in asked.items()
            ):
                self.done[key] = earlier
                self.reused = self.reused + 1
                return
        record.unlink(missing_ok=True)
        try:
            width, height = self._write(segment, files, as_frames)
        except _IncompleteError:
            self.failed.add(key)
        else:
            self.done[key] = Cut.model_validate(asked | {"width": width, "height": height})
            self.done[key].write(record)

    def _write(self, segment: int, files: list[Path], as_frames: bool) -> tuple[int, int]:
        pictures = self._pictures(segment)
        first = next(pictures)
        width, height = map(round, self.source.size(self.clips.segments.video[segment], first))
        # H.264 needs even sides. Label Studio's boxes are in percent, so the extra row is harmless.
        size = (width, height) if as_frames else (width + width % 2, height + height % 2)
        resized = (each.resize(size, Image.Resampling.BICUBIC) for each in chain([first], pictures))
        if as_frames:
            with new_folder(self.folder / CLIPS) as scratch:
                for file, picture in zip(files, resized, strict=True):
                    (scratch / file.name).write_bytes(as_jpeg(picture, _QUALITY))
        else:
            from ycbb.video.encoding import write_mp4

            with new_file(files[0]) as scratch:
                write_mp4(scratch, resized, size, 1)
        return width, height

    def _pictures(self, segment: int) -> Iterator[Image.Image]:
        """One at a time, so that memory does not grow with the video or the segment."""
        source = self.source
        count = int(self.source.frame_counts[segment])
        got = 0
        source.coverage = own = Coverage(warnings=self.coverage.warnings)
        wanted = [(segment, frame) for frame in range(count)]
        for _, _, picture in source.pictures(self.clips.segments.video[segment], wanted):
            got += 1
            yield picture
        if got and got == count:
            return
        video, number = self.clips.segment_keys[segment]
        if not own.broken and not own.missing:
            reason = f"{got:,} of {counted(count, 'frame')}" if count else "under half a second"
            self.coverage.short.append(f"{video} (segment {number}: {reason})")
        for kind in ("missing", "broken"):
            names = getattr(self.coverage, kind)
            names += [name for name in getattr(own, kind) if name not in names]
        raise _IncompleteError


def _recorded(path: Path) -> Cut | None:
    with suppress(InputError):
        return Cut.read(path)
    return None
