"""Bundles, cut from videos whose frames show their own time."""

import json
import re
import shutil
import zipfile
from pathlib import Path

import av
import pytest
from PIL import Image

import ycbb
from tests.builders import HERE, captions, layout, read_csv, read_json, rows_of, table, write
from tests.running import as_json, refusal, run, snapshot, succeeds
from tests.video.clocks import time_shown_ms, write_clock

STEPS = [(0, 2, "Add the Eggs to a pan"), (1, 4, "pour oil on the egg in the pan"), (4, 5, "wait")]
BOXES = "video,segment,label,frame,xtl,ytl,xbr,ybr"


@pytest.fixture(scope="module")
def clock(tmp_path_factory):
    write_clock(path := tmp_path_factory.mktemp("clock") / "a.mp4", range(0, 5000, 250))
    return path


@pytest.fixture
def campaign(clock):
    def with_videos(names="a", steps=STEPS):
        Path("videos").mkdir(exist_ok=True)
        for name in names:
            shutil.copy(clock, f"videos/{name}.mp4")
        write("c.json", captions(dict.fromkeys(names, steps)))

    return with_videos


def command(tool="label-studio", *options):
    return "tasks", "c.json", "--videos", "videos", "--to", tool, "-o", "out", *options


def tasks_of(batch="batch1"):
    return read_json(f"out/{batch}/tasks.json")


def key_of(task):
    return task["data"]["ycbb"]["video"], task["data"]["ycbb"]["segment"]


def times_in(path):
    times = []
    with av.open(path) as container:
        for frame in container.decode(video=0):
            frame.to_image().save("frame.png")
            times.append((frame.time, time_shown_ms("frame.png")))
    return times


def test_clips_have_the_middle_of_each_second_though_segments_overlap(campaign):
    campaign()
    facts = as_json(*command("label-studio", "--copies", 3))
    assert (facts["tasks"], facts["gold"], facts["warnings"]) == (1, 1, [])
    assert times_in("out/clips/a_00.mp4") == [(0, 500), (1, 1500)]
    assert times_in("out/clips/a_01.mp4") == [(0, 1500), (1, 2500), (2, 3500)]
    with av.open("out/clips/a_00.mp4") as container:
        codec = container.streams.video[0].codec_context
        assert (codec.name, codec.pix_fmt, codec.width, codec.height) == (
            "h264",
            "yuv420p",
            720,
            406,
        )
    data = next(task["data"] for task in tasks_of() if key_of(task) == ("a", 0))
    assert data["sentence"] == "Add the [Eggs] to a [pan]"
    assert [word["value"] for word in data["words"]][:2] == ["eggs", "pan"]
    assert (data["ycbb"]["width"], data["ycbb"]["height"]) == (720, 405)
    assert set(re.findall(r"\$(\w+)", Path("out/config.xml").read_text())) <= set(data)
    assert read_json("out/batch1/project.json")["maximum_annotations"] == 3
    assert list(map(key_of, tasks_of("gold"))) == [("a", 1)]  # It has three objects.


def test_nothing_that_a_worker_gets_tells_the_gold(campaign):
    campaign("abcdefgh")
    training = captions(dict.fromkeys("abcd", STEPS[:1]), "training")
    known = layout({name: {0: [("pan", [HERE] * 2)]} for name in "efgh"})
    both = training["database"] | captions(dict.fromkeys("efgh", STEPS[:1]))["database"]
    write("c.json", {"database": both}), write("known.json", known)
    succeeds(
        *command("label-studio", "--gold", "known.json", "--split", "train", "--batch-size", 1)
    )
    places = set()
    for batch in range(1, 5):
        tasks = tasks_of(f"batch{batch}")
        places |= {k for k, task in enumerate(tasks) if key_of(task)[0] in "efgh"}
        first, second = (re.sub(r'(?<=["/])[a-h](?=["_])', "", json.dumps(t)) for t in tasks)
        assert first == second
    assert places == {0, 1}
    assert not Path("out/gold").exists()


def test_gold_that_asks_for_what_no_sentence_names_is_passed_over(campaign):
    campaign("ab")
    write("known.json", layout({"a": {0: [("wok", [HERE])], 1: [("pan", [HERE])]}}))
    facts = as_json(*command("cvat", "--gold", "known.json"))
    assert "passed over 1 gold clip" in str(facts["warnings"])
    assert [row["file"] for row in read_csv("out/manifest.csv") if row["gold"] == "1"] == [
        "a_01.txt"
    ]


def test_bad_videos_are_listed_and_later_join_in_a_new_batch(campaign, clock):
    campaign("abcd")
    Path("videos/b.mp4").unlink(), write("videos/c.mp4", b"not a video")
    write_clock("videos/d.mp4", range(0, 3000, 250))
    facts = as_json(*command())
    assert (facts["missing"], facts["short"]) == (["b"], ["d (segment 1: 2 of 3 frames)"])
    assert [name[:3] for name in facts["broken"]] == ["c ("]
    assert sorted(map(key_of, tasks_of())) == [("a", 0), ("a", 1), ("d", 0)]
    assert [key_of(task) for task in tasks_of("gold")] == [("a", 1)]
    assert len(list(Path("out/clips").iterdir())) == 3

    first, cut_at = tasks_of(), Path("out/clips/a_00.mp4").stat().st_mtime_ns
    shutil.copy(clock, "videos/b.mp4")
    assert as_json(*command())["reused"] == 3
    assert (tasks_of(), Path("out/clips/a_00.mp4").stat().st_mtime_ns) == (first, cut_at)
    assert sorted(map(key_of, tasks_of("batch2"))) == [("b", 0), ("b", 1)]


