"""Kinds of file that people really have."""

import csv
import io
import json
import shutil
from pathlib import Path

import pytest
from PIL import Image

import ycbb
from tests.builders import ELSEWHERE, HERE, HIDDEN, as_csv, layout, read, read_csv, rows_of, write
from tests.running import DATA, as_json, refusal, run, succeeds

MORE = DATA / "cases/more"


def per_video(dataset):
    counts = dataset.to_pandas().video.value_counts()
    return {video: counts.get(video, 0) for video in dataset.videos.id}


def saved_otherwise(path):
    """As it is, and with another separator, letter case and line ending."""
    head, *rows = csv.reader(io.StringIO(path.read_text(), newline=""))
    for k, (separator, case, end) in enumerate([(";", str.upper, "\r\n"), ("\t", str.lower, "\r")]):
        text = io.StringIO("\ufeff")
        text.seek(1)
        csv.writer(text, delimiter=separator, lineterminator=end).writerows(
            [map(case, head), *rows]
        )
        yield write(f"{k}/{path.name}", text.getvalue())
    yield path


def reordered(value):
    if isinstance(value, dict):
        return {key: reordered(value[key]) for key in reversed(value)}
    return list(map(reordered, value)) if isinstance(value, list) else value


def rewritten(path):
    content = json.loads(path.read_text())
    yield write(f"a/{path.name}", json.dumps(reordered(content)))
    yield write(f"b/{path.name}", "\ufeff" + json.dumps(content, indent=1).replace("\n", "\r\n"))
    yield path


def test_cvats_coco_export_of_a_video_is_one_video():
    for path in rewritten(MORE / "cvat-coco-video/instances_default.json"):
        found = ycbb.load(path)
        assert (len(found.videos), len(found.tracks)) == (1, 2)
        assert found.boxes.frame.tolist() == [0, 1, 2] * 2
        assert "frames of 1 video" in found.warnings[0]


def coco(names, **each):
    return {
        "images": [{"id": k, "file_name": name} for k, name in enumerate(names)],
        "categories": [{"id": 1, "name": "pan"}],
        "annotations": [
            {"image_id": k, "category_id": 1, "bbox": [1, 1, 5, 5]} | each
            for k in range(len(names))
        ],
    }


def test_only_a_track_or_cvats_names_make_a_video_of_images():
    names = ["soup/img_10.png", "soup/img_12.png", "stew/img_0.png", "stew/img_1.png"]
    assert len(read(coco(names)).videos) == len(read(coco(names, instance_id=1)).videos) == 4
    found = read(coco(names, attributes={"track_id": "3"}))
    assert rows_of(found, "video frame") == [("soup", 10), ("soup", 12), ("stew", 0), ("stew", 1)]
    assert "still of its own" in read(coco(["cat.png", "dog.png"], track_id=3)).warnings[0]


def test_coco_ids_may_be_text_and_a_mask_may_stand_for_a_box():
    for path in rewritten(MORE / "coco-string-ids/coco.json"):
        assert per_video(ycbb.load(path)) == {"soup": 1, "salad": 1}
    found = read(coco(["a.png"], bbox=None, category_id="1", segmentation=[[1, 2, 9, 2, 5, 7]]))
    assert rows_of(found) == [("pan", 0, 1, 2, 9, 7)]


def test_a_tables_names_are_found_or_asked_about():
    for path in saved_otherwise(MORE / "table-name-column/boxes.csv"):
        assert per_video(ycbb.load(path)) == {"soup": 1, "salad": 2}
    found = read("video_path,class,x1,y1,x2,y2\nclips/soup.mp4,pot,1,2,3,4\n")
    assert rows_of(found, "video label") == [("soup", "pot")]
    unnamed = read("dish,label,x1,y1,x2,y2\nsoup,pot,1,2,3,4\n")
    assert "If 'dish' names the video" in " ".join(unnamed.warnings)


