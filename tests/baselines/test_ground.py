from pathlib import Path

import av
import numpy as np
import pytest
import torch
from PIL import Image, ImageColor

import ycbb
from tests.builders import read_csv, write
from tests.running import as_json, refusal, succeeds
from ycbb.baselines.features.detectors.base import Detections
from ycbb.baselines.features.detectors.owl import OwlVit
from ycbb.report.colours import YELLOW

SENTENCE = "slide the red cup past the pan and leave it"


@pytest.fixture
def ground(tiny, monkeypatch):
    """A white square that moves right for 3 s and then is gone. Only "cup" matches it."""
    with av.open("clip.mp4", "w") as container:
        stream = container.add_stream("libx264", rate=4, width=200, height=100)
        for k in range(16):
            picture = np.zeros((100, 200, 3), np.uint8)
            picture[25:75, 5 * k + 10 : 5 * k + 60] = 255 * (k < 12)
            container.mux(stream.encode(av.VideoFrame.from_ndarray(picture)))
        container.mux(stream.encode())

    def detect(self, pixels, sizes, precision):
        found = [Image.fromarray((each > 127).any(-1).numpy()).getbbox() for each in pixels]
        boxes = torch.tensor([[(0, 0, 9, 9), each or (9, 9, 20, 20)] for each in found]) / 96
        features = torch.tensor([[[0.0], [each is not None]] for each in found])
        return Detections(boxes, features, torch.tensor([-8.0, 1]).expand(len(found), 2, 2))

    monkeypatch.setattr(OwlVit, "detect", detect)
    monkeypatch.setattr(
        OwlVit, "embed", lambda _, labels, __: torch.tensor([[8.0 * ("cup" in w)] for w in labels])
    )
    return "ground", "clip.mp4", SENTENCE, "--detector", tiny, "--no-track"


def test_boxes_follow_the_object_and_say_when_it_is_not_in_view(ground):
    result = as_json(*ground, "-o", "boxes.csv")
    found = [(each["phrase"], each["frames_in_view"]) for each in result["objects"]]
    assert found == [("red cup", 3), ("pan", 0)]
    assert ["'pan' is probably not in view" in each for each in result["warnings"]] == [True]
    boxes = ycbb.load("boxes.csv").to_pandas().query("not outside")
    expected = [[x, 25, x + 50, 75] for x in (20, 40, 60)]
    assert boxes[["xtl", "ytl", "xbr", "ybr"]].to_numpy() == pytest.approx(
        np.array(expected), abs=2
    )
    assert [float(row["time_s"]) for row in read_csv("boxes.csv")[:4]] == [0.5, 1.5, 2.5, 3.5]
    assert as_json(*ground, "--threshold", 0)["warnings"] == []


def test_a_range_at_another_rate_can_be_drawn_later(ground, tiny):
    result = ycbb.ground(
        "clip.mp4",
        out="b.json",
        objects="tea cup, spoon",
        start=1,
        end=2,
        fps=2,
        detector=str(tiny),
        track=False,
    )
    boxes = result.to_pandas()
    assert boxes.label.tolist() == ["tea cup", "tea cup", "spoon", "spoon"]
    assert boxes.xtl[:2].tolist() == pytest.approx([35, 45], abs=2)
    drawn = as_json("render", "b.json", "--videos", ".", "--no-reference", "-o", "sheet.png")
    assert drawn == {"segments": 1, "warnings": []}


def test_in_the_film_the_box_keeps_up_between_the_frames_that_were_looked_at(ground):
    succeeds(*ground, "-o", "film.mp4")
    with av.open("film.mp4") as film:
        frames = [each.to_ndarray(format="rgb24").astype(int) for each in film.decode(video=0)]
    assert len(frames) == 16
    is_box = [abs(each[280] - ImageColor.getrgb(YELLOW)).max(-1) < 70 for each in frames]
    for k in range(2, 10):
        left = (np.flatnonzero(is_box[k])[0] - 12) * 200 / 960
        assert left == pytest.approx(5 * k + 10, abs=5)
    assert not is_box[15].any()


def test_a_still_image(ground):
    picture = Image.new("RGB", (96, 96))
    picture.paste("white", (10, 20, 50, 60))
    picture.save("still.png")
    succeeds("ground", "still.png", *ground[2:], "-o", "b.json")
    assert ycbb.load("b.json").boxes.xyxy[0].tolist() == [10, 20, 50, 60]
    succeeds("ground", "still.png", *ground[2:], "-o", "sheet.pdf")
    assert Path("sheet.pdf").read_bytes().startswith(b"%PDF")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("clip.mp4", "feed the dog"), "--objects knife,hand"),
        (("clip.mp4", "stir it"), "no word of the vocabulary"),
        (("clip.mp4", "--objects", " , "), "nothing to look for"),
        (("gone.mp4", "a cup"), "no such file"),
        (("text.mp4", "a cup"), "cannot be decoded"),
        (("clip.mp4", "a cup", "--start", 60), "no frame at 60.5 s"),
        (("clip.mp4", "a cup", "--start", 2, "--end", 1), "before --end"),
        (("clip.mp4", "a cup", "--fps", "nan"), "--fps must be"),
        (("clip.mp4", "a cup", "-o", "clip.mp4"), "would replace an input"),
        (("clip.mp4", "a cup", "-o", "out.gif"), ".mp4, .json or .csv"),
    ],
)
def test_bad_input_is_refused_before_the_detector_loads(ground, arguments, message):
    write("text.mp4", "not a video")
    assert message in refusal("ground", *arguments, "--detector", "videos/none/here")


def test_one_run_tracks_and_writes_both_a_picture_and_boxes(ground, tiny_tracker):
    command = *ground[:2], "pour coffee into the cup", *ground[3:-1], "--tracker", tiny_tracker
    facts = as_json(*command, "-o", "sheet.png", "-o", "boxes.csv")
    assert Path("sheet.png").exists() and "The vocabulary lacks 'coffee'" in facts["warnings"][0]
    assert 0 < sum(bool(row["tracked"]) for row in read_csv("boxes.csv")) < 4


def test_an_object_found_only_in_a_likelier_ones_box_is_not_in_view(ground, monkeypatch):
    def embed(_, labels, __):
        return torch.tensor([[8.0 if "cup" in word else 5.5] for word in labels])

    monkeypatch.setattr(OwlVit, "embed", embed)
    facts = as_json(*ground)
    assert [each["frames_in_view"] for each in facts["objects"]] == [3, 0]
    assert "only where 'cup' fits far better" in facts["warnings"][0]
