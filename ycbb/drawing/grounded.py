"""What `ground` found in one clip, as a sheet or as a film at the clip's own speed."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import count
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps

from ycbb.core.arrays import Bools, Floats
from ycbb.core.geometry import iou
from ycbb.core.progress import steps
from ycbb.core.time import frame_time_s
from ycbb.drawing import sheets
from ycbb.drawing.panels import Mark, Note, Panel, object_colour
from ycbb.video.clips import Clip

_SHEET_FRAMES = 12
_MOST_FILM_FPS = 30
_LARGEST = (960, 960)


@dataclass(frozen=True, eq=False)
class Grounded:
    clip: Clip
    sentence: str
    labels: Sequence[str]
    boxes: Floats
    """(objects, frames, 4), as fractions."""
    in_view: Bools

    def boxes_at(self, frame: float) -> Floats:
        """Between two frames a box glides if they overlap, and otherwise jumps. NaN is no box."""
        frame = min(max(frame, 0), self.boxes.shape[1] - 1)
        boxes = np.where(self.in_view[..., None], self.boxes, np.nan)
        before = boxes[:, int(frame)]
        after = boxes[:, int(np.ceil(frame))]
        between = before + (after - before) * (frame % 1)
        return np.where(iou(before, after)[:, None] > 0, between, boxes[:, round(frame)])

    @property
    def _legend(self) -> list[Note]:
        return [
            Note(label, object_colour(k)) if self.in_view[k].any() else Note(f"{label}: not seen")
            for k, label in enumerate(self.labels)
        ]

    def _panel(self, picture: Image.Image, frame: float) -> Panel:
        boxes = enumerate(zip(self.labels, self.boxes_at(frame), strict=True))
        marks = [
            Mark(box, object_colour(k), label) for k, (label, box) in boxes if not np.isnan(box[0])
        ]
        notes = [] if self.clip.is_still else [Note(_clock(self.clip.time_s(frame)))]
        return Panel(ImageOps.contain(picture, _LARGEST), marks, notes)

    def write(self, out: Path) -> None:
        heading = f"“{self.sentence}”" if self.sentence else ", ".join(self.labels)
        if sheets.kind_of(out) == ".mp4":
            self._write_film(out, heading)
            return
        frames = np.unique(np.linspace(0, self.boxes.shape[1] - 1, _SHEET_FRAMES).round()).tolist()
        pictures = self.clip.pictures_at(map(self.clip.time_s, frames))
        panels = list(map(self._panel, pictures, frames))
        sheets.write_sheet(
            out, sheets.in_even_rows(heading, panels, self._legend), self.clip.path.name, ""
        )

    def _write_film(self, out: Path, heading: str) -> None:
        from ycbb.video.decoding import rate_and_length

        clip = self.clip
        fps = min(max(round(rate_and_length(clip.path)[0]), 1), _MOST_FILM_FPS)
        pictures = clip.pictures_at(frame_time_s(k, fps, clip.start_s) for k in count())
        moments = (
            sheets.Strip(
                heading,
                [[self._panel(picture, frame_time_s(k, fps) * clip.fps - 0.5)]],
                legend=self._legend,
            )
            for k, picture in enumerate(pictures)
        )
        total = round(self.boxes.shape[1] / clip.fps * fps)
        sheets.write_film(out, steps(moments, "Drawing", total), fps)


def _clock(time_s: float) -> str:
    minutes, tenths = divmod(round(10 * time_s), 600)
    return f"{minutes}:{tenths / 10:04.1f}"
