from itertools import permutations

import pytest
from hypothesis import given, settings, strategies as st

import ycbb
from tests.builders import (
    ELSEWHERE,
    HERE,
    HIDDEN,
    as_csv,
    box,
    layout,
    read,
    read_json,
    table,
    write,
)
from tests.formats.examples import assignment
from tests.running import DATA, as_json, refusal, run

CASES = read_json(DATA / "gold/expected.json")
GOOD, BAD = (0, 0, 100, 100), (300, 300, 400, 400)
COLUMNS = "video,worker,batch,answer,label,frame,xtl,ytl,xbr,ybr"


def attempt(work, gold, **rule):
    work, gold = (read(layout({"a": {0: tracks}})) for tracks in (work, gold))
    return ycbb.Campaign(work, gold=gold, **rule).check_gold().attempts[0]


@pytest.mark.slow
@pytest.mark.parametrize("unit", ["box", "frame", "track"])
@pytest.mark.parametrize("case", CASES)
def test_known_cases(case, unit):
    expected = CASES[case]["misses"][unit]
    files = DATA / f"gold/{case}.txt", "--gold", DATA / "gold/gold.txt"
    result = as_json("validate-worker", *files, "--miss-unit", unit, code=int(expected > 1))
    assert result["attempts"][0]["misses"] == expected
    assert result["passed"] == result["attempts"][0]["passed"] == (expected <= 1)


PLACES = [HERE, ELSEWHERE, HIDDEN]
tracks = st.lists(
    st.tuples(st.sampled_from(["egg", "egg", "pan"]), st.tuples(*[st.sampled_from(PLACES)] * 3)),
    min_size=1,
    max_size=3,
)


def fewest_misses(work, gold, unit):
    """By trying every pairing."""
    nobody, counts = (None, [HIDDEN] * 3), []
    for order in permutations(work + [nobody] * len(gold)):
        pairs = list(zip(gold + [nobody] * len(work), order, strict=True))
        if all(None in (a[0], b[0]) or a[0] == b[0] for a, b in pairs):
            missed = [
                (k, t) for k, (a, b) in enumerate(pairs) for t in range(3) if a[1][t] != b[1][t]
            ]
            units = {
                "box": missed,
                "track": {k for k, _ in missed},
                "frame": {t for _, t in missed},
            }
            counts.append(len(units[unit]))
    return min(counts)


@pytest.mark.slow
@pytest.mark.parametrize("unit", ["box", "frame", "track"])
@settings(max_examples=150)
@given(tracks, tracks)
def test_the_pairing_gives_the_fewest_misses(unit, work, gold):
    assert attempt(work, gold, miss_unit=unit).misses == fewest_misses(work, gold, unit)


def test_counting_frames_can_need_another_pairing_than_counting_boxes():
    a, b, c = HERE, ELSEWHERE, box(200, 0, 300, 100)
    gold = [("egg", [a, a, a, a, a]), ("egg", [b, b, b, b, b])]
    work = [("egg", [a, a, c, c, c]), ("egg", [c, c, a, b, b])]
    work, gold = [*work, ("pan", [HIDDEN] * 5)], [*gold, ("pan", [a, a, HIDDEN, a, a])]
    work[0] = ("egg", [a, a, b, c, c])
    assert attempt(work, gold, miss_unit="box").misses == 10
    assert attempt(work, gold, miss_unit="frame").misses == 4


@pytest.mark.parametrize(("wrong", "share", "misses"), [(2, 0.2, 0), (3, 0.2, 1), (3, 0.25, 1)])
def test_tolerance_forgives_a_share_of_a_track(wrong, share, misses):
    work = [("pan", [ELSEWHERE] * wrong + [HERE] * (10 - wrong))]
    assert (
        attempt(work, [("pan", [HERE] * 10)], miss_unit="track", tolerance=share).misses == misses
    )


def test_feedback_gives_object_frame_iou_and_reason():
    result = attempt(
        [("pan", [box(10, 20, 110, 60), HIDDEN, HERE]), ("oil", [ELSEWHERE])],
        [("egg", [HERE, HIDDEN, HIDDEN]), ("pan", [HERE, HERE, HIDDEN])],
    )
    assert {(m.object, m.label, m.frame, m.iou, m.reason) for m in result.feedback} == {
        (0, "egg", 0, None, "object not drawn"),
        (1, "pan", 0, 0.4, "overlap is under 0.5"),
        (1, "pan", 1, None, "in view, but left without a box"),
        (1, "pan", 2, None, "drawn while out of view"),
        (None, "oil", 0, None, "no such object in the gold"),
    }
    assert (result.gold_boxes, result.hits, result.mean_iou) == (3, 0, pytest.approx(0.4 / 3))


def test_a_swapped_label_is_called_one():
    result = attempt([("oil", [HERE] * 2)], [("pan", [HERE] * 2)])
    assert {each.reason for each in result.feedback} == {
        "swapped label: it was drawn as oil",
        "swapped label: this box is on the pan",
    }


@pytest.mark.parametrize(("boxes", "inconclusive"), [(1, True), (2, False)])
def test_too_little_gold_is_inconclusive(boxes, inconclusive):
    path = write("a.json", layout({"a": {0: [("pan", [HERE] * boxes)]}}))
    result = as_json("validate-worker", path, "--gold", path, code=int(inconclusive))
    assert result["attempts"][0]["passed"]
    assert result["attempts"][0]["inconclusive"] is inconclusive
    assert ("a careless answer could pass" in " ".join(result["warnings"])) is inconclusive


