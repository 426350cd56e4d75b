from itertools import product

import pandas as pd
import pytest
from scipy.stats import binomtest

import ycbb
from benchmarks import verdicts as benchmark
from tests.quality.campaigns import CASES, frame_of, said, track, verdicts
from tests.running import as_json, refusal
from ycbb.quality.evidence import Bar

POOLED = CASES / "pooled/answers.csv", "--gold", CASES / "pooled/gold.csv"
RANK = {"failed": 0, "untested": 1, "passed": 2}


def images(count):
    return frame_of(*(track(f"i{k}", None) for k in range(count)))


def stills(worker, right, wrong):
    return [track(f"i{k}", worker, 3 if k < right else 300) for k in range(right + wrong)]


def by_worker(*options):
    return {
        (d["worker"], d["decision"]) for d in as_json("workers", *POOLED, *options)["decisions"]
    }


def test_98_of_100_is_accepted_and_0_of_1_is_not():
    assert by_worker() == {("good", "accept"), ("bad", "review")}


def test_the_bar_and_the_confidence_can_be_set():
    assert by_worker("--bar", 0.999) == {("good", "reject"), ("bad", "reject")}
    assert ("good", "accept") in by_worker("--bar", 0.94)
    assert ("good", "review") in by_worker("--bar", 0.94, "--confidence", 0.99)
    assert "--bar lies between" in refusal("workers", *POOLED, "--bar", 50)


@pytest.mark.parametrize(("right", "trials"), [(0, 4), (7, 10), (12, 12)])
def test_the_bounds_are_exact(right, trials):
    expected = binomtest(right, trials).proportion_ci(0.8)
    assert Bar().bounds(right, trials) == pytest.approx(expected)


def test_more_correct_work_never_makes_a_verdict_worse():
    grid = list(product(range(13), range(8)))[1:]
    work = frame_of(*(t for r, w in grid for t in stills(f"{r}/{w}", r, w)))
    result = ycbb.Campaign(work, gold=images(20)).workers(skip_contested=False)
    rank = {each.worker: RANK[each.gold_verdicts[""]] for each in result.workers}
    assert set(rank.values()) == {0, 1, 2}
    assert all(rank[f"{r + 1}/{w}"] >= rank[f"{r}/{w}"] for r, w in grid if r < 12)


def test_covering_the_picture_with_guesses_is_rejected():
    guesses = [track(f"i{k}", "w", x) for k in range(9) for x in range(0, 700, 100)]
    (record,) = ycbb.Campaign(frame_of(*guesses), gold=images(9)).workers().workers
    assert (record.gold_hit_rate, record.gold_score, record.gold_verdicts) == (
        1,
        0.25,
        {"": "failed"},
    )


def test_a_narrow_failure_on_a_clip_is_reviewed_and_a_strict_rule_is_named():
    rows = [track("g", f"w{k}", 3 * k, 30) for k in range(4)]
    work = frame_of(*(own[: 2 * k] + own[2 * k + 2 :] for k, own in enumerate(rows)))
    campaign = ycbb.Campaign(work, gold=frame_of(track("g", None, 0, 30)))
    assert set(verdicts(campaign.workers()).values()) == {"review"}
    for result in (campaign.check_gold(), campaign.workers()):
        assert said(result, "fails most of the crowd: 4 of 4") == 1


def test_an_inconclusive_attempt_qualifies_nobody():
    work = frame_of(track("g", "w", 0, 9), track("t", "w"))
    campaign = ycbb.Campaign(work, gold=frame_of(track("g", None, 0, 9)), miss_unit="track")
    assert not campaign.check_gold().passed
    assert verdicts(campaign.workers())["t", "w"] == "review"


def test_commands_treat_contested_gold_alike():
    work = frame_of(*(t for k in range(3) for t in stills(f"w{k}", 5, 1)))
    campaign = ycbb.Campaign(work, gold=images(6))
    assert campaign.check_gold().passed
    assert {each.gold_verdicts[""] for each in campaign.workers().workers} == {"passed"}


def test_rejected_answers_are_nobodys_peers():
    spam = [t for k in range(2) for t in stills(f"spam{k}", 0, 6)]
    tasks = track("t", "a"), track("t", "b", 25), track("t", "spam0", 500)
    work = frame_of(*spam, *stills("a", 6, 0), *tasks, track("t", "c", 700, status="rejected"))
    decisions = ycbb.Campaign(work, gold=images(6)).workers().decisions
    assert [d.agreement for d in decisions if d.video == "t"][:2] == pytest.approx([0.6, 0.6])


def test_rejected_answers_do_not_contest_the_gold():
    work = frame_of(
        *(track("i0", f"w{k}", 300, status="rejected") for k in range(5)), track("i0", "a")
    )
    assert not said(ycbb.Campaign(work, gold=images(1)).check_gold(), "contested")


def test_cancelled_answers_are_counted_and_not_judged():
    work = frame_of(
        *stills("a", 4, 0),
        track("i0", "b", 300, status="cancelled"),
        track("t", "b", status="cancelled"),
    )
    campaign = ycbb.Campaign(work, gold=images(4))
    result, merged = campaign.workers(), campaign.merge()
    assert ([r.worker for r in result.workers], result.cancelled) == (["a"], 2)
    assert campaign.check_gold().passed
    assert merged.left_out["cancelled"] == 2
    assert merged.segments_left_out == {"every answer is cancelled": 1}


def test_the_real_crowd_and_experts(shared):
    answers, gold = (pd.read_csv(shared / f"real/crowd/{n}.csv") for n in ("answers", "gold"))
    good, poor, reviewed = benchmark.verdict_shares(answers, gold)
    assert good <= 0.05 and poor <= 0.05 and reviewed <= 0.4
    taught, untaught, dropped = benchmark.with_a_fifth_as_gold(answers, gold, 0)
    assert taught >= untaught - 0.005 and not dropped
    answers, gold = (pd.read_csv(shared / f"real/experts/{n}.csv") for n in ("answers", "gold"))
    merged = ycbb.Campaign(answers).merge()
    assert benchmark.mean_f1(merged, gold) >= 0.63
    assert benchmark.mean_f1(merged, gold, labels=False) >= 0.82