def test_a_second_run_recuts_only_what_changed_or_is_gone(campaign):
    campaign()
    succeeds(*command())
    whole = snapshot("out")
    Path("out/clips/a_00.mp4").unlink()
    assert as_json(*command())["reused"] == 1
    assert snapshot("out") == whole
    campaign(steps=[(2, 4, STEPS[0][2]), STEPS[1]])
    assert as_json(*command())["reused"] == 1
    assert times_in("out/clips/a_00.mp4") == [(0, 2500), (1, 3500)]


@pytest.mark.parametrize("name", ["config.xml", "instructions.html", "manifest.csv"])
def test_an_edited_file_is_kept(campaign, name):
    campaign(steps=STEPS[:1])
    succeeds(*command())
    write(f"out/{name}", Path("out", name).read_text().replace("sentence", "phrase"))
    assert "may hold your edits" in refusal(*command())


def test_a_lone_segment_goes_out_without_gold(campaign):
    campaign(steps=STEPS[:1])
    facts = as_json(*command())
    assert (facts["tasks"], facts["gold"]) == (1, 0)
    assert "No gold clip is left for batch1" in str(facts["warnings"])


def test_with_no_video_nothing_is_written(campaign):
    campaign()
    Path("videos/a.mp4").unlink()
    result = run(*command())
    assert (result.code, result.out) == (1, "missing: a\nNo clip could be cut.\n")
    assert not Path("out").exists()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (("--to", "cvat"), "--videos and --to"),
        (("--copies", 2), "--videos and --to"),
        (("--videos", "videos", "--to", "vatic"), "cvat, label-studio"),
        (("--videos", "nowhere", "--to", "cvat"), "no such folder"),
        (("--videos", "videos", "--to", "cvat", "--copies", 0), "--copies must be from 1"),
        (("--videos", "videos", "--to", "cvat", "-o", "c.json"), "must be a folder"),
        (("--videos", "videos", "--to", "cvat", "--queue", "c.json"), "--start-from"),
    ],
)
def test_bad_options(campaign, options, message):
    campaign()
    assert message in refusal("tasks", "c.json", *options)


def test_starting_boxes_are_fitted_to_the_clips_and_come_back_as_predictions(campaign):
    campaign()
    rows = [
        ("a", 0, word, k, 10, 10, 50, 500, 1440, 810) for word in ("egg", "wok") for k in (1, 2)
    ]
    write("model.csv", table(rows, f"{BOXES},width,height"))
    said = str(as_json(*command("label-studio", "--start-from", "model.csv"))["warnings"])
    assert "2 starting boxes whose label is no word" in said
    assert "1 starting box past their clip's last frame" in said
    assert "Workers can tell 1 gold clip" in said
    back = ycbb.load("out/batch1/tasks.json")
    assert list(back.answers.status) == ["prediction"]
    assert rows_of(back) == rows_of(ycbb.load("out/starting-boxes.json"))
    assert rows_of(back) == [("eggs", 1, 5, 5, 25, 250)]


def test_each_verifier_gets_their_part_of_the_queue_in_its_order(campaign):
    campaign()
    succeeds(*command())
    before = snapshot("out")
    del before["ycbb-campaign.json"]
    write("m.json", layout({"a": {0: [("wok", [HERE])], 1: [("pan", [HERE])]}}))
    write("m.review.csv", "video,segment,verifier\na,1,../w1\na,0,../w1\na,1,\n")
    assert as_json(*command("label-studio", "--queue", "m.review.csv"))["reused"] == 2
    assert snapshot("out").items() >= before.items()
    theirs = ycbb.load("out/review/review-..%2Fw1/tasks.json")
    assert rows_of(theirs, "segment label") == [(1, "pan"), (0, "wok")]
    assert list(map(key_of, tasks_of("review/review"))) == [("a", 1)]


def test_pictures_make_image_tasks():
    Path("videos").mkdir()
    for name in "ab":
        Image.new("RGB", (33, 21)).save(f"videos/{name}.png")
    write("c.json", captions({name: [(0, 1, "heat the pan")] for name in "ab"}))
    succeeds(*command())
    assert "RectangleLabels" in Path("out/config.xml").read_text()
    for task in tasks_of():
        assert Image.open(Path("out", task["data"]["image"].partition("=")[2])).size == (33, 21)


def test_sentences_stay_text(campaign):
    campaign(steps=[(0, 1, "<img src=x> pan | [a](b)")])
    succeeds(*command("cvat"))
    guide = zipfile.ZipFile("out/batch1/copy1.zip").read("annotation_guide.md").decode()
    assert guide.endswith(r"| a\_00 | \<img src=x\> \[pan\] \| \[a\](b) |" + "\n")


def test_the_instructions_fit_a_phone(campaign, browser):
    campaign(steps=[(0, 1, "heat the pan")])
    succeeds(*command("cvat"))
    page = browser.new_page(viewport={"width": 360, "height": 700})
    page.goto(Path("out/instructions.html").absolute().as_uri())
    assert page.evaluate("document.documentElement.scrollWidth") <= 360
    assert "mark it occluded" in page.inner_text("body")


def test_starting_boxes_are_read_as_score_reads_predictions(campaign):
    campaign()
    write("model.csv", table([("a", 1, "pan", 1, 0.25, 0.5, 0.5, 1)], BOXES))
    reading = "--coordinates", "normalised", "--frame-offset", -1, "--fill"
    succeeds(*command("label-studio", "--start-from", "model.csv", *reading))
    start = ycbb.load("out/starting-boxes.json")
    width, height = start.videos.size[0]
    box = width / 4, height / 2, width / 2, height
    assert rows_of(start) == [("pan", frame, *box) for frame in range(3)]
