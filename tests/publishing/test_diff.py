import copy
import random

import pytest
from hypothesis import given, strategies as st

import ycbb
from tests.builders import ELSEWHERE, HERE, HIDDEN, box, layout, read, read_csv, read_json, write
from tests.running import as_json, refusal, run, succeeds

NEAR = box(12, 20, 110, 120)


def boxes_of(result):
    return result.added, result.removed, result.changed


def between(old, new, **options):
    """Of one segment's objects."""
    return ycbb.diff(*(read(layout({"a": {0: side}}), "a.json") for side in (old, new)), **options)


def segments_of(content):
    return [each for video in content["database"].values() for each in video["segments"].values()]


def test_each_kind_of_change_is_counted_and_placed():
    old = {
        "a": {0: [("pan", [HERE] * 3), ("oil", [ELSEWHERE] * 3)], 1: [("pot", [HERE] * 2)]},
        "b": {0: [("egg", [HERE] * 4)]},
        "same": {0: [("egg", [HERE])]},
    }
    new = {
        "same": old["same"],
        "a": {0: [("salt", [box(0, 300, 9, 309)] * 3), ("pan", [HERE, NEAR, HIDDEN])]},
        "c": {5: [("egg", [HERE] * 5)]},
    }
    files = write("old.json", layout(old)), write("new.json", layout(new))
    found = as_json("diff", *files, "-o", "boxes.csv", code=1)
    assert (found["added"], found["removed"], found["changed"]) == (3 + 5, 3 + 2 + 4, 2)
    assert found["videos"] == {"added": 1, "removed": 1, "changed": 1}
    assert found["segments"] == {"added": 1, "removed": 2, "changed": 1}
    assert found["objects"] == {"added": 2, "removed": 3, "changed": 1}
    assert run("diff", *files).out.splitlines()[:6] == [
        "changed video a, segment 0, object 0 (pan): 2 boxes changed in frames 1-2",
        "removed video a, segment 0, object 1 (oil): 3 boxes",
        "added   video a, segment 0, object 0 (salt): 3 boxes",
        "removed video a, segment 1",
        "removed video b",
        "added   video c",
    ]
    rows = read_csv("boxes.csv")
    moved = next(row for row in rows if row["change"] == "changed")
    shown = [moved[key] for key in ("frame", "old_object", "new_object", "old_xtl", "new_xtl")]
    assert (shown, rows[0]["old_xtl"]) == (["1", "0", "1", "10", "12"], "")
    assert len(rows) == len(ycbb.diff(*files).to_pandas()) == 19


def test_objects_of_one_class_pair_by_their_boxes_and_not_their_order():
    old = [("pan", [HERE] * 3), ("pan", [ELSEWHERE] * 3)]
    swapped = between(old, old[::-1])
    assert (swapped.ok, swapped.reordered_segments) == (True, 1)
    assert "another order" in swapped.warnings[0]
    edited = between(old, [("pan", [ELSEWHERE, ELSEWHERE, HIDDEN]), ("pan", [HERE, NEAR, HERE])])
    assert boxes_of(edited) == (0, 0, 2)
    assert boxes_of(between(old, old[1:])) == (0, 3, 0)


@pytest.mark.parametrize(("label", "changed"), [("pot", 2), ("Pans", 0)])
def test_a_new_label_changes_the_boxes_only_with_a_new_class(label, changed):
    result = between([("pan", [HERE] * 2)], [(label, [HERE] * 2)])
    assert (result.ok, boxes_of(result)) == (False, (0, 0, changed))
    assert result.to_dict()["changes"][0]["values"] == {"label": ["pan", label]}


def test_the_tolerance():
    old, new = [("pan", [HERE])], [("pan", [box(10.4, 20, 110, 120)])]
    assert (between(old, new).changed, between(old, new, tolerance=0.5).changed) == (1, 0)


def test_sentences_and_sizes_are_compared_where_both_state_them():
    old, new = (layout({"a": {0: [("pan", [HERE])]}}, size) for size in [(720, 405), (720, 540)])
    segments_of(old)[0]["sentence"] = "heat the pan"
    result = ycbb.diff(write("old.json", old), write("new.json", new))
    assert [c["values"] for c in result.to_dict()["changes"]] == [{"height": [405, 540]}]
    assert result.warnings == ["Not compared, since only one version states it: sentence."]
    segments_of(new)[0]["sentence"] = "wash the pan"
    assert "sentence was 'heat the pan'" in run("diff", "old.json", write("new.json", new)).out


