"""A perfect answer scores 1 however a model writes it, or a warning says what would make it so."""

import json

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, strategies as st

import ycbb
from tests.builders import ELSEWHERE, HERE, HIDDEN, captions, layout, table, write
from tests.running import DATA, as_json, refusal, succeeds

CASES = DATA / "cases" / "predictions"
REFERENCE = CASES / "ref.json"
PAN, EGG, WRONG = (10, 20, 110, 120), (400, 200, 500, 300), (600, 0, 700, 50)
COLUMNS = "video,label,frame,xtl,ytl,xbr,ybr"


def scored(name, *options):
    return as_json("score", CASES / name, "--reference", REFERENCE, *options)


def against(objects, rows, columns=COLUMNS, **options):
    reference = write("reference.json", layout({"a": {0: objects}}))
    return ycbb.score(reference, write("p.csv", table(rows, columns)), **options)


@pytest.mark.parametrize("name", ["native_size.csv", "time.csv", "phrase.csv", "ranks"])
def test_a_stated_fact_is_used(name):
    result = scored(name)
    assert result["box_accuracy"] == 1
    assert result["signature"] == scored("ref.json")["signature"]
    expected = {
        "native_size.csv": "official script would print 0.0",
        "phrase.csv": "'the pan' as pan",
    }
    assert [expected[name] in each for each in result["warnings"]] == [True] * (name in expected)


@pytest.mark.parametrize(
    ("name", "option", "signed"),
    [
        ("fps30.csv", "--fps 30", "fps:30"),
        ("bbox2d.jsonl", "--coordinates 0-1000", "coordinates:0-1000"),
    ],
)
def test_a_mistake_is_a_stop_whose_advice_mends_it(name, option, signed):
    stop = refusal("score", CASES / name, "--reference", REFERENCE, "-o", "score.json")
    assert f"Give {option}." in stop and "%" not in stop
    before, after = scored(name, "--as-given"), scored(name, *option.split())
    assert (before["box_accuracy"], after["box_accuracy"], after["warnings"]) == (0, 1, [])
    assert after["signature"] == before["signature"].replace("|ycbb", f"|{signed}|ycbb")

    both = "compare", CASES / name, CASES / name, "--reference", REFERENCE
    assert option.replace(" ", " A=") in refusal(*both)
    own = "--as-given-for", "A", *option.replace(" ", " B=").split()
    assert as_json(*both, *own)["difference"] == 1
    packing = "submit", CASES / name, "--reference", REFERENCE, "--allow-missing", "-o", "b.zip"
    succeeds(*packing, *option.split())
    assert ycbb.score(REFERENCE, "b.zip", protocol="official").box_accuracy == 1


def test_keyframes_are_scored_by_the_rules_with_a_warning():
    before, after = scored("keyframes.csv"), scored("keyframes.csv", "--fill")
    assert before["box_accuracy"] == pytest.approx(2 / 3)
    assert "With --fill, box accuracy would be 100.00%" in str(before["warnings"])
    assert (after["box_accuracy"], after["warnings"]) == (1, [])
    assert after["signature"] == before["signature"].replace("|ycbb", "|fill:linear|ycbb")
    packing = "submit", CASES / "keyframes.csv", "--reference", REFERENCE, "--allow-missing"
    assert "--fill" in str(as_json(*packing, "-o", "a.zip")["warnings"])


def test_scores_say_which_box_a_detector_means():
    plain = scored("scored.csv")
    assert plain == scored("scored.csv", "--top-score")
    assert (plain["box_accuracy"], plain["warnings"]) == (1, [])
    assert "|top-score:yes|" in plain["signature"]
    succeeds("submit", CASES / "scored.csv", "--reference", REFERENCE, "-o", "a.zip")
    assert ycbb.score(REFERENCE, "a.zip", protocol="official").box_accuracy == 1


def test_ap_convert_and_nafae_still_use_every_box():
    rows = [("a", "pan", 0, *WRONG, 0.9), ("a", "pan", 0, *PAN, 0.5)]
    arguments = [("pan", [HERE])], rows, f"{COLUMNS},score"
    plain, told = against(*arguments, ap=True), against(*arguments, ap=True, top_score=True)
    assert (plain.box_accuracy, plain.analysis["average_precision"]["ap50"]) == (0, 0.5)
    assert told.analysis["average_precision"]["ap50"] == 0
    assert against(*arguments, protocol="nafae").per_class["pan"] == 1
    assert len(ycbb.convert("p.csv", "out.csv", reference=REFERENCE).dataset.boxes) == 2


def test_a_blind_grid_is_called_not_comparable():
    result = scored("grid.csv", "--protocol", "nafae")
    assert result["micro_box_accuracy"] == 1
    assert "up to 36" in result["warnings"][0]
    assert "not comparable" in result["warnings"][0]


