"""How many frames a segment has, where its file lists only a few boxes."""

from itertools import count

import numpy as np

from ycbb.core.dataset import Dataset
from ycbb.core.errors import InputError
from ycbb.core.grouping import group_max
from ycbb.core.limits import MAX_FRAME
from ycbb.core.time import timed_frames
from ycbb.video.media_folder import MediaFolder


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
