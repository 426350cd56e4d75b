"""The inputs of `growth`: one folder for each size, with the same file names in each."""

import shutil
from pathlib import Path

import numpy as np

import ycbb
from benchmarks.decoding import write_videos
from benchmarks.diagnosis import model, predicting
from benchmarks.large_campaigns import campaign_folder
from benchmarks.measuring import Context
from benchmarks.phrase_scenes import phrase_store
from benchmarks.reader_inputs import WRITERS
from benchmarks.workloads import repeated
from ycbb.baselines.features.store import Store

_SECONDS = 4


def inputs_of(context: Context, tenths: int) -> Path:
    """Make the inputs at so many tenths of the usual size, once."""
    folder = context.work / f"growth{tenths}"
    if not (folder / "done").exists():
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir()
        _write_boxes(context, folder, tenths)
        _write_videos(folder, tenths)
        shutil.copytree(campaign_folder(context.work, 400 * tenths), folder / "campaign")
        sizes = "--train", 30 * tenths, "--val", 6 * tenths
        pack = context.generated("make_feature_pack.py", f"growth-pack{tenths}", *sizes)
        (folder / "pack").symlink_to(pack.resolve())
        ycbb.import_features(pack, folder / "store")
        phrase_store(Store(folder / "boxed"), 300 * tenths, 100 * tenths, 0, 1.5, False)
        (folder / "done").touch()
    return folder


def _write_boxes(context: Context, folder: Path, tenths: int) -> None:
    real = repeated(ycbb.load(context.validation_boxes), max(tenths // 10, 1))
    reference = real.select(segments=real.segments.video < 45.5 * tenths)
    ycbb.save(reference, folder / "ref.json")
    for seed, name in enumerate("ab"):
        xyxy = np.rint(model(reference, 0.3, 0.1, seed))
        ycbb.save(predicting(reference, xyxy), folder / f"{name}.json")
        ycbb.submit(folder / f"{name}.json", folder / f"{name}.zip", reference=reference, name=name)
    (folder / "mturk.csv").write_text(WRITERS["mturk.csv"](15_000 * tenths))
    (folder / "dump.txt").write_text(WRITERS["vatic.txt"](15_000 * tenths))
    board = ycbb.Leaderboard(folder / "board")
    board.init(folder / "ref.json")
    board.add(folder / "a.zip")
    for part, source, name in (("ref", "ref", "reference"), ("res", "a", "submission")):
        (folder / "scoring" / part).mkdir(parents=True)
        shutil.copy(folder / f"{source}.json", folder / "scoring" / part / f"{name}_yc2_bb.json")


def _write_videos(folder: Path, count: int) -> None:
    """Write so many short videos with a box at the start of each, and one as long as them all."""
    captions = write_videos(folder / "videos", count, _SECONDS, fps=2)
    write_videos(folder / "long", 1, _SECONDS * count, fps=2)
    box = {"label": "pan", "frame": 0, "xtl": 100, "ytl": 100, "xbr": 400, "ybr": 300}
    rows = [box | {"video": str(k), "frames": _SECONDS} for k in range(count)]
    ycbb.save(ycbb.load(rows, captions=captions, size="720x405"), folder / "boxes.json")
