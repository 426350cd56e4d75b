"""Videos whose true boxes are known without ycbb's cutting: a generated one, and a real one."""

import csv
import io
import shutil
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import av
import numpy as np
from PIL import Image, ImageDraw
from scipy import ndimage

from ycbb.video.encoding import write_mp4

SIZE = 720, 405
Box = tuple[float, float, float, float]


@dataclass(frozen=True)
class Scene:
    name: str
    captions: str
    write_video: Callable[[Path], object]
    box_at: Callable[[str, float], Box | None]
    """Where a word is at a time, in the benchmark's pixels."""

    def true_boxes(self) -> dict[int, dict[str, dict[int, Box]]]:
        """By segment, word and frame. Frame k shows the time start + k + 0.5."""
        found: dict[int, dict[str, dict[int, Box]]] = {}
        for row in csv.DictReader(io.StringIO(self.captions)):
            times = np.arange(int(row["start"]), int(row["end"])) + 0.5
            for word in (each for each in _COLOURS if f" {each}" in row["sentence"]):
                boxes = {k: box for k, time in enumerate(times) if (box := self.box_at(word, time))}
                found.setdefault(int(row["segment"]), {})[word] = boxes
        return found

    def model_boxes(self) -> str:
        """A box table: right about the cup, and with the pan in a corner where it never is."""
        rows = ["video,segment,label,frame,xtl,ytl,xbr,ybr"]
        for segment, words in self.true_boxes().items():
            for frame, box in words["cup"].items():
                rows.append(f"{self.name},{segment},cup,{frame},{','.join(map(str, box))}")
                rows.append(f"{self.name},{segment},pan,{frame},620,300,710,395")
        return "\n".join(rows) + "\n"


def blue_box(pixels: np.ndarray) -> Box:
    """Around the largest blue thing in a picture, which is not the cup's reflection."""
    patches, _ = ndimage.label(pixels[..., 2].astype(int) - pixels[..., 0] > 70)
    rows, columns = ndimage.find_objects(patches)[np.bincount(patches.ravel())[1:].argmax()]
    return columns.start, rows.start, columns.stop, rows.stop


_COLOURS = {"cup": (20, 110, 200), "pan": (230, 130, 20), "lid": (40, 160, 70)}
_PATHS = {"cup": (30, 70, 30), "pan": (560, -60, 160), "lid": (60, 30, 290)}


def _shape_at(word: str, time_s: float) -> Box | None:
    """Each moves fast, so that a wrong frame shows. The pan is away from 12 s to 14 s."""
    if word == "pan" and 12 <= time_s < 14:
        return None
    start, speed, y = _PATHS[word]
    x = float(start + speed * (time_s % 8))
    return x, y, x + 100, y + 90


def _write_shapes(path: Path) -> None:
    def picture(time_s: float) -> Image.Image:
        image = Image.new("RGB", (1280, 720), (225, 222, 215))
        for word, colour in _COLOURS.items():
            if box := _shape_at(word, time_s):
                ImageDraw.Draw(image).rectangle([side * 1280 / 720 for side in box], colour)
        return image

    write_mp4(path, (picture(k / 10) for k in range(160)), (1280, 720), 10)


GENERATED = Scene(
    "kitchen",
    "video,segment,start,end,sentence\n"
    "kitchen,0,0,5,slide the cup past the pan\n"
    'kitchen,1,5,10,"move the cup, the pan and the lid"\n'
    "kitchen,2,10,16,take the pan from the cup\n",
    _write_shapes,
    _shape_at,
)


def coffee(video: Path, captions: str) -> Scene:
    """Its cup is found by colour."""
    with av.open(str(video)) as container:
        cups = {
            frame.time: blue_box(frame.to_ndarray(width=SIZE[0], height=SIZE[1], format="rgb24"))
            for frame in container.decode(video=0)
        }
    return Scene(
        "coffee",
        captions,
        lambda path: shutil.copy(video, path),
        lambda _, time_s: cups[max(each for each in cups if each <= time_s)],
    )