def test_a_hit_may_show_several_images():
    wanted = {"soup": 2, "salad": 1, "toast": 1, "rice": 0}
    for path in saved_otherwise(MORE / "mturk-several-images/batch.csv"):
        assert per_video(ycbb.load(path)) == wanted
    shape = {"left": 1, "top": 2, "width": 3, "height": 4, "label": "pot"}
    form = {"rightImage": {"boundingBoxes": [shape]}, "leftImage": {"boundingBoxes": []}}
    row = {"HITId": "H", "WorkerId": "W", "WorkTimeInSeconds": 30, "Input.url_left": "a.jpg"}
    found = read(
        as_csv([row | {"Input.url_right": "b.jpg", "Answer.taskAnswers": json.dumps([form])}])
    )
    assert (per_video(found), found.answers.work_time_s.tolist()) == ({"a": 0, "b": 1}, [15, 15])


def test_the_order_of_keys_never_decides_a_format(sample):
    for path in rewritten(MORE / "labelme-image-first/soup.json"):
        assert rows_of(ycbb.load(path)) == [("pot", 0, 10, 20, 110, 220)]
    for to in ("yc2bb", "coco", "label-studio", "table"):
        ycbb.save(read(layout({"v": {0: [("pan", [HERE])]}})), "plain.json", to=to)
        content = json.loads(Path("plain.json").read_text())
        for long in ("x" * 70_000, list(range(20_000))):
            padded = (
                [{"note": long} | content[0]]
                if isinstance(content, list)
                else {"note": long} | content
            )
            assert rows_of(read(padded)) == rows_of(ycbb.load("plain.json"))


@pytest.mark.parametrize("to", ["table", "cvat", "yc2bb", "mot"])
def test_overlapping_tracks_are_seen_and_joined_in_any_format(to):
    name = {"table": "a.csv", "cvat": "a.xml", "yc2bb": "a.json", "mot": "a.txt"}[to]
    succeeds("convert", MORE / "overlap-merge/stew", "--to", to, "-o", name)
    assert "duplicate where two tracks overlap" in succeeds("check", name)
    joined = ycbb.load(name, merge=True)
    assert (len(joined.tracks), joined.visible.sum()) == (1, 35)


def test_json_that_is_no_table_gets_no_advice_for_tables():
    for path in rewritten(MORE / "unknown-json-as-table/via.json"):
        assert "VGG Image Annotator" in refusal("convert", path, "-o", "out.csv")
    other = {"a.jpg": {"filename": "a.jpg", "shapes": [{"x": 1, "y": 2, "width": 3, "height": 4}]}}
    assert "rename" not in refusal("convert", write("other.json", other), "-o", "out.csv")


@pytest.mark.slow
def test_far_frame_numbers_are_refused_by_name():
    sparse = MORE / "sparse/in.csv"
    for words in [
        ("release", sparse, "-o", "out"),
        ("queries", sparse),
        ("submit", sparse, "--reference", sparse, "--allow-missing", "-o", "a.zip"),
        ("score", sparse, "--reference", sparse, "--fill"),
        ("convert", sparse, "--fill", "-o", "out.csv"),
        ("convert", MORE / "sparse/span.csv", "-o", "out.csv"),
    ]:
        assert "frame numbers run up to 999,999" in refusal(*words)


def test_a_label_stays_text_in_markdown():
    shown = run("diff", MORE / "markdown/a.csv", MORE / "markdown/b.csv", "--table", "markdown").out
    assert "<script" not in shown and "&lt;script&gt;" in shown


def test_unlabelled_predictions_pair_by_their_numbers():
    objects = [("egg", [HIDDEN]), ("pan", [HERE]), ("oil", [ELSEWHERE])]
    write("truth.json", layout({"v": {0: objects}, "w": {0: objects[:2]}}))
    succeeds("convert", "truth.json", "--to", "mot", "-o", "mot")
    assert as_json("score", "mot", "--reference", "truth.json")["box_accuracy"] == 1
    assert set(ycbb.load("mot").tracks.label) == {None}
    ycbb.save(ycbb.load("mot"), "dumps", to="vatic")
    assert as_json("score", "dumps/v_00.txt", "--reference", "truth.json")["coverage"] > 0


