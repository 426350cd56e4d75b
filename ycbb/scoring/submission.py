"""Lay predictions out exactly as the official script reads them."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from ycbb.core.arrays import Bools, Floats, Ints
from ycbb.core.combine import as_same_clip
from ycbb.core.dataset import Dataset
from ycbb.core.errors import InputError, counted, named
from ycbb.core.geometry import is_finite
from ycbb.core.messages import Message, option
from ycbb.core.origin import PlacedByClock
from ycbb.core.tables import Boxes
from ycbb.core.vocabulary import Vocabulary
from ycbb.core.warnings import on_result
from ycbb.scoring.diagnosis import heuristics
from ycbb.scoring.diagnosis.mistakes import refuse
from ycbb.scoring.diagnosis.plausibility import doubts
from ycbb.scoring.diagnosis.stops import public_mistake
from ycbb.scoring.evaluation import scores_choose
from ycbb.scoring.outcomes import declined, predicted_boxes
from ycbb.scoring.pairing import Slots
from ycbb.scoring.protocols.standard import Protocol
from ycbb.scoring.reading.options import Reading
from ycbb.scoring.samples import ASKED, SCORED_FRAMES, Sample, stated


@dataclass(frozen=True, eq=False)
class Submission:
    dataset: Dataset
    slots: int
    missing_slots: int
    gaps: dict[str, list[str]]
    """By kind. Each is listed once, at the highest level that is wholly absent."""
    warnings: list[Message]


def in_layout_of(reference: Dataset, xyxy: Floats, score: Floats | float = np.nan) -> Dataset:
    """Predictions with one box for each of `reference.slots()`; NaN is no box."""
    track, frame = reference.slots()
    boxes = Boxes.of(track=track, frame=frame, xyxy=xyxy, score=score).take(is_finite(xyxy))
    return reference.in_official_layout(boxes)


def without_sizes(dataset: Dataset) -> Dataset:
    """Remove the frame sizes, which the official script's submissions do not have."""
    return dataset.replace(videos=dataset.videos.replace(width=np.nan, height=np.nan))


def refuse_sample(predictions: Dataset) -> None:
    if sample := Sample.of(predictions):
        raise InputError(
            f"this is a sample of {counted(sample.size, 'question')}, and a submission needs all",
            file=predictions.origin.file,
            remedy="Run `ycbb ask` on the test split without a sample.",
        )


def prepare(
    reference: Dataset, given: Dataset, protocol: Protocol, vocabulary: Vocabulary, reading: Reading
) -> Submission:
    """A slot flagged as having no box is an answer; one that is absent, blank or NaN is missing."""
    reference.require_one_answer("a reference")
    if not len(slots := Slots.every(reference, vocabulary)):
        remedy = "Give yc2_bb_public_test_annotations.json as " + option("reference") + "."
        raise InputError(
            "this reference lists no objects", file=reference.origin.file, remedy=remedy
        )
    refuse_sample(given)
    given = as_same_clip(given, reference)
    pairing = reading.paired(reference, given, vocabulary)
    rule = protocol.pairing.for_packing()
    if scores_choose(pairing, reading, rule):
        reading = reading.replace(top_score=True)
        pairing = reading.paired(reference, given, vocabulary)
    mistake = public_mistake(pairing, given, reading, protocol)
    refuse(mistake, given.origin.file, reading)
    predictions = pairing.predictions
    boxes = predictions.boxes
    tracks = predictions.tracks
    frame = slots.frame
    chosen = rule.boxes_for(slots, pairing)
    partners = rule.partners(pairing)
    xyxy = predicted_boxes(pairing, chosen)
    absent = (chosen < 0) & ~declined(slots, pairing, rule)

    warnings = [
        *heuristics.protocol_warnings(protocol, reference, given),
        *heuristics.questions(pairing, reading, has_gaps=bool(absent.any())),
        *heuristics.of_reference(reference),
        *heuristics.of_reading(predictions, slots, reading),
        *rule.warnings(pairing),
    ]
    if not reading.as_given:
        warnings += doubts(predictions, reference)
    if absent.any() and SCORED_FRAMES in stated(given, ASKED):
        warnings.append(
            Message(
                "only scored frames",
                "Only scored frames were asked about. "
                + option("all_frames", True)
                + " asks about the rest.",
            )
        )
    is_numbered = not given.origin.detail(PlacedByClock)
    if is_numbered and absent[frame == 0].all() and not absent[frame > 0].all():
        text = (
            "No object has a box in frame 0. Do the frames need " + option("frame_offset", -1) + "?"
        )
        warnings.append(on_result("no frame 0", text))
    if empty := int((~absent & ~is_finite(xyxy)).sum()):
        warnings.append(
            Message(
                "no box",
                f"No box is predicted in {counted(empty, 'object frame')}: a miss wherever the "
                "object is "
                "visible.",
            )
        )
    used = np.union1d(partners[partners >= 0], boxes.track[chosen[chosen >= 0]])
    if unused := len(tracks) - len(np.union1d(used, pairing.surplus)):
        warnings.append(
            Message(
                "not asked for",
                f"Left out {counted(unused, 'predicted object')} that the reference does not ask "
                "for.",
            )
        )
    if protocol.pairing.is_literal:
        literal = reading.replace(is_literal=True).paired(reference, given, vocabulary)
        as_written = predicted_boxes(literal, protocol.pairing.boxes_for(slots, literal))
        if absent.any() or not np.array_equal(as_written, xyxy, equal_nan=True):
            said = (
                f"The {protocol.name} protocol reads a file as it stands. The zip has every object "
                "in the reference's order and pixels, so it can score differently from this file."
            )
            warnings.append(on_result("repacked", said))
    laid_out = without_sizes(in_layout_of(reference, xyxy))
    return Submission(laid_out, len(slots), int(absent.sum()), _gaps(slots, absent), warnings)


def _gaps(slots: Slots, absent: Bools) -> dict[str, list[str]]:
    reference = slots.reference
    track = slots.track
    frame = slots.frame
    levels: tuple[tuple[str, Ints, Callable[[int], str]], ...] = (
        ("video", slots.video, lambda row: named("video", reference.videos.id[row])),
        ("segment", slots.segment, reference.segment_place),
        ("object", track, reference.track_place),
    )
    gaps = {}
    for noun, owner, place in levels:
        total = np.bincount(owner)
        missing = np.bincount(owner, absent)
        whole = (missing == total) & (total > 0)
        gaps[f"whole {noun}"] = [
            f"{place(row)}: missing ({counted(total[row], 'object frame')})"
            for row in np.flatnonzero(whole).tolist()
        ]
        absent = absent & ~whole[owner]
    rows = np.flatnonzero(absent)
    gaps["shorter gap"] = []
    for run in np.split(rows, np.flatnonzero((np.diff(rows) > 1) | (np.diff(track[rows]) > 0)) + 1):
        if len(run):
            first, last = frame[run[[0, -1]]]
            span = f"frames {first} to {last}" if last > first else f"frame {first}"
            gaps["shorter gap"].append(f"{reference.track_place(track[run[0]])}: {span} missing")
    return gaps
