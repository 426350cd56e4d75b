import numpy as np
import pytest
from scipy import stats

import ycbb
from benchmarks.diagnosis import advice, mistakes, random_boxes, stop_at
from tests.builders import ELSEWHERE, HERE, box, layout, write
from tests.running import as_json, refusal


def files(reference, *predictions):
    paths = [write(f"p{k}.json", layout(each, None)) for k, each in enumerate(predictions)]
    return *paths, "--reference", write("reference.json", layout(reference))


def videos_hitting(hits, frames=4):
    return {
        f"v{k}": {0: [("pan", [HERE] * count + [ELSEWHERE] * (frames - count))]}
        for k, count in enumerate(hits)
    }


@pytest.mark.slow
def test_each_mistake_is_stopped_and_its_option_gives_the_true_score(sample):
    scorer, honest = ycbb.Scorer(sample / "reference.json"), ycbb.load(sample / "predictions.json")
    for option, wrong in mistakes(honest).items():
        if option.startswith("--coordinates"):
            assert advice(stop_at(scorer, wrong)) == option
            mended = scorer.score(wrong, coordinates=option.split()[1])
            assert mended.box_accuracy == pytest.approx(scorer.score(honest).box_accuracy, abs=1e-3)
            assert scorer.score(wrong, as_given=True).box_accuracy < 0.5 * mended.box_accuracy


def test_frames_that_count_from_1_are_stopped(sample):
    exact = ycbb.load(sample / "reference.json")
    ycbb.save(mistakes(exact)["--frame-offset -1"], "shifted.csv")
    command = "score", "shifted.csv", "--reference", sample / "reference.json"
    assert "Give --frame-offset -1." in refusal(*command)
    assert as_json(*command, "--frame-offset", -1)["box_accuracy"] == 1


def test_honest_and_random_boxes_raise_no_alarm(sample):
    scorer, honest = ycbb.Scorer(sample / "reference.json"), ycbb.load(sample / "predictions.json")
    for each in (honest, *(random_boxes(honest, seed) for seed in range(10))):
        assert scorer.score(each).warnings == ()


def test_the_interval_matches_scipys_bootstrap_of_videos():
    hits = np.random.default_rng(0).integers(0, 5, 60)
    command = "score", *files(videos_hitting([4] * 60), videos_hitting(hits)), "--ci"
    interval = as_json(*command)["interval"]
    drawn = stats.bootstrap([hits / 4], np.mean, method="percentile", random_state=0)
    expected = drawn.confidence_interval
    assert (interval["low"], interval["high"]) == pytest.approx(expected, abs=0.006)
    assert as_json(*command)["interval"] == interval


def test_compare_matches_scipys_exact_paired_test():
    a, b = np.array([[1, 2, 0, 3, 1, 2, 2, 0, 1, 4], [2, 2, 3, 4, 0, 4, 3, 1, 1, 3]])
    result = as_json("compare", *files(*map(videos_hitting, ([4] * 10, a, b))))
    exact = stats.permutation_test([b - a], np.mean, permutation_type="samples").pvalue
    assert result["difference"] == pytest.approx(7 / 40)
    assert result["per_class"] == pytest.approx({"pan": 7 / 40})
    assert result["p_value"] == pytest.approx(exact, abs=0.015)
    assert result["interval"]["low"] < 7 / 40 < result["interval"]["high"]
    assert "rests on only 10 videos" in result["warnings"][-1]


def test_a_system_does_not_differ_from_itself():
    result = as_json("compare", *files(*map(videos_hitting, ([4] * 3, [1, 2, 4], [1, 2, 4]))))
    assert (result["p_value"], result["interval"]) == (1, {"low": 0, "high": 0})


def test_kinds_of_miss_and_their_costs_add_up():
    guesses = [HERE, box(10, 20, 110, 50), ELSEWHERE, box(600, 0, 700, 50)]
    result = as_json(
        "score",
        *files(
            {"a": {0: [("pan", [HERE] * 5), ("egg", [ELSEWHERE] * 5)]}},
            {"a": {0: [("pan", guesses), ("egg", [ELSEWHERE] * 5)]}},
        ),
        "--misses",
    )
    kinds = ["loose box", "another named object", "background", "no prediction"]
    assert result["misses"] == [{"name": k, "boxes": 1, "cost": pytest.approx(0.1)} for k in kinds]
    assert (result["by_iou"]["0.25"], result["by_iou"]["0.5"]) == pytest.approx((0.7, 0.6))


def test_slices():
    small = box(0, 0, 20, 20)
    result = as_json(
        "score",
        *files(
            {"a": {0: [("pan", [HERE] * 10)], 1: [("it", [small] * 2)]}},
            {"a": {0: [("pan", [HERE] * 10)], 1: [("it", [small, HERE])]}},
        ),
        "--by",
        "word,size,length,recipe",
    )
    found = {
        by: {part["name"]: (part["boxes"], part["box_accuracy"]) for part in parts}
        for by, parts in result["slices"].items()
    }
    assert found == {
        "word": {"noun": (10, 1), "referring word": (2, 0.5)},
        "size": {"1% to 5%": (10, 1), "under 1% of the frame": (2, 0.5)},
        "length": {"10 to 19": (10, 1), "under 10 frames": (2, 0.5)},
        "recipe": {"101": (12, 0.75)},
    }


def test_average_precision_ranks_by_score():
    def ap(*guesses):
        sides = {"a": {0: [("pan", [HERE] * 2)]}}, {"a": {0: [("pan", list(guesses))]}}
        return as_json("score", *files(*sides), "--ap")["average_precision"]["ap50"]

    # Half the recall, which is 51 of COCO's 101 levels.
    assert ap(HERE | {"score": 0.9}, ELSEWHERE | {"score": 0.1}) == pytest.approx(51 / 101)
    assert ap(HERE | {"score": 0.1}, ELSEWHERE | {"score": 0.9}) == pytest.approx(25.5 / 101)
    assert "score" in refusal("score", *files(*[{"a": {0: [("pan", [HERE])]}}] * 2), "--ap")


def test_an_option_that_one_side_does_not_need_is_pointed_out(sample):
    honest = ycbb.load(sample / "predictions.json")
    ycbb.save(mistakes(honest)["--coordinates normalised"], "a.csv")
    command = "compare", "a.csv", sample / "predictions.json", "--coordinates", "normalised"
    command += "--reference", sample / "reference.json"
    assert "Give --coordinates B=pixels" in refusal(*command)
    assert as_json(*command, "--coordinates", "B=pixels")["difference"] == pytest.approx(
        0, abs=1e-3
    )


def test_predictions_for_other_videos_question_the_reference():
    truth, other = ({video: {0: [("pan", [HERE])]}} for video in "ab")
    assert "do not fit this reference" in refusal("score", *files(truth, other))
