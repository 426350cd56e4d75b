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
        ("weak + 500 annotated frames", "semi"),
        ("weak + full", "other"),
        ("weak without proposals and with 10% boxes", "semi"),
        ("zero-shot + fine-tuning", "other"),
        ("supervised by captions only", "other"),
        ("Weakly-supervised (100% of captions)", "weak"),
    ],
)
def test_supervision_is_filed_by_all_that_it_says(text, kind):
    assert Method(name="m", supervision=text).supervision_kind == kind


def test_rescoring_on_the_whole_dataset_keeps_to_the_boards_videos():
    succeeds(*ADD, boxing(HERE))
    whole = write("all.json", layout(dict.fromkeys("abcdefgh", TRUTH["a"])))
    done = ycbb.Leaderboard("board").rescore(whole)
    assert (done.rescored, done.entries[0]["score"]) == (False, 0.5)


def test_rescoring_at_another_frame_size_moves_no_score():
    succeeds(*ADD, boxing(HERE))
    truth = ycbb.load("truth.json")
    videos = truth.videos.replace(width=2 * truth.videos.width, height=2 * truth.videos.height)
    doubled = truth.replace(videos=videos, boxes=truth.boxes.replace(xyxy=2 * truth.boxes.xyxy))
    assert ycbb.Leaderboard("board").rescore(doubled).entries[0]["score"] == 0.5


def test_a_board_takes_no_reference_that_a_release_would_refuse():
    small = write("small.json", layout({"a": {0: [("pan", [box(0.1, 0.1, 0.5, 0.6)])]}}))
    assert "from 0 to 1" in refusal("leaderboard", "init", "new", "--reference", small)
    assert "from 0 to 1" in refusal("leaderboard", "rescore", "board", "--reference", small)


@pytest.mark.slow
def test_private_boxes_never_land_in_a_folder_to_upload():
    assert "private boxes" in refusal("leaderboard", "build", "board", "-o", "board")
    succeeds("release", "truth.json", "-o", "public", "--splits", "0,0,100")
    inside = "inside the release"
    assert inside in refusal("leaderboard", "init", "public/board", "--reference", "truth.json")
    assert inside in refusal("release", "truth.json", "-o", "public/v2", "--splits", "0,0,100")
    other = "release", boxing(HERE), "-o", "v2", "--splits", "0,0,100"
    assert "another release's test boxes" in refusal(*other, "--private", "public-private")
