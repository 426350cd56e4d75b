"""Figures that the official script and NAFAE's evaluation functions returned."""

import subprocess
import sys

import pytest

import ycbb
from benchmarks.diagnosis import advice, mistakes, random_boxes, stop_at
from tests.builders import read_json
from tests.running import DATA, as_json, refusal

CASES = read_json(DATA / "scorer/expected.json")


@pytest.mark.slow
@pytest.mark.parametrize("case", CASES)
def test_small_cases(case):
    folder, expected = DATA / "scorer" / case, CASES[case]
    command = "score", folder / "submission.json", "--reference", folder / "reference.json"
    standard = as_json(*command)
    assert standard["box_accuracy"] == pytest.approx(expected["standard"], abs=1e-12)
    if expected["official"] is None:
        assert "the official script crashes" in refusal(*command, "--protocol", "official")
        assert standard["official_box_accuracy"] is None
        assert any("no official score" in warning for warning in standard["warnings"])
        return
    official = pytest.approx(expected["official"], abs=1e-12)
    assert as_json(*command, "--protocol", "official")["box_accuracy"] == official
    assert standard["official_box_accuracy"] == official
    explained = any(f"would print {expected['official']:.4f}" in w for w in standard["warnings"])
    assert explained == (expected["official"] != expected["standard"])


def standin(shared, *options):
    subprocess.run([sys.executable, shared / "tools/make_standin.py", ".", *options], check=True)
    return ycbb.load("reference.json"), ycbb.load("submission.json")


def test_the_full_stand_in(shared):
    files = standin(shared)
    for protocol in ("official", "standard"):
        score = ycbb.score(*files, protocol=protocol)
        assert score.box_accuracy == pytest.approx(0.2768482479321408, abs=1e-12)
        assert score.warnings == ()
    nafae = ycbb.score(*files, protocol="nafae").to_dict()
    expected = {
        "box_accuracy": 0.288493,
        "micro_box_accuracy": 0.270657,
        "query_accuracy": 0.291304,
        "micro_query_accuracy": 0.274956,
    }
    assert {key: nafae[key] for key in expected} == pytest.approx(expected, abs=1e-6)

    scorer = ycbb.Scorer(files[0])
    for option, wrong in mistakes(files[1]).items():
        assert advice(stop_at(scorer, wrong)) == option
    for seed in range(4):
        assert stop_at(scorer, random_boxes(files[1], seed)) is None


def test_forty_videos_of_the_stand_in(shared):
    score = ycbb.score(*standin(shared, "--videos", "40"), protocol="official")
    assert score.box_accuracy == pytest.approx(0.2778089948748538, abs=1e-12)
