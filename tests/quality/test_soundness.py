"""`merge` never publishes doubtful work as sound, and never loses a person's work."""

import shutil
from itertools import permutations
from pathlib import Path

import pytest

import ycbb
from tests.builders import read_csv, read_json, rows_of, write
from tests.quality.campaigns import frame_of, said, saved, track
from tests.running import DATA, as_json, refusal, succeeds

CASES = DATA / "cases/merging"
MERGE = "merge", CASES / "answers.csv", "--gold", CASES / "gold.csv", "-o", "out.json"


def pan_starts(video="soup", file="out.json"):
    return [x for *key, x in rows_of(ycbb.load(file), "video label xtl") if key == [video, "pan"]]


def whole(video, worker, x, frames=3, **more):
    return track(video, worker, x, frames, start_frame=0, stop_frame=frames, **more)


def test_a_gold_clip_is_published_with_the_golds_boxes():
    assert as_json(*MERGE)["segments_from_gold"] == 1
    assert pan_starts("test") == [20, 25, 30]


def test_contested_gold_gives_way_to_the_workers():
    work = frame_of(*(track("g", name, 300 + 2 * k, 3) for k, name in enumerate("abcde")))
    result = ycbb.Campaign(work, gold=frame_of(track("g", None, 0, 3))).merge()
    assert result.dataset.boxes.xyxy[:, 0].tolist() == [304, 313, 322]
    assert [task.doubt for task in result.queue] == ["its gold is contested"]


def test_a_rejected_worker_cannot_verify():
    succeeds(*MERGE)
    before = pan_starts()
    facts = as_json(*MERGE, "--verified", CASES / "by_rejected.csv")
    assert (pan_starts(), facts["segments_verified"]) == (before, 0)
    assert "Did not apply 1 answer by c" in facts["warnings"][0]


@pytest.mark.parametrize("names", list(permutations(["pass", "fix"])))
def test_a_correction_lies_on_top_of_a_whole_answer_whatever_the_names(names):
    facts = as_json(*MERGE, *(w for n in names for w in ("--verified", CASES / f"{n}.csv")))
    assert pan_starts() == [30, 40, 40]
    assert (facts["segments_verified"], facts["segments_changed"]) == (1, 1)
    for name, new in zip(names, "az", strict=True):
        write(f"verified/{new}.csv", (CASES / f"{name}.csv").read_bytes())
    succeeds(*MERGE, "--verified", "verified")
    assert pan_starts() == [30, 40, 40]


def test_an_id_and_an_email_are_one_worker():
    facts = as_json("workers", CASES / "twice")
    assert (len(facts["workers"]), len(facts["decisions"])) == (1, 1)


def test_replace_all_in_the_decisions_is_kept():
    command = "workers", DATA / "cases/reading/tables/dates.csv", "-o", "out"
    succeeds(*command)
    file = Path("out/decisions.csv")
    assert {row["decision"] for row in read_csv(file)} == {"accept", "review"}
    file.write_text(file.read_text().replace("accept", "reject"))
    succeeds(*command)
    decided = {(row["decision"], row["decided_by"]) for row in read_csv(file)}
    assert decided == {("reject", "person"), ("review", "ycbb")}


@pytest.fixture
def one_failed():
    """`shaky` misses two of the gold's six boxes, and is the only one to answer `lone`."""
    shaky = track("g", "shaky", 2, 6)[:4]
    tracks = [track("g", "good", 1, 6), shaky, track("lone", "shaky", 50, 3)]
    tracks += [track("fine", "good", 0, 3), track("new", "untested", 0, 3)]
    return "w.csv", "--gold", saved("gold.csv", track("g", None, 0, 6)), saved("w.csv", *tracks)


@pytest.mark.slow
def test_what_only_a_failed_worker_drew_is_marked_and_heads_the_queue(one_failed):
    facts = as_json("merge", *one_failed[:3], "--copies", 2, "-o", "out.json")
    assert [each["video"] for each in facts["doubtful"]] == ["lone", "new"]
    assert [each["video"] for each in facts["short"]] == ["fine"]
    assert [row["video"] for row in read_csv("out.review.csv")[:2]] == ["lone", "new"]
    released = as_json(
        "release", "out.json", "--splits", "100,0,0", "-o", "release", "--keep-doubtful"
    )
    assert released["segments_doubtful"] == 2
    marks = {row["video"]: row["doubtful"] for row in read_csv("release/tables/segments.csv")}
    assert marks == {"fine": "0", "g": "0", "lone": "1", "new": "1"}
    assert "Doubtful segments: 2 of 4" in Path("release/README.md").read_text("utf-8")


