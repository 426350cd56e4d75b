from pathlib import Path

import jsonschema
import numpy as np
import pytest

import ycbb
from benchmarks.campaign import image_overlaps, mean_f1
from tests.builders import as_csv, read_csv, read_json, rows_of, table, write
from tests.formats.examples import SHAPE, assignment
from tests.running import ROOT, as_json, refusal, succeeds

COLUMNS = "video,worker,status,label,frame,xtl,ytl,xbr,ybr,outside"


def track(worker, x, frames=2, video="a", label="pan", status="", gone=()):
    return [
        (video, worker, status, label, k, x, 0, x + 100, 100, int(k in gone)) for k in range(frames)
    ]


def merged(rows, *options):
    result = as_json("merge", write("w.csv", table(rows, COLUMNS)), "-o", "out.json", *options)
    return result, ycbb.load("out.json")


def test_tracks_are_matched_and_fused_robustly():
    rows = track("w1", 0) + track("w1", 300) + track("w2", 304) + track("w2", 4, label="Pans")
    _, dataset = merged(rows + track("w3", 30) + track("w3", 308))
    assert rows_of(dataset, "object label xtl") == [(0, "pan", 4)] * 2 + [(1, "pan", 304)] * 2
    assert dataset.tracks.extra["drawn_by"].tolist() == [[1, 2, 3]] * 2
    assert dataset.tracks.extra["agreement"][0] < dataset.tracks.extra["agreement"][1] < 1


def test_visibility_is_voted():
    rows = track("w1", 0, 3, gone={1, 2}) + track("w2", 3, 3, gone={2}) + track("w3", 6, 3)
    assert merged(rows)[1].boxes.frame.tolist() == [0, 1]


def test_a_precise_worker_outweighs_a_loose_one():
    rng, rows = np.random.default_rng(0), []
    for video in range(40):
        for worker, error in (("fine1", 2), ("fine2", 2), ("loose", 15)):
            rows += track(worker, rng.normal(50, error), 1, video)
    _, dataset = merged(rows + track("fine1", 50, 1, "duel") + track("loose", 70, 1, "duel"))
    assert rows_of(dataset, "video xtl")[-1] == ("duel", 50)


def test_rejected_work_is_left_out_and_so_are_worker_ids():
    rows = track("W-ONE", 0) + track("W-TWO", 20, status="Rejected")
    result, dataset = merged(rows)
    assert (result["left_out"]["rejected"], rows_of(dataset, "xtl")) == (1, [(0,)] * 2)
    assert "W-" not in Path("out.json").read_text()
    assert merged(rows, "--worker-ids")[1].tracks.extra["drawn_by"].tolist() == [["W-ONE"]]


def test_edited_decisions_are_obeyed():
    rows = track("w1", 0) + track("w2", 20)
    succeeds("workers", write("w.csv", table(rows, COLUMNS)), "-o", "out")
    first, second = read_csv("out/decisions.csv")
    write("d.csv", as_csv([second, first | {"decision": "Reject"}], ";"))
    assert rows_of(merged(rows, "--decisions", "d.csv")[1], "xtl") == [(20,)] * 2
    write("d.csv", as_csv([first | {"worker": "w2"}]))
    assert "line 2: worker must" in refusal(
        "merge", "w.csv", "--decisions", "d.csv", "-o", "o.json"
    )


def test_a_verifier_overrides_and_leaves_the_queue():
    rows = [row for k in range(3) for v in "ab" for row in track(f"w{k}", 3 * k, video=v)]
    _, dataset = merged(rows, "--verified", write("v.csv", table(track("w9", 400), COLUMNS)))
    assert set(rows_of(dataset, "video xtl")) == {("a", 400), ("b", 3)}
    assert [row["video"] for row in read_csv("out.review.csv")] == ["b"]


