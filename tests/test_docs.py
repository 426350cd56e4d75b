"""The manual's `sh` and `python` blocks run, in order, and its links lead somewhere."""

import re
import shlex
import shutil
from pathlib import Path

import pytest

import ycbb
from tests.builders import box, layout, rows_of, write
from tests.running import DATA, ROOT, run, succeeds
from tests.tutorials import followed, is_shown
from tools import write_reference, write_results
from ycbb.formats.parsing.source import Source
from ycbb.scoring.protocols import PROTOCOLS

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md")), ROOT / "CONTRIBUTING.md"]
TUTORIALS = sorted((ROOT / "docs/tutorials").iterdir())
RELEASED = DATA / "released/4/manual"
"""The examples of the last release's manual, which must go on working."""
GUIDES = [*PAGES, *sorted(RELEASED.glob("*.md"))]


def named(page):
    return f"released-{page.name}" if RELEASED in page.parents else page.name


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", page.read_text("utf-8"), re.DOTALL)


def test_the_readme_shows_the_real_output(shared):
    """The public addresses cannot be reached in a test, so the files come from the data folder."""
    for name in ("yc2_bb.tar.gz", "youcookii_annotations_trainval.json"):
        succeeds("download", "--from", shared / "youcook2" / name)
    (shown,) = blocks(PAGES[0], "console")
    steps = re.findall(r"^\$ ycbb (.*)\n((?:[^$].*\n)*)", shown, re.MULTILINE)
    assert [command.split()[0] for command, _ in steps] == ["download", "predict", "score"]
    for command, output in steps:
        assert succeeds(*command.split()).startswith(output)


@pytest.mark.slow
@pytest.mark.parametrize("page", TUTORIALS, ids=lambda page: page.name)
def test_a_tutorial_shows_the_real_output(page, monkeypatch):
    steps = list(followed(page.read_text("utf-8"), monkeypatch))
    assert len(steps) > 8
    for command, *texts in steps:
        if "blurry" in command.lower():  # The toy model's figures depend on the video encoder.
            texts = [re.sub(r" *-?[0-9]+\.[0-9]{2}\b", " N", text) for text in texts]
        assert is_shown(*texts), f"$ {command}\n{texts[1]}"


@pytest.mark.newest
def test_the_generated_pages_are_current():
    assert (ROOT / "docs/commands.md").read_text("utf-8") == write_reference.page(), "make docs"
    assert (ROOT / "docs/results.md").read_text("utf-8") == write_results.page(), "make docs"


@pytest.mark.slow
@pytest.mark.parametrize("page", [p for p in GUIDES if blocks(p, "sh")], ids=named)
def test_commands(page, sample, monkeypatch):
    shutil.copytree(sample, "demo")
    for line in "".join(blocks(page, "sh")).replace("\\\n", "").splitlines():
        program, *words = shlex.split(line, comments=True)
        if program == "export":
            monkeypatch.setenv(*words[0].split("="))
        else:
            result = run(*words)
            assert (program, result.code) == ("ycbb", line.endswith("# exits 1")), result.err


@pytest.mark.slow
@pytest.mark.parametrize("manual", [ROOT / "docs", RELEASED], ids=["current", "released"])
def test_python(manual, capsys):
    exec("".join(blocks(manual / "python.md", "python")), {})
    assert "protocol:standard" in capsys.readouterr().out


@pytest.mark.slow
@pytest.mark.parametrize("manual", [ROOT / "docs", RELEASED], ids=["current", "released"])
def test_the_example_of_failure_analysis(manual, sample):
    shutil.copytree(sample, "demo")
    names = {}
    exec(*blocks(manual / "failures.md", "python"), names)
    assert len(names["chosen"]) and Path("eggs.png").exists()


def test_the_example_reward():
    module = {}
    exec(*blocks(ROOT / "docs/chat-models.md", "python"), module)
    replies = ['[{"bbox_2d": [0, 0, 500, 1000], "label": "pan"}]', "[]", "<think>It may", ""]
    rewards = module["iou_reward"](
        prompts=[[]] * 4,
        completions=[[{"role": "assistant", "content": text}] for text in replies],
        completion_ids=[[]] * 4,
        label=["pan"] * 4,
        box=[[0, 0, 200, 100]] * 4,
        size=[[200, 100]] * 4,
    )
    assert rewards == [0.5, 0, 0, 0]


def test_the_example_tube():
    tube = write("tube.jsonl", *blocks(ROOT / "docs/formats.md", "json"))
    assert rows_of(ycbb.load(tube)) == [("pan", 3, 10, 20, 90, 80), ("pan", 4, 12, 20, 92, 80)]


def test_the_example_format_reads_a_file():
    module = {}
    exec(blocks(ROOT / "docs/architecture.md", "py")[0], module)
    (format_,), source = module["FORMATS"], Source("a.txt", b"BOX pan 3 1 2 30 40\n")
    assert format_.recognises(source)
    assert rows_of(format_.read(source)) == [("pan", 3, 1, 2, 30, 40)]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links(page):
    for name, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        target = page.parent / (name or page.name)
        assert target.exists()
        if anchor:
            titles = re.findall(r"(?m)^#+ (.*)", target.read_text("utf-8").lower())
            assert anchor in [re.sub(r"[^\w -]", "", t).replace(" ", "-") for t in titles], name


def test_the_example_protocol_scores(monkeypatch):
    module = {}
    exec(blocks(ROOT / "docs/architecture.md", "py")[1], module)
    monkeypatch.setitem(PROTOCOLS, "covered", module["COVERED"])
    truth = write("truth.json", layout({"a": {0: [("pan", [box(10, 10, 20, 20)])]}}))
    whole = write("whole.json", layout({"a": {0: [("pan", [box(0, 0, 720, 405)])]}}))
    assert [ycbb.score(truth, whole, protocol=p).box_accuracy for p in ("standard", "covered")] == [
        0,
        1,
    ]


@pytest.mark.slow
@pytest.mark.parametrize("page", sorted(RELEASED.glob("tutorials/*")), ids=named)
def test_a_released_tutorial_can_still_be_followed(page, monkeypatch):
    """`followed` checks each command's exit code."""
    assert len(list(followed(page.read_text("utf-8"), monkeypatch))) > 8


@pytest.mark.slow
@pytest.mark.newest
def test_a_misspelt_field_fails_the_type_checker():
    from mypy import api

    program = """import ycbb
right: float = ycbb.score("a.json", "b.json").box_accuracy
also: int = ycbb.Campaign("c").merge(copies=2).segments_doubtful
ycbb.score("a.json", "b.json").box_acuracy
ycbb.Campaign("c").merge().doubtfull
"""
    config = write("mypy.ini", f"[mypy]\nmypy_path = {ROOT}\nfollow_imports = silent\n")
    with config.open("a") as file:
        file.write("[mypy-torch.*,transformers.*,pandas.*,matplotlib.*]\nfollow_imports = skip\n")
    report, _, _ = api.run([str(write("program.py", program)), "--config-file", str(config)])
    assert re.findall(r"program.py:([0-9]+): error", report) == ["4", "5"], report
