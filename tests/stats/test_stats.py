from pathlib import Path

import pytest

from tests.builders import HIDDEN, box, captions, layout, read_csv, write
from tests.running import as_json


def test_a_worked_example_with_its_figures():
    left, middle = box(0, 0, 50, 100), box(25, 0, 75, 100)
    tracks = [("pan", [left, left, left, HIDDEN]), ("eggs", [middle, HIDDEN, HIDDEN, HIDDEN])]
    files = (
        write("boxes.json", layout({"a": {0: tracks}}, (100, 100))),
        write("val.json", captions({"a": [(0, 4, "put the eggs in a pan and stir the egg")]})),
        write("train.json", captions({"b": [(10, 18, "heat the oil")]}, "training")),
    )
    result = as_json("stats", *files, "--out", "out")
    counts = [result[key] for key in ("videos", "segments", "tracks", "boxes", "visible_boxes")]
    assert counts == [2, 2, 2, 8, 4]
    assert result["duration_s"] == {"mean": 6, "std": 2}
    assert result["objects_per_sentence"] == {"mean": 2, "std": 1}
    assert result["visible_share"] == {"mean": 0.5, "std": 0.25}
    assert result["box_share"]["mean"] == 0.5
    assert result["frame_coverage"]["mean"] == pytest.approx((0.75 + 0.5 + 0.5) / 3)
    assert result["subsets"]["training"]["duration_s"]["mean"] == 8

    assert [len(list(Path("out").glob(f"*.{kind}"))) for kind in ("png", "pdf", "csv")] == [8] * 3
    bins = [row["from"] for row in read_csv("out/visibility.csv") if row["validation"] != "0"]
    assert list(map(float, bins)) == [25, 75]
    assert {"class": "egg", "with": "pan", "count": "1"} in read_csv("out/co-occurrence.csv")
    assert Path("out/index.html").read_text().count('src="data:image/png') == 8


def test_an_absent_figure_is_named_with_the_file_it_needs():
    result = as_json("stats", write("c.json", captions({"a": [(0, 4, "heat the oil")]})))
    assert "yc2_bb_val_annotations.json" in result["absent_figures"]["visibility"]
    assert "segment-duration" not in result["absent_figures"]
    assert result["visible_share"] == {"mean": None, "std": None}


def test_the_papers_figures(shared):
    result = as_json("stats", *(shared / "youcook2").glob("youcookii_annotations_*.json"))
    assert (result["videos"], result["segments"], result["sentences"]) == (2000, 15_433, 13_829)
    assert result["duration_s"] == pytest.approx({"mean": 19.59, "std": 18.18}, abs=0.005)
    assert result["objects_per_sentence"] == pytest.approx({"mean": 2.05, "std": 1.49}, abs=0.005)
