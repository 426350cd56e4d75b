import gc
import multiprocessing
import shutil
from pathlib import Path

import av
import numpy as np
import pytest
from PIL import Image, ImageColor

import ycbb
from tests.builders import ELSEWHERE, HERE, box, captions, layout, table, write
from tests.running import as_json, refusal, run, succeeds
from tests.video.clocks import time_shown_ms, write_clock
from ycbb.drawing.panels import object_colour
from ycbb.report.colours import YELLOW
from ycbb.video.decoding import pictures_at, rate_and_length

STEADY = list(range(0, 45_000, 200))
UNEVEN = [0, *np.random.default_rng(0).integers(20, 700, 130).cumsum().tolist()]
FRAMES = "frames", "videos", "--annotations", "a.json", "--captions", "c.json", "-o", "out"


def annotate(*videos):
    segments = {0: [("pan", [HERE] * 2)], 1: [("pan", [HERE] * 2)]}
    write("a.json", layout(dict.fromkeys(videos, segments)))
    write("c.json", captions({name: [(1, 3, "heat a pan"), (40, 42, "wait")] for name in videos}))


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "times", "options"),
    [
        ("-a_b.mp4", STEADY, {}),
        ("validation/101/-a_b", list(range(0, 45_000, 500)), {}),
        ("-a_b.mkv", UNEVEN, {}),
        ("-a_b.MP4", UNEVEN, {"start_ms": 7300}),
        ("-a_b.ts", STEADY, {"start_ms": 1400}),
        ("-a_b.mp4", STEADY, {"rotation": 90}),
        ("-a_b.mp4", STEADY, {"rotation": 180}),
        *(("-a_b.mp4", STEADY, {"rotation": turn, "mirrored": True}) for turn in (0, 90, 180, 270)),
    ],
)
def test_frame_k_shows_start_plus_k_and_a_half(name, times, options):
    annotate("-a_b")
    write_clock(f"videos/{name}", times, **options)
    result = as_json(*FRAMES)
    assert (result["coverage"], result["warnings"]) == (1, [])
    wanted = {"00_0001": 1500, "00_0002": 2500, "01_0001": 40_500, "01_0002": 41_500}
    assert {path.name: time_shown_ms(path) for path in Path("out").iterdir()} == {
        f"-a_b_{key}.jpg": max(t for t in times if t <= moment) for key, moment in wanted.items()
    }
    assert Image.open("out/-a_b_00_0001.jpg").size == (720, 405)


def test_missing_short_and_broken_videos_are_listed_and_passed_over():
    annotate("broken", "gone", "short", "whole")
    write("videos/broken.mp4", b"not a video")
    write_clock("videos/short.mp4", STEADY[:50])
    write_clock("videos/whole.mp4", STEADY)
    lines = succeeds(*FRAMES).splitlines()
    assert lines[:2] == ["missing: gone", "short: short (2 of 4 frames)"]
    assert lines[2].startswith("broken: broken")
    assert lines[3] == "Coverage: 6 of 16 frames (37.5%)."


def test_times_are_never_guessed():
    annotate("a")
    write_clock("videos/a.mp4", STEADY[:5])
    assert "--captions" in refusal("frames", "videos", "--annotations", "a.json", "-o", "out")


@pytest.mark.parametrize(("rotation", "size"), [(0, (720, 270)), (90, (720, 608))])
def test_wide_pixels_are_shown_as_players_show_them(rotation, size):
    write_clock("videos/a.mp4", STEADY[:15], rotation=rotation, pixel_shape="3/2")
    write("c.json", captions({"a": [(0, 2, "heat the pan")]}))
    assert as_json("frames", "videos", "--annotations", "c.json", "-o", "out")["warnings"] == []
    assert Image.open("out/a_00_0002.jpg").size == size
    assert time_shown_ms("out/a_00_0002.jpg") == 1400


def test_boxes_of_no_stated_size_stay_on_the_stored_pixels():
    write_clock("videos/a.mp4", STEADY[:15], pixel_shape="3/2")
    write("a.json", layout({"a": {0: [("pan", [HERE] * 2)]}}, size=None))
    result = as_json("frames", "videos", "--annotations", "a.json", "-o", "out")
    assert "not square. Players show it as 192x72" in result["warnings"][-1]
    assert Image.open("out/a_00_0001.jpg").size == (128, 72)


def test_the_wide_pixels_case(shared):
    case = shared / "cases/reading/wide-pixels"
    succeeds("frames", case / "videos", "--annotations", case / "captions.json", "-o", "out")
    assert Image.open("out/wide_00_0001.jpg").size == (720, 405)


