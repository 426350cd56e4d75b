"""Files stored with a release open, whole, in every later one. Never regenerate these fixtures."""

import json
import shutil
from pathlib import Path

import pytest

import ycbb
from tests.builders import read_json, write
from tests.running import DATA, as_json, refusal, succeeds
from ycbb.formats.yc2bb.writer import encode


@pytest.fixture(autouse=True)
def version_1():
    shutil.copytree(DATA / "released/1", ".", dirs_exist_ok=True)
    for board in ("leaderboard", "leaderboard-nafae"):
        shutil.copytree("leaderboard-private", f"{board}/private")


@pytest.mark.parametrize("name", ["dataset.json", "campaign.json"])
def test_datasets(name):
    assert json.loads(encode(ycbb.load(name))) == read_json(name)


@pytest.mark.parametrize("model", ["full", "grounder"])
def test_a_store_and_its_runs(model):
    succeeds("predict", "store", "--model", f"run-{model}", "--device", "cpu", "-o", "p.json")
    now, then = (ycbb.load(name).boxes for name in ("p.json", f"predictions-{model}.json"))
    assert now.xyxy.tolist() == then.xyxy.tolist()
    assert now.score == pytest.approx(then.score, abs=1e-3)


@pytest.mark.slow
def test_a_run_goes_on():
    sizes = "--embedding-size", 8, "--attention-size", 8, "--confidence-size", 4
    command = "train", "store", "--model", "full", "--precision", "float32", "--device", "cpu"
    assert as_json(*command, *sizes, "--epochs", 3, "-o", "run-full")["resumed_after"] == 2


def test_a_leaderboard():
    assert "duplicate" in refusal("leaderboard", "add", "leaderboard", "submission.zip")
    (old,) = as_json("leaderboard", "build", "leaderboard")["entries"]
    assert (old["name"], old["supervision"]) == ("First", "weak")
    score = ycbb.score("dataset.json", "submission.zip")
    assert (old["box_accuracy"], old["per_class"]) == (score.box_accuracy, score.per_class)
    (path,) = Path("leaderboard/submissions").iterdir()
    before = read_json(path)
    path.unlink()
    succeeds("leaderboard", "add", "leaderboard", "submission.zip")
    assert read_json(path)["interval"] == before["interval"]


def test_a_nafae_leaderboard_takes_new_entries_beside_its_old_one():
    assert "duplicate" in refusal("leaderboard", "add", "leaderboard-nafae", "submission.zip")
    succeeds("submit", "dataset.json", "--reference", "dataset.json", "-o", "perfect.zip")
    succeeds("leaderboard", "add", "leaderboard-nafae", "perfect.zip")
    new, old = as_json("leaderboard", "build", "leaderboard-nafae")["entries"]
    score = ycbb.score("dataset.json", "submission.zip", protocol="nafae")
    assert (new["name"], old["box_accuracy"]) == ("perfect", score.box_accuracy)


def test_a_first_format_entry_is_rounded_by_its_host_and_loses_nothing():
    (path,) = Path("leaderboard/submissions").iterdir()
    before = read_json(path) | {"per_class": {"pot": 1 / 3}}
    write(path, before)
    shutil.copytree("leaderboard", "clone", ignore=shutil.ignore_patterns("private"))
    assert "give away" in as_json("leaderboard", "build", "clone")["warnings"][0]
    assert read_json("clone/site/standings.json")["entries"][0]["per_class"] == {"pot": 0.33}
    for _ in range(2):
        (entry,) = as_json("leaderboard", "build", "leaderboard")["entries"]
        assert entry["per_class"] == {"pot": 1 / 3}
    after = before | {"format_version": 2, "per_class": {"pot": 0.33}}
    assert read_json(path).items() >= after.items()


@pytest.mark.parametrize(
    ("board", "protocol"), [("leaderboard", "standard"), ("leaderboard-nafae", "nafae")]
)
def test_a_first_format_leaderboard_can_be_rescored(board, protocol):
    (old,) = as_json("leaderboard", "build", board)["entries"]
    write(f"{board}/private/submissions/{old['id']}.zip", Path("submission.zip").read_bytes())
    whole = ycbb.load("dataset.json")
    corrected = whole.select(segments=whole.segments.video == 0)
    assert "reference lacks" in ycbb.Leaderboard(board).rescore(corrected).warnings[0]
    (new,) = as_json("leaderboard", "build", board)["entries"]
    score = ycbb.score(corrected, "submission.zip", protocol=protocol)
    assert new["box_accuracy"] == score.box_accuracy != old["box_accuracy"]
    assert new["earlier"][0]["scores"]["box_accuracy"] == old["box_accuracy"]


def test_a_second_format_leaderboard():
    shutil.copytree(DATA / "released/2/leaderboard", "second")
    shutil.copytree(DATA / "released/2/leaderboard-private", "second/private")
    assert "duplicate" in refusal("leaderboard", "add", "second", "submission.zip")
    (entry,) = as_json("leaderboard", "build", "second")["entries"]
    first, second = "dataset.json", "second/private/reference.json"
    assert entry["per_class"] == ycbb.score(second, "submission.zip").per_class
    (was,) = entry["earlier"]
    assert was["scores"]["box_accuracy"] == ycbb.score(first, "submission.zip").box_accuracy
    assert read_json("second/site/standings.json")["versions"][1]["note"] == "Moved a box."


@pytest.mark.parametrize(
    ("kind", "file", "command"),
    [
        ("dataset", "dataset.json", "stats dataset.json"),
        ("feature store", "store/manifest.json", "predict store --model random -o p.json"),
        ("run", "run-full/settings.json", "predict store --model run-full -o p.json"),
        ("leaderboard", "leaderboard/leaderboard.json", "leaderboard build leaderboard"),
    ],
)
def test_a_newer_version_is_refused_by_name(kind, file, command):
    content = read_json(file)
    write(file, content | {next(iter(content)): 99})
    assert f"this {kind} has format version 99" in refusal(*command.split())
