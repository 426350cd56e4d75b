"""The verdict on each counted reference box. Every figure is a reduction of these."""

from dataclasses import dataclass, replace

import numpy as np

from ycbb.core.arrays import Bools, Floats, Ints
from ycbb.core.errors import InputError
from ycbb.core.geometry import centre_inside, iou, is_finite
from ycbb.core.grouping import best_rows, group_rows, join
from ycbb.scoring.pairing import Pairing
from ycbb.scoring.protocols import Protocol
from ycbb.scoring.targets import Targets


@dataclass(frozen=True, eq=False)
class Outcomes:
    targets: Targets
    predicted: Floats
    """The box that was judged, in the reference's pixels; NaN where there is none."""
    iou: Floats
    hit: Bools
    pointed: Bools
    covered: Bools
    judged: Bools
    """False where the official script would skip the box."""
    query_credit: Ints | None = None
    """The class that each query's hit is credited to, where that is not always its own."""


def is_hit(overlap: Floats, protocol: Protocol, threshold: float) -> Bools:
    """The threshold takes the precision of the IoU, as it does in the official script."""
    limit = overlap.dtype.type(threshold)
    return np.asarray(overlap >= limit if protocol.side_px else overlap > limit)


def overlaps(targets: Targets, reference: Floats, predicted: Floats) -> Floats:
    """IoU of boxes that are already as the protocol compares them."""
    return iou(predicted, reference, pad=1 if targets.protocol.side_px else 0)


def judge(targets: Targets, predicted: Floats, judged: Bools | None = None) -> Outcomes:
    """One predicted box for each target."""
    compared, protocol = targets.as_compared(predicted), targets.protocol
    overlap, covered = overlaps(targets, targets.compared, compared), is_finite(compared)
    hit = is_hit(overlap, protocol, protocol.iou) & covered
    pointed = centre_inside(compared, targets.compared)
    judged = np.ones(len(targets), bool) if judged is None else judged
    return Outcomes(targets, predicted, overlap, hit, pointed, covered, judged)


def judge_any(targets: Targets, target: Ints, candidates: Floats, turn: Ints) -> Outcomes:
    """Any number of candidates for each target, of which the best is judged.

    `turn` orders the predictions of a frame.
    """
    compared, reference = targets.as_compared(candidates, target), targets.compared[target]
    overlap = overlaps(targets, reference, compared)
    best = best_rows(target, overlap + is_finite(compared))
    predicted = np.full((len(targets), 4), np.nan)
    predicted[target[best]] = candidates[best]
    outcomes = judge(targets, predicted)
    outcomes.pointed[target[centre_inside(compared, reference)]] = True
    hit = is_hit(overlap, targets.protocol, targets.protocol.iou) & is_finite(compared)
    return replace(outcomes, query_credit=_credited_as_nafae(targets, target, turn, hit))


def _credited_as_nafae(targets: Targets, target: Ints, turn: Ints, hit: Bools) -> Ints:
    """NAFAE's code credits a query's hit to the class that it most recently met for the first time.

    That is another class where a sentence names A, B, A and only the second A hits. Published
    query accuracies include the slip, so this protocol has it too.
    """
    time, _ = group_rows(targets.segment[target], targets.frame[target], turn)
    query = targets.queries[0][target]
    met = np.sort(time[best_rows(query, -time)])
    class_at = np.empty(len(time), np.int64)
    class_at[time] = targets.class_[target]
    first_hit = time[hit][best_rows(query[hit], -time[hit])]
    return np.asarray(class_at[met[np.searchsorted(met, first_hit, "right") - 1]])


def predicted_boxes(pairing: Pairing, rows: Ints) -> Floats:
    """Rows of the predictions, with NaN for -1. A box of all -1 is the layout's own "no box"."""
    if not len(pairing.predictions.boxes):
        return np.full((len(rows), 4), np.nan)
    xyxy = pairing.predictions.boxes.xyxy.take(rows, axis=0)
    none = xyxy[:, 0] == -1
    none[none] = (xyxy[none] == -1).all(axis=1)
    xyxy[none | (rows < 0)] = np.nan
    return xyxy


def judge_predictions(targets: Targets, pairing: Pairing) -> Outcomes:
    if targets.protocol.pairing == "position":
        return judge_as_script(targets, pairing)
    if targets.protocol.pairing == "class":
        rows = pairing.boxes_for(pairing.by_class[targets.track], targets.frame)
        return judge(targets, predicted_boxes(pairing, rows))
    boxes = pairing.predictions.boxes
    usable = (pairing.segment >= 0) & pairing.is_known_class
    rows = np.flatnonzero(pairing.predictions.visible & usable[boxes.track])
    rows = rows[np.argsort(-boxes.score[rows], kind="stable")]
    track = boxes.track[rows]
    target, match = join(
        targets.query_keys(targets.segment, targets.class_, targets.frame),
        targets.query_keys(pairing.segment[track], pairing.class_[track], boxes.frame[rows]),
    )
    return judge_any(targets, target, predicted_boxes(pairing, rows[match]), match)


def judge_as_script(targets: Targets, pairing: Pairing) -> Outcomes:
    if crash := pairing.script_crash():
        raise crash
    judged = pairing.read_by_script()[targets.segment]
    if not judged.any():
        cause = "it has none of the reference's counted boxes, and the official script prints nan"
        raise InputError(cause, file=pairing.predictions.origin.file, remedy="Check the split.")
    partner = np.where(judged, pairing.by_position[targets.track], -1)
    return judge(
        targets, predicted_boxes(pairing, pairing.boxes_for(partner, targets.frame)), judged
    )
