"""Consensus on real crowd answers, and flags, consensus and speed on a simulated campaign."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
from scipy.optimize import linear_sum_assignment

import ycbb
from benchmarks.large_campaigns import CREW
from benchmarks.measuring import YCBB, Context, Row, json_load, process_costs, time_ratio, ycbb_json
from ycbb.core.geometry import iou
from ycbb.core.vocabulary import load_vocabulary
from ycbb.quality.gold import check_against_gold
from ycbb.quality.track_comparison import Rule
from ycbb.sample.files import simulate
from ycbb.sample.scenes import generated_reference

NEEDS_DATA = True
_FLAGS = {"copied": {"copying"}, "never-moved": {"lazy"}, "too-fast": {"lazy"}}


def image_overlaps(found: ycbb.Dataset, gold: ycbb.Dataset) -> list[np.ndarray]:
    """For each gold image, the IoU of each gold box with each found box."""
    twin = gold.segments_in(found)
    return [
        iou(
            gold.boxes.xyxy[gold.box_segment == s, None],
            found.boxes.xyxy[None, found.box_segment == twin[s]],
        )
        for s in range(len(gold.segments))
    ]


def mean_f1(overlaps: list[np.ndarray]) -> float:
    matched = [
        (each >= 0.5)[linear_sum_assignment(each >= 0.5, maximize=True)].sum() for each in overlaps
    ]
    return float(
        np.mean([2 * hits / sum(each.shape) for hits, each in zip(matched, overlaps, strict=True)])
    )


def _merged(context: Context, answers: Path, *options: object) -> ycbb.Dataset:
    (context.work / "merged.json").unlink(missing_ok=True)
    ycbb_json("merge", answers, "-o", context.work / "merged.json", *options)
    return ycbb.load(context.work / "merged.json")


def _mean_iou(work: ycbb.Dataset, truth: ycbb.Dataset) -> float:
    """Over the true boxes, with 0 for one that was not drawn."""
    attempts = check_against_gold(work, truth, Rule(), load_vocabulary()).attempts
    return float(
        np.average([a.mean_iou for a in attempts], weights=[a.gold_boxes for a in attempts])
    )


def _campaign(context: Context, scale: int) -> tuple[ycbb.Dataset, Path, Path]:
    truth = generated_reference(865 * scale, seed=5, steps=5, seconds=(4, 42))
    answers, gold = context.work / f"answers{scale}.json", context.work / f"gold{scale}.json"
    if not gold.exists():
        for dataset, path in zip(
            simulate(truth, CREW, batches=10, seed=6), (answers, gold), strict=True
        ):
            ycbb.save(dataset, path)
    return truth, answers, gold


def run(context: Context) -> Iterator[Row]:
    real = context.data / "real"
    overlaps = image_overlaps(
        _merged(context, real / "crowd/answers.csv"), ycbb.load(real / "crowd/gold.csv")
    )
    yield Row("crowd: mean F1 per image", mean_f1(overlaps), at_least=0.82)
    cars = _merged(context, real / "mturk/cars_batch_results.csv")
    yield Row(
        "cars: images with exactly one box, of 20",
        (np.bincount(cars.box_segment) == 1).sum(),
        at_least=18,
    )
    best = [
        each.max(initial=0)
        for each in image_overlaps(cars, ycbb.load(real / "mturk/cars_gold_sound.csv"))
    ]
    yield Row("cars: mean best IoU with the sound gold", np.mean(best), at_least=0.92)

    truth, answers, gold = _campaign(context, 1)
    workers = ycbb_json("workers", answers, "--gold", gold)["workers"]
    for flag, kinds in _FLAGS.items():
        flagged = {each["worker"] for each in workers if flag in each["flags"]}
        guilty = {each["worker"] for each in workers if each["worker"].split("-")[0] in kinds}
        yield Row(
            f"simulated: precision of {flag}",
            len(flagged & guilty) / max(len(flagged), 1),
            f"{len(flagged)} workers flagged",
        )
        yield Row(f"simulated: recall of {flag}", len(flagged & guilty) / len(guilty))
    # A gold clip is published with the gold's own boxes, which would flatter the merge.
    truth = truth.select(segments=truth.segments_in(ycbb.load(gold)) < 0)
    one_worker = _mean_iou(ycbb.load(answers), truth)
    for title, options in (("without gold", ()), ("with gold", ("--gold", gold))):
        merged = _mean_iou(_merged(context, answers, *options), truth)
        yield Row(
            f"simulated: consensus IoU {title}",
            merged,
            "the target is the mean worker",
            at_least=one_worker,
        )

    totals = []
    for scale in (1, 10):
        _, answers, gold = _campaign(context, scale)
        commands = (
            [*YCBB, name, answers, "--gold", gold, "-o", context.work / f"{name}.out"]
            for name in ("workers", "merge")
        )
        bare, *ours = process_costs(json_load(answers), *commands, repeats=2 if scale == 1 else 1)
        totals.append(sum(cost.seconds for cost in ours))
        yield time_ratio(
            f"{4325 * scale:,} segments: workers and merge / json.load",
            totals[-1],
            bare.seconds,
            10,
        )
    yield time_ratio("growth in time at 10x", totals[1], totals[0], 11)
