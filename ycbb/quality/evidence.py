"""What the gold shows about a worker in a batch.

A worker's score is F1: twice the hits, over the gold's boxes and their own. Leaving objects out
and covering the picture with guesses both lower it.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from enum import StrEnum

from ycbb.core.errors import InputError, counted
from ycbb.core.messages import option
from ycbb.quality.attempts import Attempt, GoldCheck

ACCEPT = "accept"
REVIEW = "review"
REJECT = "reject"
"""The decisions on an answer."""
_LEAST_MISSES_TO_REJECT = 5
WorkerBatch = tuple[str, str | None]


@dataclass(frozen=True)
class Bar:
    """The score that a worker must be shown to be over, and how surely."""

    score: float = 0.5
    confidence: float = 0.9

    def __post_init__(self) -> None:
        if not (0 < self.score < 1 and 0.5 <= self.confidence < 1):
            raise InputError(
                option("bar")
                + " lies between 0 and 1, and "
                + option("confidence")
                + " from 0.5 to under 1"
            )

    def bounds(self, right: float, trials: float) -> tuple[float, float]:
        """Clopper and Pearson's, each one-sided, which hold for the smallest samples too."""
        from scipy.special import betaincinv

        wrong = trials - right
        low = betaincinv(right, wrong + 1, 1 - self.confidence) if right > 1e-9 else 0.0
        high = betaincinv(right + 1, wrong, self.confidence) if wrong > 1e-9 else 1.0
        return float(low), float(high)


class Outcome(StrEnum):
    """What the gold shows about a worker in a batch."""

    PASSED = "passed"
    FAILED = "failed"
    UNTESTED = "untested"
    """They met no gold, or too little to tell."""


@dataclass(frozen=True)
class Standing:
    outcome: Outcome
    verdict: str
    """The decision that follows for their answers. Only those who are clearly bad are rejected."""
    reason: str
    score: "GoldScore | None" = None
    """Where the verdict rests on one."""


PASSED = Standing(Outcome.PASSED, ACCEPT, "passed the gold in this batch")
UNTESTED = Standing(Outcome.UNTESTED, REVIEW, "untested: met no gold in this batch")
NO_GOLD = Standing(Outcome.UNTESTED, ACCEPT, "no gold was given, and nothing speaks against it")
REFUSED = Standing(Outcome.UNTESTED, REJECT, "the requester has already rejected it")


@dataclass(frozen=True)
class GoldScore:
    """F1 over a worker's best try at each gold clip."""

    hits: int
    gold_boxes: int
    drawn_boxes: int

    @classmethod
    def of(cls, attempts: Sequence[Attempt]) -> "GoldScore":
        best = best_at_each(attempts)
        return cls(
            hits=sum(each.hits for each in best),
            gold_boxes=sum(each.gold_boxes for each in best),
            drawn_boxes=sum(each.drawn_boxes for each in best),
        )

    @property
    def value(self) -> float | None:
        boxes = self.gold_boxes + self.drawn_boxes
        return 2 * self.hits / boxes if boxes else None

    @property
    def percent(self) -> str:
        """Rounded down, so that a score under the bar never reads as the bar itself."""
        return f"{200 * self.hits // max(self.gold_boxes + self.drawn_boxes, 1)}%"

    @property
    def worked_out(self) -> str:
        return f"2 × {self.hits:,} ÷ ({self.gold_boxes:,} + {self.drawn_boxes:,}) = {self.percent}"


def standings(check: GoldCheck, bar: Bar) -> dict[WorkerBatch, Standing]:
    return {key: _standing(attempts, bar) for key, attempts in check.by_batch.items()}


def best_at_each(attempts: Sequence[Attempt]) -> list[Attempt]:
    """A clip may be tried again and again, so only the best try is evidence."""
    ranked = sorted(attempts, key=lambda attempt: attempt.score)
    return list({(each.batch, each.clip): each for each in ranked}.values())


def _trials(attempts: Sequence[Attempt]) -> float:
    """The frames of one object are hit or missed together, so a clip's trials are its objects."""
    return sum((a.gold_boxes + a.drawn_boxes) / 2 if a.pooled else a.gold_objects for a in attempts)


def _standing(attempts: Sequence[Attempt], bar: Bar) -> Standing:
    if any(attempt.qualifies and not attempt.pooled for attempt in attempts):
        return PASSED
    if not _trials(best_at_each(attempts)):
        return UNTESTED
    score = GoldScore.of(attempts)
    return replace(_by_score(attempts, score, bar), score=score)


def _by_score(attempts: Sequence[Attempt], score: GoldScore, bar: Bar) -> Standing:
    """Judge a worker who has passed no clip. Only a score on still images can pass them now."""
    best = best_at_each(attempts)
    trials = _trials(best)
    low, high = bar.bounds((score.value or 0) * trials, trials)
    scored = (
        f"matched {score.hits:,} of {counted(score.gold_boxes, 'gold box')} with "
        f"{score.drawn_boxes:,} drawn, a score of {score.percent}"
    )
    line = f"the bar of {bar.score * 100:g}%"
    surely = f"with {bar.confidence * 100:g}% confidence"
    failed = f"failed the gold in this batch, and at best {scored}"
    clips = [attempt for attempt in attempts if not attempt.pooled]
    has_images = len(clips) < len(attempts)
    if has_images and low > bar.score:
        return Standing(Outcome.PASSED, ACCEPT, f"{scored}, which is over {line} {surely}")
    if high < bar.score:
        opening = scored if has_images else failed
        return Standing(Outcome.FAILED, REJECT, f"{opening}, which is under {line} {surely}")

    misses_every_clip = bool(clips) and not any(attempt.passed for attempt in clips)
    is_poor = all(attempt.score < bar.score for attempt in best)
    wrong_boxes = max(score.gold_boxes, score.drawn_boxes) - score.hits
    if misses_every_clip and not has_images and is_poor and wrong_boxes >= _LEAST_MISSES_TO_REJECT:
        return Standing(Outcome.FAILED, REJECT, f"{failed}, which is under {line}")
    if misses_every_clip and not all(attempt.inconclusive for attempt in clips):
        why = "on too few boxes to reject on" if is_poor else "which is too good to reject on"
        return Standing(Outcome.FAILED, REVIEW, f"{failed}, {why}")
    too_little = f"on too little gold to be placed over or under {line} {surely}"
    return Standing(Outcome.UNTESTED, REVIEW, f"untested: {scored}, {too_little}")
