"""Mistakes that once gave a wrong score, made from the real validation boxes."""

import re

import numpy as np
import pandas as pd
import pytest

import ycbb
from benchmarks import diagnosis
from tests.builders import HERE, box, layout, read_json, table, write
from tests.running import as_json, refusal, succeeds
from ycbb.core.geometry import CORNERS, to_xywh

pytestmark = pytest.mark.filterwarnings("ignore::ycbb.ResultWarning")


@pytest.fixture(scope="module")
def scorer(validation):
    return ycbb.Scorer(validation)


@pytest.fixture(scope="module")
def honest(validation):
    return diagnosis.predicting(validation, diagnosis.model(validation, 1, 0.2))


@pytest.fixture(scope="module")
def truth(scorer, honest):
    return scorer.score(honest).box_accuracy


@pytest.fixture(scope="module")
def reshaped(validation, honest):
    return diagnosis.mistakes_of_shape(honest, diagnosis.box_sizes(validation))


def stop(scorer, predictions, **options):
    message = diagnosis.stop_at(scorer, predictions, **options)
    assert message, "it was scored"
    return message


def test_xywh_is_stopped_wherever_a_number_would_follow(validation, scorer, honest):
    wrong = honest.replace(boxes=honest.boxes.replace(xyxy=to_xywh(honest.boxes.xyxy)))
    metric = ycbb.Metric(scorer)
    metric.update(np.arange(len(wrong.boxes)), wrong.boxes.xyxy)
    calls = (
        lambda: scorer.score(wrong),
        lambda: scorer.compare(wrong, honest),
        lambda: scorer.table({"A": wrong}),
        lambda: scorer.score_boxes(wrong.boxes.xyxy),
        lambda: ycbb.submit(wrong, "a.zip", reference=validation),
        metric.compute,
    )
    for call in calls:
        with pytest.raises(ycbb.InputError) as raised:
            call()
        named = raised.value.message.options
        assert [(each.name, each.value) for each in named] == [
            ("coordinates", "xywh"),
            ("as_given", True),
        ]
    by_array = scorer.score_boxes(wrong.boxes.xyxy, coordinates="xywh")
    assert by_array.box_accuracy == scorer.score(wrong, coordinates="xywh").box_accuracy > 0.6
    assert scorer.score(wrong, as_given=True).box_accuracy < 0.3


@pytest.mark.slow
@pytest.mark.parametrize(
    ("mistake", "option"),
    [
        ("1280 wide", "1280-wide"),
        ("letterboxed to 640", "640-letterbox"),
        ("a centre crop of 224", "224-crop"),
        ("fractions of a padded square", "1-wide"),
    ],
)
def test_advice_mends_every_frame_shape(scorer, reshaped, truth, mistake, option):
    advised = stop(scorer, reshaped[mistake]).options[0].value
    assert advised == option
    found = scorer.score(reshaped[mistake], coordinates=option).box_accuracy
    assert found == pytest.approx(truth, abs=1e-4)


def test_a_size_that_suits_most_videos_is_still_stopped(scorer, reshaped):
    message = stop(scorer, reshaped["1280 wide"], coordinates="1280x720")
    assert message.options[0].value == "1280-wide"


def test_each_video_at_its_own_width_needs_its_size(validation, scorer, reshaped, truth):
    wrong = reshaped["each video's own width"]
    for told in (None, "1280x720", "1280-wide"):
        message = stop(scorer, wrong, coordinates=told)
        assert message.options[0].value == "native" and "width and height" in str(message)
    factor = np.array([640, 854, 1280, 1920])[np.arange(len(wrong.videos)) % 4] / 720
    width, height = (validation.videos.size * factor[:, None]).T
    sized = wrong.replace(videos=wrong.videos.replace(width=width, height=height))
    assert scorer.score(sized).box_accuracy == pytest.approx(truth, abs=1e-4)


@pytest.mark.parametrize(
    "mistake", ["a padded square taken for the picture", "1100 wide", "480 high"]
)
def test_no_value_is_advised_that_would_leave_boxes_wrong(scorer, reshaped, truth, mistake):
    assert diagnosis.verdict_on(scorer, reshaped[mistake], truth) == diagnosis.STOPPED


@pytest.mark.slow
def test_other_ids_and_frames_are_stopped_with_their_cause(scorer, honest):
    causes = {
        "segments from 1": "segments count from 1",
        "frames from the video's start": "from the start of the video",
        "two frames a second": "about 2 frames",
        "each second's middle frame of 30": "about 30 frames",
        "segments numbered without gaps": "skips some numbers",
        "sixteen frames to a segment": "spread over each segment",
        "file names for ids": "spelt otherwise",
    }
    for name, rows in diagnosis.mistakes_of_place(honest).items():
        assert causes[name] in str(stop(scorer, rows))


def test_boxes_that_come_a_frame_early_are_stopped(scorer, honest):
    early = diagnosis.mistakes(honest)["--frame-offset 1"]
    assert diagnosis.advice(stop(scorer, early)) == "--frame-offset 1"


