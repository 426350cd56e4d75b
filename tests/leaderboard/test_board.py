import hashlib
import json
import os
import shlex
import shutil
import stat
import subprocess
import sys
import zipfile
from pathlib import Path
from types import SimpleNamespace

import pytest
import yaml

import ycbb
from tests.builders import HERE, box, captions, layout, read_json, write
from tests.running import YCBB, as_json, process, refusal, run, snapshot, succeeds
from ycbb.leaderboard import codabench as bundle

NAME = "submission_yc2_bb.json"
ADD = "leaderboard", "add", "board"


@pytest.fixture(autouse=True)
def board(sample):
    succeeds("leaderboard", "init", "board", "--reference", sample / "reference.json")


def zipped(entries):
    with zipfile.ZipFile("made.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        for name, data in entries:
            archive.writestr(name, data)
    return "made.zip"


def test_add_records_the_score_and_refuses_a_duplicate(sample, submission):
    entry = as_json(*ADD, submission("a.zip", 0.2))
    score = ycbb.score(sample / "reference.json", "a.zip", split="test")
    assert (entry["box_accuracy"], entry["signature"]) == (score.box_accuracy, score.signature)
    assert entry["sha256"] == hashlib.sha256(Path("a.zip").read_bytes()).hexdigest()
    assert entry["interval"][0] < score.box_accuracy < entry["interval"][1]
    assert "duplicate" in refusal(*ADD, submission("renamed.zip", 0.2, "--name", "Other"))


@pytest.mark.slow
def test_adds_at_once_lose_nothing(submission):
    names = [submission("a.zip", 0.2), submission("b.zip", 0.3), "a.zip"]
    adds = [subprocess.Popen([*YCBB, *ADD, name], stderr=subprocess.DEVNULL) for name in names]
    assert sorted(each.wait() for each in adds) == [0, 0, 2]
    assert len(as_json("leaderboard", "build", "board")["entries"]) == 2


@pytest.mark.slow
def test_an_add_killed_between_its_two_files_can_be_repeated(submission):
    prelude = (
        "import os, ycbb.formats.parsing.models as s;"
        "s.Stored.write = lambda *_: os.kill(os.getpid(), 9)"
    )
    assert process(*ADD, submission("a.zip", 0.2), prelude=prelude).returncode == -9
    assert as_json("leaderboard", "build", "board")["entries"] == []
    succeeds(*ADD, "a.zip")
    assert len(as_json("leaderboard", "build", "board")["entries"]) == 1


def test_a_wrapper_folder_and_macos_litter_are_fine(sample):
    data = (sample / "predictions.json").read_bytes()
    entry = as_json(*ADD, zipped([(f"run/{NAME}", data), (f"__MACOSX/run/{NAME}", b"\0")]))
    assert entry["box_accuracy"] > 0.3


def link():
    entry = zipfile.ZipInfo(NAME)
    entry.external_attr = (stat.S_IFLNK | 0o777) << 16
    return entry


@pytest.mark.slow
@pytest.mark.parametrize(
    ("entry", "size", "message"),
    [
        (f"../{NAME}", 2, "leads out"),
        (f"/{NAME}", 2, "leads out"),
        (f"..\\{NAME}", 2, "leads out"),
        (link(), 2, "links are not allowed"),
        (NAME, 257 * 2**20, "more than the limit"),
        ("other.json", 2, f"no {NAME}"),
    ],
)
def test_unsafe_zips_are_refused(entry, size, message):
    assert message in refusal(*ADD, zipped([(entry, b" " * size)]))


def test_a_changed_reference_is_noticed(submission):
    write("board/private/reference.json", layout({"a": {0: [("pan", [HERE])]}}))
    assert "have changed" in refusal(*ADD, submission("a.zip", 0.2))


def test_git_never_sees_the_reference():
    subprocess.run(["git", "init", "-q", "board"], check=True)
    seen = subprocess.check_output(["git", "-C", "board", "status", "--short", "-uall"], text=True)
    assert seen.split() == ["??", "leaderboard.json", "??", "public.json"]


def test_nothing_that_a_submitter_sees_holds_a_reference_box():
    secret = box(123.456, 20, 321.654, 120)
    write("in/ref/reference_yc2_bb.json", layout({"a": {0: [("pan", [secret] * 50)]}}))
    write(f"in/res/{NAME}", layout({"a": {0: [("pan", [box(0.17, 0.05, 0.44, 0.3)] * 49)]}}, None))
    results = [
        run("leaderboard", "init", "b", "--reference", "in/ref/reference_yc2_bb.json"),
        run("leaderboard", "add", "b", f"in/res/{NAME}", "--as-given", "--json"),
        run("leaderboard", "build", "b"),
        run("leaderboard", "run", "in", "b/out", "--as-given"),
    ]
    write("in/ref/reference_yc2_bb.json", layout({"a": {0: [("pan", [list(secret.values())])]}}))
    results.append(run("leaderboard", "run", "in", "b/out"))
    assert [result.code for result in results] == [0, 0, 0, 0, 2]
    public = {name: data for name, data in snapshot("b").items() if not name.startswith("private")}
    for leak in ("123.4", "321.6", "normalised", "frame 49"):
        assert leak not in f"{results}{public}"


def test_scores_by_class_are_rounded_in_public_and_exact_for_the_host(sample, submission):
    entry = as_json(*ADD, submission("a.zip", 0.2))
    exact = ycbb.score(sample / "reference.json", "a.zip", split="test").per_class
    (built,) = as_json("leaderboard", "build", "board")["entries"]
    assert entry["per_class"] == built["per_class"] == exact
    rounded = {name: round(share, 2) for name, share in exact.items()}
    assert read_json(f"board/submissions/{entry['id']}.json")["per_class"] == rounded != exact
    assert read_json("board/site/standings.json")["entries"][0]["per_class"] == rounded
    site = snapshot("board/site")
    shutil.rmtree("board/private")
    assert as_json("leaderboard", "build", "board")["entries"][0]["per_class"] == rounded
    assert snapshot("board/site") == site


@pytest.mark.parametrize(
    ("subsets", "split", "taken", "warning"),
    [
        ("training validation testing", None, "c", "Took 1 testing video and left out 2"),
        ("train val", None, "b", "Took 1 validation video and left out 1"),
        ("training -", None, "b", "Took 1 video and left out 1"),
        ("training validation testing", "val", "b", None),
        ("validation testing", None, "b", "Took 1 testing video and left out 1"),
        ("- -", None, "ab", None),
    ],
)
def test_init_takes_the_split_that_is_meant(subsets, split, taken, warning):
    names = dict(zip("abc", subsets.split(), strict=False))
    content = layout({video: {0: [("pan", [HERE])]} for video in names})
    for video, subset in names.items():
        content["database"][video]["subset"] = subset.strip("-") or None
    sentences = write("c.json", captions({v: [(3, 4, "heat the pan")] for v in names}, None))
    board = ycbb.Leaderboard("b")
    warnings = board.init(write("all.json", content), split=split, captions=sentences).warnings
    about_size, *about_split = warnings
    assert [warning in text for text in about_split] == [True] * bool(warning)
    assert "The interval rests on only" in about_size
    assert not board.rescore("all.json").rescored
    public = read_json("b/public.json")["database"]
    assert "".join(public) == "".join(read_json("b/private/reference.json")["database"]) == taken
    assert public[taken[0]]["segments"]["0"] == {
        "segment": [3, 4],
        "sentence": "heat the pan",
        "objects": [{"label": "pan", "boxes": [{}]}],
    }


def test_init_leaves_out_videos_that_have_only_sentences():
    boxed = write("boxed.json", layout({"a": {0: [("pan", [HERE])]}}))
    bare = write("bare.json", captions({"b": [(3, 4, "heat the pan")]}, None))
    assert "Left out 1 video with no objects." in ycbb.Leaderboard("b").init([boxed, bare]).warnings
    assert list(read_json("b/public.json")["database"]) == ["a"]


def test_a_data_link_must_be_a_web_address(sample):
    options = "--reference", sample / "reference.json", "--data-link", "javascript:alert(1)"
    assert "http or https" in refusal("leaderboard", "init", "b", *options)


def test_the_bundle_has_this_python_and_the_whole_package(monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(bundle, "sys", SimpleNamespace(version_info=(3, 14, 2)))
        succeeds("leaderboard", "bundle", "board", "-o", "bundle.zip")
    archive = zipfile.ZipFile("bundle.zip")
    assert b"FROM python:3.14-slim\n" in archive.read("Dockerfile")
    names = set(archive.namelist())
    assert {"scoring_program/ycbb/py.typed", "scoring_program/ycbb/core/classes.txt"} <= names
    assert not any(name.endswith(".pyc") for name in names)


@pytest.mark.slow
def test_the_bundle_scores_in_the_servers_layout(sample, submission):
    succeeds("leaderboard", "bundle", "board", "--image", "host/scorer:1", "-o", "bundle.zip")
    zipfile.ZipFile("bundle.zip").extractall("bundle")
    competition = yaml.safe_load(Path("bundle/competition.yaml").read_text())
    assert (competition["version"], competition["docker_image"]) == (2, "host/scorer:1")
    for name in (competition["image"], competition["terms"], competition["pages"][0]["file"]):
        assert Path("bundle", name).is_file()
    assert "msgspec==" in Path("bundle/Dockerfile").read_text()

    app, task = Path("app").absolute(), competition["tasks"][0]
    zipfile.ZipFile(submission("a.zip", 0.2)).extractall(app / "input/res")
    Path("bundle", task["reference_data"]).rename(app / "input/ref")
    Path("bundle", task["scoring_program"]).rename(app / "program")
    command = yaml.safe_load((app / "program/metadata.yaml").read_text())["command"]
    words = [word.replace("/app", str(app)) for word in shlex.split(command)[1:]]
    env = os.environ | {"PYTHONVERBOSE": "1"}
    done = subprocess.run(
        [sys.executable, *words], cwd=app / "program", env=env, capture_output=True
    )
    assert done.returncode == 0
    assert str(app / "program/ycbb/leaderboard/scoring_program.py").encode() in done.stderr

    expected = ycbb.score(sample / "reference.json", "a.zip", split="test").box_accuracy
    scores = json.loads((app / "output/scores.json").read_text())
    assert list(scores) == [column["key"] for column in competition["leaderboards"][0]["columns"]]
    assert scores["box_accuracy"] == expected
    assert (app / "output/scores.txt").read_text() == f"box_accuracy: {expected:.4f}"


def test_an_unpacked_link_to_the_reference_is_refused(sample):
    reference = write("in/ref/reference_yc2_bb.json", (sample / "reference.json").read_bytes())
    Path("in/res").mkdir()
    Path("in/res", NAME).symlink_to(reference.absolute())
    assert "links are not allowed" in refusal("leaderboard", "run", "in", "out")
