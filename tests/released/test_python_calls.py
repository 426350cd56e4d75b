"""A call that worked with a release works now. `python.json` only ever gains entries."""

import dataclasses
import inspect
import json
import re
from functools import reduce
from pathlib import Path

import pytest

import ycbb
from tests.builders import read_json
from tests.running import DATA, ROOT

PINNED = read_json(DATA / "released/python.json")


def signature_of(name):
    found = inspect.signature(reduce(getattr, name.split("."), ycbb))
    return found.replace(parameters=[p for p in found.parameters.values() if p.name != "self"])


@pytest.mark.parametrize("name", PINNED["calls"])
def test_every_released_way_to_call_still_binds(name):
    released, now = PINNED["calls"][name], signature_of(name)
    now.bind(**dict.fromkeys(released["required"]))
    keywords = [*released["required"], *released["optional"], *released.get("passed_on", ())]
    now.bind(**dict.fromkeys(keywords))
    by_position = now.bind_partial(*released["positional"]).arguments
    assert by_position == {each: each for each in released["positional"]}
    for key, default in released["optional"].items():
        if key in now.parameters:
            assert json.loads(json.dumps(now.parameters[key].default)) in (default, None), key


def test_keywords_that_a_call_passes_on_are_taken(sample):
    """A signature that ends in `**options` binds anything, so these calls are really made."""
    truth, public = sample / "reference.json", sample / "public.json"
    calls = {
        "load": lambda **given: ycbb.load(truth, **given),
        "convert": lambda **given: ycbb.convert(truth, "out.json", **given),
        "score": lambda **given: ycbb.score(truth, truth, **given),
        "Scorer.score": lambda **given: ycbb.Scorer(truth).score(truth, **given),
        "Scorer.compare": lambda **given: ycbb.Scorer(truth).compare(truth, truth, **given),
        "Scorer.table": lambda **given: ycbb.Scorer(truth).table({"a": truth}, **given),
        "Metric": lambda **given: ycbb.Metric(**given | {"reference": truth}),
        "diff": lambda **given: ycbb.diff(truth, truth, **given),
        "submit": lambda **given: ycbb.submit(truth, "out.zip", **given | {"reference": public}),
    }
    defaults = {k: v for n in ("Scorer", "Scorer.score") for k, v in optional(n).items()}
    for name, call in calls.items():
        passed_on = {key: defaults.get(key) for key in PINNED["calls"][name].get("passed_on", ())}
        call(**passed_on | optional(name))
        with pytest.raises(TypeError, match="no_such_option"):
            call(no_such_option=1)
    assert Path("out.json").exists() and Path("out.zip").exists()


def optional(name):
    return PINNED["calls"][name]["optional"]


def test_every_public_name_is_pinned_and_documented():
    assert ycbb.__all__ == PINNED["names"]
    assert issubclass(ycbb.InputError, ValueError)
    manual = (ROOT / "docs/python.md").read_text("utf-8")
    for name in (*ycbb.__all__, *PINNED["calls"]):
        assert re.search(rf"[`.]{name.split('.')[-1]}\b", manual), name


def test_the_public_fields(sample):
    assert " ".join(field.name for field in dataclasses.fields(ycbb.Score)) == (
        "box_accuracy micro_box_accuracy query_accuracy micro_query_accuracy pointing_accuracy "
        "micro_pointing_accuracy coverage per_class boxes_per_class signature "
        "official_box_accuracy messages analysis"
    )
    dataset = ycbb.load(sample / "reference.json")
    assert " ".join(dataset.counts()) == "videos segments answers tracks boxes visible_boxes"
    assert " ".join(dataset.to_pandas()) == (
        "video segment worker batch object label frame xtl ytl xbr ybr outside occluded "
        "generated score"
    )
