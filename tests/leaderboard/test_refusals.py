"""What a board refuses from public.json alone, and how a host changes an entry."""

from pathlib import Path

import pytest

import ycbb
from tests.builders import ELSEWHERE, HERE, box, layout, read_json, write
from tests.running import as_json, refusal, succeeds
from ycbb.leaderboard.method import Method

ADD = "leaderboard", "add", "board"
TRUTH = {name: {0: [("pan", [HERE]), ("oil", [ELSEWHERE])]} for name in "ab"}


@pytest.fixture(autouse=True)
def board():
    ycbb.Leaderboard("board").init(write("truth.json", layout(TRUTH)))


def boxing(drawn, videos="ab"):
    content = layout({name: {0: [("pan", [drawn]), ("oil", [drawn])]} for name in videos}, None)
    return write("entry.json", content)


def test_what_public_json_shows_to_be_wrong_is_refused():
    assert "do not fit this reference" in refusal(*ADD, boxing(HERE, "xy"))
    assert "no box" in refusal(*ADD, "board/public.json")
    assert "no box" in refusal(*ADD, boxing(box(-1, -1, -1, -1)))
    assert "fractions" in refusal(*ADD, boxing(box(0.1, 0.1, 0.5, 0.6)))
    assert as_json(*ADD, "entry.json", "--as-given")["box_accuracy"] == 0


def test_extra_videos_and_weak_entries_are_fine():
    assert as_json(*ADD, boxing(HERE, "abxy"))["box_accuracy"] == 0.5
    assert as_json(*ADD, boxing(box(600, 300, 700, 400)))["box_accuracy"] == 0


def test_the_private_boxes_decide_no_refusal():
    """As corners these are sound, and only the true boxes show them to be x, y, width, height."""
    drawn = layout({name: {0: [("pan", [box(10, 20, 100, 100)])]} for name in "ab"}, None)
    assert "coordinates" not in str(as_json(*ADD, write("entry.json", drawn)))


def test_rescoring_stops_no_stored_entry():
    succeeds(*ADD, boxing(box(0.1, 0.1, 0.5, 0.6)), "--as-given")
    corrected = write("new.json", layout(TRUTH | {"c": TRUTH["a"]}))
    assert len(ycbb.Leaderboard("board").rescore(corrected).entries) == 1


def test_an_entry_keeps_its_place_when_a_correction_removes_an_earlier_object():
    board = ycbb.Leaderboard("by-position")
    board.init("truth.json", protocol="official")
    board.add("truth.json")
    corrected = write("new.json", layout({name: {0: [("oil", [ELSEWHERE])]} for name in "ab"}))
    assert [each["score"] for each in board.rescore(corrected).entries] == [1]


def test_a_host_amends_and_withdraws():
    first = as_json(*ADD, boxing(HERE), "--name", "Ours", "--authors", "A lab")
    succeeds("leaderboard", "amend", "board", "Ours", "--supervision", "semi", "--name", "New")
    (entry,) = as_json("leaderboard", "build", "board")["entries"]
    assert (entry["name"], entry["authors"], entry["supervision"]) == ("New", "A lab", "semi")
    assert all(entry[key] == first[key] for key in ("id", "date", "box_accuracy"))
    assert first["id"] in refusal("leaderboard", "withdraw", "board", "Ours")

    kept = as_json("leaderboard", "withdraw", "board", first["id"])["record"]
    assert as_json("leaderboard", "build", "board")["entries"] == []
    assert "New" not in Path("board/site/standings.json").read_text("utf-8")
    assert read_json(kept)["method"]["name"] == "New"
    assert as_json(*ADD, "entry.json")["id"] == first["id"]


def test_the_sites_steps_choose_no_supervision_for_anybody():
    ycbb.Leaderboard("board").build()
    assert "--supervision weak" not in Path("board/site/index.html").read_text("utf-8")


@pytest.mark.parametrize(
    ("text", "kind"),
    [
        ("weak + 10% boxes", "semi"),
        ("weakly supervised, with a few boxes", "semi"),
        ("weak (no boxes)", "weak"),
        ("weak, COCO box proposals", "weak"),
        ("weak, without any box", "weak"),
        ("zero-shot, then tuned on boxes", "other"),
        ("0-shot", "zero-shot"),
    ],
)
def test_supervision_is_filed_by_all_that_it_says(text, kind):
    assert Method(name="m", supervision=text).supervision_kind == kind
