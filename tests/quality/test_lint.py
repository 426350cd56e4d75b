import pytest

from tests.builders import ELSEWHERE, HERE, HIDDEN, box, captions, layout, write
from tests.running import as_json, run


def findings(tracks, *options, code):
    result = as_json("check", write("a.json", layout({"a": {0: tracks}})), *options, code=code)
    return {each["kind"]: each for each in result["findings"]}


@pytest.mark.parametrize(
    ("tracks", "kind", "place", "code"),
    [
        ([("pan", [HERE, box(50, 0, 10, 9)])], "inverted box", "frame 1", 1),
        ([("pan", [HERE] * 2), ("egg", [ELSEWHERE])], "length differs", "object 1", 1),
        ([("pan", [box(700, 0, 721, 9)])], "out of the frame", "frame 0", 0),
        ([("pan", [box(5, 0, 5, 9)])], "no area", "frame 0", 0),
        ([("pan", [HERE]), ("egg", [HERE])], "duplicate track", "object 1", 0),
        ([("pan", [HERE, HERE, ELSEWHERE])], "sudden jump", "frame 2", 0),
        ([("ladle", [HERE])], "outside the vocabulary", "(ladle)", 0),
    ],
)
def test_each_fault_is_the_only_finding(tracks, kind, place, code):
    ((name, finding),) = findings(tracks, code=code).items()
    assert kind in name
    assert place in finding["places"][0]


def test_a_label_must_be_in_the_sentence():
    path = write("c.json", captions({"a": [(3, 4, "crack the Eggs")]}))
    found = findings([("egg", [HERE]), ("pan", [ELSEWHERE])], "--captions", path, code=0)
    assert found["label absent from the sentence"]["count"] == 1


def test_schema_errors_do_not_hide_the_rest():
    found = findings([("pan", [box("x", 0, 9, 9), box(0, 0, 9, 9, 7), box(9, 9, 0, 0)])], code=1)
    assert [kind.split()[:2] for kind in found] == [
        ["schema:", "xtl"],
        ["schema:", "outside"],
        ["inverted", "box"],
    ]


def test_long_lists_are_capped():
    result = run("check", write("a.json", layout({"a": {0: [("pan", [box(9, 9, 0, 0)] * 500)]}})))
    assert result.out.splitlines()[11:] == ["  and 490 more", "a.json: 500 errors, 0 warnings."]


def test_the_sample_is_clean(sample):
    assert as_json("check", sample / "reference.json")["findings"] == []


def test_jumps_that_are_usual_are_cuts_unless_the_box_leaps_straight_back():
    videos = {f"v{k}": {0: [("pan", [HERE, HERE, ELSEWHERE])]} for k in range(9)}
    videos["slip"] = {0: [("pan", [HERE, ELSEWHERE, HERE]), ("egg", [HIDDEN] * 3)]}
    content = layout(videos)
    result = as_json("check", write("a.json", content))
    ((finding,), (unseen, cuts)) = result["findings"], result["notes"]
    assert (finding["count"], "video slip" in finding["places"][0]) == (1, True)
    assert ("1 of 11 objects" in unseen, "11 times" in cuts) == (True, True)
    content["database"]["slip"]["fps"] = 30
    assert as_json("check", write("a.json", content))["findings"][0]["count"] == 11


def test_the_official_boxes_get_few_warnings(shared):
    result = as_json("check", shared / "youcook2/yc2_bb_val_annotations.json")
    counts = {finding["kind"]: finding["count"] for finding in result["findings"]}
    assert sum(counts.values()) <= 150
    assert counts["duplicate track"] == 1
    assert "503 of 6,712" in result["notes"][0]


def test_the_count_of_warnings_includes_the_readers():
    path = write("t.csv", "video,label,xtl,ytl,xbr,ybr,hidden\na,pan,1,2,30,40,0\n")
    assert "t.csv: 0 errors, 1 warning." in run("check", path).out
