"""Label Studio's exports, as its editor would show them."""

import json
import math

import numpy as np
import pytest
from hypothesis import given, strategies as st

import ycbb
from tests.builders import HERE, HIDDEN, box, layout, read_json, rows_of, table, write
from tests.running import as_json, refusal, succeeds

CORNERS = "xtl ytl xbr ybr"


def key(frame, x=10, enabled=True, rate=24, **more):
    shape = {"x": x, "y": 20, "width": 30, "height": 40, "rotation": 0}
    return shape | {"frame": frame, "time": frame / rate, "enabled": enabled} | more


def track(*keys, label="pan", frames=6):
    value = {"framesCount": frames, "labels": [label], "sequence": list(keys)}
    return {"from_name": "box", "type": "videorectangle", "value": value}


def rectangle(label="pan", kind="rectanglelabels", id=None, **changed):
    value = {"x": 10, "y": 20, "width": 30, "height": 40} | ({kind: [label]} if label else {})
    size = {"original_width": 200, "original_height": 100}
    return {"id": id, "from_name": kind, "type": kind, **size, "value": value | changed}


def task(*results, at="/data/upload/3/0a1b2c3d-soup_02.mp4", id=1, **answer):
    annotation = {"id": id, "completed_by": 7, "result": list(results)} | answer
    return {"id": id, "data": {"video": at}, "annotations": [annotation]}


def loaded(*tasks, size="200x100", **options):
    return ycbb.load(write("export.json", list(tasks)), size=size, **options)


def test_a_box_glides_then_stops_and_then_stays_to_the_end():
    dataset = loaded(task(track(key(2, 10), key(4, 30, False), key(6, 50), frames=7)))
    assert dataset.segment_keys == [("soup", 2)]
    assert rows_of(dataset, "frame xtl generated") == [
        (1, 20, False),
        (2, 40, True),
        (3, 60, False),
        (5, 100, False),
        (6, 100, True),
    ]
    assert rows_of(dataset, CORNERS)[0] == (20, 20, 80, 60)
    assert (dataset.videos.fps[0], dataset.segments.frames[0]) == (24, 7)


@given(st.dictionaries(st.integers(1, 12), st.tuples(st.integers(0, 60), st.booleans())))
def test_each_frame_has_what_the_editor_shows(keys):
    shown = []
    for frame in range(1, 13):
        before = max((k for k in keys if k <= frame), default=None)
        after = min((k for k in keys if k > frame), default=None)
        if before == frame or (before and keys[before][1]):
            x = keys[before][0]
            x += (keys[after][0] - x) * (frame - before) / (after - before) if after else 0
            shown += [frame - 1, 2 * x]
    dataset = loaded(task(track(*(key(k, *rest) for k, rest in keys.items()), frames=12)))
    assert np.ravel(rows_of(dataset, "frame xtl")).tolist() == pytest.approx(shown, abs=1e-5)


def test_negative_sides_and_a_turn_about_the_first_corner():
    flipped, turned = key(1, 40, width=-30, enabled=False), key(1, 40, False, rotation=90)
    assert rows_of(loaded(task(track(flipped), track(turned))), CORNERS) == [
        (20, 20, 80, 60),
        (40, 20, 80, 80),
    ]


def test_a_turn_takes_the_shorter_way():
    dataset = loaded(task(track(key(1, rotation=-10), key(3, enabled=False, rotation=10))))
    assert rows_of(dataset, CORNERS)[1] == (20, 20, 80, 60)


def test_percentages_never_pass_for_pixels():
    path = write("export.json", [task(track(key(1, enabled=False)))])
    assert "--size or --manifest" in refusal("convert", path, "-o", "out.json")
    sizes = write("sizes.csv", "video,segment,width,height\nsoup,2,400,200\n")
    reference = write(
        "reference.json", layout({"soup": {2: [("pan", [box(40, 40, 160, 120)])]}}, (400, 200))
    )
    for option in ({"manifest": sizes}, {"reference": reference}, {"size": "400x200"}):
        assert rows_of(ycbb.load(path, **option), CORNERS) == [(40, 40, 160, 120)]
    assert as_json("score", path, "--reference", reference)["box_accuracy"] == 1


def test_frames_are_counted_at_the_rate_of_the_config():
    export = task(track(key(1, 0), key(49, 48), frames=48))
    assert rows_of(loaded(export, fps=24), "frame xtl") == [(0, 24), (1, 72)]
    with pytest.raises(ycbb.InputError, match=r"counted at 24 a second.*`fps=24`"):
        loaded(export, fps=30)


