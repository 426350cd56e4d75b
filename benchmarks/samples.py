"""Estimates from 1,000 samples of 2,000 questions, against the whole validation split's figure."""

from collections.abc import Iterator

import numpy as np

import ycbb
from benchmarks.measuring import Context, Row
from ycbb.core.vocabulary import load_vocabulary
from ycbb.scoring.accuracy import summarise
from ycbb.scoring.analysis.intervals import VideoCounts, bootstrap, central_95
from ycbb.scoring.outcomes import judge
from ycbb.scoring.protocols.standard import STANDARD
from ycbb.scoring.samples import Questions, sampled
from ycbb.scoring.targets import Targets

NEEDS_DATA = True
_SEEDS, _SIZE, _RESAMPLES = 1000, 2000, 1000


def run(context: Context) -> Iterator[Row]:
    """The model holds each object's first visible box still, and is right half the time."""
    whole = Targets.of(ycbb.load(context.validation_boxes), STANDARD, load_vocabulary())
    held = whole.xyxy[np.searchsorted(whole.track, whole.track)]
    truth, questions, found = summarise(judge(whole, held)), Questions(whole), []
    for seed in range(_SEEDS):
        part = sampled(whole, questions.sample(_SIZE, seed), questions)
        outcomes = judge(part, held[np.searchsorted(whole.rows, part.rows)])
        score = summarise(outcomes)
        ends = map(central_95, bootstrap(VideoCounts.of(outcomes), part, _RESAMPLES, seed))
        figures = score.box_accuracy, score.micro_box_accuracy
        found.append([(each, own.low, own.high) for each, own in zip(figures, ends, strict=True)])
    means = {"macro": truth.box_accuracy, "micro": truth.micro_box_accuracy}
    for (name, true), own in zip(means.items(), np.transpose(found, (1, 2, 0)), strict=True):
        (estimate, low, high), is_macro = 100 * own, name == "macro"
        bias = abs(estimate.mean() - 100 * true)
        yield Row(f"{name}: bias, in points", bias, f"of {true:.2%}", 0.3 if is_macro else None)
        yield Row(f"{name}: standard deviation", estimate.std(), at_most=1.2 if is_macro else None)
        covers = ((low <= 100 * true) & (100 * true <= high)).mean()
        yield Row(f"{name}: intervals that cover it", covers, at_least=0.93 if is_macro else None)
        yield Row(f"{name}: their mean width", (high - low).mean())
