import shutil
from pathlib import Path

import numpy as np
import pytest
import torch

import ycbb
from benchmarks import gpu
from benchmarks.measuring import Context
from tests.builders import read_csv, read_json, write
from tests.running import as_json, on_two_ranks, process, refusal, succeeds
from ycbb.baselines.features.store import Store
from ycbb.baselines.hardware import Hardware
from ycbb.baselines.models.settings import TRAINED_MODELS, Settings, settings_for
from ycbb.baselines.training.trainer import Trainer
from ycbb.core.vocabulary import load_vocabulary

CPU = Hardware(torch.device("cpu"))


def train(store, out, *options, model="full", epochs=3):
    return as_json(
        "train", store, "--model", model, "--epochs", epochs, "-o", out, "--device", "cpu", *options
    )


def weights(run):
    return Path(run, "weights.safetensors").read_bytes()


def trainer(store, model="full", **options):
    return Trainer(Store(store), settings_for(model, **options), load_vocabulary(), CPU)


@pytest.mark.parametrize("model", TRAINED_MODELS)
def test_each_model_learns_and_logs_the_accuracy_that_score_gives(store, model):
    result = train(
        store, "run", "--learning-rate", 0.003, "--batch-size", 8, model=model, epochs=12
    )
    succeeds("predict", store, "--model", "run", "--device", "cpu", "-o", "p.json")
    score = ycbb.score(store / "validation/annotations.json", "p.json", protocol="official")
    assert score.box_accuracy == result["box_accuracy"] > 0.8
    metrics = read_csv("run/metrics.csv")
    assert len(metrics) == 12
    assert result["kept_epoch"] == 1 + np.argmin([float(row["validation_loss"]) for row in metrics])
    assert Path("run/metrics.png").read_bytes().startswith(b"\x89PNG")


def test_the_paper_recipe_is_the_released_codes():
    settings = settings_for("full", "paper").model_dump()
    released = {
        "epochs": 30,
        "batch_size": 1,
        "optimiser": "sgd",
        "learning_rate": 0.05,
        "momentum": 0.9,
        "weight_decay": 1e-4,
        "clip_norm": 1,
        "margin": 0.1,
        "loss_factor": 0.9,
        "frames": 5,
        "embedding_size": 128,
        "dropout": 0.2,
        "attention_heads": 4,
    }
    assert {key: settings[key] for key in released} == released


def test_every_setting_is_an_option():
    text = succeeds("train", "--help")
    assert [
        name for name in Settings.model_fields if f"--{name.replace('_', '-')}" not in text
    ] == []


def test_a_seed_decides_the_weights(store):
    for out, seed in (("a", 1), ("b", 1), ("c", 2)):
        train(store, out, "--seed", seed)
    assert weights("a") == weights("b") != weights("c")
    assert read_json("a/settings.json")["settings"]["seed"] == 1


def test_a_killed_run_resumes_to_the_same_result(store):
    options = "--patience", 0, "--learning-rate", 0.1
    prelude = (
        "import os, itertools; calls = itertools.count();"
        "os.fsync = lambda _: next(calls) == 8 and os.kill(os.getpid(), 9)"
    )
    command = "train", store, "--model", "full", "--epochs", 8, "--device", "cpu", "-o", "killed"
    assert process(*command, *options, prelude=prelude).returncode == -9
    assert "of 8" in as_json("predict", store, "--model", "killed", "-o", "p.json")["warnings"][0]
    resumed, whole = (train(store, out, *options, epochs=8) for out in ("killed", "whole"))
    assert 0 < resumed["resumed_after"] < 8
    assert weights("killed") == weights("whole")
    for key in ("loss", "learning_rate"):
        assert [row[key] for row in resumed["metrics"]] == [row[key] for row in whole["metrics"]]
    assert "differs in seed" in refusal(*command, *options, "--seed", 5)


@pytest.mark.parametrize("model", ["full", "grounder"])
def test_the_reference_boxes_change_only_the_logged_accuracy(store, model):
    path = Path(shutil.copytree(store, "scrambled"), "validation/annotations.json")
    dataset, rng = ycbb.load(path), np.random.default_rng(0)
    hidden = rng.random(len(dataset.boxes)) < 0.5
    boxes = dataset.boxes.replace(xyxy=rng.permutation(dataset.boxes.xyxy), outside=hidden)
    ycbb.save(dataset.replace(boxes=boxes), path)
    honest, scrambled = (
        train(source, out, "--learning-rate", 0.02, model=model, epochs=5)
        for source, out in ((store, "a"), ("scrambled", "b"))
    )
    assert honest["box_accuracy"] != scrambled["box_accuracy"]
    assert (honest["kept_epoch"], weights("a")) == (scrambled["kept_epoch"], weights("b"))
    for source, out in ((store, "a.json"), ("scrambled", "b.json")):
        succeeds("predict", source, "--model", "a", "-o", out)
    assert read_json("a.json") == read_json("b.json")