def test_workers_times_skips_and_predictions():
    when = {"lead_time": 12.5, "updated_at": "2025-03-01T10:00:05.123456Z"}
    export = task(track(key(1)), completed_by={"id": 7, "email": "worker1@example.org"}, **when)
    export["annotations"].append({"id": 2, "completed_by": 8, "was_cancelled": True, "result": []})
    export["predictions"] = [{"model_version": "owl", "result": [track(key(1)) | {"score": 0.5}]}]
    dataset = loaded(export)
    answers = dataset.answers
    assert list(answers.worker) == ["worker1@example.org", "8", "owl"]
    assert list(answers.status) == [None, "cancelled", "prediction"]
    assert (answers.work_time_s[0], answers.submitted_at[0][:19]) == (12.5, "2025-03-01T10:00:05")
    assert set(dataset.boxes.score[dataset.boxes.track == 1]) == {0.5}


def test_what_an_export_withholds_is_said():
    said = str(loaded(task(track(key(1))) | {"predictions": [4], "drafts": [9]}).warnings)
    assert "only the ids of 1 prediction" in said
    assert "1 unsubmitted draft" in said


def test_json_min_has_empty_answers_and_unanswered_tasks():
    facts = {"video": "a.mp4", "id": 1, "lead_time": 3}
    dataset = loaded(
        facts | {"box": [track(key(6))["value"]], "annotator": 7, "annotation_id": 1},
        facts | {"annotator": 8, "annotation_id": 2},
        {"video": "b.mp4", "id": 2, "annotator": None, "annotation_id": None, "lead_time": None},
    )
    assert dataset.segment_keys == [("a", 0), ("b", 0)]
    assert list(dataset.answers.worker) == ["7", "8"]
    assert rows_of(dataset, "worker frame xtl") == [("7", 5, 20)]


def test_stills_state_their_size_and_may_be_frames():
    polygon = rectangle("egg", "polygonlabels")
    polygon["value"] = {
        "points": [[5, 10], [150, 10], [150, 50], [5, 50]],
        "polygonlabels": ["egg"],
    }
    dataset = loaded(
        task(rectangle("pan (occluded)"), at="/data/local-files/?d=my%20set/cr%C3%A8me.jpg"),
        task(polygon, at="s3://bucket/soup_02_0003.jpg", id=2),
        size=None,
    )
    assert rows_of(dataset, f"video segment frame label occluded {CORNERS}") == [
        ("crème", 0, 0, "pan", True, 20, 20, 80, 60),
        ("soup", 2, 2, "egg", False, 10, 10, 200, 50),
    ]
    assert (dataset.answers.start_frame[1], dataset.answers.stop_frame[1]) == (2, 3)


def test_a_rectangle_and_its_label_are_one_box():
    pair = rectangle(None, "rectangle", "r1"), rectangle("pan", "labels", "r1")
    flat = {"image": "a.jpg", "annotator": 7, "annotation_id": 1, "lead_time": 1}
    flat |= {each["type"]: [each["value"]] for each in pair}
    for export in (task(*pair, at="a.jpg"), flat):
        assert rows_of(loaded(export), "label xtl") == [("pan", 20)]


def test_two_uploads_of_one_name_are_two_videos():
    tasks = [task(track(key(1)), at=f"/data/upload/1/{str(k) * 8}-a.mp4", id=k) for k in (1, 2)]
    assert len(loaded(*tasks).videos) == 2


def test_other_kinds_of_result_are_named():
    brush = {"from_name": "tag", "type": "brushlabels", "value": {"rle": [1]}}
    assert "1 brushlabels result" in str(loaded(task(rectangle(), brush)).warnings)
    with pytest.raises(ycbb.InputError, match="does not understand 1 brushlabels"):
        loaded(task(brush))


@pytest.mark.parametrize(
    ("bad", "message"),
    [
        (key(1, None), r"task 1, annotation 1, region 1 \$.sequence\[0\].x"),
        (key(1, math.inf), "region 1, keyframe 1: x must be a number"),
        (key(1.5), "frame must be a whole number"),
        (key(2e6), "frame must be a whole number from 0 to 1,000,000"),
    ],
)
def test_a_bad_keyframe_is_placed(bad, message):
    with pytest.raises(ycbb.InputError, match=message):
        loaded(task(track(bad)))