def test_names_are_trimmed_and_a_row_outside_its_answer_is_named():
    row = {
        "video": " soup ",
        "label": "pan",
        "worker": "ann ",
        "xtl": 1,
        "ytl": 1,
        "xbr": 5,
        "ybr": 5,
    }
    assert rows_of(read(json.dumps(row) + "\n"), "video worker") == [("soup", "ann")]
    late = write("late.csv", as_csv([row | {"frame": 7, "start_frame": 0, "stop_frame": 5}]))
    assert "line 2: frame must be from its answer's start_frame" in refusal(
        "convert", late, "-o", "a.csv"
    )


def test_fractions_are_never_taken_for_pixels_in_silence():
    head = "ImageID,Source,LabelName,Confidence,XMin,XMax,YMin,YMax,IsOccluded,IsGroupOf\n"
    path = write("open.csv", head + "000a,xclick,/m/01,1,0.1,0.5,0.2,1,-1,0\n")
    assert "fractions of the frame" in ycbb.load(path).warnings[0]
    found = ycbb.load(path, coordinates="normalised", size="200x100")
    assert rows_of(found, "video xtl ytl xbr ybr") == [("000a", 20, 20, 100, 100)]
    assert "fractions" not in " ".join(found.warnings)
    roboflow = read(
        "filename,width,height,class,xmin,ymin,xmax,ymax\na_jpg.rf.1f.jpg,64,48,pot,1,2,3,4\n"
    )
    assert (rows_of(roboflow), roboflow.warnings) == ([("pot", 0, 1, 2, 3, 4)], ())


def picture(name, size=(200, 100), **options):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Image.new("RGB", size).save(name, **options)


@pytest.mark.parametrize(
    ("images", "labels", "classes", "given"),
    [
        ("images/val", "labels/val", ("data.yaml", "names:\n  0: pan\n  1: no\n"), "."),
        ("images/val", "labels/val", ("data.yaml", "nc: 2\nnames: [pan, no]\n"), "labels"),
        ("valid/images", "valid/labels", ("data.yaml", "names: ['pan', 'no']"), "data.yaml"),
        ("valid/images", "valid/labels", ("data.yaml", "names: ['pan', 'no']"), "valid/labels"),
        ("images", "labels", ("labels/classes.txt", "pan\r\nno\r\n"), "."),
        ("obj_train_data", "obj_train_data", ("obj.names", "pan\nno\n"), "."),
    ],
)
def test_yolo_folders_are_read(images, labels, classes, given):
    turned = Image.Exif()
    turned[0x0112] = 6
    picture(f"set/{images}/soup.JPG", (100, 200), exif=turned)
    picture(f"set/{images}/empty.png")
    write(f"set/{labels}/soup.txt", "1 0.5 0.5 0.5 0.2\r\n\r\n0\t0,1\t0,1\t0,3\t0,1\t0,2\t0,4\r\n")
    write(f"set/{classes[0]}", classes[1])
    found = ycbb.load(Path("set", given))
    assert rows_of(found) == [("no", 0, 50, 40, 150, 60), ("pan", 0, 20, 10, 60, 40)]
    assert (per_video(found), found.warnings) == ({"soup": 2, "empty": 0}, ())


def test_yolo_predictions_take_their_sizes_from_the_reference():
    write("run/labels/v_00_0001.txt", f"0 {60 / 720} {70 / 405} {100 / 720} {100 / 405} 0.9\n")
    assert "1 image cannot be found" in refusal("convert", "run", "-o", "a.csv")
    write("run/classes.txt", "pan\n")
    write("truth.json", layout({"v": {0: [("pan", [HERE])]}}))
    assert as_json("score", "run", "--reference", "truth.json", "--ap")["box_accuracy"] == 1
    write("run/labels/v_00_0002.txt", "0 0.5 0.5 0.1 0.1\n3 0.5 0.5 0.1 0.1\n")
    assert "line 2: the class must be" in refusal("score", "run", "--reference", "truth.json")


