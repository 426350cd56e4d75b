"""Which merged boxes rest on a sound answer, and the mark on those that do not."""

import numpy as np

from ycbb.core.arrays import Bools, Ints, objects, present
from ycbb.core.dataset import AnyTable, Dataset
from ycbb.core.grouping import expand, group_max, join
from ycbb.core.tables import DOUBTFUL, WHOLE_SEGMENT, Answers
from ycbb.quality.merging.overlay import LAID_OVER, shown_by


def answers_in_each_frame(dataset: Dataset, answers: Answers) -> tuple[Ints, Ints, Ints]:
    """The segment and number of every frame, and how many of the answers show it."""
    segment, frame = expand(dataset.segments.frames.clip(1))
    is_whole = (answers.stop_frame == WHOLE_SEGMENT) & (answers.start_frame == 0)
    is_whole &= answers.frame_step == 1
    count = np.bincount(answers.segment[is_whole], minlength=len(dataset.segments))[segment]
    parts = answers.take(~is_whole)
    slot, answer = join(segment, parts.segment)
    return (
        segment,
        frame,
        count + np.bincount(slot[parts.shows(answer, frame[slot])], None, len(count)),
    )


def sound_answers(work: Dataset, sound: Bools) -> Ints:
    """For each segment, the fewest that any frame has which a worker was shown."""
    segment, _, asked = answers_in_each_frame(work, work.answers.take(work.answers.is_work))
    _, _, count = answers_in_each_frame(work, work.answers.take(sound))
    fewest = -group_max(segment[asked > 0], -count[asked > 0], len(work.segments), -len(sound) - 1)
    return np.where(fewest > len(sound), 0, fewest)


def is_workers_own(merged: Dataset) -> Bools:
    """The boxes that neither the gold nor a verifier gave."""
    return np.asarray(merged.in_view & ~present(merged.boxes.cells(LAID_OVER)))


def marked(merged: Dataset, sound: Answers, has_sound: Bools) -> tuple[Dataset, Bools]:
    """With the doubtful objects and segments marked, and which segments those are.

    `has_sound` tells the segments of which a sound answer shows every frame that anyone saw.
    """
    # An earlier merge's mark stays until each of the object's boxes is verified.
    was_marked = merged.tracks.cells(DOUBTFUL).astype(bool)
    known = np.bincount(merged.track_segment, was_marked, len(merged.segments)) > 0
    was_marked |= (merged.segments.cells(DOUBTFUL).astype(bool) & ~known)[merged.track_segment]
    unsound = ~has_sound[merged.box_segment]
    unsound &= ~shown_by(merged, sound.take(~has_sound[sound.segment]))
    in_doubt = is_workers_own(merged) & (unsound | was_marked[merged.boxes.track])
    tracks = np.bincount(merged.boxes.track, in_doubt, len(merged.tracks)) > 0
    segments = np.bincount(merged.track_segment, tracks, len(merged.segments)) > 0
    extra = {name: cells for name, cells in merged.boxes.extra.items() if name != LAID_OVER}
    result = merged.but(
        segments=_with_mark(merged.segments, segments),
        tracks=_with_mark(merged.tracks, tracks),
        boxes=merged.boxes.but(extra),
    )
    return result, segments


def _with_mark(table: AnyTable, is_doubtful: Bools) -> AnyTable:
    extra = {name: cells for name, cells in table.extra.items() if name != DOUBTFUL}
    marks = {DOUBTFUL: objects(mark or None for mark in is_doubtful.tolist())}
    return table.but(extra | marks if is_doubtful.any() else extra)
