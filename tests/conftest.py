import os
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

pytest.register_assert_rewrite("tests.running")

import ycbb  # noqa: E402
from tests.running import ROOT, succeeds  # noqa: E402

# The workers of pytest-xdist already use every core.
os.environ.setdefault("OMP_NUM_THREADS", "1")

_QUIET = {"deadline": None, "database": None, "suppress_health_check": list(HealthCheck)}
settings.register_profile("quick", max_examples=40, derandomize=True, **_QUIET)
settings.register_profile("long", max_examples=3000, **_QUIET)
settings.load_profile("quick")


def pytest_collection_modifyitems(items):
    """Whatever needs torch, a browser or the real data is slow, without a mark of its own."""
    for item in items:
        is_heavy = {"browser", "shared"} & set(item.fixturenames)
        if is_heavy or item.path.parent.name == "baselines":
            item.add_marker(pytest.mark.slow)


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, tmp_path_factory, monkeypatch):
    monkeypatch.setenv("YCBB_HOME", str(tmp_path_factory.mktemp("home") / "cache"))
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("YCBB_REFERENCE", raising=False)


@pytest.fixture(scope="session")
def shared():
    """Other people's data, which the repository may not hold."""
    folder = Path(os.environ.get("YCBB_TEST_DATA", ROOT.parent / "shared"))
    if not (folder / "real").is_dir():
        pytest.skip("the test data folder is absent; set YCBB_TEST_DATA")
    return folder


@pytest.fixture(scope="session")
def validation(shared):
    """YC2-BB's own validation boxes."""
    return ycbb.load(shared / "youcook2/yc2_bb_val_annotations.json")


@pytest.fixture(scope="session")
def sample(tmp_path_factory):
    folder = tmp_path_factory.mktemp("sample")
    succeeds("sample", folder)
    return folder


@pytest.fixture(scope="session")
def browser():
    import shutil

    from playwright.sync_api import sync_playwright

    if not (chromium := shutil.which("chromium") or shutil.which("google-chrome")):
        pytest.skip("no chromium on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)
