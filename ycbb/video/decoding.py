"""The picture on screen at given times, by timestamp, so that any frame rate comes out right."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import av
from PIL import Image

from ycbb.core.errors import InputError
from ycbb.core.files import note_input

_SEEK_BEYOND_S = 12.0
# Containers round timestamps, some to the millisecond.
_ROUNDING_S = 6e-4


def pictures_at(path: Path, times_s: Sequence[float]) -> Iterator[Image.Image]:
    """Upright pictures for ascending times from the start. Ends early if the video does."""
    note_input(path)
    done = 0
    try:
        for may_seek in (True, False):
            # A playlist posing as a video must not reach the network.
            with av.open(str(path.absolute()), options={"protocol_whitelist": "file"}) as container:
                if not container.streams.video:
                    raise InputError("it has no video stream", file=path)
                try:
                    for frame in _frames_at(container, times_s[done:], may_seek):
                        picture = frame.to_image()
                        yield (
                            picture.rotate(frame.rotation, expand=True)
                            if frame.rotation
                            else picture
                        )
                        done += 1
                    return
                except _SeekMissedError:
                    continue
    except (av.FFmpegError, UnicodeDecodeError) as error:
        raise InputError(
            f"it cannot be decoded ({getattr(error, 'strerror', error)})", file=path
        ) from None


class _SeekMissedError(Exception):
    """Some containers cannot seek, or land after the time asked for."""


def _frames_at(container: Any, times_s: Sequence[float], may_seek: bool) -> Iterator[Any]:
    stream = container.streams.video[0]
    stream.thread_type = "AUTO"
    origin_s = (container.start_time or 0) / av.time_base
    interval_s = 1 / float(stream.average_rate or stream.guessed_rate or 25)

    def timed() -> Iterator[tuple[float, Any]]:
        for index, frame in enumerate(container.decode(stream)):
            yield (index * interval_s if frame.time is None else frame.time - origin_s), frame

    frames = timed()
    shown = next(frames, None)
    coming = next(frames, None)
    for time_s in times_s:
        if shown is None:
            return
        if (
            may_seek
            and coming
            and coming[1].pts is not None
            and time_s - coming[0] > _SEEK_BEYOND_S
        ):
            try:
                container.seek(int((time_s + origin_s) / stream.time_base), stream=stream)
            except av.FFmpegError:
                raise _SeekMissedError from None
            frames = timed()
            shown, coming = next(frames, None), next(frames, None)
            if shown is None or shown[0] > time_s:
                raise _SeekMissedError
        while coming and coming[0] <= time_s + _ROUNDING_S:
            shown, coming = coming, next(frames, None)
        lasts_s = float(shown[1].duration * stream.time_base) if shown[1].duration else interval_s
        if coming is None and time_s > shown[0] + lasts_s + _ROUNDING_S:
            return
        yield shown[1]
