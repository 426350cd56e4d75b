"""The files that a leaderboard stores. What a later format added has defaults, so all read."""

from typing import Annotated, Literal

import numpy as np
from pydantic import BaseModel, Field, StringConstraints

from ycbb.core.arrays import Floats
from ycbb.core.benchmark import Benchmark
from ycbb.core.dataset import Dataset
from ycbb.core.vocabulary import Vocabulary, load_vocabulary
from ycbb.formats.parsing.models import Stored
from ycbb.leaderboard.method import Line, Link, Method
from ycbb.scoring.analysis import intervals

FIGURES = ("box_accuracy", "micro_box_accuracy", "query_accuracy", "pointing_accuracy")
RESAMPLES = 2000
_EMPTY_HALF = 9_999_999
UNTITLED = "Leaderboard"
Hash = Annotated[str, StringConstraints(pattern="^[0-9a-f]{16}$")]


class Version(BaseModel):
    """One state of the reference."""

    number: int
    signature: str
    date: str = ""
    note: Line = ""


class Settings(Stored):
    KIND = "leaderboard"
    VERSION = 2
    format_version: int = 2

    title: Line
    about: str = ""
    data_link: Link = ""
    submit_to: Line = ""
    protocol: str
    iou: float
    split: str | None = None
    signature: str
    versions: list[Version] = Field(default_factory=list)
    classes: list[str]
    """Each class's forms, with commas between."""

    @property
    def vocabulary(self) -> Vocabulary:
        return Vocabulary.of_lines(self.classes)

    def benchmark(self, reference: Dataset) -> Benchmark:
        """YC2-BB's classes go without saying, unless the reference itself has listed them."""
        is_usual = self.vocabulary == load_vocabulary() and not Benchmark.of(reference).vocabulary
        name = None if self.title == UNTITLED else self.title
        return Benchmark(name, self.protocol, self.iou, None if is_usual else self.vocabulary)

    @property
    def history(self) -> list[Version]:
        """The last is the version in use."""
        return self.versions or [Version(number=1, signature=self.signature)]


class EarlierScores(BaseModel):
    """An entry's figures before the reference, or the way of scoring, was corrected."""

    reference_version: int
    scores: dict[str, float]
    interval: tuple[float, float]
    by_earlier_rules: bool = False


class Entry(Stored):
    """Version 2 rounds the scores by class. Version 3 was scored just as `ycbb score` does, and
    version 4 has its coverage and the draws of `ycbb compare`."""

    KIND = "leaderboard entry"
    VERSION = 4
    format_version: int = 4

    id: Hash
    """A hash of the predicted boxes, so that reformatting or renaming makes no new entry."""
    id_now: Hash | None = None
    """That hash as it is since a correction. `id` stays, since pages link to it."""
    sha256: str
    date: str
    signature: str
    reference_version: int = 1
    method: Method
    scores: dict[str, float]
    metric: Literal["box_accuracy", "micro_box_accuracy"] = "box_accuracy"
    """The score that ranks it, and that the interval is of."""
    coverage: float | None = None
    skipped_segments: int = 0
    """Those that it omits, and that the protocol therefore left out of its score."""
    interval: tuple[float, float]
    earlier: list[EarlierScores] = Field(default_factory=list)
    per_class: dict[str, float]
    resampled: Annotated[str, StringConstraints(pattern=r"^[0-9]{1,7}( [0-9]{1,7})*$")]
    """Its score in millionths on each random half of the videos, or before version 4 on each
    resample. All entries share the draws."""

    @property
    def score(self) -> float:
        return self.scores[self.metric]

    @property
    def samples(self) -> Floats:
        millionths = np.array(self.resampled.split(), float)
        return np.where(millionths == _EMPTY_HALF, np.nan, millionths / 1e6)

    @staticmethod
    def as_text(samples: Floats) -> str:
        return " ".join(f"{each:.0f}" for each in np.nan_to_num(samples * 1e6, nan=_EMPTY_HALF))

    @property
    def is_whole(self) -> bool:
        draws = intervals.RESAMPLES if self.is_current else RESAMPLES
        return len(self.samples) == draws and set(FIGURES) <= set(self.scores)

    @property
    def is_current(self) -> bool:
        return self.format_version == self.VERSION

    def rounded(self) -> "Entry":
        """Round the figures for publishing. An exact share gives away the count behind it."""
        per_class = {name: round(share, 2) for name, share in self.per_class.items()}
        version = max(self.format_version, 2)
        return self.model_copy(update={"per_class": per_class, "format_version": version})


class ExactScores(Stored):
    """What only the host sees of an entry."""

    KIND = "entry's exact scores"

    signature: str
    per_class: dict[str, float]

    @classmethod
    def of(cls, entry: Entry) -> "ExactScores":
        return cls(signature=entry.signature, per_class=entry.per_class)
