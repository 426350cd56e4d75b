import pickle
from pathlib import Path

import numpy as np
import pytest
from hypothesis import example, given, strategies as st

import ycbb
from tests.builders import box, captions, read, read_json, rows_of, write
from tests.formats.examples import DATABASE, EXAMPLES, VATIC, VATIC_ROWS
from tests.running import as_json, refusal
from ycbb.formats.building import keyframes
from ycbb.formats.vatic import text as vatic_text


def imported(*arguments):
    return as_json("import-vatic", *arguments, "-o", "out.json"), ycbb.load("out.json")


def dump(frames, track=0, x=0, label="pan"):
    return "".join(f'{track} {x + k} 0 {x + k + 900} 90 {k} 0 0 0 "{label}"\n' for k in frames)


@pytest.mark.parametrize("kind", ["", "-xml", "-json", "-matlab", "-labelme"])
def test_every_dialect_gives_the_same_clip_whatever_its_name(kind):
    result, dataset = imported(write("a_b-c_07.dump", EXAMPLES[f"vatic{kind}"]))
    assert result["format"] == f"vatic{kind}"
    assert dataset.segment_keys == [("a_b-c", 7)]
    assert rows_of(dataset, "label frame xtl ytl xbr ybr occluded") == VATIC_ROWS
    if kind != "-labelme":
        assert dataset.boxes.extra["attributes"].tolist() == [["hot"], None, None]
    assert (result["tracks"], result["boxes"], result["visible_boxes"]) == (2, 3, 2)


def test_the_output_is_the_official_layout_with_an_unknown_size():
    imported(write("clip.txt", VATIC))
    video = read_json("out.json")["database"]["clip"]
    assert "rwidth" not in video
    empty = {"xtl": -1, "ytl": -1, "xbr": -1, "ybr": -1, "outside": 1, "occluded": 1}
    assert video["segments"]["0"]["objects"][1]["boxes"][0] == empty


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff" + VATIC.replace("\n", "  \r\n\r\n"),
        VATIC.replace(" ", "\t", 9),
        "Tracks of Monday\n" + VATIC.rstrip(),
        "".join(reversed(VATIC.splitlines(keepends=True))),
    ],
)
def test_text_as_people_save_it(text):
    assert rows_of(ycbb.load(write("clip.txt", text))) == rows_of(read(VATIC))


def test_large_dumps_are_read_as_small_ones_are(monkeypatch):
    columns = "label frame xtl ytl xbr ybr outside occluded generated attributes"
    by_line = rows_of(read(VATIC), columns)
    monkeypatch.setattr(vatic_text, "_LARGE_BYTES", 0)
    with pytest.raises(ycbb.InputError, match="line 4: lost"):
        read(VATIC + '4 1 2 3 4 2 256 0 0 "egg"\n')
    monkeypatch.delattr(vatic_text, "_parse_by_line")
    assert rows_of(read(VATIC), columns) == by_line
    assert read(dump([0], label="007")).tracks.label.tolist() == ["007"]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "the file is empty"),
        (VATIC + "4 1 2 30 40 2 0\n", "line 4: the row is incomplete"),
        (VATIC + '4 1 2 3 4 2000000000 0 0 0 "egg"', "line 4: frame must be a whole number"),
        (VATIC + '4 1 x 3 4 2 0 0 0 "egg"', "line 4: ytl must be a number, but found 'x'"),
        (VATIC + '4 1 2 3 4 1 0 0 0 "egg"', "line 4: an object must not repeat a frame"),
        (VATIC + '4 1 2 3 4 2 0 0 0 "pan"', "line 4: a track must keep its first label"),
        (VATIC.encode() + b'5 1 2 3 4 2 0 0 0 "cr\xe8me"', "line 4: not UTF-8"),
        (
            "<annotation><size/><source><database>vatic</database></source><object><bndbox/></object>"
            "</annotation>",
            "turkic dump",
        ),
        # An element type of 0, on which scipy's reader crashes.
        (
            EXAMPLES["vatic-matlab"].replace(b"\x0c\0\0\0\x08", b"\0\0\0\0\x08", 1),
            "unreadable MATLAB",
        ),
        ({"7": {"label": "pan", "boxes": {"3": box("a", 2, 3, 4)}}}, "track 7, frame 3: Expected"),
        (DATABASE[:-20], "Check that the dump is complete"),
    ],
    ids=lambda value: str(value)[-30:],
)
def test_bad_dumps(content, message):
    error = refusal("import-vatic", write("bad.txt", content), "-o", "out.json")
    assert error.startswith("error: bad.txt: ")
    assert message in error


@pytest.mark.parametrize("protocol", [0, 1, 2, 5])
def test_a_pickle_is_never_opened(protocol):
    class Trap:
        def __reduce__(self):
            return Path.touch, (Path("ran"),)

    path = write("dump.pkl", pickle.dumps([{"xtl": 1, "occluded": 0}, Trap()], protocol))
    assert "turkic dump" in refusal("import-vatic", path, "-o", "out.json")
    path = write("other.pkl", pickle.dumps([Trap()], protocol))
    assert "turkic" not in refusal("import-vatic", path, "-o", "out.json")


def test_a_manifest_size_and_captions_add_what_dumps_lack():
    write("dumps/first.txt", dump(range(2)))
    write("dumps/b_01.txt", dump(range(2)))
    write("m.csv", "File;Video;Segment;Worker;Batch;Width;Height\nfirst.txt;a;1;w1;b1;1280;720\n")
    write("c.json", captions({video: [(0, 1, ""), (5, 7, "heat a pan")] for video in "ab"}))
    options = "--manifest", "m.csv", "--size", "360x240", "--captions", "c.json", "--rescale"
    _, dataset = imported("dumps", *options)
    assert dataset.segment_keys == [("b", 1), ("a", 1)]
    assert dataset.videos.size.tolist() == [[720, 480], [720, 405]]
    assert dataset.boxes.xyxy[[0, 2]].tolist() == [[0, 0, 1800, 180], [0, 0, 506.25, 50.625]]
    assert dataset.answers.worker.tolist() == [None, "w1"]
    assert dataset.segments.sentence.tolist() == ["heat a pan"] * 2
    assert dataset.segments.start_s.tolist() == [5, 5]


