"""Two things never become one and one never becomes two, whatever the order, name or folder."""

import io
import json
import random
import zipfile
from xml.etree.ElementTree import fromstring, tostring

import pytest
from hypothesis import given, settings, strategies as st

import ycbb
from tests.builders import as_bytes, as_csv, read, rows_of, table, write
from tests.formats.examples import COCO, EXAMPLES, MTURK_API, VATIC, VOC, assignment
from tests.running import as_json, refusal, succeeds
from ycbb.formats.loading import load, read_source
from ycbb.formats.parsing.source import Hints, Source

HEADED = {"table", "mturk", "captions-csv"}
LINES = HEADED | {"table-json", "vatic", "mot", "sagemaker"}
NAMED_BY_FILE = {"vatic", "vatic-xml", "vatic-json", "vatic-labelme", "mot", "cvat"}
TITLED = {"vatic-matlab"}  # Its title is no VIDEO_SS, and yields to a file name that is.
# Lists whose order says something: a box's numbers, a track's frames, a sentence's objects.
ORDERED = {"bbox", "points", "segment", "timestamps", "sentences", "boxes", "objects"}
ORDERED |= {"box", "tokens", "process_bnd_box", "bbox_for_all_frames"}
HINTS = Hints(reference=read(COCO))


def shuffled(name, content, rng):
    def mixed(items):
        return rng.sample(list(items), len(items))

    def of_json(value, key=None):
        if isinstance(value, dict):
            return {k: of_json(value[k], k) for k in mixed(value)}
        if isinstance(value, list):
            return [of_json(v, key) for v in (value if key in ORDERED else mixed(value))]
        return value

    if name in LINES:
        lines = content.splitlines(keepends=True)
        return "".join(lines[: name in HEADED] + mixed(lines[name in HEADED :]))
    if isinstance(content, str) and content.startswith("<"):
        root = fromstring(content)
        for element in (root, *root.iter("track"), *root.iter("object")):
            element[:] = mixed(element)
        return tostring(root)
    return of_json(content)


def meaning(dataset):
    """Each answer's objects, as sets, and what is known of each segment."""
    frame = dataset.to_pandas().drop(columns=["object", "answer"], errors="ignore")
    frame = frame[sorted(frame.columns)].assign(track=dataset.boxes.track[: len(frame)])
    tracks = sorted(
        own.drop(columns="track").to_csv(index=False) for _, own in frame.groupby("track")
    )
    segments = zip(dataset.segment_keys, dataset.segments.sentence, strict=True)
    return tracks, sorted(segments), len(dataset.answers)


@pytest.mark.slow
@pytest.mark.parametrize("name", EXAMPLES)
def test_order_name_and_folder_change_nothing(name):
    clean = meaning(load(write("soup_01.txt", EXAMPLES[name]), HINTS))
    assert clean[1]
    for seed in range(6):
        rng = random.Random(seed)
        stem = (
            "soup_01"
            if name in NAMED_BY_FILE | TITLED
            else rng.choice(["annotations", "b_07", "é 1"])
        )
        folder = rng.choice(["gt", "stew_02", "a/b"])
        content = shuffled(name, EXAMPLES[name], rng)
        path = write(f"{seed}/{folder}/{stem}{rng.choice(['.txt', '.json', '.XML'])}", content)
        assert meaning(load(path, HINTS)) == clean
        assert meaning(load(path.parents[-2], HINTS)) == clean


@pytest.mark.parametrize("name", sorted(NAMED_BY_FILE))
def test_a_file_that_names_no_video_is_named_by_its_path(name):
    for path in ("a/stew_02.txt", "a/soup/annotations.txt", "a/pie/annotations.txt"):
        write(path, EXAMPLES[name])
    assert sorted(ycbb.load("a").segment_keys) == [("pie", 0), ("soup", 0), ("stew", 2)]


def test_content_comes_before_the_manifest_and_the_manifest_before_the_path():
    named = EXAMPLES["cvat"].replace("<job>", "<job><name>pie_03</name>")
    write("in/a_01.xml", named), write("in/b_01.txt", VATIC), write("in/c_01.txt", VATIC)
    write("in/manifest.csv", "file,video,segment,worker\na_01.xml,x,5,w9\nb_01.txt,y,6,w8\n")
    dataset = ycbb.load("in")
    assert dataset.segment_keys == [("pie", 3), ("y", 6), ("c", 1)]
    assert list(dataset.answers.worker) == ["w1", "w8", None]
    assert "the manifest differs" in str(dataset.origin.warnings)


