"""The public calls do what their commands do."""

import dataclasses
import re
import shutil
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

import ycbb
from tests.builders import rows_of
from tests.running import as_json, refusal


def campaign():
    return ycbb.Campaign("campaign/dumps", gold="campaign/gold.json")


JOBS = {
    "check gold.txt": lambda: ycbb.check("gold.txt"),
    "stats reference.json": lambda: ycbb.describe("reference.json"),
    "convert dumps --size 720x405 -o a.csv": lambda: ycbb.convert(
        "dumps", "a.csv", size=(720, 405)
    ),
    "score predictions.json --reference reference.json --ci --by word --fill": lambda: ycbb.score(
        "reference.json", "predictions.json", ci=True, by="word", fill=True
    ),
    "compare baseline.json predictions.json --reference reference.json": lambda: ycbb.Scorer(
        "reference.json"
    ).compare("baseline.json", "predictions.json"),
    "queries public.json": lambda: ycbb.queries("public.json"),
    "tasks captions.json": lambda: ycbb.plan_tasks("captions.json"),
    "workers campaign/dumps --gold campaign/gold.json": lambda: campaign().workers(),
    "merge campaign/dumps --gold campaign/gold.json -o a.json": lambda: campaign().merge(),
    "predict public.json --model centre -o a.json": lambda: ycbb.predict(
        "public.json", model="centre"
    ),
}


@pytest.mark.slow
@pytest.mark.parametrize("command", JOBS, ids=lambda command: command.split()[0])
def test_a_call_gives_its_commands_result(sample, command):
    shutil.copytree(sample, ".", dirs_exist_ok=True)
    result = JOBS[command]()
    assert result.to_dict() == as_json(*command.split())
    assert isinstance(result.to_pandas(), pd.DataFrame)
    assert result._repr_html_().startswith("<div>")
    assert not re.search("--[a-z]", " ".join(result.warnings))


def test_a_setting_is_named_as_its_user_types_it(sample):
    with pytest.raises(ycbb.InputError, match="leave out `split=`"):
        ycbb.Scorer(sample / "gold.txt", split="val")
    assert "leave out --split" in refusal("queries", sample / "gold.txt", "--split", "val")


@pytest.mark.slow
@pytest.mark.parametrize("name", ["reference.json", "campaign/dumps"])
def test_a_data_frame_gives_back_its_boxes(sample, name):
    frame = ycbb.load(sample / name).to_pandas()
    for given in (frame, frame.convert_dtypes(), frame.set_index(["video", "segment"])):
        back = ycbb.Dataset.from_pandas(given).to_pandas()
        assert sorted(map(str, back[frame.columns].values.tolist())) == sorted(
            map(str, frame.values.tolist())
        )


def test_a_data_frame_scores_as_its_file_and_its_faults_have_rows(sample):
    scorer, path = ycbb.Scorer(sample / "reference.json"), sample / "predictions.json"
    frame = ycbb.load(path).to_pandas().sample(frac=1, random_state=0)
    assert scorer.score(frame) == scorer.score(path)
    frame.iloc[7, frame.columns.get_loc("frame")] = -3
    with pytest.raises(ycbb.InputError, match="row 7: frame must be"):
        scorer.score(frame)


def test_a_notebook_view_escapes_text():
    frame = pd.DataFrame([{"video": "<b>", "label": "pan", "xtl": 9, "ytl": 9, "xbr": 0, "ybr": 0}])
    assert "video &lt;b&gt;" in ycbb.check(frame)._repr_html_()


@pytest.mark.slow
def test_a_call_never_replaces_its_input(sample):
    shutil.copytree(sample, ".", dirs_exist_ok=True)
    for call in (
        lambda: campaign().merge(out="campaign/gold.json"),
        lambda: ycbb.score("reference.json", "baseline.json", out="reference.json"),
        lambda: ycbb.convert("baseline.json", "baseline.json"),
    ):
        with pytest.raises(ycbb.InputError, match="would replace an input"):
            call()


def test_a_dataset_must_be_in_order(sample):
    dataset = ycbb.load(sample / "gold.txt")
    with pytest.raises(ValueError, match="boxes are out of order"):
        dataset.replace(boxes=dataset.boxes.replace(frame=dataset.boxes.frame[::-1]))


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
    assert by_array == dataclasses.replace(by_file, official_box_accuracy=None, messages=())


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
