"""The quick settings against a plain float32 loop, on one core and with start-up left out."""

import json
import os
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
import torch
import transformers

from benchmarks.measuring import Context, Row
from ycbb.baselines.features.detectors.base import DEFAULT
from ycbb.baselines.features.proposers import Choice, HubProposer
from ycbb.baselines.hardware import Hardware
from ycbb.core.vocabulary import load_vocabulary
from ycbb.video.images import open_image

NEEDS_DATA = True
_ROUNDS, _BATCH = 4, 4
_SETTINGS = ("float32", 768), ("int8", 768)
_ONLY_AVX2 = {
    "ONEDNN_MAX_CPU_ISA": "AVX2",
    "MKL_ENABLE_INSTRUCTIONS": "AVX2",
    "ATEN_CPU_CAPABILITY": "avx2",
}
Loop = Callable[[list[Path]], object]


def _plain_loop() -> Loop:
    model = transformers.OwlViTForObjectDetection.from_pretrained(DEFAULT).eval()
    processor = transformers.AutoProcessor.from_pretrained(DEFAULT)

    def loop(files: list[Path]) -> None:
        for picture in map(open_image, files):
            inputs = processor(text=[["a photo of a pan"]], images=picture, return_tensors="pt")
            model(**inputs).logits.argmax(1)

    return loop


def _our_loop(precision: str, resolution: int) -> Loop:
    choice, cpu = Choice(None, None, precision, resolution), Hardware(torch.device("cpu"))
    ours = HubProposer(choice, None, load_vocabulary().names, cpu)
    return lambda files: ours.propose(ours.collate([ours.prepare(open_image(f)) for f in files]))


@torch.inference_mode()
def _seconds(folder: Path) -> list[list[float]]:
    """Of processor time for a frame, for each round and loop. The loops take turns."""
    files = (f for f in sorted(folder.glob("*.jpg")) if open_image(f).size == (720, 405))
    loops, rounds = [_plain_loop(), *(_our_loop(*each) for each in _SETTINGS)], []
    for loop in loops:
        loop([next(files)])
    for _ in range(_ROUNDS):
        batch, marks = [next(files) for _ in range(_BATCH)], [time.process_time()]
        for loop in loops:
            loop(batch)
            marks.append(time.process_time())
        rounds.append((np.diff(marks) / _BATCH).tolist())
    return rounds


def run(context: Context) -> Iterator[Row]:
    command = [sys.executable, "-m", __name__, context.data / "stills" / "frames"]
    for processor, limits in (("this processor", {}), ("held to AVX2", _ONLY_AVX2)):
        env = os.environ | limits | {"OMP_NUM_THREADS": "1"}
        plain, *ours = np.array(json.loads(subprocess.check_output(command, env=env))).T
        for (precision, resolution), own in zip(_SETTINGS, ours, strict=True):
            ratios = plain / own
            yield Row(
                f"{processor}: speed of {precision} at {resolution} / the plain loop",
                float(np.median(ratios)),
                f"{ratios.min():.2f} to {ratios.max():.2f} over {_ROUNDS} rounds; "
                f"{np.median(own):.2f} against {np.median(plain):.2f} s a frame",
                at_least=2 if precision == "int8" else None,
            )


if __name__ == "__main__":
    print(json.dumps(_seconds(Path(sys.argv[1]))))