def test_any_pass_qualifies_a_worker_for_that_batch_only():
    def answer(video, batch, number, corners):
        return [(video, "w", batch, number, "pan", frame, *corners) for frame in range(3)]

    gold = write("gold.csv", table(answer("g1", "", 0, GOOD) + answer("g2", "", 0, GOOD), COLUMNS))
    rows = answer("g1", "b1", 0, BAD) + answer("g1", "b1", 1, GOOD) + answer("task", "b1", 0, BAD)
    result = as_json("validate-worker", write("w.csv", table(rows, COLUMNS)), "--gold", gold)
    assert [each["passed"] for each in result["attempts"]] == [False, True]
    write("w.csv", table(rows + answer("g2", "b2", 0, BAD), COLUMNS))
    assert not as_json("validate-worker", "w.csv", "--gold", gold, code=1)["passed"]


def test_a_worker_is_judged_only_on_the_frames_shown():
    truth = box(10, 20, 40, 60)
    gold = write("gold.json", layout({"a": {0: [("pan", [truth] * 9)]}}, (200, 100)))
    work = write("w.csv", as_csv([assignment(k, f"a_00_000{k}.jpg", WorkerId="w") for k in (2, 5)]))
    (only,) = as_json("validate-worker", work, "--gold", gold, code=1)["attempts"]
    assert (only["gold_boxes"], only["misses"]) == (2, 0)


def test_work_at_another_size_is_scaled_to_the_gold():
    gold = write("gold.json", layout({"a": {0: [("pan", [HERE] * 3)]}}))
    work = write("w.json", layout({"b": {1: [("pan", [box(20, 40, 220, 240)] * 3)]}}, (1440, 810)))
    assert as_json("validate-worker", work, "--gold", gold)["attempts"][0]["mean_iou"] == 1


@pytest.mark.parametrize(
    ("dissenters", "workers", "named"), [(4, 5, True), (3, 5, False), (2, 2, False)]
)
def test_a_gold_box_that_nearly_all_miss_is_contested(dissenters, workers, named):
    gold = write("gold.csv", table([("a", "", "pan", frame, *GOOD) for frame in range(3)]))
    rows = [
        ("a", f"w{k}", "pan", frame, *(BAD if frame == 1 and k < dissenters else GOOD))
        for k in range(workers)
        for frame in range(3)
    ]
    command = "validate-worker", write("w.csv", table(rows)), "--gold", gold, "--allowed-misses", 0
    warnings = as_json(*command, "--no-skip-contested", code=1)["warnings"]
    assert any("frame 1 is missed by" in warning for warning in warnings) is named
    assert run(*command).code == int(not named)


def test_work_that_answers_no_gold_is_refused():
    gold = write("gold.csv", table([(video, "", "pan", 0, *GOOD) for video in "ab"]))
    work = write("w.csv", table([("c", "w", "pan", 0, *GOOD)]))
    assert "video ids agree" in refusal("validate-worker", work, "--gold", gold)


def test_the_cars_batch(shared):
    folder = shared / "real/mturk"
    work = folder / "cars_batch_results.csv", "--gold"
    sound = as_json("validate-worker", *work, folder / "cars_gold_sound.csv", code=1)["attempts"]
    passed = [each for each in sound if each["passed"]]
    assert (len(sound), len(passed), sum(each["inconclusive"] for each in passed)) == (66, 65, 17)

    published = *work, folder / "cars_gold.csv"
    result = as_json("validate-worker", *published, code=1)
    named = {text.split("video ")[1][:16] for text in result["contested"]}
    assert named == {"1002f337f91b7932", "104b3a47edc67285", "1271622877a21c47"}
    assert all(video in " ".join(result["warnings"]) for video in named)
    skipping = as_json("validate-worker", *published, "--skip-contested", code=1)["attempts"]
    assert skipping == sound
    failed = {each["worker"] for each in sound if not each["passed"]}
    decisions = as_json("workers", *published)["decisions"]
    by_gold = [d for d in decisions if d["decision"] == "reject" and "requester" not in d["reason"]]
    assert {each["worker"] for each in by_gold} <= failed


def test_an_object_that_nearly_all_add_may_be_missing_from_the_gold():
    rows = [
        ("a", f"w{k}", label, f, *GOOD)
        for k in range(3)
        for label in ("pan", "egg")
        for f in (0, 1)
    ]
    gold = write("gold.csv", table([row for row in rows[:4] if row[2] == "pan"]))
    command = "validate-worker", write("w.csv", table(rows)), "--gold", gold
    assert any("may lack a box for egg" in text for text in as_json(*command)["warnings"])
    assert not as_json(*command, "--no-skip-contested", code=1)["passed"]


def test_only_the_frames_that_the_gold_covers_are_judged():
    columns = "video,stop_frame,label,frame,xtl,ytl,xbr,ybr"
    gold = write("gold.csv", table([("a", 3, "pan", k, *GOOD) for k in range(3)], columns))
    work = write("w.csv", table([("a", "w", "pan", k, *GOOD) for k in range(9)]))
    assert as_json("validate-worker", work, "--gold", gold)["attempts"][0]["misses"] == 0


def test_gold_images_pool_within_a_batch_and_not_across_batches():
    gold = write("gold.csv", table([(image, "", "pan", 0, *GOOD) for image in "abcd"]))
    rows = [(image, "w", "b1", 0, "pan", 0, *GOOD) for image in "ab"]
    rows += [(image, "w", "b2", 0, "pan", 0, *BAD) for image in "cd"]
    result = as_json(
        "validate-worker", write("w.csv", table(rows, COLUMNS)), "--gold", gold, code=1
    )
    assert [(each["batch"], each["misses"]) for each in result["attempts"]] == [
        ("b1", 0),
        ("b2", 2),
    ]
