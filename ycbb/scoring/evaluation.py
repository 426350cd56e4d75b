"""The one path from predictions to a number.

Every command, leaderboard and experiment comes through here, so that one signature means one
number. What a careful reader should know besides is added afterwards, by `diagnosis`.
"""

from dataclasses import replace
from typing import Any

import numpy as np
from msgspec import Struct, structs

from ycbb.core.arrays import Floats
from ycbb.core.combine import as_same_clip
from ycbb.core.dataset import Dataset
from ycbb.core.errors import InputError
from ycbb.core.reply_log import Reply, counts_of, standing
from ycbb.scoring.accuracy import Accuracy, summarise
from ycbb.scoring.outcomes import Outcomes, judge_candidates, judge_predictions, without_blanks
from ycbb.scoring.pairing import Pairing, Slots
from ycbb.scoring.reading.coordinates import stated_scales
from ycbb.scoring.reading.options import Reading
from ycbb.scoring.reading.rates import stated_rates
from ycbb.scoring.samples import Sample, sampled
from ycbb.scoring.targets import Targets

EXTRA_BOXES, OWN_NAMES = "extra-boxes:counted", "object-names:used"
"""Parts of the signature, for what counted here and would not on a leaderboard."""


class Evaluation(Struct, frozen=True, eq=False):
    score: Accuracy
    outcomes: Outcomes
    pairing: Pairing
    written: Dataset
    """The predictions before `reading` was applied."""
    reading: Reading


def evaluate(
    targets: Targets,
    predictions: Dataset,
    reading: Reading | None = None,
    *,
    extra_boxes: bool = True,
    within: Sample | None = None,
) -> Evaluation:
    """Without `extra_boxes`, no protocol counts more than one box for each object.

    Predictions for a sample are judged on its questions, or on those of a smaller one `within` it.
    """
    sample = within or Sample.of(predictions)
    targets = sampled(targets, sample)
    reference, rule = targets.reference, targets.protocol.pairing
    predictions = as_same_clip(predictions, reference)
    reading = in_effect(reading or Reading(), targets, predictions)
    pairing = reading.paired(reference, predictions, targets.vocabulary)
    has_extra = False
    if len(extra := rule.extra_objects(pairing)):
        read = pairing.predictions
        is_extra = np.isin(read.boxes.track, extra)
        has_extra = extra_boxes and bool(read.visible[is_extra].any())
        if not extra_boxes:
            pairing = pairing.with_predictions(read.but(boxes=read.boxes.take(~is_extra)))
    outcomes = judge_predictions(targets, pairing)
    marks = [EXTRA_BOXES] * has_extra + [OWN_NAMES] * _rests_on_names(targets, pairing)
    score = summarise(outcomes, *reading.signature, *marks)
    facts: dict[str, Any] = {}
    if sample:
        facts["sample"] = {
            "size": sample.size,
            "seed": sample.seed,
            "boxes_in_all": len(targets.whole),
        }
    if predictions.origin.replies:
        facts["replies"] = counts_of(scored_replies(predictions, targets, reading))
    score = replace(score, analysis=score.analysis | facts)
    return Evaluation(score, outcomes, pairing, predictions, reading)


def scored_replies(predictions: Dataset, slots: Slots, reading: Reading) -> list[Reply]:
    """Those to questions among the slots. One that does not say its frame or name fits any."""
    replies = [predictions.origin.replies[row] for row in standing(predictions.origin.replies)]
    keys, names = slots.reference.segment_keys, [*slots.class_names, None]
    segment, frame, class_ = (each.tolist() for each in (slots.segment, slots.frame, slots.class_))
    asked = {
        (*keys[s], k, names[c])
        for s, f, own in zip(segment, frame, class_, strict=True)
        for k in (f - reading.coordinates.frame_offset, -1)
        for c in (own, -1)
    }
    if reading.fps != 1 or reading.fill:
        return [each for each in replies if (*each[:2], -1, each.name) in asked] or replies
    return [each for each in replies if each[:4] in asked or each.segment < 0] or replies


def _rests_on_names(targets: Targets, pairing: Pairing) -> bool:
    """Whether the published reference, which lacks its objects' names, would pair otherwise."""
    if not targets.reference.has_own_names:
        return False
    rule, published = targets.protocol.pairing, targets.reference.without_own_names()
    plain = Pairing(published, pairing.predictions, targets.vocabulary)
    return not np.array_equal(rule.partners(pairing), rule.partners(plain))


def in_effect(reading: Reading, targets: Targets, predictions: Dataset) -> Reading:
    """With what the protocol implies, and without what makes no difference to these predictions."""
    reading = reading.but(is_literal=reading.is_literal or targets.protocol.pairing.is_literal)
    if reading.overrules_rate and stated_rates(predictions, targets.reference) is None:
        reading = reading.but(overrules_rate=False)
    if reading.coordinates.is_literal and (
        reading.is_literal or stated_scales(predictions, targets.reference) is None
    ):
        return reading.but(coordinates=structs.replace(reading.coordinates, is_literal=False))
    return reading


def evaluate_slots(targets: Targets, values: Floats) -> Accuracy:
    """For one box in the reference's pixels for each of its slots, which need no pairing."""
    slots = int(targets.reference.track_length.sum())
    xyxy = targets.protocol.hit.as_boxes(values, targets.reference)
    if xyxy.shape != (slots, 4) or xyxy.dtype.kind not in "fiu":
        raise InputError(
            f"expected numbers of shape ({slots}, 4), but got {xyxy.dtype} of shape {xyxy.shape}",
            remedy="Give one box for each row of queries().",
        )
    found = targets.slot_candidates
    return summarise(judge_candidates(targets, found, without_blanks(xyxy.take(found.box, axis=0))))
