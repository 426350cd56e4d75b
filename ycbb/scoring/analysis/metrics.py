"""The figures by which methods can be ranked, each as trials and a way to average them."""

import numpy as np
from msgspec import Struct

from ycbb.core.arrays import Bools
from ycbb.core.errors import InputError, quoted
from ycbb.core.grouping import rank_in_group
from ycbb.scoring.analysis.intervals import Averaging
from ycbb.scoring.outcomes import Outcomes
from ycbb.scoring.targets import Targets

KEYS = tuple(
    f"{mean}{kind}_accuracy" for kind in ("box", "query", "pointing") for mean in ("", "micro_")
)


class Metric(Struct, frozen=True):
    key: str
    """A field of a score."""

    @classmethod
    def of(cls, targets: Targets, name: str | None = None) -> "Metric":
        """The one that is named, or else the benchmark's own."""
        if name is None:
            return cls("micro_box_accuracy" if targets.is_of_phrases else "box_accuracy")
        key = name.strip().lower().replace("-", "_").removeprefix("macro_")
        key = "micro_box_accuracy" if key == "micro" else "box_accuracy" if key == "macro" else key
        if key not in KEYS:
            remedy = f"Choose from {', '.join(KEYS)}."
            raise InputError(f"there is no metric {quoted(name)}", remedy=remedy)
        return cls(key)

    @property
    def is_micro(self) -> bool:
        return self.key.startswith("micro_")

    def figure(self, targets: Targets) -> str:
        kind = self.key.removeprefix("micro_")
        return targets.protocol.hit.figure if kind == "box_accuracy" else kind.replace("_", " ")

    def title(self, targets: Targets) -> str:
        return f"micro {self.figure(targets)}" if self.is_micro else self.figure(targets)

    def mean(self, targets: Targets) -> Averaging:
        return targets.micro if self.is_micro else targets.mean

    def trials(self, outcomes: Outcomes) -> tuple[Bools, Bools]:
        """Which targets succeed, and which are trials. A query's first box stands for it."""
        if "query" not in self.key:
            marked = outcomes.pointed if "pointing" in self.key else outcomes.hit
            return marked & outcomes.judged, outcomes.judged
        query, _ = outcomes.targets.queries
        is_trial = outcomes.judged & (rank_in_group(query) == 0)
        return is_trial & (np.bincount(query, outcomes.hit) > 0)[query], is_trial
