import subprocess
import sys
from itertools import pairwise, product
from pathlib import Path

import numpy as np
import pytest
import torch

import ycbb
from tests.baselines.packs import CHANNELS, WORDS
from tests.builders import HERE, captions, layout, read, rows_of, write
from tests.running import as_json, refusal, succeeds
from ycbb.baselines.features.phrases import resolved_names
from ycbb.baselines.features.queries import Queries, without_answers
from ycbb.baselines.features.store import Store
from ycbb.baselines.predicting.proposal_choice import distinct_boxes, smoothest_paths
from ycbb.core.geometry import iou
from ycbb.core.vocabulary import load_vocabulary


def accuracy(store, model):
    succeeds("predict", store, "--model", model, "-o", "p.json")
    score = ycbb.score(Path(store, "validation/annotations.json"), "p.json", protocol="official")
    assert score.coverage == 1
    return score.box_accuracy


def test_named_baselines(store):
    assert accuracy(store, "oracle") == 1
    assert 0.02 < accuracy(store, "random") < 0.3


@pytest.mark.parametrize(
    ("model", "corners"), [("centre", (180, 100, 540, 300)), ("whole-frame", (0, 0, 720, 400))]
)
def test_fixed_boxes_need_only_the_annotations(model, corners):
    path = write("a.json", layout({"a": {0: [("pan", [{}])]}}, (720, 400)))
    succeeds("predict", path, "--model", model, "-o", "p.json")
    assert rows_of(ycbb.load("p.json")) == [("pan", 0, *corners)]


def test_the_test_split_gives_a_complete_submission(store, pack):
    command = "predict", store, "--split", "test", "-o", "p.json", "--model"
    assert "no boxes" in refusal(*command, "oracle")
    succeeds(*command, "random")
    public = pack / "annotations/yc2_bb_public_test_annotations.json"
    assert as_json("submit", "p.json", "--reference", public, "-o", "s.zip")["missing"] == []


def test_the_released_checkpoint_has_its_words_in_class_file_order(store):
    words = torch.zeros(68, CHANNELS)
    for word, channel in WORDS.items():
        words[load_vocabulary().names.index(word), channel] = 1
    state = {
        "module.feat_enc.0.weight": torch.eye(CHANNELS),
        "module.feat_enc.0.bias": torch.zeros(CHANNELS),
        "module.obj_emb.weight": words,
    }
    torch.save(state, "model.pth")
    assert accuracy(store, "model.pth") == 1


def test_the_generated_packs_checkpoint(shared):
    subprocess.run(
        [sys.executable, shared / "tools/make_feature_pack.py", "pack", "--train", "2"], check=True
    )
    succeeds("import-features", "pack", "-o", "store")
    assert accuracy("store", "pack/checkpoint.pth") == pytest.approx(0.5856, abs=0.001)


@pytest.fixture
def scored(store):
    queries = Queries.of(Store(store).split("validation"), load_vocabulary())
    return queries, np.random.default_rng(0).normal(size=(len(queries.row), 3))


def test_smoothing_finds_the_best_of_all_paths(scored):
    queries, scores = scored
    chosen = smoothest_paths(queries, scores)
    assert (chosen != scores.argmax(1)).any()
    for track in range(6):
        slots = np.flatnonzero(queries.track == track)
        boxes = queries.proposals(slots)
        values = {
            path: scores[slots, path].sum()
            + sum(iou(a, b) for a, b in pairwise(boxes[range(len(slots)), path]))
            for path in product(range(3), repeat=len(slots))
        }
        assert tuple(chosen[slots]) == max(values, key=values.get)


def test_the_sentence_constraint_gives_no_box_twice(scored):
    queries, scores = scored
    segment = queries.dataset.track_segment[queries.track]

    def repeats(choice):
        return len(choice) - len(set(zip(segment, queries.frame, choice, strict=True)))

    assert repeats(scores.argmax(1)) > 0
    assert repeats(distinct_boxes(queries, scores)) == 0


def test_a_referring_word_takes_an_object_named_before_it():
    sentences = "put the chicken in a bowl and cover it", "cut the tomatoes", "add them to the pan"
    steps = read(captions({"a": [(0, 1, text) for text in sentences], "b": [(0, 1, "stir it")]}))
    asked = without_answers(steps, load_vocabulary(), np.ones(4, int))
    names = resolved_names(asked, load_vocabulary())
    assert names == ["chicken", "bowl", "chicken", "tomato", "tomato", "pan", "food"]
    labels_only = read(layout({"a": {0: [("eggs", [HERE]), ("them", [HERE])]}}))
    assert resolved_names(labels_only, load_vocabulary()) == ["egg", "egg"]