@pytest.mark.parametrize(
    ("to", "out"),
    [("table", "a.csv"), ("coco", "a.json"), ("cvat", "a"), ("mot", "a"), ("vatic", "a")],
)
def test_another_format_of_the_same_boxes_does_not_differ(sample, to, out):
    whole = ycbb.load(sample / "reference.json")
    old = whole.select(segments=whole.segments.video < 2)
    ycbb.save(old, out, to=to)
    assert ycbb.diff(old, out).ok
    xyxy = old.boxes.xyxy.copy()
    xyxy[0, 2] += 3
    assert boxes_of(ycbb.diff(out, old.replace(boxes=old.boxes.replace(xyxy=xyxy)))) == (0, 0, 1)


def test_two_dumps_of_one_clip_pair_whatever_their_names(sample):
    result = ycbb.diff(sample / "gold.txt", write("b.txt", (sample / "gold.txt").read_bytes()))
    assert result.ok


def plant(content, rng, edits):
    """Edit that many objects and shuffle them all. Returns the boxes (added, removed, changed)."""
    counts = [0, 0, 0]
    for segment in rng.sample(segments_of(content), edits):
        objects, kind = segment["objects"], rng.choice(["add", "remove", "move", "flag"])
        boxes = objects[position := rng.randrange(len(objects))]["boxes"]
        if kind == "add":
            objects.append({"label": "spatula", "boxes": [box(1, 1, 4, 4)] * len(boxes)})
            counts[0] += len(boxes)
        elif kind == "remove":
            counts[1] += len(objects.pop(position)["boxes"])
        else:
            for each in rng.sample(boxes, rng.randint(1, len(boxes))):
                each["xbr"] += rng.randint(1, 9) * (kind == "move")
                each["occluded"] ^= kind == "flag"
                counts[2] += 1
    for segment in segments_of(content):
        rng.shuffle(segment["objects"])
    return tuple(counts)


@pytest.fixture(scope="module")
def few_videos(sample):
    return {"database": dict(list(read_json(sample / "reference.json")["database"].items())[:3])}


@given(seed=st.integers(0, 10**6), edits=st.integers(0, 12))
def test_planted_edits_are_found_exactly_in_both_directions(few_videos, seed, edits):
    edited = copy.deepcopy(few_videos)
    added, removed, changed = plant(edited, random.Random(seed), edits)
    old, new = read(few_videos, "old.json"), read(edited, "new.json")
    assert boxes_of(forward := ycbb.diff(old, new)) == (added, removed, changed)
    assert boxes_of(ycbb.diff(new, old)) == (removed, added, changed)
    assert (sum(forward.objects.values()), forward.ok) == (edits, not edits)


def test_the_two_releases_of_yc2_bb_have_the_same_boxes(shared, validation):
    result = ycbb.diff(shared / "youcook2/2018/yc2_bb_val_annotations.json", validation)
    assert (result.ok, boxes_of(result), result.reordered_segments) == (True, (0, 0, 0), 989)


def test_planted_edits_in_the_real_boxes(shared, validation):
    content = read_json(shared / "youcook2/yc2_bb_val_annotations.json")
    planted = plant(content, random.Random(0), 1000)
    result = ycbb.diff(validation, write("edited.json", content))
    assert (boxes_of(result), sum(result.objects.values())) == (planted, 1000)


def test_how_a_score_moves():
    old = write("old.json", layout({"a": {0: [("pan", [HERE] * 4), ("oil", [HERE] * 4)]}}))
    moved = [("pan", [HERE, HERE, HERE, ELSEWHERE]), ("oil", [HERE] * 4)]
    new = write("new.json", layout({"a": {0: moved}}))
    ours = write("ours.json", old.read_bytes())
    score = as_json("diff", old, new, "--predictions", ours, code=1)["score"]
    assert score["box_accuracy"] == {"old": 1, "new": 0.875, "difference": -0.125}
    assert score["per_class"] == {"pan": {"old": 1, "new": 0.75, "difference": -0.25}}
    assert "-12.50" in run("diff", old, new, "--predictions", ours).out


def test_withheld_and_empty_versions(sample):
    reference = sample / "reference.json"
    count = len(ycbb.load(reference).boxes)
    assert boxes_of(ycbb.diff(sample / "public.json", reference)) == (count, 0, 0)
    assert boxes_of(ycbb.diff(reference, sample / "captions.json")) == (0, count, 0)
    assert succeeds("diff", sample / "captions.json", sample / "captions.json").startswith("No ")


@pytest.mark.slow
def test_refusals(sample):
    reference = sample / "reference.json"
    assert "several answers" in refusal("diff", sample / "campaign/dumps", reference)
    succeeds("convert", sample / "predictions.json", "-o", "ours.csv")
    options = "--predictions", "ours.csv", "-o", "ours.csv"
    assert "replace an input" in refusal("diff", reference, reference, *options)
    assert "--tolerance" in refusal("diff", reference, reference, "--tolerance", "nan")
