"""Join tracks across jobs that overlap in time, by the rule of VATIC's `turkic dump --merge`."""

from collections import defaultdict

import numpy as np

from ycbb.core.arrays import Ints, objects
from ycbb.core.dataset import Dataset, assemble
from ycbb.core.errors import counted
from ycbb.core.geometry import iou
from ycbb.core.grouping import group_max, group_rows
from ycbb.core.messages import option
from ycbb.core.tables import GOLD, REJECTED, UNLISTED, WHOLE_SEGMENT
from ycbb.core.warnings import on_file

_MOST_MEAN_COST = 0.5
OVERLAPPING = "overlapping jobs"


def continuations(dataset: Dataset) -> dict[int, int]:
    """Maps each track that starts on top of another, and outlasts it, to that one."""
    return _continuations(dataset, _chains(dataset))


def noting_duplicates(dataset: Dataset) -> Dataset:
    pairs = continuations(dataset)
    if not pairs:
        return dataset
    first = dataset.box_place(dataset.track_boxes[next(iter(pairs))])
    return dataset.with_warnings(
        on_file(
            dataset.origin.file,
            OVERLAPPING,
            f"likely duplicates where two jobs overlap: {counted(len(pairs), 'track')}, the "
            f"first starting at {first}. " + option("merge", True) + " joins them.",
            bears_on_result=True,
            count=len(pairs),
        )
    )


def merged_jobs(dataset: Dataset) -> Dataset:
    """Overlapping jobs become one answer, and matching tracks one track. The later job wins."""
    chain = _chains(dataset)
    pairs = _continuations(dataset, chain)
    boxes = dataset.boxes
    answers = dataset.answers
    root = np.arange(len(dataset.tracks))
    until = np.full(len(dataset.tracks), np.inf)
    for later, earlier in pairs.items():
        root[later] = root[earlier]
        until[earlier] = boxes.frame[dataset.track_boxes[later]]
    kept = boxes.frame < until[boxes.track]
    roots, track = np.unique(root, return_inverse=True)
    answer, first = group_rows(chain)
    tracks = dataset.tracks.take(roots)
    tracks = tracks.replace(length=group_max(track, dataset.tracks.length, len(roots), UNLISTED))

    workers: list[dict[str, None]] = [{} for _ in roots]
    for row, worker in zip(track, answers.worker[dataset.tracks.answer], strict=True):
        workers[row] |= {worker: None} if worker else {}
    extra = {"drawn_by": objects(list(names) or None for names in workers)} if any(workers) else {}
    joined = answers.take(first)
    alone = np.bincount(answer) == 1
    personal = ("worker", "assignment", "status", "accepted_at", "submitted_at", "source")
    joined = joined.replace(
        start_frame=answers.start_frame[chain[first]],
        stop_frame=group_max(answer, answers.stop_frame, len(first), WHOLE_SEGMENT),
        work_time_s=np.bincount(answer, answers.work_time_s),
        **{name: np.where(alone, joined.columns[name], np.array(None)) for name in personal},
    )
    origin = dataset.origin.adding(
        counts={"tracks_joined": len(pairs)}, set_aside={"boxes_in_overlaps": int((~kept).sum())}
    )
    return assemble(
        dataset.videos,
        dataset.segments,
        joined,
        tracks.replace({**tracks.extra, **extra}, answer=answer[tracks.answer]),
        boxes.replace(track=track[boxes.track]).take(kept),
        dataset.extra,
        origin,
    )


def _chains(dataset: Dataset) -> Ints:
    """Find the first job of the unbroken run of overlapping jobs that each answer is in."""
    answers = dataset.answers
    chain = np.arange(len(answers))
    previous = None
    for job in np.lexsort((answers.start_frame, answers.segment)):
        if answers.status[job] in (GOLD, REJECTED) or answers.stop_frame[job] == WHOLE_SEGMENT:
            continue
        if (
            previous is not None
            and answers.segment[previous] == answers.segment[job]
            and answers.start_frame[previous]
            < answers.start_frame[job]
            < answers.stop_frame[previous]
        ):
            chain[job] = chain[previous]
        previous = job
    return chain


def _continuations(dataset: Dataset, chain: Ints) -> dict[int, int]:
    """Maps a track to the one that it continues, earliest first."""
    tracks = dataset.tracks
    bounds = dataset.track_boxes
    groups = defaultdict(list)
    spans = np.diff(bounds) > 1
    starts = dataset.boxes.frame[bounds[:-1][spans]]
    if not starts.any():
        return {}
    has_late = np.isin(chain[tracks.answer], chain[tracks.answer[spans][starts > 0]])
    for track in np.flatnonzero(spans & has_late).tolist():
        groups[chain[tracks.answer[track]], tracks.label[track]].append(track)
    pairs: dict[int, int] = {}
    for members in map(np.array, groups.values()):
        first, last = dataset.boxes.frame[[bounds[members], bounds[members + 1] - 1]]
        free = np.ones(len(members), bool)
        for end in np.unique(last)[:-1]:
            left = np.flatnonzero(last == end)
            right = np.flatnonzero(
                free & (first <= end) & (last > end) & (first > first[left].min())
            )
            costs = [[_mean_cost(dataset, a, b) for b in members[right]] for a in members[left]]
            if len(right) and np.min(costs) <= _MOST_MEAN_COST:
                from scipy.optimize import linear_sum_assignment

                for row, column in zip(*linear_sum_assignment(costs), strict=True):
                    if costs[row][column] <= _MOST_MEAN_COST:
                        pairs[int(members[right[column]])] = int(members[left[row]])
                        free[right[column]] = False
    return pairs


def _mean_cost(dataset: Dataset, earlier: int, later: int) -> float:
    boxes = dataset.boxes
    bounds = dataset.track_boxes
    frames = [boxes.frame[bounds[track] : bounds[track + 1]] for track in (earlier, later)]
    _, a, b = np.intersect1d(frames[0], frames[1], assume_unique=True, return_indices=True)
    if not len(a) or frames[1][0] <= frames[0][0]:
        return 1.0
    a = a + bounds[earlier]
    b = b + bounds[later]
    differ = boxes.outside[a] != boxes.outside[b]
    return float(np.where(differ, 1, 1 - iou(boxes.xyxy[a], boxes.xyxy[b])).mean())
