import shutil
from pathlib import Path

import numpy as np
import pytest

import ycbb
from tests.builders import read_csv, read_json
from tests.running import as_json, refusal, succeeds
from ycbb.baselines.features.oracle import proposal_ious
from ycbb.baselines.features.queries import Queries
from ycbb.baselines.features.store import Store
from ycbb.baselines.models.phrase_sampler import NO_TARGET, attention_targets
from ycbb.baselines.models.settings import settings_for
from ycbb.core.vocabulary import load_vocabulary

FULL = "--model", "grounder", "--supervision", "full"


def test_annotated_shares_are_seeded_and_nested(phrases):
    queries = Queries.of(Store(phrases).split("training"), load_vocabulary())

    def targets(share, seed=0):
        settings = settings_for("grounder", supervision="semi", annotated=share, seed=seed)
        target, boxes = attention_targets(queries, settings)
        assert boxes == 800 * share
        return target

    eighth, half, other = (
        set(np.flatnonzero(t >= 0)) for t in (targets(1 / 8), targets(1 / 2), targets(1 / 8, 1))
    )
    assert eighth < half
    assert eighth != other
    overlaps = proposal_ious(queries, "")
    expected = [row.argmax() if row.max() > 0.5 else NO_TARGET for row in overlaps]
    assert NO_TARGET in expected
    assert targets(1).tolist() == expected


def test_supervision_learns_phrases_and_grounds_unseen_ones(phrases):
    succeeds(
        "train", phrases, *FULL, "--spatial", "--learning-rate", 0.01, "--epochs", 15, "-o", "run"
    )
    path = Path(shutil.copytree(phrases, "store"), "validation/annotations.json")
    dataset = ycbb.load(path)

    def accuracy(labels):
        ycbb.save(dataset.replace(tracks=dataset.tracks.replace(label=labels)), path)
        succeeds("predict", "store", "--model", "run", "-o", "p.json")
        return ycbb.score(path, "p.json").micro_box_accuracy

    labels = dataset.tracks.label
    assert accuracy(labels) > 0.7
    assert "shiny" not in read_json("run/settings.json")["words"]
    assert accuracy("shiny " + labels) > 0.6
    assert accuracy(np.random.default_rng(0).permutation(labels)) < 0.17


def test_the_boxes_of_the_evaluated_split_are_never_trained_on(phrases):
    shutil.copytree(phrases, "store", ignore=shutil.ignore_patterns("training"))
    assert "split that it is evaluated on" in refusal("train", "store", *FULL, "-o", "run")


def test_the_curve(phrases):
    result = as_json("curve", phrases, "--fraction", 0, "--fraction", 0.25, "--epochs", 1)
    rows = read_csv("curve/curve.csv")
    assert [(row["supervision"], row["boxes"]) for row in rows] == [
        ("none", "0"),
        ("semi", "200"),
        ("full", "200"),
    ]
    assert result["oracle"] == pytest.approx(0.9, abs=0.05)
    assert Path("curve/curve.pdf").read_bytes().startswith(b"%PDF")
