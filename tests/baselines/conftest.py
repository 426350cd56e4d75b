import pytest

from benchmarks.phrase_scenes import phrase_store
from tests.baselines.detectors import write_tiny_detector, write_tiny_tracker
from tests.baselines.packs import PROPOSALS, write_pack
from tests.builders import HERE, captions, layout, write
from tests.running import succeeds
from tests.video.clocks import write_clock
from ycbb.baselines.features.store import Store


@pytest.fixture(scope="session")
def pack(tmp_path_factory):
    return write_pack(tmp_path_factory.mktemp("pack"))


@pytest.fixture(scope="session")
def store(pack, tmp_path_factory):
    folder = tmp_path_factory.mktemp("store")
    succeeds("import-features", pack, "--proposals", PROPOSALS, "-o", folder)
    return folder


@pytest.fixture(scope="session")
def phrases(tmp_path_factory):
    return phrase_store(Store(tmp_path_factory.mktemp("phrases")), 400, 100, seed=0).folder


@pytest.fixture(scope="session")
def tiny(tmp_path_factory):
    return write_tiny_detector(tmp_path_factory.mktemp("detector"), "OwlViT")


@pytest.fixture
def extract(tiny):
    words = {"a": "pan", "b": "egg", "c": "oil"}
    for k, video in enumerate(words):
        write_clock(f"videos/{video}.mp4", range(0, 9000, 300 + 70 * k))
    write("a.json", layout({v: {0: [(word, [HERE] * 5)]} for v, word in words.items()}))
    write("c.json", captions({v: [(2, 7, f"take the {word}")] for v, word in words.items()}))
    return (
        "extract",
        "videos",
        "--annotations",
        "a.json",
        "--captions",
        "c.json",
        "--detector",
        tiny,
    )


@pytest.fixture(scope="session")
def tiny_tracker(tmp_path_factory):
    return write_tiny_tracker(tmp_path_factory.mktemp("tracker"))
