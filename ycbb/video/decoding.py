"""The picture on screen at given times, by timestamp, so that any frame rate comes out right."""

import gc
import os
import struct
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import chain
from pathlib import Path
from typing import Any, cast

import av
from av.video.reformatter import VideoReformatter
from PIL import Image

from ycbb.core.errors import InputError
from ycbb.core.storage.files import note_input

_SEEK_BEYOND_S = 12.0
# Containers round timestamps, some to the millisecond.
_ROUNDING_S = 6e-4
# A header that claims more is damaged, and could ask for any amount of memory.
_WIDEST_PIXEL = 8

# A closed video keeps its decoder's threads until it is collected. A forked loader process that
# collected it would wait for ever for threads that it does not have.
if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=gc.collect)


@contextmanager
def _opened(path: Path) -> Iterator[Any]:
    note_input(path)
    try:
        # A playlist posing as a video must not reach the network.
        with av.open(str(path.absolute()), options={"protocol_whitelist": "file"}) as container:
            if not container.streams.video:
                raise InputError("it has no video stream", file=path)
            yield container
    except (av.FFmpegError, UnicodeDecodeError) as error:
        raise InputError(
            f"it cannot be decoded ({getattr(error, 'strerror', error)})", file=path
        ) from None


def rate_and_length(path: Path) -> tuple[float, float]:
    """Frames a second and seconds, as the header has them. An unknown length is 0."""
    with _opened(path) as container:
        length = container.duration or 0
        if length and "matroska" in container.format.name:  # Its header has the time of the end.
            length -= max(container.start_time or 0, 0)
        return _rate(container.streams.video[0]), max(length, 0) / av.time_base


def _rate(stream: Any) -> float:
    return float(stream.average_rate or stream.guessed_rate or 25)


def pictures_at(path: Path, times_s: Iterable[float], threads: int = 0) -> Iterator[Image.Image]:
    """Pictures as a player shows them, for ascending times from the start.

    Ends early if the video does. With `threads` at 0 the decoder may use every core.
    """
    # PyAV's shared converter keeps threads, for which a forked loader process would wait for ever.
    times = iter(times_s)
    converter = VideoReformatter()
    for may_seek in (True, False):
        with _opened(path) as container:
            stream = container.streams.video[0]
            stream.thread_type = "AUTO"
            stream.thread_count = threads
            try:
                for frame in _frames_at(container, times, may_seek):
                    yield _as_shown(frame, converter, float(stream.sample_aspect_ratio or 1))
                return
            except _SeekMissedError as missed:
                times = chain(missed.args, times)


def _as_shown(frame: Any, converter: VideoReformatter, pixel_shape: float) -> Image.Image:
    """Upright and with square pixels. `stored_size` tells the size before they were made so."""
    # Unlike `to_image`, this copies without holding the interpreter's lock against other workers.
    plane = converter.reformat(frame, format="rgb0").planes[0]
    stored = (frame.width, frame.height)
    picture = Image.frombuffer("RGBX", stored, cast(Any, plane), "raw", "RGBX", plane.line_size, 1)
    picture = picture.convert("RGB")
    if 1 / _WIDEST_PIXEL <= pixel_shape <= _WIDEST_PIXEL:
        width = max(round(picture.width * pixel_shape), 1)
        if width != picture.width:
            picture = picture.resize((width, picture.height), Image.Resampling.BICUBIC)
    if _is_mirrored(frame):  # The rotation that FFmpeg gives then comes after a flip.
        picture = picture.transpose(Image.Transpose.FLIP_TOP_BOTTOM)
    if frame.rotation:
        picture = picture.rotate(frame.rotation, expand=True)
        width, height = stored
        stored = {0: stored, 90: (height, width)}.get(frame.rotation % 180, picture.size)
    picture.info["stored_size"] = stored
    return picture


def _is_mirrored(frame: Any) -> bool:
    if (matrix := frame.side_data.get("DISPLAYMATRIX")) is None:
        return False
    a, b, _, c, d = struct.unpack_from("5i", bytes(matrix))
    return bool(a * d < b * c)


class _SeekMissedError(Exception):
    """Some containers cannot seek, or land after the time asked for, which this carries."""


def _frames_at(container: Any, times_s: Iterator[float], may_seek: bool) -> Iterator[Any]:
    stream = container.streams.video[0]
    origin_s = (container.start_time or 0) / av.time_base
    interval_s = 1 / _rate(stream)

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
                raise _SeekMissedError(time_s) from None
            frames = timed()
            shown = next(frames, None)
            coming = next(frames, None)
            if shown is None or shown[0] > time_s:
                raise _SeekMissedError(time_s)
        while coming and coming[0] <= time_s + _ROUNDING_S:
            shown = coming
            coming = next(frames, None)
        lasts_s = float(shown[1].duration * stream.time_base) if shown[1].duration else interval_s
        if coming is None and time_s > shown[0] + lasts_s + _ROUNDING_S:
            return
        yield shown[1]
