"""All the warnings about a score. Some depend on the true boxes, so no leaderboard asks."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from msgspec import structs

from ycbb.core.arrays import take_or
from ycbb.core.dataset import Dataset
from ycbb.core.errors import InputError, counted, listed
from ycbb.core.geometry import is_finite
from ycbb.core.limits import MAX_FRAME
from ycbb.core.messages import Message, option
from ycbb.core.progress import announce
from ycbb.core.tables import REJECTED, UNLISTED
from ycbb.core.warnings import joined, on_result
from ycbb.scoring.accuracy import Accuracy, box_accuracy, summarise
from ycbb.scoring.diagnosis import namesakes, signs
from ycbb.scoring.diagnosis.trials import Trials
from ycbb.scoring.evaluation import Evaluation
from ycbb.scoring.outcomes import Outcomes, absent_videos, judge_predictions, unanswered
from ycbb.scoring.pairing import Pairing
from ycbb.scoring.protocols.official import ByPosition, read_by_script, script_crash
from ycbb.scoring.protocols.standard import STANDARD
from ycbb.scoring.targets import Targets


def diagnosed(evaluation: Evaluation) -> Evaluation:
    """With its warnings, likely causes before their effects, and the official script's figure."""
    score, outcomes, pairing = evaluation.score, evaluation.outcomes, evaluation.pairing
    targets, trial = outcomes.targets, Trials(evaluation)
    protocol, reference = targets.protocol, targets.reference
    if trial.uses_stated_size:
        announce("boxes are scaled from the frame size that they state to the reference's")
    warnings = list(signs.protocol_warnings(protocol, reference, evaluation.written))
    warnings += [
        *reference.messages,
        *signs.of_reading(pairing.predictions, targets, evaluation.reading),
    ]
    if not (protocol.hit.has_overlap and signs.are_points(evaluation.written)):
        warnings += trial.warnings()
    warnings += [*protocol.pairing.warnings(pairing), *namesakes.order_warning(evaluation)]
    warnings += [*_gaps(outcomes, pairing), *_quirks(outcomes, score)]
    official = None
    if protocol == STANDARD and not targets.sample:
        official, difference = _official_view(outcomes, trial, score)
        warnings += difference
    score = replace(score, official_box_accuracy=official, messages=tuple(joined(warnings)))
    return structs.replace(evaluation, score=score)


