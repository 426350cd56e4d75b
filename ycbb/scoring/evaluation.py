"""The one path from predictions to a number.

Every command, leaderboard and experiment comes through here, so that one signature means one
number. What a careful reader should know besides is added afterwards, by `diagnosis`.
"""

from dataclasses import replace

import numpy as np
from msgspec import Struct, structs

from ycbb.core.combine import as_same_clip
from ycbb.core.dataset import Dataset
from ycbb.core.origin import OUTSCORED
from ycbb.scoring.accuracy import summarise
from ycbb.scoring.outcomes import Outcomes, judge_predictions
from ycbb.scoring.pairing import Pairing
from ycbb.scoring.partial_runs import (
    finished_sample,
    missing_videos,
    sample_facts,
    without_videos,
)
from ycbb.scoring.protocols.standard import ByClass
from ycbb.scoring.reading.coordinates import stated_scales
from ycbb.scoring.reading.options import Reading
from ycbb.scoring.reading.rates import stated_rates
from ycbb.scoring.samples import Sample, sampled
from ycbb.scoring.score import Score
from ycbb.scoring.targets import Targets

EXTRA_BOXES = "extra-boxes:counted"
OWN_NAMES = "object-names:used"
"""Parts of the signature, for what counted here and would not on a leaderboard."""


class Evaluation(Struct, frozen=True, eq=False):
    score: Score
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
    """Judge the predictions, and sum that up as a score.

    Without `extra_boxes`, no protocol counts more than one box for each object. Predictions for a
    sample are judged on its questions, or on those of a smaller one `within` it.
    """
    rule = targets.protocol.pairing
    predictions = as_same_clip(predictions, targets.reference)
    reading = in_effect(reading or Reading(), targets, predictions)
    pairing = reading.paired(targets.reference, predictions, targets.vocabulary)
    sample, warnings = (within, []) if within else finished_sample(targets, pairing)
    targets = sampled(targets, sample)
    marks = []
    skipped = missing_videos(targets, predictions) if skip_missing_videos else []
    if skipped:
        targets = without_videos(targets, skipped)
        pairing = reading.paired(targets.reference, predictions, targets.vocabulary)
        marks.append(f"skipped-videos:{len(skipped)}")

    every_box: Pairing | None = pairing
    if scores_choose(pairing, reading, rule):
        every_box = None if OUTSCORED in predictions.origin.set_aside else pairing
        reading = reading.replace(top_score=True)
        pairing = reading.paired(targets.reference, predictions, targets.vocabulary)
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
    score = replace(
        summarise(outcomes, *reading.signature, *marks),
        messages=warnings,
        skipped_videos=skipped or None,
        sample=sample_facts(sample, targets, predictions, bool(skipped)) if sample else None,
    )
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


def _rests_on_names(targets: Targets, pairing: Pairing) -> bool:
    """Whether the published reference, which lacks its objects' names, would pair otherwise."""
    if not targets.reference.has_own_names:
        return False
    rule = targets.protocol.pairing
    published = targets.reference.without_own_names()
    plain = Pairing(published, pairing.predictions, targets.vocabulary)
    return not np.array_equal(rule.partners(pairing), rule.partners(plain))


def in_effect(reading: Reading, targets: Targets, predictions: Dataset) -> Reading:
    """Add what the protocol implies, and drop what makes no difference to these predictions."""
    reading = reading.replace(is_literal=reading.is_literal or targets.protocol.pairing.is_literal)
    if reading.overrules_rate and stated_rates(predictions, targets.reference) is None:
        reading = reading.replace(overrules_rate=False)
    if reading.coordinates.is_literal and (
        reading.is_literal or stated_scales(predictions, targets.reference) is None
    ):
        return reading.replace(coordinates=structs.replace(reading.coordinates, is_literal=False))
    return reading
