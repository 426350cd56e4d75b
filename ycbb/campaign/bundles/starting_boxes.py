"""The boxes that workers are given to correct, and finding them again afterwards."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from ycbb.core.arrays import objects, present, take_or
from ycbb.core.dataset import Dataset, assemble, frame_keys
from ycbb.core.errors import InputError, counted, listed
from ycbb.core.geometry import has_area, iou
from ycbb.core.grouping import join
from ycbb.core.messages import Message, option
from ycbb.core.progress import announce
from ycbb.core.scaling import boxes_scaled, resized_like, scales_to, sizes_in
from ycbb.core.tables import PREDICTION, TRACKED, UNTOUCHED, Answers, Boxes, Tracks
from ycbb.core.vocabulary import Vocabulary
from ycbb.core.warnings import on_file
from ycbb.formats.building.task_metadata import PREFILLED
from ycbb.formats.format import Import
from ycbb.formats.loading import load_all
from ycbb.scoring.conversion import in_plain_pixels, own_layout
from ycbb.scoring.diagnosis.mistakes import refuse
from ycbb.scoring.diagnosis.plausibility import implausible
from ycbb.scoring.reading.options import Reading

NAME = "starting-boxes.json"
_SAME_BOX_IOU = 0.9
"""Tools round a box's corners."""


def as_read(given: Dataset, clips: Dataset, vocabulary: Vocabulary, reading: Reading) -> Dataset:
    """Apply the options for reading, and stop at boxes that cannot be meant."""
    if any(reading.settings.values()):
        given = _in_pixels_of(given, clips, vocabulary, reading)
    in_clips = given.replace(
        boxes=given.boxes.replace(xyxy=boxes_scaled(given, scales_to(given, clips)))
    )
    refuse(implausible(in_clips, clips, reading), given.origin.file, reading)
    return given


def _in_pixels_of(
    given: Dataset, clips: Dataset, vocabulary: Vocabulary, reading: Reading
) -> Dataset:
    """Only the cut clips tell the frame's size and each segment's length."""
    rows = given.segments_in(clips)
    frames = take_or(clips.segments.frames, rows, 1)
    size = given.videos.size
    size[given.segments.video[rows >= 0]] = clips.segment_size[rows[rows >= 0]]
    layout = own_layout(given, vocabulary, reading)
    layout = layout.replace(
        videos=layout.videos.replace(width=size[:, 0], height=size[:, 1]),
        segments=layout.segments.replace(frames=frames),
    )
    return in_plain_pixels(given.select(segments=rows >= 0), layout, vocabulary, reading)


def fitted(
    given: Dataset, clips: Dataset, words: Sequence[list[str]], vocabulary: Vocabulary
) -> tuple[Dataset, list[Message]]:
    """One answer to each clip: the boxes of its `words`, in its frames and pixels."""
    given.require_one_answer(option("start_from"))
    twin = given.segments_in(clips)
    word_of = [{vocabulary.name_of(word): word for word in own} for own in words]
    segment = twin[given.track_segment]
    label = objects(
        word_of[s].get(vocabulary.name_of(text)) if s >= 0 else None
        for s, text in zip(segment, given.tracks.label, strict=True)
    )
    boxes = given.boxes
    target = segment[given.boxes.track]
    limit = np.tile(np.nan_to_num(sizes_in(given, clips)[given.box_segment]), 2)
    xyxy = np.nan_to_num(boxes_scaled(given, scales_to(given, clips))).clip(0, limit).round(2)
    offered = given.in_view & (target >= 0)
    faults = {
        "whose label is no word of their sentence": ~label.astype(bool)[boxes.track],
        "past their clip's last frame": boxes.frame >= take_or(clips.segments.frames, target, 0),
        "with no area within the frame": ~has_area(xyxy),
    }
    notes = list(given.messages)
    for reason, bad in faults.items():
        if len(rows := np.flatnonzero(offered & bad)):
            notes.append(
                on_file(
                    given.origin.file,
                    reason,
                    f"left out {counted(len(rows), 'starting box')} {reason}, "
                    f"such as {given.box_place(rows[0])}.",
                    bears_on_result=True,
                )
            )
        offered = offered & ~bad
    if not offered.any():
        raise InputError(
            "none of its boxes is for a word, segment and frame of the tasks",
            file=given.origin.file,
            remedy="Check that the video ids and labels agree.",
        )
    used, track = np.unique(boxes.track[offered], return_inverse=True)
    kept = boxes.take(offered)
    marks = {TRACKED: kept.extra[TRACKED]} if kept.marked(TRACKED).any() else {}
    start = assemble(
        clips.videos,
        clips.segments,
        Answers.of(segment=np.arange(len(clips.segments))),
        Tracks.of(answer=segment[used], label=label[used]),
        Boxes.of(marks, track=track, frame=kept.frame, xyxy=xyxy[offered], occluded=kept.occluded),
    )
    return start, notes


def with_tracked_marks(merged: Dataset, start: Dataset | None) -> Dataset:
    """A tracker's box that nobody touched is still the tracker's. No tool carries the mark."""
    left = np.flatnonzero(merged.boxes.marked(UNTOUCHED))
    if start is None or not len(left):
        return merged
    start, segment = resized_like(start, merged), start.segments_in(merged)[start.box_segment]
    given = np.flatnonzero(start.boxes.marked(TRACKED) & (segment >= 0))
    ours, theirs = join(
        frame_keys(merged.box_segment[left], merged.boxes.frame[left]),
        frame_keys(segment[given], start.boxes.frame[given]),
    )
    is_same = iou(merged.boxes.xyxy[left[ours]], start.boxes.xyxy[given[theirs]]) > _SAME_BOX_IOU
    if not is_same.any():
        return merged
    marks = merged.boxes.cells(TRACKED).copy()
    marks[left[ours[is_same]]] = True
    return merged.replace(boxes=merged.boxes.replace({**merged.boxes.extra, TRACKED: marks}))


def telling_gold(start: Dataset, is_gold: Sequence[bool]) -> list[Message]:
    bare = np.flatnonzero(np.array(is_gold) & (np.diff(start.answer_tracks) == 0))
    note = (
        f"Workers can tell {counted(len(bare), 'gold clip')} by having no boxes to start from: "
        f"{listed(map(start.segment_place, bare.tolist()), 1)}. Run the model on the gold too."
    )
    return [Message("gold stands out", note)] if len(bare) else []


def of_bundles_around(
    exports: Sequence[Path], work: Dataset
) -> tuple[Dataset | None, list[Message]]:
    """The starting boxes that the exports lack, as CVAT's do, from the bundles that they lie in."""
    answers = work.answers
    carried = np.isin(answers.segment, answers.segment[answers.status == PREDICTION])
    if not len(lacking := answers.segment[present(answers.cells(PREFILLED)) & ~carried]):
        return None, []
    nearest = (
        next((file for at in (path, *path.parents) if (file := at / NAME).is_file()), None)
        for path in map(Path.absolute, exports)
    )
    if not (files := list(dict.fromkeys(filter(None, nearest)))):
        return None, [
            Message(
                "starting boxes missing",
                "Workers started from a model's boxes in "
                f"{counted(len(set(lacking)), 'segment')}, and those that they left can look "
                f"like copying. Give the bundle's {NAME} as " + option("start_from") + ".",
            )
        ]
    announce(f"Starting boxes: {listed(files)}")
    start, _ = load_all(files, Import())
    return start.select(segments=np.isin(start.segments_in(work), lacking)), []