def test_the_official_protocol_must_be_told_of_a_stated_size():
    command = "score", CASES / "native_size.csv", "--reference", REFERENCE, "--protocol", "official"
    assert "Give --coordinates native." in refusal(*command)
    assert as_json(*command, "--coordinates", "native")["box_accuracy"] == 1
    assert as_json(*command, "--as-given")["box_accuracy"] == 0


def test_a_leaderboard_uses_a_stated_size_unless_it_follows_the_official_script():
    write("in/ref/reference_yc2_bb.json", layout({"a": {0: [("pan", [HERE])]}}))
    doubled = HERE | {"xtl": 20, "ytl": 40, "xbr": 220, "ybr": 240}
    write("in/res/submission_yc2_bb.json", layout({"a": {0: [("pan", [doubled])]}}, (1440, 810)))
    assert as_json("leaderboard", "run", "in", "out")["box_accuracy"] == 1
    official = "leaderboard", "run", "in", "out", "--protocol", "official"
    assert "another frame size" in refusal(*official)
    assert as_json(*official, "--as-given")["box_accuracy"] == 0


def test_a_size_that_is_stated_in_error_can_be_overruled():
    rows, columns = [("a", "pan", 0, *EGG, 1280, 720)], f"{COLUMNS},width,height"
    with pytest.raises(ycbb.InputError, match='`coordinates="pixels"`'):
        against([("pan", [ELSEWHERE])], rows, columns)
    result = against([("pan", [ELSEWHERE])], rows, columns, coordinates="pixels")
    assert (result.box_accuracy, "coordinates:pixels" in result.signature) == (1, True)


def test_a_boxs_own_sides_are_no_frame_size():
    rows = [("a", "pan", 0, *PAN, 100, 100)]
    assert against([("pan", [HERE])], rows, f"{COLUMNS},width,height").box_accuracy == 1


def test_predict_states_its_frame_size():
    succeeds("predict", REFERENCE, "--model", "fixed-box", "-o", "p.json")
    assert ycbb.load("p.json").videos.size.tolist() == [[720, 405]]


def test_sized_predictions_are_still_no_reference():
    write("truth.json", layout({"a": {0: [("pan", [HERE, HIDDEN])]}}))
    write("model.json", layout({"a": {0: [("pan", [HERE | {"score": 0.5}] * 2)]}}))
    assert "swapped" in refusal("score", "truth.json", "--reference", "model.json")


def test_phrases_that_vary_by_frame_are_one_object_and_the_bare_word_comes_first():
    rows = [
        ("a", "A frying pan.", 0, *PAN),
        ("a", "the pans", 1, *PAN),
        ("a", "pan lid", 2, *WRONG),
        ("a", "pan", 2, *PAN),
    ]
    assert against([("pan", [HERE] * 3)], rows).box_accuracy == 1


def test_a_phrase_with_two_classes_is_not_guessed():
    result = against([("pan", [HERE])], [("a", "oil in the pan", 0, *PAN)])
    assert result.box_accuracy == 0
    assert "'oil in the pan'" in str(result.warnings)


def test_top_scores_go_to_repeated_words_in_their_order():
    boxes = (WRONG, 0.1), (PAN, 0.6), (WRONG, 0.5), (EGG, 0.9)
    rows = [("a", "pan", 0, *box, score) for box, score in boxes]
    objects = [("pan", [HERE]), ("pan", [ELSEWHERE])]
    assert against(objects, rows, f"{COLUMNS},score", top_score=True).box_accuracy == 1


def test_top_scores_among_rows_for_one_numbered_object():
    rows = [("a", "pan", 0, *box, score, 1) for box, score in ((WRONG, 0.1), (EGG, 0.9))]
    arguments = [("pan", [HIDDEN]), ("pan", [ELSEWHERE])], rows, f"{COLUMNS},score,object"
    assert against(*arguments) == against(*arguments, top_score=True)
    assert against(*arguments).box_accuracy == 1
    with pytest.raises(ycbb.InputError, match="top_score=True"):
        against(*arguments, ap=True)


def test_fill_interpolates_and_holds_but_keeps_a_stated_absence():
    def at(x):
        return HERE | {"xtl": x, "xbr": x + 100}

    objects = [("pan", [at(x) for x in (0, 0, 100, 200, 200, 200, 200)])]
    keys = (1, 0, 0), (3, 200, 0), (5, 600, 1)
    rows = [("a", "pan", k, x, 20, x + 100, 120, outside) for k, x, outside in keys]
    result = against(objects, rows, f"{COLUMNS},outside", fill=True, iou=0.99)
    assert (result.box_accuracy, result.coverage) == pytest.approx((5 / 7, 5 / 7))


def test_one_mistake_does_not_hide_the_next():
    pan = np.array(PAN) / [720, 405, 720, 405]
    rows = [
        ("a", "pan", k, *np.add(box, k / 1e5), score)
        for k in range(100)
        for box, score in (((0.9, 0.9, 1, 1), 0.1), (pan, 0.9))
    ]
    arguments = [("pan", [HERE] * 4)], rows, f"{COLUMNS},score"
    with pytest.raises(ycbb.InputError, match='`coordinates="normalised"` `fps=25`'):
        against(*arguments)
    assert against(*arguments, coordinates="normalised", fps=25).box_accuracy == 1


