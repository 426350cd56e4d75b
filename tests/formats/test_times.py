"""Times as people write them, and the reference's own clock."""

import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import ycbb
from tests.builders import read_csv, rows_of, write
from tests.running import DATA, as_json, refusal, run, succeeds

FIELDS = DATA / "cases/fields"


def moving(times, column="time_s", lefts=None):
    """A box that is somewhere else in each row."""
    lefts = np.arange(len(times)) * 100 if lefts is None else np.array(lefts) * 100
    corners = {"xtl": lefts, "ytl": 10, "xbr": lefts + 90, "ybr": 90}
    return pd.DataFrame({"video": "v", "label": "pan", column: times, **corners})


def figures(reference, predictions):
    score = ycbb.score(reference, predictions, tubes=True)
    return score.box_accuracy, score.tube_iou, score.temporal_iou


@pytest.mark.parametrize(
    ("case", "accuracy", "tube"),
    [("tube-late-boxes", 1, 1 / 3), ("reference-own-times", 1, 1), ("time-in-ms", 0, 0)],
)
def test_the_cases(case, accuracy, tube):
    given = FIELDS / case / "pred.csv", "--reference", FIELDS / case / "ref.csv"
    score = as_json("score", *given, "--tubes")
    assert (score["box_accuracy"], score["tube_iou"]) == (accuracy, pytest.approx(tube))
    assert "--fps" not in str(score["warnings"])


@pytest.mark.parametrize(
    ("name", "known"), [("gpt-5", 5.47), ("qwen3-vl-32b", 5.12), ("vidi2.5", 38.64)]
)
def test_the_real_runs_on_vue_stg(shared, name, known):
    folder = shared / "neighbours/vue_stg"
    score = ycbb.score(folder / "reference.csv", folder / f"{name}.csv", tubes=True)
    assert (100 * score.tube_iou, score.tube_objects) == (pytest.approx(known, abs=0.05), 1600)


def test_late_boxes_are_left_out_where_the_length_is_stated():
    reference = moving([0, 1], "frame").assign(frames=2)
    assert figures(reference, moving([0, 1, 2, 3], "frame")) == (1, 1, 1)


@pytest.mark.parametrize("stored", [None, "ref.csv", "ref.json", "ref.parquet"])
@pytest.mark.parametrize("step", [1, 2, 0.4, 1 / 30, 1 / 29.97])
def test_a_prediction_counts_at_the_nearest_stated_time(step, stored):
    times = (7 + step * np.arange(8)).round(3)
    reference = moving(times)
    if stored:
        ycbb.save(ycbb.Dataset.from_pandas(reference), stored)
    jitter = np.random.default_rng(0).uniform(-0.45, 0.45, 8) * step
    assert figures(stored or reference, moving(times + jitter)) == (1, 1, 1)
    beyond = [times[0] - 0.6 * step, *times, times[-1] + 0.6 * step]
    predictions = moving(beyond, lefts=[0, *range(8), 7])
    assert figures(stored or reference, predictions) == pytest.approx((1, 0.8, 0.8))


def test_uneven_times_lose_no_box_and_answer_themselves():
    times = [0.1, 0.35, 0.95, 1.7, 2.05, 3.9]
    assert len(ycbb.Dataset.from_pandas(moving(times)).boxes) == 6
    assert figures(moving(times), moving(np.add(times, 0.1))) == (1, 1, 1)


def test_times_beside_frames_are_a_clock_too():
    reference = moving([0, 30, 60], "frame").assign(time_s=[0, 1, 2])
    assert figures(reference, moving([0.3, 0.9, 2.4])) == (1, 1, 1)
    assert figures(moving([0, 1, 2]), reference) == (1, 1, 1)


def test_queries_give_the_stated_times():
    reference = moving([3.0, 4.0]).assign(start_s=3.0, end_s=5.0)
    assert ycbb.Scorer(reference).queries().time_s.tolist() == [3, 4]


@pytest.mark.parametrize(
    ("column", "times"),
    [
        ("time_ms", [64500, 65500]),
        ("Timestamp (ms)", [64500, 65500]),
        ("time_s", ["1:04.5", "65.5"]),
        ("time", ["00:01:04.500", "00:01:05,5"]),
        ("time", ["64.5s", "65500 ms"]),
        ("t", [64.5, 65.5]),
        ("seconds", [64.5, 65.5]),
        ("timestamp", pd.to_timedelta([64.5, 65.5], "s")),
    ],
)
def test_spellings_of_time(column, times):
    moving(times, column).to_csv("t.csv", index=False)
    for given in ("t.csv", moving(times, column)):
        assert rows_of(ycbb.load(given), "frame") == [(64,), (65,)]


