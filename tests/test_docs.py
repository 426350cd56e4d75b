"""The manual's `sh` and `python` blocks run, in order, and its links lead somewhere."""

import re
import shlex
import shutil
from pathlib import Path

import pytest

import ycbb
from tests.builders import box, layout, rows_of, write
from tests.running import ROOT, run, succeeds
from ycbb.formats.parsing.source import Source
from ycbb.scoring.protocols import PROTOCOLS

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", page.read_text("utf-8"), re.DOTALL)


def test_the_readme_shows_the_real_output(shared):
    """The public addresses cannot be reached in a test, so the files come from the data folder."""
    for name in ("yc2_bb.tar.gz", "youcookii_annotations_trainval.json"):
        succeeds("download", "--from", shared / "youcook2" / name)
    (shown,) = blocks(PAGES[0], "console")
    steps = re.findall(r"^\$ ycbb (.*)\n((?:[^$].*\n)*)", shown, re.MULTILINE)
    assert [command.split()[0] for command, _ in steps] == ["download", "predict", "score", "stats"]
    for command, output in steps:
        assert succeeds(*command.split()).startswith(output)
    assert len(list(Path("figures").glob("*.png"))) == 8


@pytest.mark.parametrize("page", [p for p in PAGES if blocks(p, "sh")], ids=lambda page: page.name)
def test_commands(page, sample, monkeypatch):
    shutil.copytree(sample, "demo")
    for line in "".join(blocks(page, "sh")).replace("\\\n", "").splitlines():
        program, *words = shlex.split(line, comments=True)
        if program == "export":
            monkeypatch.setenv(*words[0].split("="))
        else:
            result = run(*words)
            assert (program, result.code) == ("ycbb", line.endswith("# exits 1")), result.err


def test_python(capsys):
    exec("".join(blocks(ROOT / "docs/python.md", "python")), {})
    assert "protocol:standard" in capsys.readouterr().out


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
            assert f"# {anchor.replace('-', ' ')}\n" in target.read_text("utf-8").lower().replace(
                "-", " "
            )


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
