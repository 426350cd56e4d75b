"""Mistakes of convention that are named and mended, and false alarms, on the real boxes.

The predictions are made from the reference: no model's output on YC2-BB is to hand.
"""

import re
from collections.abc import Iterator

import numpy as np

import ycbb
from benchmarks.measuring import Context, Row
from ycbb.core.geometry import scaled, to_xywh

NEEDS_DATA = True
SIZE = np.array([720, 405])


def mistakes(honest: ycbb.Dataset, size: np.ndarray = SIZE) -> dict[str, ycbb.Dataset]:
    """By the option that mends each. `size` is the frame's, for all boxes or for each."""
    boxes, xyxy = honest.boxes, honest.boxes.xyxy
    written = {
        "normalised": scaled(xyxy, 1 / size),
        "0-1000": scaled(xyxy, 1000 / size),
        "224x224": scaled(xyxy, 224 / size),
        "1280x720": scaled(xyxy, (1280, 720) / size),
        "xywh": to_xywh(xyxy),
        "yxyx": xyxy[:, [1, 0, 3, 2]],
        "normalised,xywh": to_xywh(scaled(xyxy, 1 / size)),
        "0-1000,yxyx": scaled(xyxy, 1000 / size)[:, [1, 0, 3, 2]],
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
    found = re.search(r"With (--.*), box accuracy", " ".join(score.to_dict()["warnings"]))
    return found and found[1]


def box_sizes(reference: ycbb.Dataset) -> np.ndarray:
    return reference.segment_size[reference.box_segment]


def predicting(reference: ycbb.Dataset, xyxy: np.ndarray) -> ycbb.Dataset:
    """A submission with a box in every frame, which states no frame size."""
    return reference.but(
        videos=reference.videos.but(width=np.nan, height=np.nan),
        boxes=reference.boxes.but(xyxy=xyxy, outside=False, occluded=False),
    )


def held_still(reference: ycbb.Dataset) -> np.ndarray:
    """Each object's first visible box, for all its frames."""
    rows, first = np.flatnonzero(reference.visible)[::-1], reference.track_boxes[:-1].copy()
    first[reference.boxes.track[rows]] = rows
    return reference.boxes.xyxy[first[reference.boxes.track]]


def model(reference: ycbb.Dataset, found: float, noise: float, seed: int = 0) -> np.ndarray:
    """It finds a share of the objects, with noisy corners, and else boxes some other object."""
    rng, xyxy, size = np.random.default_rng(seed), reference.boxes.xyxy, box_sizes(reference)
    other, sides = rng.permutation(len(xyxy)), np.tile(xyxy[:, 2:] - xyxy[:, :2], 2)
    finds = (rng.random(len(reference.tracks)) < found)[reference.boxes.track, None]
    near = xyxy + rng.normal(0, noise, xyxy.shape) * sides
    return np.where(finds, near, scaled(xyxy[other], size / size[other])).clip(0, np.tile(size, 2))


def innocents(reference: ycbb.Dataset) -> Iterator[tuple[str, ycbb.Dataset]]:
    """Blind, random and honest but weak predictions, all in the right convention."""
    xyxy, size = reference.boxes.xyxy, box_sizes(reference)
    centre, half = np.tile(xyxy[:, :2] + xyxy[:, 2:], 2) / 2, (xyxy[:, 2:] - xyxy[:, :2]) / 2
    _, label = np.unique(reference.tracks.label[reference.boxes.track], return_inverse=True)
    relative = scaled(xyxy, 1 / size)
    means = np.stack([np.bincount(label, side) / np.bincount(label) for side in relative.T], axis=1)
    made = {
        "each label's mean box": scaled(means[label], size),
        "held still": held_still(reference),
    }
    for period in (2, 3, 5):
        latest = np.arange(len(xyxy)) - reference.boxes.frame % period
        made[f"updated every {period} frames"] = xyxy[latest]
    earlier = np.arange(len(xyxy))[:, None] - np.minimum(reference.boxes.frame[:, None], range(4))
    made["the mean of the last four frames"] = xyxy[earlier].mean(axis=1)
    for margin in (0, 0.125, 0.25, 0.35, 0.45):
        made[f"a box {margin} in"] = scaled(np.array([margin] * 2 + [1 - margin] * 2), size)
    for corners in ((0, 0, 0.5, 0.5), (0.5, 0.5, 1, 1), (0.1, 0.1, 0.4, 0.9), (0, 0.5, 1, 1)):
        made[f"the box {corners}"] = scaled(np.array(corners), size)
    for factor in (0.3, 0.5, 0.68, 1.45, 2):
        made[f"true boxes times {factor}"] = centre + factor * np.hstack([-half, half])
    for found, noise in ((0, 0), (0.05, 0.05), (0.2, 0.1), (0.5, 0.25), (1, 0.4)):
        made[f"finds {found}, noise {noise}"] = model(reference, found, noise)
    yield from ((name, predicting(reference, boxes)) for name, boxes in made.items())
    for seed in range(4):
        yield f"random {seed}", random_boxes(predicting(reference, xyxy), seed)


def unnamed_mistakes(reference: ycbb.Dataset, found: float, noise: float) -> list[str]:
    scorer, honest = ycbb.Scorer(reference), predicting(reference, model(reference, found, noise))
    wrong = mistakes(honest, box_sizes(reference)).items()
    return [option for option, each in wrong if advice(scorer.score(each)) != option]


def false_alarms(reference: ycbb.Dataset) -> list[str]:
    scorer = ycbb.Scorer(reference)
    hints = ((name, advice(scorer.score(each))) for name, each in innocents(reference))
    return [f"{name}: {hint}" for name, hint in hints if hint]


def run(context: Context) -> Iterator[Row]:
    reference = ycbb.load(context.validation_boxes)
    for found, noise in ((1, 0.05), (0.5, 0.15), (0.25, 0.1), (0.1, 0.1)):
        accuracy = ycbb.score(reference, predicting(reference, model(reference, found, noise)))
        missed = unnamed_mistakes(reference, found, noise)
        name = f"mistakes named, of 10, for a model at {accuracy.box_accuracy:.1%}"
        yield Row(name, 10 - len(missed), ", ".join(missed), at_least=10)
    tried, alarms = sum(1 for _ in innocents(reference)), false_alarms(reference)
    yield Row(f"false alarms, of {tried}", len(alarms), "; ".join(alarms), at_most=0)
    rng = np.random.default_rng(0)
    for videos in (100, 30, 10, 3):
        draws = (rng.choice(len(reference.videos), videos, replace=False) for _ in range(20))
        parts = [reference.select(segments=np.isin(reference.segments.video, d)) for d in draws]
        alarms = [alarm for part in parts for alarm in false_alarms(part)]
        named = 200 - sum(len(unnamed_mistakes(part, 0.5, 0.15)) for part in parts)
        name = f"20 draws of {videos} videos: false alarms, of {20 * tried}"
        yield Row(name, len(alarms), f"{named} of 200 mistakes named")