@pytest.mark.parametrize(
    "content",
    [
        "video,start,end,sentence\nv,1:05,00:01:10.5,boil\n",
        "video,start_ms,end_ms,sentence\nv,65000,70500,boil\n",
        {"v": {"timestamps": [["1:05", 70.5]], "sentences": ["boil"]}},
    ],
)
def test_spellings_of_time_in_captions(content):
    segments = ycbb.load(write("captions.txt", content)).segments
    assert (segments.start_s[0], segments.end_s[0]) == (65, 70.5)


@pytest.mark.parametrize(
    ("column", "values", "meant"),
    [
        ("time", [0, 1000, 2000], "time_ms"),
        ("time_us_div_1000", [0, 1000, 2000], "time_ms"),
        ("n", [0, 1, 2], "frame"),
        ("picture", [0, 1, 2], "frame"),
    ],
)
def test_a_column_that_may_place_the_rows_is_named_and_the_advice_helps(column, values, meant):
    moving([0, 1, 2]).to_csv("ref.csv", index=False)
    moving(values, column).to_csv("p.csv", index=False)
    error = refusal("score", "p.csv", "--reference", "ref.csv")
    assert repr(column) in error and meant in error
    assert figures("ref.csv", moving(values, meant)) == (1, 1, 1)


def test_a_column_that_parts_videos_is_named():
    rows = pd.concat(moving([0, 1], "frame").assign(scene=scene) for scene in "abc")
    rows.drop(columns="video").to_csv("p.csv", index=False)
    assert "'scene'" in refusal("convert", "p.csv", "-o", "out.csv")


def test_a_crowd_in_a_still_image_is_no_mistake():
    rows = moving([1, 2, 3, 4], "id").rename(columns={"video": "image"}).assign(time=0.25)
    assert len(ycbb.Dataset.from_pandas(rows).tracks) == 4


def test_each_label_studio_task_is_read_at_its_own_rate():
    export = FIELDS / "label-studio-mixed-rates/export.json"
    assert "--fps 10" in refusal("convert", export, "--size", "100x100", "--fps", 5, "-o", "a.csv")
    succeeds("convert", export, "--size", "100x100", "--fps", 10, "-o", "a.csv")
    assert len(read_csv("a.csv")) == 8


@pytest.mark.parametrize(("fps", "told"), [(0.5, 1), (0.4, 1.2), (0.25, 1)])
def test_label_studio_is_never_told_a_rate_under_one(fps, told):
    rows = moving([0, 1, 3], "frame").assign(fps=fps, width=500, height=100)
    rows.to_csv("slow.csv", index=False)
    result = run("convert", "slow.csv", "--to", "label-studio", "-o", "tasks.json")
    assert (f'frameRate="{told}"' in result.err) == (told != 1)
    (task,) = json.loads(Path("tasks.json").read_text())
    key = task["annotations"][0]["result"][0]["value"]["sequence"][0]
    assert key["frame"] / key["time"] == pytest.approx(told)
    assert rows_of(ycbb.load("tasks.json")) == rows_of(ycbb.load("slow.csv"))


def test_the_label_files_of_a_video():
    shutil.copytree(FIELDS / "yolo-predict-video", "case")
    assert as_json("score", "case/predict", "--reference", "case/ref.csv")["box_accuracy"] == 1
    alone = ycbb.load("case/predict", size="100x100")
    assert "frames or stills" in [each.kind for each in alone.messages]
    write("case/predict/soup.avi", b"")
    assert rows_of(ycbb.load("case/predict", size="100x100"), "frame") == [(0,), (1,), (2,)]


@pytest.mark.parametrize(("step", "fps"), [(1, 10), (2, 30), (0.5, 30)])
@pytest.mark.parametrize("is_stated", [True, False])
def test_numbered_frames_meet_the_references_times(step, fps, is_stated):
    reference = moving(step * np.arange(6))
    frames = np.arange(int(5 * step * fps) + 1)
    predictions = moving(frames, "frame", lefts=frames / fps / step)
    if is_stated:
        score = ycbb.score(reference, predictions.assign(fps=fps), tubes=True)
    else:
        score = ycbb.score(reference, predictions, fps=fps, tubes=True)
    assert score.tube_iou == pytest.approx(1)