def test_rescaling_needs_a_size():
    assert "--size" in refusal("import-vatic", write("a.txt", VATIC), "--rescale", "-o", "o.json")


@pytest.mark.parametrize(("fps", "kept"), [(25, [12, 37, 62]), (29.97, [14, 44, 74]), (50, [25])])
def test_fps_keeps_each_seconds_middle_frame(fps, kept):
    result, dataset = imported(write("a.txt", dump(range(75))), "--fps", fps)
    assert rows_of(dataset, "frame xtl") == list(enumerate(kept))
    assert (result["boxes"], result["kept"]["boxes"]) == (75, len(kept))


@given(st.integers(-50, 700), st.integers(0, 700), st.integers(1, 90), st.integers(0, 3))
@example(-5, 0, 2, 0)
def test_interpolation_is_vatics_arithmetic(a, b, gap, flags):
    lost, occluded = divmod(flags, 2)
    text = f'0 {a} 0 9 9 3 {lost} {occluded} 0 "x"\n'
    text += f'0 {b} 0 9 9 {3 + gap} {1 - lost} {1 - occluded} 0 "x"'
    between = [(3 + k, int(a + ((b - a) / gap) * k), lost, occluded, k > 0) for k in range(gap)]
    assert rows_of(keyframes.filled(read(text)), "frame xtl outside occluded generated") == [
        *between,
        (3 + gap, b, 1 - lost, 1 - occluded, False),
    ]


def test_interpolation_keeps_vatics_order_of_operations():
    # 49 * (1 / 49) is just under 1 in floating point.
    dataset = keyframes.filled(read('0 0 0 9 9 0 0 0 0 "x"\n0 2 0 9 9 98 0 0 0 "x"'))
    assert dataset.boxes.xyxy[49:51, 0].tolist() == [0, 1]


def test_only_a_dump_of_keyframes_is_filled_unasked():
    path = write("a.txt", dump([0, 10]))
    assert imported(path)[0]["kept"]["boxes"] == 11
    result, _ = imported(path, "--no-fill")
    assert result["kept"]["boxes"] == 2
    assert "skip 9 frames" in result["warnings"][0]


@pytest.mark.parametrize(
    "name", ["cadp_1407", "gbjim_admin_FOO", "gbjim_docker_output", "tpod_keyboard"]
)
def test_the_generated_rows_of_real_dumps_come_back(shared, name):
    lines = (shared / f"real/vatic/{name}.txt").read_text().splitlines()
    keys = [line for line in lines if line.split()[8] == "0"]
    assert len(keys) < len(lines) / 2
    whole, refilled = read("\n".join(lines)), keyframes.filled(read("\n".join(keys)))
    columns = "object frame xtl ytl xbr ybr outside occluded generated"
    assert rows_of(refilled, columns) == rows_of(whole, columns)


def test_merge_joins_tracks_where_jobs_overlap():
    first = dump(range(22)) + dump(range(22), 1, x=2000)
    path = write("a.txt", first + dump(range(15, 40), 2, x=5) + dump(range(15, 40), 3, x=2400))
    assert "likely duplicates" in imported(path)[0]["warnings"][0]
    result, dataset = imported(path, "--merge")
    assert (result["tracks"], result["kept"]["tracks"]) == (4, 3)
    joined = dataset.boxes.xyxy[dataset.boxes.track == 0, 0]
    assert (joined - np.arange(40)).tolist() == [0] * 15 + [5] * 25


def test_the_database_names_workers_and_gold():
    result, dataset = imported(write("vatic.sql", DATABASE))
    answers = dataset.answers
    assert dataset.segment_keys == [("gold", 0), ("soup", 3)]
    assert answers.worker.tolist() == [None, "W1", "W2", "W1", "W2"]
    assert answers.status.tolist() == ["gold", "submitted", "submitted", "approved", "submitted"]
    assert set(answers.batch) == {"gold"}
    assert answers.work_time_s[1] == 90
    assert (answers.start_frame[-1], answers.stop_frame[-1]) == (4, 9)
    assert result["set_aside"] == dict.fromkeys(
        ("jobs_not_done", "jobs_invalidated", "keyframes_of_no_answer"), 1
    )
    soup = dataset.to_pandas().query("video == 'soup'")
    first, second = (soup[soup.worker == name] for name in ("W1", "W2"))
    assert set(soup.label) == {"cook's pot"}
    assert first.xtl.tolist() == [0, 1, 2, 4, 5, 7]
    assert first.occluded.tolist() == [True] * 5 + [False]
    assert first.attributes.tolist() == [None, ["boiling"], ["boiling"], None, None, None]
    assert second.outside.tolist() == [False, False, True, True, True]

    check = as_json("validate-worker", "vatic.sql", "--gold", "vatic.sql", code=1)
    assert {a["worker"]: a["misses"] for a in check["attempts"]} == {"W1": 0, "W2": 5}
    _, merged = imported("vatic.sql", "--merge")
    assert merged.tracks.extra["drawn_by"][-1] == ["W1", "W2"]
    assert merged.to_pandas().query("video == 'soup'").xtl.tolist() == [0, 1, 2, 4, 8, 8, 8, 8, 8]
