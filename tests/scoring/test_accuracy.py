from collections import defaultdict
from statistics import fmean

import pytest
from hypothesis import assume, given, strategies as st

import ycbb
from tests.builders import ELSEWHERE, HERE, HIDDEN, box, layout, read, table, write
from tests.running import as_json, refusal, succeeds


def score(reference, predictions, size=(720, 405), **options):
    sides = layout({"a": {0: reference}}, size), layout({"a": {0: predictions}}, None)
    return ycbb.score(*map(read, sides), **options)


def test_each_figure_on_a_worked_example():
    loose = box(50, 60, 70, 80)
    result = score(
        [("pan", [HERE] * 3), ("egg", [HERE, HIDDEN, HIDDEN]), ("eggs", [ELSEWHERE] * 3)],
        [("pan", [HERE, HERE, loose]), ("egg", [HERE] * 3), ("egg", [HERE, ELSEWHERE])],
    )
    assert result.per_class == pytest.approx({"pan": 2 / 3, "egg": 2 / 4})
    assert result.boxes_per_class == {"pan": 3, "egg": 4}
    assert result.box_accuracy == pytest.approx(7 / 12)
    assert result.micro_box_accuracy == pytest.approx(4 / 7)
    assert result.query_accuracy == result.micro_query_accuracy == pytest.approx(2 / 3)
    assert result.pointing_accuracy == pytest.approx(3 / 4)
    assert result.micro_pointing_accuracy == pytest.approx(5 / 7)
    assert result.coverage == pytest.approx(6 / 7)


corner, side, flag = st.integers(0, 4), st.integers(4, 8), st.sampled_from([0, 0, 0, 1])
boxes = st.builds(
    lambda x, y, w, h, *f: box(x, y, x + w, y + h, *f), *[corner] * 2, side, side, flag, flag
)
track = st.tuples(
    st.sampled_from(["pan", "egg", "eggs", "Ladle"]), st.lists(boxes, min_size=2, max_size=2)
)
videos = st.dictionaries(
    st.sampled_from("ab"),
    st.dictionaries(st.integers(0, 1), st.lists(track, min_size=1, max_size=4), min_size=1),
    min_size=1,
)


def pixels(b):
    return {(x, y) for x in range(b["xtl"], b["xbr"]) for y in range(b["ytl"], b["ybr"])}


def literal_accuracy(reference, predictions):
    def name(label):
        return label.lower().removesuffix("s")

    def seen(b):
        return b and not b["outside"] and not b["occluded"]

    hits = defaultdict(list)
    for video, segments in reference.items():
        for number, tracks in segments.items():
            offered = list(predictions.get(video, {}).get(number, []))
            for label, truth in tracks:
                partner = next((t for t in offered if name(t[0]) == name(label)), None)
                if partner:
                    offered.remove(partner)
                for true, guess in zip(truth, partner[1] if partner else [None] * 2, strict=True):
                    if seen(true):
                        a, b = pixels(true), pixels(guess) if seen(guess) else set()
                        hits[name(label)].append(2 * len(a & b) > len(a | b))
    return {label: fmean(own) for label, own in hits.items()}


@pytest.mark.slow
@given(videos, videos)
def test_standard_matches_a_count_of_pixels(reference, predictions):
    expected = literal_accuracy(reference, predictions)
    assume(expected)
    result = ycbb.score(read(layout(reference)), read(layout(predictions, None)), as_given=True)
    assert result.per_class == pytest.approx(expected)
    assert result.box_accuracy == pytest.approx(fmean(expected.values()))


def test_leaving_out_a_hard_video_pays_only_under_official():
    reference = read(layout({"easy": {0: [("pan", [HERE])]}, "hard": {0: [("pan", [HERE])]}}))
    partial = read(layout({"easy": {0: [("pan", [HERE])]}}, None))
    official = ycbb.score(reference, partial, protocol="official")
    assert (official.box_accuracy, official.coverage) == (1, 0.5)
    assert "skips 1 counted box" in official.warnings[0]
    assert ycbb.score(reference, partial).box_accuracy == 0.5


def test_nafae_adds_a_pixel_accepts_a_half_and_averages_all_classes():
    truth, half, less = box(0, 0, 99, 99), box(0, 0, 99, 49), box(0, 0, 99, 48)
    result = score([("pan", [truth] * 2)], [("pan", [half, less])], (224, 224), protocol="nafae")
    assert result.micro_box_accuracy == 0.5
    assert result.box_accuracy == pytest.approx(0.5 / 67)


def test_nafae_truncates_the_scaled_reference():
    result = score(
        [("pan", [box(0, 0, 199, 199)])],
        [("pan", [box(0, 0, 198, 98)])],
        (448, 448),
        protocol="nafae",
    )
    assert result.micro_box_accuracy == 1


def test_nafae_takes_any_prediction_of_the_class():
    sides = [("egg", [HERE]), ("egg", [ELSEWHERE])], [("egg", [ELSEWHERE]), ("egg", [HERE])]
    assert score(*sides, protocol="nafae").micro_box_accuracy == 1
    assert score(*sides).micro_box_accuracy == 0


def test_nafae_reproduces_its_slip_in_query_accuracy_and_says_so():
    reference = [("egg", [HERE]), ("pan", [HERE]), ("egg", [HIDDEN])]
    reference[1:2] = [("pan", [HERE, HERE])]
    result = score(
        reference,
        [("egg", [ELSEWHERE]), ("pan", [ELSEWHERE] * 2), ("egg", [HERE])],
        protocol="nafae",
    )
    assert result.query_accuracy == pytest.approx(0.5 / 67)
    assert f"it would be {1 / 67:.4%}" in result.warnings[0]