@pytest.mark.parametrize("command", ["frames", "extract"])
def test_sentences_with_no_times_are_refused(command):
    Image.new("RGB", (90, 60)).save("a_03_0001.jpg")
    write("a.json", {"database": {"a": {"segments": {"3": {"sentence": "heat the pan"}}}}})
    message = refusal(command, ".", "--annotations", "a.json", "-o", "out")
    assert "have no times" in message and "--captions" in message


def test_a_segment_too_short_for_a_frame_is_named():
    write_clock("videos/a.mp4", STEADY[:15])
    write("c.json", captions({"a": [(0, 1, "heat the pan"), (1, 1.2, "add oil")]}))
    (warning,) = as_json("frames", "videos", "--annotations", "c.json", "-o", "out")["warnings"]
    assert "video a, segment 1, which has under half" in warning


def test_a_real_video(shared):
    write("a.json", captions({"bottle-detection": [(2, 5, "a bottle"), (30, 32, "two")]}))
    result = as_json("frames", shared / "real/media", "--annotations", "a.json", "-o", "out")
    assert result["frames"] == 5
    assert Image.open("out/bottle-detection_01_0002.jpg").size == (720, 405)


@pytest.fixture
def render():
    annotate("a")
    write_clock("videos/a.mp4", STEADY)
    write("p.json", layout({"a": {0: [("pan", [HERE] * 2)], 1: [("pan", [ELSEWHERE] * 2)]}}, None))
    return "render", "p.json", "--reference", "a.json", "--captions", "c.json", "--videos", "videos"


@pytest.mark.slow
def test_rows_of_a_score_choose_what_is_drawn_and_each_object_has_a_colour():
    Image.new("RGB", (720, 405), "#008000").save("a.png")
    Image.new("RGB", (720, 405), "#008000").save("b.png")
    labels = ["pan", "oil", "egg", "salt"]
    rows = [
        (v, "", n, 0, 20 + 170 * k, 90, 150 + 170 * k, 300)
        for v in "ab"
        for k, n in enumerate(labels)
    ]
    truth = write("truth.csv", table(rows))
    ours = ycbb.load(truth).to_pandas().eval("ybr = ybr - 150 * (label == 'oil')")
    boxes = ycbb.score(truth, ours, boxes="boxes.csv").boxes

    def colours(**options):
        count = ycbb.render(ours, ".", "out/sheet.png", reference=truth, **options).segments
        used = {colour for _, colour in Image.open("out/sheet.png").getcolors(2**24)}
        return count, [k for k in range(4) if ImageColor.getrgb(object_colour(k)) in used]

    assert colours() == colours(boxes="boxes.csv") == (2, [0, 1, 2, 3])
    assert colours(boxes=boxes.query("video == 'b' and not hit")) == (1, [0])
    with pytest.raises(ycbb.InputError, match="row 0: the row must name"):
        colours(boxes=boxes.assign(object=9))


def test_the_downloaded_captions_give_the_times(shared):
    for name in ("yc2_bb.tar.gz", "youcookii_annotations_trainval.json"):
        folder = ycbb.download(shared / "youcook2" / name).folder
    Path("videos").mkdir()
    shutil.copy(shared / "real/media/coffee.mp4", "videos/DBgap0YANhs.mp4")
    shown = run(
        "frames", "videos", "--annotations", folder / "yc2_bb_val_annotations.json", "-o", "out"
    )
    assert "short: DBgap0YANhs" in shown.out and "youcook2.eecs.umich.edu" in shown.out
    write("p.csv", "video,segment,label,xtl,ytl,xbr,ybr\nDBgap0YANhs,2,pan,1,1,9,9\n")
    for options in ((), ("--no-reference",)):
        said = run("render", "p.csv", "--videos", "videos", *options, "-o", "s.png").err
        assert "DBgap0YANhs (0 of" in said and "start time" not in said


def test_a_gallery_and_a_film(render):
    succeeds(*render, "-o", "gallery.html")
    html = Path("gallery.html").read_text()
    assert html.index("segment 1: 0 of 2 boxes hit") < html.index("segment 0: 2 of 2 boxes hit")
    succeeds(*render, "-o", "film.mp4")
    with av.open("film.mp4") as film:
        assert len(list(film.decode(video=0))) == 4


