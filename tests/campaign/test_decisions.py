import shutil
from pathlib import Path

import pytest

import ycbb
from tests.builders import as_csv, read_csv, rows_of, write
from tests.quality.campaigns import CASES, frame_of, said, saved, track
from tests.running import DATA, as_json, refusal, succeeds
from ycbb.quality.roster import answer_ids


def edit(path, changes):
    rows = read_csv(path)
    added = {name: "" for change in changes.values() for name in change}
    return write(path, as_csv([added | row | changes.get(k, {}) for k, row in enumerate(rows)]))


def labels(*files, decisions):
    return ycbb.Campaign(list(files)).merge(decisions=decisions).dataset.tracks.label.tolist()


def test_an_old_decision_follows_its_answer_when_a_file_is_added():
    files = (CASES / f"stale-decisions/{name}.csv" for name in ("late", "a", "b"))
    assert labels(*files, decisions=CASES / "stale-decisions/decisions.csv") == ["egg", "pan"]


def test_a_person_beats_the_copied_flag():
    campaign = ycbb.Campaign(CASES / "accepted-copy/w.csv")
    assert campaign.merge().answers_used == 1
    assert campaign.merge(decisions=CASES / "accepted-copy/decisions.csv").answers_used == 2


def test_two_attempts_by_one_worker_keep_their_own_decisions():
    first, second = (
        saved(f"{label}.csv", track("v", "w", label=label, assignment=None, batch=label))
        for label in ("pan", "oil")
    )
    succeeds("workers", first, second, "-o", "out")
    path = edit("out/decisions.csv", {1: {"decision": "reject"}})
    late = saved("late.csv", track("u", "w", label="egg"))
    assert labels(first, second, decisions=path) == ["pan"]
    assert labels(late, second, first, decisions=path) == ["egg", "pan"]


def test_an_old_row_that_fits_two_answers_is_refused():
    files = [saved(f"{label}.csv", track("v", "w", label=label)) for label in ("pan", "oil")]
    write("d.csv", "answer,video,segment,worker,decision\n0,v,0,w,accept\n1,v,0,w,reject\n")
    assert labels(*files, decisions="d.csv") == ["pan"]
    late = saved("late.csv", track("u", "w"))
    assert "fits 2 answers" in refusal(
        "merge", late, *files, "--decisions", "d.csv", "-o", "o.json"
    )


def test_an_id_is_pinned_and_depends_on_no_order_or_format():
    rows = track("v", "w", 0, 3), track("v", "w", 300, 2, "oil")
    ycbb.save(frame_of(*rows), "w.json")
    for data in (ycbb.load("w.json"), ycbb.Dataset.from_pandas(frame_of(*rows)[::-1])):
        assert answer_ids(data) == ["aa9d48d69dab9259"]


def test_a_decision_does_not_pass_to_redrawn_boxes():
    succeeds("workers", saved("w.csv", track("v", "w")), "-o", "out")
    edit("out/decisions.csv", {0: {"decision": "reject"}})
    result = ycbb.Campaign(saved("w.csv", track("v", "w", 50))).merge(decisions="out/decisions.csv")
    assert (result.answers_used, said(result, "its boxes have changed")) == (1, 1)


def test_only_a_persons_accept_beats_the_requesters_rejection():
    succeeds("workers", saved("w.csv", track("v", "a"), track("u", "b")), "-o", "out")
    campaign = ycbb.Campaign(frame_of(track("v", "a", status="rejected"), track("u", "b")))
    assert campaign.merge(decisions="out/decisions.csv").answers_used == 1
    edit("out/decisions.csv", {0: {"decided_by": "person"}})
    assert campaign.merge(decisions="out/decisions.csv").answers_used == 2


def test_running_again_keeps_every_edit():
    a, b = saved("a.csv", track("v", "a"), track("u", "a")), saved("b.csv", track("t", "b"))
    succeeds("workers", a, b, "-o", "out")
    changes = {
        0: {"decision": "reject", "paid": "no"},
        1: {"reason": "asked her"},
        2: {"decision": "review"},
    }
    edit("out/decisions.csv", changes)
    for files in ([a], [a], [b, a]):  # The edit of b's answer outlasts the runs without it.
        result = as_json("workers", *files, "-o", "out")
    assert result["decision_counts"] == {"accept": 1, "review": 1, "reject": 1}
    rows = [
        (r["video"], r["decision"], r["paid"], r["note"]) for r in read_csv("out/decisions.csv")
    ]
    assert rows == [
        ("t", "review", "", ""),
        ("v", "reject", "no", ""),
        ("u", "accept", "", "asked her"),
    ]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"decision": "maybe"}, "line 2: decision must be"),
        ({"version": 5}, "format version 5"),
        ({"decided_by": "ycbb."}, "must be ycbb or person"),
    ],
)
def test_a_file_that_cannot_be_read_is_not_replaced(change, message):
    succeeds("workers", saved("w.csv", track("v", "w")), "-o", "out")
    edit("out/decisions.csv", {0: change})
    assert message in refusal("workers", "w.csv", "-o", "out")


@pytest.mark.slow
@pytest.mark.parametrize("version", [1, 2, 3])
def test_stored_files_open(version):
    shutil.copytree(DATA / "released/1/decisions", ".", dirs_exist_ok=True)
    shutil.copytree(DATA / f"released/{version}/decisions", ".", dirs_exist_ok=True)
    files = "answers.csv", "--gold", "gold.csv"
    before = as_json("merge", *files, "--decisions", "decisions.csv", "-o", "new.json")
    assert (before["left_out"]["rejected"], before["left_out"]["copied"]) == (3, 1)
    assert {
        d["decided_by"]
        for d in as_json("workers", *files, "--decisions", "decisions.csv")["decisions"]
    } == {"ycbb"}
    edit("decisions.csv", {5: {"decision": "accept"}, 9: {"decision": "reject"}})
    succeeds("workers", *files, "-o", ".")
    rows = read_csv("decisions.csv")
    assert [(r["answer"], r["decision"]) for r in rows if r["decided_by"] == "person"] == [
        ("5", "accept"),
        ("9", "reject"),
    ]
    after = as_json("merge", *files, "--decisions", "decisions.csv", "-o", "new.json")
    assert (after["left_out"]["rejected"], after["left_out"]["copied"]) == (4, 0)


@pytest.mark.parametrize("change", [{"verifier": "ann"}, {"done": "yes"}])
def test_an_edited_queue_is_not_replaced(change):
    command = "merge", saved("w.csv", track("v", "w"), track("=u", "w")), "-o", "out.json"
    succeeds(*command, "--verifier", "x")
    succeeds(*command)
    edit("out.review.csv", {1: change})
    assert "queue has been edited" in refusal(*command)
    succeeds(*command, "--queue", "new.csv")


def test_a_verifier_named_in_an_old_queue_is_not_replaced():
    write("out.review.csv", "video,segment,agreement,answers,objects,verifier\nv,0,,1,1,ann\n")
    command = "merge", saved("w.csv", track("v", "w")), "-o", "out.json"
    assert "queue has been edited" in refusal(*command)
    succeeds(*command, "--queue", "new.csv")
    assert rows_of(ycbb.load("out.json"), "video") == [("v",)]
    assert "ann" in Path("out.review.csv").read_text()
