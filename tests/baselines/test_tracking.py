"""The tiny tracker runs the real model's code. Where boxes must be right, a rule stands for it."""

from pathlib import Path

import numpy as np
import pytest
import torch
from PIL import Image

import ycbb
from tests.builders import read_csv, read_json, rows_of, table, write
from tests.campaign.folders import answer, start
from tests.running import as_json, on_two_ranks, refusal, succeeds
from tests.video.clocks import write_clock
from ycbb.baselines.hardware import Hardware
from ycbb.tracking import following, sam
from ycbb.tracking.shots import Run, best_of_each_shot, runs_from

COLUMNS = "video,label,frame,xtl,ytl,xbr,ybr,outside,score,width,height"
RED, BLUE = (200, 0, 0), (0, 0, 200)


def boxes(*rows, name="in.csv"):
    """Each is a video, a label, a frame and the left edge of a square; then outside and a score."""
    full = [
        (*r[:3], r[3], 16, r[3] + 16, 32, *[*r[4:], *(0, "")[len(r) - 4 :]], 64, 64) for r in rows
    ]
    return write(name, table(full, COLUMNS))


def film(video, lefts, colour=RED, ground=lambda frame: (90, 90, 90)):
    Path("frames").mkdir(exist_ok=True)
    for frame, left in enumerate(lefts):
        picture = Image.new("RGB", (64, 64), "grey")
        picture.paste(ground(frame), (0, 40, 64, 64))
        if left is not None:
            picture.paste(colour, (left, 16, left + 16, 32))
        picture.save(f"frames/{video}_00_{frame + 1:04}.png")


class ByColour:
    """Follows the colour in the middle of its box."""

    confidence, started = 9.0, 0

    def __init__(self, _, pixels, box):
        ByColour.started += 1
        self.colour = pixels[0][int(32 * (box[1] + box[3])), int(32 * (box[0] + box[2]))]

    def follow(self, pixels):
        found = Image.fromarray((pixels[0] == self.colour).all(-1).numpy()).getbbox()
        return found and sam.Sighting(np.array(found) / 64, self.confidence)

    def forget_recent(self):
        pass


@pytest.fixture
def track(tiny_tracker, monkeypatch):
    monkeypatch.setattr(sam.Tracker, "encode", lambda _, frames: [[each] for each in frames])
    monkeypatch.setattr(following, "sightings", lambda own, at: [each.follow(at) for each in own])
    monkeypatch.setattr(following, "Follower", ByColour)
    return "track", "--tracker", tiny_tracker, "--videos", "frames", "-o", "out.csv"


def lefts(file="out.csv"):
    return [None if gone else x for x, gone in rows_of(ycbb.load(file), "xtl outside")]


def test_it_fills_both_ways_and_keeps_and_marks_what_is_whose(track):
    film("a", [0, 4, 8, None, 16, 20])
    facts = as_json(*track, boxes(("a", "pan", 2, 8.25)))
    assert (facts["given"], facts["tracked"], facts["outside"]) == (1, 4, 1)
    assert lefts() == [0, 4, 8.25, None, 16, 20]
    assert [bool(row["tracked"]) for row in read_csv("out.csv")] == [1, 1, 0, 1, 1, 1]
    assert ycbb.describe("out.csv").to_dict()["tracked_boxes"] == 4
    succeeds("release", "out.csv", "-o", "release")
    card = Path("release/README.md").read_text("utf-8")
    assert "4 of the 5 public boxes in view were drawn by a tracker" in card
    assert [path.name for path in Path().glob(".out*")] == []


def test_each_given_box_steers_its_own_frames_and_an_outside_mark_stops_it():
    def runs(given, has_box, shots):
        return list(runs_from(np.array(given), np.array(has_box, bool), np.array(shots)))

    assert runs([1, 6], [1, 1], [0] * 8) == [Run(1, 0), Run(1, 3), Run(6, 4), Run(6, 7)]
    assert runs([0, 6], [1, 1], [0, 0, 1, 1, 1, 1, 1]) == [Run(0, 1), Run(6, 2)]
    assert runs([0, 3], [1, 0], [0] * 6) == [Run(0, 2)]


