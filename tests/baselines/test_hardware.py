"""The GPU's paths, as far as two CPU processes and a stand-in for CUDA can show them."""

import subprocess
import sys
import threading
from contextlib import nullcontext
from pathlib import Path
from types import SimpleNamespace

import pytest
import torch
from torch.distributed.run import get_args_parser

from tests.builders import read_json
from tests.cli.test_contract import options
from tests.running import as_json, on_two_ranks, run, succeeds
from ycbb.baselines.features import feature_bank
from ycbb.baselines.features.detectors.owl import OwlVit
from ycbb.baselines.features.prefetch import consume_behind, interleaved
from ycbb.baselines.features.store import Store
from ycbb.baselines.hardware import Hardware, backend_for, hardware
from ycbb.baselines.models.settings import settings_for
from ycbb.baselines.training.trainer import Trainer
from ycbb.core.errors import InputError
from ycbb.core.vocabulary import load_vocabulary

CPU = torch.device("cpu")


def test_two_ranks_predict_what_one_does(store):
    succeeds("train", store, "--model", "dvsa", "--epochs", 1, "--device", "cpu", "-o", "run")
    command = "predict", store, "--model", "run", "--device", "cpu", "-o"
    assert on_two_ranks(*command, "two.json") == as_json(*command, "one.json")
    assert read_json("two.json") == read_json("one.json")


@pytest.mark.parametrize("command", ["extract", "train", "predict", "reproduce", "curve"])
def test_torchrun_takes_no_option_for_the_start_of_one_of_its_own(command):
    flags = options()[command].split()
    parsed = get_args_parser().parse_args(["-m", "ycbb", command, *flags])
    assert parsed.training_script_args == [command, *flags]


def test_a_world_size_alone_joins_no_group(store, monkeypatch):
    monkeypatch.setenv("WORLD_SIZE", "2")
    monkeypatch.setattr(torch.distributed, "init_process_group", None)
    succeeds("train", store, "--model", "dvsa", "--epochs", 1, "-o", "run")
    monkeypatch.setenv("RANK", "0")
    monkeypatch.setenv("MASTER_ADDR", "127.0.0.1")
    assert as_json("predict", store, "--model", "run", "-o", "p.json")["boxes"] > 0


@pytest.mark.parametrize(
    ("device", "env", "outcome"),
    [
        ("cuda", {"LOCAL_RANK": "1"}, 1),
        ("cuda", {"RANK": "3"}, 1),
        ("cuda:1", {}, 1),
        ("cuda", {"LOCAL_RANK": "2"}, "one process for each GPU"),
    ],
)
def test_each_rank_has_a_gpu_of_its_own(device, env, outcome, monkeypatch):
    chosen = []
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 2)
    monkeypatch.setattr(torch.cuda, "device", lambda own: nullcontext(chosen.append(own.index)))
    for name, value in env.items():
        monkeypatch.setenv(name, value)
    if isinstance(outcome, str):
        with pytest.raises(InputError, match=outcome), hardware(device):
            pass
    else:
        with hardware(device) as machine:
            assert chosen == [machine.device.index] == [outcome]


def test_the_users_current_gpu_is_taken_and_never_set(monkeypatch):
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 2)
    monkeypatch.setattr(torch.cuda, "is_initialized", lambda: True)
    monkeypatch.setattr(torch.cuda, "current_device", lambda: 1)
    monkeypatch.setattr(torch.cuda, "device", nullcontext)
    monkeypatch.setattr(torch.cuda, "set_device", pytest.fail)
    with hardware("cuda") as machine:
        assert machine.device.index == 1


@pytest.mark.newest
def test_the_newer_setting_of_precision_returns_and_still_works():
    program = """
import torch
from ycbb.baselines.hardware import hardware
own = torch.backends.cuda.matmul, torch.backends.cudnn.conv, torch.backends.mkldnn.matmul
torch.backends.fp32_precision = "tf32"
with hardware("cpu"):
    print({each.fp32_precision for each in own})
print({each.fp32_precision for each in own})
torch.backends.fp32_precision = "ieee"
print({each.fp32_precision for each in own})
"""
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert done.stdout.split() == ["{'ieee'}", "{'tf32'}", "{'ieee'}"], done.stderr


def test_ranks_that_name_one_gpu_are_refused(monkeypatch):
    def gather_from_a_rank_on_the_first_gpu(values, own):
        values[0] = (*own[:-1], 0)

    monkeypatch.setattr(torch.distributed, "all_gather_object", gather_from_a_rank_on_the_first_gpu)
    Hardware(torch.device("cuda:1"), 1, 2).require_own_gpu()
    with pytest.raises(InputError, match="would share cuda:0"):
        Hardware(torch.device("cuda:0"), 1, 2).require_own_gpu()