def test_equal_image_names_in_two_tasks_are_two_images():
    tasks = "".join(f"<task><id>{k}</id><name>{n}</name></task>" for k, n in enumerate("ab"))
    images = "".join(
        f'<image id="{k}" name="1.jpg" task_id="{k}" width="90" height="90">'
        f'<box label="pan" xtl="{k}" ytl="0" xbr="9" ybr="9"/></image>'
        for k in range(2)
    )
    meta = f"<version>1.1</version><meta><project><tasks>{tasks}</tasks></project></meta>"
    dataset = read(f"<annotations>{meta}{images}</annotations>")
    assert rows_of(dataset, "video xtl") == [("a/1", 0), ("b/1", 1)]


def test_equal_image_names_in_two_folders_are_two_images():
    rows = [assignment(k, f"https://example.org/{name}/1.jpg") for k, name in enumerate("ab")]
    assert len(read(as_csv(rows)).videos) == 2
    images = [{"id": k, "file_name": f"{name}/1.jpg"} for k, name in enumerate("ab", 5)]
    assert len(read(COCO | {"images": images}).videos) == 2


def test_coco_videos_and_track_ids():
    images = [
        {"id": 2 * v + k, "video_id": v, "frame_id": k, "file_name": f"{k}.jpg"}
        for v in range(2)
        for k in range(2)
    ]
    boxes = [
        {"image_id": i, "category_id": 8, "track_id": 7, "bbox": [i, 0, 5, 5]} for i in (3, 0, 2, 1)
    ]
    videos = [{"id": 0, "name": "soup"}, {"id": 1, "name": "stew"}]
    dataset = read(COCO | {"videos": videos, "images": images, "annotations": boxes})
    assert rows_of(dataset, "video object frame xtl") == [
        ("soup", 0, 0, 0),
        ("soup", 0, 1, 1),
        ("stew", 0, 0, 2),
        ("stew", 0, 1, 3),
    ]


def test_two_attempts_by_one_worker_stay_two():
    write("in/w1/first/soup_01.txt", VATIC), write("in/w1/second/soup_01.txt", VATIC)
    for target in ("out.json", "out.csv"):
        succeeds("convert", "in", "--worker-folders", "-o", target)
        assert list(ycbb.load(target).answers.worker) == ["w1", "w1"]


def test_a_second_copy_of_an_export_is_read_once():
    write("in/a.xml", VOC), write("in/a (1).xml", VOC)
    dataset = ycbb.load("in")
    assert len(dataset.boxes) == 1
    assert "is a copy of" in str(dataset.origin.warnings)


def test_replies_saved_one_to_a_hit_may_be_empty():
    write("in/1.json", {"NumResults": 0, "Assignments": []}), write("in/2.json", MTURK_API)
    assert list(ycbb.load("in").answers.worker) == ["W1"]


def test_a_zip_reads_as_its_folder():
    with zipfile.ZipFile(buffer := io.BytesIO(), "w") as archive:
        for name in ("soup_01.txt", "__MACOSX/._soup_01.txt", "in/stew_02.txt"):
            archive.writestr(name, VATIC)
    assert sorted(ycbb.load(write("a.zip", buffer.getvalue())).segment_keys) == [
        ("soup", 1),
        ("stew", 2),
    ]


NAMES = st.lists(st.sampled_from(["0", "1", "2", "10", "left", "b"]), min_size=1, unique=True)


@pytest.mark.slow
@settings(max_examples=15)
@given(NAMES, NAMES, st.randoms(), st.sampled_from(["csv", "json", "jsonl"]))
def test_a_score_of_named_objects_ignores_order_and_format(ours, theirs, rng, suffix):
    def saved(stem, names):
        left = {"0": 0, "1": 20, "2": 40, "10": 60, "left": 80, "b": 100}
        rows = [("v", n, "pan", k, left[n], 0, left[n] + 9, 9) for n in names for k in (0, 1)]
        columns = "video,object,label,frame,xtl,ytl,xbr,ybr"
        write(f"{stem}.csv", table(sorted(rows), columns))
        write("mixed.csv", table(rng.sample(rows, len(rows)), columns))
        succeeds("convert", "mixed.csv", "-o", f"{stem}2.{suffix}")
        return f"{stem}.csv", f"{stem}2.{suffix}"

    predictions, references = saved("p", ours), saved("r", theirs)
    scores = {ycbb.score(r, p).box_accuracy for p in predictions for r in references}
    assert len(scores) == 1
    if set(ours) <= set(theirs):
        assert scores.pop() == pytest.approx(len(ours) / len(theirs))


