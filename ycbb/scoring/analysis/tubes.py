"""Tube IoU, by the rule of vIoU. Unlike box accuracy, it costs to box what is out of view."""

from dataclasses import replace

import numpy as np

from ycbb.core.arrays import take_or
from ycbb.core.dataset import frame_keys
from ycbb.core.errors import InputError
from ycbb.core.geometry import iou, is_finite
from ycbb.core.grouping import find
from ycbb.core.messages import option
from ycbb.scoring.evaluation import Evaluation
from ycbb.scoring.outcomes import predicted_boxes
from ycbb.scoring.pairing import Slots
from ycbb.scoring.protocols.standard import ByClass, unflagged_and_drawn
from ycbb.scoring.samples import ASKED, stated
from ycbb.scoring.score import Score


def with_tubes(score: Score, evaluation: Evaluation) -> Score:
    """Add tube IoU: the mean over objects of IoU in the frames where either side has a box.

    Frames in which the reference has the object in view but occluded are left out.
    """
    _refuse_partial(evaluation)
    targets = evaluation.outcomes.targets
    pairing = evaluation.pairing
    reference = targets.reference
    boxes = targets.reference.boxes
    slots = Slots.every(reference, targets.vocabulary)
    row = find(reference.box_keys, frame_keys(slots.track, slots.frame))
    is_true = take_or(unflagged_and_drawn(reference), row, False)
    is_asked = ~take_or(boxes.occluded & ~boxes.outside, row, False)
    is_asked &= reference.answers.shows(reference.tracks.answer[slots.track], slots.frame)
    is_asked &= ~reference.tracks.withheld[slots.track]
    predicted = predicted_boxes(pairing, ByClass().boxes_for(slots, pairing))
    overlap = iou(predicted, boxes.xyxy[row]) * is_true * is_asked
    either = np.bincount(slots.track, (is_true | is_finite(predicted)) & is_asked)
    own = np.bincount(slots.track, overlap)[either > 0] / either[either > 0]
    return replace(score, tube_iou=float(own.mean()), tube_objects=len(own))


def _refuse_partial(evaluation: Evaluation) -> None:
    targets = evaluation.outcomes.targets
    remedy = "Leave out " + option("tubes", True) + "."
    if not targets.protocol.hit.has_overlap or targets.protocol.pairing.alternatives(targets):
        cause = f"the {targets.protocol.name} protocol has no boxes that follow an object in time"
        raise InputError(cause, remedy=remedy)
    if targets.sample or stated(evaluation.written, ASKED) - {"None"}:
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
