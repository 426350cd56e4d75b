"""Unchecked work is never paid by default, or published as good."""

import os
import shutil
from pathlib import Path

import pandas as pd
import pytest

import ycbb
from tests.builders import captions, read_csv, read_json, rows_of, write
from tests.campaign.folders import STEPS, answer, start
from tests.quality.campaigns import frame_of, saved, track
from tests.running import DATA, as_json, refusal, succeeds

WITH_GOLD = "answers.csv", "--gold", "gold.csv"
ALL_PUBLIC = "--splits", "100,0,0"
pytestmark = pytest.mark.filterwarnings("ignore::ycbb.ResultWarning")


@pytest.fixture(autouse=True)
def case(monkeypatch):
    monkeypatch.setattr("ycbb.publishing.card.TOPICS", ())
    shutil.copytree(DATA / "cases/gate", ".", dirs_exist_ok=True)


def videos(places):
    return sorted(each["video"] for each in places)


def decisions(folder="workers"):
    rows = read_csv(f"{folder}/decisions.csv")
    return {(row["worker"], row["video"]): row["decision"] for row in rows}


def released(folder="release"):
    return {(row["video"], row["segment"]) for row in read_csv(f"{folder}/tables/segments.csv")}


def gold_segment():
    return next(int(row["segment"]) for row in read_csv("c/manifest.csv") if row["gold"] == "1")


def test_each_kind_of_worker_gets_one_verdict_from_every_command():
    records = as_json("workers", *WITH_GOLD, "-o", "workers")["workers"]
    outcomes = {each["worker"]: each["gold_verdicts"][""] for each in records}
    assert outcomes == {"careful": "passed", "nearly": "failed", "sloppy": "failed"} | (
        dict.fromkeys(("untested", "twin-1", "twin-2"), "untested")
    )
    checked = as_json("validate-worker", *WITH_GOLD, code=1)["workers"]
    assert {each["worker"]: each["verdict"] for each in checked} == outcomes
    assert {key: word for key, word in decisions().items() if "test-" not in key[1]} == {
        ("careful", "soup"): "accept",
        ("nearly", "rice"): "review",
        ("untested", "stew"): "review",
        ("sloppy", "salad"): "reject",
        ("twin-1", "toast"): "review",
        ("twin-2", "toast"): "review",
    }
    assert videos(as_json("merge", *WITH_GOLD, "-o", "m.json")["doubtful"]) == ["rice", "stew"]
    facts = as_json("release", "m.json", "-o", "release", *ALL_PUBLIC)
    assert videos(facts["left_out"]["doubtful"]) == ["rice", "stew"]
    assert {video for video, _ in released()} == {"soup", "toast", "test-1", "test-2"}
    card = Path("release/README.md").read_text("utf-8")
    assert "Of 3 workers who met enough gold to tell, 1 passed" in card
    assert "Left out: 3 of 7 segments" in card


def test_leaving_out_the_gold_forgets_nothing(tmp_path_factory):
    succeeds("workers", *WITH_GOLD, "-o", "workers")
    before, home = decisions(), Path.cwd()
    succeeds("workers", "answers.csv", "-o", "workers")
    assert decisions() == before
    os.chdir(tmp_path_factory.mktemp("elsewhere"))
    assert videos(as_json("merge", home / "answers.csv", "-o", "m.json")["doubtful"]) == [
        "rice",
        "stew",
    ]


def test_a_table_that_repeats_the_merge_verifies_only_what_it_changes():
    succeeds("merge", *WITH_GOLD, "-o", "m.json")
    succeeds("convert", "m.json", "-o", "m.csv")
    table = pd.read_csv("m.csv")
    table.loc[table.index[table.video == "soup"][0], "xtl"] += 7
    table.to_csv("m.csv", index=False)
    facts = as_json("merge", *WITH_GOLD, "--verified", "m.csv", "-o", "again.json")
    assert (facts["segments_verified"], videos(facts["doubtful"])) == (1, ["rice", "stew"])
    assert as_json("diff", "m.json", "again.json", code=1)["changed"] == 1


def test_an_edited_dataset_is_kept():
    succeeds("merge", *WITH_GOLD, "-o", "m.json")
    write("m.json", Path("m.json").read_text().replace('"pan"', '"pot"', 1))
    assert "has been edited" in refusal("merge", *WITH_GOLD, "-o", "m.json")


@pytest.mark.parametrize(("count", "size"), [(102, 100), (7, 5), (6, 5), (2, 1), (101, 100)])
def test_every_caption_gets_a_task(count, size):
    write("c.json", captions({"a": [(k, k + 1, "heat the pan") for k in range(count)]}))
    succeeds("tasks", "c.json", "--batch-size", size, "-o", "tasks.csv")
    assert {int(row["segment"]) for row in read_csv("tasks.csv")} == set(range(count))


