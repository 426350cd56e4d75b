"""A campaign's folder, a sample of replies and a leaderboard that version 0.3.0 wrote."""

import shutil

import pytest

import ycbb
from tests.campaign.folders import answer
from tests.running import DATA, as_json, refusal, succeeds


@pytest.fixture(autouse=True)
def version_4():
    shutil.copytree(DATA / "released/4", ".", dirs_exist_ok=True)
    shutil.copytree("leaderboard-private", "leaderboard/private")


def test_a_campaign_goes_on():
    status = as_json("status", "campaign")
    assert (status["segments_done"], status["lacking"][0]["segment"]) == (3, 3)
    shutil.copy("campaign/dataset.json", "before.json")
    succeeds("merge", "campaign")
    assert as_json("diff", "before.json", "campaign/dataset.json")["differ"] is False
    answer("batch1", "ben", -2, only=[3], folder="campaign")
    assert as_json("status", "campaign")["segments_done"] == 4


def test_a_sample_of_replies_is_scored_and_grows_without_asking_again():
    def pans_only(picture, prompt):
        return '[{"box": [100, 100, 500, 500]}]'

    truth, replies = "asked/reference.json", "asked/replies.jsonl"
    score = ycbb.score(truth, replies)
    assert score.per_class == {"egg": 0, "pan": 1} and "sample:n4-seed0" in score.signature
    given = {"reference": truth, "captions": "asked/captions.json", "sample": 5}
    assert ycbb.ask("asked/videos", replies, model=pans_only, **given).asked == 1


def test_a_leaderboard_ranks_its_entry_as_it_is():
    zipped = DATA / "released/1/submission.zip"
    assert "duplicate" in refusal("leaderboard", "add", "leaderboard", zipped)
    (entry,) = as_json("leaderboard", "build", "leaderboard")["entries"]
    score = ycbb.score(DATA / "released/1/dataset.json", zipped)
    assert (entry["rank"], entry["per_class"]) == (1, score.per_class)
