"""A table's own clock: the step between its times, and the frame that a prediction counts at."""

import numpy as np

from ycbb.core.arrays import Floats, Ints, present
from ycbb.core.dataset import Dataset
from ycbb.core.grouping import group_max
from ycbb.core.limits import MAX_FRAME
from ycbb.core.time import box_offsets_s, frame_at, frame_time_s

_MOST_JITTER = 0.25
"""The share of a step by which rounding may have moved a time."""
_SAME_S = 1e-6
_MOST_FPS = 1000
_APART_S = 4e9
"""More than any time, so that a segment's row and a time sort as one number."""


def own_rates(video: Ints, segment: Ints, since_s: Floats) -> Floats:
    """Return, for each row, a rate that gives each of its video's times a frame of its own."""
    order = np.lexsort((since_s, segment))
    gaps = np.diff(since_s[order])
    is_step = (np.diff(segment[order]) == 0) & (gaps > _SAME_S)
    gaps = gaps[is_step]
    if not len(gaps) or (np.abs(since_s % 1 - 0.5) < _SAME_S).all():  # YC2-BB's own clock.
        return np.ones(len(video))
    if shared := _even_rate(gaps):
        return np.full(len(video), shared)
    owner = video[order][1:][is_step]
    rates = np.ones(video.max() + 1)
    by_owner = np.argsort(owner, kind="stable")
    videos, starts = np.unique(owner[by_owner], return_index=True)
    most = min(_MOST_FPS, MAX_FRAME // (since_s.max() + 1))
    for each, own in zip(videos, np.split(gaps[by_owner], starts[1:]), strict=True):
        rate = _even_rate(own) if len(own) > 1 else None
        rates[each] = max(min(rate or np.ceil(1 / own.min()), most), 1 / _MOST_FPS)
    return np.asarray(rates[video])


def _even_rate(gaps: Floats) -> float | None:
    """Find the rate of which every gap is a whole number of steps, and most are one step."""
    is_single = gaps < 1.5 * gaps.min()
    steps = np.rint(gaps / gaps[is_single].mean())
    rate = steps.sum() / gaps.sum()
    is_even = np.abs(gaps * rate - steps).max() <= _MOST_JITTER and is_single.mean() >= 0.25
    if not is_even or not 1 / _MOST_FPS <= rate <= _MOST_FPS:
        return None
    # Times that were rounded to hundredths must not turn 30 into 29.98.
    is_whole = abs(rate - round(rate)) * gaps.sum() <= _MOST_JITTER * len(gaps) ** 0.5
    return float(round(rate) if is_whole and abs(rate - round(rate)) < 0.01 * rate else rate)


def own_frames(segment: Ints, since_s: Floats, fps: Floats) -> Floats:
    """Count whole steps from each segment's first time, so that rounding moves no frame."""
    first_s = -group_max(segment, -since_s, segment.max() + 1, -np.inf)[segment]
    return np.asarray(frame_at(first_s, fps) + np.floor((since_s - first_s) * fps + 0.5))


def on_clock_of(reference: Dataset, segment: Ints, since_s: Floats) -> tuple[Floats, Floats]:
    """Return each time's frame, and how many frames it lies from that frame's own time.

    A time counts at the nearest that the reference states, if it is within half a step of it, and
    else a whole number of steps from there. A segment that states none gives NaN.
    """
    offsets_s = box_offsets_s(reference)
    rows = np.flatnonzero(present(offsets_s))
    owner = reference.box_segment[rows]
    frame = reference.boxes.frame[rows]
    stated_s = frame_time_s(frame, reference.segment_fps[owner]) + offsets_s[rows]
    order = np.lexsort((stated_s, owner))
    owner, frame, stated_s = (each[order] for each in (owner, frame, stated_s))
    if not len(owner):
        return np.full(len(segment), np.nan), np.full(len(segment), np.nan)
    gaps = np.diff(frame)[(np.diff(owner) == 0) & (np.diff(frame) > 0)]
    step = np.floor(np.median(gaps)) if len(gaps) else 1

    after = np.searchsorted(owner * _APART_S + stated_s, segment * _APART_S + since_s)
    around = np.stack([after - 1, after]).clip(0, len(owner) - 1)
    away_s = np.where(owner[around] == segment, since_s - stated_s[around], np.nan)
    is_later = ~(np.abs(away_s[0]) <= np.abs(away_s[1]) + _SAME_S) & present(away_s[1])
    nearest = np.where(is_later, around[1], around[0])
    away = np.where(is_later, away_s[1], away_s[0]) * reference.segment_fps[segment]
    steps = np.sign(away) * np.ceil(np.abs(away) / step - 0.5 - _SAME_S)
    return frame[nearest] + steps * step, away - steps * step
