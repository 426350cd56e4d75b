import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, strategies as st
from pycocotools import mask as coco

import ycbb
from tests.builders import ELSEWHERE, HERE, HIDDEN, box, layout, read, read_csv, rows_of, write
from tests.running import DATA, as_json, refusal, succeeds
from ycbb.formats.building.masks import box_and_size

TUBES = DATA / "cases/tubes"
REFERENCE = ("--reference", TUBES / "ref.csv")
PAN = [[10, 20, 110, 120], [30, 20, 130, 120], [50, 20, 150, 120]]


def lines(*records):
    return "".join(json.dumps({"video": "soup", "label": "pan"} | each) + "\n" for each in records)


@pytest.mark.parametrize(
    ("file", "accuracy", "tube"),
    [("masks.jsonl", 1, 1), ("tube.jsonl", 1, 1), ("late.jsonl", 2 / 3, 0.5), ("fps.csv", 1, 1)],
)
def test_masks_tubes_and_stated_rates_are_scored(file, accuracy, tube):
    found = as_json("score", TUBES / file, *REFERENCE, "--tubes")
    assert (found["box_accuracy"], found["tube_iou"]) == pytest.approx((accuracy, tube))
    assert accuracy < 1 or not found["warnings"]


@pytest.mark.slow
@pytest.mark.parametrize(
    "record",
    [
        {"boxes": PAN, "start_frame": 0, "end_frame": 2},
        {"boxes": PAN, "start_frame": 0, "stop_frame": 3},
        {"boxes": PAN[::-1], "frame_ids": [2, 1, 0], "scores": [0.1, 0.2, 0.3]},
        {"boxes": dict(zip("012", PAN, strict=True))},
        {"tube": [*PAN, None]},
        {"bboxes": PAN, "timestamps": [0.5, 1.5, 2.5], "fps": 30},
        {"boxes": [*PAN, PAN[0]], "frames": [0, 1, 2, 3], "outside": [0, 0, 0, 1]},
        {"boxes": PAN, "frames": [3, 9, 15], "fps": 6},
        {"segmentations": [[[a, b, c, b, c, d]] for a, b, c, d in PAN], "frames": [0, 1, 2]},
    ],
)
def test_a_tube_may_be_written_in_many_ways(record):
    scorer = ycbb.Scorer(TUBES / "ref.csv")
    assert scorer.score(write("tube.jsonl", lines(record)), tubes=True).tube_iou == 1
    frame = pd.DataFrame([json.loads(lines(record))])
    assert scorer.score(frame, tubes=True).tube_iou == 1


def test_each_tube_is_one_object_and_uneven_ones_are_refused():
    two = read(lines({"boxes": PAN[:1], "start_frame": 0}, {"boxes": PAN, "start_frame": 0}))
    assert rows_of(two, "object frame") == [(0, 0), (1, 0), (1, 1), (1, 2)]
    for record, cause in [
        ({"boxes": PAN, "frames": [0, 1]}, "3 for box, 2 for frame"),
        ({"boxes": PAN, "start_frame": 0, "end_frame": 9}, "3 boxes for the frames from 0 to 9"),
        ({"mask": {"size": [9, 9], "counts": "PPP"}, "frame": 0}, "run-length"),
        ({"mask": {"size": [0, 9], "counts": "0"}, "frame": 0}, "run-length"),
    ]:
        assert cause in refusal("score", write("bad.jsonl", lines(record)), *REFERENCE)


@given(st.integers(0, 10**6))
def test_every_form_of_a_mask_gives_the_box_around_its_pixels(seed):
    rng = np.random.default_rng(seed)
    grid = rng.random(rng.integers(3, 12, 2)) < 0.05
    rows, columns = np.nonzero(grid)
    around = [columns.min(), rows.min(), columns.max() + 1, rows.max() + 1] if grid.any() else None
    code = coco.encode(np.asfortranarray(grid, np.uint8))
    edges = np.flatnonzero(np.diff(grid.ravel("F"), prepend=False, append=not grid[-1, -1]))
    runs = {"size": code["size"], "counts": np.diff(edges, prepend=0).tolist()}
    for mask in (grid, grid.astype(int).tolist(), code, runs):
        xyxy, size = box_and_size(mask)
        assert (xyxy.tolist() if around else None, size) == (around, grid.shape[::-1])