def test_times_count_into_the_video_where_captions_tell_the_start():
    steps = write("captions.json", captions({"a": [(30, 32, "a pan")]}))
    rows = [("a", "pan", t, *box) for t, box in ((30.5, PAN), (31.1, WRONG), (31.4, EGG))]
    arguments = [("pan", [HERE, ELSEWHERE])], rows, COLUMNS.replace("frame", "time_s")
    assert against(*arguments, captions=steps).box_accuracy == 1
    with pytest.raises(ycbb.InputError, match="`captions=`"):
        against(*arguments)


def test_detections_are_paired_frame_by_frame():
    write("soup.txt", "1,1,10,20,99,99,1,-1,-1,-1\n2,1,40,20,99,99,1,-1,-1,-1\n")
    write("p/soup.txt", "1,-1,10,20,99,99,0.9,-1,-1,-1\n2,-1,40,20,99,99,0.8,-1,-1,-1\n")
    assert ycbb.score("soup.txt", "p/soup.txt").box_accuracy == 1


@pytest.mark.parametrize(
    "record",
    [
        {"boxes": [PAN], "scores": [0.9], "labels": ["pan"]},
        {"boxes": [PAN], "scores": [0.9], "labels": [0], "text_labels": ["pan"]},
        {"<OD>": {"bboxes": [PAN], "labels": ["pan"]}},
        {"annotations": [{"class_name": "pan", "bbox": PAN, "score": [0.9]}]},
        {"label": "pan", "box": dict(zip(("xmin", "ymin", "xmax", "ymax"), PAN, strict=True))},
        {"label": "pan", "bbox": (10, 20, 100, 100), "box_format": "xywh"},
    ],
)
def test_detectors_records_in_a_file_for_each_video(record):
    write("reference.json", layout({v: {0: [("pan", [HERE] * 2)]} for v in "ab"}))
    for video in "ab":
        write(
            f"run/{video}.jsonl", "".join(f"{json.dumps({'frame': k, **record})}\n" for k in (0, 1))
        )
    result = ycbb.score("reference.json", "run", iou=0.99)
    assert (result.box_accuracy, result.warnings) == (1, ())


def test_two_runs_are_no_shards():
    write("reference.json", layout({"a": {0: [("pan", [HERE])]}}))
    write("runs/1.csv", table([("a", "pan", 0, *PAN)], COLUMNS))
    write("runs/2.csv", table([("a", "pan", 0, *EGG)], COLUMNS))
    assert "not the shares of one run" in refusal("score", "runs", "--reference", "reference.json")


@pytest.mark.slow
@given(st.randoms(), st.integers(2, 4), st.sampled_from(["standard", "official", "nafae"]))
def test_any_split_into_padded_shards_scores_as_the_whole(rng, shards, protocol):
    objects = [("pan", [HERE] * 3), ("egg", [ELSEWHERE] * 3), ("pan", [ELSEWHERE] * 3)]
    reference = write("reference.json", layout({"a": {0: objects, 1: objects[1:]}}))
    scorer = ycbb.Scorer(reference, protocol=protocol)
    whole = scorer.queries()
    whole[["xtl", "ytl", "xbr", "ybr"]] = [rng.choice([PAN, EGG]) for _ in whole.index]
    order = rng.sample(range(len(whole)), len(whole))
    parts = [whole.iloc[(order + order[:1])[k::shards]] for k in range(shards)]
    found = scorer.score([part.drop_duplicates() for part in parts])
    assert found.to_dict() == scorer.score(whole).to_dict()


def test_a_box_of_minus_one_is_no_prediction():
    boxes = np.array([[100, 100, 300, 300], [-1] * 4, [100, 100, 300, 300]])
    assert ycbb.Scorer(REFERENCE).score_boxes(boxes).coverage == 2 / 3


def test_held_first_boxes_on_the_real_reference(validation):
    """The official script gives this for each object's first visible box, held still."""
    seen = validation.to_pandas()[validation.visible]
    first = seen.groupby(["video", "segment", "object"]).head(1)
    assert ycbb.score(validation, first, fill=True).box_accuracy == pytest.approx(0.47726248042589)


def test_a_detector_at_native_size_on_the_real_reference(validation):
    boxes = validation.to_pandas()
    boxes[["width", "height"]] = 2 * validation.segment_size[validation.box_segment]
    boxes[["xtl", "ytl", "xbr", "ybr"]] *= 2
    boxes = boxes.drop(columns=["object", "outside", "occluded"]).assign(score=0.9)
    both = pd.concat([boxes.assign(xtl=0, ytl=0, xbr=9, ybr=9, score=0.1), boxes])
    whole = ycbb.score(validation, boxes).box_accuracy
    assert ycbb.score(validation, both, top_score=True).box_accuracy == whole > 0.99
