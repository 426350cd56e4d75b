"""CVAT exports a box drawn in shape mode as a track of one frame. Join those into objects."""

from collections import defaultdict

import numpy as np

from ycbb.core.dataset import Dataset, assemble
from ycbb.core.errors import counted
from ycbb.core.warnings import on_file


def with_shapes_linked(clip: Dataset) -> Dataset:
    """Each box goes on with the nearest earlier object of its label that the frame leaves free."""
    boxes = clip.boxes
    count = len(clip.tracks)
    seen = np.bincount(boxes.track, clip.in_view, count)
    listed = np.diff(clip.track_boxes)
    is_shape = (seen == 1) & (listed <= 2)
    by_label: dict[str, dict[int, list[int]]] = defaultdict(lambda: defaultdict(list))
    for row in np.flatnonzero(is_shape[boxes.track] & clip.in_view).tolist():
        by_label[clip.tracks.label[boxes.track[row]]][int(boxes.frame[row])].append(row)
    root = np.arange(count)
    for frames in by_label.values():
        # Among real tracks, brief ones that never follow each other are objects of their own.
        follow = (np.diff(sorted(frames)) == clip.answers.frame_step[0]).any()
        if len(frames) < 2 or not (follow or is_shape.all()):
            continue
        from scipy.optimize import linear_sum_assignment

        latest: list[int] = []
        for _, rows in sorted(frames.items()):
            distance = np.abs(boxes.xyxy[rows][:, None] - boxes.xyxy[latest]).sum(axis=-1)
            partners = dict(zip(*linear_sum_assignment(distance.clip(0, 1e12)), strict=True))
            for k, row in enumerate(rows):
                if k in partners:
                    root[boxes.track[row]] = root[boxes.track[latest[partners[k]]]]
                    latest[partners[k]] = row
                else:
                    latest.append(row)
    roots, track = np.unique(root, return_inverse=True)
    if len(roots) == count:
        return clip
    is_joined = np.bincount(track) > 1
    # A closing box stays only where the object does not go on, so that it still ends a run.
    keys = track[boxes.track] * (boxes.frame.max() + 1) + boxes.frame
    kept = ~boxes.outside | ~np.isin(keys, keys[~boxes.outside])
    kept &= np.isin(np.arange(len(keys)), np.unique(keys, return_index=True)[1]) | ~boxes.outside
    linked = boxes.replace(track=track[boxes.track]).take(kept)
    tables = clip.videos, clip.segments, clip.answers, clip.tracks.take(roots), linked
    return assemble(*tables, origin=clip.origin).with_warnings(
        on_file(
            clip.origin.file,
            "shape mode",
            f"{counted(is_joined[track].sum(), 'box')} drawn in shape mode have no "
            f"track, so they were joined by nearness into {counted(is_joined.sum(), 'object')}.",
            count=is_joined[track].sum(),
        )
    )
