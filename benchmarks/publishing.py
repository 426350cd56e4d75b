"""`diff`, `release` and a leaderboard's rounding, on the real validation boxes."""

import json
import subprocess
from collections import Counter
from collections.abc import Iterator

import numpy as np
import pandas as pd

import ycbb
from benchmarks.diagnosis import model, predicting
from benchmarks.measuring import YCBB, Context, Row, json_load, process_costs, time_ratio
from ycbb.core.vocabulary import load_vocabulary

NEEDS_DATA = True


def _diffs(context: Context) -> Iterator[Row]:
    first = context.data / "youcook2/2018/yc2_bb_val_annotations.json"
    moved, content = context.work / "moved.json", json.loads(context.validation_boxes.read_bytes())
    for video in content["database"].values():
        for segment in video["segments"].values():
            segment["objects"].reverse()
            for box in (box for each in segment["objects"] for box in each["boxes"]):
                box["xbr"] += 1
    moved.write_text(json.dumps(content))
    pairs = {
        "2018 against 2019": (first, context.validation_boxes),
        "every box moved": (context.validation_boxes, moved),
    }
    found, boxes = ycbb.diff(*pairs["every box moved"]), len(ycbb.load(moved).boxes)
    yield Row("every box moved: those not found changed", abs(boxes - found.changed), at_most=0)
    for name, files in pairs.items():
        command = ["sh", "-c", '"$@"; test $? -le 1', "sh", *YCBB, "diff", *files]
        ours, bare = process_costs(command, json_load(*files), repeats=7)
        yield time_ratio(f"{name}: diff / json.load of both", ours.seconds, bare.seconds, 3)


def _drift(objects: pd.DataFrame, split: pd.Series) -> float:
    """How far a class's share in a split is from that split's share of videos, at worst."""
    counts = pd.crosstab(objects["class"], objects.video.map(split))
    counts = counts[counts.sum(axis=1) >= 50]
    shares = counts.div(counts.sum(axis=1), axis=0)
    return float(100 * (shares - split.value_counts(normalize=True)).abs().to_numpy().max())


def _release(context: Context) -> Iterator[Row]:
    out = context.work / "release"
    captions = context.data / "youcook2/youcookii_annotations_trainval.json"
    made = ycbb.release(context.validation_boxes, out, captions=captions, splits="70,15,15")
    sums = subprocess.run(["sha256sum", "--quiet", "-c", "SHA256SUMS"], cwd=out, check=False)
    yield Row("sha256sum -c: exit code", sums.returncode, at_most=0)

    objects = pd.read_csv(out / "tables/objects.csv")
    objects["class"] = objects.label.map(load_vocabulary().name_of)
    split = pd.read_csv(out / "tables/videos.csv", index_col="video").split
    yield Row("worst class's drift, points", _drift(objects, split))

    import mlcroissant

    dataset = mlcroissant.Dataset(out / "croissant.json")  # Raises if it is not valid.
    loaded = Counter(record["boxes/split"].decode() for record in dataset.records("boxes"))
    public = sum(own["boxes"] for name, own in made.splits.items() if name != "testing")
    lost = abs(public - loaded.total())
    yield Row("public boxes that mlcroissant does not load", lost, f"of {public:,}", at_most=0)


def _rounding(context: Context) -> Iterator[Row]:
    """A count is given away if it is the least that could have given every published score."""
    reference = ycbb.load(context.validation_boxes)
    scorer = ycbb.Scorer(reference)
    scores = [
        scorer.score(predicting(reference, model(reference, error, 0.1)))
        for error in np.linspace(0.1, 0.5, 10)
    ]
    counts = scores[0].boxes_per_class
    tried = np.arange(1, max(counts.values()) + 1)[:, None]
    for places in (12, 4, 3, 2):
        told = 0
        for name, count in counts.items():
            shown = np.array([round(score.per_class[name], places) for score in scores])
            fits = np.abs(np.rint(shown * tried) / tried - shown) <= 0.5001 * 10**-places
            told += int(np.argmax(fits.all(axis=1))) + 1 == count
        yield Row(f"counts told by ten entries, at {places} places", told, f"of {len(counts)}")


def run(context: Context) -> Iterator[Row]:
    yield from _diffs(context)
    yield from _rounding(context)
    yield from _release(context)
