"""YC2-BB's own validation boxes, and the figures that the official script gives on them."""

from pathlib import Path

import numpy as np
import pytest

import ycbb
from benchmarks.diagnosis import false_alarms, held_still, predicting, unnamed_mistakes
from tests.running import as_json, succeeds

VALIDATION = "yc2_bb_val_annotations.json"


@pytest.mark.parametrize("folder", ["youcook2", "youcook2/2018"])
def test_the_official_scores(shared, folder):
    path = shared / folder / VALIDATION
    reference = ycbb.load(path)
    assert list(reference.counts().values()) == [455, 3042, 3042, 6712, 150_647, 73_745]
    size = reference.segment_size[reference.box_segment]
    for expected, xyxy in (
        (0.17280566571088826, np.hstack([0 * size, size])),
        (0.2534659940843903, np.hstack([size / 8, 7 * size / 8])),
        (0.47726248042589375, held_still(reference)),
    ):
        for protocol in ("official", "standard"):
            score = ycbb.score(reference, predicting(reference, xyxy), protocol=protocol)
            assert (score.box_accuracy, score.warnings) == (pytest.approx(expected, abs=1e-12), ())


def test_the_two_releases_hold_the_same_boxes_in_another_order(shared, validation):
    first = ycbb.load(shared / "youcook2/2018" / VALIDATION)
    columns = "video segment label frame xtl ytl xbr ybr outside occluded"
    old, new = (each.to_pandas()[columns.split()] for each in (first, validation))
    assert sorted(old.itertuples(index=False)) == sorted(new.itertuples(index=False))
    crossed = ycbb.score(first, predicting(validation, validation.boxes.xyxy), protocol="official")
    assert "in another order than the reference" in crossed.warnings[0]


def test_a_score_is_placed_among_the_known_ones(shared, monkeypatch):
    monkeypatch.setenv("YCBB_REFERENCE", str(shared / "youcook2" / VALIDATION))
    succeeds("predict", "--model", "centre", "-o", "p.json")
    line = succeeds("score", "p.json", "-o", "report.html").splitlines()[-2]
    assert "below a blind fixed box (25.35%" in line
    assert "its size was chosen on these boxes" in Path("report.html").read_text("utf-8")
    nafae = as_json("score", "p.json", "--protocol", "nafae")
    assert [row["name"] for row in nafae["yardsticks"]["published"]] == ["NAFAE"]
    assert nafae["best_possible"] == 66 / 67
    assert "yardsticks" not in as_json("score", "p.json", "--iou", 0.3)


def test_no_blind_random_or_weak_submission_gets_a_hint(validation):
    assert false_alarms(validation) == []


def test_each_mistake_of_a_model_as_weak_as_the_papers_is_named(validation):
    assert unnamed_mistakes(validation, found=0.25, noise=0.1) == []
