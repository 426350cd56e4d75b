"""Score predictions, and say what about them a careful reader should know."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from ycbb.core.arrays import take_or
from ycbb.core.combine import renamed_like
from ycbb.core.dataset import Dataset
from ycbb.core.errors import InputError, counted, listed
from ycbb.core.limits import MAX_FRAME
from ycbb.core.tables import REJECTED
from ycbb.scoring.accuracy import Accuracy, box_accuracy, summarise
from ycbb.scoring.adapting.convention import Convention
from ycbb.scoring.outcomes import Outcomes, judge_predictions
from ycbb.scoring.pairing import Pairing
from ycbb.scoring.protocols import STANDARD
from ycbb.scoring.rules.pairings import ByPosition
from ycbb.scoring.targets import Targets
from ycbb.scoring.trials import Trials


@dataclass(frozen=True, eq=False)
class Evaluation:
    score: Accuracy
    outcomes: Outcomes
    pairing: Pairing


def evaluate(targets: Targets, predictions: Dataset, given: Convention) -> Evaluation:
    reference = targets.reference
    _refuse_swapped(reference, predictions)
    files = reference.origin.named_by_file or predictions.origin.named_by_file
    if files and len(reference.segments) == len(predictions.segments) == 1:
        predictions = renamed_like(predictions, reference)
    trial = Trials(targets, predictions)
    given = trial.in_effect(given)
    pairing = trial.pairing(given)
    warnings = [*reference.warnings, *pairing.predictions.warnings]
    outcomes = judge_predictions(targets, pairing)
    score = summarise(outcomes)
    warnings += _gaps(outcomes, pairing)
    warnings += targets.protocol.pairing.warnings(pairing)
    official = None
    if targets.protocol == STANDARD:
        official, difference = _official_view(outcomes, trial, given, score)
        warnings += difference
    if outcomes.query_credit is not None:
        by_own_class = summarise(replace(outcomes, query_credit=None)).query_accuracy
        if by_own_class != score.query_accuracy:
            warnings.append(
                "Macro query accuracy follows NAFAE's code, which credits some hits of a repeated "
                f"word to another class. Credited to their own, it would be {by_own_class:.4%}."
            )
    if targets.best_possible < 1:
        warnings.append(
            f"This protocol divides by {len(targets.class_names)} classes, and only "
            f"{len(score.per_class)} occur here, so a perfect score is {targets.best_possible:.1%}."
        )
    warnings += trial.warnings(given, score.box_accuracy)
    replies = predictions.origin.replies
    score = replace(
        score,
        signature=score.signature.replace("|ycbb:", f"{given.signature}|ycbb:"),
        official_box_accuracy=official,
        warnings=tuple(warnings),
        analysis=score.analysis | ({"replies": dict(replies)} if replies else {}),
    )
    return Evaluation(score, outcomes, pairing)


def _refuse_swapped(reference: Dataset, predictions: Dataset) -> None:
    if predictions.tracks.withheld.any() and not len(predictions.boxes):
        remedy = "Fill in its coordinates, or check the order of the arguments."
        raise InputError(
            "these predictions have slots but no boxes", file=predictions.origin.file, remedy=remedy
        )
    only_predictions_sized = (
        np.isnan(reference.videos.width).all() and (predictions.videos.width > 0).any()
    )
    only_predictions_hide = reference.visible.all() and not predictions.visible.all()
    only_reference_scored = (
        np.isnan(predictions.boxes.score).all() and not np.isnan(reference.boxes.score).any()
    )
    is_submission = reference.origin.is_official_layout
    is_model = only_predictions_hide and only_reference_scored
    if sum(map(bool, (only_predictions_sized, is_submission, is_model))) >= 2:
        raise InputError(
            "the arguments look swapped: this reference has the layout of a submission, and "
            f"{predictions.origin.file or 'the other file'} has that of a reference",
            file=reference.origin.file,
            remedy="Exchange them, or add rwidth and rheight to the reference.",
        )


def _gaps(outcomes: Outcomes, pairing: Pairing) -> Iterator[str]:
    targets, predictions = outcomes.targets, pairing.predictions
    reference = targets.reference
    if len(missed := np.flatnonzero(~outcomes.covered & outcomes.judged)):
        yield (
            f"No prediction for {len(missed):,} of {counted(len(targets), 'counted box')}, which "
            f"count as misses. The first is {reference.box_place(targets.rows[missed[0]])}."
        )
    if skipped := int((~outcomes.judged).sum()):
        yield (
            f"This protocol skips {counted(skipped, 'counted box')} in segments that the "
            "predictions "
            'lack, so the score is not the whole split\'s. `protocol="standard"` counts them '
            "as misses."
        )
    if len(missed) or skipped:
        unknown = np.flatnonzero(pairing.segment < 0)
        if len(unknown):
            first = predictions.segment_place(predictions.track_segment[unknown[0]])
            yield f"Some predictions are for segments that the reference lacks, such as {first}."
        if labels := set(
            predictions.tracks.label[~pairing.is_known_class & (pairing.segment >= 0)]
        ):
            yield (
                "Predicted labels of no class in the reference: "
                f"{listed(sorted(map(repr, labels)))}."
            )
    last = take_or(reference.segments.frames, predictions.segments_in(reference), MAX_FRAME)
    if len(missed) and (predictions.segments.frames > last).any():
        past = np.flatnonzero(predictions.boxes.frame >= last[predictions.box_segment])
        yield from (
            f"{counted(len(past), 'predicted box')} lie past the end of their segment, such as "
            f"{predictions.box_place(row)}. Frames count from 0, at the segment's start."
            for row in past[:1]
        )
    if withheld := int(reference.tracks.withheld.sum()):
        yield (
            f"The reference has empty slots in {counted(withheld, 'object')}; they are not counted."
        )
    if rejected := int((reference.answers.status == REJECTED).sum()):
        yield (
            f"The reference includes {counted(rejected, 'rejected answer')}; `ycbb merge` "
            "drops them."
        )
    if broken := int(np.isnan(targets.xyxy).any(axis=1).sum()):
        yield f"The reference has NaN in {counted(broken, 'counted box')}, which nothing can hit."


def _official_view(
    outcomes: Outcomes, trial: Trials, given: Convention, score: Accuracy
) -> tuple[float | None, list[str]]:
    targets, is_scaled = outcomes.targets, trial.uses_stated_size(given)
    pairing = trial.pairing(given.literal if is_scaled else given)
    read = pairing.read_by_script()[targets.segment]
    differs = read & (pairing.by_class != pairing.by_position)[targets.track]
    reordered = set(targets.track[differs].tolist())
    if read.all() and not len(reordered) and not is_scaled and not pairing.script_crash():
        return score.box_accuracy, []
    try:
        official = box_accuracy(judge_predictions(targets, pairing, ByPosition()))
    except InputError as crash:
        where = f"{crash.place}: " if crash.place else ""
        return None, [f"There is no official score: {where}{crash.cause}."]
    if official == score.box_accuracy:
        return official, []
    reasons = ["it ignores the frame size that the predictions state"] * is_scaled
    if not read.all():
        segments = counted(len(np.unique(targets.segment[~read])), "segment")
        reasons.append(f"it skips {segments} whose video or key the predictions lack")
    if len(reordered):
        reasons.append(
            f"it pairs by position, which differs for {counted(len(reordered), 'object')}"
        )
    return official, [
        f"The official script would print {official:.4f} ({official:.2%}), not "
        f"{score.box_accuracy:.4f}: {', and '.join(reasons)}."
    ]