def test_coco_results_with_their_own_image_ids_are_stopped(validation, honest):
    part = validation.select(segments=validation.segments.video < 60)
    ycbb.save(part, "reference.json")
    ycbb.save(honest.select(segments=honest.segments.video < 60), "p.json")
    ycbb.convert("p.json", "results.json", to="coco-results", reference="reference.json")
    assert ycbb.score(part, "results.json").box_accuracy > 0.6
    results = read_json("results.json")
    last = max(each["image_id"] for each in results)
    write("own.json", [each | {"image_id": last + 1 - each["image_id"]} for each in results])
    assert "do not fit this reference" in refusal(
        "score", "own.json", "--reference", "reference.json"
    )


def test_swapped_arguments_are_stopped(validation, honest):
    sized = honest.replace(videos=validation.videos)
    for predictions in (honest, sized, sized.to_pandas()):
        with pytest.raises(ycbb.InputError, match="swapped"):
            ycbb.score(predictions, validation)


@pytest.mark.slow
def test_a_sorted_table_of_queries_is_put_back_in_order(scorer, honest, truth):
    rows = scorer.queries()
    rows[list(CORNERS)] = honest.boxes.xyxy
    rows = rows.sort_values(["label", "frame"])
    for table_ in (rows, rows[list(CORNERS)], rows[list(CORNERS)[::-1]]):
        assert scorer.score_boxes(table_).box_accuracy == truth
    with pytest.raises(ycbb.InputError, match="index"):
        scorer.score_boxes(rows[list(CORNERS)].set_index(rows["video"]))


@pytest.mark.parametrize("protocol", ["standard", "nafae", "pointing"])
def test_the_metric_survives_an_untrained_network(validation, protocol):
    metric, slots = ycbb.Metric(validation, protocol=protocol), len(validation.boxes)
    assert metric.compute().coverage == 0
    metric.update(np.arange(slots), np.random.default_rng(0).normal(0, 0.3, (slots, 4)))
    score = metric.compute()
    assert score.box_accuracy < 0.05 and "normalised" not in str(score.warnings)


def answered(reference, honest, size):
    asked = ycbb.queries(reference, sample=size).to_pandas()
    keys = ["video", "segment", "object", "frame"]
    asked = asked.drop(columns=list(CORNERS), errors="ignore")
    return asked.merge(honest.to_pandas()[[*keys, *CORNERS]], on=keys)


def test_an_unfinished_extension_leaves_the_finished_samples_score(validation, scorer, honest):
    small, large = answered(validation, honest, 500), answered(validation, honest, 2500)
    keys = ["video", "segment", "object", "frame"]
    new = large[~large.set_index(keys).index.isin(small.set_index(keys).index)]
    finished, begun = scorer.score(small), scorer.score(pd.concat([small, new[:12]]))
    assert (begun.box_accuracy, begun.signature) == (finished.box_accuracy, finished.signature)
    assert "unfinished" in [each.kind for each in begun.messages]
    assert scorer.score(pd.concat([small, new])).signature == scorer.score(large).signature


def test_missing_videos_are_skipped_only_on_request(validation, scorer, honest):
    is_kept = honest.segments.video % 10 > 0
    some = honest.select(segments=is_kept)
    plain, skipping = scorer.score(some), scorer.score(some, skip_missing_videos=True)
    alone = ycbb.score(validation.select(segments=is_kept), some)
    assert plain.box_accuracy < skipping.box_accuracy == alone.box_accuracy
    assert "|skipped-videos:46|" in skipping.signature
    assert "yardsticks" in plain.analysis and "yardsticks" not in skipping.analysis


def test_a_sample_whose_videos_were_not_all_asked_is_no_estimate():
    write("r.json", layout({f"v{k}": {0: [("pan", [HERE] * 3)]} for k in range(8)}))
    asked = ycbb.queries("r.json", sample=20).to_pandas()[["video", "frame", "label", "sample"]]
    asked = asked.assign(segment=0, reply="[10, 20, 110, 120]")
    asked.to_json("all.jsonl", orient="records", lines=True)
    asked[asked.video != "v3"].to_json("some.jsonl", orient="records", lines=True)
    assert "estimate" in succeeds("score", "all.jsonl", "--reference", "r.json")
    for command in (("score",), ("score", "--skip-missing-videos"), ("table",)):
        assert "estimate" not in succeeds(*command, "some.jsonl", "--reference", "r.json")
    assert ycbb.score("r.json", "some.jsonl", skip_missing_videos=True).box_accuracy == 1


def test_runs_that_differ_widely_earn_no_star(validation, scorer):
    def runs(*shares):
        models = (
            diagnosis.model(validation, share, 0.05, seed) for seed, share in enumerate(shares)
        )
        return [diagnosis.predicting(validation, each) for each in models]

    methods = {"a": runs(0.54, 0.63, 0.72), "b": runs(0.52, 0.59, 0.66), "c": runs(0.1, 0.11, 0.1)}
    best, near, far = scorer.table(methods, resamples=1000).methods
    assert -0.06 < near.gap < -0.02 and near.p_value_alone > 0.3
    assert (near.is_significant, far.is_significant) == (False, True)
    # Student's t for two degrees of freedom is 4.303.
    by_runs = 4.303 * best.score.std / 3**0.5
    assert (best.interval.high - best.interval.low) / 2 == pytest.approx(by_runs, rel=0.02)