def test_pairing_two_clips_of_different_names_is_said():
    write("mine.txt", VATIC), write("theirs.txt", VATIC)
    result = as_json("score", "mine.txt", "--reference", "theirs.txt")
    assert result["box_accuracy"] == 1
    assert any("mine" in each and "theirs" in each for each in result["warnings"])


@pytest.mark.parametrize(
    ("heading", "meant_as"),
    [("reviewed_by_user", "worker"), ("keyframe_at", "frame"), ("is_hidden", "occluded")],
)
def test_a_column_that_looks_known_is_named(heading, meant_as):
    dataset = read(f"video,label,x1,y1,x2,y2,{heading}\nv,pan,1,2,3,4,1\n")
    assert f"{heading!r} has no effect. If it means {meant_as}" in str(dataset.origin.warnings)


def test_status_words_are_read_or_named():
    rows = [("v", w, "pan", 1, 2, 3, 4, w) for w in ("Accepted", "denied", "on hold")]
    dataset = ycbb.load(write("a.csv", table(rows, "video,worker,label,x1,y1,x2,y2,status")))
    assert list(dataset.answers.status) == ["approved", "rejected", "on hold"]
    assert "'on hold' has no effect" in str(dataset.origin.warnings)


@pytest.mark.parametrize(
    ("name", "old"),
    [
        ("table", "10.5"),
        ("vatic", "52"),
        ("vatic-xml", "52"),
        ("cvat", "10.5"),
        ("mot", "11.5"),
        ("stills-xml", "40"),
        ("coco", "30"),
        ("yc2bb", "110"),
        ("labelme", "60"),
        ("sagemaker", "30"),
    ],
)
@pytest.mark.parametrize("infinite", ["inf", "1e999", "Infinity"])
def test_an_infinite_coordinate_is_an_error(name, old, infinite):
    data = as_bytes(EXAMPLES[name]).replace(old.encode(), infinite.encode(), 1)
    with pytest.raises(ycbb.InputError):
        read_source(Source("a.txt", data))


def test_a_number_in_a_vocabulary_is_a_word():
    write("a.csv", table([("v", "w", word, 0, 1, 2, 3, 4) for word in ("7", "pan", "00")]))
    write("words.txt", "pan\n7\n00\n")
    result = as_json("score", "a.csv", "--reference", "a.csv", "--vocabulary", "words.txt")
    assert set(result["per_class"]) == {"pan", "7", "00"}


@pytest.mark.parametrize(
    ("content", "kind"),
    [
        ({"videos": [{"file_names": []}], "annotations": []}, "YouTube-VIS"),
        ({"a.jpg1": {"regions": [{"shape_attributes": {}}]}}, "VGG Image Annotator"),
        (json.dumps({"source-ref": "s3://a", "job": 1}) + "\n", "SageMaker"),
        ("0 0.5 0.5 0.1 0.2\n", "YOLO"),
    ],
)
def test_a_format_that_is_not_read_is_named(content, kind):
    assert kind in refusal("convert", write("a.txt", content), "-o", "out.json")


def test_json_lines_of_another_kind_are_not_called_invalid():
    message = refusal("convert", write("a.jsonl", '{"a": 1}\n{"a": 2}\n'), "-o", "out.json")
    assert "JSON Lines" in message
    assert "invalid" not in message.lower()


def test_numbers_written_as_text_and_other_line_endings():
    clean = rows_of(read(EXAMPLES["sagemaker"]))
    records = list(map(json.loads, EXAMPLES["sagemaker"].splitlines()))
    assert rows_of(read(EXAMPLES["sagemaker"].replace(": 30", ': "30"'))) == clean
    assert rows_of(read(EXAMPLES["sagemaker"].replace("\n", "\r"))) == clean
    assert rows_of(read(records)) == clean
