"""GroundeR on generated scenes, as the mean of three seeds. Nothing here is Flickr30k's."""

import shutil
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from statistics import fmean

import ycbb
from benchmarks.measuring import Context, Row, ycbb_json
from benchmarks.phrase_scenes import phrase_store
from ycbb.baselines.features.store import Store
from ycbb.baselines.predicting.prediction import Options, predict
from ycbb.core.vocabulary import load_vocabulary

NEEDS_DATA = False
_RUNS = {
    "none": ["--spatial"],
    "semi, 12.5%": ["--spatial", "--supervision", "semi", "--annotated", 0.125],
    "supervised, 12.5%": ["--spatial", "--supervision", "full", "--annotated", 0.125],
    "supervised, 100%": ["--spatial", "--supervision", "full"],
    "supervised, 100%, without spatial features": ["--supervision", "full"],
}


def _accuracy(store: Store, model: Path | str, seed: int) -> float:
    predictions, _ = predict(store, str(model), load_vocabulary(), Options(seed=seed))
    return ycbb.score(store.split("validation").dataset, predictions).micro_box_accuracy


def run(context: Context) -> Iterator[Row]:
    # With little noise an eighth of the boxes reaches the upper bound, and nothing can beat it.
    for title, noise in (("noisy", 1.5), ("clean", 0.3)):
        yield from (replace(row, name=f"{title}: {row.name}") for row in _rows(context, noise))


def _rows(context: Context, noise: float) -> Iterator[Row]:
    folder, scores = context.work / "phrases", defaultdict(list)
    for seed in range(3):
        shutil.rmtree(folder, ignore_errors=True)
        store, shuffled = (
            phrase_store(Store(folder / name), 3000, 1000, seed, noise, name == "shuffled")
            for name in ("store", "shuffled")
        )
        for name in ("random", "oracle"):
            scores[name].append(_accuracy(store, name, seed))
        for name, options in _RUNS.items():
            command = "train", store.folder, "--model", "grounder", "--seed", seed
            ycbb_json(*command, *options, "-o", folder / name)
            scores[name].append(_accuracy(store, folder / name, seed))
        scores["supervised, 100%, phrases shuffled"].append(
            _accuracy(shuffled, folder / "supervised, 100%", seed)
        )
    mean = {name: fmean(values) for name, values in scores.items()}
    targets = {
        "none": {"at_least": 3 * mean["random"]},
        "supervised, 100%": {"at_least": mean["oracle"] - 0.05},
        "semi, 12.5%": {"at_least": mean["supervised, 12.5%"]},
        "supervised, 100%, phrases shuffled": {"at_most": mean["random"] + 0.02},
    }
    for name, values in scores.items():
        yield Row(
            name, mean[name], ", ".join(f"{value:.3f}" for value in values), **targets.get(name, {})
        )
