"""Lay predictions out exactly as the official script reads them."""

from dataclasses import dataclass

import numpy as np

from ycbb.core.arrays import Bools, Floats, take_or
from ycbb.core.dataset import Dataset, frame_keys
from ycbb.core.errors import InputError, counted, named
from ycbb.core.geometry import is_finite
from ycbb.core.grouping import find
from ycbb.core.tables import Boxes
from ycbb.core.vocabulary import Vocabulary
from ycbb.scoring.adapting import advice
from ycbb.scoring.adapting.convention import Convention
from ycbb.scoring.outcomes import predicted_boxes


@dataclass(frozen=True, eq=False)
class Submission:
    dataset: Dataset
    slots: int
    missing_slots: int
    missing: list[str]
    """Each gap once, at the highest level that is wholly absent."""
    warnings: list[str]


def in_layout_of(reference: Dataset, xyxy: Floats, score: Floats | float = np.nan) -> Dataset:
    """Predictions with one box for each of `reference.slots()`; NaN is no box."""
    track, frame = reference.slots()
    boxes = Boxes.of(track=track, frame=frame, xyxy=xyxy, score=score).take(is_finite(xyxy))
    return reference.in_official_layout(boxes)


def without_sizes(dataset: Dataset) -> Dataset:
    """As the official script's submissions are."""
    return dataset.but(videos=dataset.videos.but(width=np.nan, height=np.nan))


def prepare(
    reference: Dataset, given: Dataset, vocabulary: Vocabulary, convention: Convention
) -> Submission:
    """A slot flagged as having no box is an answer; one that is absent, blank or NaN is missing."""
    reference.require_one_answer("a reference")
    track, frame = reference.slots()
    if not len(track):
        remedy = "Give yc2_bb_public_test_annotations.json as `reference=`."
        raise InputError(
            "this reference lists no objects", file=reference.origin.file, remedy=remedy
        )
    pairing = convention.paired(reference, given, vocabulary)
    predictions, partner = pairing.predictions, pairing.by_class[track]
    xyxy = predicted_boxes(pairing, pairing.boxes_for(partner, frame))
    row = find(predictions.box_keys, frame_keys(partner, frame))
    boxes, tracks = predictions.boxes, predictions.tracks
    stated = take_or(is_finite(boxes.xyxy) | boxes.outside | boxes.occluded, row, False)
    listed = frame < take_or(np.where(tracks.withheld, 0, tracks.length), partner, 0)
    absent = ~stated & ~(listed & (row < 0))
    warnings = [*reference.origin.warnings, *predictions.origin.warnings]
    if declined := int((~absent & ~is_finite(xyxy)).sum()):
        warnings.append(
            f"No box is predicted in {counted(declined, 'slot')}: a miss wherever the object is "
            "visible."
        )
    if unused := len(tracks) - int((pairing.by_class >= 0).sum()):
        warnings.append(
            f"Left out {counted(unused, 'predicted object')} that the reference does not ask for."
        )
    warnings += pairing.surplus_warning()
    for adviser in (advice.on_rate, advice.on_scores, *[advice.on_gaps] * bool(absent.any())):
        if advised := adviser(pairing, convention):
            warnings.append(f"{advised[0]}. Do they need {advised[1].in_place_of(convention)}?")
    if (suggested := given.origin.suggested) and not convention.is_told:
        key, usual = suggested
        warnings.append(f'The boxes stand under {key!r}. Do they need `coordinates="{usual}"`?')
    if absent[frame == 0].all() and not absent[frame > 0].all():
        warnings.append("No object has a box in frame 0. Do the frames need `frame_offset=-1`?")
    warnings += _implausible(xyxy, reference.segment_size[reference.track_segment[track]])
    gaps = _gaps(reference, absent)
    laid_out = without_sizes(in_layout_of(reference, xyxy))
    return Submission(laid_out, len(track), int(absent.sum()), gaps, warnings)


def _implausible(xyxy: Floats, size: Floats) -> list[str]:
    """What can be told about the coordinates with no reference box to hand."""
    xyxy, size = xyxy[is_finite(xyxy)], size[is_finite(xyxy)]
    signs = (
        ((np.abs(xyxy) <= 2).all(axis=1), "lie within 2 pixels of the corner", '"normalised"'),
        ((xyxy[:, 2:] < xyxy[:, :2]).any(axis=1), "are inverted", '"xywh"'),
        (
            (xyxy[:, :2] + xyxy[:, 2:] > 2 * size).any(axis=1),
            "are centred outside the frame",
            '"yxyx", "0-1000" or "WIDTHxHEIGHT"',
        ),
    )
    return [
        f"{marked.mean():.0%} of the boxes {words}. Do they need `coordinates={option}`?"
        for marked, words, option in signs
        if len(xyxy) and marked.mean() > 0.1
    ]


def _gaps(reference: Dataset, absent: Bools) -> list[str]:
    track, frame = reference.slots()
    segment = reference.track_segment[track]
    video = reference.segments.video[segment]
    lines = []
    for level, owner in enumerate((video, segment, track)):
        total, missing = np.bincount(owner), np.bincount(owner, absent)
        whole = (missing == total) & (total > 0)
        for row in np.flatnonzero(whole).tolist():
            place = (
                lambda k: named("video", reference.videos.id[k]),
                reference.segment_place,
                reference.track_place,
            )[level](row)
            lines.append(f"{place}: missing ({counted(total[row], 'slot')})")
        absent = absent & ~whole[owner]
    rows = np.flatnonzero(absent)
    for run in np.split(rows, np.flatnonzero((np.diff(rows) > 1) | (np.diff(track[rows]) > 0)) + 1):
        if len(run):
            span = (
                f"frames {frame[run[0]]} to {frame[run[-1]]}"
                if len(run) > 1
                else f"frame {frame[run[0]]}"
            )
            lines.append(f"{reference.track_place(track[run[0]])}: {span} missing")
    return lines
