"""One signature means one number, whichever command gives it."""

import json
import shlex
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import numpy as np
import pytest
import yaml

import ycbb
from tests.builders import HERE, as_csv, layout, read_json, table, write
from tests.running import DATA, as_json, refusal, succeeds
from tests.scoring import anet_cases
from ycbb.scoring.protocols import PROTOCOLS

SEAMS, WRITTEN = DATA / "cases/seams", DATA / "cases/predictions"


def on_board(folder, submission):
    entry = as_json("leaderboard", "add", folder, submission)
    return entry["box_accuracy"], entry["signature"]


def scored(*arguments):
    score = as_json("score", *arguments)
    return score["box_accuracy"], score["signature"]


def on_codabench(board, submission):
    """Runs the bundle's own copy of ycbb, by the bundle's own command."""
    succeeds("leaderboard", "bundle", board, "-o", "competition.zip")
    zipfile.ZipFile("competition.zip").extractall("bundle")
    shutil.copytree("bundle/reference_data", "app/input/ref")
    zipfile.ZipFile(submission).extractall("app/input/res")
    command = yaml.safe_load(Path("bundle/scoring_program/metadata.yaml").read_text())["command"]
    words = [word.replace("/app", str(Path("app").resolve())) for word in shlex.split(command)]
    subprocess.run([sys.executable, *words[1:]], cwd="bundle/scoring_program", check=True)
    return read_json("app/output/scores.json")["box_accuracy"]


def own_files(protocol, sample):
    """A reference and predictions that use what is particular to the protocol."""
    if protocol == "anet":
        reference, submission = anet_cases.planted(anet_cases.own_skeleton(), 1)
        return write("reference.json", reference), write("predictions.json", submission)
    if protocol == "pointing":  # One nameless point answers every object of its frame.
        boxes = ycbb.load(sample / "predictions.json").to_pandas().query("object == 0")
        points = boxes.assign(x=(boxes.xtl + boxes.xbr) / 2, y=(boxes.ytl + boxes.ybr) / 2)
        points[["video", "segment", "frame", "x", "y"]].to_csv("points.csv", index=False)
        return sample / "reference.json", "points.csv"
    return sample / "reference.json", sample / "predictions.json"


@pytest.mark.slow
@pytest.mark.parametrize("protocol", PROTOCOLS)
def test_every_command_gives_one_number(protocol, sample, monkeypatch):
    monkeypatch.setattr("ycbb.publishing.card.TOPICS", ())  # Drawing is slow, and tested apart.
    reference, ours = own_files(protocol, sample)
    rules = "--reference", reference, "--protocol", protocol
    number, signature = scored(ours, *rules)
    assert 0.05 < number < 0.95

    compared = as_json("compare", ours, ours, *rules, "--resamples", 100)
    assert (compared["box_accuracy_a"], compared["signature"]) == (number, signature)
    (row,) = as_json("table", f"ours={ours}", *rules, "--resamples", 100)["methods"]
    assert (row["box_accuracy"]["mean"], row["signature"]) == (number, signature)
    moved = as_json("diff", reference, reference, "--predictions", ours, *rules[2:])["score"]
    assert (moved["box_accuracy"]["new"], moved["signature"]["new"]) == (number, signature)

    # From here on the protocol travels with the files.
    succeeds("release", reference, "--protocol", protocol, "--splits", "0,0,1", "-o", "release")
    released = "release-private/testing_reference.json"
    assert scored(ours, "--reference", released)[0] == pytest.approx(number, abs=1e-12)
    succeeds("leaderboard", "init", "board", "--reference", released)
    for public in ("release/annotations/testing.json", "board/public.json"):
        succeeds("submit", ours, "--reference", public, "--allow-missing", "-o", "entry.zip")
        assert scored("entry.zip", *rules) == (number, signature)
    entry = as_json("leaderboard", "add", "board", "entry.zip")
    assert (entry["box_accuracy"], entry["signature"]) == scored(ours, "--reference", released)
    assert entry["warnings"] == []
    assert on_codabench("board", "entry.zip") == pytest.approx(number, abs=1e-12)


