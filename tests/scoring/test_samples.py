"""A sample is an honest estimate."""

import re
from collections import Counter

import numpy as np
import pytest

import ycbb
from tests.running import as_json, refusal, succeeds
from ycbb.core.vocabulary import load_vocabulary
from ycbb.sample.scenes import generated_reference

CORNERS = ["xtl", "ytl", "xbr", "ybr"]
PLACE = ["video", "segment", "object", "frame"]


@pytest.fixture(scope="module")
def reference():
    return generated_reference(40, seed=3)


def answered(reference, right, **sample):
    """A model that has the true box where `right` says so."""
    rows = ycbb.queries(reference, **sample).to_pandas()
    rows = rows.drop(columns=CORNERS, errors="ignore").merge(
        reference.to_pandas()[PLACE + CORNERS], "left"
    )
    rows.loc[~right(rows) | rows.xtl.isna(), CORNERS] = [0, 0, 1, 1]
    return rows


def mostly(rows):
    return (rows.frame + rows.segment) % 5 > 0


def questions(rows):
    return set(zip(rows.video, rows.segment, rows.frame, rows.label, strict=True))


def test_classes_take_turns_and_a_larger_sample_extends_a_smaller(reference):
    small, large, other = (
        questions(ycbb.queries(reference, sample=n, seed=seed).to_pandas())
        for n, seed in ((100, 0), (300, 0), (100, 1))
    )
    assert (len(small), len(large)) == (100, 300) and small < large and small != other
    assert set(Counter(label for *_, label in small).values()) <= {1, 2, 3}
    backwards = ycbb.Dataset.from_pandas(reference.to_pandas()[::-1])
    assert questions(ycbb.queries(backwards, sample=100).to_pandas()) == small


def test_both_means_are_estimated_for_the_whole_split(reference):
    """Whole classes are right or wrong, so any sample that has them all gives the exact figures."""
    common = reference.to_pandas().label.value_counts().index[:5]
    runs = (
        answered(reference, lambda rows: rows.label.isin(common), **s)
        for s in ({}, {"sample": 200})
    )
    whole, part = (ycbb.score(reference, run, by="size") for run in runs)
    assert whole.micro_box_accuracy > 2 * whole.box_accuracy
    assert part.box_accuracy == pytest.approx(whole.box_accuracy)
    assert part.micro_box_accuracy == pytest.approx(whole.micro_box_accuracy)
    assert "|sample:n200-seed0|" in part.signature and part.official_box_accuracy is None
    assert part.interval["low"] <= part.box_accuracy <= part.interval["high"]
    assert "(estimate)" in part.to_text()


def test_a_question_that_is_not_answered_is_a_miss_in_any_format(reference):
    rows = answered(reference, lambda rows: rows.frame >= 0, sample=200)
    ycbb.save(reference, "r.json")
    rows[rows.label != rows.label[0]].to_csv("p.csv", index=False)
    succeeds("convert", "p.csv", "--reference", "r.json", "-o", "p.json")
    for file in ("p.csv", "p.json"):
        score = as_json("score", file, "--reference", "r.json")
        assert score["box_accuracy"] == pytest.approx(1 - 1 / len(score["per_class"]))
        assert "is a sample" in refusal("submit", file, "--reference", "r.json", "-o", "s.zip")


def test_runs_are_paired_on_the_questions_that_both_drew(reference):
    scorer = ycbb.Scorer(reference)
    whole, small, large = (answered(reference, mostly, sample=n) for n in (None, 100, 300))
    for other in (whole, large):
        found = scorer.compare(small, other, resamples=200)
        assert (found.difference, found.p_value) == (0, 1)
    table = scorer.table({"all": whole, "few": small}, resamples=200)
    assert [(each.gap, each.sample) for each in table.methods] == [(0, None), (0, 100)]
    assert table.methods[0].box_accuracy.mean == scorer.score(whole).box_accuracy
    assert "estimate from 100 questions" in table.to_text("latex").partition(r"\end")[0]
    another = answered(reference, mostly, sample=100, seed=1)
    for call in (
        lambda: scorer.compare(small, another),
        lambda: scorer.table({"a": small, "b": another}),
    ):
        with pytest.raises(ycbb.InputError, match="different seeds"):
            call()


def test_a_sample_of_another_reference_is_refused(reference):
    fewer = reference.select(segments=np.arange(len(reference.segments)) > 0)
    with pytest.raises(ycbb.InputError, match="sample of other questions"):
        ycbb.score(fewer, answered(reference, mostly, sample=50))


def test_the_real_boxes_have_as_many_questions_as_frames_and_classes(validation):
    """By the words as written there are 70,709, since a sentence may have egg and eggs."""
    boxes = validation.to_pandas()[validation.visible]
    assert len(questions(boxes)) == 70_709
    count = len(questions(boxes.assign(label=boxes.label.map(load_vocabulary().name_of))))
    assert ycbb.queries(validation, sample=10**6).to_pandas()["sample"][0].startswith(f"n{count}-")


def test_a_gap_between_samples_can_be_checked_from_the_table(reference):
    runs = {
        "all": answered(reference, mostly),
        "few": answered(reference, lambda *_: False, sample=100),
    }
    text = ycbb.Scorer(reference).table(runs, resamples=200).to_text()
    own, best, gap = re.search(r"few .* ([0-9.]+) and ([0-9.]+) +(-[0-9.]+)", text).groups()
    assert float(own) - float(best) == pytest.approx(float(gap))
