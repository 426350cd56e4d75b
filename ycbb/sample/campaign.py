"""A simulated annotation campaign, whose workers are named after how they behave."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any

import numpy as np

from ycbb.core.dataset import Dataset, assemble
from ycbb.core.tables import Answers, Tracks
from ycbb.core.vocabulary import load_vocabulary
from ycbb.quality.gold import check_against_gold
from ycbb.quality.track_comparison import Rule
from ycbb.sample.scenes import jittered


@dataclass(frozen=True)
class _Habits:
    error: float
    forgets: float
    seconds_a_box: float
    moves_boxes: bool = True


_HABITS = {
    "careful": _Habits(0.03, 0.02, 3.0),
    "sloppy": _Habits(0.11, 0.15, 1.8),
    "lazy": _Habits(0.05, 0.1, 0.3, moves_boxes=False),
    "copying": _Habits(0.03, 0.02, 3.0),
}
_MOST_ATTEMPTS = 3


def simulate(
    truth: Dataset, crew: Mapping[str, int], batches: int, seed: int, answers_each: int = 3
) -> tuple[Dataset, Dataset]:
    """The answers and the gold. Workers try the gold up to three times, then work regardless."""

    rng = np.random.default_rng(seed)
    workers = [f"{kind}-{k + 1}" for kind, count in crew.items() for k in range(count)]
    clips = np.argsort(-np.diff(truth.answer_tracks), kind="stable")[:batches]
    is_gold = np.isin(np.arange(len(truth.segments)), clips)
    gold = truth.select(segments=is_gold)
    log = _Log(truth, rng)
    for batch, clip in enumerate(clips):
        for worker in workers:
            for _ in range(_MOST_ATTEMPTS):
                log.add(worker, clip, batch)
    for index, segment in enumerate(np.flatnonzero(~is_gold).tolist()):
        chosen = sorted(
            rng.choice(workers, answers_each, replace=False),
            key=lambda name: name.startswith("copying"),
        )
        for turn, worker in enumerate(chosen):
            log.add(
                str(worker),
                segment,
                index % batches,
                copies=turn > 0 and worker.startswith("copying"),
            )
    work = log.dataset()

    check = check_against_gold(work, gold, Rule(), load_vocabulary())
    needed = np.ones(len(work.answers), bool)
    passed = set()
    for answer in np.flatnonzero(check.answer_attempt >= 0):
        attempt = check.attempts[check.answer_attempt[answer]]
        needed[answer] = (attempt.worker, attempt.batch) not in passed
        passed |= {(attempt.worker, attempt.batch)} if attempt.passed else set()
    return work.select(answers=needed), gold


class _Log:
    def __init__(self, truth: Dataset, rng: np.random.Generator) -> None:
        self.truth = truth
        self.rng = rng
        self.answers: list[dict[str, Any]] = []
        self.tracks: list[dict[str, Any]] = []
        self.drawn: list[tuple[Any, Any]] = []
        """For each track, the true rows and the worker's boxes."""
        self.latest: list[tuple[int, Any]] = []

    def add(self, worker: str, segment: int, batch: int, copies: bool = False) -> None:
        truth = self.truth
        habits = _HABITS[worker.split("-")[0]]
        if not copies:
            self.latest = []
            for track in range(*truth.answer_tracks[segment : segment + 2]):
                if self.rng.random() >= habits.forgets or not self.latest:
                    xyxy = jittered(
                        truth.boxes.xyxy[slice(*truth.track_boxes[track : track + 2])],
                        habits.error,
                        self.rng,
                    )
                    xyxy = xyxy if habits.moves_boxes else np.broadcast_to(xyxy[0], xyxy.shape)
                    self.latest.append(
                        (track, xyxy.clip(0, np.tile(truth.segment_size[segment], 2)).round())
                    )
        for track, xyxy in self.latest:
            self.tracks.append({"answer": len(self.answers), "label": truth.tracks.label[track]})
            self.drawn.append((np.arange(*truth.track_boxes[track : track + 2]), xyxy))
        boxes = sum(len(xyxy) for _, xyxy in self.latest)
        submitted = datetime(2020, 1, 1) + timedelta(minutes=len(self.answers))
        self.answers.append(
            {
                "segment": segment,
                "worker": worker,
                "batch": f"batch{batch + 1}",
                "submitted_at": submitted.isoformat(),
                "work_time_s": round(boxes * habits.seconds_a_box * self.rng.lognormal(0, 0.4)),
            }
        )

    def dataset(self) -> Dataset:
        rows, xyxy = map(np.concatenate, zip(*self.drawn, strict=True))
        track = np.repeat(np.arange(len(self.drawn)), [len(own) for own, _ in self.drawn])
        boxes = self.truth.boxes.take(rows).replace(track=track, xyxy=xyxy)
        return assemble(
            self.truth.videos,
            self.truth.segments,
            Answers.from_rows(self.answers),
            Tracks.from_rows(self.tracks),
            boxes,
        )