def test_predictions_without_labels_pair_by_position():
    sides = [("pan", [HERE]), ("egg", [ELSEWHERE])], [(None, [HERE]), (None, [HERE])]
    assert score(*sides).per_class == {"pan": 1, "egg": 0}


def test_the_signature_changes_with_every_setting():
    sides = [("pan", [HERE])], [("pan", [box(10, 20, 110, 60)])]
    vocabulary = write("classes.txt", "pan, skillet")
    results = [
        score(*sides),
        score(*sides, iou=0.3),
        score(*sides, protocol="official"),
        score(*sides, vocabulary=vocabulary),
        score(*sides, coordinates="xywh"),
        score([("pan", [ELSEWHERE])], sides[1]),
    ]
    assert [result.box_accuracy for result in results[:2]] == [0, 1]
    assert len({result.signature for result in results}) == len(results)
    assert score(sides[0], sides[0]).signature == results[0].signature


@pytest.fixture
def files():
    write("predictions.json", layout({"a": {0: [("pan", [HERE])]}}, None))
    write("reference.json", layout({"a": {0: [("pan", [HERE])]}}))


def test_where_the_reference_is_looked_for(files, monkeypatch):
    def found(*options):
        return as_json("score", "predictions.json", *options)["box_accuracy"]

    def reference(frames):
        return layout({"a": {0: [("pan", [HERE] * frames)]}})

    assert "http://youcook2.eecs.umich.edu/download" in refusal("score", "predictions.json")
    write("yc2_bb_val_annotations.json", reference(2))
    assert found() == 1 / 2
    write("data/yc2/annotations/yc2_bb_val_annotations.json", reference(4))
    assert found() == 1 / 4
    monkeypatch.setenv("YCBB_REFERENCE", str(write("named.json", reference(8))))
    assert found() == 1 / 8
    assert found("--reference", "reference.json") == 1


def test_a_reference_without_boxes_points_to_submission(files):
    public = write("public.json", layout({"a": {0: [("pan", [{}])]}}))
    assert "ycbb submit" in refusal("score", "predictions.json", "--reference", public)


def test_swapped_arguments_are_refused(files):
    assert "swapped" in refusal("score", "reference.json", "--reference", "predictions.json")


def test_raw_answers_are_no_reference(files):
    answers = write("a.csv", table([("a", w, "pan", 0, 0, 0, 9, 9) for w in ("w1", "w2")]))
    assert "ycbb merge" in refusal("score", "predictions.json", "--reference", answers)


def test_the_printed_score(files):
    text = succeeds("score", "predictions.json", "--reference", "reference.json", "--by", "class")
    lines = [" ".join(line.split()) for line in text.splitlines()]
    assert "Box accuracy 100.00% 100.00%" in lines
    assert "pan 1 100.00%" in lines
    assert lines[-1].startswith("Signature: protocol:standard|iou:>0.5|vocabulary:67-")


TWO_PANS = layout({"a": {0: [("pan", [HIDDEN]), ("pan", [HERE]), ("egg", [ELSEWHERE])]}})
PAN, EGG = (10, 20, 110, 120), (400, 200, 500, 300)


@pytest.mark.parametrize(
    ("columns", "rows"),
    [
        ("object,label", [(1, "pan", *PAN), (2, "egg", *EGG)]),
        ("object", [("2.0", *EGG), ("1.0", *PAN)]),
        ("object,label", [(1, "pan", *EGG), (2, "pan", *PAN), (3, "egg", *EGG)]),
    ],
)
def test_a_tables_object_numbers_count_where_they_are_the_references(columns, rows):
    predictions = read(table([("a", *row) for row in rows], f"video,{columns},xtl,ytl,xbr,ybr"))
    assert ycbb.score(read(TWO_PANS), predictions).box_accuracy == 1


def test_a_reference_that_numbers_from_one_pairs_in_order():
    rows, columns = (
        [("a", 1, "pan", *PAN), ("a", 2, "pan", *EGG)],
        "video,object,label,xtl,ytl,xbr,ybr",
    )
    assert ycbb.score(*(read(table(own, columns)) for own in (rows, rows[:1]))).box_accuracy == 0.5


def test_surplus_predictions_of_a_class_are_pointed_out():
    result = score([("pan", [HERE])], [("pan", [ELSEWHERE]), ("pan", [HERE]), ("egg", [HERE])])
    assert result.box_accuracy == 0
    assert "Ignored 1 predicted object beyond" in result.warnings[0]


def test_dropping_a_hidden_object_changes_the_signature():
    lost = ycbb.save(read(TWO_PANS), "coco.json", to="coco")
    assert any("1 object never in view" in sentence for sentence in lost)
    whole, converted = (ycbb.score(each, read(TWO_PANS)) for each in (read(TWO_PANS), "coco.json"))
    assert whole.signature != converted.signature


def test_pointing_asks_for_the_predictions_centre():
    assert score([("pan", [HERE])], [("pan", [box(10, 20, 20, 30)])]).pointing_accuracy == 1
    assert score([("pan", [HERE])], [("pan", [box(0, 0, 720, 405)])]).pointing_accuracy == 0


def test_boxes_may_start_left_of_the_frame():
    result = score([("pan", [box(-2, 0, 100, 100)])], [("pan", [box(-1, 0, 100, 100)])])
    assert (result.box_accuracy, result.coverage) == (1, 1)


def test_each_segment_has_its_own_queries():
    sides = ({0: [("pan", [HERE])], 1: [("pan", [second])]} for second in (HERE, ELSEWHERE))
    assert ycbb.score(*(read(layout({"a": side})) for side in sides)).query_accuracy == 0.5