def test_only_the_first_rank_loads_the_validation_features(store, monkeypatch):
    loaded = []
    monkeypatch.setattr(
        "ycbb.baselines.training.trainer.FeatureBank",
        lambda split, *_, **__: loaded.append(split.name),
    )
    monkeypatch.setattr(torch.nn.parallel, "DistributedDataParallel", lambda model: model)
    for rank in (0, 1):
        Trainer(Store(store), settings_for("dvsa"), load_vocabulary(), Hardware(CPU, rank, 2))
    assert loaded == ["training", "validation", "training"]


def failing(error):
    def fail(*_, **__):
        raise error

    return fail


@pytest.mark.parametrize(
    "error",
    [
        torch.OutOfMemoryError("CUDA out of memory. Tried to allocate 2.00 GiB"),
        RuntimeError("CUDA error: CUBLAS_STATUS_ALLOC_FAILED when calling `cublasCreate(handle)`"),
    ],
)
def test_a_full_gpu_gets_a_remedy(error, store, extract, monkeypatch):
    monkeypatch.setattr(Trainer, "learn", failing(error))
    monkeypatch.setattr(OwlVit, "detect", failing(error))
    for command in (extract, ("train", store, "--model", "full")):
        result = run(*command, "-o", command[0])
        assert result.code == 2
        for words in ("the GPU ran out of memory", "lower --batch-size", "--device cpu"):
            assert words in result.err


def test_a_full_machine_is_told_apart_and_other_faults_are_not_hidden():
    with pytest.raises(InputError, match="this machine ran out"), hardware("cpu"):
        torch.empty(2**60, dtype=torch.uint8)
    with pytest.raises(RuntimeError, match="size"), hardware("cpu"):
        torch.ones(2) + torch.ones(3)


@pytest.mark.parametrize(("quota", "fits"), [(50, False), (150, False), (200, True)])
def test_features_are_uploaded_only_if_the_allocator_grants_them_and_the_spare(
    quota, fits, monkeypatch
):
    features, granted, empty = torch.arange(100, dtype=torch.uint8), [], torch.empty

    def within_quota(*shape, **options):
        granted.append(empty(*shape, **options))
        if sum(each.nbytes for each in granted) > quota:
            raise torch.OutOfMemoryError
        return granted[-1]

    monkeypatch.setattr(feature_bank, "_SPARE_GPU_BYTES", 100)
    monkeypatch.setattr(torch, "empty", within_quota)
    resident = feature_bank._uploaded(features, CPU)
    assert resident.equal(features) if fits else resident is None


def test_a_step_replayed_on_fixed_tensors_learns_the_same(store):
    captures = []
    graphs = SimpleNamespace(
        warm_up=lambda work: work(), capture=lambda work: captures.append(work) or work
    )
    for out, own in (("plain", None), ("replayed", graphs)):
        settings = settings_for("full", "paper", epochs=2, batch_size=12)
        trainer = Trainer(Store(store), settings, load_vocabulary(), Hardware(CPU))
        trainer.graphs = own
        trainer.run(Path(out))
    plain, replayed = (
        Path(out, "weights.safetensors").read_bytes() for out in ("plain", "replayed")
    )
    assert (len(captures), replayed) == (2, plain)


def test_workers_run_at_the_same_time_and_keep_each_sources_order():
    meeting = threading.Barrier(3, timeout=20)

    def source(name):
        meeting.wait()
        yield from ((name, k) for k in range(4))

    items = list(interleaved(map(source, "abcdef"), 3))
    assert sorted(items, key=lambda item: item[0]) == [(n, k) for n in "abcdef" for k in range(4)]


def test_a_slow_disk_does_not_hold_up_the_next_batch():
    made_both, written = threading.Event(), []

    def items():
        yield from (1, 2)
        made_both.set()

    consume_behind(items(), lambda item: written.append((item, made_both.wait(20))))
    assert written == [(1, True), (2, True)]


def test_float32_is_never_tf32_and_the_users_setting_returns():
    assert torch.backends.cudnn.allow_tf32
    with hardware("cpu"):
        assert not torch.backends.cudnn.allow_tf32 and not torch.backends.cuda.matmul.allow_tf32
    assert torch.backends.cudnn.allow_tf32


@pytest.mark.parametrize(("has_nccl", "backend"), [(True, "cpu:gloo,cuda:nccl"), (False, "gloo")])
def test_a_gpu_uses_nccl_only_where_it_is_built_in(monkeypatch, has_nccl, backend):
    monkeypatch.setattr(torch.distributed, "is_nccl_available", lambda: has_nccl)
    assert backend_for(torch.device("cuda")) == backend
    assert backend_for(torch.device("cpu")) == "gloo"
