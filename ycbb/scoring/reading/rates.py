"""Bring predictions to the reference's frames: from another rate, or from keyframes."""

import numpy as np

from ycbb.core.arrays import Floats, Ints, take_or
from ycbb.core.dataset import Dataset, frame_keys
from ycbb.core.geometry import is_finite
from ycbb.core.grouping import expand, group_max, offsets
from ycbb.core.limits import MAX_FRAME
from ycbb.core.tables import UNLISTED
from ycbb.core.time import has_clock, has_open_end, middle_frames, times_in_segment_s


def retimed(
    predictions: Dataset, reference: Dataset, fps: Floats | float, fill: bool, holds_ends: bool
) -> Dataset:
    """Each second takes its middle frame's box. Filled, a box moves evenly between the nearest
    two, and stands still before the first and after the last. One flagged as absent stays so.
    """
    boxes = predictions.boxes
    rate = np.broadcast_to(fps, len(predictions.segments))
    is_drawn = is_finite(boxes.xyxy) & (boxes.xyxy != -1).any(axis=1)
    keys = boxes.take(is_drawn | boxes.outside | boxes.occluded)
    ends = offsets(keys.track, len(predictions.tracks))
    known = predictions.segments_in(reference)
    length = take_or(reference.segments.frames, known, 0)
    if has_clock(reference):  # Boxes past the last true one count against the tube.
        reach = group_max(predictions.track_segment[keys.track], keys.frame, len(length)) / rate
        is_open = take_or(has_open_end(reference), known, False)
        predicted = np.floor(reach + 1).astype(np.int64)
        length = np.where(is_open, np.maximum(length, predicted), length)
    seconds = length[predictions.track_segment] * (np.diff(ends) > 0)
    reference.check_span(seconds, predictions)
    track, second = expand(seconds)
    segment = predictions.track_segment[track]
    frame = _same_moments(reference, known[segment], second, rate[segment])
    after = np.searchsorted(frame_keys(keys.track, keys.frame), frame_keys(track, frame), "right")
    left = np.maximum(after - 1, ends[track])
    right = np.minimum(after, ends[track + 1] - 1)
    is_given = keys.frame[left] == frame
    is_between = (keys.frame[left] < frame) & (frame < keys.frame[right])
    right = np.where(is_given | (keys.outside | keys.occluded)[right], left, right)
    share = (frame - keys.frame[left]) / np.maximum(keys.frame[right] - keys.frame[left], 1)
    start = keys.xyxy[left]
    xyxy = start + (keys.xyxy[right] - start) * share[:, None]
    if (rate != 1).any():
        videos = predictions.videos.replace(fps=np.nan)
        segments = predictions.segments
        predictions = predictions.replace(videos=videos, segments=segments.replace(frames=length))
    return predictions.replace(
        tracks=predictions.tracks.replace(length=UNLISTED, first_incomplete=-1),
        boxes=keys.take(left)
        .replace(frame=second, xyxy=xyxy)
        .take(is_given | (fill & (is_between | holds_ends))),
    )


def _same_moments(reference: Dataset, segment: Ints, frame: Ints, rate: Floats) -> Ints:
    """Find the predicted frame that shows each of the reference's."""
    found = middle_frames(frame, rate)
    if has_clock(reference):
        place = times_in_segment_s(reference, segment, frame) * reference.segment_fps[segment]
        found = np.rint(place * rate).astype(np.int64).clip(0)
    return np.asarray(np.minimum(found, 2 * MAX_FRAME))


def clock_rates(predictions: Dataset, reference: Dataset) -> Floats | float:
    """Return each predicted segment's frames a second in a reference that has its own clock."""
    if not has_clock(reference):
        return 1
    return take_or(reference.segment_fps, predictions.segments_in(reference), 1)


def stated_rates(predictions: Dataset, reference: Dataset) -> Floats | None:
    """Return, for each predicted segment, its frames to one of the reference's. None where all are
    1.
    """
    if np.isnan(predictions.videos.fps).all():
        return None
    theirs = take_or(reference.segment_fps, predictions.segments_in(reference), np.nan)
    rates = predictions.videos.fps[predictions.segments.video] / theirs
    rates = np.where(np.abs(rates - 1) > 0.01, rates, 1)
    return rates if (rates != 1).any() else None


def has_the_same_frames(predictions: Dataset, reference: Dataset, rates: Floats) -> bool:
    """Whether they seem to share their rate with a reference that states none.

    At a higher rate some would run past its end, and at a lower one they would stop short.
    """
    lengths = take_or(reference.segments.frames, predictions.segments_in(reference), 0)
    reach = group_max(predictions.box_segment, predictions.boxes.frame + 1, len(lengths))
    shares = reach[lengths > 0] / lengths[lengths > 0]
    if not np.isnan(reference.videos.fps).all() or not len(shares):
        return False
    return bool(shares.max() <= 1.1 and (rates.min() >= 1 or np.median(shares) > 0.9))
