"""Tube IoU, by the rule of vIoU. Unlike box accuracy, it costs to box what is out of view."""

from dataclasses import replace

import numpy as np

from ycbb.core.arrays import Ints, take_or
from ycbb.core.dataset import Dataset, frame_keys
from ycbb.core.errors import InputError
from ycbb.core.geometry import iou, is_finite
from ycbb.core.grouping import find, group_rows, join
from ycbb.core.messages import option
from ycbb.core.time import has_open_end
from ycbb.scoring.evaluation import Evaluation
from ycbb.scoring.outcomes import predicted_boxes
from ycbb.scoring.pairing import Pairing
from ycbb.scoring.protocols.standard import unflagged_and_drawn
from ycbb.scoring.samples import ASKED, stated
from ycbb.scoring.score import Score


def with_tubes(score: Score, evaluation: Evaluation) -> Score:
    """Add tube IoU and temporal IoU: means over objects, of the frames where either has a box.

    Frames in which the reference has the object in view but occluded are left out.
    """
    _refuse_partial(evaluation)
    pairing = evaluation.pairing
    reference = evaluation.outcomes.targets.reference
    boxes = reference.boxes
    track, frame = _boxed_frames(reference, pairing)
    row = find(reference.box_keys, frame_keys(track, frame))
    is_asked = ~take_or(boxes.occluded & ~boxes.outside, row, False)
    is_asked &= reference.answers.shows(reference.tracks.answer[track], frame)
    is_asked &= ~reference.tracks.withheld[track]
    is_true = take_or(unflagged_and_drawn(reference), row, False) & is_asked
    predicted = predicted_boxes(pairing, pairing.boxes_for(pairing.by_class[track], frame))
    is_predicted = is_finite(predicted) & is_asked
    either = np.bincount(track, is_true | is_predicted)
    overlap = np.bincount(track, iou(predicted, boxes.xyxy[row]) * is_true)
    both = np.bincount(track, is_true & is_predicted)
    counts = either > 0
    return replace(
        score,
        tube_iou=float((overlap[counts] / either[counts]).mean()),
        temporal_iou=float((both[counts] / either[counts]).mean()),
        tube_objects=int(counts.sum()),
    )


def _boxed_frames(reference: Dataset, pairing: Pairing) -> tuple[Ints, Ints]:
    """List the reference's track and the frame wherever it or its partner has a box.

    A frame past the end of a segment is left out, if the reference says where that is.
    """
    predicted = pairing.predictions.boxes
    track, row = join(pairing.by_class, predicted.track)
    frame = predicted.frame[row]
    is_open = has_open_end(reference)[reference.track_segment[track]]
    exists = (frame >= 0) & (is_open | (frame < reference.track_length[track]))
    track = np.concatenate([reference.boxes.track, track[exists]])
    frame = np.concatenate([reference.boxes.frame, frame[exists]])
    _, first = group_rows(track, frame)
    return track[first], frame[first]


def _refuse_partial(evaluation: Evaluation) -> None:
    targets = evaluation.outcomes.targets
    remedy = "Leave out " + option("tubes", True) + "."
    if not targets.protocol.hit.has_overlap or targets.protocol.pairing.alternatives(targets):
        cause = f"the {targets.protocol.name} protocol has no boxes that follow an object in time"
        raise InputError(cause, remedy=remedy)
    has_unscored = len(targets.frame) < targets.reference.track_length.sum()
    if targets.sample or (has_unscored and stated(evaluation.written, ASKED) - {"None"}):
        asked = "a sample of the frames" if targets.sample else "the frames that are scored"
        raise InputError(
            f"tube IoU needs an answer for every frame, and this run was asked only about {asked}",
            file=evaluation.written.origin.file,
            remedy="Ask again with "
            + option("all_frames", True)
            + ", or leave out "
            + option("tubes", True)
            + ".",
        )
