"""What holds of a campaign under any order of commands, with repeats and omitted options."""

import random
from contextlib import suppress
from pathlib import Path

import numpy as np
import pytest

import ycbb
from tests.builders import read_csv, read_json
from tests.campaign.folders import answer, start
from tests.running import run

# Each worker's boxes are shifted by their own amount, so that a merged box tells whose it is.
SHIFTS = {"ada": 2, "ben": -3, "sloppy": 70, "lost": -90, "stranger": 140}
COMMANDS = (
    "status c",
    "tasks c",
    "tasks c --copies 2",
    "tasks c --withdraw",
    "tasks c --queue c/dataset.review.csv",
    "validate-worker c --iou 0.9",
    "workers c",
    "workers c --worker-pages",
    "workers c/exports -o loose",
    "merge c",
    "merge c --verifier ben",
    "release c --splits 100,0,0",
)


class Builder:
    def __init__(self, seed):
        self.random, self.decided = random.Random(seed), {}

    def step(self):
        self.random.choice([self.command] * 3 + [self.work] * 2 + [self.decide])()

    def command(self):
        assert run(*self.random.choice(COMMANDS).split()).code in (0, 1, 2)

    def work(self):
        batch = self.random.choice(sorted(Path("c").rglob("tasks.json"))).parent
        is_gold = batch.name == "gold"
        name = "me" if is_gold else self.random.choice(list(SHIFTS))
        only = None if is_gold else self.random.sample(range(4), self.random.choice((2, 4, 4)))
        answer(batch.relative_to("c"), name, SHIFTS.get(name, 0), only=only)

    def decide(self):
        name, word = self.random.choice(["ada", "ben", "sloppy"]), "reject"
        if name != "sloppy":
            word = self.random.choice(["accept", "reject"])
        if run("workers", "c", f"--{word}", name).code == 0:
            self.decided |= {key: word for key, row in saved().items() if row["worker"] == name}


def saved():
    rows = read_csv("c/workers/decisions.csv")
    return {(row["answer_id"], row["assignment"]): row for row in rows}


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore::ycbb.ResultWarning")
@pytest.mark.parametrize("seed", range(8))
def test_nothing_is_lost_and_nothing_unchecked_is_released(seed, monkeypatch):
    monkeypatch.setattr("ycbb.publishing.card.TOPICS", ())
    start()
    builder = Builder(seed)
    for _ in range(25):
        builder.step()
    answer("gold", "me")
    builder.work()
    run("workers", "c"), run("release", "c", "--splits", "100,0,0")

    tasks = (task for file in Path("c").rglob("tasks.json") for task in read_json(file))
    assert {task["data"]["ycbb"]["segment"] for task in tasks} == {0, 1, 2, 3}
    assert {key: saved()[key]["decision"] for key in builder.decided} == builder.decided
    with suppress(ycbb.InputError):  # Nothing may have been fit to release.
        boxes = ycbb.load("c/release/annotations").to_pandas().query("label == 'wok'")
        assert np.abs(boxes.xtl - 300 - 9 * boxes.frame).max() <= 3.5