@pytest.mark.parametrize(
    ("name", "corners", "options", "guess"),
    [
        ("p.json", (180, 0, 540, 360), (), "720 pixels wide"),
        ("p.csv", (50, 0, 150, 100), (), "own pixels"),
        ("p.csv", (0.25, 0, 0.5, 1), ("--coordinates", "normalised,xywh"), ""),
    ],
)
def test_predictions_alone_are_drawn_where_they_belong(name, corners, options, guess):
    Image.new("RGB", (200, 100), "#008000").save("a_00_0001.png")
    write("p.json", layout({"a": {0: [("a long name for a pan", [box(*corners)])]}}, None))
    write("p.csv", table([("a", "", "a long name for a pan", 0, *corners)]))
    result = as_json("render", name, "--frames", ".", *options, "--no-reference", "-o", "s.png")
    assert guess in "".join(result["warnings"]) and len(result["warnings"]) == bool(guess)
    middle = np.array(Image.open("s.png"))[250]
    (sides,), (green,) = (
        np.nonzero((middle == ImageColor.getrgb(each)).all(-1)) for each in (YELLOW, "#008000")
    )
    assert (sides[[0, -1]] - green[0]) / np.ptp(green) == pytest.approx([0.25, 0.75], abs=0.01)


def test_with_no_reference_to_be_found_the_boxes_are_not_judged(render):
    result = as_json("render", "p.json", *render[4:], "--video", "a_01", "-o", "s.html")
    assert "No reference was found" in result["warnings"][0]
    assert result["segments"] == 1 and "hit" not in Path("s.html").read_text().split("<h2")[1][:99]


def test_words_stay_off_the_frames_and_stills_share_a_line():
    for name in "abcd":
        Image.new("RGB", (160, 90), "#008000").save(f"{name}.png")
    path = write("a.csv", table([(name, "", "frying pan", 0, 40, 20, 120, 70) for name in "abcd"]))
    succeeds("render", path, "--reference", path, "--frames", ".", "-o", "sheet.png")
    sheet = np.array(Image.open("sheet.png"))
    is_frame = (sheet == (0, 128, 0)).all(-1)
    assert is_frame.mean() > 0.6
    rows = np.flatnonzero(is_frame.any(1))
    inside = sheet[rows[0] + len(rows) // 3 : rows[-1] - len(rows) // 3]
    colours = set(map(tuple, inside.reshape(-1, 3)))
    assert colours == set(map(ImageColor.getrgb, ("#008000", "white", "black", YELLOW)))


@pytest.mark.slow
def test_several_methods_get_a_row_each(render):
    methods = "render", "Ours=p.json", "a.json", *render[2:]
    succeeds(*methods, "-o", "gallery.html")
    assert "Ours 0 of 2, a 2 of 2 boxes hit" in Path("gallery.html").read_text()
    succeeds(*methods, "-o", "figure.pdf")
    figure = Path("figure.pdf").read_bytes()
    assert (figure.count(b"/Subtype /Image"), b"/FontFile2" in figure) == (8, True)
    succeeds(*methods, "-o", "film.mp4")
    assert "two methods are named" in refusal("render", "a=p.json", *methods[2:], "-o", "s.png")


@pytest.mark.parametrize("name", ["dish", "dish.JPG"])
def test_a_still_goes_by_its_stem_or_its_whole_name(name):
    Image.new("RGB", (90, 60)).save("dish.JPG")
    path = write("a.csv", table([(name, "", "pan", 0, 1, 1, 9, 9)]))
    assert as_json("frames", ".", "--annotations", path, "-o", "out")["warnings"] == []
    assert Image.open(f"out/{name}_00_0001.jpg").size == (90, 60)


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_forked_process_may_collect_garbage_after_its_parent_read_a_video():
    write_clock("soup.mp4", STEADY)
    child = multiprocessing.get_context("fork").Process(target=gc.collect, daemon=True)
    gc.disable()  # Otherwise it is chance whether the closed video is still there at the fork.
    try:
        assert len(list(pictures_at(Path("soup.mp4"), [0, 1], threads=2))) == 2
        child.start()
    finally:
        gc.enable()
    child.join(20)
    ended = child.exitcode
    child.kill()
    assert ended == 0


@pytest.mark.parametrize("name", ["a.mkv", "a.webm", "a.mp4", "a.ts"])
def test_a_video_that_starts_late_is_no_longer_for_it(name):
    codec = "libvpx" if name.endswith("webm") else "libx264"
    write_clock(name, range(0, 3000, 100), start_ms=20_000, codec=codec)
    assert rate_and_length(Path(name))[1] == pytest.approx(3, abs=0.15)


def test_one_video_may_stand_for_the_folder():
    write_clock("videos/a.mp4", STEADY)
    write("c.json", captions({"a": [(0, 2, "")]}))
    succeeds("frames", "videos/a.mp4", "--annotations", "c.json", "-o", "out")
    assert len(list(Path("out").glob("*.jpg"))) == 2
