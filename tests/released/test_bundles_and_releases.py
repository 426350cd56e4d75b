"""Bundles, releases and neighbouring benchmarks' files that c4e6f54 wrote."""

import shutil
import zipfile

import pytest

import ycbb
from tests.builders import read_json, write
from tests.running import DATA, as_json


@pytest.fixture(autouse=True)
def version_2():
    shutil.copytree(DATA / "released/2", ".", dirs_exist_ok=True)


def test_a_label_studio_bundles_tasks_say_what_they_are():
    tasks = read_json("bundle-label-studio/batch1/tasks.json")
    answered = [task | {"annotations": [{"completed_by": 7, "result": []}]} for task in tasks]
    work = ycbb.load(write("export.json", answered))
    assert sorted(work.segment_keys) == [("a", 0), ("a", 1), ("a", 2)]
    assert set(work.answers.batch) == {"batch1"}


def test_a_cvat_bundle_holds_stamps_of_the_first_version():
    with zipfile.ZipFile("bundle-cvat/batch1/copy1.zip") as project:
        assert sum(name.endswith("task.json") for name in project.namelist()) == 3
    assert len(ycbb.load("bundle-cvat/batch1/xml").segments) == 3


@pytest.mark.slow
def test_a_release_is_scored_against_and_keeps_its_splits():
    truth = "release-private/testing_reference.json"
    assert ycbb.score(truth, truth).box_accuracy == 1
    source = DATA / "cases/more/stale/v1.csv"
    again = as_json("release", source, "--previous", "release", "--seed", 5, "-o", "next")
    assert as_json("diff", "release", again["folder"])["differ"] is False


def test_a_stored_dataset_keeps_its_protocol():
    points = DATA / "cases/seams/pointing/points.csv"
    assert ycbb.score("pointing.json", points).signature.startswith("protocol:pointing|")
