"""What only a real GPU can show. The CPU's results are the known answers."""

from pathlib import Path

import numpy as np
import pytest
import torch

import ycbb
from benchmarks import gpu
from benchmarks.measuring import Context
from tests.baselines.detectors import write_tiny_detector
from tests.builders import HERE, layout, write
from tests.running import as_json, refusal, succeeds
from ycbb.baselines.features.feature_bank import FeatureBank
from ycbb.baselines.features.store import Store
from ycbb.baselines.hardware import Hardware
from ycbb.baselines.models.settings import TRAINED_MODELS, settings_for
from ycbb.baselines.training.trainer import Trainer
from ycbb.core.vocabulary import load_vocabulary

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="there is no GPU")
GPU = "cuda"
CORNERS = "xtl", "ytl", "xbr", "ybr"
QUICK = "--learning-rate", 0.003, "--batch-size", 8


def train(store, out, *options, model="full", epochs=3, device=GPU):
    command = "train", store, "--model", model, "--epochs", epochs, "--device", device
    return as_json(*command, "-o", out, *options)


def losses(result):
    return [row["loss"] for row in result["metrics"]]


def predicted(store, model, device):
    return ycbb.predict(store, model=model, device=device)


@pytest.fixture
def quota():
    """Holds this process to some bytes of the GPU, as a smaller card would."""
    total = torch.cuda.get_device_properties(0).total_memory

    def limit(size):
        torch.cuda.empty_cache()
        torch.cuda.set_per_process_memory_fraction((torch.cuda.memory_reserved() + size) / total)

    yield limit
    torch.cuda.set_per_process_memory_fraction(1.0)


@pytest.mark.parametrize("model", TRAINED_MODELS)
def test_each_model_learns_and_its_run_opens_on_a_cpu(store, model):
    result = train(store, "run", *QUICK, model=model, epochs=12)
    reference = store / "validation/annotations.json"
    here, there = (
        ycbb.score(reference, predicted(store, "run", device)).box_accuracy
        for device in (GPU, "cpu")
    )
    assert result["device"].startswith(GPU)
    assert here == result["box_accuracy"] > 0.8
    assert there == pytest.approx(here, abs=0.02)


@pytest.mark.parametrize("model", ["full", "grounder"])
def test_streaming_and_resuming_change_nothing(store, model):
    whole = train(store, "whole", model=model)
    train(store, "resumed", model=model, epochs=1)
    for other in (
        train(store, "resumed", model=model),
        train(store, "streamed", "--stream", model=model),
    ):
        assert losses(other) == pytest.approx(losses(whole), rel=1e-3)


@pytest.mark.parametrize(("first", "second"), [(GPU, "cpu"), ("cpu", GPU)])
def test_a_run_goes_on_on_the_other_device(store, first, second):
    options = *QUICK, "--precision", "float32"
    train(store, "run", *options, epochs=2, device=first)
    result = train(store, "run", *options, epochs=4, device=second)
    assert result["resumed_after"] == 2
    assert losses(result)[3] < losses(result)[1]


@pytest.mark.parametrize("recipe", ["fast", "paper"])
@pytest.mark.parametrize("model", ["dvsa", "full"])
def test_a_compiled_step_learns_what_a_plain_one_does(store, model, recipe):
    options = "--recipe", recipe, "--dropout", 0, "--precision", "float32", "--batch-size", 4
    options += ("--attention-dropout", 0) * (model == "full")
    plain = train(store, "plain", *options, model=model)
    compiled = train(store, "compiled", *options, "--compile", model=model)
    assert losses(compiled) == pytest.approx(losses(plain), rel=1e-2)


@pytest.mark.parametrize("model", ["full", "grounder"])
def test_an_epoch_never_waits_for_the_gpu(store, model):
    machine = Hardware(torch.device(GPU))
    run = Trainer(Store(store), settings_for(model), load_vocabulary(), machine)
    plan = run.plan(1)
    torch.cuda.set_sync_debug_mode("error")
    try:
        loss = run.learn(plan)
    finally:
        torch.cuda.set_sync_debug_mode("default")
    assert loss.isfinite()