def test_from_best_replaces_all_but_the_best_box(track):
    film("a", [0, 4, 8])
    rows = ("a", "pan", 0, 40, 0, 0.1), ("a", "pan", 1, 4, 0, 0.9), ("a", "pan", 2, 40, 0, 0.3)
    facts = as_json(*track, boxes(*rows), "--from-best")
    assert (lefts(), facts["given"], facts["tracked"]) == ([0, 4, 8], 1, 2)
    assert "keeps every box and fills" in refusal(*track, boxes(rows[0][:4]), "--from-best")


@pytest.mark.parametrize("scores", [[0.9, 0.5, 0.001, np.nan, 0.2], [2, 0, -7, np.nan, 0.5]])
def test_a_shot_whose_best_box_is_far_weaker_gets_no_start(scores):
    assert best_of_each_shot(np.array(scores), np.array([0, 0, 1, 1, 2])).tolist() == [0, 4]


def unsized(*corners):
    return write("bare.csv", table([("a", "pan", 1, *corners)], COLUMNS.split(",outside")[0]))


@pytest.mark.parametrize(
    ("corners", "options"),
    [
        ((4, 16, 20, 32), ()),
        ((8, 32, 40, 64), ("--coordinates", "128x128")),
        ((1 / 16, 1 / 4, 5 / 16, 1 / 2), ("--coordinates", "normalised")),
    ],
)
def test_boxes_without_a_size_take_the_videos(track, corners, options):
    film("a", [0, 4, 8])
    warnings = as_json(*track, unsized(*corners), *options)["warnings"]
    assert (lefts(), ycbb.load("out.csv").videos.size.tolist()) == ([0, 4, 8], [[64, 64]])
    assert any("own pixels: 64x64" in each for each in warnings) == (not options)


def test_boxes_of_a_missing_video_are_not_scaled_by_a_guess(track):
    film("a", [0, 4, 8])
    rows = [(video, "pan", 1, 1 / 16, 1 / 4, 5 / 16, 1 / 2) for video in "ab"]
    given = write("two.csv", table(rows, COLUMNS.split(",outside")[0]))
    message = refusal(*track, given, "--coordinates", "normalised")
    assert "video b: the frame size is unknown" in message and "folder of videos" in message


def test_boxes_far_outside_an_assumed_size_are_refused_and_useless_ones_named(track):
    film("a", [0, 4, 8])
    assert "well outside 64x64" in refusal(*track, unsized(40, 32, 100, 64))
    facts = as_json(*track, boxes(("a", "pan", 0, 0), ("a", "lid", 0, 70)))
    assert "cannot start from 1 box" in " ".join(facts["warnings"])


def test_boxes_at_another_rate_are_all_kept(track):
    film("a", [0, 4, 8, 12])
    facts = as_json(*track, boxes(("a", "pan", 0, 0.5), ("a", "pan", 2, 8.5)), "--fps", 2)
    assert (facts["given"], lefts()) == (2, [0.5, 4, 8.5, 12])
    assert ycbb.load("out.csv").videos.fps.tolist() == [2]


@pytest.mark.parametrize(("confidence", "after"), [(1.0, [None, None]), (9.0, [30, 34])])
def test_after_a_cut_only_a_sure_sighting_counts(track, monkeypatch, confidence, after):
    film("a", [0, 4, 30, 34], ground=lambda frame: "black" if frame < 2 else "white")
    monkeypatch.setattr(ByColour, "confidence", confidence)
    succeeds(*track, boxes(("a", "pan", 0, 0)))
    assert lefts() == [0, 4, *after]


def test_a_missing_video_keeps_its_boxes_and_a_later_run_does_only_that(track, monkeypatch):
    film("a", [0, 4])
    given = boxes(("a", "pan", 0, 0), ("b", "egg", 0, 8))
    facts = as_json(*track, given)
    assert (facts["missing"], lefts()) == (["b"], [0, 4, 8])
    film("b", [8, 12], BLUE)
    monkeypatch.setattr(ByColour, "started", 0)
    succeeds(*track, given)
    assert (lefts(), ByColour.started) == ([0, 4, 8, 12], 1)


