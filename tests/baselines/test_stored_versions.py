"""Stores and runs of version 2 open in every later release. Never regenerate these fixtures."""

import safetensors.torch

import ycbb
from tests.running import DATA
from ycbb.baselines.features.store import Store
from ycbb.baselines.training.runs import WEIGHTS, open_run

STORED = DATA / "released/2"


def test_a_store_with_the_quick_setting():
    manifest = Store(STORED / "store").manifest
    assert (manifest.precision, manifest.resolution) == ("int8", 96)
    now = ycbb.predict(STORED / "store", model="oracle").dataset
    assert (
        now.boxes.xyxy.tolist() == ycbb.load(STORED / "predictions-oracle.json").boxes.xyxy.tolist()
    )


def test_a_run_that_started_from_text():
    model, record = open_run(STORED / "run-text")
    assert (record.settings.init, record.words) == ("text", ["pan", "egg"])
    assert model.moves.equal(safetensors.torch.load_file(STORED / "run-text" / WEIGHTS)["moves"])