def test_a_mask_of_another_size_is_scaled_to_the_reference():
    grid = np.zeros((18, 32), np.uint8, order="F")
    grid[2:12, 1:11] = 1
    rows = pd.DataFrame([{"video": "soup", "label": "pan", "frame": 0, "mask": grid}])
    assert ycbb.score(TUBES / "ref.csv", rows, boxes=True).boxes.iou.tolist() == [1, 0, 0]


def test_a_stated_rate_is_kept_converted_or_overruled():
    succeeds("convert", TUBES / "fps.csv", "-o", "same.csv")
    assert {row["fps"] for row in read_csv("same.csv")} == {"6"}
    succeeds("convert", "same.csv", *REFERENCE, "-o", "plain.csv")
    assert as_json("score", "plain.csv", *REFERENCE)["box_accuracy"] == 1
    assert "Give --fps" in refusal("score", "same.csv", *REFERENCE, "--fps", "1")
    overruled = as_json("score", "same.csv", *REFERENCE, "--fps", "1", "--as-given")
    assert "fps:1|" in overruled["signature"] and overruled["box_accuracy"] < 1
    halved = as_json("score", "same.csv", *REFERENCE, "--fps", "3", "--as-given")
    assert "overrules" in halved["warnings"][0]


def test_the_rate_of_a_video_is_not_taken_for_that_of_its_seconds():
    found = ycbb.score(TUBES / "ref.csv", ycbb.load(TUBES / "ref.csv").to_pandas().assign(fps=30))
    assert found.box_accuracy == 1 and "as they stand" in found.warnings[0]


def test_tube_iou_follows_its_rule():
    occluded, both = box(10, 20, 110, 120, occluded=1), box(10, 20, 110, 120, 1, 1)
    half = box(10, 20, 60, 120)
    truth = [("pan", [HERE, occluded, both, HIDDEN]), ("oil", [HIDDEN] * 4), ("egg", [HIDDEN] * 4)]
    ours = [("pan", [half, ELSEWHERE, HERE, HIDDEN]), ("oil", [HIDDEN] * 4), ("egg", [HERE] * 4)]
    files = (write(f"{k}.json", layout({"v": {0: each}})) for k, each in enumerate((truth, ours)))
    found = ycbb.score(*files, tubes=True)
    assert (found.tube_iou, found.tube_objects) == ((0.5 / 2 + 0) / 2, 2)
    assert "not official figures" in found.to_text()


def test_tube_iou_refuses_a_run_that_was_not_asked_about_every_frame(sample):
    reference = sample / "reference.json"
    ycbb.queries(reference, out="some.csv", sample=20)
    some = pd.read_csv("some.csv").assign(xtl=0, ytl=0, xbr=9, ybr=9)
    for rows in (some, some.drop(columns="sample").assign(asked="scored frames")):
        with pytest.raises(ycbb.InputError, match="needs an answer for every frame"):
            ycbb.score(reference, rows, tubes=True)


def test_a_row_tells_all_about_its_box():
    near = box(10, 20, 50, 120)
    truth = layout(
        {"v": {3: [("Pan", [HERE] * 4 + [HIDDEN]), ("oil", [ELSEWHERE] + [HIDDEN] * 4)]}}
    )
    ours = [("pan", [ELSEWHERE, HERE, near, box(0, 200, 9, 209), HERE]), ("oil", [HIDDEN] * 5)]
    write("a.json", layout({"v": {3: ours}}))
    succeeds("score", "a.json", "--reference", write("r.json", truth), "--boxes", "boxes.csv")
    rows = pd.read_csv("boxes.csv")
    assert list(rows)[:8] == ["video", "segment", "object", "label", "frame", "iou", "hit", "miss"]
    kinds = ["another named object", "", "loose box", "background", "no prediction"]
    assert rows.miss.fillna("").tolist() == kinds
    assert (rows.hit.tolist(), rows.iou[2]) == ([0, 1, 0, 0, 0], pytest.approx(0.4))
    assert rows.place.tolist() == [0.1, 0.3, 0.5, 0.7, 0.1]
    assert rows["size"][0] == pytest.approx(100 * 100 / 720 / 405)
    assert (rows.true_xbr[2], rows.predicted_xbr[2], rows["class"][2]) == (110, 50, "pan")
    assert rows.predicted_xtl.isna().tolist() == [False] * 4 + [True]
    refusal("score", "boxes.csv", "--reference", "r.json")


