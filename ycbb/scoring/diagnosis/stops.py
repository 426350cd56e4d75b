"""Look for evidence that predictions are not read as they were meant.

A weak, blind, untrained or incomplete model gives none. Evidence is something that cannot be meant,
or a correction that fits materially better.
"""

import numpy as np
from msgspec.structs import replace

from ycbb.core.arrays import Floats, Ints, take_or
from ycbb.core.dataset import Dataset
from ycbb.core.errors import quoted
from ycbb.core.messages import join_words, option
from ycbb.formats.replies.log import BoxKey
from ycbb.scoring.diagnosis import frames, heuristics, references
from ycbb.scoring.diagnosis.conventions import coordinate_mistake, describe, other_frame_of_points
from ycbb.scoring.diagnosis.frames import likely_offset
from ycbb.scoring.diagnosis.misfits import NO_FIT, misfit
from ycbb.scoring.diagnosis.mistakes import COORDINATES, FRAMES, MISFIT, POINTS, Mistake
from ycbb.scoring.diagnosis.plausibility import implausible, partly_fractions
from ycbb.scoring.diagnosis.skill import LEAST_GAIN, LEAST_RATIO, Matched
from ycbb.scoring.diagnosis.trials import Trials, gain_in_hits, is_beyond_chance
from ycbb.scoring.evaluation import Evaluation
from ycbb.scoring.outcomes import judge_predictions, predicted_boxes
from ycbb.scoring.pairing import Pairing
from ycbb.scoring.protocols.standard import Protocol
from ycbb.scoring.reading.coordinates import Coordinates
from ycbb.scoring.reading.options import Reading
from ycbb.scoring.reading.rates import retimed

_LEAST_GAIN_OF_TIMING = 0.01
_LEAST_GAIN_WITHOUT_SKILL = 0.1
_MOST_POINTS_OUTSIDE = 0.1


def public_mistake(
    pairing: Pairing, written: Dataset, given: Reading, protocol: Protocol
) -> Mistake | None:
    """What shows without any true box, which is all that `submit` and a leaderboard may use."""
    if found := misfit(pairing, protocol.pairing):
        return found
    spans = frames.Spans.of(written, pairing.reference, given)
    is_numbered = spans and protocol.pairing.follows_numbers(pairing)
    if spans and is_numbered and (found := frames.frame_mistake(spans, given)):
        return found
    if protocol.hit.has_overlap and heuristics.are_points(written):
        return _points()
    return implausible(pairing.predictions, pairing.reference, given)


def mistake_in(evaluation: Evaluation, trials: Trials) -> Mistake | None:
    targets = trials.targets
    pairing = evaluation.pairing
    written = evaluation.written
    if found := (
        references.unsound_reference(targets, pairing.predictions)
        or misfit(pairing, targets.protocol.pairing)
        or references.one_subset(targets, written)
    ):
        return found
    if targets.protocol.hit.has_overlap and heuristics.are_points(written):
        # An untrained network's boxes may have no size, but they are in no table of points.
        is_meant = evaluation.score.pointing_accuracy > 0.1 or not written.origin.is_official_layout
        return _points() if written.origin.file and is_meant else None
    return _in_reading(trials) or partly_fractions(pairing.predictions, targets.reference)


def _points() -> Mistake:
    cause = "the predictions are points, which overlap no box"
    return Mistake(POINTS, cause, "Score them with " + option("protocol", "pointing") + ".")


def _in_reading(trials: Trials) -> Mistake | None:
    """Each correction is tried on top of those before it, since one mistake can hide another."""
    best = trials.given
    found: list[Mistake] = []
    for search in (_in_frames, _in_coordinates, _in_key, _in_step):
        if not (mistake := search(trials, best)):
            continue
        if mistake.mended_by is None:
            if not found:
                return mistake
            break
        found.append(mistake)
        best = trials.plain(mistake.mended_by)
    if not found:
        return None
    cause = join_words(", and ", (each.cause for each in found))
    return Mistake.of_reading(found[0].kind, cause, best, trials.plain(trials.given))


