"""Runs that meet in one folder, and a disk that fills up between two folders."""

import errno
import os
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

import ycbb
from tests.builders import HERE, layout, read_csv, read_json, write
from tests.campaign.folders import answer, start
from tests.running import snapshot, succeeds
from ycbb.core.storage.locks import one_writer
from ycbb.publishing import card


@pytest.fixture(autouse=True)
def no_figures(monkeypatch):
    monkeypatch.setattr(card, "TOPICS", ())


def dataset(box=HERE, videos=40):
    return write("data.json", layout({f"v{k}": {0: [("pan", [box])]} for k in range(videos)}))


def together(*calls):
    """The result or the refusal of each."""
    line = threading.Barrier(len(calls))

    def run(call):
        line.wait()
        try:
            return call()
        except ycbb.InputError as error:
            return error

    with ThreadPoolExecutor(len(calls)) as pool:
        return list(pool.map(run, calls))


def test_of_two_releases_with_different_splits_only_one_is_written():
    dataset()
    done = together(*(lambda k=k: ycbb.release("data.json", "out", seed=k) for k in range(2)))
    assert sorted(isinstance(each, ycbb.InputError) for each in done) == [False, True]
    tested = {
        row["video"] for row in read_csv("out/tables/videos.csv") if row["split"] == "testing"
    }
    assert tested == set(ycbb.load("out-private/testing_reference.json").videos.id)
    assert not list(Path().rglob("*lock*"))


def test_two_runs_of_tasks_keep_both_ones_settings():
    start()
    again = {"captions": "c.json", "videos": "videos", "out": "c", "to": "label-studio"}
    together(
        lambda: ycbb.bundle_tasks(**again, copies=3),
        lambda: ycbb.bundle_tasks(**again, name="Woks"),
    )
    record = read_json("c/ycbb-campaign.json")
    assert (record["copies"], record["name"]) == (3, "Woks")


@pytest.mark.slow
@pytest.mark.parametrize("command", ["workers", "merge", "release", "tasks"])
def test_a_campaigns_command_waits_for_another(command):
    start()
    answer("gold", "me"), answer("batch1", "ada")
    is_waiting = threading.Event()

    def call():
        with ycbb.following(lambda _, note: "waiting" in note and is_waiting.set()):
            return ycbb.release("c") if command == "release" else getattr(campaign, command)()

    campaign = ycbb.Campaign("c")
    with ThreadPoolExecutor(1) as pool:
        with one_writer(Path("c")):
            before, running = snapshot("c"), pool.submit(call)
            assert is_waiting.wait(20) and snapshot("c") == before
        assert running.result().ok


def test_long_work_is_refused_and_a_lock_leaves_nothing():
    def second():
        with one_writer(Path("new/run"), wait=False):
            pass

    with one_writer(Path("new/run")):
        assert "another run is writing" in str(together(second)[0])
    assert not list(Path().iterdir())


@pytest.mark.slow
@pytest.mark.parametrize("source", ["data.json", "c"])
def test_a_disk_that_fills_at_any_file_leaves_the_earlier_release_whole(source, monkeypatch):
    if source == "c":
        start()
        answer("gold", "me"), answer("batch1", "ada")
    dataset()
    succeeds("release", source, "--splits", "0,0,1", "-o", "out")
    if source == "c":
        answer("batch1", "bo", shift=3)
    dataset(HERE | {"xtl": 15})
    before, sync, room = snapshot("."), os.fsync, 0

    def filling(file):
        nonlocal left
        if (left := left - 1) < 0:
            raise OSError(errno.ENOSPC, "No space left on device")
        sync(file)

    monkeypatch.setattr(os, "fsync", filling)
    while True:
        left = room
        try:
            ycbb.release(source, "out", splits="0,0,1")
            break
        except ycbb.InputError as error:
            assert "no space left" in str(error) and snapshot(".") == before
        room += 3
    assert room > 10 and snapshot(".") != before
