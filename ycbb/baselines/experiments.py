"""Tables over several runs. Each run has its own folder, so a killed experiment resumes."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean, stdev
from typing import Any

from ycbb.baselines.features.store import Store
from ycbb.baselines.hardware import hardware
from ycbb.baselines.models.settings import TRAINED_MODELS, settings_for
from ycbb.baselines.predicting.prediction import Options, predict
from ycbb.baselines.training.trainer import Trainer, training_splits
from ycbb.core.errors import InputError
from ycbb.core.progress import steps
from ycbb.core.splits import VALIDATION
from ycbb.core.vocabulary import Vocabulary
from ycbb.scoring.accuracy import Accuracy, summarise
from ycbb.scoring.analysis.published import REPORTED
from ycbb.scoring.outcomes import judge_predictions
from ycbb.scoring.pairing import Pairing
from ycbb.scoring.protocols import STANDARD
from ycbb.scoring.targets import Targets

_FRACTIONS = (0.0, 1 / 32, 1 / 16, 1 / 8, 1 / 4, 1 / 2, 1.0)


@dataclass(frozen=True)
class Experiment:
    store: Store
    folder: Path
    vocabulary: Vocabulary
    seeds: int
    device: str
    options: dict[str, Any]
    """For `settings_for`."""

    def _score(self, targets: Targets, model: str, seed: int = 0) -> Accuracy:
        predictions, _ = predict(
            self.store, model, self.vocabulary, Options(VALIDATION, seed, device=self.device)
        )
        return summarise(
            judge_predictions(targets, Pairing(targets.reference, predictions, self.vocabulary))
        )

    def _train(self, name: str, model: str, seed: int, **options: Any) -> tuple[str, int]:
        folder = self.folder / "runs" / f"{name}-seed{seed}"
        settings = settings_for(model, seed=seed, **self.options | options)
        with hardware(self.device) as machine:
            return str(folder), Trainer(self.store, settings, self.vocabulary, machine).run(
                folder
            ).boxes_used

    def _targets(self, model: str, **options: Any) -> tuple[Targets, list[str]]:
        targets = Targets.of(self.store.split(VALIDATION).dataset, STANDARD, self.vocabulary)
        return targets, training_splits(self.store, settings_for(model, **self.options | options))[
            2
        ]

    def results_table(self) -> dict[str, Any]:
        """Zhou et al.'s Table 1, with the published figures only where the data is theirs."""
        (targets, warnings) = self._targets("full")
        is_official = self.store.manifest.is_official
        rows = []
        for row in steps([row for row in REPORTED if row.model], "Reproducing"):
            model, scores = row.model or "", []
            for seed in range(1 if model == "oracle" else self.seeds):
                run = self._train(model, model, seed)[0] if model in TRAINED_MODELS else model
                scores.append(self._score(targets, run, seed).box_accuracy)
            rows.append(
                {"model": model, **_spread(scores)}
                | ({"published": row.validation / 100} if is_official else {})
            )
        return {
            "is_official_data": is_official,
            "rows": rows,
            "signature": targets.signature,
            "warnings": warnings,
        }

    def supervision_curve(self, fractions: Sequence[float]) -> dict[str, Any]:
        """GroundeR's metric is the share of phrases hit, which is micro accuracy."""
        if not all(0 <= fraction <= 1 for fraction in fractions):
            raise InputError("each fraction must be from 0 to 1")
        (targets, warnings), rows = self._targets("grounder", supervision="semi"), []
        plan = [
            (f, kind)
            for f in sorted(set(fractions or _FRACTIONS))
            for kind in (("semi", "full") if f else ("none",))
        ]
        for fraction, kind in steps(plan, "Training"):
            name, share = f"{kind}-{100 * fraction:g}", fraction or None
            runs = [
                self._train(name, "grounder", seed, supervision=kind, annotated=share)
                for seed in range(self.seeds)
            ]
            scores = [self._score(targets, run).micro_box_accuracy for run, _ in runs]
            rows.append(
                {
                    "fraction": fraction,
                    "supervision": kind,
                    "boxes": round(fmean(n for _, n in runs)),
                    **_spread(scores),
                }
            )
        bounds = {
            name: self._score(targets, name).micro_box_accuracy for name in ("random", "oracle")
        }
        return {"rows": rows, **bounds, "signature": targets.signature, "warnings": warnings}


def _spread(scores: list[float]) -> dict[str, Any]:
    return {
        "mean": fmean(scores),
        "std": stdev(scores) if len(scores) > 1 else None,
        "seeds": scores,
    }
