"""Exports that Label Studio 1.23.2 made of a bundle, saved by `python -m tools.round_trip --keep`.

Users 2 and 3 corrected a model's boxes. User 4, in the editor, left them and skipped a task.
"""

import shlex
import shutil
from pathlib import Path

import pytest

import ycbb
from tests.builders import read_json, rows_of, write
from tests.running import DATA, as_json, succeeds
from tools.round_trip.checks import manual, worst_px
from tools.round_trip.scenes import GENERATED

SAVED = DATA / "released/label_studio"
GOLD = "--gold", SAVED / "gold.json"
TRUTH = GENERATED.true_boxes()
WORK = {segment: TRUTH[segment] for segment in (0, 2)}


@pytest.fixture(params=["export.json", "export-min.json"])
def export(request):
    return SAVED / request.param


def test_it_says_what_it_is(export):
    work = ycbb.load(export)
    assert work.warnings == ()
    assert worst_px(work, TRUTH, "worker == '2'") < 1e-3
    assert dict(zip(work.segment_keys, work.segments.frames, strict=True)) == {
        ("kitchen", 0): 5,
        ("kitchen", 1): 5,
        ("kitchen", 2): 6,
    }
    assert (work.videos.size.tolist(), set(work.answers.batch)) == ([[720, 405]], {"batch1"})
    assert sorted(work.answers.work_time_s[work.answers.worker == "2"]) == [60, 70, 80]
    statuses = list(work.answers.status)
    assert statuses.count("prediction") == 3
    assert statuses.count("cancelled") == (export.name == "export.json")


def test_both_layouts_together_count_each_answer_once():
    alone, both = ycbb.load(SAVED / "export.json"), ycbb.load(sorted(SAVED.glob("export*")))
    assert both.counts() == alone.counts()


def test_the_worker_who_left_the_models_boxes_fails_and_is_named(export):
    attempts = as_json("validate-worker", export, *GOLD, code=1)["attempts"]
    assert {each["worker"]: each["passed"] for each in attempts} == {"2": 1, "3": 1, "4": 0}
    workers = as_json("workers", export, *GOLD)["workers"]
    left = {each["worker"]: each["wrong_starting_boxes_left"] for each in workers}
    assert left == {"2": 0, "3": 0, "4": 11}
    again = "--start-from", write("model.csv", GENERATED.model_boxes())
    assert as_json("workers", export, *GOLD, *again)["workers"] == workers


def test_the_merge_is_the_truth_with_its_sentences(export):
    succeeds("merge", export, *GOLD, "-o", "merged.json")
    merged = ycbb.load("merged.json")
    assert worst_px(merged, WORK, "segment != 1") <= 1
    assert "take the pan from the cup" in merged.segments.sentence
    succeeds("merge", export, *GOLD, "--verified", SAVED / "verified.json", "-o", "final.json")
    assert worst_px(ycbb.load("final.json"), WORK, "segment != 1") <= 0.01


def test_the_manual_takes_a_real_video_to_a_dataset(shared):
    """In place of the tool, each task gets the annotation of the saved gold."""
    Path("videos").mkdir()
    shutil.copy(shared / "real/media/coffee.mp4", "videos")
    write("captions.csv", manual("csv")[0])
    succeeds(*shlex.split(manual("bash")[0])[1:])
    (saved,) = read_json(SAVED / "gold.json")[0]["annotations"]
    for batch, user in (("gold", 1), ("batch1", 2)):
        done = {"annotations": [saved | {"completed_by": user, "id": user}]}
        tasks = read_json(f"campaign/{batch}/tasks.json")
        write(f"campaign/exports/{batch}.json", [task | done for task in tasks])
    for line in manual("bash")[2].splitlines():
        succeeds(*shlex.split(line)[1:])
    rows = rows_of(ycbb.load("campaign/dataset.json"), "video segment label frame xtl")
    assert [row for row in rows if row[1:3] == (0, "cup")] == [
        ("coffee", 0, "cup", frame, pytest.approx(box[0])) for frame, box in TRUTH[1]["cup"].items()
    ]
