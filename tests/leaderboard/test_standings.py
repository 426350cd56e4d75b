import shutil
from itertools import combinations

import pytest

import ycbb
from tests.builders import read_json, write
from tests.running import as_json, refusal, succeeds
from ycbb.leaderboard.method import Method


def test_an_entry_that_omits_videos_under_the_official_protocol_is_not_ranked(sample, submission):
    board = ycbb.Leaderboard("board")
    board.init(sample / "reference.json", protocol="official", split="validation")
    board.add(submission("honest.zip", 0.3))
    content = read_json(sample / "reference.json")
    write("few.json", {"database": dict(list(content["database"].items())[:3])})
    assert "not ranked" in board.add("few.json").warnings[0]
    honest, few = as_json("leaderboard", "build", "board")["entries"]
    assert (honest["rank"], few["rank"], few["box_accuracy"]) == (1, None, 1)
    scored = ycbb.score(sample / "reference.json", "few.json", split="validation")
    assert few["coverage"] == scored.coverage < 0.5
    packing = "--reference", sample / "reference.json", "--allow-missing", "-o", "filled.zip"
    succeeds("submit", "few.json", *packing)
    board.add("filled.zip")
    assert [e["rank"] for e in as_json("leaderboard", "build", "board")["entries"]] == [1, 2, None]
    for again in ("filled.zip", "few.json"):
        assert "duplicate" in refusal("leaderboard", "add", "board", again)

    write("in/res/submission_yc2_bb.json", read_json("few.json"))
    shutil.copy(sample / "reference.json", write("in/ref/reference_yc2_bb.json", ""))
    run = "leaderboard", "run", "in", "out", "--protocol", "official"
    assert "--allow-missing" in refusal(*run, "--require-all")
    assert "1.0000" in succeeds(*run)


@pytest.mark.slow
def test_the_board_table_and_compare_agree_on_every_lead(sample, submission):
    board, scorer = ycbb.Leaderboard("board"), ycbb.Scorer(sample / "reference.json", split="val")
    board.init(sample / "reference.json", split="val")
    for k in range(5):
        board.add(submission(f"{k}.zip", 0.16 + 0.012 * k, "--name", f"{k}.zip", seed=k))
    entries, answers = board.build().entries, set()
    for a, b in combinations(entries, 2):
        compared = scorer.compare(a["name"], b["name"])
        rows = scorer.table({"a": a["name"], "b": b["name"]}).methods
        is_real = compared.p_value < 0.05
        assert is_real == (b["rank"] not in a["tied_with"]) == rows[1].is_significant
        assert is_real == (not compared.interval.low <= 0 <= compared.interval.high)
        answers.add(is_real)
    assert answers == {True, False}


@pytest.mark.parametrize(
    ("text", "kind"),
    [
        ("Weak (captions only)", "weak"),
        ("captions only, weakly-supervised", "weak"),
        ("semi-supervised, 10% of the boxes", "semi"),
        ("supervised on COCO, then zero-shot", "other"),
        ("not weak", "other"),
        ("unsupervised", "other"),
    ],
)
def test_supervision_is_filtered_by_what_it_says(text, kind):
    assert Method(name="a", supervision=text).supervision_kind == kind
