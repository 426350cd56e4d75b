"""The verdict on each counted reference box. Every figure is a reduction of these."""

import numpy as np
from msgspec import Struct
from msgspec.structs import replace

from ycbb.core.arrays import Bools, Floats, Ints, take_or
from ycbb.core.dataset import Dataset, frame_keys
from ycbb.core.geometry import centre_inside, is_finite, scaled
from ycbb.core.grouping import best_rows, find
from ycbb.scoring.pairing import Pairing, Slots
from ycbb.scoring.protocols.standard import ByClass, Candidates
from ycbb.scoring.targets import Targets

FIXED_BOX = (1 / 8, 1 / 8, 7 / 8, 7 / 8)
"""In fractions of the frame. Its centre is the frame's."""


class Outcomes(Struct, frozen=True, eq=False):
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


def judge(
    targets: Targets,
    predicted: Floats,
    judged: Bools | None = None,
    reference: Floats | None = None,
) -> Outcomes:
    """One predicted box for each target, against `reference` if not against the target's own."""
    rule = targets.protocol.hit
    reference = targets.compared if reference is None else reference
    compared = rule.predicted(predicted, targets.size)
    overlap = rule.overlap(reference, compared)
    covered = is_finite(compared)
    pointed = centre_inside(compared, reference)
    judged = np.ones(len(targets), bool) if judged is None else judged
    hit = rule.passes(overlap) & covered
    return Outcomes(targets, predicted, overlap, hit, pointed, covered, judged)


def judge_candidates(targets: Targets, found: Candidates, xyxy: Floats) -> Outcomes:
    """`xyxy` has each candidate's box. Of several for one target, the best is judged."""
    if (target := found.target) is None:
        return judge(targets, xyxy, found.judged)
    rule = targets.protocol.hit
    reference = targets.compared[target]
    if found.against is not None:
        reference = rule.reference(
            targets.reference.boxes.xyxy[found.against], targets.size[target]
        )
    compared = rule.predicted(xyxy, targets.size[target])
    overlap = rule.overlap(reference, compared)
    best = best_rows(target, overlap + is_finite(compared))
    predicted = np.full((len(targets), 4), np.nan)
    predicted[target[best]] = xyxy[best]
    outcomes = judge(
        targets, predicted, found.judged, None if found.against is None else reference[best]
    )
    outcomes.pointed[target[centre_inside(compared, reference)]] = True
    hit = rule.passes(overlap) & is_finite(compared)
    credit = targets.protocol.pairing.query_credit(targets, found, hit)
    return replace(outcomes, query_credit=credit)


def predicted_boxes(pairing: Pairing, rows: Ints) -> Floats:
    """Rows of the predictions, with NaN for -1."""
    if not len(pairing.predictions.boxes):
        return np.full((len(rows), 4), np.nan)
    xyxy = without_blanks(pairing.predictions.boxes.xyxy.take(rows, axis=0))
    xyxy[rows < 0] = np.nan
    return xyxy


def without_blanks(xyxy: Floats) -> Floats:
    """Put NaN for each box of all -1, which is the official layout's "no box"."""
    none = xyxy[:, 0] == -1
    none[none] = (xyxy[none] == -1).all(axis=1)
    return np.where(none[:, None], np.nan, xyxy) if none.any() else xyxy


def judge_predictions(targets: Targets, pairing: Pairing, rule: ByClass | None = None) -> Outcomes:
    """Judge each counted box, by the protocol's rule of pairing unless another is given."""
    found = (rule or targets.protocol.pairing).among_boxes(targets, pairing)
    return judge_candidates(targets, found, predicted_boxes(pairing, found.box))


def judge_fixed_box(targets: Targets) -> Outcomes:
    """The blind guess: `FIXED_BOX` in every frame."""
    xyxy = scaled(np.array(FIXED_BOX), targets.size)
    if pairs := targets.protocol.pairing.alternatives(targets):
        found = Candidates(pairs[0], pairs[0], against=pairs[1])
        return judge_candidates(targets, found, xyxy[found.box])
    return judge(targets, xyxy)


def declined(slots: Slots, pairing: Pairing, rule: ByClass) -> Bools:
    """Mark where the predictions say that there is no box, which is an answer and not a gap."""
    boxes = pairing.predictions.boxes
    tracks = pairing.predictions.tracks
    partner = rule.partners(pairing)[slots.track]
    row = find(pairing.predictions.box_keys, frame_keys(partner, slots.frame))
    is_listed = slots.frame < take_or(np.where(tracks.withheld, 0, tracks.length), partner, 0)
    return np.asarray(take_or(boxes.outside | boxes.occluded, row, False) | (is_listed & (row < 0)))


def unanswered(outcomes: Outcomes, pairing: Pairing) -> Bools:
    if outcomes.covered.all():
        return ~outcomes.covered
    targets = outcomes.targets
    return ~outcomes.covered & ~declined(targets, pairing, targets.protocol.pairing)


def absent_videos(targets: Targets, predictions: Dataset) -> list[str]:
    """List the videos that have a counted box, and that the predictions never name."""
    given = set(predictions.videos.id)
    return [name for name in targets.video_ids if name not in given]