def _in_frames(trials: Trials, given: Reading) -> Mistake | None:
    targets = trials.targets
    spans = frames.Spans.of(trials.written, targets.reference, given)
    if not spans or not targets.protocol.pairing.follows_numbers(trials.pairing(given)):
        return None
    found = frames.frame_mistake(spans, given)
    if found and (found.mended_by is None or found.mended_by.fps == given.fps):
        return found
    rates = spans.likely_rates() if spans.runs_far_past or given.settings["fps"] else []
    readings = [
        _filled_if_needed(trials, given.replace(fps=rate, overrules_rate=rate == 1))
        for rate in rates
        if abs(rate / given.fps - 1) > 0.01
    ]
    if readings and (before := trials.outcomes(given)):
        meant = max(readings, key=lambda each: gain_in_hits(before, trials.outcomes(each)))
        after = trials.outcomes(meant)
        gain = gain_in_hits(before, after)
        # Lengths that agree are evidence enough, unless the boxes speak against them or are alike.
        matters = after and not np.array_equal(before.predicted, after.predicted, equal_nan=True)
        if gain >= LEAST_GAIN or (found and matters and gain > -LEAST_GAIN):
            return frames.rate_mistake(meant, given)
    return frames.UNEVEN if _fit_when_spread(trials, spans, given) else None


def _filled_if_needed(trials: Trials, reading: Reading) -> Reading:
    """Keyframes at a higher rate may miss every second's middle frame."""
    filled = reading.replace(fill=True)
    plain = trials.outcomes(reading)
    whole = trials.outcomes(filled)
    if plain is None or whole is None or heuristics.has_meant_gaps(trials.written):
        return reading
    return filled if plain.covered.sum() < whole.covered.sum() / 2 else reading


def _fit_when_spread(trials: Trials, spans: frames.Spans, given: Reading) -> bool:
    """Whether each segment's frames fit better when they are spread over its whole length."""
    is_uneven = np.abs(spans.reach / spans.rate - spans.length) > np.maximum(0.1 * spans.length, 1)
    if not spans.is_stated or is_uneven.mean() < 0.1 or np.median(spans.first) > 0:
        return False
    raw = trials.pairing(given.replace(fps=1, overrules_rate=True, fill=False))
    if len(raw.predictions.segments) != len(spans.is_known):
        return False
    rate = np.ones(len(spans.is_known))
    rate[spans.is_known] = spans.reach / spans.length
    spread = retimed(raw.predictions, raw.reference, rate, fill=True, holds_ends=True)
    before = trials.outcomes(given)
    after = judge_predictions(trials.targets, raw.with_predictions(spread))
    if before is None or gain_in_hits(before, after) < _LEAST_GAIN_OF_TIMING:
        return False
    return is_beyond_chance(before, after)


def _in_coordinates(trials: Trials, given: Reading) -> Mistake | None:
    if not trials.has_own_numbers:
        return None
    if trials.targets.protocol.hit.has_overlap:
        return box_mistake(trials, given)
    if heuristics.are_points(trials.written):
        return _in_range_of_points(trials, given) or _in_frame_of_points(trials, given)
    return box_mistake(trials, given) or _in_range_of_points(trials, given)


def _matched(trials: Trials, given: Reading) -> Matched | None:
    """The numbers as they are written. Of a detector's many boxes, the best-scored is taken."""
    targets = trials.targets
    literal = Coordinates(frame_offset=given.coordinates.frame_offset, is_literal=True)
    pairing = trials.pairing(given.replace(coordinates=literal))
    if len(pairing.surplus):
        pairing = trials.pairing(given.replace(coordinates=literal, top_score=True))
    partner = pairing.by_class[targets.track]

    def written_for(rows: Ints) -> Floats:
        return predicted_boxes(pairing, pairing.boxes_for(partner[rows], targets.frame[rows]))

    return Matched.of(targets, np.flatnonzero(partner >= 0), written_for, trials.stated_scales)


