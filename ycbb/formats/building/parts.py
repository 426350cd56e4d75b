"""Clips that were cut from a longer video, and still have its frame numbers."""

from ycbb.core.dataset import Dataset
from ycbb.core.origin import Detail
from ycbb.core.progress import announce
from ycbb.core.tables import SHOWN_BY_DEFAULT


class PartOfVideo(Detail, frozen=True):
    """The clip's frames are numbered as in a longer video."""


def in_own_frames(clip: Dataset) -> Dataset:
    """Count the frames from the start of the clip, which is known to be one segment."""
    if clip.origin.detail(PartOfVideo) is None:
        return clip
    start, stop, step = (int(clip.answers.columns[name][0]) for name in SHOWN_BY_DEFAULT)
    frame = (clip.boxes.frame - start) // step
    count = len(range(start, stop, step))
    announce(f"{clip.origin.file}: frames {start} to {stop - 1} are the segment's 0 to {count - 1}")
    return clip.replace(
        segments=clip.segments.replace(frames=count),
        answers=clip.answers.replace(**SHOWN_BY_DEFAULT),
        boxes=clip.boxes.replace(frame=frame).take(frame < count),
        origin=clip.origin.without_detail(PartOfVideo),
    )