def test_two_ranks_learn_what_one_does_with_twice_the_batch(store):
    # With 60 frames of each short segment, nothing is left to chance.
    options = "--recipe", "paper", "--dropout", 0, "--attention-dropout", 0, "--frames", 60
    command = "train", store, "--model", "full", "--epochs", 2, "--device", "cpu", *options
    two = on_two_ranks(*command, "--batch-size", 8, "-o", "two")
    one = as_json(*command, "--batch-size", 16, "-o", "one")
    assert read_json("two/settings.json")["ranks"] == 2
    for key in ("loss", "validation_loss"):
        expected = [row[key] for row in one["metrics"]]
        assert [row[key] for row in two["metrics"]] == pytest.approx(expected, abs=1e-5)


def test_a_frame_comes_from_each_fifth_and_a_negative_shares_no_class(store):
    run = trainer(store, recipe="paper")
    first, count = Store(store).split("training").index.T
    seen = []
    for step in run.plan(1):
        words, is_negative = step.inputs
        assert set(words[0].tolist()) & set(words[1].tolist()) <= {run.model.padding}
        assert is_negative.tolist() == [[False, True]]
        seen.append(segment := np.searchsorted(first, int(step.rows[0, 0]), "right") - 1)
        frames, fifths = step.rows[0].numpy() - first[segment], np.arange(6) * count[segment] / 5
        assert ((frames >= np.floor(fifths[:-1])) & (frames < fifths[1:])).all()
    assert sorted(seen) == list(range(96))


def test_training_with_no_possible_negative_stops(store):
    one_class = write("classes.txt", "pan")
    message = refusal("train", store, "--model", "dvsa", "--vocabulary", one_class, "-o", "run")
    assert "no negative" in message


def test_an_option_with_no_effect_is_refused(store):
    assert "no effect" in refusal("train", store, "--model", "dvsa", "--spatial", "-o", "run")


def test_streamed_features_give_the_same_weights(store):
    for out, stream in (("a", False), ("b", True)):
        settings = settings_for("full", epochs=2)
        Trainer(Store(store), settings, load_vocabulary(), CPU, stream=stream).run(Path(out))
    assert weights("a") == weights("b")


def test_a_run_stands_for_its_folder(store):
    notes = []
    with ycbb.following(lambda kind, _: notes.append(kind)):
        run = ycbb.train(store, model="dvsa", out="run", epochs=2, device="cpu")
    score = ycbb.score(store / "validation/annotations.json", ycbb.predict(store, model=run))
    assert score.box_accuracy == pytest.approx(run.box_accuracy, abs=1e-3)
    assert (notes, run.to_pandas().epoch.tolist()) == (["epoch 1", "epoch 2"], [1, 2])


def test_reproduce_on_two_ranks_and_with_no_published_table_on_generated_data(store):
    command = "reproduce", store, "--seeds", 2, "--epochs", 1, "--device", "cpu"
    rows = on_two_ranks(*command)["rows"]
    alone = train(store, "alone", "--seed", 1, model="dvsa", epochs=1)
    assert weights("alone") == weights("reproduce/runs/dvsa-seed1")
    assert rows[2]["seeds"][1] == alone["box_accuracy"]
    assert [row["model"] for row in rows] == ["random", *TRAINED_MODELS, "oracle"]
    assert (rows[-1]["mean"], rows[0]["std"] > 0) == (1, True)
    text = succeeds(*command)
    assert all(f"{row['mean']:.2%}" in text for row in rows)
    assert "generated" in text
    assert "30.31" not in text
    manifest = Path(shutil.copytree(store, "official"), "manifest.json")
    write(manifest, read_json(manifest) | {"is_official": True})
    assert "30.31%" in succeeds("reproduce", "official", *command[2:])


def test_the_gpu_benchmark_runs_on_a_cpu():
    context = Context(Path(), Path(), None)
    rows = list(gpu.run(context, "cpu", {"training": 2, "validation": 1}, epochs=1))
    assert [row.name for row in rows[:2] if row.meets_target] == [
        f"{model}: largest difference from the CPU" for model in ("full", "grounder")
    ]
