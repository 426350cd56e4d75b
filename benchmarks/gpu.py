"""On a GPU: thirty epochs at full size, extraction from 720p video, and agreement with the CPU."""

import shutil
import time
from collections.abc import Iterator

import numpy as np
import torch
from PIL import Image

import ycbb
from benchmarks import tracking
from benchmarks.decoding import write_videos
from benchmarks.measuring import Context, Row
from ycbb.baselines.features.store import RELEASED, Manifest, Store, consecutive_index
from ycbb.baselines.hardware import Hardware
from ycbb.baselines.models.settings import settings_for
from ycbb.baselines.training.trainer import Trainer
from ycbb.core.vocabulary import load_vocabulary
from ycbb.sample.scenes import generated_reference

NEEDS_DATA = False
_VIDEOS = {"training": 1148, "validation": 370}
"""Of eight segments each: 9,184 and 2,960."""


def noise_store(store: Store, videos: dict[str, int]) -> Store:
    datasets = {
        name: generated_reference(count, seed=count, steps=8, seconds=(4, 41))
        for name, count in videos.items()
    }
    layouts = {
        name: (each, consecutive_index(each.segments.frames)) for name, each in datasets.items()
    }
    rng = np.random.default_rng(0)
    features = rng.random((1024, 20, 2048), np.float32).astype(np.float16)
    corners = rng.uniform(0, 200, (1024, 20, 2))
    for split in store.prepare(
        Manifest(source=RELEASED, proposals=20, channels=2048), layouts
    ).values():
        pending = np.flatnonzero(~split.ready)
        for rows in (pending[k : k + 1024] for k in range(0, len(pending), 1024)):
            split.write(
                rows,
                {
                    "features": features[: len(rows)],
                    "boxes": np.dstack([corners, corners + 150])[: len(rows)],
                },
            )
        split.finish()
    return store


def disagreement(store: Store, device: torch.device, model: str) -> float:
    """The largest difference between a CPU's and the device's loss and gradients on one step."""
    settings = settings_for(model, precision="float32")
    trainer = Trainer(store, settings, load_vocabulary(), Hardware(torch.device("cpu")))
    step = trainer.plan(1)[0]
    features, results = next(trainer.bank.fetch([step.rows], torch.float32)), []
    for place in (torch.device("cpu"), device):
        # cuDNN's LSTM has gradients only in training mode, so just the dropout is switched off.
        network = trainer.model.to(place).train(model == "grounder")
        with torch.backends.cudnn.flags(enabled=True, allow_tf32=False):
            loss = network(
                features.to(place),
                *(None if each is None else each.to(place) for each in step.arguments()),
            )
            gradients = torch.autograd.grad(loss, list(network.parameters()))
        results.append(
            torch.cat([loss.detach().view(1), *(each.flatten() for each in gradients)]).cpu()
        )
    return float((results[0] - results[1]).abs().max())


def _paper_rows(context: Context, store: Store, hardware: Hardware) -> Iterator[Row]:
    """One segment to a step, launched kernel by kernel and as one graph."""
    settings = settings_for("full", "paper", epochs=1, dropout=0, attention_dropout=0)
    epochs = []
    for compiled in (False, True):
        shutil.rmtree(context.work / "run", ignore_errors=True)
        trainer = Trainer(store, settings, load_vocabulary(), hardware, compiled=compiled)
        epochs += trainer.run(context.work / "run").metrics
    plain, graph = epochs
    detail = f"{graph['seconds']} against {plain['seconds']} s an epoch"
    yield Row("paper recipe: speed as one graph", plain["seconds"] / graph["seconds"], detail)
    gap = abs(graph["loss"] - plain["loss"])
    yield Row("paper recipe: difference in the loss as one graph", gap, at_most=1e-2)


def extraction_rate(context: Context, videos: int, seconds: int, **options: object) -> Row:
    """The difference between many videos and one leaves out start-up."""
    folder, marks = context.work / "gpu-videos", []
    for count in (1, 1, videos + 1):
        captions, start = write_videos(folder, count, seconds), time.perf_counter()
        frames = ycbb.extract(folder, captions, folder / "store", **options).frames
        marks.append(np.array([frames, time.perf_counter() - start]))
    frames, taken = marks[2] - marks[1]
    return Row("extraction: frames a second", frames / taken, f"{frames:.0f} frames", at_least=300)


def run(
    context: Context, device: str = "cuda", videos: dict[str, int] = _VIDEOS, epochs: int = 30
) -> Iterator[Row]:
    if device == "cuda" and not torch.cuda.is_available():
        print("  skipped: there is no GPU")
        return
    store = noise_store(Store(context.work / "gpu-store"), videos)
    hardware = Hardware(torch.device(device))
    for model in ("full", "grounder"):
        yield Row(
            f"{model}: largest difference from the CPU",
            disagreement(store, hardware.device, model),
            at_most=1e-3,
        )
    variants = {"resident": {}, "streamed": {"stream": True}} | (
        {"compiled": {"compiled": True}} if hardware.is_cuda else {}
    )
    for name, options in variants.items():
        shutil.rmtree(context.work / "run", ignore_errors=True)
        start = time.perf_counter()
        Trainer(
            store, settings_for("full", epochs=epochs), load_vocabulary(), hardware, **options
        ).run(context.work / "run")
        detail = torch.cuda.get_device_name() if hardware.is_cuda else device
        yield Row(
            f"{epochs} epochs, {name}: seconds",
            time.perf_counter() - start,
            detail,
            60 if name == "resident" else None,
        )
    if hardware.is_cuda:
        yield from _paper_rows(context, store, hardware)
    if hardware.is_cuda and videos == _VIDEOS:
        yield extraction_rate(context, 128, 64, device=device)
        noise = np.random.default_rng(0).integers(0, 256, (64, 405, 720, 3), np.uint8)
        pictures = list(map(Image.fromarray, noise))
        yield tracking.speed(pictures, np.array([0.2, 0.2, 0.6, 0.7]), hardware.device)
