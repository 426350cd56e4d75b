"""Add the spread of a method's runs to the uncertainty that comes from the choice of videos.

The two are independent, so their variances add. A few runs tell their own spread only roughly,
which Student's t allows for. A single run has no spread to add, and is taken as it is.
"""

import math
from collections.abc import Sequence
from statistics import fmean, variance

from ycbb.scoring.analysis.intervals import LEVEL, Interval, Lead

_NORMAL_95 = 1.959964


def _variance_of_mean(scores: Sequence[float]) -> float:
    return variance(scores) / len(scores) if len(scores) > 1 else 0


def widened(by_videos: Interval, scores: Sequence[float]) -> Interval:
    """The interval of the mean of these runs' scores."""
    if not (spread := _variance_of_mean(scores)):
        return by_videos
    from scipy.special import stdtrit

    mean = fmean(scores)
    by_runs = float(stdtrit(len(scores) - 1, 1 - LEVEL / 2)) * math.sqrt(spread)
    low = mean - math.hypot(max(mean - by_videos.low, 0), by_runs)
    high = mean + math.hypot(max(by_videos.high - mean, 0), by_runs)
    return Interval(max(low, 0), min(high, 1))


def lead_with_runs(gap: float, by_videos: Lead, *methods: Sequence[float]) -> Lead:
    """Apply Welch's test to the gap between two means. It is never surer than the videos alone."""
    spreads = [(_variance_of_mean(scores), len(scores) - 1) for scores in methods]
    spreads = [(spread, freedom) for spread, freedom in spreads if spread]
    if not spreads:
        return by_videos
    from scipy.special import stdtr, stdtrit

    of_videos = ((by_videos.interval.high - by_videos.interval.low) / (2 * _NORMAL_95)) ** 2
    total = of_videos + sum(spread for spread, _ in spreads)
    freedom = total**2 / sum(spread**2 / own for spread, own in spreads)
    p_value = 2 * float(stdtr(freedom, -abs(gap) / math.sqrt(total)))
    half = float(stdtrit(freedom, 1 - LEVEL / 2)) * math.sqrt(total)
    low = min(gap - half, by_videos.interval.low)
    high = max(gap + half, by_videos.interval.high)
    return Lead(Interval(max(low, -1), min(high, 1)), max(p_value, by_videos.p_value))
