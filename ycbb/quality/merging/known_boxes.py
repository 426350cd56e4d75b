"""Boxes that need no vote: the gold's, and those of a dataset that was merged before."""

import numpy as np

from ycbb.core.arrays import Bools, present
from ycbb.core.dataset import Dataset, assemble
from ycbb.core.errors import counted
from ycbb.core.grouping import group_max
from ycbb.core.messages import Message
from ycbb.core.scaling import boxes_scaled, scales_to
from ycbb.core.tables import GOLD, Answers, Boxes, Tracks
from ycbb.core.vocabulary import Vocabulary
from ycbb.core.warnings import on_result
from ycbb.quality.attempts import GoldCheck
from ycbb.quality.merging.overlay import VERIFIED, replaced, shown_by


def settled_answers(work: Dataset, is_corrected: bool) -> Bools:
    """A segment's only answer, where an earlier merge made it or it is given to be corrected.

    One that a verifier has checked also stands against later answers.
    """
    answers = work.answers
    was_merged = group_max(work.tracks.answer, present(work.tracks.cells("drawn_by")), len(answers))
    is_nobodys = ~(present(answers.worker) | present(answers.source))
    is_alone = np.bincount(answers.segment)[answers.segment] == 1
    was_verified = group_max(
        work.tracks.answer, work.tracks.cells(VERIFIED).astype(bool), len(answers)
    )
    is_alone |= was_verified & (np.bincount(answers.segment, was_verified)[answers.segment] == 1)
    return np.asarray(is_alone & is_nobodys & answers.is_work & (was_merged | is_corrected))


def merged_twice(work: Dataset) -> list[Message]:
    """A warning, where a merged dataset is given beside further answers."""
    segments = np.unique(work.track_segment[present(work.tracks.cells("drawn_by"))])
    if not len(again := segments[np.bincount(work.answers.segment)[segments] > 1]):
        return []
    text = (
        f"There are further answers to {counted(len(again), 'segment')} of a merged dataset, such "
        f"as {work.segment_place(again[0])}. Verified segments stay as they are. In the rest, the "
        "merged boxes count as one worker's. To weigh all fairly, merge the original answers again."
    )
    return [on_result("merged twice", text)]


def with_settled(merged: Dataset, settled: Dataset) -> Dataset:
    """Take the segments that `settled` answers exactly as they are. Both have the same segments."""
    rest = merged.select(tracks=~np.isin(merged.track_segment, settled.answers.segment))
    tracks = Tracks.concat([rest.tracks, settled.tracks.replace(answer=settled.track_segment)])
    moved = settled.boxes.replace(track=settled.boxes.track + len(rest.tracks))
    boxes = Boxes.concat([rest.boxes, moved])
    return assemble(merged.videos, merged.segments, merged.answers, tracks, boxes)


def with_gold(
    merged: Dataset, work: Dataset, check: GoldCheck, vocabulary: Vocabulary
) -> tuple[Dataset, Answers, Bools]:
    """Lay the gold over the merge. Also return its frames, and the contested segments."""
    gold = check.gold
    # Two lone clips are compared whatever their names, so the answers tell which segment is which.
    twin = gold.segments_in(work)
    compared = np.flatnonzero(check.compared.gold_answer >= 0)
    twin[gold.answers.segment[check.compared.gold_answer[compared]]] = work.answers.segment[
        compared
    ]
    contested = np.isin(np.arange(len(work.segments)), twin[check.is_contested])
    is_used = ((twin >= 0) & ~check.is_contested)[gold.answers.segment]
    xyxy = boxes_scaled(gold, scales_to(gold, work)).round(2)
    gold = gold.replace(boxes=gold.boxes.replace(xyxy=xyxy)).select(answers=is_used)
    seen = gold.answers.replace(segment=twin[gold.answers.segment])

    # Where each task was one frame, the gold may have only some of a segment's.
    answers = work.answers
    is_one_frame = answers.stop_frame - answers.start_frame == 1
    by_frame = np.isin(answers.segment, seen.segment) & is_one_frame & answers.is_work
    whole = ~np.isin(seen.segment, answers.segment[by_frame])
    windows = Answers.concat(
        [seen.take(whole), answers.take(by_frame & (check.answer_attempt >= 0))]
    )

    tracks = Tracks.of(answer=twin[gold.track_segment], label=gold.tracks.label)
    boxes = gold.boxes.take(gold.in_view)
    theirs = assemble(merged.videos, merged.segments, merged.answers, tracks, boxes)
    theirs = theirs.replace(boxes=theirs.boxes.take(shown_by(theirs, windows)))
    theirs = theirs.select(tracks=np.diff(theirs.track_boxes) > 0)
    return replaced(merged, theirs, windows, vocabulary, GOLD), windows, contested
