"""Decode the boxes and polygons in MTurk's answer cells."""

import re
import struct
from dataclasses import dataclass
from operator import attrgetter
from typing import Any

import msgspec
import numpy as np

from ycbb.core.arrays import Floats, Ints, Objects, objects
from ycbb.core.errors import listed, quoted
from ycbb.core.geometry import from_xywh, is_finite
from ycbb.core.grouping import expand, factorize
from ycbb.core.messages import Message
from ycbb.core.progress import steps
from ycbb.core.warnings import on_file
from ycbb.formats.building.outlines import enclosing_boxes
from ycbb.formats.parsing.json_documents import REJECTED
from ycbb.formats.parsing.sheet import Sheet
from ycbb.formats.parsing.source import number_or_nan

_SPREADSHEET_CELL_LIMIT = 32_700
_KEY = re.compile(r'"([^"]+)"\s*:\s*["0-9]')
_KNOWN_KEYS = {"left", "top", "width", "height", "x", "y", "label"}
_LABEL_WORDS = ("^label$", "object.*(label|name|class)", "class|categ", "label", "name$|tag")
_FLAT_STARTS = ('[{"height":', '[{"left":', '[{"label":')


class _Point(msgspec.Struct, gc=False):
    x: float
    y: float


class _Shape(msgspec.Struct, gc=False):
    left: float = np.nan
    top: float = np.nan
    width: float = np.nan
    height: float = np.nan
    vertices: list[_Point] | None = None
    label: str | int | None = None


_SHAPES = msgspec.json.Decoder(list[_Shape], strict=False)
_pack_xywh = struct.Struct("4d").pack


@dataclass(frozen=True)
class Shapes:
    row: Ints
    labels: Objects
    xywh: Floats
    polygons: dict[int, list[list[float]]]
    sizes: Floats
    """The image size that each row's answer states, or NaN."""

    def boxes(self, sizes: Floats) -> tuple[Floats, dict[str, Objects]]:
        """Each shape as `xyxy`, given each row's image size; polygons are kept beside them."""
        xyxy = from_xywh(self.xywh)
        rows = [row for row, points in self.polygons.items() if points]
        if not rows:
            return xyxy, {}
        outlines = [np.array(self.polygons[row]) for row in rows]
        xyxy[rows] = enclosing_boxes(outlines, sizes[self.row[rows]])
        return xyxy, {"polygon": objects(map(self.polygons.get, range(len(xyxy))))}


def read_shapes(sheet: Sheet, heading: str, notes: list[Message]) -> Shapes:
    cells = sheet.frame[heading].tolist()
    shapes = _read_shapes(sheet, heading, cells)
    bare = (cells[row] for row in np.unique(shapes.row[shapes.labels == "object"]))
    keys = sorted({key for cell in bare for key in _KEY.findall(cell)} - _KNOWN_KEYS)
    if not (named := [key for word in _LABEL_WORDS for key in keys if re.search(word, key, re.I)]):
        note = f"shapes have no label, and {listed(keys)} was not taken for one."
        if keys:
            notes.append(on_file(sheet.source.file, "no label", note))
        return shapes
    others = listed(key for key in keys if key != named[0])
    notes.append(
        on_file(
            sheet.source.file,
            "label key",
            f"labels are read from {named[0]}" + (f", and not {others}." if others else "."),
        )
    )
    key = re.compile(rf'"{re.escape(named[0])}"(?=\s*:)')
    renamed = [key.sub('"label"', cell) if isinstance(cell, str) else cell for cell in cells]
    return _read_shapes(sheet, heading, renamed)


def _read_shapes(sheet: Sheet, heading: str, cells: list[Any]) -> Shapes:
    prefix = heading.rpartition(".")[0] + ".inputImageProperties."
    sizes = np.stack([sheet.numbers(prefix + side) for side in ("width", "height")], axis=1)
    answers: list[list[_Shape]] = []
    for row, cell in enumerate(steps(cells, "Reading answers")):
        try:
            is_flat = type(cell) is str and cell.startswith(_FLAT_STARTS)
            answers.append(_SHAPES.decode(cell) if is_flat else _unusual(cell, sizes[row]))
        except (*REJECTED, AttributeError, TypeError) as error:
            cut = len(cell) > _SPREADSHEET_CELL_LIMIT and "truncated" in str(error)
            remedy = (
                "A spreadsheet may have cut the cell short. " if cut else ""
            ) + "Use the original download."
            cause = f"{heading} is not a list of boxes or polygons ({error}): {quoted(cell)}"
            raise sheet.source.error(cause, sheet.place(row), remedy) from None
    row_of, _ = expand(np.array([len(shapes) for shapes in answers], np.int64))
    drawn = [shape for shapes in answers for shape in shapes]
    packed = bytearray().join([_pack_xywh(s.left, s.top, s.width, s.height) for s in drawn])
    xywh = np.frombuffer(packed).reshape(-1, 4)
    polygons = {
        k: [[p.x, p.y] for p in s.vertices] for k, s in enumerate(drawn) if s.vertices is not None
    }
    for k, points in polygons.items():
        xywh[k] = 0 if np.isfinite(points).all() else np.nan
    expected = "each shape needs left, top, width and height, or vertices"
    sheet.source.refuse(
        ~is_finite(xywh), [None] * len(drawn), expected, lambda k: sheet.place(row_of[k])
    )
    label, names = factorize(map(attrgetter("label"), drawn))
    labels = objects("object" if name in (None, "") else str(name) for name in names)
    return Shapes(row_of, labels[label], xywh, polygons, sizes)


def _unusual(cell: Any, size: Floats) -> list[_Shape]:
    if not isinstance(cell, str) or cell.strip() in ("", "{}"):
        return []
    is_nested = '"boundingBoxes"' in cell or '"polygons"' in cell
    return _nested(msgspec.json.decode(cell), size) if is_nested else _SHAPES.decode(cell)


def _nested(value: Any, size: Floats) -> list[_Shape]:
    """`taskAnswers`: [{NAME: {boundingBoxes, inputImageProperties}}]. Fills in `size`."""
    forms = value if isinstance(value, list) else [value]
    parts = [part for form in forms for part in (form, *form.values()) if isinstance(part, dict)]
    results = [part for part in parts if "boundingBoxes" in part or "polygons" in part]
    if len(results) != 1:
        raise msgspec.ValidationError(f"it answers {len(results)} questions rather than one")
    stated = results[0].get("inputImageProperties") or {}
    size[:] = number_or_nan(stated.get("width")), number_or_nan(stated.get("height"))
    shapes = [*(results[0].get("boundingBoxes") or []), *(results[0].get("polygons") or [])]
    return msgspec.convert(shapes, list[_Shape], strict=False)