def test_each_video_and_object_has_its_own_step():
    def table(late):
        pan = moving(np.arange(12) + late)
        lid = moving(np.arange(12) + 0.5 - late).assign(label="lid")
        slow = moving(np.arange(0, 20, 4) + 4 * late).assign(video="slow")
        return pd.concat([pan, lid, slow])

    assert figures(table(0), table(0.4)) == (1, 1, 1)


def test_videos_at_two_rates_lose_no_row():
    rows = pd.concat(moving(np.arange(60) / fps).assign(video=f"v{fps}") for fps in (25, 30))
    dataset = ycbb.Dataset.from_pandas(rows)
    assert (len(dataset.boxes), dataset.videos.fps.tolist()) == (120, [25, 30])


@pytest.mark.parametrize("states_starts", [True, False])
def test_a_time_finds_its_segment_on_the_references_clock(states_starts):
    reference = moving([10, 11, 12, 30, 31, 32]).assign(segment=[0, 0, 0, 1, 1, 1])
    if states_starts:
        reference = reference.assign(start_s=[10] * 3 + [30] * 3, end_s=[13] * 3 + [33] * 3)
    assert figures(reference, moving(reference.time_s - 0.2)) == (1, 1, 1)


def test_captions_tell_where_a_timed_references_segments_start():
    reference = moving([100, 101, 102]).assign(segment=0)
    captions = write("captions.csv", "video,segment,start,end,sentence\nv,0,100,103,boil\n")
    assert ycbb.score(reference, reference, captions=captions).box_accuracy == 1
    assert rows_of(ycbb.load(reference, captions=captions), "frame") == [(0,), (1,), (2,)]


def test_frames_from_zero_beside_later_times_tell_the_start():
    reference = moving([0, 1, 2, 3], "frame").assign(time_s=[10, 11, 12, 13])
    assert figures(reference, moving([10.2, 11, 12, 13])) == (1, 1, 1)


def test_a_timed_reference_gives_queries_and_takes_a_submission():
    reference = moving([2, 3, 4]).assign(width=400, height=100, segment=0)
    assert ycbb.Scorer(reference).queries().time_s.tolist() == [0, 1, 2, 3, 4]
    reference.to_csv("ref.csv", index=False)
    succeeds("submit", "ref.csv", "--reference", "ref.csv", "--fill", "-o", "submission.zip")
    assert ycbb.score("ref.csv", "submission.zip").box_accuracy == 1


@pytest.mark.parametrize("factor", [1000, 1 / 1000, 60, 1 / 86400])
def test_times_in_another_unit_are_a_stop(factor):
    reference = moving(np.arange(5.0, 15))
    predictions = moving(reference.time_s * factor)
    with pytest.raises(ycbb.InputError, match="would meet them"):
        ycbb.score(reference, predictions)
    assert ycbb.score(reference, predictions, as_given=True).box_accuracy == 0
    assert ycbb.score(reference, moving(reference.time_s + 40)).box_accuracy == 0


@pytest.mark.parametrize("column", ["video_time", "time_us", "pts", "start", "frame_time"])
def test_a_time_is_not_ignored_with_one_row_for_each_video(column):
    with pytest.raises(ycbb.InputError, match=column):
        ycbb.load(moving([3, 9], column).assign(video=["a", "b"]))


def test_two_models_in_one_table_are_not_mixed():
    rows = pd.concat(moving([0, 1, 2], "frame").assign(model=name) for name in "ab")
    with pytest.raises(ycbb.InputError, match="'model'"):
        ycbb.score(moving([0, 1, 2], "frame"), rows)


def test_a_detectors_ranks_place_nothing():
    rows = moving([0, 1, 2] * 2, "rank").assign(video=list("aaabbb"), score=0.5)
    assert len(ycbb.load(rows).boxes) == 6


@pytest.mark.parametrize("moment", ['"time_ms": 65500', '"time": "00:01:05.5"', '"t": "65500 ms"'])
def test_spellings_of_time_in_a_reply(moment):
    reply = f'[{{{moment}, "bbox_2d": [1, 2, 30, 40]}}]'
    assert rows_of(ycbb.load([{"video": "v", "label": "pan", "reply": reply}]), "frame") == [(65,)]
