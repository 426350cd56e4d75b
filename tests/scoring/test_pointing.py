import pickle
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

import ycbb
from tests.builders import read_csv, write
from tests.formats.examples import GROUNDING_YOUTUBE
from tests.running import ROOT, as_json, refusal, succeeds


def points(*rows, name="p.csv", header="video,time_s,x,y"):
    return write(name, "\n".join([header, *(",".join(map(str, row)) for row in rows)]) + "\n")


@pytest.fixture
def interactions():
    """Second 5 is in two segments, 7 has no box, and 20 is in no segment: five trials."""
    boxes = {"a": dict.fromkeys((4, 5, 6, 8, 20), (10, 20, 50.5, 60))}
    write("i/final_dataset_segments.pkl", pickle.dumps({("a", 4, 5), ("a", 5, 8)}, 3))
    return write("i/final_dataset_annotations.pkl", pickle.dumps(boxes, 3))


@pytest.fixture
def youtube():
    write("g/id2wh_new.json", {"a": [110, 80]})
    return write("g/box_anno.json", GROUNDING_YOUTUBE)


@pytest.mark.parametrize(
    ("name", "point", "hits", "trials"),
    [
        ("youcook2_interactions", (320, 180), 720, 2496),
        ("groundingyoutube", (320, 240), 11627, 17316),
        ("groundingyoutube/GoundingYouTubeBox.json", (320, 240), 11627, 17316),
    ],
)
def test_known_answers(shared, name, point, hits, trials):
    scorer = ycbb.Scorer(shared / "neighbours" / name)
    rows = scorer.queries().assign(x=point[0], y=point[1])
    for given in (rows, rows[["video", "time_s", "x", "y"]]):
        score = scorer.score(given)
        assert (score.micro_pointing_accuracy, score.trials) == (hits / trials, trials)
        assert not score.warnings


def test_edges_count_and_a_shared_second_counts_twice(interactions):
    run = points(("a", 4, 10, 20), ("a", 5, 50.5, 60), ("a", 6, 50.6, 60))
    segments = interactions.with_name("final_dataset_segments.pkl")
    for reference in (interactions, segments, "i", [interactions, segments]):
        for given in (run, ycbb.load(run), pd.read_csv(run)):
            score = ycbb.score(reference, given)
            assert (score.micro_pointing_accuracy, score.trials, score.coverage) == (0.6, 5, 0.8)
    segments.unlink()
    assert "without final_dataset_segments.pkl" in refusal("stats", interactions)


def test_a_box_points_with_its_centre(interactions):
    rows = [("a", 4, 0, 0, 20, 40), ("a", 6, 0, 0, 19, 40)]
    run = points(*rows, header="video,time_s,xtl,ytl,xbr,ybr")
    assert ycbb.score(interactions, run).micro_pointing_accuracy == 0.2


def test_a_nameless_row_answers_every_object_and_a_label_its_own():
    header = "video,label,frame,xtl,ytl,xbr,ybr"
    boxes = [("a", "pan", 0, 0, 0, 9, 9), ("a", "egg", 0, 2, 2, 5, 5), ("a", "egg", 1, 2, 2, 5, 5)]
    scorer = ycbb.Scorer(points(*boxes, name="r.csv", header=header), protocol="pointing")
    assert scorer.score(points(("a", 0.5, 3, 3))).micro_pointing_accuracy == 2 / 3
    labelled = points(("a", "egg", 0, 3, 3), header="video,label,frame,x,y")
    assert scorer.score(labelled).per_class == {"pan": 0, "egg": 0.5}
    rivals = scorer.score(points(("a", 0, 8, 8), ("a", 0, 3, 3)))
    assert rivals.per_class == {"pan": 1, "egg": 0}
    assert "or else the first" in str(rivals.warnings)


def test_predictions_cut_into_other_segments_are_found_by_time(youtube):
    run = write("late.json", {"a": GROUNDING_YOUTUBE["a"][1:]})
    assert ycbb.score(youtube, run).analysis["hits"] == 3


def test_queries_the_floor_and_conversion(youtube):
    assert "Fill in x and y" in succeeds("queries", youtube, "-o", "q.csv")
    assert [row["time_s"] for row in read_csv("q.csv")] == ["4.5", "5.5", "6.5", "9.5"]
    succeeds("check", youtube), succeeds("stats", "g"), succeeds("convert", "g", "-o", "r.json")
    score = as_json("score", points(("a", 9, 20, 30)), "--reference", "r.json", "-o", "page.html")
    assert (score["micro_pointing_accuracy"], score["centre_accuracy"]) == (0.25, 0.75)


