import numpy as np
import pytest
import torch

import ycbb
from tests.builders import captions, read
from tests.running import as_json, refusal, succeeds
from ycbb.baselines.features.detectors.base import load_detector, logits
from ycbb.baselines.features.phrases import phrases_of
from ycbb.baselines.features.queries import without_answers
from ycbb.baselines.features.store import Store
from ycbb.baselines.hardware import Hardware
from ycbb.baselines.models.settings import TRAINED_MODELS
from ycbb.baselines.models.text_match import consensus, layout_prior
from ycbb.core.vocabulary import load_vocabulary


@pytest.mark.parametrize(
    ("sentence", "phrases"),
    [
        ("pour the Olive  Oil into a non-stick pan", ["olive oil", "non-stick pan"]),
        ("fry onions and then drain noodles", ["onions", "noodles"]),
        ("mix salt pepper and parsley, garlic", ["salt", "pepper", "garlic"]),
        ("add soy sauce and 2 eggs to hot sauce", ["soy sauce", "eggs", "hot sauce"]),
        ("slice the green onion and fry it", ["green onion", "green onion"]),
    ],
)
def test_a_phrase_has_its_describing_word_but_no_verb_or_neighbour(sentence, phrases):
    asked = without_answers(read(captions({"a": [(0, 1, sentence)]})), load_vocabulary(), [1])
    assert phrases_of(asked, load_vocabulary()) == phrases


def test_near_copies_outvote_a_lone_box_that_is_a_little_better():
    boxes = np.array([[[0, 0, 9, 9], [20, 20, 40, 40], [21, 20, 40, 40], [20, 21, 40, 40]]] * 2)
    agreed = consensus(boxes, np.array([[-1, -1.2, -1.2, -1.2], [-1, -3, -3, -3]]))
    assert (agreed.argmax(1).tolist(), agreed.max(1).tolist()) == ([1, 0], [-1, -1])


def test_the_prior_prefers_the_large_and_the_central():
    boxes = [[0.2, 0.2, 0.8, 0.8], [0.4, 0.4, 0.6, 0.6], [0, 0, 0.2, 0.2], [0, 0, 0, 0]]
    prior = layout_prior(torch.tensor(boxes))
    assert prior.isfinite().all() and (prior.diff() < 0).all()


def test_the_plain_rule_is_the_best_box_for_one_prompt(extract, tiny, tmp_path):
    succeeds(*extract, "-o", "store")
    split = Store(tmp_path / "store").split("validation")
    arrays = (torch.tensor(split.array(name)).float() for name in ("features", "calibration"))
    with torch.no_grad():
        texts = load_detector(str(tiny), Hardware(torch.device("cpu"))).embed(["pan", "egg", "oil"])
    best = logits(*arrays, texts)[range(15), :, np.arange(15) // 5].argmax(1)
    plain, ours = (
        ycbb.predict("store", model=name).dataset.boxes.xyxy
        for name in ("zero-shot-plain", "zero-shot")
    )
    assert plain.tolist() == split.array("boxes")[range(15), best].tolist() != ours.tolist()


@pytest.mark.parametrize("model", TRAINED_MODELS)
def test_a_model_from_text_starts_as_zero_shot_and_then_moves(extract, model):
    succeeds(*extract, "-o", "store")
    options = {"min_word_count": 1} if model == "grounder" else {}
    zero_shot = ycbb.predict("store", model="zero-shot").dataset.boxes
    for out, rate in (("still", 0), ("moved", 0.05)):
        ycbb.train(
            "store", model=model, out=out, init="text", learning_rate=rate, epochs=1, **options
        )
    still, moved = (ycbb.predict("store", model=out).dataset.boxes for out in ("still", "moved"))
    assert still.xyxy.tolist() == zero_shot.xyxy.tolist()
    assert still.score.tolist() == zero_shot.score.tolist() != moved.score.tolist()


def test_a_model_from_text_logs_the_accuracy_that_score_gives(extract):
    succeeds(*extract, "-o", "store")
    truth = ycbb.predict("store", model="zero-shot").dataset
    path = "store/validation/annotations.json"
    reference = ycbb.load(path)
    ycbb.save(reference.replace(boxes=reference.boxes.replace(xyxy=truth.boxes.xyxy)), path)
    options = "--init", "text", "--learning-rate", 0, "--epochs", 1, "-o", "run"
    assert as_json("train", "store", "--model", "dvsa", *options)["box_accuracy"] == 1


def test_features_with_no_text_tower_cannot_start_from_text(store):
    message = refusal("train", store, "--model", "dvsa", "--init", "text", "-o", "run")
    assert "no detector with a text tower" in message