@pytest.mark.parametrize("protocol", ["standard", "official", "pointing"])
def test_the_rows_add_up_to_the_score(sample, protocol):
    files = sample / "reference.json", sample / "predictions.json"
    options = {"protocol": protocol, "misses": True, "by": "place,class"}
    score = ycbb.score(*files, boxes="rows.jsonl", **options)
    for rows in (score.boxes, pd.read_json("rows.jsonl", lines=True)):
        assert rows.groupby("class").hit.mean().to_dict() == pytest.approx(score.per_class)
        kinds = {kind["name"]: kind["boxes"] for kind in score.misses if kind["boxes"]}
        assert rows.miss.value_counts().to_dict() == kinds
    first = score.slices["place"][0]
    assert first["micro_box_accuracy"] == pytest.approx(rows[rows.place < 0.3333].hit.mean())
    by_class = [each["box_accuracy"] for each in score.slices["class"]]
    assert by_class == sorted(by_class)


def test_the_rows_of_the_real_boxes_give_the_known_floor(validation):
    rows = ycbb.score(validation, ycbb.predict(validation, model="fixed-box"), boxes=True).boxes
    assert (len(rows), round(rows.groupby("class").hit.mean().mean(), 4)) == (73_745, 0.2535)


def test_a_gain_says_how_many_boxes_it_rests_on():
    runs = {"r": [HERE] * 3, "a": [HERE, ELSEWHERE, ELSEWHERE], "b": [ELSEWHERE, HERE, HERE]}
    r, a, b = (write(f"{k}.json", layout({"v": {0: [("pan", own)]}})) for k, own in runs.items())
    found = ycbb.Scorer(r).compare(a, b)
    assert found.counts_per_class == {"pan": {"boxes": 3, "only_a": 1, "only_b": 2}}
    assert found.per_class == pytest.approx({"pan": 1 / 3})


def test_a_reference_of_phrases_leads_with_micro_everywhere():
    labels = ["left man", "left man", "left man", "red car", "tall tree", "small dog", "old hat"]
    truth = pd.DataFrame({"video": list("abcdefg"), "label": labels, "xtl": 0, "ytl": 0})
    truth = truth.assign(xbr=9, ybr=9)
    ours, scorer = truth.assign(xbr=[9] * 3 + [1] * 4), ycbb.Scorer(truth)
    assert scorer.score(ours, out="page.html").to_text().split()[:2] == ["Micro", "Macro"]
    assert "<strong>42.86%</strong> micro" in Path("page.html").read_text()
    assert scorer.table({"ours": ours}).methods[0].score.mean == pytest.approx(3 / 7)
    assert scorer.compare(ours, truth).difference == pytest.approx(4 / 7)
    assert scorer.compare(ours, truth, metric="box_accuracy").difference == pytest.approx(4 / 5)


def test_published_rows_can_be_cited(validation):
    floor = ycbb.predict(validation, model="fixed-box")
    table = ycbb.Scorer(validation).table({"Ours": floor}, published=True, resamples=100)
    assert r"GroundeR~\cite{zhou2018weakly}" in table.to_text("latex")
    assert "% @inproceedings{zhou2018weakly," in table.to_text("latex")
    assert "Jason J. Corso. Weakly-Supervised" in table.to_text() and "@" not in table.to_text()