def test_points_score_on_a_board_as_they_do_at_home():
    truth, points = SEAMS / "pointing/box_anno.json", SEAMS / "pointing/points.csv"
    succeeds("leaderboard", "init", "board", "--reference", truth)
    succeeds("submit", points, "--reference", "board/public.json", "-o", "entry.zip")
    assert on_board("board", "entry.zip") == scored(points, "--reference", truth)
    assert as_json("leaderboard", "build", "board")["entries"][0]["box_accuracy"] == 1
    page = Path("board/site/index.html").read_text("utf-8")
    assert "GroundingYouTube" in page and "<code>x</code> and <code>y</code>" in page
    assert "IoU" not in page and "bacon" not in Path("board/site/class_file.csv").read_text()


def test_a_board_of_boxes_says_that_it_was_sent_points():
    truth, points = SEAMS / "pointing/box_anno.json", SEAMS / "pointing/points.csv"
    succeeds("leaderboard", "init", "board", "--reference", truth, "--protocol", "standard")
    packing = "submit", points, "--reference", "board/public.json", "-o", "entry.zip"
    assert "are points" in refusal(*packing)
    succeeds(*packing, "--as-given")
    assert "are points" in refusal("leaderboard", "add", "board", "entry.zip")


def test_a_correction_that_states_other_rules_is_named():
    truth = "--reference", SEAMS / "pointing/box_anno.json"
    succeeds("leaderboard", "init", "board", *truth, "--protocol", "standard")
    warnings = as_json("leaderboard", "rescore", "board", *truth)["warnings"]
    assert "states another protocol than this board" in warnings[0]


@pytest.mark.slow
def test_a_release_of_a_pointing_benchmark_is_still_one():
    succeeds("release", SEAMS / "pointing/box_anno.json", "--splits", "0,1,0", "-o", "release")
    released = "--reference", "release/annotations/validation.json"
    number, signature = scored(SEAMS / "pointing/points.csv", *released)
    assert (number, signature.split("|")[0]) == (1, "protocol:pointing")


def test_a_board_counts_one_box_for_each_object_however_the_entry_arrives():
    truth, several = SEAMS / "several/r.csv", SEAMS / "several/p.csv"
    number, signature = scored(several, "--reference", truth, "--protocol", "nafae")
    assert number == 1 / 67 and "|extra-boxes:counted|" in signature
    succeeds("convert", several, "-o", "raw.json")
    succeeds("submit", several, "--reference", truth, "-o", "packed.zip")
    for board, entry in (("a", "raw.json"), ("b", "packed.zip")):
        succeeds("leaderboard", "init", board, "--reference", truth, "--protocol", "nafae")
        assert on_board(board, entry) == (0, signature.replace("|extra-boxes:counted", ""))
    assert "duplicate" in refusal("leaderboard", "add", "a", "packed.zip")


def test_a_method_keeps_its_score_when_the_objects_are_reordered():
    first, second = SEAMS / "reordered/r1.csv", SEAMS / "reordered/r2.csv"
    pack = "submit", first, "--reference", "board/public.json", "-o"
    succeeds("leaderboard", "init", "board", "--reference", first, "--protocol", "official")
    succeeds(*pack, "old.zip")
    assert on_board("board", "old.zip")[0] == 1
    rescored = as_json("leaderboard", "rescore", "board", "--reference", second)
    assert (rescored["entries"][0]["box_accuracy"], rescored["rescored"]) == (1, False)
    succeeds(*pack, "new.zip")
    assert "duplicate" in refusal("leaderboard", "add", "board", "new.zip")


def test_other_predictions_may_have_the_hash_that_an_entry_had_before_a_correction():
    first, second = SEAMS / "reordered/r1.csv", SEAMS / "reordered/r2.csv"
    succeeds("leaderboard", "init", "board", "--reference", first)
    succeeds("submit", first, "--reference", "board/public.json", "-o", "right.zip")
    succeeds("leaderboard", "add", "board", "right.zip")
    succeeds("leaderboard", "rescore", "board", "--reference", second)
    swapped = first.read_text().replace("pan", "?").replace("oil", "pan").replace("?", "oil")
    succeeds("submit", write("s.csv", swapped), "--reference", "board/public.json", "-o", "s.zip")
    succeeds("leaderboard", "add", "board", "s.zip")
    entries = as_json("leaderboard", "build", "board")["entries"]
    assert [each["box_accuracy"] for each in entries] == [1, 0]


