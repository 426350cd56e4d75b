"""ycbb knows its own files on another machine, after a kill and from an earlier release."""

import os
import pickle
import re
import shutil
from pathlib import Path

import pytest

import ycbb
from tests.builders import HERE, layout, write
from tests.running import DATA, process, refusal, run, snapshot, succeeds
from tests.video.clocks import write_clock

STALE = DATA / "cases/more/stale"
AGAIN = {
    "dumps/manifest.csv": ("convert", STALE / "v2.csv", "--to", "vatic", "-o", "dumps"),
    "manifest.csv": ("tasks", "captions.json", "--seed", 1, "--batch-size", 1),
    "vocabulary.txt": ("tasks", "captions.json", "--top", 1),
    "merged.review.csv": ("merge", "answers.csv", "-o", "new.json", "--queue", "merged.review.csv"),
}
# The process dies, with no chance to tidy up, at its n-th rename.
KILL = """
import itertools, os, ycbb.publishing.card
ycbb.publishing.card.TOPICS = ()
count = itertools.count()
def dying(rename):
    return lambda *paths: os._exit(9) if next(count) == {} else rename(*paths)
os.replace, os.rename = dying(os.replace), dying(os.rename)
"""


def on_another_machine(monkeypatch, tmp_path_factory, line_end=None):
    copy = tmp_path_factory.mktemp("copy")
    for name, content in snapshot(".").items():
        write(copy / name, content.replace(b"\r\n", line_end) if line_end else content)
    monkeypatch.chdir(copy)
    monkeypatch.setenv("YCBB_HOME", str(tmp_path_factory.mktemp("empty")))


@pytest.mark.parametrize("line_end", [None, b"\n"])
def test_a_copied_project_does_not_count_as_edited(line_end, monkeypatch, tmp_path_factory):
    succeeds("convert", STALE / "v1.csv", "--to", "vatic", "-o", "dumps")
    on_another_machine(monkeypatch, tmp_path_factory, line_end)
    succeeds(*AGAIN["dumps/manifest.csv"])
    assert "c_00.txt" not in Path("dumps/manifest.csv").read_text()
    assert "c" not in ycbb.load("dumps").videos.id and Path("dumps/.c_00.txt.earlier").exists()
    write("dumps/a_00.txt", '0 5 5 50 50 0 0 0 0 "pan"\n')
    assert "a_00.txt: this file has been edited" in refusal(*AGAIN["dumps/manifest.csv"])


@pytest.mark.parametrize("file", ["dumps/manifest.csv", "manifest.csv", "vocabulary.txt"])
@pytest.mark.parametrize("release", [1, 2])
def test_a_file_that_has_no_record_is_not_replaced(release, file):
    shutil.copytree(DATA / f"released/{release}/written", ".", dirs_exist_ok=True)
    assert "has no record of writing it" in refusal(*AGAIN[file])


def test_a_queue_carries_its_own_record():
    shutil.copytree(DATA / "released/2/written", ".", dirs_exist_ok=True)
    queue = Path("merged.review.csv")
    untouched = queue.read_bytes()
    write(queue, untouched.replace(b"ann", b"bob", 1))
    assert "has been edited" in refusal(*AGAIN[queue.name])
    write(queue, untouched)
    succeeds(*AGAIN[queue.name])
    assert queue.read_bytes() != untouched


@pytest.mark.parametrize("tool", ["label-studio", "cvat"])
def test_an_earlier_releases_bundle_is_written_again(tool):
    shutil.copytree(DATA / f"released/2/bundle-{tool}", "bundle")
    write_clock("videos/a.mp4", range(0, 5000, 500))
    captions = DATA / "released/2/written/captions.json"
    command = "tasks", captions, "--videos", "videos", "--to", tool
    while (result := run(*command, "--copies", 2)).code:
        Path(re.search(r"error: (.*): this file has been edited", result.err)[1]).unlink()
    with Path("bundle/instructions.html").open("a") as page:
        page.write("<p>Mine.</p>")
    assert "instructions.html: this file has been edited" in refusal(*command)


@pytest.mark.slow
def test_an_earlier_releases_release_is_replaced():
    for name in ("release", "release-private"):
        shutil.copytree(DATA / "released/2" / name, name)
    write("release-private/details.yaml", "name: Soups\n")
    succeeds("release", STALE / "v1.csv", "--previous", "release", "-o", "release")
    assert "\n# Soups" in Path("release/README.md").read_text("utf-8")


@pytest.mark.slow
@pytest.mark.parametrize(("is_first", "renames"), [(True, 0), (True, 1), (False, 2), (False, 9)])
def test_a_killed_release_is_finished_by_the_next_and_leaves_nothing(
    is_first, renames, monkeypatch
):
    monkeypatch.setattr("ycbb.publishing.card.TOPICS", ())
    write("a.json", layout({name: {0: [("pan", [HERE])]} for name in "abcd"}))
    if not is_first:
        succeeds("release", "a.json", "-o", "out")
        write("out-private/details.yaml", "name: Second\n")
    assert process("release", "a.json", "-o", "out", prelude=KILL.format(renames)).returncode == 9
    assert any(".partial" in name for name in snapshot("."))
    write("out-private/details.yaml", "name: Third\n")
    succeeds("release", "a.json", "-o", "out")
    succeeds("release", "a.json", "--details", "out-private/details.yaml", "-o", "fresh")
    assert snapshot("out") == snapshot("fresh")
    assert not any(".partial" in name for name in snapshot("."))


def test_scratch_is_cleared_only_where_it_is_this_outputs_and_its_process_is_gone():
    gone = write(".a.csv.ffffff000000.partial", "")
    others = write(".b.csv.ffffff000000.partial", ""), write(".a.csv.mine.partial", "")
    running = write(f".a.csv.{os.getppid():06x}000000.partial", "")
    succeeds("convert", STALE / "v1.csv", "-o", "a.csv")
    assert not gone.exists() and all(path.exists() for path in (*others, running))


def test_a_record_of_a_newer_version_is_refused_by_name():
    succeeds(*AGAIN["dumps/manifest.csv"])
    record = Path("dumps/.ycbb-written")
    write(record, record.read_text().replace("Version 1", "Version 99"))
    assert "format version 99" in refusal(
        "convert", STALE / "v1.csv", "--to", "vatic", "-o", "dumps"
    )


def test_a_clip_file_that_ycbb_never_wrote_is_kept():
    write("own/a_00.txt", '0 1 1 50 50 0 0 0 0 "mine"')
    assert "own/a_00.txt" in refusal("convert", STALE / "v1.csv", "--to", "vatic", "-o", "own")


@pytest.mark.parametrize(
    "command", [("score", "--reference", DATA / "cases/predictions/ref.json"), ("convert",)]
)
def test_an_output_in_the_input_folder_keeps_the_boxes_that_it_replaces(command):
    theirs = (DATA / "cases/predictions/ref.json").read_bytes()
    for name in "ab":
        write(f"in/{name}.json", theirs + b" ")
    arguments = *command, "in", "-o", "in/a.json"
    assert "in/a.json is the output, so it was not read" in run(*arguments).err
    assert "is the output" not in run(*arguments).err
    assert Path("in/.a.json.earlier").read_bytes() == theirs + b" "


def test_a_result_does_not_write_over_what_it_was_made_from():
    shutil.copy(DATA / "cases/predictions/ref.json", "ref.json")
    for result in (ycbb.score("ref.json", "ref.json"), ycbb.diff("ref.json", "ref.json")):
        with pytest.raises(ycbb.InputError, match="would replace an input"):
            pickle.loads(pickle.dumps(result)).write("ref.json")
