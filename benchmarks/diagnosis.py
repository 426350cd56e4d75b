"""Mistakes of convention that are named and mended, and false alarms, on the stand-in."""

import re
from collections.abc import Iterator

import numpy as np

import ycbb
from benchmarks.measuring import Context, Row
from ycbb.geometry import scaled, to_xywh

NEEDS_DATA = True
SIZE = np.array([720, 405])


def mistakes(honest: ycbb.Dataset) -> dict[str, ycbb.Dataset]:
    """By the option that mends each."""
    boxes, xyxy = honest.boxes, honest.boxes.xyxy
    written = {
        "normalised": scaled(xyxy, 1 / SIZE),
        "0-1000": scaled(xyxy, 1000 / SIZE),
        "224x224": scaled(xyxy, 224 / SIZE),
        "1280x720": scaled(xyxy, (1280, 720) / SIZE),
        "xywh": to_xywh(xyxy),
        "yxyx": xyxy[:, [1, 0, 3, 2]],
        "normalised,xywh": to_xywh(scaled(xyxy, 1 / SIZE)),
        "0-1000,yxyx": scaled(xyxy, 1000 / SIZE)[:, [1, 0, 3, 2]],
    }
    found = {f"--coordinates {name}": boxes.but(xyxy=values) for name, values in written.items()}
    for offset in (-1, 1):
        found[f"--frame-offset {offset}"] = boxes.but(frame=boxes.frame - offset).take(
            boxes.frame >= offset
        )
    return {option: honest.but(boxes=table) for option, table in found.items()}


def random_boxes(honest: ycbb.Dataset, seed: int) -> ycbb.Dataset:
    rng, count = np.random.default_rng(seed), len(honest.boxes)
    corners = np.sort(rng.random((count, 2, 2)), axis=1) * SIZE
    if seed % 2:
        corners[:, 1] = corners[:, 0] + rng.uniform(20, 300, (count, 2))
    return honest.but(boxes=honest.boxes.but(xyxy=corners.reshape(-1, 4)))


def advice(score: ycbb.Score) -> str | None:
    found = re.search(r"With (--.*), box accuracy", " ".join(score.warnings))
    return found and found[1]


def run(context: Context) -> Iterator[Row]:
    folder = context.generated("make_standin.py", "standin1", "--copies", 1)
    scorer, honest = ycbb.Scorer(folder / "reference.json"), ycbb.load(folder / "submission.json")
    wrong = mistakes(honest)
    missed = [option for option, each in wrong.items() if advice(scorer.score(each)) != option]
    yield Row(
        f"mistakes given the right option, of {len(wrong)}",
        len(wrong) - len(missed),
        ", ".join(missed),
        at_least=len(wrong),
    )
    innocent = [honest, *(random_boxes(honest, seed) for seed in range(40))]
    alarms = sum(advice(scorer.score(each)) is not None for each in innocent)
    yield Row("false alarms: the honest submission and 40 of random boxes", alarms, at_most=0)