@pytest.mark.parametrize(("protocol", "expected"), [("standard", 1), ("official", 0)])
def test_a_stated_frame_size_means_the_same_on_a_board(protocol, expected):
    rules = "--reference", WRITTEN / "ref.json", "--protocol", protocol
    succeeds("convert", WRITTEN / "native_size.csv", "-o", "native.json")
    succeeds("leaderboard", "init", "board", *rules)
    if protocol == "official":
        assert "another frame size" in refusal("leaderboard", "add", "board", "native.json")
    entry = as_json("leaderboard", "add", "board", "native.json", "--as-given")
    assert entry["signature"] == as_json("score", "native.json", *rules, "--as-given")["signature"]
    assert as_json("leaderboard", "build", "board")["entries"][0]["box_accuracy"] == expected


def test_a_score_that_rests_on_unpublished_names_says_so():
    rows = [("v", "left", "pan", 0, 0, 50, 50), ("v", "right", "pan", 200, 0, 250, 50)]
    write("truth.csv", table(rows, "video,object,label,xtl,ytl,xbr,ybr"))
    tracks = [
        {"id": name, "label": label, "boxes": [HERE | dict(zip(HERE, box, strict=False))]}
        for _, name, label, *box in reversed(rows)
    ]
    write("ours.json", {"database": {"v": {"segments": {"0": {"objects": tracks}}}}})
    number, signature = scored("ours.json", "--reference", "truth.csv")
    assert number == 1 and "|object-names:used|" in signature
    succeeds("leaderboard", "init", "board", "--reference", "truth.csv")
    assert on_board("board", "ours.json") == (0, signature.replace("|object-names:used", ""))


@pytest.mark.slow
@pytest.mark.parametrize(("board", "was", "now"), [("nafae", 1 / 67, 0), ("sized", 0, 1)])
@pytest.mark.parametrize("step", ["add", "build"])
def test_an_earlier_releases_entries_are_scored_again_before_they_are_ranked(board, was, now, step):
    shutil.copytree(DATA / "released/2/boards" / board, "board")
    write("far.csv", "video,label,xtl,ytl,xbr,ybr\nv,pan,600,0,700,9\nv1,pan,600,0,700,9\n")
    succeeds("submit", "far.csv", "--reference", "board/public.json", "--allow-missing", "-o", "z")
    command = ("add", "board", "z") if step == "add" else ("build", "board")
    assert f"from {was:.2%} to {now:.2%}" in as_json("leaderboard", *command)["warnings"][0]
    built = as_json("leaderboard", "build", "board")
    (old,) = (each for each in built["entries"] if each["earlier"])
    assert (old["box_accuracy"], old["earlier"][0]["scores"]["box_accuracy"]) == (now, was)
    assert (
        read_json("board/public.json")["ycbb_protocol"]
        == read_json("board/leaderboard.json")["protocol"]
    )
    assert all(each["rank"] for each in built["entries"]) and len(built["warnings"]) == 1


def test_an_old_entry_whose_zip_is_lost_is_not_ranked_with_new_ones():
    shutil.copytree(DATA / "released/2/boards/nafae", "board")
    shutil.rmtree("board/private/submissions")
    assert as_json("leaderboard", "build", "board")["entries"][0]["rank"] == 1
    write("far.csv", "video,label,xtl,ytl,xbr,ybr\nv,pan,600,0,700,9\n")
    succeeds("submit", "far.csv", "--reference", "board/public.json", "-o", "far.zip")
    succeeds("leaderboard", "add", "board", "far.zip")
    built = as_json("leaderboard", "build", "board")
    assert [(e["name"], e["rank"]) for e in built["entries"]] == [("far", 1), ("several", None)]
    assert "no rank is given: 'several'" in built["warnings"][0]
    assert "Not ranked" in Path("board/site/index.html").read_text("utf-8")


