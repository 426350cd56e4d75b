"""Take bundles through the real tools, and exit 1 if a check fails."""

import argparse
import os
import shutil
import sys
import tempfile
from contextlib import chdir
from pathlib import Path

from tools.round_trip import checks, datumaro, label_studio, scenes, server
from tools.round_trip.studio import Studio
from tools.round_trip.two_rounds import TwoRounds

parser = argparse.ArgumentParser(prog="python -m tools.round_trip", description=__doc__)
parser.add_argument("--label-studio", type=Path, help="the environment that has Label Studio")
parser.add_argument("--datumaro", type=Path, help="the environment that has Datumaro")
parser.add_argument("--data", type=Path, default=checks.ROOT.parent / "shared", help="test data")
parser.add_argument("--keep", type=Path, help="copy the exports and screenshots here")
arguments = parser.parse_args()
studio_home, datumaro_home, data, keep = (
    path and path.absolute()
    for path in (arguments.label_studio, arguments.datumaro, arguments.data, arguments.keep)
)
if not (studio_home or datumaro_home):
    parser.error("give --label-studio, --datumaro or both")

with tempfile.TemporaryDirectory() as scratch, chdir(scratch):
    work = Path(scratch).resolve()
    os.environ["YCBB_HOME"] = str(work / "cache")
    (kept := keep or work / "kept").mkdir(parents=True, exist_ok=True)
    if datumaro_home:
        print("CVAT's bundle")
        datumaro.read_back(datumaro_home / "bin/python", scenes.GENERATED)
    if studio_home:
        with server.running(studio_home / "bin/label-studio", work / "data") as url:
            studio = Studio(url)
            print("Label Studio: a generated video, with starting boxes and a review")
            label_studio.with_starting_boxes(studio, scenes.GENERATED, kept)
            for name in ("export.json", "export-min.json", "gold.json", "verified.json"):
                shutil.copy(name, kept)
            print("Label Studio: converted tasks")
            label_studio.converted(studio)
            if (video := data / "real/media/coffee.mp4").is_file():
                print("Label Studio: coffee.mp4")
                scene = scenes.coffee(video, checks.manual("csv")[0])
                label_studio.as_in_the_manual(studio, scene, kept)
                print("Label Studio: two rounds, verification and two releases, on real clips")
                TwoRounds(studio, data / "clips").run()
                shutil.copytree("desk", kept / "desk", dirs_exist_ok=True)
            else:
                print("Skipped the real videos: the test data folder is absent")
sys.exit(1 if checks.failures else 0)
