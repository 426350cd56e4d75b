from pathlib import Path

import numpy as np
import pytest
import torch

import ycbb
from tests.baselines.packs import CHANNELS, WORDS
from tests.running import ROOT, refusal
from tests.test_docs import blocks
from ycbb.baselines.features.store import Store


class Directions(torch.nn.Module):
    def __init__(self, weights):
        super().__init__()
        self.weights = torch.nn.Parameter(weights)

    def forward(self, features, boxes, words):
        assert 0 < boxes.min() < boxes.max() < 1
        return features @ self.weights[[WORDS[word] for word in words]].T


def accuracy(store, **options):
    predictions = ycbb.predict(store, device="cpu", **options)
    return ycbb.score(store / "validation/annotations.json", predictions).box_accuracy


def test_a_module_predicts_as_it_is(store):
    assert accuracy(store, model=Directions(torch.eye(CHANNELS))) == 1
    assert accuracy(store, model=Directions(-torch.eye(CHANNELS))) == 0


@pytest.mark.parametrize("loss", [None, "full"])
def test_a_module_learns_and_its_run_keeps_the_weights(store, loss):
    torch.manual_seed(0)
    model, fresh = (Directions(torch.randn(8, CHANNELS) / 100) for _ in range(2))
    options = {"learning_rate": 0.02, "batch_size": 16, "epochs": 6, "device": "cpu"}
    run = ycbb.train(store, model=model, out="run", loss=loss, **options)
    assert accuracy(store, model=fresh) < 0.5
    assert accuracy(store, model=model) == run.box_accuracy > 0.8
    assert accuracy(store, model=fresh, weights=run) == run.box_accuracy
    assert "your own Directions" in refusal("predict", store, "--model", "run", "-o", "p.json")


def test_a_module_that_returns_the_wrong_thing_is_told(store):
    model = Directions(torch.full((8, CHANNELS), torch.nan))
    with pytest.raises(ycbb.InputError, match="returned NaN"):
        ycbb.predict(store, model=model)
    model.forward = lambda features, *_: features[..., 0]
    with pytest.raises(ycbb.InputError, match=r"\(frames, proposals, words\)"):
        ycbb.train(store, model=model, out="run")


def test_the_manuals_examples_run(extract):
    Path("a.json").rename("annotations.json")
    Path("c.json").rename("captions.json")
    names = {}
    exec("".join(blocks(ROOT / "docs/own-models.md", "py")), names)
    split = Store(Path("store")).split("validation")
    assert split.array("boxes")[0, -1].tolist() == [360, 202.5, 720, 405]
    trained = ycbb.predict("store", model=names["model"])
    assert names["later"].to_pandas().equals(trained.to_pandas())
    with pytest.raises(ycbb.InputError, match="cannot be mixed"):
        ycbb.extract(
            "videos",
            "annotations.json",
            "store",
            captions="captions.json",
            detector=lambda pictures: names["colour_grid"](pictures),
        )


@pytest.mark.parametrize(
    ("boxes", "features", "message"),
    [
        (np.zeros((0, 4)), np.zeros((0, 3)), "n at least 1"),
        ([[0, 0, 9, 9]], np.ones((2, 3)), r"features of shape \(2, 3\)"),
        ([[0, 0, 9, 9]], [[1e6]], "too large for 16 bits"),
        ([[0, 0, 0.5, 0.5]], [[1]], "in the picture's pixels"),
        ([[50, 50, 9, 9]], [[1]], "inverted"),
    ],
)
def test_a_detector_that_gives_the_wrong_thing_is_told(extract, boxes, features, message):
    with pytest.raises(ycbb.InputError, match=message):
        ycbb.extract(
            "videos", "c.json", "store", detector=lambda given: [(boxes, features)] * len(given)
        )
    assert not Path("store").exists()