def test_those_who_failed_cannot_outvote_one_who_passed():
    tracks = [track("g", "good", 1, 6), track("t", "good", 0, 3), track("t", "good", 400, 3)]
    for k, name in enumerate("abc"):
        tracks += [track("g", name, 3 + k, 6)[:4], track("t", name, 40 + k, 3)]
    campaign = ycbb.Campaign(frame_of(*tracks), gold=frame_of(track("g", None, 0, 6)))
    boxes = rows_of(campaign.merge(skip_contested=False).dataset, "video frame xtl")
    assert [x for video, frame, x in boxes if (video, frame) == ("t", 0)] == [0, 400]


def test_a_setting_is_what_was_given_else_what_was_stored():
    start("--copies", 2, "--iou", 0.97)
    start()
    record = read_json("c/ycbb-campaign.json")
    assert (record["copies"], record["pass_rule"]["iou"]) == (2, 0.97)
    assert "IoU of 0.97" in Path("c/instructions.html").read_text("utf-8")
    answer("gold", "me"), answer("batch1", "ada", 2)
    assert not as_json("validate-worker", "c", code=1)["passed"]
    assert as_json("validate-worker", "c", "--iou", 0.5)["passed"]


def test_a_lone_expert_vouches_for_their_own_work_in_one_step():
    start()
    answer("batch1", "me")
    assert "ycbb workers c --accept me" in refusal("release", "c", *ALL_PUBLIC)
    succeeds("workers", "c", "--accept", "me")
    succeeds("release", "c", *ALL_PUBLIC)
    assert len(released("c/release")) == 4
    assert "Nobody was checked" in Path("c/release/README.md").read_text("utf-8")


def test_a_published_segment_is_not_dropped_in_silence():
    start()
    answer("gold", "me"), answer("batch1", "ada", 2)
    succeeds("release", "c", *ALL_PUBLIC)
    succeeds("workers", "c", "--reject", "ada")
    assert "--keep-doubtful" in refusal("release", "c", *ALL_PUBLIC)


def test_frames_that_nobody_was_shown_are_not_published_as_empty():
    rows = track("part", "a", 0, 3, start_frame=0, stop_frame=3)
    rows += track("part", "b", 0, 9, start_frame=6, stop_frame=9)[6:]
    succeeds("merge", saved("w.csv", rows, track("whole", "a", 0, 3)), "-o", "m.json")
    facts = as_json("release", "m.json", "-o", "release", "--keep-doubtful", *ALL_PUBLIC)
    assert (videos(facts["left_out"]["unseen"]), released()) == (["part"], {("whole", "0")})


def test_the_real_database_has_too_few_frames_to_release(shared):
    succeeds("merge", shared / "real/vatic/vatic_mysqldump.sql", "-o", "m.json")
    assert "nobody was shown" in refusal("release", "m.json", "-o", "release", "--keep-doubtful")


def test_gold_that_a_page_has_shown_tests_no_model():
    start()
    answer("gold", "me"), answer("batch1", "ada", 2, loose=1)
    succeeds("workers", "c", "--worker-pages")
    succeeds("release", "c", "--splits", "0,0,100")
    tested = ycbb.load("c/release-private/testing_reference.json").segment_keys
    assert {number for _, number in tested} == {0, 1, 2, 3} - {gold_segment()}
    assert Path("c/.gitignore").is_file()


def test_public_boxes_are_no_gold():
    succeeds("release", "gold.csv", "-o", "release", *ALL_PUBLIC)
    write("c.json", captions({"test-1": STEPS}))
    public = "release/annotations/training.json"
    assert "no gold" in refusal(
        "tasks", "c.json", "--gold", public, "--to", "cvat", "--videos", ".", "-o", "c"
    )


def test_a_verifiers_answer_has_a_decision_and_is_paid():
    start()
    answer("gold", "me"), answer("batch1", "ada", 2)
    succeeds("merge", "c")
    succeeds("tasks", "c", "--queue", "c/dataset.review.csv")
    answer("review/review", "stranger", 40)
    assert as_json("merge", "c")["segments_verified"] == 0
    succeeds("workers", "c")
    pay = {row["worker"]: row for row in read_csv("c/workers/workers.csv")}
    assert (pay["ada"]["accepted_answers"], float(pay["ada"]["accepted_time_s"])) == ("4", 360)
    assert (pay["stranger"]["accepted_answers"], pay["stranger"]["answers_to_review"]) == ("0", "3")
    succeeds("workers", "c", "--accept", "stranger")
    assert as_json("merge", "c")["segments_verified"] == 3


def test_a_sentence_can_be_corrected_and_an_unanswered_round_withdrawn():
    start("--copies", 2)
    answer("gold", "me"), answer("batch1", "ada", 2)
    write("c.json", captions({"a": [(0, 3, "tip the sauce into the wok"), *STEPS[1:]]}))
    assert as_json("tasks", "c", "c.json")["sentences_corrected"] == 1
    assert as_json("status", "c")["next"] == "ycbb sync c"
    assert as_json("tasks", "c", "--withdraw")["withdrawn"] == ["batch2"]
    assert as_json("status", "c")["next"] == "ycbb tasks c"
    assert "cannot be withdrawn" in refusal("tasks", "c", "--withdraw")
    succeeds("merge", "c")
    assert "tip the sauce into the wok" in ycbb.load("c/dataset.json").segments.sentence


