from pathlib import Path

import pytest

import ycbb
from tests.builders import captions, table, write
from tests.formats.examples import VATIC
from tests.running import refusal, snapshot, succeeds

ROWS = [(video, worker, "pan", 0, 1, 2, 30, 40) for video in "ab" for worker in ("w1", "w2")]
STEPS = {"a": [(0, 5, "heat the pan"), (5, 9, "oil the pan")]}


@pytest.mark.parametrize(
    ("command", "edited"),
    [
        (("convert", "in.csv", "--to", "vatic", "-o", "out"), "out/manifest.csv"),
        (("tasks", "captions.json", "--top", 5), "vocabulary.txt"),
    ],
)
def test_an_edited_file_is_not_overwritten(command, edited):
    write("in.csv", table(ROWS)), write("captions.json", captions(STEPS, "training"))
    succeeds(*command)
    write("in.csv", table(ROWS[:3]))
    succeeds(*command)
    with Path(edited).open("a") as file:
        file.write("mine\n")
    assert "may hold your edits" in refusal(*command)


def test_outputs_with_long_names_have_scratch_files_of_their_own():
    write("in.csv", table(ROWS))
    succeeds("merge", "in.csv", "-o", "short/a.json")
    succeeds("merge", "in.csv", "-o", f"long/{'a' * 220}.json")
    assert len(snapshot("long")) == len(snapshot("short")) > 1
    assert len(ycbb.load(f"long/{'a' * 220}.json").boxes) == 2


@pytest.mark.parametrize("output", ["in/all.json", "in/all.csv"])
def test_an_output_inside_the_input_is_not_read_back(output):
    write("in/soup_01.txt", VATIC)
    succeeds("convert", "in", "-o", output)
    first = snapshot("in")
    succeeds("convert", "in", "-o", output)
    assert snapshot("in") == first
