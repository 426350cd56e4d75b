"""The rows of YOLO's label files. How many values they have tells a box from a polygon."""

import re
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ycbb.core.arrays import Floats
from ycbb.core.errors import ContentError
from ycbb.core.messages import Words
from ycbb.core.storage.files import read_text
from ycbb.formats.parsing.source import Source
from ycbb.formats.yolo.layout import Classes


class Row(NamedTuple):
    file: Path
    line: int
    label: str
    values: Floats

    def error(self, cause: str, remedy: Words) -> ContentError:
        return ContentError(cause, file=self.file, place=f"line {self.line}", remedy=remedy)


def rows_of(path: Path, classes: Classes) -> list[Row]:
    """Read a label file's rows, without their keypoints."""
    source = Source(str(path), b"")
    rows = []
    names = classes.names
    for number, line in enumerate(read_text(path).splitlines(), start=1):
        cells = re.split(r"[\s;,]+" if "." in line else r"[\s;]+", line.strip())
        if not (cells := [cell.replace(",", ".") for cell in cells if cell]):
            continue
        values = source.numbers(cells, "each value", f"line {number}".format)
        if values[0] % 1 or not 0 <= values[0] < (most := len(names) or 10**6):
            cause = f"the class must be a number from 0 to {most - 1:,}, not {cells[0]}"
            raise source.error(cause, f"line {number}", "Check the list of classes.")
        label = names[int(values[0])] if names else f"class {values[0]:.0f}"
        rows.append(
            Row(path, number, label, np.append(values[1:5], values[5 + classes.keypoint_values :]))
        )
    return rows


def boxes_of(rows: list[Row]) -> Floats:
    """Corners, score and track. Ultralytics ends a row with a confidence, a track's id, or both.

    One row could be several things, so all of them decide together.
    """
    lengths = {len(row.values) for row in rows}
    if len(lengths) == 1 and all(map(_has_keypoints, rows)):
        rows = [row._replace(values=row.values[:4]) for row in rows]
        lengths = {4}
    last = np.array([row.values[-1] for row in rows if len(row.values) > 4])
    is_whole = bool(len(last)) and not (last % 1).any()
    are_boxes = max(lengths, default=4) <= 5 or (max(lengths) == 6 and is_whole)
    has_ids = is_whole and (last.max() > 1 or (are_boxes and 6 in lengths) or not last.min())
    return np.array([_box_of(row, has_ids, are_boxes) for row in rows], float).reshape(-1, 6)


def _box_of(row: Row, has_ids: bool, are_boxes: bool) -> tuple[float, ...]:
    values = row.values
    track = -1
    score = np.nan
    if has_ids and len(values) > 4 and (are_boxes or values[-1] > 1 or len(values) % 2):
        track = min(values[-1], 2**40)
        values = values[:-1]
    if len(values) % 2:
        score = values[-1]
        values = values[:-1]
    if len(values) < 4 or (np.abs(values - 0.5) > 1).any():
        raise row.error(
            "a row needs a class, and a centre and size or a polygon in fractions from 0 to 1",
            "Divide pixels by the image's width and height.",
        )
    points = values.reshape(-1, 2)
    if len(points) == 2:
        centre, size = points
        points = np.array([centre - size / 2, centre + size / 2])
    return *points.min(axis=0), *points.max(axis=0), score, track


def _has_keypoints(row: Row) -> bool:
    """Each is x, y and a mark of 0, 1 or 2, which no polygon has at every third value."""
    marks = row.values[6::3]
    return len(row.values) % 3 == 1 and len(marks) > 0 and bool(np.isin(marks, (0, 1, 2)).all())
