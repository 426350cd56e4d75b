import hashlib
import json
import os
import shlex
import stat
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest
import yaml

import ycbb
from tests.builders import HERE, box, layout, read_json, write
from tests.running import YCBB, as_json, process, refusal, run, snapshot, succeeds
from ycbb.sample.scenes import generated_predictions

NAME = "submission_yc2_bb.json"
ADD = "leaderboard", "add", "board"


@pytest.fixture(autouse=True)
def board(sample):
    succeeds("leaderboard", "init", "board", "--reference", sample / "reference.json")


@pytest.fixture
def submission(sample):
    def make(name, error, *options, seed=0):
        reference = ycbb.load(sample / "reference.json")
        ycbb.save(generated_predictions(reference, error, seed), "p.json")
        succeeds("submit", "p.json", "--reference", sample / "public.json", "-o", name, *options)
        return name

    return make


def zipped(entries):
    with zipfile.ZipFile("made.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        for name, data in entries:
            archive.writestr(name, data)
    return "made.zip"


def test_add_records_the_score_and_refuses_a_duplicate(sample, submission):
    entry = as_json(*ADD, submission("a.zip", 0.2))
    score = ycbb.score(sample / "reference.json", "a.zip")
    assert (entry["box_accuracy"], entry["signature"]) == (score.box_accuracy, score.signature)
    assert entry["sha256"] == hashlib.sha256(Path("a.zip").read_bytes()).hexdigest()
    assert entry["interval"][0] < score.box_accuracy < entry["interval"][1]
    assert "duplicate" in refusal(*ADD, submission("renamed.zip", 0.2, "--name", "Other"))


def test_adds_at_once_lose_nothing(submission):
    names = [submission("a.zip", 0.2), submission("b.zip", 0.3), "a.zip"]
    adds = [subprocess.Popen([*YCBB, *ADD, name], stderr=subprocess.DEVNULL) for name in names]
    assert sorted(each.wait() for each in adds) == [0, 0, 2]
    assert len(as_json("leaderboard", "build", "board")["entries"]) == 2


def test_an_add_killed_between_its_two_files_can_be_repeated(submission):
    prelude = (
        "import os, ycbb.formats.parsing.stored as s;"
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
        run("leaderboard", "add", "b", f"in/res/{NAME}", "--json"),
        run("leaderboard", "build", "b"),
        run("leaderboard", "run", "in", "b/out"),
    ]
    write("in/ref/reference_yc2_bb.json", layout({"a": {0: [("pan", [list(secret.values())])]}}))
    results.append(run("leaderboard", "run", "in", "b/out"))
    assert [result.code for result in results] == [0, 0, 0, 0, 2]
    public = {name: data for name, data in snapshot("b").items() if not name.startswith("private")}
    for leak in ("123.4", "321.6", "normalised", "frame 49"):
        assert leak not in f"{results}{public}"


def test_the_site_on_a_phone(submission, browser):
    hostile = "<img src=x onerror=alert(1)>" + "W" * 80
    succeeds(*ADD, submission("a.zip", 0.2, "--supervision", "weak", "--name", hostile))
    succeeds(*ADD, submission("b.zip", 0.2, "--supervision", "weak", seed=1))
    succeeds(
        *ADD, submission("c.zip", 0.05, "--supervision", "full", "--link", "https://example.org/x")
    )
    succeeds("leaderboard", "build", "board", "--published")
    standings = read_json("board/site/standings.json")
    assert [(e["rank"], e["tied_with"]) for e in standings["entries"]] == [
        (1, []),
        (2, [3]),
        (3, [2]),
    ]
    assert all("rank" not in row and row["protocol"] for row in standings["reported"])
    assert "<img" not in Path("board/site/standings.md").read_text()

    page = browser.new_page(viewport={"width": 360, "height": 700})
    page.goto(Path("board/site/index.html").absolute().as_uri())
    rows = page.locator("#standings > li:visible")
    assert (rows.count(), page.locator("img").count()) == (3, 0)
    assert hostile in page.inner_text("#standings")
    assert "Reported results, protocol: nafae" in page.inner_text("body")
    page.select_option("#supervision", "full")
    assert rows.count() == 1
    assert rows.locator("a").get_attribute("href") == "https://example.org/x"
    rows.locator("summary").click()
    assert rows.locator("dt", has_text="pan").first.is_visible()
    assert page.evaluate("document.documentElement.scrollWidth") <= 360
    page.close()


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
    assert str(app / "program/ycbb/leaderboard/server.py").encode() in done.stderr

    expected = ycbb.score(sample / "reference.json", "a.zip").box_accuracy
    scores = json.loads((app / "output/scores.json").read_text())
    assert list(scores) == [column["key"] for column in competition["leaderboards"][0]["columns"]]
    assert scores["box_accuracy"] == expected
    assert (app / "output/scores.txt").read_text() == f"box_accuracy: {expected:.4f}"


def test_an_unpacked_link_to_the_reference_is_refused(sample):
    reference = write("in/ref/reference_yc2_bb.json", (sample / "reference.json").read_bytes())
    Path("in/res").mkdir()
    Path("in/res", NAME).symlink_to(reference.absolute())
    assert "links are not allowed" in refusal("leaderboard", "run", "in", "out")
