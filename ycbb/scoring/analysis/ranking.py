"""Several methods, each over its runs: means, spreads, and which gaps to the best are real."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field, replace
from statistics import fmean, stdev
from typing import Any

import numpy as np

from ycbb.core.arrays import Bools
from ycbb.core.errors import InputError, quoted
from ycbb.scoring.analysis import intervals
from ycbb.scoring.analysis.intervals import Interval, VideoCounts
from ycbb.scoring.analysis.miss_kinds import accuracy_by_threshold
from ycbb.scoring.analysis.slices import slices
from ycbb.scoring.evaluation import Evaluation
from ycbb.scoring.targets import Targets

LEVEL = 0.05


@dataclass(frozen=True)
class Spread:
    mean: float
    std: float | None
    """The sample's; None for one run."""

    @classmethod
    def of(cls, values: Sequence[float]) -> "Spread":
        return cls(fmean(values), stdev(values) if len(values) > 1 else None)


@dataclass(frozen=True)
class Method:
    name: str
    runs: int
    box_accuracy: Spread
    micro_box_accuracy: Spread
    pointing_accuracy: Spread
    micro_pointing_accuracy: Spread
    coverage: Spread
    interval: Interval
    """Of the mean over runs, from resampling videos."""
    by_iou: dict[str, Spread]
    slices: dict[str, dict[str, Spread]]
    signature: str
    files: list[str]
    scores: list[float]
    figure: str
    """What the protocol calls `box_accuracy`, by which methods are ranked."""
    is_best: bool = False
    gap: float = 0
    p_value: float | None = None
    """Of its gap to the best, after Holm's correction."""
    is_significant: bool = False


@dataclass
class Ranking:
    """Each run is reduced to counts as it comes, so that memory does not grow with the runs."""

    targets: Targets
    thresholds: Sequence[float]
    by: Sequence[str]
    training_phrases: Collection[str]
    resamples: int
    seed: int
    _methods: list[Method] = field(default_factory=list)
    _counts: list[VideoCounts] = field(default_factory=list)
    _judged: Bools | None = None

    def add(self, name: str, runs: Iterable[Evaluation]) -> None:
        figures: dict[tuple[str, ...], list[float]] = {}
        hits, files, signatures, counts = np.zeros((), np.float32), [], [], None
        for run in runs:
            self._check_pairable(name, run.outcomes.judged)
            for key, value in self._figures(run).items():
                figures.setdefault(key, []).append(value)
            counts = VideoCounts.of(run.outcomes)
            signatures.append(run.score.signature)
            hits = hits + counts.hits
            files.append(run.pairing.predictions.origin.file or "")
            del run
        if counts is None:
            raise InputError(f"the method {quoted(name)} has no run")
        self._counts.append(VideoCounts(hits / len(files), counts.boxes))
        samples = intervals.bootstrap(self._counts[-1], self.targets, self.resamples, self.seed)[0]
        spread = {key: Spread.of(values) for key, values in figures.items()}
        plain: dict[str, Any] = {key: spread[(key,)] for key in _PLAIN}
        self._methods.append(
            Method(
                name,
                len(files),
                interval=intervals.central_95(samples),
                by_iou={key[1]: each for key, each in spread.items() if len(key) == 2},
                slices={
                    by: {key[2]: each for key, each in spread.items() if key[:2] == ("by", by)}
                    for by in self.by
                },
                signature=max(signatures, key=len),  # What one run was given bears on the mean.
                files=files,
                scores=figures[("box_accuracy",)],
                figure=self.targets.protocol.hit.figure,
                **plain,
            )
        )

    def _check_pairable(self, name: str, judged: Bools) -> None:
        self._judged = judged if self._judged is None else self._judged
        if not np.array_equal(judged, self._judged):
            cause = f"this protocol skips other segments for {quoted(name)} than for the first run"
            raise InputError(cause, remedy='Use `protocol="standard"`, which counts them all.')

    def _figures(self, run: Evaluation) -> dict[tuple[str, ...], float]:
        outcomes = run.outcomes
        figures: dict[tuple[str, ...], float] = {(key,): getattr(run.score, key) for key in _PLAIN}
        for threshold, accuracy in accuracy_by_threshold(outcomes, self.thresholds).items():
            figures["iou", threshold] = accuracy
        for by in self.by:
            for part in slices(outcomes, by, self.training_phrases):
                figures["by", by, part.name] = part.box_accuracy
        return figures

    @property
    def is_whole(self) -> bool:
        return self._judged is not None and bool(self._judged.all())

    @property
    def warnings(self) -> list[str]:
        return intervals.few_videos_warning(self._counts[0])

    def methods(self) -> list[Method]:
        """In the order that they were added."""
        means = np.array([each.box_accuracy.mean for each in self._methods])
        best = int(np.argmax(means))
        others = [k for k in range(len(means)) if k != best]
        draws = self.targets, self.resamples, self.seed
        raw = [
            intervals.paired_p_value(self._counts[k], self._counts[best], *draws) for k in others
        ]
        p_values = dict(zip(others, holm(raw), strict=True))
        return [
            replace(
                each,
                is_best=bool(means[k] == means[best]),
                gap=float(means[k] - means[best]),
                p_value=p_values.get(k),
                is_significant=p_values.get(k, 1) < LEVEL,
            )
            for k, each in enumerate(self._methods)
        ]


_PLAIN = (
    "box_accuracy",
    "micro_box_accuracy",
    "pointing_accuracy",
    "micro_pointing_accuracy",
    "coverage",
)


def holm(p_values: Sequence[float]) -> list[float]:
    """Adjusted so that the chance of any false finding among them stays within the level."""
    order = np.argsort(p_values)
    stepped = np.maximum.accumulate(np.sort(p_values) * np.arange(len(order), 0, -1))
    return list(map(float, stepped.clip(0, 1)[np.argsort(order)]))
