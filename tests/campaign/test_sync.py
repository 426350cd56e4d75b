"""`ycbb sync`, against a stand-in. `make round-trip` runs it against the real server."""

import shutil
from pathlib import Path

import pytest

from tests.campaign.folders import annotation, start
from tests.campaign.label_studio_stand_in import TOKEN, label_studio
from tests.running import as_json, refusal, run, snapshot, succeeds


@pytest.fixture
def studio(monkeypatch):
    start("--copies", 2, "--name", "Woks")
    with label_studio(monkeypatch) as server:
        yield server


def sizes(studio):
    return sorted((each["title"], len(each["tasks"])) for each in studio.projects.values())


def work(studio, ending, user, shift=0):
    for task in studio.titled(ending)["tasks"]:
        task["annotations"].append(annotation(task, user, shift))


def moved():
    facts = as_json("sync", "c")
    return facts["sent"], facts["received"]


def test_tasks_go_out_once_and_answers_come_back_with_names(studio):
    assert as_json("status", "c")["next"] == "ycbb sync c"
    first = as_json("sync", "c")
    assert first["sent"] == 5 and "lets any worker read another's boxes" in first["warnings"][0]
    assert sizes(studio) == [("Woks batch1", 4), ("Woks gold", 1)]
    project = studio.titled("batch1")
    assert project["maximum_annotations"] == 2
    assert {task["data"]["video"].removeprefix("/data/") for task in project["tasks"]} <= set(
        studio.uploads
    )
    work(studio, "gold", 0), work(studio, "batch1", 1, 2), work(studio, "batch1", 2, -2)
    assert [moved(), moved()] == [(0, 9), (0, 0)]
    status = as_json("status", "c")
    assert [each["worker"] for each in status["workers"]] == ["ada@example.org", "ben@example.org"]
    assert (status["segments"], status["segments_done"]) == (4, 4)
    assert not any(TOKEN.encode() in content for content in snapshot("c").values())


@pytest.mark.slow
def test_a_sync_that_is_cut_off_at_any_step_doubles_nothing(studio):
    shutil.copytree("c", "fresh")
    succeeds("sync", "c")
    whole, uploads = sizes(studio), len(studio.uploads)
    for step in range(1, studio.changes + 1):
        shutil.rmtree("c"), shutil.copytree("fresh", "c")
        studio.projects, studio.uploads, studio.changes, studio.lost_reply = {}, [], 0, step
        assert "cannot be reached" in run("sync", "c").err
        succeeds("sync", "c")
        assert (sizes(studio), len(studio.uploads)) == (whole, uploads), step


def test_what_is_deleted_on_the_server_is_kept_and_not_sent_again(studio):
    succeeds("sync", "c")
    work(studio, "gold", 0), work(studio, "batch1", 1)
    succeeds("sync", "c")
    del studio.projects[studio.titled("gold")["id"]]
    studio.titled("batch1")["tasks"][0]["annotations"].clear()
    facts = as_json("sync", "c")
    assert facts["sent"] == 0 and "deleted in Label Studio" in facts["warnings"][0]
    (ada,) = as_json("status", "c")["workers"]
    assert (ada["answers"], ada["gold"]) == (4, {"batch1": "passed"})


def test_a_worker_cannot_replace_the_builders_gold(studio):
    succeeds("sync", "c")
    work(studio, "gold", 3, 70), work(studio, "batch1", 3, 70)
    assert "has answers by cy@example.org" in str(as_json("sync", "c")["warnings"])
    assert "Annotate the batch named gold" in succeeds("status", "c")
    work(studio, "gold", 0)
    succeeds("sync", "c")
    assert as_json("status", "c")["workers"][0]["gold"] == {"batch1": "failed"}


def test_a_server_that_refuses_or_is_down_gets_a_clear_error(studio, monkeypatch):
    monkeypatch.setenv("LABEL_STUDIO_API_KEY", "wrong-secret")
    message = refusal("sync", "c")
    assert "refuses the token" in message and "wrong-secret" not in message
    studio.shutdown(), studio.server_close()
    assert "cannot be reached" in refusal("sync", "c")
    monkeypatch.delenv("LABEL_STUDIO_API_KEY")
    assert "LABEL_STUDIO_API_KEY is not set" in refusal("sync", "c")


def test_a_cvat_campaign_is_told_where_its_exports_go():
    start(tool="cvat")
    assert f"into {Path('c/exports')}" in refusal("sync", "c")


def test_only_the_gold_is_offered_to_everyone(studio):
    succeeds("sync", "c")
    (gold,) = (task["data"]["ycbb"] for task in studio.titled("gold")["tasks"])
    uncapped = [task for task in studio.titled("batch1")["tasks"] if task.get("overlap", 0) > 2]
    assert [task["data"]["ycbb"]["segment"] for task in uncapped] == [gold["segment"]]
