"""Fused tracks as a dataset, in which each says who drew it and how well they agreed."""

from collections import Counter, defaultdict
from collections.abc import Mapping

import numpy as np

from ycbb.core.arrays import Bools, Floats, Ints, plain_number
from ycbb.core.dataset import Dataset, assemble
from ycbb.core.grouping import factorize, group_max, group_mean, group_rows
from ycbb.core.tables import Answers, Tracks
from ycbb.quality.matching import Matching
from ycbb.quality.merging.fusion import Fusion, fuse
from ycbb.quality.merging.support import Support
from ycbb.quality.roster import worker_names

Credit = Mapping[str, str | int]
"""How each worker is named in the release."""


def fused(
    matching: Matching,
    credit: Credit,
    gold_iou: Floats | None,
    is_idle: Bools | None = None,
    support: Support | None = None,
) -> tuple[Dataset, Fusion]:
    """One answer to each segment, whose tracks carry their provenance."""
    dataset = matching.dataset
    names = worker_names(dataset)
    worker, roster = factorize(names)
    unknown = np.full(len(dataset.tracks), np.nan)
    fusion = fuse(
        matching,
        worker,
        len(roster),
        unknown if gold_iou is None else gold_iou,
        np.zeros(len(worker), bool) if is_idle is None else is_idle,
        support or Support.whole(matching),
    )
    final = linked_across_frames(matching, fusion)
    members = defaultdict(list)
    for track, row in enumerate(final[matching.cluster].tolist()):
        if row >= 0:
            members[row].append(track)
    count = len(members)
    kept = final >= 0
    answer = dataset.tracks.answer.tolist()
    labels = dataset.tracks.label
    rows = [members[row] for row in range(count)]
    agreement = group_mean(final[kept], fusion.agreement[kept], count)
    classes = matching.track_class.tolist()
    voted = fusion.classes[matching.cluster].tolist()
    votes = [Counter(matching.class_names[classes[t]] for t in own) for own in rows]
    spellings = [Counter(labels[t] for t in own if classes[t] == voted[t]) for own in rows]
    provenance = {
        "drawn_by": [list(dict.fromkeys(credit[names[answer[t]]] for t in own)) for own in rows],
        "support": group_mean(final[kept], np.minimum(fusion.votes / fusion.voters, 1)[kept], count)
        .round(4)
        .tolist(),
        "agreement": list(map(plain_number, agreement.round(4).tolist())),
        "label_votes": [dict(each.most_common()) for each in votes],
    }
    tracks = Tracks.of(
        provenance,
        answer=[dataset.track_segment[own[0]] for own in rows],
        label=[each.most_common(1)[0][0] for each in spellings],
    )
    boxes = fusion.boxes.replace(track=final[fusion.boxes.track])
    every = Answers.of(segment=np.arange(len(dataset.segments)))
    return assemble(dataset.videos, dataset.segments, every, tracks, boxes), fusion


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
