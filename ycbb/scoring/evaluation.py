"""The one path from predictions to a number.

Every command, leaderboard and experiment comes through here, so that one signature means one
number. What a careful reader should know besides is added afterwards, by `diagnosis`.
"""

from dataclasses import replace
from typing import Any

import numpy as np
from msgspec import Struct, structs

from ycbb.core.combine import as_same_clip
from ycbb.core.dataset import Dataset
from ycbb.core.origin import OUTSCORED
from ycbb.formats.replies.log import Reply, counts_of, standing
from ycbb.scoring.accuracy import Accuracy, summarise
from ycbb.scoring.outcomes import Outcomes, judge_predictions
from ycbb.scoring.pairing import Pairing, Slots
from ycbb.scoring.partial_runs import (
    finished_sample,
    has_unasked_segments,
    missing_videos,
    without_videos,
)
from ycbb.scoring.protocols.standard import ByClass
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
    every_box: Pairing | None
    """Before ycbb itself chose among scored boxes. None where a reader has dropped the others."""
    overruled: str | None = None
    """The kind of mistake that the predictions seem to have, where they were taken as given."""


def evaluate(
    targets: Targets,
    predictions: Dataset,
    reading: Reading | None = None,
    *,
    extra_boxes: bool = True,
    within: Sample | None = None,
    skip_missing_videos: bool = False,
) -> Evaluation:
    """Without `extra_boxes`, no protocol counts more than one box for each object.

    Predictions for a sample are judged on its questions, or on those of a smaller one `within` it.
    """
    rule, vocabulary = targets.protocol.pairing, targets.vocabulary
    predictions = as_same_clip(predictions, targets.reference)
    reading = in_effect(reading or Reading(), targets, predictions)
    pairing = reading.paired(targets.reference, predictions, vocabulary)
    sample, warnings = (within, []) if within else finished_sample(targets, pairing)
    targets = sampled(targets, sample)
    marks: list[str] = []
    facts: dict[str, Any] = {}
    if skip_missing_videos and (missing := missing_videos(targets, predictions)):
        targets = without_videos(targets, missing)
        pairing = reading.paired(targets.reference, predictions, vocabulary)
        marks.append(f"skipped-videos:{len(missing)}")
        facts["skipped_videos"] = missing

    every_box: Pairing | None = pairing
    if scores_choose(pairing, reading, rule):
        every_box = None if OUTSCORED in predictions.origin.set_aside else pairing
        reading = reading.replace(top_score=True)
        pairing = reading.paired(targets.reference, predictions, vocabulary)
    if len(extra := rule.extra_objects(pairing)):
        read = pairing.predictions
        is_extra = np.isin(read.boxes.track, extra)
        if not extra_boxes:
            pairing = pairing.with_predictions(read.replace(boxes=read.boxes.take(~is_extra)))
        elif read.visible[is_extra].any():
            marks.append(EXTRA_BOXES)
    if _rests_on_names(targets, pairing):
        marks.append(OWN_NAMES)

    outcomes = judge_predictions(targets, pairing)
    score = summarise(outcomes, *reading.signature, *marks)
    if sample:
        is_whole = "skipped_videos" not in facts and not has_unasked_segments(targets, predictions)
        facts["sample"] = {
            "size": sample.size,
            "seed": sample.seed,
            "boxes_in_all": len(targets.whole),
            "is_estimate": is_whole,
        }
    if predictions.origin.replies:
        facts["replies"] = counts_of(scored_replies(predictions, targets, reading))
    score = replace(score, analysis=score.analysis | facts, messages=tuple(warnings))
    return Evaluation(score, outcomes, pairing, predictions, reading, every_box)


def scores_choose(pairing: Pairing, reading: Reading, rule: ByClass) -> bool:
    """Whether a detector's file has more boxes than objects, and says by scores which it means."""
    predictions = pairing.predictions
    if reading.top_score or rule.counts_every_box:
        return False
    if rule.is_literal and predictions.origin.is_official_layout:
        return False  # The official script reads this very file by position.
    if OUTSCORED in predictions.origin.set_aside:
        return True
    if not len(pairing.surplus):
        return False
    is_spare = np.isin(predictions.boxes.track, pairing.surplus)
    return not np.isnan(predictions.boxes.score[is_spare]).all()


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
    reading = reading.replace(is_literal=reading.is_literal or targets.protocol.pairing.is_literal)
    if reading.overrules_rate and stated_rates(predictions, targets.reference) is None:
        reading = reading.replace(overrules_rate=False)
    if reading.coordinates.is_literal and (
        reading.is_literal or stated_scales(predictions, targets.reference) is None
    ):
        return reading.replace(coordinates=structs.replace(reading.coordinates, is_literal=False))
    return reading