def refuse_swapped(reference: Dataset, predictions: Dataset) -> None:
    if predictions.tracks.withheld.any() and not len(predictions.boxes):
        remedy = "Fill in their coordinates, or check the order of the arguments."
        raise InputError(
            "these predictions list the objects, but have no boxes",
            file=predictions.origin.file,
            remedy=remedy,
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
    lists_every_frame = (reference.tracks.length != UNLISTED).all()
    if (only_predictions_sized and (is_submission or is_model)) or (is_model and lists_every_frame):
        raise InputError(
            "the arguments look swapped: this reference has the layout of a submission, and "
            f"{predictions.origin.file or 'the other file'} has that of a reference",
            file=reference.origin.file,
            remedy="Exchange them, or add rwidth and rheight to the reference.",
        )


def _gaps(outcomes: Outcomes, pairing: Pairing) -> Iterator[Message]:
    targets, predictions = outcomes.targets, pairing.predictions
    reference = targets.reference
    # A reply that says "absent" has a warning of its own.
    lacking = unanswered(outcomes, pairing) if predictions.origin.replies else ~outcomes.covered
    if len(missed := np.flatnonzero(lacking & outcomes.judged)):
        yield on_result(
            "no prediction",
            f"No prediction for {len(missed):,} of {counted(len(targets), 'counted box')}, which "
            f"count as misses. The first is {reference.box_place(targets.rows[missed[0]])}."
            + _absent_videos(targets, predictions),
        )
    if skipped := int((~outcomes.judged).sum()):
        yield on_result(
            "skipped",
            (
                f"This protocol skips {counted(skipped, 'counted box')} in segments that the "
                "predictions lack, so the score is not the whole split's. "
                + option("protocol", "standard")
                + " counts them as misses."
            )
            + _absent_videos(targets, predictions),
        )
    if len(missed) or skipped:
        if len(unknown := np.flatnonzero(pairing.segment < 0)):
            first = predictions.segment_place(predictions.track_segment[unknown[0]])
            text = f"Some predictions are for segments that the reference lacks, such as {first}."
            if len(unknown) == len(pairing.segment):
                text = (
                    "No prediction is for a segment of this reference, so it may be the wrong "
                    f"one. The first is for {first}."
                )
            yield on_result("unknown segments", text)
        is_strange = ~pairing.is_known_class & (pairing.segment >= 0)
        if labels := sorted(map(repr, set(predictions.tracks.label[is_strange]) - {None})):
            text = f"Predicted labels of no class in the reference: {listed(labels)}."
            yield on_result("unknown labels", text)
    last = take_or(reference.segments.frames, predictions.segments_in(reference), MAX_FRAME)
    if len(missed) and (predictions.segments.frames > last).any():
        past = np.flatnonzero(predictions.boxes.frame >= last[predictions.box_segment])
        for row in past[:1]:
            yield on_result(
                "past the end",
                f"{counted(len(past), 'predicted box')} lie past the end of their segment, such as "
                f"{predictions.box_place(row)}. Frames count from 0, at the segment's start.",
            )
    if withheld := int(reference.tracks.withheld.sum()):
        yield Message(
            "withheld boxes",
            f"The reference withholds the boxes of {counted(withheld, 'object')}; they are "
            "not counted.",
        )
    if rejected := int((reference.answers.status == REJECTED).sum()):
        yield Message(
            "rejected answers",
            f"The reference includes {counted(rejected, 'rejected answer')}; `ycbb merge` "
            "drops them.",
        )
    if broken := int((~is_finite(targets.xyxy)).sum()):
        yield on_result(
            "broken reference",
            f"The reference has NaN in {counted(broken, 'counted box')}, which nothing can hit.",
        )


def _absent_videos(targets: Targets, predictions: Dataset) -> str:
    absent = absent_videos(targets, predictions)
    share = f"{len(absent):,} of {counted(len(targets.video_ids), 'video')}"
    return f" The predictions lack {share}: {listed(absent)}." * bool(absent)


def _quirks(outcomes: Outcomes, score: Accuracy) -> Iterator[Message]:
    """Where following a published protocol gives a figure that a reader would not expect."""
    if outcomes.query_credit is not None:
        by_own_class = summarise(structs.replace(outcomes, query_credit=None)).query_accuracy
        if by_own_class != score.query_accuracy:
            yield Message(
                "query credit",
                "Macro query accuracy follows NAFAE's code, which credits some hits of a repeated "
                f"word to another class. Credited to their own, it would be {by_own_class:.4%}.",
            )
    if (targets := outcomes.targets).best_possible < 1:
        yield Message(
            "absent classes",
            f"This protocol divides by {len(targets.class_names)} classes, and only "
            f"{len(score.per_class)} occur here, so a perfect score is "
            f"{targets.best_possible:.1%}.",
        )


def _official_view(
    outcomes: Outcomes, trial: Trials, score: Accuracy
) -> tuple[float | None, list[Message]]:
    targets, is_scaled = outcomes.targets, trial.uses_stated_size
    pairing = trial.pairing(trial.given.but(is_literal=is_scaled))
    read = read_by_script(pairing)[targets.segment]
    differs = read & (pairing.by_class != pairing.by_position)[targets.track]
    reordered = set(targets.track[differs].tolist())
    if read.all() and not len(reordered) and not is_scaled and not script_crash(pairing):
        return score.box_accuracy, []
    try:
        official = box_accuracy(judge_predictions(targets, pairing, ByPosition()))
    except InputError as crash:
        where = f"{crash.place}: " if crash.place else ""
        return None, [Message("official", f"There is no official score: {where}{crash.cause}.")]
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
    text = (
        f"The official script would print {official:.4f} ({official:.2%}), not "
        f"{score.box_accuracy:.4f}: {', and '.join(reasons)}."
    )
    return official, [Message("official", text)]
