"""The verdict on a score: a stop, or its warnings. It uses true boxes, so no leaderboard asks."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from msgspec import structs

from ycbb.core.arrays import take_or
from ycbb.core.dataset import Dataset
from ycbb.core.errors import InputError, counted, listed, quoted
from ycbb.core.geometry import is_finite
from ycbb.core.limits import MAX_FRAME
from ycbb.core.messages import Message, Text, option
from ycbb.core.origin import PlacedByClock
from ycbb.core.progress import announce
from ycbb.core.tables import TIME_OFFSET
from ycbb.core.warnings import FRACTIONS, on_result
from ycbb.formats.replies.log import BoxKey, counts_of, replies_in
from ycbb.scoring.accuracy import box_accuracy, own_figure, summarise
from ycbb.scoring.diagnosis import heuristics, object_order
from ycbb.scoring.diagnosis.mistakes import refuse
from ycbb.scoring.diagnosis.stops import mistake_in
from ycbb.scoring.diagnosis.trials import Trials
from ycbb.scoring.evaluation import Evaluation
from ycbb.scoring.outcomes import Outcomes, absent_videos, judge_predictions, unanswered
from ycbb.scoring.pairing import Pairing
from ycbb.scoring.partial_runs import scored_replies
from ycbb.scoring.protocols.official import ByPosition, read_by_script, script_crash
from ycbb.scoring.protocols.standard import STANDARD
from ycbb.scoring.reading.coordinates import Coordinates
from ycbb.scoring.reading.options import Reading
from ycbb.scoring.score import Score
from ycbb.scoring.targets import Targets


def diagnosed(evaluation: Evaluation) -> Evaluation:
    """Stop at a mistake. Otherwise add the warnings, and the official script's figure."""
    score = evaluation.score
    outcomes = evaluation.outcomes
    pairing = evaluation.pairing
    targets = outcomes.targets
    trials = Trials(evaluation)
    protocol = targets.protocol
    reference = targets.reference
    mistake = mistake_in(evaluation, trials)
    refuse(mistake, evaluation.written.origin.file, evaluation.reading)
    if trials.uses_stated_size and not trials.given.coordinates.is_native:
        announce("boxes are scaled from the frame size that they state to the reference's")
    warnings = [
        *score.messages,
        *heuristics.protocol_warnings(protocol, reference, evaluation.written),
        *heuristics.of_reading(pairing.predictions, targets, evaluation.reading),
    ]
    if any(each.kind == FRACTIONS for each in reference.messages):
        # Overlaps are the same in fractions as in pixels.
        warnings = [each for each in warnings if each.kind != FRACTIONS]
    warnings += [each for each in heuristics.of_reference(reference) if each.kind != FRACTIONS]
    warnings += [*_other_readings(trials, outcomes), *protocol.pairing.warnings(pairing)]
    warnings += object_order.order_warning(evaluation)
    warnings += [*_gaps(outcomes, pairing), *_quirks(outcomes, score)]
    official = None
    is_whole = not targets.sample and not score.skipped_videos
    if protocol == STANDARD and is_whole and TIME_OFFSET not in targets.reference.boxes.extra:
        official, difference = _official_view(outcomes, trials, score)
        warnings += difference
    score = replace(score, official_box_accuracy=official, messages=warnings)
    if replies_in(evaluation.written):
        scored = scored_replies(evaluation.written, targets, evaluation.reading)
        score = replace(score, replies=counts_of(scored))
    return structs.replace(evaluation, score=score, overruled=mistake.kind if mistake else None)


def _other_readings(trials: Trials, outcomes: Outcomes) -> Iterator[Message]:
    """What an option would give, where nothing shows that it was meant."""
    given = trials.given
    name = trials.targets.figure_name

    def effect(tried: Reading, found: Outcomes) -> Text:
        figures = f"would be {own_figure(found):.2%}; as given it is {own_figure(outcomes):.2%}."
        return "With " + tried.in_place_of(given) + f", {name} {figures}"

    if seen := heuristics.skipped_frames(trials.pairing(given), given):
        filled = trials.outcomes(given.replace(fill=True))
        if filled and own_figure(filled) != own_figure(outcomes):
            yield on_result("gaps", f"{seen} " + effect(given.replace(fill=True), filled))
    if (suggested := trials.written.origin.detail(BoxKey)) and not given.is_settled:
        key = suggested.key
        usual = suggested.coordinates
        tried = given.replace(coordinates=Coordinates.parse(usual, given.coordinates.frame_offset))
        text = Text(f"The boxes stand under {quoted(key)}, so they may run from 0 to 1000. ")
        if found := trials.outcomes(tried):
            text += effect(tried, found)
        else:
            text += "To check that, the reference needs frame sizes."
        text += " " + option("coordinates", "pixels") + " confirms them as they are."
        if tried != given:
            yield on_result("key", text)
    ignores_size = given.is_literal and given.geometry.is_literal and not given.coordinates.extent
    if ignores_size and trials.stated_scales is not None:
        yield on_result(
            "size ignored",
            "The predictions state another frame size than the reference, and this protocol "
            "ignores it. " + option("protocol", "standard") + " scales the boxes.",
        )


def _gaps(outcomes: Outcomes, pairing: Pairing) -> Iterator[Message]:
    targets = outcomes.targets
    predictions = pairing.predictions
    reference = targets.reference
    # A reply that says "absent" has a warning of its own.
    lacking = unanswered(outcomes, pairing) if replies_in(predictions) else ~outcomes.covered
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
            yield on_result("unknown segments", text)
        is_strange = ~pairing.is_known_class & (pairing.segment >= 0)
        if labels := sorted(map(repr, set(predictions.tracks.label[is_strange]) - {None})):
            text = f"Predicted labels of no class in the reference: {listed(labels)}."
            yield on_result("unknown labels", text)
    last = take_or(reference.segments.frames, predictions.segments_in(reference), MAX_FRAME)
    is_on_clock = predictions.origin.detail(PlacedByClock)
    if len(missed) and not is_on_clock and (predictions.segments.frames > last).any():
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
    if broken := int((~is_finite(targets.xyxy)).sum()):
        yield on_result(
            "broken reference",
            f"The reference has NaN in {counted(broken, 'counted box')}, which nothing can hit.",
        )


def _absent_videos(targets: Targets, predictions: Dataset) -> str:
    absent = absent_videos(targets, predictions)
    share = f"{len(absent):,} of {counted(len(targets.video_ids), 'video')}"
    return f" The predictions lack {share}: {listed(absent)}." if absent else ""


def _quirks(outcomes: Outcomes, score: Score) -> Iterator[Message]:
    """Warn where a published protocol gives a figure that a reader would not expect."""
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
    outcomes: Outcomes, trial: Trials, score: Score
) -> tuple[float | None, list[Message]]:
    targets = outcomes.targets
    is_scaled = trial.uses_stated_size
    pairing = trial.pairing(trial.given.replace(is_literal=is_scaled))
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
    reasons = ["it ignores the frame size that the predictions state"] if is_scaled else []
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
