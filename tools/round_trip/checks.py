"""Running the manual's commands, and saying what held."""

import json
import re
import shlex
import subprocess
import sys
from pathlib import Path
from typing import Any

import numpy as np

from tools.round_trip.scenes import Box
from ycbb import Dataset

ROOT = Path(__file__).resolve().parents[2]
failures: list[str] = []


def check(claim: str, holds: object, detail: object = "") -> None:
    print(f"  {'ok    ' if holds else 'FAILED'} {claim} {detail}", flush=True)
    failures.extend([] if holds else [claim])


def manual(language: str) -> list[str]:
    text = (ROOT / "docs/campaigns.md").read_text("utf-8")
    return re.findall(rf"```{language}\n(.*?)```", text, re.DOTALL)


def run(line: str, codes: tuple[int, ...] = (0,)) -> Any:
    """A line that starts with ycbb. Returns its JSON."""
    command = [sys.executable, "-m", *shlex.split(line), "--json"]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    if done.returncode not in codes:
        raise RuntimeError(f"{line} exited {done.returncode}:\n{done.stderr}{done.stdout[:2000]}")
    return json.loads(done.stdout)


def worst_px(dataset: Dataset, truth: dict[int, dict[str, dict[int, Box]]], where: str) -> float:
    """The furthest corner from the truth, or infinity unless the very same frames have boxes."""
    rows = dataset.to_pandas().query(f"not outside and ({where})")
    found = {(r.segment, r.label, r.frame): (r.xtl, r.ytl, r.xbr, r.ybr) for r in rows.itertuples()}
    meant = {
        (segment, word, frame): box
        for segment, words in truth.items()
        for word, boxes in words.items()
        for frame, box in boxes.items()
    }
    if found.keys() != meant.keys() or len(rows) != len(meant):
        return np.inf
    return max(np.abs(np.subtract(found[key], box)).max() for key, box in meant.items())
