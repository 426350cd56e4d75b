"""The box that Label Studio's editor shows in each frame of a video.

A keyframe always shows. After an enabled one the box moves evenly to the next, or stays to the
end. After a disabled one there is no box until the next. Its frames count from 1.
"""

from collections import Counter, defaultdict
from collections.abc import Sequence

import numpy as np

from ycbb.core.arrays import Bools, Floats, Ints
from ycbb.core.dataset import Dataset, assemble, frame_keys
from ycbb.core.geometry import iou
from ycbb.core.grouping import expand
from ycbb.core.limits import check_slots
from ycbb.core.tables import Boxes
from ycbb.core.time import middle_frames
from ycbb.formats.label_studio.layouts import Region
from ycbb.formats.label_studio.pixels import in_percent, measures
from ycbb.formats.parsing.source import Source

# An export that interpolates rounds its times to hundredths.
_ROUNDING_S = 0.011


def stated_rate(region: Region) -> float | None:
    """The config's `frameRate`, which is a keyframe's frame over its time."""
    timed = [
        (key.frame, key.time)
        for key in region.sequence or ()
        if key.time is not None and not key.auto and 0 < key.frame < 1e9 and 1e-4 < key.time < 1e9
    ]
    if not timed:
        return None
    rate = max(timed)[0] / max(timed)[1]
    fits = all(abs(frame / rate - time) <= _ROUNDING_S for frame, time in timed)
    if region.frames and region.duration:
        fits &= abs(region.duration * rate - region.frames) <= 1.5
    return round(rate, 3) if fits and rate >= 1e-3 else None


def shown_boxes(
    source: Source, tracks: Sequence[tuple[Region, str]], frames: Ints, pace: Floats
) -> Boxes:
    """Return the boxes in percent. A segment has `frames`, each `pace` of the editor's long."""
    keys = [key for region, _ in tracks for key in region.sequence or ()]
    owner, position = expand(np.array([len(r.sequence or ()) for r, _ in tracks], np.int64))

    def place(row: int) -> str:
        return f"{tracks[owner[row]][1]}, keyframe {position[row] + 1}"

    at = source.frames([key.frame for key in keys], place)
    shape = measures(source, keys, place)
    # Of two keyframes in one frame, the editor shows the first.
    _, rows = np.unique(frame_keys(owner, at), return_index=True)
    enabled = np.array([key.enabled for key in keys], bool)[rows]
    is_auto = np.array([key.auto for key in keys], bool)[rows]
    score = np.array([key.score for key in keys], float)[rows]
    track = owner[rows]
    at = at[rows]
    shape = shape[rows]
    score = np.where(np.isnan(score), np.array([r.score for r, _ in tracks], float)[track], score)

    has_next = np.append(np.diff(track) == 0, False)[: len(track)]
    right = np.arange(len(track)) + has_next
    until = np.where(enabled, np.where(has_next, at[right], np.inf), at + 1)
    # Our frame k is the editor's floor((k + 0.5) * pace) + 1, the middle of its stretch.
    first, stop = (
        np.ceil((edge - 1) / pace[track] - 0.5).clip(0, frames[track]).astype(np.int64)
        for edge in (at, until)
    )
    check_slots(int((stop - first).sum()), source.file)
    left, offset = expand(stop - first)
    frame = first[left] + offset
    since = middle_frames(frame, pace[track[left]]) + 1 - at[left]
    change = shape[right[left]] - shape[left]
    change[:, 4] = (change[:, 4] + 180) % 360 - 180  # It turns the shorter way.
    between = shape[left] + change * (since / np.maximum(at[right] - at, 1)[left])[:, None]
    return in_percent(between, track=track[left], frame=frame).replace(
        generated=(since > 0) | is_auto[left],
        score=np.where(np.isfinite(score), score, np.nan)[left],
    )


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
