from pathlib import Path

import pytest

import ycbb
from tests.builders import HERE, HIDDEN, box, captions, layout, read_csv, write
from tests.running import as_json, succeeds
from ycbb.core.vocabulary import load_vocabulary
from ycbb.stats.distributions import TOPICS
from ycbb.stats.summary import measure


def measured(*files, **options):
    dataset = ycbb.load(list(files))
    return measure(dataset, load_vocabulary(None), **options)


def figure(name, statistics):
    return next(topic for topic in TOPICS if topic.name == name).build(statistics)


@pytest.mark.slow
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


def test_visibility_is_given_with_and_without_never_visible_objects():
    tracks = [("pan", [HERE, HERE]), ("egg", [HERE, HIDDEN]), ("oil", [HIDDEN, HIDDEN])]
    file = write("boxes.json", layout({"a": {0: tracks}}))
    result = as_json("stats", file)
    assert (result["visible_share"]["mean"], result["never_visible_tracks"]) == (0.5, 1)
    assert result["visible_share_if_ever_visible"] == {"mean": 0.75, "std": 0.25}
    assert "all objects 50.0 ± 40.8 Visible (%), without never-visible objects 75.0" in " ".join(
        succeeds("stats", file).split()
    )
    means = figure("visibility", measured(file)).means
    assert means["all objects: mean"][0] == 50
    assert means["without the 1 never visible: mean"] == (75, 25)


@pytest.mark.slow
def test_no_object_is_ever_visible():
    file = write("boxes.json", layout({"a": {0: [("oil", [HIDDEN])]}}))
    result = as_json("stats", file, "--out", "out")
    assert result["visible_share_if_ever_visible"] == {"mean": None, "std": None}


def test_figures_2_and_7_on_the_real_boxes(shared):
    files = (shared / f"youcook2/yc2_bb_{part}_annotations.json" for part in ("val", "public_test"))
    statistics = measured(*files, shared / "youcook2/youcookii_annotations_test_segments_only.json")
    classes = figure("class-frequency", statistics)
    assert (len(classes.classes), classes.classes[:3]) == (67, ["pan", "oil", "onion"])
    assert classes.counts["testing"][:3].tolist() == [231, 151, 148]
    assert [counts.sum() for counts in classes.counts.values()] == [3049, 6712]
    means = {name: round(m, 1) for name, (m, _) in figure("visibility", statistics).means.items()}
    assert means == {"all objects: mean": 56.3, "without the 503 never visible: mean": 60.8}


def test_the_papers_figures(shared):
    result = as_json("stats", *(shared / "youcook2").glob("youcookii_annotations_*.json"))
    assert (result["videos"], result["segments"], result["sentences"]) == (2000, 15_433, 13_829)
    assert result["duration_s"] == pytest.approx({"mean": 19.59, "std": 18.18}, abs=0.005)
    assert result["objects_per_sentence"] == pytest.approx({"mean": 2.05, "std": 1.49}, abs=0.005)


def test_a_second_run_leaves_no_stale_figure(sample):
    succeeds("stats", sample / "reference.json", "-o", "out")
    before = {path.name for path in Path("out").iterdir()}
    Path("out/mine.png").touch()
    for folder in ("out", "fresh"):
        succeeds("stats", sample / "public.json", "-o", folder)
    fresh = {path.name for path in Path("fresh").iterdir()}
    assert fresh < before and {path.name for path in Path("out").iterdir()} == {*fresh, "mine.png"}
