import pytest
from scipy.stats import binomtest

from tests.builders import as_csv, read_csv, read_json, table, write
from tests.running import as_json, refusal
from ycbb.quality.verdicts import wilson_interval

COLUMNS = "video,worker,batch,label,frame,xtl,ytl,xbr,ybr"


def answer(video, worker, frames, x=0, batch="b1"):
    return [(video, worker, batch, "pan", k, x + k, 0, x + k + 100, 100) for k in range(frames)]


@pytest.fixture(scope="module")
def campaign(sample):
    folder = sample / "campaign"
    return as_json("workers", folder / "dumps", "--gold", folder / "gold.json", "--top", 3)


def test_each_kind_of_simulated_worker_gets_its_flags(campaign):
    flags = {each["worker"]: set(each["flags"]) for each in campaign["workers"]}
    assert flags.pop("copying-1") == {"copied"}
    assert flags.pop("lazy-1") == {"never-moved", "too-fast"}
    assert list(flags.values()) == [set()] * 6


def test_verifiers_are_the_busiest_of_the_accurate(campaign):
    accepted = {each["worker"]: each["accepted_segments"] for each in campaign["workers"]}
    chosen = [accepted.pop(name) for name in campaign["verifiers"]]
    assert [name.split("-")[0] for name in campaign["verifiers"]] == ["careful"] * 3
    assert accepted.pop("sloppy-1") > min(chosen) >= max(accepted.values())


@pytest.mark.parametrize(("hits", "trials"), [(0, 5), (7, 10), (40, 40)])
def test_the_interval_is_wilsons(hits, trials):
    expected = binomtest(hits, trials).proportion_ci(method="wilson")
    assert wilson_interval(hits / trials, trials) == pytest.approx(expected, abs=1e-9)


@pytest.mark.parametrize(("gold_boxes", "verdict"), [(4, "review"), (5, "reject")])
def test_thin_evidence_never_rejects(gold_boxes, verdict):
    gold = write("gold.csv", table(answer("g", "", gold_boxes), COLUMNS))
    rows = answer("g", "good", gold_boxes, 3) + answer("g", "poor", gold_boxes, 300)
    rows += answer("t1", "good", 2) + answer("t2", "poor", 2) + answer("t3", "untested", 2)
    rows += answer("t4", "good", 2, batch="b2")
    result = as_json("workers", write("w.csv", table(rows, COLUMNS)), "--gold", gold, "-o", "out")
    tasks = {d["video"]: d["decision"] for d in result["decisions"] if d["video"] != "g"}
    assert tasks == {"t1": "accept", "t2": verdict, "t3": "review", "t4": "review"}
    records = {row["worker"]: row for row in read_csv("out/workers.csv")}
    assert records["good"]["attempts_until_pass"] == "b1: 1"
    assert records["good"]["accepted_segments"] == "1"
    assert float(records["good"]["mean_iou"]) == pytest.approx(97 / 103)
    assert records["poor"]["attempts_until_pass"] == "b1: never"


def test_agreement_leaves_a_workers_own_answer_out():
    rows = answer("a", "w1", 2) + answer("a", "w2", 2, 25) + answer("a", "w3", 2, 500)
    result = as_json("workers", write("w.csv", table(rows + answer("b", "alone", 2), COLUMNS)))
    agreement = {each["worker"]: each["agreement"] for each in result["workers"]}
    assert agreement == pytest.approx({"w1": 0.3, "w2": 0.3, "w3": 0, "alone": None})
    assert list(agreement) == ["w1", "w2", "w3", "alone"]
    assert result["decision_counts"]["reject"] == 0


def test_a_crowd_that_misses_the_whole_gold_is_not_let_through():
    gold = write("gold.csv", table(answer("g", "", 6), COLUMNS))
    rows = [row for k in range(5) for video in "gt" for row in answer(video, f"w{k}", 6, 200 * k)]
    files = write("w.csv", table(rows, COLUMNS)), "--gold", gold
    result = as_json("workers", *files)
    assert result["decision_counts"] == {"accept": 0, "review": 10, "reject": 0}
    assert "Nobody passes or fails on video g" in result["warnings"][1]
    assert not as_json("validate-worker", *files, "--skip-contested", code=1)["passed"]
    assert "Nobody passes or fails" in refusal("merge", *files, "-o", "out.json")
    assert as_json("merge", *files, "--no-skip-contested", "-o", "out.json")["answers_used"] == 2


def test_a_person_can_accept_work_that_has_no_pass():
    gold = write("gold.csv", table(answer("g", "", 6), COLUMNS))
    rows = answer("g", "w1", 6) + answer("t", "w2", 2) + answer("u", "w3", 2)
    rows += answer("g", "w2", 6, 300) + answer("g", "w3", 6, 500)
    files = write("w.csv", table(rows, COLUMNS)), "--gold", gold
    as_json("workers", *files, "-o", "out")
    decisions = read_csv("out/decisions.csv")
    next(row for row in decisions if row["video"] == "t")["decision"] = "accept"
    as_json("merge", *files, "--decisions", write("d.csv", as_csv(decisions)), "-o", "out.json")
    assert list(read_json("out.json")["database"]) == ["g", "t"]
