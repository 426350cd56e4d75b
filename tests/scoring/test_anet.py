"""The expected figures are what `eval_grd_anet_entities.py` returned for these seeded files."""

import pytest

import ycbb
from tests.builders import read_json, write
from tests.formats.examples import ANET, ANET_GROUNDING, ANET_SENTENCE
from tests.running import as_json, refusal, succeeds
from tests.scoring.anet_cases import own_skeleton, planted

SKELETON = "neighbours/anet_entities/anet_entities_cleaned_class_thresh50_test_skeleton.json"


def files(skeleton, seed):
    reference, submission = planted(skeleton, seed)
    return write("reference.json", reference), write(f"run{seed}.json", submission)


def submission(**changed):
    return write("s.json", {"results": {"v_a": {"0": ANET_GROUNDING | changed}}})


@pytest.mark.slow
@pytest.mark.parametrize(
    ("seed", "iou", "expected"),
    [(0, 0.5, 0.3510388457278059), (1, 0.5, 0.3731154752254908), (2, 0.3, 0.6054254939903334)],
)
def test_the_scripts_answers(seed, iou, expected):
    reference, run = files(own_skeleton(), seed)
    score = ycbb.score(reference, run, iou=iou)
    assert score.box_accuracy == pytest.approx(expected, abs=1e-12)
    for name in ("a.json", "a.csv"):
        succeeds("convert", reference, "-o", name), succeeds("convert", run, "-o", f"run-{name}")
        again = ycbb.score(name, f"run-{name}", protocol="anet", iou=iou)
        assert (again.box_accuracy, again.signature) == (score.box_accuracy, score.signature)


@pytest.mark.parametrize(
    ("seed", "iou", "expected"), [(0, 0.5, 0.3858166356701188), (2, 0.7, 0.24099843560416984)]
)
def test_the_scripts_answers_on_the_real_skeleton(shared, seed, iou, expected):
    score = ycbb.score(*files(read_json(shared / SKELETON), seed), iou=iou)
    assert score.box_accuracy == pytest.approx(expected, abs=1e-12)


@pytest.mark.parametrize(("bottom", "expected"), [(4, 0), (4.5, 1)])
def test_one_is_added_to_each_side(bottom, expected):
    run = submission(bbox_for_all_frames=[[[0, 0, 9, bottom]] * 10], clss=["dog"])
    assert as_json("score", run, "--reference", write("r.json", ANET))["box_accuracy"] == expected


def test_any_box_of_a_word_is_a_hit_and_enters_the_signature():
    def scorer(second):
        twice = {
            key: ANET_SENTENCE[key] * 2 for key in ("process_clss", "process_idx", "frame_ind")
        }
        sentence = twice | {"process_bnd_box": [[50, 50, 60, 60], second]}
        return ycbb.Scorer(write("r.json", {"annotations": {"v_a": {"segments": {"0": sentence}}}}))

    hit, miss = (scorer(box).score(submission()) for box in ([0, 0, 9, 9], [0, 0, 90, 90]))
    assert (hit.box_accuracy, hit.trials, miss.box_accuracy) == (1, 1, 0)
    assert hit.signature != miss.signature
    near = scorer([0, 0, 9, 9])
    filled = near.queries().assign(xtl=0, ytl=0, xbr=9, ybr=9)
    assert near.score(filled).box_accuracy == 1
    assert near.score_boxes([[0, 0, 9, 9]] * len(filled)).box_accuracy == 1


def test_splits_come_from_the_file_beside_it():
    video = ANET["annotations"]["v_a"]
    reference = write("d/r.json", {"annotations": {"v_a": video, "v_b": video}})
    write("d/split_ids_anet_entities.json", {"validation": ["v_a"], "training": ["v_b"]})
    assert ycbb.score("d", submission(), split="val").box_accuracy == 1
    with pytest.raises(ycbb.InputError, match='`split="validation"`'):
        ycbb.score(reference, submission())


def test_intervals_comparisons_and_tables():
    reference, run = files(own_skeleton(), 0)
    scorer = ycbb.Scorer(reference)
    score = scorer.score(run, ci=True, resamples=200, misses=True)
    assert (
        score.analysis["interval"]["low"] < score.box_accuracy < score.analysis["interval"]["high"]
    )
    other = write("other.json", planted(own_skeleton(), 1)[1])
    assert scorer.compare(other, run, resamples=200).to_dict()["p_value"] < 0.01
    methods = scorer.table({"other": other, "ours": run}, resamples=200).to_dict()["methods"]
    assert [each["is_best"] for each in methods] == [False, True]


def test_what_the_script_could_not_score_is_refused():
    reference = write("r.json", ANET)
    short = submission(bbox_for_all_frames=[[[0, 0, 9, 9]] * 9])
    assert "video v_a, segment 0" in refusal("score", short, "--reference", reference)
    generated = write("g.json", read_json(submission()) | {"eval_mode": "gen"})
    assert "generated sentences" in refusal("score", generated, "--reference", reference)