def test_a_persons_acceptance_makes_an_answer_sound(one_failed):
    succeeds("workers", *one_failed[:3], "-o", "workers")
    file = Path("workers/decisions.csv")
    file.write_text(file.read_text().replace(",lone,0,shaky,,,review", ",lone,0,shaky,,,accept"))
    facts = as_json("merge", *one_failed[:3], "-o", "out.json")
    assert facts["doubtful"] == [{"video": "new", "segment": 0}]


@pytest.mark.slow
def test_the_mark_lasts_until_every_box_is_verified(one_failed):
    succeeds("merge", *one_failed[:3], "-o", "out.json")
    succeeds("convert", "out.json", "-o", "out.csv")
    assert (
        as_json("release", "out.csv", "-o", "release", "--keep-doubtful")["segments_doubtful"] == 2
    )
    for rows, marked in ((track("lone", "v", 55), 2), (whole("lone", "v", 55), 1)):
        again = "merge", "out.json", "--verified", saved("v.csv", rows), "-o", "again.json"
        assert as_json(*again)["segments_doubtful"] == marked


@pytest.mark.parametrize("make", [track, whole])
@pytest.mark.parametrize(("days", "start"), [((1, 2), 20), ((2, 1), 10), ((1, 1), None)])
def test_of_two_verifiers_the_later_wins_or_the_segment_is_queued(make, days, start):
    checks = [
        make("v", name, x, 3, submitted_at=f"2024-03-0{day}T09:00:00Z")
        for name, x, day in zip("de", (10, 20), days, strict=True)
    ]
    result = ycbb.Campaign(frame_of(track("v", "a", 0, 3))).merge(verified=frame_of(*checks))
    assert [task.doubt for task in result.queue] == ["verifiers disagree"] * (start is None)
    assert said(result, "Verifiers disagree") == (start is None)
    assert start in (None, result.dataset.boxes.xyxy[0, 0])


@pytest.mark.parametrize(("verifiers", "queued"), [("d", ["v"]), ("de", [])])
def test_an_emptied_segment_returns_to_the_queue_once(verifiers, queued):
    empty = [[{"video": "v", "worker": n, "start_frame": 0, "stop_frame": 3}] for n in verifiers]
    checks = frame_of(*empty, whole("w", "d", 0))
    result = ycbb.Campaign(frame_of(*(track(v, "a", 0, 3) for v in "vw"))).merge(verified=checks)
    assert [task.video for task in result.queue] == queued
    assert list(result.dataset.videos.id) == ["w"]


@pytest.mark.slow
def test_correcting_a_dataset_keeps_who_drew_it():
    succeeds(*MERGE, "--verified", CASES / "pass.csv")
    fix = saved("fix.csv", track("test", "e", 23))
    succeeds("merge", "out.json", "--verified", fix, "-o", "new.json")
    old, new = (read_json(name)["database"] for name in ("out.json", "new.json"))
    (before,), (after,) = (each["soup"]["segments"]["0"]["objects"] for each in (old, new))
    assert before["verified"] and len(before["drawn_by"]) == 3
    for key in ("drawn_by", "agreement", "verified"):
        assert after[key] == before[key]
    assert pan_starts("test", "new.json") == [23, 25, 30]
    succeeds("release", "out.json", "-o", "release")
    succeeds("merge", "release", "--verified", fix, "-o", "from-release.json")
    assert as_json("diff", "new.json", "from-release.json")["differ"] is False
    assert read_json("from-release.json")["database"]["soup"]["segments"] == new["soup"]["segments"]


@pytest.mark.slow
def test_a_release_whose_test_boxes_are_elsewhere_is_not_corrected():
    succeeds(*MERGE)
    succeeds("release", "out.json", "--splits", "50,0,50", "--private", "secret", "-o", "release")
    assert "test boxes are not in" in refusal("merge", "release", "-o", "new.json")


