"""Fused tracks as a dataset, in which each says who drew it and how well they agreed."""

from collections import Counter, defaultdict
from collections.abc import Mapping

import numpy as np

from ycbb.core.arrays import Bools, Floats, plain_number
from ycbb.core.dataset import Dataset, assemble
from ycbb.core.grouping import factorize, group_mean
from ycbb.core.tables import Answers, Tracks
from ycbb.quality.matching import Matching
from ycbb.quality.merging.fusion import Fusion, fuse
from ycbb.quality.merging.linking import linked_across_frames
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
