"""Decoding and resizing alone, from generated 720p video, as workers are added."""

import hashlib
import json
import os
import shutil
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import av
import numpy as np
import torch
from PIL import Image

import ycbb
from benchmarks.measuring import Context, Row
from ycbb.baselines.features.extraction import batches
from ycbb.baselines.features.proposers import Proposer
from ycbb.baselines.features.store import RELEASED, Manifest, Store, consecutive_index
from ycbb.baselines.hardware import Hardware
from ycbb.video.media_folder import MediaFolder
from ycbb.video.sampling import FrameSource

NEEDS_DATA = False
_ROUNDS, _SECONDS = 5, 10


def write_videos(folder: Path, count: int, seconds: int, fps: int = 30) -> Path:
    """Copies of a drifting texture in H.264. Returns captions that cover every second."""
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir()
    noise = np.random.default_rng(0).integers(0, 256, (45, 80, 3), np.uint8)
    texture = np.array(Image.fromarray(noise).resize((1280, 720), Image.Resampling.BICUBIC))
    with av.open(str(folder / "0.mp4"), "w") as container:
        options = {"preset": "superfast"}
        stream = container.add_stream("libx264", rate=fps, width=1280, height=720, options=options)
        for k in range(fps * seconds):
            container.mux(stream.encode(av.VideoFrame.from_ndarray(np.roll(texture, 3 * k, 1))))
        container.mux(stream.encode())
    for k in range(1, count):
        shutil.copy(folder / "0.mp4", folder / f"{k}.mp4")
    steps = {"annotations": [{"id": 0, "segment": [0, seconds], "sentence": "heat the pan"}]}
    path = folder / "captions.json"
    path.write_text(json.dumps({"database": dict.fromkeys(map(str, range(count)), steps)}))
    return path


class _Resizer(Proposer):
    """The work that the default detector leaves to the decoding threads."""

    def prepare(self, picture: Image.Image) -> np.ndarray:
        return np.array(picture.resize((768, 768), Image.Resampling.BICUBIC))

    def propose(self, batch: object) -> dict:
        return {}


def _hashing_rate(threads: int) -> float:
    """Work that shares nothing, so it shows how many cores were really free."""
    blocks, start = [bytes(2**24)] * 32 * threads, time.perf_counter()
    with ThreadPoolExecutor(threads) as pool:
        list(pool.map(hashlib.sha512, blocks))
    return len(blocks) / (time.perf_counter() - start)


def run(context: Context) -> Iterator[Row]:
    counts = [n for n in (1, 2, 4, 8, 16) if n <= (os.cpu_count() or 1)]
    folder = context.work / "decoding"
    dataset = ycbb.load(write_videos(folder, 2 * counts[-1], _SECONDS))
    source = FrameSource(dataset, MediaFolder(folder), threads=1)
    layout = {"validation": (dataset, consecutive_index(source.frame_counts))}
    manifest = Manifest(source=RELEASED, proposals=1, channels=1)
    (split,) = Store(folder / "store").prepare(manifest, layout).values()

    def rate(workers: int) -> float:
        start = time.perf_counter()
        decoded = batches(source, split, _Resizer(), 4, workers, Hardware(torch.device("cpu")))
        return sum(len(batch.rows) for batch in decoded) / (time.perf_counter() - start)

    rounds = [[(rate(n), _hashing_rate(n)) for n in counts] for _ in range(_ROUNDS)]
    (one, alone), *several = np.transpose(rounds, (1, 2, 0))
    for workers, (rates, hashing) in zip(counts[1:], several, strict=True):
        ratios = rates / one
        yield Row(
            f"frames a second with {workers} workers / with one",
            float(np.median(ratios)),
            f"{ratios.min():.2f} to {ratios.max():.2f} over {_ROUNDS} rounds; "
            f"{np.median(rates):.1f} against {np.median(one):.1f}; "
            f"hashing gains {np.median(hashing / alone):.2f}",
            at_least=0.7 * workers,
        )
