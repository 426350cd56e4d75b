"""Scoring the real validation boxes, and a generated stand-in at their size and ten times it."""

import json
from collections.abc import Iterator

import numpy as np

import ycbb
from benchmarks.diagnosis import held_still, model, predicting
from benchmarks.measuring import (
    YCBB,
    Context,
    Row,
    call_times,
    json_load,
    process_costs,
    time_ratio,
)

NEEDS_DATA = True


def _bare_iou(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    width = np.minimum(a[:, 2], b[:, 2]) - np.maximum(a[:, 0], b[:, 0])
    height = np.minimum(a[:, 3], b[:, 3]) - np.maximum(a[:, 1], b[:, 1])
    shared = width.clip(0) * height.clip(0)
    areas = [(box[:, 2] - box[:, 0]) * (box[:, 3] - box[:, 1]) for box in (a, b)]
    return shared / (areas[0] + areas[1] - shared)


def _on_real_boxes(context: Context) -> Iterator[Row]:
    """Each submission is written by `json.dump`, as a model's would be."""
    reference = ycbb.load(context.validation_boxes)
    submissions = {
        "whole pixels": held_still(reference),
        "float32": model(reference, 0.3, 0.1).astype(np.float32).astype(float),
    }
    for name, xyxy in submissions.items():
        path = context.work / "real-submission.json"
        ycbb.save(predicting(reference, xyxy), path)
        path.write_text(json.dumps({"database": json.loads(path.read_bytes())["database"]}))
        score = [*YCBB, "score", path, "--reference", context.validation_boxes]
        ours, bare, with_rows = process_costs(
            score,
            json_load(context.validation_boxes, path),
            [*score, "--boxes", context.work / "boxes.csv"],
            repeats=15,
        )
        yield time_ratio(f"real, {name}: score / json.load", ours.seconds, bare.seconds, 0.8)
        yield Row(f"real, {name}: peak memory, MiB", ours.mib, f"json.load: {bare.mib:.0f}", 100)
        yield time_ratio(
            f"real, {name}: with --boxes / without", with_rows.seconds, ours.seconds, 2
        )


def run(context: Context) -> Iterator[Row]:
    yield from _on_real_boxes(context)
    costs = []
    for copies in (1, 10):
        folder = context.generated("make_standin.py", f"standin{copies}", "--copies", copies)
        reference, submission = folder / "reference.json", folder / "submission.json"
        score = [*YCBB, "score", submission, "--reference", reference]
        plain, bare, with_ci = process_costs(
            score,
            json_load(reference, submission),
            [*score, "--ci"],
            repeats=9 if copies == 1 else 2,
        )
        costs.append(plain)
        yield time_ratio(
            f"{copies}x: score / json.load of both files", plain.seconds, bare.seconds, 0.8
        )
        yield Row(
            f"{copies}x: peak memory, MiB",
            plain.mib,
            f"json.load: {bare.mib:.0f}",
            150 if copies == 1 else None,
        )
        yield time_ratio(
            f"{copies}x: 10,000 resamples / a plain score",
            with_ci.seconds - plain.seconds,
            plain.seconds,
            1,
        )

        truth, boxes = ycbb.load(reference), np.array(ycbb.load(submission).boxes.xyxy)
        scorer = ycbb.Scorer(truth)
        times = call_times(
            lambda s=scorer, b=boxes: s.score_boxes(b),
            lambda s=scorer, b=boxes: s.score_boxes(b, as_given=True),
            lambda t=truth, b=boxes: _bare_iou(t.boxes.xyxy, b),
            repeats=15,
        )
        yield time_ratio(f"{copies}x: score_boxes / a bare numpy IoU", times[0], times[2], 3)
        yield time_ratio(f"{copies}x: the same with as_given", times[1], times[2], 3)
    yield time_ratio("growth in time at 10x", costs[1].seconds, costs[0].seconds, 11)
    yield Row("growth in memory at 10x", costs[1].mib / costs[0].mib, at_most=11)