def test_the_model_runs_on_videos_remembers_little_and_shares_work(tiny_tracker, monkeypatch):
    for video in "ab":
        write_clock(f"videos/{video}.mp4", range(0, 6000, 500))
    given = boxes(("a", "pan", 1, 8), ("a", "lid", 0, 30), ("b", "pan", 5, 8))
    command, sizes, follow = (
        ("track", given, "--videos", "videos", "--tracker", tiny_tracker),
        [],
        sam.Follower.follow,
    )

    def watched(self, features):
        sizes.append(len(self._memories) + len(self._session.processed_frames))
        return follow(self, features)

    monkeypatch.setattr(sam.Follower, "follow", watched)
    facts = as_json(*command, "-o", "one.json")
    assert (facts["given"], facts["tracked"] + facts["outside"], max(sizes)) == (3, 15, 2)
    assert on_two_ranks(*command, "-o", "two.json") == facts
    assert Path("two.json").read_bytes() == Path("one.json").read_bytes()


def test_the_real_tracker_follows_a_real_object(shared):
    clips = shared / "clips"
    truth = (
        ycbb.load(clips / "reference.json").to_pandas().query("video == 'clip3201' and frame < 4")
    )
    truth = truth.assign(width=720, height=406, frames=4)
    try:
        tracked = ycbb.track(truth[:1], clips / "videos")
    except ycbb.InputError as error:
        if "cannot be loaded" not in error.cause:
            raise
        pytest.skip(error.cause)
    assert ycbb.score(truth, tracked, iou=0.7).box_accuracy == 1


def test_a_campaign_asks_for_one_box_and_sends_the_tracks_out_for_correction(tiny_tracker):
    start("--one-box", "--copies", 2)
    assert "just one box" in Path("c/instructions.html").read_text()
    assert read_json("c/one-box1/project.json")["maximum_annotations"] == 1
    answer("one-box1", "ada", only=[0])
    succeeds("track", "c", "--tracker", tiny_tracker)
    answer("one-box1", "ada", only=[1, 2, 3])
    assert as_json("status", "c")["next"] == "ycbb track c"
    assert "first boxes of 3 segments have not been tracked" in refusal("tasks", "c")
    # The worker's boxes are keyframes in the first and last frame.
    facts = as_json("track", "c", "--tracker", tiny_tracker)
    assert (facts["given"], facts["tracked"] + facts["outside"]) == (16, 8)
    assert as_json("status", "c")["next"] == "ycbb tasks c"
    assert as_json("tasks", "c")["segments"] == 4
    assert ycbb.load("c/round2/starting-boxes.json").counts()["tracks"] == 8
    (
        answer("round2/gold", "me"),
        answer("round2/batch1", "ben", 2),
        answer("round2/batch1", "cy", -2),
    )
    status = as_json("status", "c")
    assert (status["segments_done"], status["next"]) == (4, "ycbb merge c")


def test_a_tracked_box_that_workers_leave_alone_is_still_the_trackers(track):
    start()
    drawn = [
        ("a", s, word, k, x + 9 * k, y, x + 9 * k + 100, y + 100, k > 0 or "")
        for s in range(4)
        for word, x, y in (("sauce", 20 + 30 * s, 20), ("wok", 300, 200))
        for k in range(3)
    ]
    given = write("given.csv", table(drawn, "video,segment,label,frame,xtl,ytl,xbr,ybr,tracked"))
    start("--start-from", given)
    answer("gold", "me"), answer("batch1", "ada", loose=2)
    succeeds("merge", "c")
    merged = ycbb.load("c/dataset.json").boxes
    left, tracked = merged.marked("untouched"), merged.marked("tracked")
    assert tracked.any() and (tracked == left & (merged.frame > 0)).all()


@pytest.mark.slow
def test_frames_that_are_encoded_together_get_their_own_features(tiny_tracker):
    tracker = sam.Tracker(str(tiny_tracker), None, "float32", Hardware(torch.device("cpu")))
    frames = [tracker.prepare(Image.new("RGB", (64, 64), colour)) for colour in (RED, BLUE)]
    with torch.inference_mode():
        torch.testing.assert_close(tracker.encode(frames), [tracker.encode([f])[0] for f in frames])


def test_batches_of_frames_give_the_same_boxes(track, monkeypatch):
    film("a", [0, 4, 8, None, 16, 20, 24])
    monkeypatch.setattr(sam.Tracker, "batch_size", property(lambda _: 3, lambda *_: None), False)
    succeeds(*track, boxes(("a", "pan", 2, 8)))
    assert lefts() == [0, 4, 8, None, 16, 20, 24]
