"""Accuracy on parts of the reference."""

from collections.abc import Callable, Collection

import numpy as np

from ycbb.core.arrays import Floats, Ints
from ycbb.core.errors import InputError, quoted
from ycbb.core.grouping import factorize, group_rows, join
from ycbb.core.messages import option
from ycbb.core.vocabulary import REFERRING_WORDS, fold
from ycbb.scoring.outcomes import Outcomes
from ycbb.scoring.score import Slice
from ycbb.scoring.targets import Targets

Parts = tuple[Ints, Ints, list[str]]
"""Pairs of (target, part), and the parts' names. A phrase may be of several types."""

_WORST_FIRST = ("class", "recipe")


def _each(targets: Targets, part: Ints, names: list[str]) -> Parts:
    return np.arange(len(targets)), part, names


def _binned(targets: Targets, values: Floats, edges: tuple[float, ...], names: list[str]) -> Parts:
    part = np.where(np.isnan(values), len(names), np.searchsorted(edges, values, "right"))
    return _each(targets, part, [*names, "unknown"])


def _by_class(targets: Targets) -> Parts:
    return _each(targets, targets.class_, targets.class_names)


def _by_recipe(targets: Targets) -> Parts:
    recipes = [
        "unknown" if recipe is None else str(recipe) for recipe in targets.reference.videos.recipe
    ]
    code, names = factorize([*sorted(set(recipes)), *recipes])
    return _each(targets, code[len(names) :][targets.video], names)


def _by_size(targets: Targets) -> Parts:
    names = ["under 1% of the frame", "1% to 5%", "5% to 20%", "20% or more"]
    return _binned(targets, targets.frame_share, (0.01, 0.05, 0.2), names)


def _by_place(targets: Targets) -> Parts:
    names = ["first third", "middle third", "last third"]
    return _binned(targets, targets.place, (1 / 3, 2 / 3), names)


def _by_length(targets: Targets) -> Parts:
    frames = targets.reference.segments.frames[targets.segment].astype(float)
    return _binned(
        targets, frames, (10, 20, 40), ["under 10 frames", "10 to 19", "20 to 39", "40 or more"]
    )


def _by_word(targets: Targets) -> Parts:
    refers = np.array([name in REFERRING_WORDS for name in targets.class_names], np.int64)
    return _each(targets, refers[targets.class_], ["noun", "referring word"])


def _by_phrase_type(targets: Targets) -> Parts:
    pairs = [
        (track, str(kind))
        for track, kinds in enumerate(targets.reference.tracks.cells("phrase_types"))
        for kind in (kinds if isinstance(kinds, list) and kinds else [kinds or "unknown"])
    ]
    part, names = factorize(kind for _, kind in pairs)
    target, pair = join(targets.track, np.array([track for track, _ in pairs]))
    return target, part[pair], names


def _by_novelty(targets: Targets, seen: Collection[str]) -> Parts:
    is_novel = np.array([fold(label or "") not in seen for label in targets.reference.tracks.label])
    return _each(targets, is_novel[targets.track].astype(np.int64), ["seen in training", "novel"])


SLICERS: dict[str, Callable[[Targets], Parts]] = {
    "class": _by_class,
    "recipe": _by_recipe,
    "size": _by_size,
    "length": _by_length,
    "place": _by_place,
    "word": _by_word,
    "phrase-type": _by_phrase_type,
}


def slices(outcomes: Outcomes, by: str, training_phrases: Collection[str] = ()) -> list[Slice]:
    targets = outcomes.targets
    if by == "novelty":
        if not training_phrases:
            cause = "the reference has no training split to tell novel phrases from"
            raise InputError(
                cause,
                remedy="Give the whole dataset, and choose its part with " + option("split") + ".",
            )
        target, part, names = _by_novelty(targets, training_phrases)
    elif by in SLICERS:
        target, part, names = SLICERS[by](targets)
    else:
        raise InputError(
            f"cannot slice by {quoted(by)}", remedy=f"Choose from {', '.join(SLICERS)}, novelty."
        )
    judged = outcomes.judged[target]
    target = target[judged]
    part = part[judged]
    cell, first = group_rows(part, targets.class_[target])
    hits = np.bincount(cell, outcomes.hit[target])
    boxes = np.bincount(cell)
    weight = np.broadcast_to(targets.class_weight, len(targets.class_names))
    weight = weight[targets.class_[target[first]]]
    classes, count, total, hit, shares = (
        np.bincount(part[first], v)
        for v in (None, boxes, boxes * weight, hits * weight, hits / boxes)
    )
    if targets.protocol.mean.is_pooled:
        shares = hit
        classes = total
    found = [
        Slice(
            name=names[k],
            boxes=int(count[k]),
            box_accuracy=float(shares[k] / classes[k]),
            micro_box_accuracy=float(hit[k] / total[k]),
        )
        for k in np.flatnonzero(total)
    ]
    if by in _WORST_FIRST:
        found.sort(key=lambda each: (each["box_accuracy"], -each["boxes"]))
    return found
