"""A stretch of one video, or a still image, sampled as the benchmark samples a segment."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import count, islice, takewhile
from pathlib import Path

from PIL import Image

from ycbb.core.errors import InputError
from ycbb.core.messages import option
from ycbb.core.time import frame_time_s
from ycbb.video.images import open_image
from ycbb.video.media_folder import IMAGE_SUFFIXES

_MOST_FPS = 120
_LEAST_FPS = 0.001
_LATEST_S = 1e6


@dataclass(frozen=True)
class Clip:
    path: Path
    start_s: float = 0
    end_s: float | None = None
    fps: float = 1

    def __post_init__(self) -> None:
        if not self.path.is_file():
            raise InputError("no such file", file=self.path, remedy="Check the path.")
        if not _LEAST_FPS <= self.fps <= _MOST_FPS:
            raise InputError(
                option("fps") + f" must be from {_LEAST_FPS} to {_MOST_FPS}, not {self.fps:g}"
            )
        if (
            not 0
            <= self.start_s
            < (_LATEST_S if self.end_s is None else min(self.end_s, _LATEST_S))
        ):
            raise InputError(
                option("start") + " must be 0 or more seconds, and before " + option("end")
            )
        if self.is_still and (self.start_s or self.end_s):
            raise InputError(
                option("start") + " and " + option("end") + " have no effect on a still image",
                file=self.path,
            )

    @property
    def is_still(self) -> bool:
        return self.path.suffix.lower() in IMAGE_SUFFIXES

    def time_s(self, frame: float) -> float:
        return frame_time_s(frame, self.fps, self.start_s)

    def pictures_at(self, times_s: Iterable[float]) -> Iterator[Image.Image]:
        if self.is_still:
            return iter([open_image(self.path)])
        from ycbb.video.decoding import pictures_at

        end_s = math.inf if self.end_s is None else self.end_s
        return pictures_at(self.path, takewhile(lambda time_s: time_s < end_s, times_s))

    def samples(self) -> Iterator[Image.Image]:
        return self.pictures_at(map(self.time_s, count()))

    def first_sample(self) -> Image.Image:
        for picture in islice(self.samples(), 1):
            return picture
        raise InputError(
            f"it has no frame at {self.time_s(0):g} s, the first to be looked at",
            file=self.path,
            remedy="Check "
            + option("start")
            + " and "
            + option("end")
            + ", or raise "
            + option("fps")
            + ".",
        )

    def expected_samples(self) -> int | None:
        """The count by the file's header, which may be wrong."""
        if self.is_still:
            return 1
        from ycbb.video.decoding import rate_and_length

        ends = [each for each in (self.end_s, rate_and_length(self.path)[1]) if each]
        return round((min(ends) - self.start_s) * self.fps) if ends else None
