import itertools
import os
import shutil
from pathlib import Path

import pytest

import ycbb
from tests.builders import ELSEWHERE, HERE, layout, read_json, write
from tests.running import as_json, process, refusal, snapshot, succeeds

RESCORE = "leaderboard", "rescore", "board", "--reference"


def pans(*boxes, more=()):
    return layout({"a": {0: [("pan", list(boxes)), *more]}})


@pytest.fixture(autouse=True)
def board():
    """`Here` leads with 2 of 3, and the correction in fixed.json turns that round."""
    first = pans(HERE, HERE, ELSEWHERE)
    first["database"]["a"]["segments"]["0"] |= {"sentence": "heat the pan", "segment": [4, 7]}
    write("fixed.json", pans(HERE, ELSEWHERE, ELSEWHERE))
    board = ycbb.Leaderboard("board")
    board.init(write("first.json", first))
    for name, each in (("Here", HERE), ("Elsewhere", ELSEWHERE)):
        ycbb.submit(write("p.json", pans(*[each] * 3)), f"{name}.zip", reference="first.json")
        board.add(f"{name}.zip", authors="Added by the host")
    return board


def state(folder):
    """As every command sees it."""
    built = ycbb.Leaderboard(folder).build(out="site")
    private = ycbb.score(f"{folder}/private/reference.json", "Here.zip").box_accuracy
    entries = [(e["name"], e["reference_version"], e["per_class"]["pan"]) for e in built.entries]
    return built.reference_version, entries, private


OLD = 1, [("Here", 1, 2 / 3), ("Elsewhere", 1, 1 / 3)], 2 / 3
NEW = 2, [("Elsewhere", 2, 2 / 3), ("Here", 2, 1 / 3)], 1 / 3


def test_every_entry_is_scored_again_and_keeps_its_identity(board):
    assert state("board") == OLD
    before = {e["name"]: (e["id"], e["date"], e["authors"]) for e in board.build().entries}
    found = as_json(*RESCORE, "fixed.json", "--note", "Moved <one> box.")
    assert (found["boxes"], found["warnings"]) == ({"added": 0, "removed": 0, "changed": 1}, [])
    assert [e["difference"] for e in found["entries"]] == pytest.approx([1 / 3, -1 / 3])
    assert state("board") == NEW
    entries = read_json("site/standings.json")["entries"]
    assert {e["name"]: (e["id"], e["date"], e["authors"]) for e in entries} == before
    (was,) = entries[0]["earlier"]
    assert (was["reference_version"], was["scores"]["box_accuracy"]) == (1, 1 / 3)
    assert "Moved &lt;one&gt; box." in Path("site/index.html").read_text()
    assert "version 2" in Path("site/standings.md").read_text()
    assert "heat the pan" in Path("board/public.json").read_text()
    assert ycbb.diff("first.json", "board/private/earlier/reference-1.json").ok


def test_it_gives_the_figures_of_a_board_started_on_the_correction(board):
    board.rescore("fixed.json")
    fresh = ycbb.Leaderboard("fresh")
    fresh.init("fixed.json")
    entry = fresh.add("Here.zip")
    ours, theirs = (read_json(f"{name}/submissions/{entry.id}.json") for name in ("board", "fresh"))
    for key in ("scores", "interval", "resampled", "signature", "per_class"):
        assert ours[key] == theirs[key]


def test_the_same_boxes_make_no_new_version(board):
    board.rescore("fixed.json")
    before = snapshot("board")
    assert (board.rescore("fixed.json").rescored, snapshot("board")) == (False, before)
    content = read_json("fixed.json")
    content["database"]["a"]["segments"]["0"]["sentence"] = "wash the pan"
    assert board.rescore(write("worded.json", content)).reference_version == 2
    assert "wash the pan" in Path("board/public.json").read_text()


def test_a_new_object_is_missed_and_an_old_zip_is_still_a_duplicate(board):
    write("more.json", pans(HERE, HERE, ELSEWHERE, more=[("oil", [ELSEWHERE] * 3)]))
    result = board.rescore("more.json")
    assert result.entries[0]["box_accuracy"] == 1 / 3
    assert "without 1 object" in result.warnings[0]
    assert '"oil"' in Path("board/public.json").read_text()
    assert "duplicate" in refusal("leaderboard", "add", "board", "Here.zip")


def test_a_table_without_sizes_leaves_submitters_their_sizes(board):
    succeeds("convert", "fixed.json", "-o", "fixed.csv")
    board.rescore("fixed.csv")
    assert read_json("board/public.json")["database"]["a"]["rheight"] == 405


def test_a_reference_that_was_corrected_in_place(board):
    shutil.copy("fixed.json", "board/private/reference.json")
    assert "could not be kept" in board.rescore("board/private/reference.json").warnings[0]
    assert state("board") == NEW


def test_refusals_change_nothing():
    write("other.json", layout({"b": {0: [("pan", [HERE])]}}))
    assert "must hold the whole split" in refusal(*RESCORE, "other.json")
    shutil.copy("first.json", max(Path("board/private/submissions").iterdir()))
    assert "missing or was altered" in refusal(*RESCORE, "fixed.json")
    shutil.rmtree("board/private")
    assert "private folder" in refusal(*RESCORE, "fixed.json")


@pytest.mark.slow
def test_stopped_at_any_write_it_leaves_the_old_board_or_the_new(monkeypatch):
    """A copy made just before each write is what a kill at that moment would leave."""
    copies, numbers = [], itertools.count()

    def after_a_copy(function):
        def call(*arguments, **options):
            copies.append(shutil.copytree("board", f"killed{next(numbers)}"))
            return function(*arguments, **options)

        return call

    with monkeypatch.context() as patch:
        for name in ("fsync", "rename", "replace", "rmdir"):
            patch.setattr(os, name, after_a_copy(getattr(os, name)))
        ycbb.Leaderboard("board").rescore("fixed.json")
    states = [state(folder) for folder in copies]
    assert [each for each, _ in itertools.groupby(states)] == [OLD, NEW]
    assert min(states.count(OLD), states.count(NEW)) > 5
    for folder in copies:
        ycbb.Leaderboard(folder).rescore("fixed.json")
        assert state(folder) == NEW


@pytest.mark.slow
def test_a_real_kill_while_files_are_moved():
    prelude = (
        "import os, shutil; move, left = shutil.move, [1, 2, 3];"
        "shutil.move = lambda *a: move(*a) if left and left.pop() else os.kill(os.getpid(), 9)"
    )
    assert process(*RESCORE, "fixed.json", prelude=prelude).returncode == -9
    assert state("board") == NEW
