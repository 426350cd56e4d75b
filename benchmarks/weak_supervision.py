"""Every trained baseline on real YouCook2 frames, from nothing and from the text tower."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

import ycbb
from benchmarks.measuring import Context, Row
from benchmarks.stills import QUICK, compared, extracted, hits_of, interval
from ycbb.baselines.models.settings import TRAINED_MODELS

NEEDS_DATA = True
_SEEDS, _FIRST_RELEASE = 3, 61.9


def run(context: Context) -> Iterator[Row]:
    store = extracted(context, "quick", "validation", "training", **QUICK)
    zero_shot, video = hits_of(store, "zero-shot")
    yield Row("micro %: zero-shot", 100 * zero_shot.mean(), interval(zero_shot, video))
    for start in ("nothing", "text"):
        rows = []
        for model in TRAINED_MODELS:
            hits = []
            for seed in range(_SEEDS):
                folder = context.work / "stills-runs" / f"{model}-{start}-{seed}"
                ycbb.train(store, model=model, out=folder, init=start, seed=seed)
                hits.append(hits_of(store, folder)[0])
            row = compared(f"{model} from {start}", np.mean(hits, axis=0), zero_shot, video)
            seeds = ", ".join(f"{100 * each.mean():.1f}" for each in hits)
            rows.append(replace(row, detail=f"{row.detail}; seeds {seeds}"))
            yield rows[-1]
    best = max(rows, key=lambda row: row.value)
    yield Row("the best from text", best.value, best.name, at_least=_FIRST_RELEASE)