def test_width_and_height_beside_a_point_are_the_frames_only_if_they_fit(youtube):
    filled = ycbb.Scorer(youtube).queries().assign(x=20, y=30)
    few = filled[["video", "time_s", "x", "y", "width", "height"]]
    for given in (filled, few, ycbb.Dataset.from_pandas(filled)):
        assert ycbb.score(youtube, given).micro_pointing_accuracy == 1
    score = ycbb.score(youtube, few.assign(width=100))
    assert score.micro_pointing_accuracy == 0
    assert "top left corner" in str(score.warnings)


def test_heat_maps(youtube, interactions):
    scorer, maps = ycbb.Scorer(youtube), np.zeros((4, 8, 11))
    maps[:, 3, 1], maps[2, 7, 10], maps[3] = 1, 2, np.nan
    assert scorer.peaks(maps)[["x", "y"]].to_numpy()[1:3].tolist() == [[14.5, 34.5], [104.5, 74.5]]
    for score in (scorer.score_boxes(maps), scorer.score(scorer.peaks(list(maps)))):
        assert (score.micro_pointing_accuracy, score.coverage) == (0.5, 0.75)
    assert scorer.score_boxes([[10, 20]] * 4).micro_pointing_accuracy == 1
    unsized, whole = ycbb.Scorer(interactions), np.zeros((6, 70, 90))
    whole[:, 60, 10] = 1
    assert unsized.score_boxes(whole).micro_pointing_accuracy == 1
    with pytest.raises(ycbb.InputError, match="smaller than its frame"):
        unsized.peaks(np.zeros((6, 7, 7)))


def test_methods_are_ranked_by_the_micro_figure():
    rows = [{"second": k, "box": [0, 0, 9, 9], "step_name": "abccccc"[k]} for k in range(7)]
    reference = write("r.json", {"v": rows})
    points(*(("v", k, 5, 5) for k in (0, 1)), name="macro.csv")
    points(*(("v", k, 5, 5) for k in (2, 3, 4)), name="micro.csv")
    runs = "macro.csv", "micro.csv", "--reference", reference, "--resamples", 100
    methods = as_json("table", *runs)["methods"]
    assert [each["is_best"] for each in methods] == [False, True]
    assert methods[1]["interval"]["low"] == pytest.approx(3 / 7)
    assert "Pointing accuracy (%)" in succeeds("table", *runs)
    assert as_json("compare", *runs)["difference"] == pytest.approx(1 / 7)


def test_advice_fits_points(youtube):
    run = points(*(("a", second, 0.3, 0.5) for second in (4, 5, 6, 9)))
    assert "Give --coordinates normalised" in refusal("score", run, "--reference", youtube)
    assert ycbb.score(youtube, run, coordinates="normalised").box_accuracy == 1
    with pytest.raises(ycbb.InputError, match='`protocol="pointing"`'):
        ycbb.score(youtube, run, protocol="standard")
    score = ycbb.score(youtube, run, protocol="standard", as_given=True)
    assert score.signature.startswith("protocol:standard")
    assert "no IoU threshold" in refusal("score", run, "--reference", youtube, "--iou", 0.3)
    assert "line 2: y must be" in refusal("score", points(("a", 4, 1, "")), "--reference", youtube)


def test_published_box_accuracies_are_not_set_beside_pointing(validation):
    assert "yardsticks" not in ycbb.score(validation, validation, protocol="pointing").analysis


def test_a_score_on_yc2bb_imports_none_of_this(sample):
    code = (
        f"import sys, ycbb; ycbb.score(*({str(sample)!r} + n for n in sys.argv[1:]));"
        "print(*sys.modules)"
    )
    command = [sys.executable, "-c", code, "/reference.json", "/predictions.json"]
    modules = subprocess.check_output(command, cwd=ROOT, text=True).split()
    ours = {name.rpartition(".")[2] for name in modules if name.startswith("ycbb.")}
    assert "evaluation" in ours
    assert not ours & {"neighbours", "moments", "words", "points", "pickles"}
