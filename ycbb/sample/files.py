"""The files of `ycbb sample`. The campaign's workers are named after how they behave."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime, timedelta
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np

from ycbb.core.dataset import Dataset, assemble
from ycbb.core.messages import Message
from ycbb.core.names import clip_name
from ycbb.core.storage.guard import (
    write_editable_folder,
)
from ycbb.core.tables import Answers, Tracks
from ycbb.core.vocabulary import load_vocabulary
from ycbb.formats.inputs import StrPath
from ycbb.formats.saving import clip_files
from ycbb.formats.vatic import text as vatic_text
from ycbb.formats.yc2bb.writer import encode
from ycbb.quality.gold import check_against_gold
from ycbb.quality.track_comparison import Rule
from ycbb.report.results import Result, not_in_json, public_call, result
from ycbb.report.tables import Block
from ycbb.sample import clips, toy_server
from ycbb.sample.scenes import generated_predictions, generated_reference, jittered

_README = b"`ycbb sample` generated everything here. None of it is real data.\n"
CONTENTS = {
    "reference.json": "true boxes, in the layout of YC2-BB's validation file",
    "public.json": "the same without boxes, as in its public test file",
    "captions.json": "sentences and times, in YouCook2's layout",
    "predictions.json": "a model's boxes",
    "baseline.json": "a weaker model's boxes, to compare with",
    "dumps": "the true boxes again, as the annotation tool VATIC exports them",
    "gold.txt": "a gold clip: one whose right boxes are known",
    "attempt.txt": "a worker's attempt at it, with one miss",
    "campaign": "eight simulated workers' dumps, their manifest and the gold",
}
_WITH_VIDEO = {
    "clips": "ten drawn videos, with captions, true boxes and three workers' answers",
    "toy_server.py": "a chat server that finds the objects of those videos by their colour",
}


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


@result
class Sample(Result):
    files: dict[str, str]
    """What each file holds."""
    folder: Path = not_in_json()

    def _blocks(self) -> list[Block]:
        lines = [f"  {name:18} {what}" for name, what in self.files.items()]
        return [f"Wrote generated files to {self.folder}:", *lines]


@public_call
def write_sample(folder: StrPath) -> Sample:
    """Write a small generated dataset, predictions, a campaign and a few drawn clips."""
    path = Path(folder)
    reference = generated_reference(videos=36, seed=1)
    work, gold = simulate(
        reference.select(segments=reference.segments.video < 6),
        {"careful": 5, "sloppy": 1, "lazy": 1, "copying": 1},
        batches=2,
        seed=2,
    )
    clip = gold.one_answer(0)
    drawn = jittered(clip.boxes.xyxy, 0.02, np.random.default_rng(0))
    drawn[2] += np.tile(drawn[2, 2:] - drawn[2, :2], 2) * 0.3
    files = {
        "README.txt": _README,
        "reference.json": encode(reference),
        "public.json": encode(reference.in_official_layout()),
        "captions.json": _captions(reference),
        "predictions.json": encode(generated_predictions(reference, 0.2, seed=3), versioned=False),
        "baseline.json": encode(generated_predictions(reference, 0.23, seed=4), versioned=False),
        "gold.txt": vatic_text.encode(clip),
        "attempt.txt": vatic_text.encode(clip.replace(boxes=clip.boxes.replace(xyxy=drawn))),
        "campaign/gold.json": encode(gold),
    }
    for answer, key in enumerate(reference.segment_keys):
        files[f"dumps/{clip_name(*key)}.txt"] = vatic_text.encode(reference.one_answer(answer))
    dumps = clip_files(work, "vatic")
    files |= {f"campaign/dumps/{name}": content for name, content in dumps.items()}
    if has_video := find_spec("av") is not None:
        files |= {f"clips/{name}": content for name, content in clips.clip_files().items()}
        files["toy_server.py"] = Path(toy_server.__file__).read_bytes()
    write_editable_folder(path, files)
    note = "The drawn clips are left out, since they need the `video` extra: pip install av"
    if not has_video:
        return Sample(files=CONTENTS, folder=path, messages=[Message("no video extra", note)])
    return Sample(files=CONTENTS | _WITH_VIDEO, folder=path)


def _captions(reference: Dataset) -> bytes:
    videos = reference.videos
    segments = reference.segments
    database = {
        name: {"subset": subset, "recipe_type": recipe, "annotations": []}
        for name, subset, recipe in zip(videos.id, videos.subset, videos.recipe, strict=True)
    }
    for row, (video, number) in enumerate(reference.segment_keys):
        span = [int(segments.start_s[row]), int(segments.end_s[row])]
        database[video]["annotations"].append(
            {"id": number, "segment": span, "sentence": segments.sentence[row]}
        )
    return json.dumps({"database": database}).encode()
