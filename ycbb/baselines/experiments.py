"""Tables over several runs. Each run has its own folder, so a killed experiment resumes."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import cycle, islice
from pathlib import Path
from statistics import fmean, stdev
from typing import Any

from ycbb.baselines.features.store import Store
from ycbb.baselines.hardware import Hardware
from ycbb.baselines.models.settings import TRAINED_MODELS, settings_for
from ycbb.baselines.predicting.prediction import Options, predict
from ycbb.baselines.results import Curve, Reproduced
from ycbb.baselines.training.trainer import Trainer, training_splits
from ycbb.core.errors import InputError
from ycbb.core.messages import Message
from ycbb.core.progress import steps
from ycbb.core.splits import VALIDATION
from ycbb.core.vocabulary import Vocabulary
from ycbb.scoring.analysis.published import REPORTED
from ycbb.scoring.evaluation import evaluate
from ycbb.scoring.protocols.standard import STANDARD
from ycbb.scoring.score import Score
from ycbb.scoring.targets import Targets

_FRACTIONS = (0.0, 1 / 32, 1 / 16, 1 / 8, 1 / 4, 1 / 2, 1.0)


@dataclass(frozen=True)
class _Job:
    model: str
    seed: int = 0
    name: str = ""
    options: dict[str, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class Experiment:
    """Under torchrun each process takes whole runs, so their number changes no result."""

    store: Store
    folder: Path
    vocabulary: Vocabulary
    seeds: int
    device: str
    hardware: Hardware
    options: dict[str, Any]
    """For `settings_for`."""

    def _do(self, job: _Job, targets: Targets) -> tuple[Score, int]:
        """Run one job, and return its score and how many boxes its training used."""
        model = job.model
        boxes_used = 0
        machine = self.hardware.alone()
        if model in TRAINED_MODELS:
            folder = self.folder / "runs" / f"{job.name or model}-seed{job.seed}"
            settings = settings_for(model, seed=job.seed, **self.options | job.options)
            trained = Trainer(self.store, settings, self.vocabulary, machine).run(folder)
            model = str(folder)
            boxes_used = trained.boxes_used
        options = Options(VALIDATION, job.seed, device=self.device)
        predictions, _ = predict(self.store, model, self.vocabulary, options)
        return evaluate(targets, predictions).score, boxes_used

    def _results(
        self, groups: Sequence[Sequence[_Job]], targets: Targets
    ) -> list[list[tuple[Score, int]]]:
        jobs = [job for group in groups for job in group]
        ranks = self.hardware.ranks
        own = [
            self._do(job, targets) for job in steps(jobs[self.hardware.rank :: ranks], "Running")
        ]
        by_rank = list(map(iter, self.hardware.gathered(own)))
        in_order = map(next, cycle(by_rank))
        return [list(islice(in_order, len(group))) for group in groups]

    def _targets(self, model: str, **options: Any) -> tuple[Targets, list[Message]]:
        targets = Targets.of(self.store.split(VALIDATION).dataset, STANDARD, self.vocabulary)
        *_, warnings = training_splits(self.store, settings_for(model, **self.options | options))
        return targets, warnings

    def results_table(self) -> Reproduced:
        targets, warnings = self._targets("full")
        is_official = self.store.manifest.is_official
        published = {row.model: row.validation / 100 for row in REPORTED if row.model}
        groups = [
            [_Job(model, seed) for seed in range(1 if model == "oracle" else self.seeds)]
            for model in published
        ]
        rows = [
            {"model": model, **_spread([score.box_accuracy for score, _ in runs])}
            | ({"published": published[model]} if is_official else {})
            for model, runs in zip(published, self._results(groups, targets), strict=True)
        ]
        return Reproduced(
            is_official_data=is_official,
            rows=rows,
            signature=targets.signature(),
            messages=warnings,
        )

    def supervision_curve(self, fractions: Sequence[float]) -> Curve:
        """GroundeR's metric is the share of phrases hit, which is micro accuracy."""
        if not all(0 <= fraction <= 1 for fraction in fractions):
            raise InputError("each fraction must be from 0 to 1")
        targets, warnings = self._targets("grounder", supervision="semi")
        plan = [
            (f, kind)
            for f in sorted(set(fractions or _FRACTIONS))
            for kind in (("semi", "full") if f else ("none",))
        ]
        groups = [
            [
                _Job(
                    "grounder",
                    seed,
                    f"{kind}-{100 * f:g}",
                    {"supervision": kind, "annotated": f or None},
                )
                for seed in range(self.seeds)
            ]
            for f, kind in plan
        ]
        *results, [(random, _), (oracle, _)] = self._results(
            [*groups, [_Job("random"), _Job("oracle")]], targets
        )
        rows = [
            {
                "fraction": fraction,
                "supervision": kind,
                "boxes": round(fmean(n for _, n in runs)),
                **_spread([score.micro_box_accuracy for score, _ in runs]),
            }
            for (fraction, kind), runs in zip(plan, results, strict=True)
        ]
        return Curve(
            rows=rows,
            random=random.micro_box_accuracy,
            oracle=oracle.micro_box_accuracy,
            signature=targets.signature(),
            folder=self.folder,
            messages=warnings,
        )


def _spread(scores: list[float]) -> dict[str, Any]:
    return {
        "mean": fmean(scores),
        "std": stdev(scores) if len(scores) > 1 else None,
        "seeds": scores,
    }
