"""Which videos of a reference a board scores."""

import numpy as np

from ycbb.core.dataset import Dataset
from ycbb.core.errors import InputError, counted
from ycbb.core.messages import Message, Words, option
from ycbb.core.splits import TESTING, TRAINING, VALIDATION, only_split, split_name, video_splits


def held_out(whole: Dataset, split: str | None) -> tuple[Dataset, str | None, list[Message]]:
    """Return the held-out videos, their split's name if they have one, and what was guessed."""
    part, split, warnings = _of_one_split(whole, split)
    video = part.segments.video
    is_asked = np.isin(video, video[part.track_segment])
    if is_asked.all() or not is_asked.any():
        return part, split, warnings
    bare = counted(len(np.unique(video[~is_asked])), "video")
    return (
        part.select(segments=is_asked),
        split,
        [*warnings, Message("videos without objects", f"Left out {bare} with no objects.")],
    )


def _of_one_split(whole: Dataset, split: str | None) -> tuple[Dataset, str | None, list[Message]]:
    if split is not None:
        return only_split(whole, split), split_name(split), []
    subset = video_splits(whole)[whole.segments.video]
    names = set(subset)
    boxed = set(subset[np.unique(whole.box_segment)])
    if len(names) < 2 or not boxed:
        return whole, next(iter(names), None) or None, []
    if not boxed & {TESTING, TRAINING} and len(boxed) > 1:
        both = " and ".join(sorted(name or "no subset" for name in boxed))
        raise InputError(
            f"the reference has boxes of {both}, and nothing tells which are private",
            file=whole.origin.file,
            remedy="Choose one with " + option("split") + ".",
        )
    split = next((name for name in (TESTING, VALIDATION) if name in boxed), None)
    taken = {split} if split else boxed - {TRAINING} or boxed
    part = whole.select(segments=np.isin(subset, list(taken)))
    warning: Words = (
        f"Took {counted(len(part.videos), f'{split} video' if split else 'video')} and left "
        f"out {len(whole.videos) - len(part.videos):,} of other subsets. "
        + option("split")
        + " chooses another."
    )
    if taken == {TRAINING}:
        warning = "Only the training videos have boxes, so the board scores those."
    return part, split, [Message("subset chosen", warning)]
