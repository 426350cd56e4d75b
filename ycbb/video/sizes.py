"""The frame size and the length of a segment, where its file does not state them."""

from itertools import count

import numpy as np

from ycbb.core.arrays import Floats
from ycbb.core.dataset import Dataset
from ycbb.core.errors import InputError, counted
from ycbb.core.grouping import group_max
from ycbb.core.limits import MAX_FRAME
from ycbb.core.messages import Message, option
from ycbb.core.progress import steps
from ycbb.core.scaling import WIDTH_PX, benchmark_size, sizes_in
from ycbb.core.time import timed_frames
from ycbb.video.media_folder import MediaFolder
from ycbb.video.sampling import FrameSource, stored_size

_LEEWAY = 1.05
"""Detectors' boxes often stick out of the frame a little."""


def with_sizes(source: FrameSource, benchmark: Dataset | None) -> tuple[Dataset, list[Message]]:
    """The size that `benchmark` states for the video, or else its pictures'. And what was assumed.

    A video that cannot be read keeps no size.
    """
    dataset = source.dataset
    guesses: list[tuple[str, int]] = []
    size = dataset.videos.size
    known = np.full_like(size, np.nan)
    if benchmark:
        known[dataset.segments.video] = sizes_in(dataset, benchmark)
    for video in np.flatnonzero(np.isnan(size).any(axis=1)).tolist():
        if not np.isnan(known[video]).any():
            size[video] = known[video]
            guess = "the benchmark's pixels"
        elif (own := _size_of(source, video)) is None:
            continue
        elif dataset.origin.is_official_layout and not source.is_still[video]:
            size[video] = benchmark_size(own)
            guess = f"a frame {WIDTH_PX} pixels wide"
        else:
            size[video] = own
            guess = "the video's own pixels"
        guesses.append((guess, video))
    notes = []
    for guess in dict(guesses):
        videos = [video for each, video in guesses if each == guess]
        notes.append(
            Message(
                "size assumed",
                f"No frame size is stated for {counted(len(videos), 'video')}, so the boxes are "
                f"taken to be in {guess}: {_in_words(size[videos[0]])} for "
                f"{dataset.videos.id[videos[0]]}. "
                + option("coordinates")
                + " gives another size.",
            )
        )
    return dataset.replace(
        videos=dataset.videos.replace(width=size[:, 0], height=size[:, 1])
    ), notes


def with_native_sizes(dataset: Dataset, media: MediaFolder) -> Dataset:
    """Give each video that is in the folder the size of its pictures."""
    source = FrameSource(dataset, media)
    size = dataset.videos.size
    for video in steps(range(len(size)), "Reading frame sizes"):
        if (own := _size_of(source, video)) is not None:
            size[video] = own
    return dataset.replace(videos=dataset.videos.replace(width=size[:, 0], height=size[:, 1]))


def refuse_larger_boxes(sized: Dataset, as_written: Dataset) -> None:
    """Boxes that reach well outside an assumed size show that it is the wrong one."""
    size = np.where(np.isnan(as_written.segment_size), sized.segment_size, np.nan)
    size = size[sized.box_segment]
    is_far = sized.in_view & (sized.boxes.xyxy[:, 2:] > _LEEWAY * size).any(axis=1)
    for row in np.flatnonzero(is_far)[:1]:
        raise InputError(
            f"no frame size is stated, and this box reaches well outside {_in_words(size[row])}, "
            "so the boxes seem to be in other pixels",
            file=sized.origin.file,
            place=sized.box_place(row),
            remedy="Give their size, as in "
            + option("coordinates", "1280x720")
            + ". If the size is right, say "
            + option("coordinates", "pixels")
            + ".",
        )


def _size_of(source: FrameSource, video: int) -> Floats | None:
    for _, _, picture in source.pictures(video, [(s, 0) for s in source.segments_of(video)]):
        return np.array(stored_size(picture), float)
    return None


def _in_words(size: Floats) -> str:
    return "{:g}x{:g}".format(*size)


def with_whole_lengths(dataset: Dataset, media: MediaFolder) -> Dataset:
    """A few boxes do not tell how long their segment is. Its times do, or else its pictures."""
    segments = dataset.segments
    total = len(dataset.segments)
    reach = group_max(dataset.box_segment, dataset.boxes.frame + 1, total)
    is_listed = np.bincount(dataset.track_segment, dataset.tracks.length > 1, total) > 0
    frames = np.array(segments.frames)
    timed = timed_frames(dataset)
    for row in np.flatnonzero(~is_listed & (segments.frames <= reach.clip(1))).tolist():
        length = timed[row] if timed[row] > 0 else _length_in(media, dataset, row)
        frames[row] = max(frames[row], min(length, MAX_FRAME))
    return dataset.replace(segments=segments.replace(frames=frames))


def _length_in(media: MediaFolder, dataset: Dataset, segment: int) -> int:
    video, number = dataset.segment_keys[segment]
    if media.frame(video, number, 0):
        return next(frame for frame in count() if not media.frame(video, number, frame))
    if not (path := media.video(video)):
        return 0
    from ycbb.video.decoding import rate_and_length

    try:
        seconds = rate_and_length(path)[1] - np.nan_to_num(dataset.segments.start_s[segment])
    except InputError:
        return 0
    return int(np.ceil(seconds * dataset.segment_fps[segment] - 0.5))