def test_failed_workers_do_not_outvote_a_sound_one():
    tries = [
        track("g", "a", 1, 6),
        track("g", "b", 2, 6),
        track("g", "d", 3, 6)[:4],
        track("g", "f", 4, 6)[:4],
    ]
    work = frame_of(*tries, *(track("v", w, x, 3) for w, x in (("a", 20), ("d", 300), ("f", 305))))
    merged = ycbb.Campaign(work, gold=frame_of(track("g", None, 0, 6))).merge().to_pandas()
    assert merged[merged.video == "v"].xtl.tolist() == [20, 29, 38]


def test_a_verified_box_outlasts_later_answers():
    succeeds(*MERGE, "--verified", CASES / "pass.csv")
    facts = as_json(
        "merge", "out.json", saved("late.csv", track("soup", "z", 22, 3)), "-o", "n.json"
    )
    assert pan_starts(file="n.json") == [30, 35, 40]
    assert "Verified segments stay as they are" in facts["warnings"][0]


def test_a_decision_follows_a_worker_from_their_number_to_their_email():
    succeeds("workers", CASES / "twice/button.json", "-o", "w")
    Path("w/decisions.csv").write_text(
        Path("w/decisions.csv").read_text().replace("accept", "reject")
    )
    assert "1 rejected" in refusal("merge", CASES / "twice", "-o", "out.json")


@pytest.mark.slow
def test_the_next_release_keeps_the_answers_for_its_card():
    succeeds(*MERGE)
    succeeds("release", "out.json", "-o", "v1")
    write("v1-private/details.yaml", "name: Soups\n")
    succeeds("release", "out.json", "--previous", "v1", "-o", "v2")
    assert "\n# Soups" in Path("v2/README.md").read_text("utf-8")
    assert "Soups" in Path("v2-private/details.yaml").read_text("utf-8")


def test_repeated_files_add_up_and_a_repeated_output_is_refused():
    work = saved("w.csv", *(track(v, w, x, 3) for v in "uv" for w, x in (("a", 0), ("b", 4))))
    for name, video in (("first.csv", "u"), ("second.csv", "v")):
        write(name, f"video,worker,decision\n{video},a,reject\n")
    both = "--decisions", "first.csv", "--decisions", "second.csv"
    assert as_json("merge", work, *both, "-o", "out.json")["left_out"]["rejected"] == 2
    golds = (w for v in "uv" for w in ("--gold", saved(f"{v}.csv", track(v, None, 0, 3))))
    assert len(as_json("validate-worker", work, *golds)["attempts"]) == 4
    shutil.copytree(CASES, "cases")
    assert "takes one path" in refusal("workers", work, "--frames", "cases", "--frames", ".")


def test_a_verifier_whom_no_answer_names_gets_a_warning():
    result = ycbb.Campaign(frame_of(track("v", "maria"))).merge(verifier=["marie"])
    assert said(result, "No answer names the verifier 'marie'") == said(result, "'maria'?") == 1


@pytest.mark.parametrize("wrong_x", [300, 140])
def test_idle_workers_do_not_make_a_models_error_unanimous(wrong_x):
    """The model is wrong about the pan, on the gold too, and right about the egg."""

    def drawn(worker, pan_x, videos="gv"):
        own = [track(video, worker, pan_x, 3) for video in videos]
        return [*own, *(track(video, worker, 500, 3, "egg") for video in videos)]

    work = frame_of(*drawn("idle1", wrong_x, "gvw"), *drawn("idle2", wrong_x), *drawn("keen", 100))
    gold = frame_of(track("g", None, 100, 3), track("g", None, 500, 3, "egg"))
    lenient = {
        "allowed_misses": 5,
        "gold": gold,
        "start_from": frame_of(*drawn(None, wrong_x, "gvw")),
    }
    merged = ycbb.Campaign(work, **lenient).merge().to_pandas().query("frame == 0 and video != 'g'")
    found = merged[["video", "label", "xtl", "untouched"]].itertuples(index=False, name=None)
    assert set(found) == {
        ("v", "pan", 100, None),
        ("v", "egg", 500, True),
        ("w", "pan", wrong_x, True),
        ("w", "egg", 500, True),
    }
