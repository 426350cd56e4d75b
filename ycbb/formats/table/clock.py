"""A table's own clock: the step between its times, and the frame that a prediction counts at."""

import numpy as np

from ycbb.core.arrays import Floats, Ints, Objects, present, take_or
from ycbb.core.dataset import Dataset
from ycbb.core.grouping import factorize, group_max, group_rows, group_sum
from ycbb.core.limits import MAX_FRAME
from ycbb.core.time import box_offsets_s, frame_at, frame_time_s
from ycbb.core.vocabulary import fold

_MOST_JITTER = 0.3
"""The share of a step by which rounding may have moved a time."""
_SAME_S = 1e-6
_MOST_FPS = 1000
_LEAST_EVEN_GAPS = 3


def own_rates(video: Ints, segment: Ints, since_s: Floats) -> Floats:
    """Return, for each row, a rate that gives each of its video's times a frame of its own."""
    order = np.lexsort((since_s, segment))
    gaps = np.diff(since_s[order])
    is_step = (np.diff(segment[order]) == 0) & (gaps > _SAME_S)
    gaps = gaps[is_step]
    if not len(gaps) or are_middles(since_s):
        return np.ones(len(video))
    elapsed = (since_s - _first_s(segment, since_s))[order][1:][is_step]
    if shared := _even_rate(gaps, elapsed):
        return np.full(len(video), shared)
    owner = video[order][1:][is_step]
    rates = np.ones(video.max() + 1)
    by_owner = np.argsort(owner, kind="stable")
    videos, starts = np.unique(owner[by_owner], return_index=True)
    most = min(_MOST_FPS, MAX_FRAME // (since_s.max() + 1))
    for each, own in zip(videos, np.split(by_owner, starts[1:]), strict=True):
        rate = _even_rate(gaps[own], elapsed[own]) if len(own) > 1 else None
        rates[each] = max(min(rate or np.ceil(1 / gaps[own].min()), most), 1 / _MOST_FPS)
    return np.asarray(rates[video])


def are_middles(times_s: Floats) -> bool:
    """Whether the times follow YC2-BB's own clock."""
    return bool((np.abs(times_s % 1 - 0.5) < _SAME_S).all())


def _even_rate(gaps: Floats, elapsed: Floats) -> float | None:
    """Find a rate at which many gaps are one step, and no time drifts from a whole step.

    `elapsed` is the time from the segment's first to the end of each gap.
    """
    is_single = gaps < 1.5 * gaps.min()
    exact = np.rint(gaps / gaps[is_single].mean()).sum() / gaps.sum()
    if is_single.mean() < 0.25 or not 1 / _MOST_FPS <= exact <= _MOST_FPS:
        return None
    # Times that were rounded to hundredths must not turn 30 into 29.98.
    whole = [round(exact)] if abs(exact - round(exact)) < 0.01 * exact else []
    for rate in (*whole, exact):
        if np.abs(elapsed * rate - np.rint(elapsed * rate)).max() <= _MOST_JITTER:
            return float(rate)
    return None


def _first_s(segment: Ints, since_s: Floats) -> Floats:
    return np.asarray(-group_max(segment, -since_s, segment.max() + 1, -np.inf)[segment])


def own_frames(segment: Ints, since_s: Floats, fps: Floats) -> Floats:
    """Count whole steps from each segment's first time, so that rounding moves no frame."""
    first_s = _first_s(segment, since_s)
    return np.asarray(frame_at(first_s, fps) + np.floor((since_s - first_s) * fps + 0.5))


def on_clock_of(
    reference: Dataset, segment: Ints, label: Objects, since_s: Floats
) -> tuple[Floats, Floats]:
    """Return each time's frame, and how many frames it lies from that frame's own time.

    A time counts at the nearest that the reference states for its label, or else in its segment,
    if it is within half a step of it, and else a whole number of steps from there. A segment that
    states none gives NaN.
    """
    offsets_s = box_offsets_s(reference)
    rows = np.flatnonzero(present(offsets_s))
    if not len(rows):
        return np.full(len(segment), np.nan), np.full(len(segment), np.nan)
    owner = reference.box_segment[rows]
    frame = reference.boxes.frame[rows]
    stated_s = frame_time_s(frame, reference.segment_fps[owner]) + offsets_s[rows]
    code, labels = factorize([*reference.tracks.label[reference.boxes.track[rows]], *label])
    name = factorize(each and fold(each) for each in labels)[0][code]
    kind, _ = group_rows(np.append(owner, segment), name)
    nearest = _nearest(kind[: len(rows)], stated_s, kind[len(rows) :], since_s)
    nearest = np.where(nearest < 0, _nearest(owner, stated_s, segment, since_s), nearest)

    away = (since_s - take_or(stated_s, nearest, np.nan)) * reference.segment_fps[segment]
    step = _steps(reference)[segment]
    steps = np.sign(away) * np.ceil(np.abs(away) / step - 0.5 - _SAME_S)
    return frame[nearest] + steps * step, away - steps * step


def _nearest(owner: Ints, stated_s: Floats, wanted: Ints, since_s: Floats) -> Ints:
    """Find the nearest stated time that has the wanted owner, or -1. A tie takes the earlier."""
    order = np.lexsort((stated_s, owner))
    keys = owner[order] + 1j * stated_s[order]  # Complex numbers sort by one part, then the other.
    after = np.searchsorted(keys, wanted + 1j * since_s)
    around = order[np.stack([after - 1, after]).clip(0, len(owner) - 1)]
    away_s = np.where(owner[around] == wanted, np.abs(since_s - stated_s[around]), np.inf)
    nearest = np.where(away_s[0] <= away_s[1] + _SAME_S, around[0], around[1])
    return np.where(np.isfinite(away_s.min(axis=0)), nearest, -1)


def _steps(reference: Dataset) -> Floats:
    """Return each segment's frames between an object's boxes: its own, if even, or the file's."""
    boxes = reference.boxes
    count = len(reference.segments)
    goes_on = np.diff(boxes.track) == 0
    gaps = np.diff(boxes.frame)[goes_on]
    owner = reference.box_segment[1:][goes_on]
    if not len(gaps):
        return np.ones(count)
    usual_s = np.median(gaps / reference.segment_fps[owner])
    least = -group_max(owner, -gaps, count, -MAX_FRAME)
    at_least = group_sum(owner, gaps == least[owner], count)
    is_even = (at_least >= _LEAST_EVEN_GAPS) & (2 * at_least >= np.bincount(owner, minlength=count))
    usual = np.floor(usual_s * reference.segment_fps + _SAME_S).clip(1)
    return np.where(is_even, least, usual)
