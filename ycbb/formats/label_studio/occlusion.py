"""Label Studio has no flag for a frame, so workers draw a second track: "pan (occluded)"."""

from collections import Counter, defaultdict

import numpy as np

from ycbb.core.arrays import Bools
from ycbb.core.dataset import Dataset, assemble, frame_keys
from ycbb.core.geometry import iou


def with_marks_joined(dataset: Dataset) -> Dataset:
    """A mark joins the track of its word that it overlaps most, or else one that it never meets.

    Where that track has a box, the box is occluded. Where it has none, the mark is its box.
    """
    boxes = dataset.boxes
    tracks = dataset.tracks
    is_mark = np.bincount(boxes.track, boxes.occluded, len(tracks)) > 0
    is_mark &= dataset.segments.frames[dataset.track_segment] > 1
    is_mark &= dataset.answers.stop_frame[tracks.answer] < 0
    if not is_mark.any():
        return dataset
    namesakes = defaultdict(list)
    marks = Counter[int]()
    owner = np.arange(len(tracks))
    for track in np.flatnonzero(~is_mark & (np.diff(dataset.track_boxes) > 0)).tolist():
        namesakes[tracks.answer[track], tracks.label[track]].append(track)
    for mark in np.flatnonzero(is_mark).tolist():
        own = namesakes[tracks.answer[mark], tracks.label[mark]]
        # Of two objects in one place, each gets a mark before either gets two.
        ranked = ((_merit(dataset, mark, t), -marks[t], t) for t in own)
        merit, _, track = max(ranked, default=(0, 0, mark))
        owner[mark] = track if merit > 0 else mark
        marks[track] += 1
    keys = frame_keys(owner[boxes.track], boxes.frame)
    order = np.argsort(is_mark[boxes.track], kind="stable")
    kept = order[np.unique(keys[order], return_index=True)[1]]
    occluded: Bools = np.isin(keys, keys[boxes.occluded])
    used, renumbered = np.unique(owner, return_inverse=True)
    joined = boxes.replace(track=renumbered[boxes.track], occluded=occluded).take(kept)
    tables = dataset.videos, dataset.segments, dataset.answers, tracks.take(used), joined
    return assemble(*tables, origin=dataset.origin)


def _merit(dataset: Dataset, mark: int, track: int) -> float:
    """Rate a match: over 1 for overlap in shared frames, else under 1 and more the nearer."""
    rows = (np.arange(*dataset.track_boxes[each : each + 2]) for each in (mark, track))
    marks, own = (dataset.boxes.take(each) for each in rows)
    # A box that was dragged past its own corner has negative sides.
    first, second = (np.sort(b.xyxy.reshape(-1, 2, 2), axis=1).reshape(-1, 4) for b in (marks, own))
    shared, here, there = np.intersect1d(marks.frame, own.frame, return_indices=True)
    if len(shared):
        overlap = float(np.nan_to_num(iou(first[here], second[there])).mean())
        return overlap and 1 + overlap
    nearest = np.abs(own.frame - marks.frame[0]).argmin()
    return float(1 / (2 + np.abs(second[nearest] - first[0]).sum()))
