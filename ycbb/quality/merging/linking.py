"""Per-frame tasks give an object a new cluster in every frame; chain those into tracks."""

from collections import defaultdict

import numpy as np

from ycbb.core.arrays import Floats, Ints
from ycbb.core.grouping import group_max, group_rows
from ycbb.quality.matching import Matching
from ycbb.quality.merging.fusion import Fusion


def linked_across_frames(matching: Matching, fusion: Fusion) -> Ints:
    """The final track of each cluster, or -1 where it has no box."""
    dataset = matching.dataset
    cluster = matching.cluster
    boxes = fusion.boxes
    example = np.unique(cluster, return_index=True)[1]
    width = (matching.stop - matching.start)[dataset.tracks.answer]
    per_frame = group_max(cluster, width, len(example)) == 1
    frames: dict[tuple[int, int], dict[int, list[int]]] = defaultdict(lambda: defaultdict(list))
    for row in np.flatnonzero(per_frame[boxes.track]).tolist():
        own = boxes.track[row]
        frames[dataset.track_segment[example[own]], fusion.classes[own]][boxes.frame[row]].append(
            row
        )

    root = np.arange(len(example))
    for by_frame in frames.values():
        last_seen: list[int] = []
        for _, rows in sorted(by_frame.items()):
            partners = _nearest(boxes.xyxy[rows], boxes.xyxy[last_seen])
            for k, row in enumerate(rows):
                if k in partners:
                    root[boxes.track[row]] = root[boxes.track[last_seen[partners[k]]]]
                    last_seen[partners[k]] = row
                else:
                    last_seen.append(row)
    final = np.full(len(example), -1)
    drawn = np.unique(boxes.track)
    final[drawn] = group_rows(root[drawn])[0]
    return final


def _nearest(new: Floats, old: Floats) -> dict[int, int]:
    from scipy.optimize import linear_sum_assignment

    distance = np.abs(new[:, None] - old[None]).sum(axis=-1)
    return dict(zip(*linear_sum_assignment(distance), strict=True))