def box_mistake(trials: Trials, given: Reading) -> Mistake | None:
    if not (matched := _matched(trials, given)):
        return None
    sizes = {(int(w), int(h)) for w, h in trials.written.videos.size if w >= 1 and h >= 1}
    return coordinate_mistake(matched, given, list(sizes) if len(sizes) == 1 else [])


def _in_frame_of_points(trials: Trials, given: Reading) -> Mistake | None:
    matched = _matched(trials, given)
    return other_frame_of_points(matched, given) if matched else None


def _in_range_of_points(trials: Trials, given: Reading) -> Mistake | None:
    """A point has no overlap to tell its convention by."""
    pairing = trials.pairing(given)
    predictions = pairing.predictions
    reference = pairing.reference
    drawn = predictions.visible & (predictions.boxes.xyxy != -1).any(axis=1)
    xyxy = predictions.boxes.xyxy[drawn]
    if given.is_told or given.geometry.extent or not xyxy.any() or xyxy.min() < -0.1:
        return None
    size = take_or(reference.segment_size, pairing.segment[predictions.boxes.track], np.nan)
    is_outside = ((xyxy[:, :2] + xyxy[:, 2:]) / 2 > size[drawn]).any(axis=1)
    if xyxy.max() <= 1.5 < np.nanmax(trials.targets.xyxy):
        extent = (1, 1)
        least = _LEAST_GAIN_WITHOUT_SKILL
    elif xyxy.max() <= 1000 and is_outside.mean() > _MOST_POINTS_OUTSIDE:
        extent = (1000, 1000)
        least = LEAST_GAIN
    else:
        return None
    meant = given.replace(coordinates=replace(given.coordinates, extent=extent))
    if gain_in_hits(trials.outcomes(given), trials.outcomes(meant)) < least:
        return None
    cause = f"the points look {describe(meant.coordinates, given.geometry)}"
    return Mistake.of_reading(COORDINATES, cause, meant, given)


def _in_key(trials: Trials, given: Reading) -> Mistake | None:
    """A key such as `box_2d` speaks for its coordinates, so a clear gain is enough."""
    suggested = trials.written.origin.detail(BoxKey)
    if not suggested or given.is_told or given.coordinates != trials.given.coordinates:
        return None
    key = suggested.key
    usual = suggested.coordinates
    meant = given.replace(coordinates=Coordinates.parse(usual, given.coordinates.frame_offset))
    before = trials.outcomes(given)
    after = trials.outcomes(meant)
    if before is None or after is None or gain_in_hits(before, after) < _LEAST_GAIN_WITHOUT_SKILL:
        return None
    if after.hit.sum() < LEAST_RATIO * before.hit.sum():
        return None
    cause = f"the boxes stand under {quoted(key)}, and fit the coordinates that go with that key"
    return Mistake.of_reading(COORDINATES, cause, meant, given)


def _in_step(trials: Trials, given: Reading) -> Mistake | None:
    if given.fps != 1 or not trials.targets.protocol.hit.has_overlap:
        return None
    if not (step := likely_offset(trials.targets, trials.pairing(given))):
        return None
    offset = given.coordinates.frame_offset + step
    meant = given.replace(coordinates=replace(given.coordinates, frame_offset=offset))
    if gain_in_hits(trials.outcomes(given), trials.outcomes(meant)) < _LEAST_GAIN_OF_TIMING:
        return None
    if trials.written.origin.format == "coco-results":
        cause = f"{NO_FIT}: the boxes are a frame out of step, so each image_id seems to be"
        remedy = f"{'Add 1 to' if step > 0 else 'Subtract 1 from'} each."
        return Mistake(MISFIT, f"{cause} off by one", remedy)
    return Mistake.of_reading(FRAMES, "the boxes are a frame out of step", meant, given)
