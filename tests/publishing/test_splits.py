"""No video ever changes its split."""

import re
import shutil
from collections import Counter

import pytest
from hypothesis import given, strategies as st

import ycbb
from tests.builders import HERE, captions, layout, read_csv, read_json, write
from tests.running import DATA, refusal, snapshot, succeeds
from ycbb.publishing import card, splits

VIDEOS = [f"v{k:02d}" for k in range(40)]


@pytest.fixture(autouse=True)
def no_figures(monkeypatch):
    monkeypatch.setattr(card, "TOPICS", ())


def dataset(videos, label="pan"):
    return write("data.json", layout({video: {0: [(label, [HERE] * 2)]} for video in videos}))


def splits_of(folder):
    return {row["video"]: row["split"] for row in read_csv(f"{folder}/tables/videos.csv")}


def test_the_lot_is_the_start_of_a_sha256():
    # `printf 0:NAME | sha256sum` starts with 9acc, b7b9 and edbd: 60%, 72% and 93% of the way.
    shares = splits.parse_shares("70,15,15")
    found = [splits.split_by_lot(video, shares, 0) for video in ("rice", "salad", "soup")]
    assert found == ["training", "validation", "testing"]


@given(
    shares=st.lists(st.integers(0, 9), min_size=3, max_size=3).filter(any), seed=st.integers(0, 99)
)
def test_each_split_gets_about_its_share(shares, seed):
    parts = splits.parse_shares(shares)
    counts = Counter(splits.split_by_lot(f"v{k}", parts, seed) for k in range(1000))
    for name, share in zip(splits.SPLITS, parts, strict=True):
        assert abs(counts[name] / 1000 - share) <= (0.07 if 0 < share < 1 else 0)


def test_a_corrected_or_grown_dataset_moves_no_video_in_any_folder():
    bare = write("bare.json", captions({f"new{k}": [(0, 2, "a pan")] for k in range(20)}, None))
    ycbb.release([dataset(VIDEOS), bare], "here/v1")
    later = [*reversed(VIDEOS[5:]), *(f"new{k}" for k in range(30))]
    ycbb.release(dataset(later, label="oil"), "elsewhere/v2")
    first, second = splits_of("here/v1"), splits_of("elsewhere/v2")
    both = first.keys() & second.keys()
    assert len(both) == 55 and all(first[video] == second[video] for video in both)
    ycbb.release(dataset(VIDEOS), "third/v1", seed=1)
    assert any(first[video] != split for video, split in splits_of("third/v1").items())


def test_the_real_boxes_less_a_video_keep_their_splits(validation):
    ycbb.release(validation, "here/v1", splits="70,15,15")
    fewer = validation.select(segments=validation.segments.video > 0)
    ycbb.release(fewer, "elsewhere/v2", splits="70,15,15")
    assert splits_of("elsewhere/v2").items() < splits_of("here/v1").items()


def test_a_lot_with_no_test_video_stops_and_names_a_seed_that_has_one():
    shares = splits.parse_shares("70,15,15")
    public = [video for video in VIDEOS if splits.split_by_lot(video, shares, 0) != "testing"]
    message = refusal("release", dataset(public[:7]), "-o", "out")
    succeeds("release", "data.json", "-o", "out", *re.search(r"--seed \d+", message)[0].split())
    assert Counter(splits_of("out").values()) == {"training": 5, "validation": 1, "testing": 1}
    for few, options in ((public[:6], {}), (public[:7], {"splits": "80,20,0"})):
        result = ycbb.release(dataset(few), f"{len(few)}/out", **options)
        assert any("no test split" in text for text in result.warnings)


def test_the_datas_own_subsets_stand():
    content = read_json(dataset(VIDEOS))
    for video, subset in (("v00", "Test"), ("v01", "val"), ("v02", "train")):
        content["database"][video]["subset"] = subset
    content["database"]["no-segments"] = {"subset": "training", "segments": {}}
    result = ycbb.release(write("data.json", content), "out")
    assert [splits_of("out")[video] for video in VIDEOS[:3]] == [
        "testing",
        "validation",
        "training",
    ]
    assert "Chose a split for 37 videos with no subset." in result.warnings
    assert "no-segments" in read_json("out/annotations/training.json")["database"]
    content["database"]["v00"]["subset"] = "test-B"
    write("data.json", content)
    assert "whether its boxes are private" in refusal("release", "data.json", "-o", "b")


def test_a_video_that_drops_out_and_returns_has_its_old_split():
    ycbb.release(dataset([*VIDEOS, "=odd"]), "1/out", seed=7)
    ycbb.release(dataset(VIDEOS[20:]), "2/out", previous="1/out")
    assert not any(b"v00" in content for content in snapshot("2/out").values())
    ycbb.release(dataset(VIDEOS[30:]), "3/out", previous="2/out")
    shutil.rmtree("3/out-private")
    ycbb.release(dataset([*VIDEOS, "=odd"]), "4/out", previous="3/out")
    assert splits_of("4/out") == splits_of("1/out")


@pytest.mark.parametrize("out", ["v1", "v2"])
def test_another_seed_stops_until_the_earlier_release_is_named(out):
    succeeds("release", dataset(VIDEOS), "--seed", 3, "-o", "v1")
    first = splits_of("v1")
    assert "--previous v1" in refusal("release", "data.json", "-o", out)
    succeeds("release", "data.json", "--previous", "v1", "-o", out)
    assert splits_of(out) == first


def test_a_release_in_place_remembers_those_that_dropped_out():
    succeeds("release", dataset(VIDEOS), "--seed", 3, "-o", "out")
    first = splits_of("out")
    succeeds("release", dataset(VIDEOS[20:]), "--seed", 3, "-o", "out")
    succeeds("release", dataset(VIDEOS), "--previous", "out", "-o", "out")
    assert splits_of("out") == first


def test_a_release_that_was_dealt_the_old_way_must_be_named():
    shutil.copytree(DATA / "released/2/release", "v1")
    source = DATA / "cases/more/stale/v1.csv"
    assert "--previous v1" in refusal("release", source, "-o", "v2")
    succeeds("release", source, "--previous", "v1", "-o", "v2")
    assert splits_of("v2") == splits_of("v1")


def test_of_two_releases_that_disagree_a_public_video_stays_public():
    ycbb.release(dataset(VIDEOS), "v1", seed=1)
    ycbb.release("data.json", "apart/v2", seed=2)
    assert "--previous v1" in refusal("release", "data.json", "--previous", "apart/v2", "-o", "v3")
    succeeds("release", "data.json", "--previous", "v1", "--previous", "apart/v2", "-o", "v3")
    for video, split in splits_of("v3").items():
        was_secret = splits_of("v1")[video] == splits_of("apart/v2")[video] == "testing"
        assert (split == "testing") == was_secret