def test_the_queue_is_worst_first_and_nobody_checks_their_own_work():
    rows = track("w1", 0) + track("w2", 3) + track("w2", 0, video="b") + track("w3", 30, video="b")
    merged(rows, "--verifier", "w1", "--verifier", "w2", "--verifier", "w3")
    queue = [(row["video"], row["verifier"]) for row in read_csv("out.review.csv")]
    assert queue == [("b", "w1"), ("a", "w3")]


def test_per_frame_answers_become_tracks():
    rows = [
        assignment(
            k * 10 + w, f"a_00_000{k}.jpg", [SHAPE | {"left": x + k + w} for x in order], WorkerId=w
        )
        for k, order in ((1, (0, 100)), (2, (100, 0)))
        for w in (0, 2, 4)
    ]
    succeeds("merge", write("w.csv", as_csv(rows)), "-o", "out.json")
    expected = [(0, 0, 3), (0, 1, 4), (1, 0, 103), (1, 1, 104)]
    assert rows_of(ycbb.load("out.json"), "object frame xtl") == expected


@pytest.mark.slow
def test_the_sample_campaign_becomes_an_official_reference(sample):
    folder = sample / "campaign"
    options = "--gold", folder / "gold.json", "--public", "public.json", "-o", "release.json"
    left_out = as_json("merge", folder / "dumps", *options)["left_out"]
    assert left_out["unqualified"] and left_out["copied"]
    for name, kind in (("release", "validation"), ("public", "public-test")):
        jsonschema.validate(
            read_json(f"{name}.json"), read_json(ROOT / f"schemas/{kind}.schema.json")
        )
    assert "drawn_by" not in Path("public.json").read_text()
    assert ycbb.score("release.json", sample / "reference.json", iou=0.7).micro_box_accuracy > 0.96
    assert as_json("check", "release.json")["errors"] == 0


def test_real_crowds(shared):
    succeeds("merge", shared / "real/crowd/answers.csv", "-o", "crowd.json")
    gold = ycbb.load(shared / "real/crowd/gold.csv")
    assert mean_f1(image_overlaps(ycbb.load("crowd.json"), gold)) >= 0.82
    succeeds("merge", shared / "real/mturk/cars_batch_results.csv", "-o", "cars.json")
    gold = ycbb.load(shared / "real/mturk/cars_gold_sound.csv")
    assert np.mean([each.max() for each in image_overlaps(ycbb.load("cars.json"), gold)]) >= 0.92


def test_an_incomplete_or_misnamed_verification_is_pointed_out():
    rows = [(*row, 3) for row in track("w9", 0, 1) + track("w9", 0, video="typo")]
    verified = write("v.csv", table(rows, f"{COLUMNS},stop_frame"))
    warnings = " ".join(merged(track("w1", 0, 3), "--verified", verified)[0]["warnings"])
    assert "no worker did, such as video typo" in warnings
    assert "video a, segment 0 (1 of 3)" in warnings


def test_frames_that_nobody_saw_are_pointed_out():
    path = write("w.csv", as_csv([assignment(k, f"a_00_000{k}.jpg") for k in (1, 4)]))
    assert "covers 2 frames" in as_json("merge", path, "-o", "out.json")["warnings"][0]


def test_an_empty_release_is_refused():
    path = write("w.csv", table(track("w1", 0, gone={0, 1}), COLUMNS))
    assert "agree on no object" in refusal("merge", path, "-o", "out.json")


def test_a_crowd_is_compared_in_panels_and_its_copies_are_still_found():
    lefts = np.random.default_rng(0).normal(200, 6, (150, 6))
    lefts[149] = lefts[3]
    rows = [
        ("a", f"w{worker}", "", "pan", frame, x, 0, x + 100, 100, 0)
        for worker, own in enumerate(lefts)
        for frame, x in enumerate(own)
    ]
    result, dataset = merged(rows)
    assert result["left_out"]["copied"] == 1 and result["left_out"]["beyond the 100 needed"] == 49
    assert len(dataset.tracks) == 1
    assert dataset.boxes.xyxy[:, 0] == pytest.approx(np.median(lefts, axis=0), abs=2)
