"""What one fixed box scores on the real validation boxes, when its size is chosen on others."""

from collections.abc import Iterator
from itertools import product

import numpy as np

import ycbb
from benchmarks.measuring import Context, Row
from ycbb.core.geometry import iou, scaled
from ycbb.core.vocabulary import load_vocabulary
from ycbb.scoring.outcomes import FIXED_BOX
from ycbb.scoring.protocols.standard import STANDARD
from ycbb.scoring.targets import Targets

NEEDS_DATA = True
_FOLDS, _SEEDS = 5, 10
_MARGINS = np.arange(5) / 16


def run(context: Context) -> Iterator[Row]:
    targets = Targets.of(ycbb.load(context.validation_boxes), STANDARD, load_vocabulary())
    boxes = [(a, b, 1 - c, 1 - d) for a, b, c, d in product(_MARGINS, repeat=4)]
    shape = len(targets.reference.videos), len(targets.class_names)
    cell = np.ravel_multi_index((targets.video, targets.class_), shape)

    def by_video_and_class(marked: np.ndarray | None) -> np.ndarray:
        return np.bincount(cell, marked, np.prod(shape)).reshape(shape)

    def macro(hit: np.ndarray, total: np.ndarray) -> np.ndarray:
        return (hit[..., total > 0] / total[total > 0]).mean(axis=-1)

    overlaps = (iou(scaled(np.array(box), targets.size), targets.xyxy) for box in boxes)
    hits, trials = (
        np.array([by_video_and_class(o > 0.5) for o in overlaps]),
        by_video_and_class(None),
    )
    yield Row("fixed-box", macro(hits[boxes.index(FIXED_BOX)].sum(0), trials.sum(0)))
    centred = [boxes.index((m, m, 1 - m, 1 - m)) for m in _MARGINS]
    for name, tried in (("one margin", hits[centred]), ("four margins", hits)):
        scores, by_fold = [], []
        for seed in range(_SEEDS):
            fold, held_out = np.random.default_rng(seed).permutation(shape[0]) % _FOLDS, 0
            for k in range(_FOLDS):
                best = macro(tried[:, fold != k].sum(1), trials[fold != k].sum(0)).argmax()
                held_out += tried[best, fold == k].sum(0)
                by_fold.append(macro(tried[best, fold == k].sum(0), trials[fold == k].sum(0)))
            scores.append(macro(held_out, trials.sum(0)))
        spread = f"folds pooled; their own scores average {np.mean(by_fold):.4f}"
        yield Row(f"{name} fitted, {_FOLDS}-fold by video", np.mean(scores), spread)
