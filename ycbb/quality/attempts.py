"""What a check against the gold finds: each worker's attempts, and the gold's own faults."""

from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ycbb.core.arrays import Bools, Floats, Ints
from ycbb.core.dataset import Dataset
from ycbb.core.messages import Message
from ycbb.quality.feedback import Finding, Miss, findings
from ycbb.quality.track_comparison import Comparison, Rule


@dataclass(frozen=True)
class Attempt:
    worker: str
    batch: str | None
    clip: str
    passed: bool
    misses: int
    inconclusive: bool
    """The gold is so small that an empty answer would have passed."""
    gold_objects: int
    gold_boxes: int
    hits: int
    mean_iou: float | None
    feedback: list[Miss]
    drawn_boxes: int
    pooled: bool
    """It is all of a worker's gold images in a batch, and not one clip."""

    @property
    def qualifies(self) -> bool:
        return self.passed and not self.inconclusive

    @property
    def score(self) -> float:
        return 2 * self.hits / max(self.gold_boxes + self.drawn_boxes, 1)


@dataclass(frozen=True, eq=False)
class GoldCheck:
    attempts: list[Attempt]
    """In the order they were made, where times are known."""
    answer_attempt: Ints
    """The attempt that each answer of the work is part of, or -1."""
    is_practice: Bools
    """Answers to a gold clip. Gold images are mixed in with real tasks, and count as work."""
    sizes: dict[tuple[str, int], tuple[float, float]]
    warnings: list[Message]
    gold: Dataset
    rule: Rule
    track_iou: Floats
    """For each track of the work, its mean IoU with its gold track; NaN where none was judged."""
    contested: list[str]
    """A sentence for each place where most workers disagree with the gold."""
    is_contested: Bools
    """The gold's segments that cannot be published as they are."""
    compared: "Compared"

    @cached_property
    def by_batch(self) -> dict[tuple[str, str | None], list[Attempt]]:
        found = defaultdict(list)
        for attempt in self.attempts:
            found[attempt.worker, attempt.batch].append(attempt)
        return dict(found)

    def findings(self, attempt: int, only_misses: bool = False) -> list[Finding]:
        answers = np.flatnonzero(self.answer_attempt == attempt).tolist()
        return [each for answer in answers for each in self.compared.findings(answer, only_misses)]


@dataclass(frozen=True, eq=False)
class Compared:
    work: Dataset
    """In the gold's pixels."""
    gold: Dataset
    gold_answer: Ints
    """For each answer of the work, that of the gold to the same segment, or -1."""
    by_answer: dict[int, Comparison]

    def findings(self, answer: int, only_misses: bool) -> list[Finding]:
        work = self.work
        gold = self.gold
        return findings(
            self.by_answer[answer],
            work.segment_keys[work.answers.segment[answer]],
            gold.tracks.label[gold.answer_tracks[self.gold_answer[answer]] :],
            work.tracks.label[work.answer_tracks[answer] :],
            only_misses,
        )
