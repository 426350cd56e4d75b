"""A dataset's annotated frames, from videos, frame files or still images.

Frame k of a segment shows the time `start + k + 0.5` seconds.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

import numpy as np
from PIL import Image

from ycbb.core.arrays import Floats, Ints
from ycbb.core.dataset import Dataset
from ycbb.core.errors import InputError, counted, listed
from ycbb.core.grouping import offsets
from ycbb.core.limits import MAX_FRAME, check_slots
from ycbb.core.messages import Message, Words, option
from ycbb.core.names import frame_name
from ycbb.core.progress import steps
from ycbb.core.scaling import benchmark_size
from ycbb.core.storage.files import write_file
from ycbb.core.time import clock_offsets_s, frame_time_s, timed_frames
from ycbb.video.images import as_jpeg, open_image
from ycbb.video.media_folder import MediaFolder

WHERE_FROM = (
    "YouCook2's videos are offered at http://youcook2.eecs.umich.edu/download, and each id is also "
    "that of a video on YouTube."
)
_ASPECT_TOLERANCE = 0.05


@dataclass
class Coverage:
    frames: int = 0
    frames_wanted: int = 0
    missing: list[str] = field(default_factory=list)
    short: list[str] = field(default_factory=list)
    broken: list[str] = field(default_factory=list)
    warnings: list[Message] = field(default_factory=list)

    @classmethod
    def joined(cls, parts: Sequence["Coverage"]) -> "Coverage":
        """The faults that several processes or splits met, each once."""
        return cls(
            missing=sorted({name for part in parts for name in part.missing}),
            short=sorted({name for part in parts for name in part.short}),
            broken=sorted({name for part in parts for name in part.broken}),
            warnings=list(dict.fromkeys(each for part in parts for each in part.warnings)),
        )

    @property
    def share(self) -> float:
        return self.frames / max(self.frames_wanted, 1)

    @property
    def where_from(self) -> str:
        """A sentence to add, if a missing video could be one of YouCook2's."""
        return (
            f" {WHERE_FROM}"
            if any(re.fullmatch(r"[\w-]{11}", name) for name in self.missing)
            else ""
        )

    def passed_over(self) -> list[Message]:
        """The warnings, and the videos that gave no frames."""
        absent = listed(sorted({*self.missing, *self.short, *self.broken}))
        note = f"Passed over segments of videos that are missing, short or broken: {absent}."
        missing = [Message("missing videos", note + self.where_from)] if absent else []
        return [*missing, *dict.fromkeys(self.warnings)]

    def faulty_videos(self) -> list[str]:
        faults = {"missing": self.missing, "short": self.short, "broken": self.broken}
        return [f"{kind}: {video}" for kind, videos in faults.items() for video in videos]

    def lines(self) -> list[str]:
        wanted = counted(self.frames_wanted, "frame")
        total = f"Coverage: {self.frames:,} of {wanted} ({self.share:.1%}).{self.where_from}"
        return [*self.faulty_videos(), total]


def stored_size(picture: Image.Image) -> tuple[int, int]:
    size: tuple[int, int] = picture.info.get("stored_size", picture.size)
    return size


