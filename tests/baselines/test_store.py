import shutil
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
import torch

from tests.baselines.packs import BOXES, PROPOSALS
from tests.running import process, refusal, run, snapshot, succeeds
from ycbb.baselines.features.store import Store

IMPORT = "import-features", "--proposals", PROPOSALS, "-o", "store"


def test_the_store_holds_the_first_proposals_in_16_bits_and_boxes_from_zero(pack):
    copy = Path(shutil.copytree(pack, "pack"))
    names = (copy / "roi_box/validation-box-100.txt").read_text().split(", ")
    boxes = torch.load(copy / "roi_box/validation-box-100.pth")
    boxes[names.index("-va_5_03_0002.jpg")] += 7
    torch.save(boxes, copy / "roi_box/validation-box-100.pth")
    succeeds("import-features", copy, "--proposals", 3, "-o", "store")
    split = Store(Path("store")).split("val")
    first, count = split.index[5]
    original = torch.load(pack / "roi_pooled_feat/validation/-va_5_03.pth")
    assert np.array_equal(split.array("features")[first : first + count], original[:, :3].half())
    assert np.array_equal(split.array("boxes")[first : first + 2], [BOXES[:3], BOXES[:3] + 7])


def test_faulty_files_are_named_and_a_rerun_completes_the_store(pack, store):
    class Trap:
        def __reduce__(self):
            return Path.touch, (Path("ran"),)

    folder = Path(shutil.copytree(pack, "pack"), "roi_pooled_feat/validation")
    (folder / "-va_1_03.pth").unlink()
    (folder / "-va_2_03.pth").write_bytes(b"junk")
    torch.save(Trap(), folder / "-va_3_03.pth")
    torch.save(torch.zeros(50, 8, 16), folder / "-va_4_03.pth")
    result = run(*IMPORT, "pack")
    assert result.code == 2
    for number, cause in enumerate(("is missing", "is corrupt", "is corrupt", "its shape"), 1):
        assert any(f"-va_{number}_03.pth" in t and cause in t for t in result.err.splitlines())
    assert not Path("ran").exists()
    assert "unfinished" in refusal("predict", "store", "--model", "random", "-o", "p.json")
    succeeds(*IMPORT, pack)
    assert snapshot("store") == snapshot(store)


def test_a_killed_import_resumes(pack, store):
    prelude = (
        "import os, itertools; calls = itertools.count();"
        "os.fsync = lambda _: next(calls) == 60 and os.kill(os.getpid(), 9)"
    )
    assert process(*IMPORT, pack, prelude=prelude).returncode == -9
    assert 0 < np.load("store/training/ready.npy").mean() < 1
    succeeds(*IMPORT, pack)
    assert snapshot("store") == snapshot(store)


def test_disk_space_is_checked_first(pack, monkeypatch):
    monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=1000))
    assert "Free some space" in refusal(*IMPORT, pack)


def test_settings_are_not_mixed(pack, store):
    assert "proposals 8, not 4" in refusal("import-features", pack, "--proposals", 4, "-o", store)


@pytest.mark.parametrize("name", ["features", "index"])
def test_a_damaged_store_is_named(store, name):
    path = Path(shutil.copytree(store, "store"), f"validation/{name}.npy")
    path.write_bytes(path.read_bytes()[:-9])
    assert f"{name}.npy: the file is damaged" in refusal(
        "train", "store", "--model", "dvsa", "-o", "r"
    )
