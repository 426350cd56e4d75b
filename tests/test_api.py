"""The public surface. A change that fails here breaks users' programs."""

import dataclasses
import inspect
import subprocess
import sys

import numpy as np
import pytest

import ycbb
from tests.builders import rows_of
from tests.running import as_json

OPTIONS = "protocol='standard', iou=0.5, vocabulary=None"


def parameters(function):
    signature = inspect.signature(function)
    bare = [p.replace(annotation=p.empty) for p in signature.parameters.values()]
    return str(inspect.Signature(bare))


def test_the_public_names():
    assert ycbb.__all__ == ["Dataset", "InputError", "Score", "Scorer", "load", "save", "score"]
    assert issubclass(ycbb.InputError, ValueError)
    assert [name for name in vars(ycbb.Scorer) if name[0] != "_"] == [
        "score",
        "queries",
        "score_boxes",
    ]


@pytest.mark.parametrize(
    ("function", "expected"),
    [
        (ycbb.load, "(path)"),
        (ycbb.save, "(dataset, path, *, to=None)"),
        (ycbb.score, f"(reference, predictions, *, {OPTIONS}, coordinates=None)"),
        (ycbb.Scorer, f"(reference, *, {OPTIONS})"),
        (ycbb.Scorer.score, "(self, predictions, *, coordinates=None)"),
        (ycbb.Scorer.queries, "(self)"),
        (ycbb.Scorer.score_boxes, "(self, boxes)"),
        (ycbb.Dataset.counts, "(self)"),
        (ycbb.Dataset.to_pandas, "(self)"),
    ],
)
def test_the_public_arguments(function, expected):
    assert parameters(function) == expected


def test_the_public_fields(sample):
    assert " ".join(field.name for field in dataclasses.fields(ycbb.Score)) == (
        "box_accuracy micro_box_accuracy query_accuracy micro_query_accuracy pointing_accuracy "
        "micro_pointing_accuracy coverage per_class boxes_per_class signature "
        "official_box_accuracy warnings"
    )
    dataset = ycbb.load(sample / "reference.json")
    assert " ".join(dataset.counts()) == "videos segments answers tracks boxes visible_boxes"
    assert " ".join(dataset.to_pandas()) == (
        "video segment worker batch object label frame xtl ytl xbr ybr outside occluded "
        "generated score"
    )


def test_paths_datasets_and_the_command_agree(sample):
    reference, predictions = sample / "reference.json", sample / "predictions.json"
    by_path = ycbb.score(str(reference), predictions)
    assert by_path == ycbb.score(ycbb.load(reference), ycbb.load(predictions))
    assert by_path.to_dict() == as_json("score", predictions, "--reference", reference)


@pytest.mark.parametrize("protocol", ["standard", "official", "nafae"])
def test_arrays_score_as_the_file_does(sample, protocol):
    scorer = ycbb.Scorer(sample / "reference.json", protocol=protocol)
    predictions = ycbb.load(sample / "predictions.json")
    asked = scorer.queries().merge(
        predictions.to_pandas(), on=["video", "segment", "object", "frame"]
    )
    by_array, by_file = (
        scorer.score_boxes(asked[["xtl", "ytl", "xbr", "ybr"]].to_numpy()),
        scorer.score(predictions),
    )
    assert 0.2 < by_array.box_accuracy < 0.9
    assert by_array == dataclasses.replace(by_file, official_box_accuracy=None, warnings=())


def test_arrays_of_the_wrong_shape_are_refused(sample):
    scorer = ycbb.Scorer(sample / "reference.json")
    with pytest.raises(ycbb.InputError, match=rf"shape \({len(scorer.queries())}, 4\)"):
        scorer.score_boxes(np.zeros((3, 4)))


def test_save_says_what_was_lost(sample):
    clip = ycbb.load(sample / "gold.txt")
    assert ycbb.save(clip, "clip.json") == []
    assert rows_of(ycbb.load("clip.json")) == rows_of(clip)
    assert "MOT cannot hold labels." in ycbb.save(clip, "clip.txt", to="mot")


def test_a_score_imports_nothing_heavy(sample):
    code = (
        "import sys, ycbb; ycbb.score(*sys.argv[1:]);"
        "print(*{'pandas', 'scipy', 'torch', 'matplotlib', 'pydantic'} & set(sys.modules))"
    )
    command = [sys.executable, "-c", code, sample / "reference.json", sample / "predictions.json"]
    assert subprocess.check_output(command, text=True).strip() == ""