@pytest.mark.parametrize("supervision", ["semi", "full"])
def test_grounder_learns_from_boxes(phrases, supervision):
    options = "--supervision", supervision, "--spatial", "--learning-rate", 0.01
    here, there = (
        train(phrases, device, *options, model="grounder", epochs=15, device=device)
        for device in (GPU, "cpu")
    )
    assert here["box_accuracy"] == pytest.approx(there["box_accuracy"], abs=0.1)


@pytest.mark.parametrize("family", ["OwlViT", "Owlv2"])
def test_extraction_finds_what_the_cpu_finds(extract, family):
    command = *extract[:-1], write_tiny_detector(Path("detector"), family), "--precision", "float32"
    for out, device in (("here", GPU), ("there", "cpu")):
        succeeds(*command, "--device", device, "-o", out)
    here, there = (Store(Path(out)).split("validation") for out in ("here", "there"))
    for name, tolerance in (("boxes", 0.05), ("features", 0.01)):
        assert here.array(name) == pytest.approx(there.array(name), abs=tolerance)
    chosen = [predicted("there", "zero-shot", each).to_pandas().xtl for each in (GPU, "cpu")]
    assert chosen[0].tolist() == chosen[1].tolist()


@pytest.mark.parametrize("model", ["full", "grounder"])
def test_a_model_starts_from_the_detector(extract, model):
    succeeds(*extract, "--device", GPU, "-o", "store")
    options = ("--min-word-count", 1) * (model == "grounder")
    result = train("store", "run", "--init", "text", "--compile", *options, model=model, epochs=5)
    assert np.isfinite(losses(result)).all()
    assert len(predicted("store", "run", GPU).to_pandas()) == 15


def test_ground_finds_what_the_cpu_finds(extract, tiny):
    options = {"detector": str(tiny), "threshold": 0, "track": False, "precision": "float32"}
    here, there = (
        ycbb.ground("videos/a.mp4", "oil the pan", device=device, **options).to_pandas()
        for device in (GPU, "cpu")
    )
    assert here.xbr.to_numpy() == pytest.approx(there.xbr.to_numpy(), abs=1)


def test_tracking_runs_in_both_precisions(extract, tiny_tracker):
    given = write("first.json", layout({"a": {0: [("pan", [HERE])]}}))
    for precision in ("float32", "bfloat16"):
        options = {"tracker": str(tiny_tracker), "precision": precision, "captions": "c.json"}
        found = ycbb.track(given, "videos", device=GPU, **options)
        assert found.tracked + found.outside == 4


def test_features_that_do_not_fit_are_streamed(store, quota):
    split, machine = Store(store).split("training"), Hardware(torch.device(GPU))
    assert not FeatureBank(split, machine).streams
    quota(2**30)
    assert FeatureBank(split, machine).streams
    assert len(losses(train(store, "run"))) == 3


def test_a_full_gpu_gets_a_remedy_and_the_command_can_be_repeated(store, quota):
    quota(2**20)
    command = "train", store, "--model", "full", "--embedding-size", 2048, "--epochs", 1
    assert "the GPU ran out of memory" in refusal(*command, "-o", "run")
    torch.cuda.set_per_process_memory_fraction(1.0)
    succeeds(*command, "-o", "run")


def test_boxes_on_a_gpu_are_scored():
    scorer = ycbb.Scorer(write("a.json", layout({"a": {0: [("pan", [HERE] * 2)]}})))
    found = torch.tensor([[HERE[k] for k in CORNERS], [0, 0, 1, 1]], device=GPU)
    assert scorer.score_boxes(found.bfloat16().requires_grad_()).box_accuracy == 0.5


def test_the_benchmark_at_a_small_size():
    context = Context(Path(), Path(), None)
    rows = list(gpu.run(context, GPU, {"training": 2, "validation": 1}, epochs=1))
    assert [row.name for row in rows if not row.meets_target] == []