def test_one_frame_of_whole_disagreement_is_queued():
    astray = track("t", "b", 3, 20)
    astray[7] |= {"xtl": 600, "xbr": 700}
    tracks = track("t", "a", 0, 20), astray, track("u", "a", 0, 20), track("u", "b", 25, 20)
    first = ycbb.Campaign(frame_of(*tracks)).merge().queue[0]
    assert (first.video, first.frames_in_dispute) == ("t", 1)


def test_a_dump_of_keyframes_passes_before_and_after_it_is_imported():
    def dump(frames):
        return "".join(f'0 {10 * k} 9 {10 * k + 99} 99 {k} 0 0 0 "pan"\n' for k in frames)

    write("gold/a_00.txt", dump(range(11))), write("work/a_00.txt", dump([0, 10]))
    succeeds("import-vatic", "work", "-o", "work.json")
    for work in ("work/a_00.txt", "work.json"):
        assert as_json("validate-worker", work, "--gold", "gold/a_00.txt")["passed"]


@pytest.mark.parametrize(
    ("licence", "spelt"),
    [("https://creativecommons.org/licenses/by/4.0/", "cc-by-4.0"), ("Apache 2.0", "apache-2.0")],
)
def test_the_card_spells_the_licence_as_the_hub_does(licence, spelt):
    details = write("details.yaml", f"licence: {licence}\n")
    succeeds("release", "gold.csv", "-o", "release", "--details", details, *ALL_PUBLIC)
    assert f"\nlicense: {spelt}\n" in Path("release/README.md").read_text("utf-8")


def test_a_worker_who_answers_the_gold_is_not_checked_against_it():
    start()
    answer("gold", "me"), answer("gold", "sly", 60)
    answer("batch1", "sly", 60), answer("batch1", "ada", 2)
    verdicts = as_json("validate-worker", "c", code=1)["workers"]
    assert {each["worker"]: each["verdict"] for each in verdicts} == {
        "ada": "passed",
        "sly": "failed",
    }


def test_passing_ones_own_gold_is_no_check():
    start()
    answer("gold", "me"), answer("batch1", "me")
    assert "ycbb workers c --accept me" in refusal("release", "c", *ALL_PUBLIC)
    succeeds("merge", "c", "--verifier", "me")
    succeeds("release", "c", *ALL_PUBLIC)
    assert "Nobody was checked" in Path("c/release/README.md").read_text("utf-8")


def test_no_route_goes_around_the_gold():
    succeeds("merge", *WITH_GOLD, "-o", "m.json")
    assert "merged with the gold" in refusal("merge", "answers.csv", "-o", "m.json")
    one_each = saved("w.csv", track("g", "sly", 70, 6), track("t", "sly", 0, 3))
    succeeds("workers", one_each, "--gold", saved("g.csv", track("g", None, 0, 6)), "-o", "w")
    assert "Run `ycbb merge`" in refusal("release", one_each, "-o", "release")
    start()
    answer("gold", "me"), answer("batch1", "sly", 60)
    assert "belong to a campaign" in refusal("merge", "c/exports", "-o", "loose.json")


def test_shown_gold_is_left_out_of_a_dataset_that_was_merged_before():
    start()
    answer("gold", "me"), answer("batch1", "ada", 2, loose=1)
    succeeds("merge", "c")
    succeeds("workers", "c", "--worker-pages")
    facts = as_json("release", "c/dataset.json", "-o", "release", "--splits", "0,0,100")
    assert facts["left_out"]["shown_gold"] == [{"video": "a", "segment": gold_segment()}]


def test_gold_stays_private_while_its_batch_waits_for_a_worker():
    start("--copies", 2)
    answer("gold", "me"), answer("batch1", "ada", 2)
    succeeds("release", "c", *ALL_PUBLIC)
    assert {int(number) for _, number in released("c/release")} == {0, 1, 2, 3} - {gold_segment()}
    answer("batch1", "ben", -2)
    succeeds("release", "c", *ALL_PUBLIC)
    assert len(released("c/release")) == 4


def test_an_empty_answer_is_paid_only_if_another_agrees():
    def empty(video, worker):
        return [{"video": video, "worker": worker}]

    rows = track("g", "a", 1, 6), track("g", "b", 3, 6), empty("t", "a")
    path = saved("w.csv", *rows, empty("u", "a"), empty("u", "b"))
    found = ycbb.Campaign(path, gold=frame_of(track("g", None, 0, 6))).workers().decisions
    assert {(d.video, d.decision) for d in found if d.video != "g"} == {
        ("t", "review"),
        ("u", "accept"),
    }


def test_the_first_command_does_not_undo_a_corrected_sentence():
    start()
    write("fix.json", captions({"a": [(0, 3, "tip the sauce into the wok")]}))
    succeeds("tasks", "c", "fix.json")
    start(), start()
    assert ycbb.load("c/segments.json").segments.sentence[0] == "tip the sauce into the wok"
