"""A campaign's folder, from its first round to a corrected release."""

import shlex
import shutil
from pathlib import Path

import pytest

import ycbb
from tests.builders import ELSEWHERE, HERE, captions, layout, read_csv, read_json, rows_of, write
from tests.campaign.folders import STEPS, answer, start
from tests.running import DATA, as_json, refusal, succeeds


def gold_of(round_="."):
    rows = read_csv(f"c/{round_}/manifest.csv")
    return [int(row["segment"]) for row in rows if row["gold"] == "1"]


def follow_status(folder="c"):
    command = as_json("status", folder)["next"]
    return command and (command.split()[1], as_json(*shlex.split(command)[1:]))


@pytest.fixture
def round_one():
    """Ada does the gold and one task, and quits. Sam does all, and fails the gold."""
    start("--copies", 2, "--name", "Woks")
    (gold,) = gold_of()
    done, *left = sorted({0, 1, 2, 3} - {gold})
    answer("gold", "me"), answer("batch1", "ada", 2, only=[gold, done])
    answer("batch1", "sam", -2, loose=2)
    return gold, done, left


def test_status_says_who_has_done_what_and_what_is_lacking(round_one):
    _, done, left = round_one
    facts = as_json("status", "c")
    assert (facts["name"], facts["segments"], facts["segments_done"]) == ("Woks", 4, 1)
    assert [(w["worker"], w["answers"], w["sound_answers"]) for w in facts["workers"]] == [
        ("ada", 2, 2),
        ("sam", 4, 0),
    ]
    lacking = {each["segment"]: each["sound_answers"] for each in facts["lacking"]}
    assert lacking == {done: 1} | dict.fromkeys(left, 0)
    merged = as_json("merge", "c")
    assert [each["segment"] for each in merged["doubtful"]] == left
    assert [each["segment"] for each in merged["short"]] == [done]


@pytest.mark.slow
def test_following_status_leads_to_a_release_and_a_corrected_one(round_one, monkeypatch):
    monkeypatch.setattr("ycbb.publishing.card.TOPICS", ())
    gold, done, left = round_one
    name, made = follow_status()
    assert (name, made["gold_reused"]) == ("tasks", [{"video": "a", "segment": gold}])
    rows = read_csv("c/round2/manifest.csv")
    assert {(r["batch"], r["copies"], int(r["segment"])) for r in rows if r["gold"] == "0"} == {
        *(("batch2", "2", segment) for segment in left),
        ("batch3", "1", done),
    }
    assert as_json("tasks", "c")["tasks"] == 0  # They are out already.

    Path("c").rename("moved")
    for batch, user, shift in (("batch2", "ben", 2), ("batch2", "cy", -2), ("batch3", "ben", -2)):
        answer(f"round2/{batch}", user, shift, folder="moved")
    assert [follow_status("moved")[0], (last := follow_status("moved"))[0]] == ["merge", "release"]
    assert (last[1]["segments_doubtful"], follow_status("moved")) == (0, None)
    assert "\n# Woks" in Path("moved/release/README.md").read_text("utf-8")
    assert "ladle" in Path("moved/release/class_file.csv").read_text("utf-8")

    shutil.copytree("moved/release", "first")
    row = f"a,{done},wok,1,311,200,409,300"
    write("moved/corrections/x.csv", f"video,segment,label,frame,xtl,ytl,xbr,ybr\n{row}\n")
    assert follow_status("moved")[0] == "merge"
    succeeds("release", "moved")
    assert follow_status("moved") is None
    assert as_json("diff", "first", "moved/release", code=1)["changed"] == 1


def test_gold_that_a_page_has_shown_is_not_used_again(round_one):
    succeeds("workers", "c", "--worker-pages")
    assert as_json("tasks", "c")["gold_reused"] == []
    assert round_one[0] not in gold_of("round2") and len(gold_of("round2")) == 2
    assert len(read_json("c/round2/gold/tasks.json")) == 1


def test_new_captions_join_the_next_round_and_unknown_nouns_are_named(round_one):
    write("more.json", captions({"a": [*STEPS, (5, 8, "stir the wok with the spatula")]}))
    facts = as_json("tasks", "c", "more.json")
    assert facts["unknown_nouns"] == ["spatula"]
    assert as_json("status", "c")["segments"] == 5


def test_verifiers_get_the_campaigns_words_and_settle_their_segments(round_one):
    succeeds("merge", "c")
    succeeds("tasks", "c", "--queue", "c/dataset.review.csv")
    for task in read_json("c/review/review/tasks.json"):
        assert [word["value"] for word in task["data"]["words"]][:2] == ["sauce", "wok"]
    answer("review/review", "vera", 1)
    assert as_json("merge", "c")["segments_verified"] == 0  # Nobody knows her yet.
    facts = as_json("merge", "c", "--verifier", "vera")
    assert (facts["segments_verified"], facts["segments_doubtful"]) == (3, 0)
    assert as_json("status", "c")["segments_done"] == 4


def test_decisions_and_corrections_from_outside_are_remembered(round_one):
    write("mine.csv", f"video,segment,worker,decision\na,{round_one[2][0]},sam,accept\n")
    write(
        "fix.csv",
        f"video,segment,label,frame,xtl,ytl,xbr,ybr\na,{round_one[1]},wok,0,305,200,400,300",
    )
    first = ycbb.Campaign("c").merge(decisions="mine.csv", verified="fix.csv")
    Path("mine.csv").unlink(), Path("fix.csv").unlink()
    again = ycbb.Campaign("c").merge()
    assert (again.segments_doubtful, again.segments_verified) == (1, 1)
    assert rows_of(again.dataset) == rows_of(first.dataset)


def test_an_edited_dataset_is_neither_replaced_nor_passed_over(round_one):
    succeeds("merge", "c")
    file = Path("c/dataset.json")
    file.write_text(file.read_text().replace('"wok"', '"woks"'))
    assert all("has been edited" in refusal(name, "c") for name in ("merge", "release"))


def test_a_folder_without_answers_says_so():
    start()
    for name in ("workers", "merge", "release", "validate-worker"):
        assert "no worker's answer has come back yet" in refusal(name, "c")
    assert "not a campaign's folder" in refusal("status", "videos")
    write("c/ycbb-campaign.json", read_json("c/ycbb-campaign.json") | {"format_version": 3})
    assert "format version 3" in refusal("status", "c")


@pytest.mark.parametrize("tool", ["cvat", "label-studio"])
def test_a_released_bundle_opens_as_a_campaign(tool):
    shutil.copytree(DATA / f"released/2/bundle-{tool}", "c")
    facts = as_json("status", "c")
    assert (facts["segments"], facts["segments_done"]) == (len(read_csv("c/manifest.csv")), 0)


def test_known_gold_that_no_batch_needs_is_published_too():
    known = {k: [("sauce", [HERE] * 3), ("wok", [ELSEWHERE] * 3)] for k in (0, 1)}
    start("--gold", write("known.json", layout({"a": known})))
    answer("batch1", "ada", only=[2, 3])
    assert ycbb.Campaign("c").merge().segments == 4


@pytest.mark.slow
def test_a_second_release_still_says_how_the_splits_were_made():
    start("--copies", 2)
    answer("gold", "me"), answer("batch1", "ada"), answer("batch1", "ben", 2)
    succeeds("release", "c", "--splits", "100,0,0", "--seed", 3)
    succeeds("release", "c")
    assert "in the shares 100 : 0 : 0 (seed 3)" in Path("c/release/README.md").read_text("utf-8")