@pytest.mark.slow
def test_a_release_loads_with_the_datasets_library(sample, tmp_path):
    datasets = pytest.importorskip("datasets")
    shutil.copy(sample / "reference.json", ".")
    succeeds("release", "reference.json", "--splits", "60,20,20", "-o", "release")
    boxes = datasets.load_dataset("release", cache_dir=str(tmp_path / "cache"))
    assert set(boxes) == {"train", "validation"}
    assert sum(map(len, boxes.values())) == len(read_csv("release/tables/boxes.csv"))
    objects = datasets.load_dataset("release", "objects", cache_dir=str(tmp_path / "cache"))
    assert set(objects) == {"train", "validation", "test"}
    assert "`start_s + (k + 0.5)` seconds" in Path("release/README.md").read_text()


@pytest.mark.parametrize(
    ("rows", "wanted"),
    [
        ("0 .5 .5 .2 .4 .9 1", (80, 30, 120, 70, 0.9)),
        ("0 .5 .5 .2 .4 1\n0 .1 .1 .1 .1 2", (80, 30, 120, 70, -1)),
        ("0 .5 .5 .2 .4 1", (80, 30, 120, 70, 1)),
        ("0 .5 .5 .2 .4 .9 .9 1 .1 .1 0", (80, 30, 120, 70, -1)),
        ("0 .4 .3 .6 .3 .6 .7 .4 .7 .9", (80, 30, 120, 70, 0.9)),
    ],
)
def test_what_follows_a_yolo_box_is_told_from_all_the_rows(rows, wanted):
    picture("run/a.jpg"), write("run/labels/a.txt", rows)
    found = ycbb.load("run").to_pandas().fillna({"score": -1})
    assert tuple(found[["xtl", "ytl", "xbr", "ybr", "score"]].iloc[0]) == wanted


def test_each_yolo_dataset_in_a_folder_has_its_own_classes():
    for name in ("cat", "bus"):
        picture(f"all/{name}/images/{name}.jpg"), write(f"all/{name}/data.yaml", f"names: [{name}]")
        write(f"all/{name}/labels/{name}.txt", "0 .5 .5 .2 .4")
    assert rows_of(ycbb.load("all"), "video label") == [("bus", "bus"), ("cat", "cat")]
    write("run/labels/cat.txt", "0 .5 .5 .2 .4 .9")
    assert ycbb.score("all/cat", "run").box_accuracy == 1


@pytest.mark.parametrize("to", ["mot", "vatic", "cvat"])
def test_an_unlabelled_object_keeps_its_number(to):
    write("truth.json", layout({"v": {0: [("egg", [ELSEWHERE]), ("pan", [HERE])]}}))
    write("p.csv", "video,object,xtl,ytl,xbr,ybr\nv,1,10,20,110,120\n")
    succeeds("convert", "p.csv", "--to", to, "-o", "out")
    assert ycbb.score("truth.json", "out").per_class == {"pan": 1, "egg": 0}


def test_rotation_numbered_images_and_inverted_boxes_are_not_passed_over():
    turned = read(coco(["a.png"], bbox=[50, 45, 60, 10], attributes={"rotation": 90.0}))
    assert rows_of(turned) == [("pan", 0, 75, 20, 85, 80)]
    rows = "video,image,label,x1,y1,x2,y2\nv,v/0003.jpg,pan,9,1,5,5\nv,v/0004.jpg,pan,1,1,5,5\n"
    found = ycbb.convert(write("a.csv", rows), "b.csv")
    assert rows_of(found.dataset, "object frame") == [(0, 3), (0, 4)]
    assert "1 of 2 boxes" in found.warnings[0]