def test_a_few_keyframes_cannot_fill_the_memory():
    with pytest.raises(ycbb.InputError, match="the limit is 30,000,000"):
        loaded(task(*[track(key(1), frames=10**6)] * 31))


def test_the_later_of_two_exports_counts():
    write("in/b.json", [task(track(key(6, 10)), updated_at="2025-03-01T10:00:00Z")])
    write("in/a.json", [task(track(key(6, 20)), updated_at="2025-03-02T10:00:00Z")])
    dataset = ycbb.load("in", size="200x100")
    assert rows_of(dataset, "xtl") == [(40,)]
    assert "1 annotation that a later export repeats" in str(dataset.warnings)


def test_an_occluded_track_marks_the_namesake_under_it_or_fills_its_gap():
    left, right = track(key(1, 0), key(3, 0, False)), track(key(1, 60), key(3, 60, False))
    marks = [track(key(k, x, False), label="pan (occluded)") for k, x in ((2, 55), (5, 2))]
    assert rows_of(loaded(task(*marks, left, right)), "object label frame xtl occluded") == [
        *((0, "pan", k, 0, False) for k in range(3)),
        (0, "pan", 4, 4, True),
        *((1, "pan", k, 120, k == 1) for k in range(3)),
    ]


def test_two_objects_in_one_place_each_keep_their_mark():
    pair = (
        track(key(1), key(2, enabled=False)),
        track(key(2, enabled=False), label="pan (occluded)"),
    )
    assert list(loaded(task(*pair, *pair)).boxes.occluded) == [False, True, False, True]


FLAG = st.integers(0, 1)
DRAWN = st.dictionaries(st.integers(0, 5), st.tuples(st.integers(0, 50), FLAG), min_size=1)


@pytest.mark.slow
@given(st.lists(DRAWN, min_size=1, max_size=3))
def test_written_tasks_read_back(tracks):
    rows = [
        ("-a b", 120, n, "pan", k, 200 * n + x + 0.25, 7, 200 * n + x + 99, 80, occluded, 720, 405)
        for n, boxes in enumerate(tracks)
        for k, (x, occluded) in boxes.items()
    ]
    columns = "video segment object label frame xtl ytl xbr ybr occluded"
    given = ycbb.load(write("a.csv", table(rows, f"{columns} width height".replace(" ", ","))))
    ycbb.save(given, "tasks.json", to="label-studio")
    assert rows_of(ycbb.load("tasks.json"), columns) == rows_of(given, columns)


def test_writing_says_what_is_lost_and_needs_a_size():
    write("a.json", layout({"a": {0: [("pan", [HERE, HIDDEN])]}}))
    lost = as_json("convert", "a.json", "--to", "label-studio", "-o", "b.json")["lost"]
    assert lost == ["Label Studio cannot hold 1 box marked outside."]
    write("a.json", layout({"a": {0: [("pan", [HERE])]}}, None))
    assert "--size" in refusal("convert", "a.json", "--to", "label-studio", "-o", "c.json")


def stamped():
    write("a.json", layout({"a": {0: [("pan", [HERE] * 3)]}}))
    succeeds("convert", "a.json", "--to", "label-studio", "-o", "b.json")
    return read_json("b.json")[0]


def test_a_config_without_its_frame_rate_still_gives_the_right_frames():
    export = stamped()
    export["annotations"][0]["result"] = [track(key(1, 0), key(49, 48, False), frames=72)]
    dataset = loaded(export, size=None)
    assert rows_of(dataset, "frame xtl") == [(0, 86.4), (1, 259.2)]
    assert "Check the config's frameRate" in str(dataset.warnings)


def test_a_task_from_a_later_release_is_refused():
    text = json.dumps([stamped()]).replace('"version": 1', '"version": 2')
    assert "Upgrade ycbb" in refusal("check", write("c.json", text))


def test_the_real_files(shared):
    folder = shared / "real/label_studio"
    model = ycbb.load(folder / "opossum_predictions.json", size="1000x1000")
    results = read_json(folder / "opossum_predictions.json")[0]["result"]
    assert len(model.boxes) == sum(len(each["value"]["sequence"]) for each in results)
    assert (model.videos.fps[0], model.answers.status[0]) == (29.97, "prediction")
    edited = ycbb.load(folder / "editor_annotations.json", size="1000x1000")
    assert (edited.videos.fps[0], edited.segments.frames[0]) == (24, 1009)
    car = rows_of(edited, "label frame xtl")[:5]
    assert car[2] == ("Car", 2, pytest.approx(392.66667))
