"""A bundle through a stand-in for CVAT, whose server is too heavy for these tests.

`restore` reads the keys that CVAT's `engine/backup.py` reads, and `export` writes what its
`dataset_manager` writes of a job, a task or a project.
"""

import json
import re
import shutil
import zipfile
from pathlib import Path
from xml.etree.ElementTree import Element, SubElement, tostring

import pytest
from PIL import Image

import ycbb
from tests.builders import captions, rows_of, table, write
from tests.running import as_json, succeeds
from tests.video.clocks import time_shown_ms, write_clock

NAME = "-é 1"
STEPS = [(0, 4, "heat the pan"), (2, 5, "put oil & egg in the pan")]
MODEL = [(NAME, 0, "pan", k, 10 + k, 20, 110, 120) for k in (0, 1, 3)]
MODEL += [(NAME, 1, "egg", k, 300, 20, 400, 120) for k in range(3)]
COLUMNS = "video segment label frame xtl ytl xbr ybr"


@pytest.fixture(scope="module")
def bundle(tmp_path_factory):
    folder = tmp_path_factory.mktemp("cvat")
    write_clock(folder / f"videos/{NAME}.mp4", range(0, 5000, 250))
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("YCBB_HOME", str(folder / "cache"))
        ycbb.bundle_tasks(
            write(folder / "c.json", captions({NAME: STEPS})),
            folder / "videos",
            folder / "out",
            to="cvat",
            copies=2,
            start_from=write(folder / "m.csv", table(MODEL, COLUMNS.replace(" ", ","))),
        )
    return folder / "out"


def restore(path):
    archive, tasks = zipfile.ZipFile(path), []
    project = json.loads(archive.read("project.json"))
    assert project.pop("version") == "1.0"
    assert set(project) == {"name", "labels", "status", "bug_tracker"}
    labels = [label["name"] for label in project["labels"]]
    assert len(set(labels)) == len(labels)
    for folder in sorted({m[0] for n in archive.namelist() if (m := re.match(r"task_\d+/", n))}):
        task = json.loads(archive.read(f"{folder}task.json"))
        (job,), (annotations,) = task["jobs"], json.loads(archive.read(f"{folder}annotations.json"))
        files = sorted(name for name in archive.namelist() if name.startswith(f"{folder}data/"))
        assert (task["version"], job["status"], job["type"]) == ("1.0", "annotation", "annotation")
        assert len(task["name"]) <= 256
        assert len(task["bug_tracker"]) <= 2000
        assert {"image_quality", "chunk_type", "storage"} <= set(task["data"])
        assert "labels" in task
        assert job["stop_frame"] == task["data"]["stop_frame"] == len(files) - 1
        assert annotations["tags"] == annotations["shapes"] == []
        for track in annotations["tracks"]:
            frames = [shape["frame"] for shape in track["shapes"]]
            assert track["label"] in labels
            assert frames == sorted(set(frames))
            assert track["frame"] == frames[0] <= frames[-1] < len(files)
            assert all(each["attributes"] == [] for each in (track, *track["shapes"]))
        tasks.append(task | {"files": files, "tracks": annotations["tracks"]})
    return tasks


def add(parent, **texts):
    for tag, text in texts.items():
        SubElement(parent, tag).text = str(text)
    return parent


def export(tasks, scope, layout, assignee=None):
    root = add(Element("annotations"), version="1.1")
    whole, offset = SubElement(SubElement(root, "meta"), scope), 0
    if assignee:
        add(SubElement(whole, "assignee"), username=assignee)
    listing = SubElement(whole, "tasks") if scope == "project" else None
    for number, task in enumerate(tasks, start=31):
        meta, size = whole if listing is None else SubElement(listing, "task"), len(task["files"])
        add(meta, id=number, size=size, bugtracker=task["bug_tracker"], subset="default")
        add(meta, start_frame=0, stop_frame=size - 1, frame_filter="")
        add(meta, **{} if scope == "job" else {"name": task["name"]})
        owner = {} if listing is None else {"task_id": str(number)}
        images = [
            SubElement(root, "image", owner, id=str(offset + k), name=Path(name).name)
            for k, name in enumerate(task["files"] * (layout == "images"))
        ]
        for track in task["tracks"]:
            parent = None if images else SubElement(root, "track", owner, label=track["label"])
            for shape in track["shapes"]:
                box = dict(
                    zip(("xtl", "ytl", "xbr", "ybr"), map(str, shape["points"]), strict=True)
                )
                if not images:
                    box |= {"frame": str(offset + shape["frame"]), "keyframe": "1"}
                    SubElement(parent, "box", box, outside=str(int(shape["outside"])))
                elif not shape["outside"]:
                    SubElement(images[shape["frame"]], "box", box, label=track["label"])
        offset += size
    return tostring(root, "utf-8")


