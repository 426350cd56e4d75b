"""Twins, their times, starting boxes, and whose an answer is."""

import pandas as pd
import pytest

import ycbb
from tests.builders import read_json, write
from tests.quality.campaigns import CASES, flagged, frame_of, said, saved, track
from tests.running import as_json, refusal

PRE_ANNOTATED = CASES / "pre-annotated/answers.csv"


def twins(first, second):
    """A dataset file in which `first` and `second` state the times of a's and b's answers."""
    ycbb.save(frame_of(track("v", "b", 0, 6), track("v", "a", 0, 6)), "w.json")
    content = read_json("w.json")
    for answer, time in zip(
        content["database"]["v"]["segments"]["0"]["answers"], (second, first), strict=True
    ):
        answer["submitted_at_readings" if isinstance(time, list) else "submitted_at"] = time
    return ycbb.Campaign(write("w.json", content))


@pytest.mark.parametrize(
    ("earlier", "later"),
    [
        ("2024-01-09T12:00:00+05:00", "2024-01-09T08:00:00Z"),
        ("2024-01-09T12:00:00", "2024-01-11T08:00:00Z"),
        (
            ["2024-09-01T09:00:00", "2024-01-09T09:00:00"],
            ["2024-10-01T09:00:00", "2024-01-10T09:00:00"],
        ),
        (["2024-02-01T09:00:00", "2024-01-02T09:00:00"], "2024-03-03T09:00:00"),
    ],
)
def test_the_later_twin_is_the_copy(earlier, later):
    campaign = twins(earlier, later)
    assert flagged(campaign.workers(), "copied") == {"b"}
    assert campaign.merge(worker_ids=True).dataset.tracks.extra["drawn_by"].tolist() == [["a"]]


@pytest.mark.parametrize(
    "times",
    [
        (
            ["2024-02-01T09:00:00", "2024-01-02T09:00:00"],
            ["2024-01-02T09:00:00", "2024-02-01T09:00:00"],
        ),
        ("2024-01-09T12:00:00", "2024-01-09T08:00:00Z"),
        ("last week", "this week"),
    ],
)
def test_nobody_is_accused_where_the_order_is_in_doubt(times):
    campaign = twins(*times)
    result, merged = campaign.workers(), campaign.merge()
    assert (flagged(result, "copied"), merged.answers_used) == (set(), 2)
    assert said(result, "Nobody is accused") == said(merged, "Nobody is accused") == 1


def test_a_workers_latest_answer_is_found_across_zones():
    times = {0: "2024-01-09T08:00:00Z", 50: "2024-01-09T12:00:00+05:00"}
    campaign = ycbb.Campaign(
        frame_of(*(track("v", "w", x, answer=x, submitted_at=t) for x, t in times.items()))
    )
    assert len(campaign.workers().decisions) == 2
    assert campaign.merge().to_pandas().xtl.tolist() == [0]


def test_a_crowd_that_agrees_to_the_pixel_gets_one_warning():
    campaign = ycbb.Campaign(PRE_ANNOTATED)
    result = campaign.workers()
    assert (result.decision_counts["accept"], flagged(result, "copied")) == (6, set())
    assert len(result.warnings) == said(result, "`start_from=`") == 1
    assert campaign.merge().left_out["copied"] == 0


def test_starting_boxes_are_not_copies():
    pd.read_csv(PRE_ANNOTATED).query("worker == 'w1'").drop(columns="worker").to_csv(
        "p.csv", index=False
    )
    result = as_json("workers", PRE_ANNOTATED, "--start-from", "p.csv")
    assert (result["decision_counts"]["accept"], result["warnings"]) == (6, [])
    elsewhere = saved("q.csv", track("other", None))
    assert "video ids agree" in refusal("workers", PRE_ANNOTATED, "--start-from", elsewhere)


def test_gold_that_the_starting_boxes_pass_is_pointed_out():
    boxes = frame_of(track("g", None, 0, 6))
    result = ycbb.Campaign(frame_of(track("g", "w", 0, 6)), gold=boxes, start_from=boxes).workers()
    assert said(result, "1 attempt passed with the starting boxes") == 1


def test_a_copied_correction_is_still_a_copy():
    tracks = [track("v", w, x, 6, label) for w in "ab" for x, label in ((0, "pan"), (300, "oil"))]
    start = frame_of(track("v", None, 0, 6))
    assert flagged(ycbb.Campaign(frame_of(*tracks), start_from=start).workers(), "copied") == {
        "a",
        "b",
    }


@pytest.mark.parametrize("judge", ["gold", "peers"])
def test_who_left_wrong_starting_boxes_untouched(judge):
    tracks = [
        track("v", who, 0, 6, status="prediction" if who == "model" else None)
        for who in ("model", "idle", "a", "b")
    ]
    tracks += [
        track("v", "model", 300, 6, "oil", status="prediction"),
        track("v", "idle", 300, 6, "oil"),
    ]
    tracks += [
        track("v", "a", 500, 6, "oil"),
        track("v", "b", 505 if judge == "peers" else 300, 6, "oil"),
    ]
    gold = (
        frame_of(track("v", None, 2, 6), track("v", None, 500, 6, "oil"))
        if judge == "gold"
        else None
    )
    campaign = ycbb.Campaign(frame_of(*tracks), gold=gold)
    result = campaign.workers()
    left = {r.worker: (r.wrong_starting_boxes_left, r.wrong_starting_boxes) for r in result.workers}
    assert left == {"idle": (6, 6), "a": (0, 6), "b": (6 * (judge == "gold"), 6)}
    assert flagged(result, "untouched") == {name for name in left if left[name][0]}
    assert not flagged(result, "copied")
    assert campaign.merge().left_out["prediction"] == 1


@pytest.mark.parametrize(
    ("files", "given", "expected"),
    [
        ("ann/a_00 ann/b_00", "ann", {"ann": 2}),
        ("ann/a_00 ann/b_00 bo/a_00", "ann bo", {"ann": 2, "bo": 1}),
        ("d/ann/a_00 d/ann/b_00 d/bo/a_00", "d", {"ann": 2, "bo": 1}),
        ("ann/a_00 ann/b_00 bo/a_00", "ann/a_00.txt ann/b_00.txt bo/a_00.txt", {"ann": 2, "bo": 1}),
        ("ann/out/a_00 bo/out/a_00", "ann/out bo/out", {"ann/out": 1, "bo/out": 1}),
    ],
)
def test_a_folder_of_dumps_is_one_worker(files, given, expected):
    for name in files.split():
        write(f"{name}.txt", '0 0 0 100 100 0 0 0 0 "pan"\n')
    gold = frame_of(track("a", None), track("b", None))
    result = ycbb.Campaign(given.split(), gold=gold).workers()
    assert {record.worker: record.answers for record in result.workers} == expected
    assert said(result, "name no worker") == 1
