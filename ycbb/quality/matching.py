"""Which tracks of different answers are the same object."""

import heapq
from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ycbb.core.arrays import Bools, Floats, Ints, ratio
from ycbb.core.dataset import Dataset, frame_keys
from ycbb.core.geometry import has_area, iou
from ycbb.core.grouping import group_max, group_rows, join
from ycbb.core.limits import MAX_FRAME
from ycbb.core.tables import WHOLE_SEGMENT
from ycbb.core.vocabulary import Vocabulary

SAME_OBJECT_IOU = 1 / 3
"""Two equal boxes have this IoU when each covers half of the other."""
_SAME_BOX_PX, _SAME_BOX_IOU = 1.0, 0.9


@dataclass(frozen=True, eq=False)
class Edges:
    """Pairs of tracks, of one class and different answers, whose boxes overlap in some frame."""

    a: Ints
    b: Ints
    iou_sum: Floats
    identical: Floats
    """Frames in which the two agree to a pixel."""


class Matching:
    def __init__(self, dataset: Dataset, vocabulary: Vocabulary) -> None:
        self.dataset = dataset
        self.track_class, _ = vocabulary.encode(dataset.tracks.label)
        self.drawn = np.flatnonzero(dataset.in_view & has_area(dataset.boxes.xyxy))
        """The boxes that say where an object is."""
        self.track = dataset.boxes.track[self.drawn]
        self.answer = dataset.tracks.answer[self.track]
        self.frame = dataset.boxes.frame[self.drawn]
        self.xyxy = dataset.boxes.xyxy.take(self.drawn, axis=0)
        stop = dataset.answers.stop_frame
        self.start = dataset.answers.start_frame
        self.stop = np.where(stop == WHOLE_SEGMENT, MAX_FRAME + 1, stop)

    def boxes_seen_by(self, keys: Ints, owner: Ints, viewer: Ints) -> Ints:
        """How many of each owner's boxes, given as sorted keys, lie in the viewer's frames."""
        first, stop = (
            np.searchsorted(keys, frame_keys(owner, end[viewer])) for end in (self.start, self.stop)
        )
        return np.asarray(stop - first)

    @cached_property
    def scene(self) -> Ints:
        """Answers are compared within a scene: a segment, or a frame of a per-frame task."""
        segment = self.dataset.answers.segment
        widest = group_max(segment, self.stop - self.start, len(self.dataset.segments))
        return group_rows(segment, self.start * (widest[segment] == 1))[0]

    @cached_property
    def peers(self) -> tuple[Ints, Ints]:
        """Each ordered pair of answers that were shown some of the same frames."""
        a, b = join(self.scene, self.scene)
        shared = (a != b) & (self.start[a] < self.stop[b]) & (self.start[b] < self.stop[a])
        return a[shared], b[shared]

    @cached_property
    def edges(self) -> Edges:
        group, _ = group_rows(
            self.dataset.track_segment[self.track], self.track_class[self.track], self.frame
        )
        order = np.argsort(group, kind="stable")
        group = group[order]
        track = self.track[order]
        answer = self.answer[order]
        xyxy = self.xyxy.take(order, axis=0)
        found: list[tuple[Ints, ...]] = [
            (np.zeros(0, np.int64), np.zeros(0, np.int64), np.zeros(0), np.zeros(0, bool))
        ]
        # Each box against the one `distance` after it in its group, so memory stays linear.
        left, distance = np.arange(len(group)), 0
        while len(left):
            distance += 1
            left = left[left + distance < len(group)]
            left = left[group[left] == group[left + distance]]
            rows = left[answer[left] != answer[left + distance]]
            ours, theirs = xyxy.take(rows, axis=0), xyxy.take(rows + distance, axis=0)
            overlap = iou(ours, theirs)
            same = overlap >= _SAME_BOX_IOU
            same[same] = (np.abs(ours[same] - theirs[same]) <= _SAME_BOX_PX).all(axis=1)
            rows, overlap, same = (column[overlap > 0] for column in (rows, overlap, same))
            found.append((track[rows], track[rows + distance], overlap, same))
        a, b, overlap, same = map(np.concatenate, zip(*found, strict=True))
        edge, first = group_rows(a, b)
        return Edges(a[first], b[first], np.bincount(edge, overlap), np.bincount(edge, same))

    @cached_property
    def shared_boxes(self) -> tuple[Ints, Ints]:
        """For each edge, the boxes of either track in the frames that the other's worker saw."""
        edges = self.edges
        answer = self.dataset.tracks.answer
        keys = frame_keys(self.track, self.frame)
        return self.boxes_seen_by(keys, edges.a, answer[edges.b]), self.boxes_seen_by(
            keys, edges.b, answer[edges.a]
        )

    @cached_property
    def similarity(self) -> Floats:
        """Mean IoU over the shorter track, so that stopping early does not make another object."""
        return np.nan_to_num(ratio(self.edges.iou_sum, np.minimum(*self.shared_boxes)))

    @cached_property
    def cluster(self) -> Ints:
        """An object for each track, by average linkage. An answer has one track of an object."""
        edges, tracks = self.edges, self.dataset.tracks
        cluster = np.arange(len(tracks))
        order = np.argsort(self.dataset.track_segment[edges.a], kind="stable")
        cuts = np.flatnonzero(np.diff(self.dataset.track_segment[edges.a[order]])) + 1
        rows = list(
            zip(
                *(column[order].tolist() for column in (edges.a, edges.b, self.similarity)),
                strict=True,
            )
        )
        answer = tracks.answer.tolist()
        windows = list(zip(self.start.tolist(), self.stop.tolist(), strict=True))
        for first, stop in zip([0, *cuts], [*cuts, len(rows)], strict=True):
            for root, members in _link(rows[first:stop], answer, windows).items():
                cluster[members] = root
        return group_rows(cluster)[0]

    @cached_property
    def matched(self) -> Bools:
        """The edges whose two tracks are of one object."""
        return np.asarray(self.cluster[self.edges.a] == self.cluster[self.edges.b])


