import json
import zipfile
from pathlib import Path

import jsonschema
import pytest

from tests.builders import ELSEWHERE, HERE, as_csv, captions, layout, read_csv, read_json, write
from tests.running import ROOT, as_json, refusal, succeeds

TRUTH = {"a": {3: [("pan", [HERE] * 2), ("eggs", [ELSEWHERE] * 2)]}, "b": {0: [("oil", [HERE])]}}
PUBLIC = {
    v: {k: [(n, [{}] * len(b)) for n, b in t] for k, t in s.items()} for v, s in TRUTH.items()
}
SUBMIT = "submit", "p.json", "--reference", "public.json", "-o", "ours.zip"


@pytest.fixture(autouse=True)
def references():
    write("truth.json", layout(TRUTH))
    write("public.json", layout(PUBLIC))


def unzipped(name):
    return json.loads(zipfile.ZipFile("ours.zip").read(name))


def both_scores():
    command = "score", "ours.zip", "--reference", "truth.json", "--protocol"
    return [as_json(*command, name)["box_accuracy"] for name in ("standard", "official")]


def test_filled_in_queries_are_predictions():
    steps = captions({"a": [(0, 1, "")] * 3 + [(40, 42, "=crack eggs")], "b": [(5, 6, "add oil")]})
    succeeds("queries", "public.json", "--captions", write("c.json", steps), "-o", "q.csv")
    rows = read_csv("q.csv")
    assert len(rows) == 5
    assert ",".join(rows[3].values()) == "a,3,1,eggs,1,720,405,'=crack eggs,41.5,,,,"
    assert "no boxes" in refusal("score", "q.csv", "--reference", "truth.json")
    corners = {"xtl": 10 / 720, "ytl": 20 / 405, "xbr": 110 / 720, "ybr": 120 / 405}
    write("q.csv", as_csv([row | corners for row in reversed(rows)]))
    score = as_json("score", "q.csv", "--reference", "truth.json", "--coordinates", "normalised")
    assert score["per_class"] == {"pan": 1, "egg": 0, "oil": 1}
    assert "--coordinates normalised" in refusal("submit", "q.csv", *SUBMIT[2:])
    succeeds("submit", "q.csv", *SUBMIT[2:], "--coordinates", "normalised")
    assert both_scores() == pytest.approx([2 / 3] * 2)


def test_the_zip_has_the_official_layout_and_order():
    write("p.json", layout(TRUTH | {"a": {3: TRUTH["a"][3][::-1]}, "extra": TRUTH["b"]}, None))
    succeeds(*SUBMIT, "--name", "Ours", "--supervision", "Weak", "--link", "https://example.org")
    submission = unzipped("submission_yc2_bb.json")
    assert submission == layout(TRUTH, None)
    jsonschema.validate(submission, read_json(ROOT / "schemas/submission.schema.json"))
    assert unzipped("method.json")["supervision"] == "weak"
    assert both_scores() == [1, 1]


def test_all_that_is_missing_is_listed():
    write("p.json", layout({"a": {3: [("pan", [HERE])]}}, None))
    result = as_json(*SUBMIT, code=1)
    assert result["missing"] == [
        "video b: missing (1 object frame)",
        "video a, segment 3, object 1 (eggs): missing (2 object frames)",
        "video a, segment 3, object 0 (pan): frame 1 missing",
    ]
    assert not Path("ours.zip").exists()
    succeeds(*SUBMIT, "--allow-missing")
    assert both_scores() == pytest.approx([1 / 6] * 2)


def test_a_link_must_be_on_the_web():
    write("p.json", layout(TRUTH, None))
    assert "http or https" in refusal(*SUBMIT, "--link", "javascript:alert(1)")


def test_the_real_public_test_file(shared):
    public = shared / "youcook2/yc2_bb_public_test_annotations.json"
    assert as_json("queries", public)["rows"] == 69_647
    succeeds("predict", public, "--model", "centre", "-o", "p.json")
    result = as_json("submit", "p.json", "--reference", public, "-o", "ours.zip")
    assert (result["slots"], result["missing"], result["warnings"]) == (69_647, [], [])
