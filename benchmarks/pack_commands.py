"""The commands that import a generated feature pack and train on it, ours and the peer's."""

import shlex
import shutil
import sys
from pathlib import Path
from typing import Any

from benchmarks.measuring import YCBB, Context, process_costs

# Stands in for the released code where --peer is not given; it is faster, since it does not learn.
_TWO_FILES_A_STEP = """
import pathlib, random, sys, torch
files = sorted(pathlib.Path(sys.argv[1]).glob("roi_pooled_feat/*/*.pth"))
for _ in range(int(sys.argv[2]) * len(files)):
    for file in random.sample(files, 2):
        torch.load(file, weights_only=True).permute(2, 0, 1).contiguous()
"""


def peer_name(context: Context) -> str:
    return "the released code" if context.peer else "loading two files a step"


def peer_command(context: Context, pack: Path, epochs: int) -> list[Any]:
    if context.peer is None:
        return [sys.executable, "-c", _TWO_FILES_A_STEP, pack, epochs]
    return [word.format(pack=pack, epochs=epochs) for word in shlex.split(context.peer)]


def train_arguments(context: Context, store: Path, *options: object) -> list[Any]:
    shutil.rmtree(context.work / "run", ignore_errors=True)
    return ["train", store, "--device", "cpu", "-o", context.work / "run", *options]


def imported(pack: Path) -> tuple[Path, float]:
    """A fresh store, and the peak MiB that importing it took."""
    shutil.rmtree(pack / "store", ignore_errors=True)
    (cost,) = process_costs([*YCBB, "import-features", pack, "-o", pack / "store"])
    return pack / "store", cost.mib