class FrameSource:
    def __init__(self, dataset: Dataset, media: MediaFolder, threads: int = 0) -> None:
        """`threads` decode each video; 0 is as many as there are cores."""
        self.threads = threads
        self.dataset = dataset
        self.media = media
        self.coverage = Coverage()
        self._segment_rows = offsets(dataset.segments.video, len(dataset.videos))
        if any(media.video(name) and not media.still(name) for name in dataset.videos.id):
            import ycbb.video.decoding  # noqa: F401 - a missing extra should show before any work

    def segments_of(self, video: int) -> range:
        return range(self._segment_rows[video], self._segment_rows[video + 1])

    @cached_property
    def frame_counts(self) -> Ints:
        segments = self.dataset.segments
        timed = np.nan_to_num(timed_frames(self.dataset))
        counts = np.where(segments.frames > 0, segments.frames, timed.clip(0, MAX_FRAME)).astype(
            np.int64
        )
        check_slots(int(counts.sum()), self.dataset.origin.file)
        return np.maximum(counts, self.is_still[segments.video])

    @cached_property
    def is_still(self) -> Ints:
        return np.array(
            [self.media.still(name) is not None for name in self.dataset.videos.id], bool
        )

    def require_some(self, whose: str) -> None:
        """And that each has the times that it needs."""
        if not self.media.has_any(self.dataset.segment_keys):
            cause = f"none of {whose} videos is here, such as {listed(self.dataset.videos.id)}"
            raise InputError(cause, file=self.media.folder, remedy=WHERE_FROM)
        self.check_times()

    def check_times(self) -> None:
        """Only a video that is one segment can do without times: it is taken to be cut already."""
        dataset = self.dataset
        assumed = 0
        for segment in np.flatnonzero(np.isnan(dataset.segments.start_s)).tolist():
            video = dataset.segments.video[segment]
            name, number = dataset.segment_keys[segment]
            if (
                self.is_still[video]
                or self.media.frame(name, number, 0)
                or not self.media.video(name)
            ):
                continue
            if len(self.segments_of(video)) > 1 or number or not self.frame_counts[segment]:
                remedy = "Give YouCook2's caption file with " + option("captions") + "."
                raise InputError(
                    "its start time is unknown",
                    file=dataset.origin.file,
                    place=dataset.segment_place(segment),
                    remedy=remedy,
                )
            self._refuse_own_rate(segment)
            assumed += 1
        if assumed:
            self.coverage.warnings.append(
                Message(
                    "no times",
                    f"No times are given for {counted(assumed, 'video')}, so the only segment is "
                    "taken to start with the video. " + option("captions") + " gives times.",
                )
            )
        self._check_lengths()

    def _refuse_own_rate(self, segment: int) -> None:
        """Stop where a clip's boxes count the video's own frames, and are read as seconds."""
        from ycbb.video.decoding import rate_and_length

        dataset = self.dataset
        frames = self.frame_counts[segment]
        path = self.media.video(dataset.segment_keys[segment][0])
        if not path or not np.isnan(dataset.videos.fps[dataset.segments.video[segment]]):
            return
        try:
            rate, seconds = rate_and_length(path)
        except InputError:
            return  # It is listed as broken when its frames are read.
        if frames > 1.5 * seconds + 1 and abs(frames - rate * seconds) <= 0.1 * frames + 1:
            raise InputError(
                f"it has {frames:,} frames for a video of {seconds:.3g} seconds, so they seem to "
                "be the video's own frames, and not one a second",
                file=dataset.origin.file,
                place=dataset.segment_place(segment),
                remedy="Give their rate, as in " + option("fps", round(rate, 2)) + ".",
            )

    def _check_lengths(self) -> None:
        dataset = self.dataset
        empty = np.flatnonzero(self.frame_counts == 0)
        if not len(empty):
            return
        remedy: Words
        reason = "under half a frame's time"
        remedy = "Check that the times are in seconds."
        if np.isnan(dataset.segments.end_s[empty[0]]):
            reason = "no times"
            remedy = "Give a caption file that has times with " + option("captions") + "."
        if len(empty) == len(dataset.segments):
            raise InputError(
                f"the segments have {reason} and list no frames, so there is no frame to take",
                file=dataset.origin.file,
                remedy=remedy,
            )
        self.coverage.warnings.append(
            Message(
                "no frames",
                f"No frame is taken from {counted(len(empty), 'segment')}, such as "
                f"{dataset.segment_place(empty[0])}, which has {reason}. " + remedy,
            )
        )

    def wanted(self, video: int) -> list[tuple[int, int]]:
        """Every (segment, frame) of a video."""
        return [(s, k) for s in self.segments_of(video) for k in range(self.frame_counts[s])]

    def size(self, video: int, picture: Image.Image) -> Floats:
        """The size that coordinates refer to. Unstated, it is the picture's own, except that
        a video with no boxes takes the benchmark's width."""
        stated = self.dataset.videos.size[video]
        own = np.array(picture.size, float)
        if not np.isnan(stated).any():
            return np.asarray(stated)
        if self.is_still[video] or len(self.dataset.boxes):
            # Labelling tools draw on the stored pixels, whatever their shape.
            return np.array(stored_size(picture), float)
        return benchmark_size(own)

    def pictures(
        self, video: int, wanted: Sequence[tuple[int, int]]
    ) -> Iterator[tuple[int, int, Image.Image]]:
        """Each (segment, frame, picture) to be had, at its own size. Faults go to `coverage`."""
        name = self.dataset.videos.id[video]
        coverage = self.coverage
        got = 0
        try:
            for segment, frame, picture in self._pictures(video, wanted):
                if not got:
                    self._check_size(video, picture)
                got += 1
                yield segment, frame, picture
        except InputError as error:
            coverage.broken.append(f"{name} ({error.cause})")
        else:
            if got < len(wanted) and (got or self.media.video(name)):
                coverage.short.append(f"{name} ({got:,} of {counted(len(wanted), 'frame')})")
            elif got < len(wanted):
                coverage.missing.append(name)

    def _pictures(
        self, video: int, wanted: Sequence[tuple[int, int]]
    ) -> Iterator[tuple[int, int, Image.Image]]:
        dataset = self.dataset
        name = self.dataset.videos.id[video]
        files = [self.media.frame(name, dataset.segments.number[s], k) for s, k in wanted]
        path = None if all(files) or self.is_still[video] else self.media.video(name)
        if path is None:
            yield from (
                (s, k, open_image(file)) for (s, k), file in zip(wanted, files, strict=True) if file
            )
            return
        from ycbb.video.decoding import pictures_at

        starts = self._starts_s
        timed = sorted(
            (frame_time_s(k, dataset.segment_fps[s], starts[s]), s, k) for s, k in wanted
        )
        pictures = pictures_at(path, [time_s for time_s, _, _ in timed], self.threads)
        yield from ((s, k, picture) for picture, (_, s, k) in zip(pictures, timed, strict=False))

    @cached_property
    def _starts_s(self) -> Floats:
        starts_s: Floats = np.nan_to_num(self.dataset.segments.start_s)
        return starts_s + clock_offsets_s(self.dataset)

    def _check_size(self, video: int, picture: Image.Image) -> None:
        width, height = self.size(video, picture)
        videos = self.dataset.videos
        name = videos.id[video]
        size = f"{width:g}x{height:g}"
        notes: dict[str, Words] = {}
        if np.isnan(videos.width[video]) and len(self.dataset.boxes) and not self.is_still[video]:
            notes["no size"] = (
                f"Video {name} has no stated frame size, so its boxes are taken to be in its "
                f"own {size} pixels. To state another, use " + option("size") + "."
            )
        shown, stored = (
            abs(own[0] / own[1] * height / width - 1) <= _ASPECT_TOLERANCE
            for own in (picture.size, stored_size(picture))
        )
        if stored and not shown:
            notes["wide pixels"] = (
                f"The pixels of video {name} are not square. Players show it as "
                f"{picture.width}x{picture.height}, and its boxes refer to {size}."
            )
        elif not shown:
            notes["another shape"] = (
                f"Video {name} is {picture.width}x{picture.height}, another shape than the "
                f"annotations' {size}. It is stretched to fit; check that it is the same cut."
            )
        self.coverage.warnings += [
            Message(kind, text, examples=(name,), noun="video") for kind, text in notes.items()
        ]

    def resized(self, video: int, picture: Image.Image) -> Image.Image:
        width, height = self.size(video, picture)
        return picture.resize((round(width), round(height)), Image.Resampling.BICUBIC)


_QUALITY = 95


def write_frames(source: FrameSource, folder: Path) -> Coverage:
    """Each frame appears whole, so a killed run is completed by running it again."""
    source.check_times()
    dataset = source.dataset
    coverage = source.coverage
    for video in steps(range(len(dataset.videos)), "Writing frames"):
        wanted = source.wanted(video)
        coverage.frames_wanted += len(wanted)
        for segment, frame, picture in source.pictures(video, wanted):
            name = frame_name(*dataset.segment_keys[segment], frame)
            write_file(folder / name, as_jpeg(source.resized(video, picture), _QUALITY))
            coverage.frames += 1
    return coverage