def test_a_board_made_from_ones_own_release_is_ones_own(monkeypatch):
    monkeypatch.setattr("ycbb.publishing.card.TOPICS", ())
    videos = {name: {0: [("tyres", [HERE]), ("chain", [HERE])]} for name in "abc"}
    write("bikes.json", layout(videos)), write("parts.txt", "tyre, tyres\nchain\nsaddle\n")
    write("details.yaml", "name: Bike Repair\n")
    options = "--vocabulary", "parts.txt", "--details", "details.yaml", "--iou", 0.7
    succeeds("release", "bikes.json", *options, "--splits", "0,0,1", "-o", "release")
    truth = "release-private/testing_reference.json"
    made = as_json("leaderboard", "init", "board", "--reference", truth)
    assert "iou:>0.7|vocabulary:3-" in made["signature"]
    succeeds("leaderboard", "build", "board")
    assert read_json("board/site/standings.json")["title"] == "Bike Repair"
    assert Path("board/site/class_file.csv").read_text().count("\n") == 3
    singular = write("ours.json", json.dumps(layout(videos)).replace("tyres", "tyre"))
    succeeds("submit", singular, "--reference", "board/site/public.json", "-o", "entry.zip")
    assert on_board("board", "entry.zip") == (1, made["signature"])


def test_a_release_with_no_name_or_vocabulary_is_not_taken_for_ycbbs(monkeypatch):
    monkeypatch.setattr("ycbb.publishing.card.TOPICS", ())
    tracks = [(label, [HERE]) for label in ("tyre", "chain", "oil")]
    succeeds("release", write("a.json", layout({"a": {0: tracks}})), "--splits", "0,0,1", "-o", "r")
    succeeds("leaderboard", "init", "board", "--reference", "r-private/testing_reference.json")
    settings = read_json("board/leaderboard.json")
    assert settings["title"] == "Leaderboard"
    assert sorted(each.split(",")[0] for each in settings["classes"]) == ["chain", "oil", "tyre"]


@pytest.mark.parametrize("stated", [{"ycbb_iou": 7}, {"ycbb_classes": "a"}, {"ycbb_protocol": "x"}])
def test_a_reference_that_misstates_its_benchmark_is_refused(stated):
    write("a.json", layout({"a": {0: [("pan", [HERE])]}}) | stated)
    assert "a.json" in refusal("score", "a.json", "--reference", "a.json")


def test_objects_of_one_name_pair_in_order_and_a_warning_gives_the_best_pairing():
    score = ycbb.score(SEAMS / "same-name/ref.csv", SEAMS / "same-name/pred.csv")
    assert score.box_accuracy == 0
    assert "best pairing, box accuracy would be 100.00%" in score.warnings[0]


@pytest.mark.parametrize("objects", [2, 3, 7, 16])
def test_the_best_pairing_is_the_score_of_the_right_order(objects):
    """Each prediction can hit only its own object, so no order beats the one it was made in."""
    rng = np.random.default_rng(objects)

    def rows(order, error):
        return [
            {"video": video, "label": label, "frame": frame, "object": place + objects * index}
            | {"xtl": 300 * k + shift, "ytl": 0, "xbr": 300 * k + 100 + shift, "ybr": 100}
            for video in "abc"
            for index, label in enumerate(("pan", "egg"))
            for place, k in enumerate(order)
            for frame in range(5)
            for shift in [error["abc".index(video), index, k, frame]]
        ]

    error = rng.integers(0, 60, (3, 2, objects, 5))
    truth = write("truth.csv", as_csv(rows(range(objects), error * 0)))
    right = ycbb.score(truth, write("right.csv", as_csv(rows(range(objects), error))))
    turned = ycbb.score(truth, write("turned.csv", as_csv(rows(np.roll(range(objects), 1), error))))
    assert not any("best pairing" in text for text in right.warnings)
    assert f"would be {right.box_accuracy:.2%}; by the rule it is 0.00%" in " ".join(
        turned.warnings
    )


def test_the_real_boxes_in_reversed_order(validation):
    boxes = validation.to_pandas()
    last = boxes.groupby(["video", "segment"]).object.transform("max")
    score = ycbb.score(validation, boxes.assign(object=last - boxes.object))
    assert round(score.box_accuracy, 3) == 0.879
    assert "would be 100.00%; by the rule it is 87.88%" in score.warnings[0]