def test_native_coordinates_take_each_videos_size():
    from PIL import Image

    write("r.json", layout({name: {0: [("pan", [box(90, 45, 360, 225)])]} for name in "ab"}))
    write("videos/readme.txt", "")
    Image.new("RGB", (1440, 810)).save("videos/a.jpg")
    rows = [("a", "pan", 180, 90, 720, 450), ("b", "pan", 40, 20, 160, 100)]
    write("p.csv", table(rows, "video,label,xtl,ytl,xbr,ybr"))
    command = "score", "p.csv", "--reference", "r.json", "--videos", "videos"
    assert "Give --coordinates native with it" in refusal(*command)
    assert "video b: the frame size is unknown" in refusal(*command, "--coordinates", "native")
    Image.new("RGB", (320, 180)).save("videos/b.jpg")
    assert as_json(*command, "--coordinates", "native")["box_accuracy"] == 1


def test_every_cost_and_curve_is_in_the_benchmarks_own_figure():
    labels = ["the red pan"] * 6 + ["a blue cup", "one green bowl", "the top lid", "a wide dish"]
    write("r.json", layout({f"v{k}": {0: [(each, [HERE])]} for k, each in enumerate(labels)}))
    hit, miss = (10, 20, 110, 120), (400, 200, 500, 300)
    for name, first, rest in (("often", hit, miss), ("rare", miss, hit)):
        rows = [(f"v{k}", each, *(first if k < 6 else rest)) for k, each in enumerate(labels)]
        write(f"{name}.csv", table(rows, "video,label,xtl,ytl,xbr,ybr"))
    score = ycbb.score("r.json", "often.csv", misses=True)
    assert (score.micro_box_accuracy, score.box_accuracy) == (0.6, 0.2)
    assert sum(kind["cost"] for kind in score.analysis["misses"]) == pytest.approx(0.4)
    assert score.analysis["by_iou"]["0.5"] == 0.6

    board = ycbb.Leaderboard("board")
    board.init("r.json")
    for name in ("rare", "often"):
        ycbb.submit(f"{name}.csv", f"{name}.zip", reference="r.json")
        board.add(f"{name}.zip")
    moved = read_json("r.json")
    moved["database"]["v0"]["segments"]["0"]["objects"][0]["boxes"] = [box(11, 20, 110, 120)]
    rescored = board.rescore(write("moved.json", moved))
    assert [(row["name"], row["score"]) for row in rescored.entries] == [
        ("often", 0.6),
        ("rare", 0.4),
    ]
    assert "micro box accuracy" in rescored.to_text()


@pytest.mark.parametrize(
    ("mistake", "cause"),
    [
        ("500 wide", "roughly made for frames (499|50[01]) wide"),
        ("672 wide", "roughly made for frames 67"),
        ("720x480", "roughly made for a 7[12]. x 4[78]. frame"),
        ("720x405 for every video", "made for a 720 x 405 frame"),
        ("width and height exchanged", "exchanged"),
        ("from -1 to 1", "no setting for"),
        ("a quarter of the videos as xywh", "some videos"),
    ],
)
def test_unusual_coordinates_are_stopped_with_their_cause(scorer, reshaped, mistake, cause):
    assert re.search(cause, str(stop(scorer, reshaped[mistake])))


def test_one_shard_in_fractions_is_not_packed(validation, reshaped):
    with pytest.raises(ycbb.InputError, match="videos are fractions"):
        ycbb.submit(reshaped["a quarter of the videos in fractions"], "a.zip", reference=validation)


def test_a_wrong_setting_is_not_written_into_a_file(validation, reshaped):
    with pytest.raises(ycbb.InputError, match="1280-wide"):
        ycbb.convert(reshaped["1280 wide"], "a.csv", reference=validation, coordinates="1280x720")


def test_pointing_notices_other_frames_in_boxes_and_in_points(validation, reshaped):
    pointing, wide = ycbb.Scorer(validation, protocol="pointing"), reshaped["1280 wide"]
    assert stop(pointing, wide).options[0].value == "1280-wide"
    centres = np.tile(wide.boxes.xyxy[:, :2] + wide.boxes.xyxy[:, 2:], 2) / 2
    assert "1280" in str(stop(pointing, wide.replace(boxes=wide.boxes.replace(xyxy=centres))))


def test_a_detector_is_diagnosed_by_its_best_boxes(validation, honest):
    rows = honest.to_pandas()[["video", "segment", "label", "frame", *CORNERS]]
    decoys = rows.assign(xtl=0, ytl=0, xbr=9, ybr=9, score=0.2)
    found = rows.assign(xbr=rows.xbr - rows.xtl, ybr=rows.ybr - rows.ytl, score=0.9)
    nafae = ycbb.Scorer(validation, protocol="nafae")
    assert stop(nafae, pd.concat([decoys, found])).options[0].value == "xywh"