def save(name, content):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    with zipfile.ZipFile(name, "w") as archive:
        archive.writestr("annotations.xml", content)


def test_frames_are_the_benchmarks(bundle):
    task = next(each for each in restore(bundle / "batch1/copy2.zip") if "_01" in each["name"])
    assert task["name"] == f"{NAME}_01: put [oil] & [egg] in the [pan]"
    archive = zipfile.ZipFile(bundle / "batch1/copy2.zip")
    assert [time_shown_ms(archive.open(name)) for name in task["files"]] == [2500, 3500, 4500]
    assert Image.open(archive.open(task["files"][0])).size == (720, 405)


def test_a_gap_is_closed_so_that_no_box_is_carried_into_it(bundle):
    task = next(each for each in restore(bundle / "batch1/copy1.zip") if "_00" in each["name"])
    shapes = task["tracks"][0]["shapes"]
    assert [(s["frame"], s["outside"]) for s in shapes] == [(0, 0), (1, 0), (2, 1), (3, 0)]


@pytest.mark.parametrize("layout", ["video", "images"])
@pytest.mark.parametrize("scope", ["job", "task", "project"])
def test_any_export_says_what_it_is(bundle, scope, layout):
    for copy, assignee in ((1, "worker1"), (2, None)):
        tasks = restore(bundle / f"batch1/copy{copy}.zip")
        for k, own in enumerate([tasks] if scope == "project" else [[task] for task in tasks]):
            save(f"in/{scope}_{copy}{k}.zip", export(own, scope, layout, assignee))
    work = ycbb.load("in")
    rows = rows_of(work, f"outside worker batch {COLUMNS}")
    assert sorted(row[1:] for row in rows if not row[0]) == [
        (worker, "batch1", *row) for worker in ("batch1-copy2", "worker1") for row in MODEL
    ]
    segments = work.segments
    assert sorted(zip(segments.start_s, segments.end_s, segments.sentence, strict=True)) == STEPS
    assert (sorted(segments.frames), work.videos.size.tolist()) == ([3, 4], [[720, 405]])
    assert work.warnings == (
        "Tasks with no assignee are taken for one worker's in each copy: batch1-copy2.",
    )


def test_exports_go_straight_to_a_release(bundle):
    (gold,) = restore(bundle / "gold/copy1.zip")
    assert gold["tracks"] == []
    for copy in (1, 2):
        tasks = restore(bundle / f"batch1/copy{copy}.zip")
        for task in tasks:
            for shape in task["tracks"][0]["shapes"]:
                shape["points"][2] += 2 * copy
        save(f"in/{copy}.zip", export(tasks, "project", "video", f"worker{copy}"))
    gold["tracks"] = next(task["tracks"] for task in tasks if task["name"] == gold["name"])
    save("gold.zip", export([gold], "job", "video"))
    assert as_json("validate-worker", "in", "--gold", "gold.zip")["passed"]
    succeeds("merge", "in", "--gold", "gold.zip", "-o", "release.json")
    merged = ycbb.load("release.json").to_pandas().query("segment == 0 and not outside")
    assert list(merged.frame) == [0, 1, 3]
    assert merged.xbr.between(112, 114).all()


def test_workers_finds_the_starting_boxes_of_the_bundle_around_the_exports(bundle):
    for number in (1, 2, 3):
        tasks = restore(bundle / "batch1/copy1.zip")
        for shape in (shape for task in tasks for shape in task["tracks"][0]["shapes"]):
            shape["points"] = [side + (200 + 2 * number) * (number < 3) for side in shape["points"]]
        save(f"out/exports/{number}.zip", export(tasks, "project", "video", f"worker{number}"))
    assert "starting-boxes.json as --start-from" in str(
        as_json("workers", "out/exports")["warnings"]
    )
    shutil.copy(bundle / "starting-boxes.json", "out")
    workers = as_json("workers", "out/exports")["workers"]
    left = {each["worker"]: each["wrong_starting_boxes_left"] for each in workers}
    assert left == {"worker1": 0, "worker2": 0, "worker3": len(MODEL)}
