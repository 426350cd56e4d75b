"""A CVAT bundle, read back by Datumaro. It reads the XML and frames, but not CVAT's backups."""

import json
import shutil
import subprocess
import zipfile
from pathlib import Path

import numpy as np
from PIL import Image

from tools.round_trip.checks import check, run
from tools.round_trip.scenes import SIZE, Scene

_READ = """
import json, sys, datumaro
dataset = datumaro.Dataset.import_from(sys.argv[1], "cvat")
names = [label.name for label in dataset.categories()[datumaro.AnnotationType.label]]
boxes = [
    [names[box.label], item.attributes["frame"], *map(float, box.points)]
    for item in dataset for box in item.annotations if not box.attributes["outside"]
]
print(json.dumps([names, boxes, [item.media.data.shape[1::-1] for item in dataset]]))
"""


def read_back(python: Path, scene: Scene) -> None:
    Path("videos").mkdir(exist_ok=True)
    scene.write_video(Path("videos", f"{scene.name}.mp4"))
    Path("captions.csv").write_text(scene.captions)
    truth = scene.true_boxes()
    rows = [
        (scene.name, segment, word, frame, *box)
        for segment, words in truth.items()
        for word, boxes in words.items()
        for frame, box in boxes.items()
    ]
    lines = ["video,segment,label,frame,xtl,ytl,xbr,ybr", *(",".join(map(str, r)) for r in rows)]
    Path("true.csv").write_text("\n".join(lines))
    run("ycbb tasks captions.csv --videos videos --to cvat --start-from true.csv -o cvat")
    backup = zipfile.ZipFile("cvat/batch1/copy1.zip")
    for segment, words in truth.items():
        clip, folder = f"{scene.name}_{segment:02d}", Path("datumaro", str(segment))
        (folder / "images").mkdir(parents=True)
        shutil.copy(f"cvat/batch1/xml/{clip}.xml", folder / "annotations.xml")
        # Datumaro looks for the frames of a track under the names that CVAT's exports give them.
        for frame, name in enumerate(sorted(n for n in backup.namelist() if f"/{clip}_" in n)):
            Image.open(backup.open(name)).save(folder / "images" / f"frame_{frame:06d}.png")
        done = subprocess.run([python, "-c", _READ, folder], stdout=subprocess.PIPE, check=True)
        names, boxes, sizes = json.loads(done.stdout)
        meant, boxes = sorted(row[2:] for row in rows if row[1] == segment), sorted(boxes)
        holds = [tuple(box[:2]) for box in boxes] == [row[:2] for row in meant]
        holds = holds and np.allclose([b[2:] for b in boxes], [r[2:] for r in meant], atol=0.01)
        holds = holds and set(names) == set(words) and sizes == [list(SIZE)] * len(words["cup"])
        check(f"Datumaro reads {clip}'s labels, frames and boxes", holds, f"({len(boxes)} boxes)")
