"""What it costs that objects of one name are paired with their predictions in order."""

from itertools import permutations
from math import factorial

import numpy as np

from ycbb.core.arrays import Floats
from ycbb.core.errors import counted
from ycbb.core.geometry import is_finite
from ycbb.core.grouping import expand, group_rows, rank_in_group
from ycbb.core.messages import Message
from ycbb.core.warnings import on_result
from ycbb.scoring.accuracy import own_figure, per_class_count
from ycbb.scoring.evaluation import Evaluation
from ycbb.scoring.outcomes import predicted_boxes

_LEAST_GAIN = 0.005
_MOST_ORDERS_TRIED = 200_000
_MOST_PAIRS = 20_000_000


def order_warning(evaluation: Evaluation) -> list[Message]:
    """Each object keeps one prediction for the whole segment, and only the order is chosen."""
    outcomes = evaluation.outcomes
    pairing = evaluation.pairing
    targets = outcomes.targets
    reference = pairing.reference
    rule = targets.protocol.pairing
    hit = targets.protocol.hit
    group, first = group_rows(reference.track_segment, targets.track_class)
    sizes = np.bincount(group)
    target_group = group[targets.track]
    has_miss = np.bincount(target_group, outcomes.judged & ~outcomes.hit, len(sizes)) > 0
    is_open = has_miss & (sizes > 1)
    rows = np.flatnonzero(is_open[target_group] & outcomes.judged)
    if (
        targets.sample
        or not rule.minds_order
        or not 0 < sizes[target_group[rows]].sum() <= _MOST_PAIRS
    ):
        return []

    # Each box meets the prediction of every object of its group.
    row, other = expand(sizes[target_group[rows]])
    row = rows[row]
    members = np.argsort(group, kind="stable")
    partner = rule.partners(pairing)[members[(np.cumsum(sizes) - sizes)[target_group[row]] + other]]
    xyxy = predicted_boxes(pairing, pairing.boxes_for(partner, targets.frame[row]))
    compared = hit.predicted(xyxy, targets.size[row])
    is_hit = hit.passes(hit.overlap(targets.compared[row], compared)) & is_finite(compared)
    cells = sizes**2 * is_open
    start = np.cumsum(cells) - cells
    own = target_group[row]
    cell = start[own] + rank_in_group(group)[targets.track[row]] * sizes[own] + other
    hits = np.bincount(cell, is_hit, cells.sum())

    gain = np.zeros(len(sizes))
    for size in set(sizes[is_open].tolist()):
        chosen = np.flatnonzero(is_open & (sizes == size))
        tables = hits[start[chosen, None] + np.arange(size**2)].reshape(-1, size, size)
        may_gain = tables.max(axis=2).sum(axis=1) > tables.trace(axis1=1, axis2=2)
        if may_gain.any():
            gain[chosen[may_gain]] = _most_hits(tables[may_gain])
    gain = (gain - np.bincount(target_group, outcomes.hit, len(sizes))).clip(0)
    by_class = np.bincount(targets.track_class[first], gain, len(targets.class_names))
    by_class += per_class_count(targets, outcomes.hit)
    best = float(targets.figure(by_class, per_class_count(targets, outcomes.judged)))
    as_paired = own_figure(outcomes)
    if best - as_paired <= _LEAST_GAIN:
        return []
    text = (
        "Objects that share a name in a segment are paired with their predictions in order, as "
        f"the benchmark's rule says. Another order fits better for "
        f"{counted(sizes[gain > 0].sum(), 'object')}, such as "
        f"{reference.track_place(first[np.argmax(gain)])}. With the best pairing, "
        f"{targets.figure_name} would be {best:.2%}; by the rule it is {as_paired:.2%}."
    )
    return [on_result("namesakes", text)]


def _most_hits(tables: Floats) -> Floats:
    """Return the total of the best pairing, for each (objects, predictions) table of hits."""
    size = tables.shape[1]
    # This is the usual case, and importing scipy would nearly double a score's time.
    if len(tables) * factorial(size) <= _MOST_ORDERS_TRIED:
        orders = list(permutations(range(size)))
        return np.asarray(tables[:, np.arange(size), orders].sum(axis=2).max(axis=1))
    from scipy.optimize import linear_sum_assignment

    return np.array([each[linear_sum_assignment(each, maximize=True)].sum() for each in tables])
