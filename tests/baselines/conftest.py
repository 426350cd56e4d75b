import pytest

from benchmarks.phrase_scenes import phrase_store
from tests.baselines.packs import PROPOSALS, write_pack
from tests.running import succeeds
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