def _link(
    edges: list[tuple[int, int, float]], answer: list[int], windows: list[tuple[int, int]]
) -> dict[int, list[int]]:
    sums: dict[int, dict[int, float]] = defaultdict(dict)
    for a, b, similarity in edges:
        sums[a][b] = sums[b][a] = similarity
    members = {track: [track] for track in sums}
    answers = {track: {answer[track]} for track in sums}
    one_window = len({windows[answer[track]] for track in sums}) == 1

    def mean(a: int, b: int) -> float:
        """Over the pairs of tracks whose workers saw some of the same frames."""
        if one_window:
            return sums[a][b] / (len(members[a]) * len(members[b]))
        pairs = [(windows[x], windows[y]) for x in answers[a] for y in answers[b]]
        return sums[a][b] / max(sum(x[0] < y[1] and y[0] < x[1] for x, y in pairs), 1)

    heap = [(-similarity, a, b) for a, b, similarity in edges if similarity >= SAME_OBJECT_IOU]
    heapq.heapify(heap)
    while heap:
        stale, a, b = heapq.heappop(heap)
        if (
            a not in members
            or b not in members
            or not answers[a].isdisjoint(answers[b])
            or -stale != mean(a, b)
        ):
            continue
        members[a] += members.pop(b)
        answers[a] |= answers.pop(b)
        del sums[a][b]
        for other, total in sums.pop(b).items():
            if other != a:
                del sums[other][b]
                sums[a][other] = sums[other][a] = sums[a].get(other, 0) + total
        for other in sums[a]:
            if (
                answers[a].isdisjoint(answers[other])
                and (value := mean(a, other)) >= SAME_OBJECT_IOU
            ):
                heapq.heappush(heap, (-value, a, other))
    return members
