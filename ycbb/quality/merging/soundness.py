"""Which merged boxes rest on an answer that counts, and the mark on those that do not."""

import numpy as np

from ycbb.core.arrays import Bools, Ints, objects, present
from ycbb.core.dataset import AnyTable, Dataset
from ycbb.core.grouping import expand, group_max, group_rows, join
from ycbb.core.tables import DOUBTFUL, UNSEEN_FRAMES, WHOLE_SEGMENT, Answers
from ycbb.quality.merging.fusion import IN_DISPUTE, UNVOUCHED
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
    """Count each segment's sound answers, in the shown frame that has the fewest."""
    segment, _, asked = answers_in_each_frame(work, work.answers.take(work.answers.is_work))
    _, _, count = answers_in_each_frame(work, work.answers.take(sound))
    fewest = -group_max(segment[asked > 0], -count[asked > 0], len(work.segments), -len(sound) - 1)
    return np.where(fewest > len(sound), 0, fewest)


def is_workers_own(merged: Dataset) -> Bools:
    """The boxes that neither the gold nor a verifier gave."""
    return np.asarray(merged.in_view & ~present(merged.boxes.cells(LAID_OVER)))


def without_unvouched(merged: Dataset, trusted: Answers) -> Dataset:
    """Drop the boxes that no counted box stands behind, in frames that a trusted worker saw."""
    is_dropped = merged.boxes.cells(UNVOUCHED).astype(bool)
    if not is_dropped.any():
        return merged
    merged = merged.replace(boxes=merged.boxes.take(~(is_dropped & shown_by(merged, trusted))))
    return merged.select(tracks=np.diff(merged.track_boxes) > 0)


def earlier_unseen(merged: Dataset) -> Ints:
    """Return, for each segment, the frames that a merge has marked as seen by nobody."""
    cells = merged.segments.cells(UNSEEN_FRAMES)
    return np.array([cell if isinstance(cell, int) else 0 for cell in cells], np.int64)


def unseen_frames(merged: Dataset, seen: Answers, earlier: Ints) -> Ints:
    """Return, for each segment, how many of its frames no usable answer shows.

    `earlier` has that count from an earlier merge, where it still holds.
    """
    segment, _, count = answers_in_each_frame(merged, seen)
    return np.maximum(np.bincount(segment[count == 0], minlength=len(merged.segments)), earlier)


def frames_in_dispute(merged: Dataset) -> Ints:
    """Return, for each segment, the frames in which the workers' boxes of some object do not
    overlap.
    """
    rows = np.flatnonzero(merged.boxes.cells(IN_DISPUTE).astype(bool) & is_workers_own(merged))
    _, first = group_rows(merged.box_segment[rows], merged.boxes.frame[rows])
    return np.bincount(merged.box_segment[rows[first]], minlength=len(merged.segments))


def marked(
    merged: Dataset, sound: Answers, has_sound: Bools, unseen: Ints
) -> tuple[Dataset, Bools]:
    """Mark the doubtful objects and segments, and also return which segments those are.

    `has_sound` tells the segments of which a counted answer shows every frame that anyone saw.
    """
    # An earlier merge's mark stays until each of the object's boxes is verified.
    was_marked = merged.tracks.cells(DOUBTFUL).astype(bool)
    known = np.bincount(merged.track_segment, was_marked, len(merged.segments)) > 0
    known |= merged.segments.cells(UNSEEN_FRAMES).astype(bool)
    was_marked |= (merged.segments.cells(DOUBTFUL).astype(bool) & ~known)[merged.track_segment]
    unsound = ~has_sound[merged.box_segment]
    unsound &= ~shown_by(merged, sound.take(~has_sound[sound.segment]))
    unsound |= merged.boxes.cells(UNVOUCHED).astype(bool)
    in_doubt = is_workers_own(merged) & (unsound | was_marked[merged.boxes.track])
    tracks = np.bincount(merged.boxes.track, in_doubt, len(merged.tracks)) > 0
    segments = np.bincount(merged.track_segment, tracks, len(merged.segments)) > 0
    unseen = unseen * (np.diff(merged.answer_tracks) > 0)
    segments |= unseen > 0
    passing = LAID_OVER, UNVOUCHED, IN_DISPUTE
    extra = {name: cells for name, cells in merged.boxes.extra.items() if name not in passing}
    result = merged.replace(
        segments=with_mark(with_mark(merged.segments, DOUBTFUL, segments), UNSEEN_FRAMES, unseen),
        tracks=with_mark(merged.tracks, DOUBTFUL, tracks),
        boxes=merged.boxes.replace(extra),
    )
    return result, segments


def with_mark(table: AnyTable, name: str, values: Bools | Ints) -> AnyTable:
    """Add this column if any row has a value, and remove it otherwise."""
    extra = {key: cells for key, cells in table.extra.items() if key != name}
    if values.any():
        extra[name] = objects(value or None for value in values.tolist())
    return table.replace(extra)
