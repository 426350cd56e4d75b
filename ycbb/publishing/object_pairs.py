"""Which object of a new version is which of the old. Files list objects in any order."""

import numpy as np

from ycbb.core.arrays import Floats, Ints
from ycbb.core.dataset import Dataset, frame_keys
from ycbb.core.geometry import iou
from ycbb.core.grouping import factorize, group_rows, group_sum, join, rank_in_group
from ycbb.core.vocabulary import Vocabulary

_LEAST_OVERLAP = 0.5
"""With less, an object of another class is another object."""
_SAME_CLASS = 0.25
_SAME_LABEL = 1e-6
_SAME_PLACE = 1e-9
"""What each adds to a pair's overlap. The last two only settle ties."""
_BOXES_AT_ONCE = 100_000


def pair_objects(old: Dataset, new: Dataset, vocabulary: Vocabulary, by_label: bool) -> Ints:
    """Return, for each old object, its row in `new`, or -1."""
    count = len(old.tracks)
    labels = [each if by_label else None for each in (*old.tracks.label, *new.tracks.label)]
    label = factorize(labels)[0]
    class_ = vocabulary.encode(labels)[0]
    # In the new version's rows; a segment that it lacks is -1, and so meets nothing.
    segment = np.concatenate([old.segments_in(new)[old.track_segment], new.track_segment])
    content = np.unique(np.concatenate([_digests(old), _digests(new)]), return_inverse=True)[1]
    kind, _ = group_rows(segment, label, content)
    rank = np.concatenate([rank_in_group(kind[:count]), rank_in_group(kind[count:])])
    twin, _ = group_rows(kind, rank)
    partner = np.full(count, -1)
    left, right = join(twin[:count], twin[count:])
    partner[left] = right

    free_old = np.flatnonzero(partner < 0)
    free_new = np.setdiff1d(np.arange(len(new.tracks)), right)
    left, right = join(segment[free_old], new.track_segment[free_new])
    left = free_old[left]
    right = free_new[right]
    if not len(left):
        return partner
    overlap = _overlaps(old, new, left, right)
    is_same_class = class_[left] == class_[count + right]
    likeness = (
        overlap
        + _SAME_CLASS * is_same_class
        + _SAME_LABEL * (label[left] == label[count + right])
        + _SAME_PLACE * (old.track_position[left] == new.track_position[right])
    )
    allowed = np.flatnonzero(is_same_class | (overlap > _LEAST_OVERLAP))
    order = allowed[np.argsort(-likeness[allowed], kind="stable")]
    taken = set()
    for a, b in zip(left[order].tolist(), right[order].tolist(), strict=True):
        if partner[a] < 0 and b not in taken:
            partner[a] = b
            taken.add(b)
    return partner


def _digests(dataset: Dataset) -> Ints:
    """A hash of each object's boxes. It only pairs them: the boxes are compared afterwards."""
    boxes = dataset.boxes
    mixed = (boxes.frame * 4 + boxes.outside * 2 + boxes.occluded + 1).astype(np.uint64)
    for column in (boxes.xyxy + 0.0).view(np.uint64).T:
        mixed = (mixed ^ column ^ (column >> np.uint64(32))) * np.uint64(0x9E3779B97F4A7C15)
        mixed ^= mixed >> np.uint64(29)
    running = np.concatenate([np.zeros(1, np.uint64), np.cumsum(mixed)])
    return np.diff(running[dataset.track_boxes])


def _overlaps(old: Dataset, new: Dataset, left: Ints, right: Ints) -> Floats:
    """Each pair's mean IoU, over the frames in which the briefer of the two is in view.

    A longer track costs a little, so that of two that both fit, the one as long wins. `left` and
    `right` hold every pair of their objects within a segment, in order.
    """
    ours = _telling_boxes(old, left)
    theirs = _telling_boxes(new, right)
    first_pair = np.searchsorted(left, np.arange(len(old.tracks)))
    place = np.zeros(len(new.tracks), np.int64)
    place[right] = np.arange(len(left)) - first_pair[left]
    old_keys = frame_keys(old.segments_in(new)[old.box_segment[ours]], old.boxes.frame[ours])
    new_keys = frame_keys(new.box_segment[theirs], new.boxes.frame[theirs])
    total = np.zeros(len(left))
    for start in range(0, len(ours), _BOXES_AT_ONCE):
        a, b = join(old_keys[start : start + _BOXES_AT_ONCE], new_keys)
        a = ours[start + a]
        b = theirs[b]
        pair = first_pair[old.boxes.track[a]] + place[new.boxes.track[b]]
        overlap = iou(old.boxes.xyxy.take(a, axis=0), new.boxes.xyxy.take(b, axis=0))
        total += group_sum(pair, np.nan_to_num(overlap), len(left))
    lengths = np.stack(
        [
            np.bincount(old.boxes.track[ours], minlength=len(old.tracks))[left],
            np.bincount(new.boxes.track[theirs], minlength=len(new.tracks))[right],
        ]
    ).clip(1)
    return np.asarray(total * (0.75 / lengths.min(axis=0) + 0.25 / lengths.max(axis=0)))


def _telling_boxes(dataset: Dataset, tracks: Ints) -> Ints:
    """These objects' boxes in view, or all the boxes of one that never is."""
    track = dataset.boxes.track
    count = len(dataset.tracks)
    is_wanted = np.bincount(tracks, minlength=count) > 0
    is_unseen = np.bincount(track[dataset.in_view], minlength=count) == 0
    return np.flatnonzero(is_wanted[track] & (dataset.in_view | is_unseen[track]))
