"""Which tracks of different answers are the same object."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ycbb.core.arrays import Bools, Floats, Ints, ratio
from ycbb.core.dataset import Dataset, frame_keys
from ycbb.core.geometry import has_area, iou
from ycbb.core.grouping import group_max, group_mean, group_rows, group_sum, join, rank_by
from ycbb.core.limits import MAX_FRAME
from ycbb.core.tables import WHOLE_SEGMENT
from ycbb.core.vocabulary import Vocabulary
from ycbb.quality.clustering import SAME_OBJECT_IOU, Linker
from ycbb.quality.starting_boxes import SAME_BOX_PX, StartingBoxes

_SAME_BOX_IOU = 0.9
MOST_COMPARED = 100
"""The most answers to one scene that are all compared with each other."""
_PANEL = 16


@dataclass(frozen=True, eq=False)
class Edges:
    """Pairs of tracks, of different answers, whose boxes overlap in some frame."""

    a: Ints
    b: Ints
    iou_sum: Floats
    identical: Floats
    """Frames in which the two agree to a pixel, on a box that they were not given."""
    same_class: Bools


class Matching:
    def __init__(
        self, dataset: Dataset, vocabulary: Vocabulary, start: Dataset | None = None
    ) -> None:
        self.dataset = dataset
        self._vocabulary = vocabulary
        self.track_class, self.class_names = vocabulary.encode(dataset.tracks.label)
        self.drawn = np.flatnonzero(dataset.in_view & has_area(dataset.boxes.xyxy))
        """The boxes that say where an object is."""
        self.track = dataset.boxes.track[self.drawn]
        self.answer = dataset.tracks.answer[self.track]
        self.frame = dataset.boxes.frame[self.drawn]
        self.xyxy = dataset.boxes.xyxy.take(self.drawn, axis=0)
        self.starting = None if start is None else StartingBoxes(start, dataset, vocabulary)
        self.is_given = (
            self.starting.is_given[self.drawn] if self.starting else np.zeros(len(self.drawn), bool)
        )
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
    def moves(self) -> Floats:
        """For each track, how many different places its box takes in turn."""
        changed = np.ones(len(self.track), bool)
        changed[1:] = (np.diff(self.track) != 0) | (np.diff(self.xyxy, axis=0) != 0).any(axis=1)
        return group_sum(self.track, changed, len(self.dataset.tracks))

    @cached_property
    def whole_scene(self) -> Ints:
        """What each answer is about: a segment, or a frame of a per-frame task."""
        segment = self.dataset.answers.segment
        widest = group_max(segment, self.stop - self.start, len(self.dataset.segments))
        return group_rows(segment, self.start * (widest[segment] == 1))[0]

    @cached_property
    def _panel(self) -> Ints:
        """Deal a crowd's answers into panels, since comparing every pair would be quadratic.

        They are dealt in the order of where their boxes lie, so a copy is usually in its source's.
        """
        scene = self.whole_scene
        size = np.bincount(scene)[scene]
        if not (size > MOST_COMPARED).any():
            return np.zeros(len(scene), np.int64)
        place = np.nan_to_num(group_mean(self.answer, self.xyxy.sum(axis=1), len(scene)))
        panels = np.where(size > MOST_COMPARED, size // _PANEL, 1)
        return np.asarray(rank_by(scene, place) * panels // size)

    @cached_property
    def scene(self) -> Ints:
        """Answers are compared within a scene, or within one panel of a crowded scene."""
        return group_rows(self.whole_scene, self._panel)[0]

    @cached_property
    def peers(self) -> tuple[Ints, Ints]:
        """Each ordered pair of answers that were shown some of the same frames."""
        a, b = join(self.scene, self.scene)
        shared = (a != b) & (self.start[a] < self.stop[b]) & (self.start[b] < self.stop[a])
        return a[shared], b[shared]

    @cached_property
    def edges(self) -> Edges:
        group, _ = group_rows(
            self.dataset.track_segment[self.track], self._panel[self.answer], self.frame
        )
        order = np.argsort(group, kind="stable")
        group = group[order]
        track = self.track[order]
        answer = self.answer[order]
        xyxy = self.xyxy.take(order, axis=0)
        class_ = self.track_class[track]
        is_own = ~self.is_given[order]
        found: list[tuple[Ints, ...]] = [
            (np.zeros(0, np.int64), np.zeros(0, np.int64), np.zeros(0), np.zeros(0, bool))
        ]
        # Each box against the one `distance` after it in its group, so memory stays linear.
        left = np.arange(len(group))
        distance = 0
        while len(left):
            distance += 1
            left = left[left + distance < len(group)]
            left = left[group[left] == group[left + distance]]
            rows = left[answer[left] != answer[left + distance]]
            ours = xyxy.take(rows, axis=0)
            theirs = xyxy.take(rows + distance, axis=0)
            overlap = iou(ours, theirs)
            alike = class_[rows] == class_[rows + distance]
            same = (overlap >= _SAME_BOX_IOU) & alike & is_own[rows] & is_own[rows + distance]
            same[same] = (np.abs(ours[same] - theirs[same]) <= SAME_BOX_PX).all(axis=1)
            counts = overlap > np.where(alike, 0, SAME_OBJECT_IOU / 2)
            rows, overlap, same = (column[counts] for column in (rows, overlap, same))
            found.append((track[rows], track[rows + distance], overlap, same))
        a, b, overlap, same = map(np.concatenate, zip(*found, strict=True))
        edge, first = group_rows(a, b)
        a = a[first]
        b = b[first]
        same_class = self.track_class[a] == self.track_class[b]
        return Edges(a, b, np.bincount(edge, overlap), np.bincount(edge, same), same_class)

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
        """Mean IoU over the shorter track, so that stopping early does not make another object.

        Across labels it is over the longer: an onion in a pan for a while is not the pan.
        """
        ours, theirs = self.shared_boxes
        boxes = np.where(self.edges.same_class, np.minimum(ours, theirs), np.maximum(ours, theirs))
        return np.nan_to_num(ratio(self.edges.iou_sum, boxes))

    @cached_property
    def _linker(self) -> Linker:
        windows = list(zip(self.start.tolist(), self.stop.tolist(), strict=True))
        return Linker(self.dataset, windows, self.edges.a, self.edges.b, self.similarity)

    @cached_property
    def _within_classes(self) -> Ints:
        return self._linker.link(np.arange(len(self.dataset.tracks)), self.edges.same_class)

    @cached_property
    def comparable(self) -> Bools:
        """The edges whose tracks may be of one object: of one class, or two that workers mix up."""
        mixed_up = self._linker.mixed_up(
            self._within_classes, self.track_class, self.class_names, self._vocabulary
        )
        return np.asarray(self.edges.same_class | mixed_up)

    @cached_property
    def cluster(self) -> Ints:
        """An object for each track: within each class first, and then across them."""
        return self._linker.link_across(
            self._within_classes, self.comparable, self.edges.same_class
        )

    @cached_property
    def matched(self) -> Bools:
        """The edges whose two tracks are of one object."""
        return np.asarray(self.cluster[self.edges.a] == self.cluster[self.edges.b])
