"""MOT text: `frame, id, left, top, width, height, flag, ...`, with frames from 1."""

import io
import re
from collections.abc import Iterator, Set
from contextlib import suppress
from functools import cache
from itertools import compress
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from ycbb.core.arrays import Floats, Ints, plain_numbers, present
from ycbb.core.dataset import Dataset
from ycbb.core.errors import counted, quoted
from ycbb.core.geometry import to_xywh
from ycbb.core.grouping import group_rows
from ycbb.core.limits import MAX_FRAME
from ycbb.core.messages import Message
from ycbb.core.storage.files import decode
from ycbb.core.tables import DETECTION, Boxes, Tracks
from ycbb.core.warnings import on_file
from ycbb.formats.format import Format, Writer
from ycbb.formats.parsing.headers import Header, column_key
from ycbb.formats.parsing.source import Place, Source

if TYPE_CHECKING:
    from ycbb.formats.parsing.sheet import Sheet

_LABELS = "labels.txt"
_COLUMNS = ("frame", "id", "left", "top", "width", "height", "flag", "class", "visibility")
_ENOUGH_ROWS = 20
_FAR_PX = 100
_HEADINGS = [
    re.compile(each)
    for each in (
        "^f|frame|im",
        "id|track|obj",
        "left|^(bb(ox)?)?(x|x1|xmin|tlx)$",
        "top|y",
        "w",
        "h",
    )
]
# Two numbers make a row, so that a damaged first row is refused and not taken for a title.
_FIRST_ROW = re.compile(rb'(?<![^\r\n])[ \t"]*[0-9][-+0-9.eE]*"?([,;\t ])[ \t"]*-?[0-9][^\r\n]*')
_ANY_ROW = (
    rb"(?i)(?<![^\r\n])[ \t]*"
    rb"(?:[-+]?[0-9.]+(?:e[-+]?[0-9]+)?(?:[ \t]*[,;][ \t]*|[ \t]+)){5}[-+0-9.]"
)


def read(source: Source) -> Dataset:
    header = _header(source)
    table, place = _numbers(source, header)
    columns = dict(zip(header.cells, table.T, strict=True))
    blank = np.full(len(table), np.nan)
    xyxy = table[:, 2:6].copy()
    if not np.isfinite(table[:, :6]).all():
        is_short = np.asarray(~np.isfinite(table[:, :6]).all(axis=1))
        expected = "the row needs a frame, id, left, top, width and height"
        source.refuse(is_short, blank, expected, place)
    frame = source.whole(columns["frame"], "frame", place, 1, MAX_FRAME + 1) - 1
    identity = source.whole(columns["id"], "id", place, -1, 2**40)
    kind = np.full(len(table), -1)
    if "class" in columns:
        kind = source.whole(np.nan_to_num(columns["class"], nan=-1), "class", place, -1)
    doubts = _about_corners(source, xyxy, identity)
    xyxy[:, 2:] += xyxy[:, :2]
    # Detections have the id -1, and a confidence where ground truth has its flag.
    flag = columns.get("flag", blank)
    untracked = identity < 0
    is_score = bool(((flag != 0) & (flag != 1) & (flag != -1) & ~np.isnan(flag)).any())
    rank = np.arange(len(table)) * untracked  # Each detection stands alone.
    track, rows = group_rows(identity, kind, rank)
    is_used = (np.abs(table[:, 7:] + 1) > 0).any(axis=0)
    used = compress(header.cells[7:], is_used)
    extra = {name: plain_numbers(columns[name]) for name in used if name != "class"}
    occluded, score = (np.zeros(len(flag), bool), flag) if is_score else (flag == 0, np.nan)
    ignored = occluded.sum()
    classes = _class_names(source)
    if classes:
        expected = f"class must be a line of {_LABELS}, from 1 to {len(classes)}"
        source.refuse((kind > len(classes)) | (kind == 0), kind, expected, place)
        occluded = occluded | (columns.get("visibility", blank) == 0)
    boxes = Boxes.of(extra, track=track, frame=frame, xyxy=xyxy, occluded=occluded, score=score)
    labels = [None if k < 0 else classes[k - 1] if classes else f"class {k}" for k in kind[rows]]
    tracks = Tracks.of(
        {DETECTION: [True if k < 0 else None for k in identity[rows]]} if untracked.any() else None,
        answer=np.zeros(len(rows)),
        label=labels,
        id=[None if k < 0 else k for k in identity[rows].tolist()],
    )
    dataset = source.clip(tracks, boxes, video=_sequence_size(source), marks_outside=False)
    dataset = dataset.replace(
        origin=dataset.origin.replace(first_number=0 if (identity == 0).any() else 1)
    )
    notes = _warnings(source, header, int(untracked.sum()), int(ignored))
    return dataset.with_warnings(*doubts, *notes)


def _numbers(source: Source, header: Header) -> tuple[Floats, Place]:
    """Read the rows, with NaN for a blank. A small, tidy file is spared pandas' slow start."""

    @cache
    def sheet() -> "Sheet":
        from ycbb.formats.parsing.sheet import read_sheet

        return read_sheet(source, header, (*_COLUMNS, *"xyz"))

    table = np.empty((0, 0))
    # With semicolons even "1.024" is in doubt.
    if header.separator != ";" and not source.is_long:
        with suppress(ValueError):
            rows = io.BytesIO(source.data[header.end :])
            table = np.loadtxt(rows, delimiter=header.separator, comments=None, ndmin=2)
    if table.shape[1] != len(header.cells):
        table = np.array([sheet().numbers(name) for name in header.cells]).T
    return table, lambda row: sheet().place(row)


def _about_corners(source: Source, boxes: Floats, identity: Ints) -> list[Message]:
    """Some trackers write the far corner where MOT has the width and height."""
    near = boxes[:, :2]
    far = boxes[:, 2:]
    if len(boxes) < _ENOUGH_ROWS or not (far > near).all() or np.ptp(near[:, 0]) < _FAR_PX:
        return []
    if (far - near)[:, 0].var() >= far[:, 0].var():  # A far corner moves with the near one.
        return []
    cause = "each width is over its left and each height over its top, as if they were corners"
    remedy = (
        "If they are, put a line of headings on top that starts frame, id, x1, y1, x2, y2. If not, "
        "one that starts frame, id, left, top, width, height."
    )
    if len(np.unique(identity)) > 2:
        raise source.error(cause, remedy=remedy)
    return [on_file(source.file, "like corners", f"{cause}. {remedy}", bears_on_result=True)]


def _header(source: Source) -> Header:
    """Make up the header that the format lacks, going by the first row."""
    first = _FIRST_ROW.search(source.data, 0, 100_000)
    if first is None:
        raise source.error("there is no row of frame, id, left, top, width and height")
    separator = chr(first[1][0])
    row = first[0].rstrip(b" \t,;")
    count = len(row.split() if separator == " " else row.split(first[1]))
    names = [*_COLUMNS[:7], *(_COLUMNS[7:] if count == 9 else "xyz")][: max(count, 6)]
    if row != first[0]:  # A separator at the end makes one more, empty, cell.
        count += 1
    names += [f"column {k + 1}" for k in range(len(names), count)]
    _refuse_other_headings(source, source.data[: first.start()], separator)
    return Header(names, separator, source.data.count(b"\n", 0, first.start()), first.start())


def _refuse_other_headings(source: Source, above: bytes, separator: str) -> None:
    """Rows of numbers are MOT's only if the headings above them, if any, say the same."""
    lines = decode(above, source.file).strip().splitlines() or [""]
    cells = lines[-1].split(None if separator == " " else separator)
    is_title = separator == " " and not (cells and _HEADINGS[0].search(cells[0].lower()))
    if is_title or len(cells) < len(_HEADINGS):
        return
    if sum(cell.strip().lstrip("-").replace(".", "").isdigit() for cell in cells) > len(cells) / 2:
        cause = f"the row needs a frame and an id: {quoted(lines[-1])}"
        raise source.error(cause, f"line {len(lines)}", "Correct or remove it.")
    for heading, pattern in zip(cells, _HEADINGS, strict=False):
        if heading.strip() and not pattern.search(column_key(heading).strip('"#<>')):
            raise source.error(
                f"its headings name no box, and {quoted(heading.strip())} is not MOT's",
                f"line {len(lines)}",
                "Head them xtl, ytl, xbr and ybr; left, top, width and height; or cx, cy, w and h.",
            )


def _warnings(source: Source, header: Header, untracked: int, ignored: int) -> Iterator[Message]:
    if source.data[: header.end].strip():
        text = f"the text before line {header.line + 1} is taken for a title."
        yield on_file(source.file, "title", text)
    if untracked:
        text = (
            f"{counted(untracked, 'row')} with the id -1 are detections, so each is an object of "
            "its own."
        )
        yield on_file(source.file, "detections", text, count=untracked)
    if ignored:
        text = f"{counted(ignored, 'row')} flagged 0 (ignore) count as occluded."
        yield on_file(source.file, "ignored rows", text, count=ignored)


def _class_names(source: Source) -> list[str]:
    """CVAT's export lists them beside the boxes, and marks an occluded box with visibility 0."""
    data = source.beside(_LABELS) if source.stem == "gt" else None
    text = decode(data or b"", Path(source.file).with_name(_LABELS))
    return [line.strip() for line in text.strip().splitlines()]


def _sequence_size(source: Source) -> dict[str, float]:
    facts = source.beside("../seqinfo.ini") if source.stem in ("gt", "det") else None
    width, height = (
        re.search(rb"(?i)im%s\s*=\s*([0-9]+)" % side, facts or b"")
        for side in (b"width", b"height")
    )
    return source.size(width and width[1], height and height[1], "seqinfo.ini")


def _is_side_file(path: Path, files: Set[Path]) -> bool:
    return path.name == "seqinfo.ini" or (
        path.name == _LABELS and path.with_name("gt.txt") in files
    )


def encode(clip: Dataset, _: object = None) -> bytes:
    boxes = clip.boxes.take(clip.in_view)
    flag = np.where(boxes.occluded, 0, np.nan_to_num(boxes.score, nan=1))
    identity = np.where(
        present(clip.tracks.cells(DETECTION))[boxes.track], -1, clip.track_numbers[boxes.track] + 1
    )
    table = np.column_stack([boxes.frame + 1, identity, to_xywh(boxes.xyxy), flag])
    rows = plain_numbers(table[np.argsort(boxes.frame, kind="stable")]).tolist()
    return "".join(",".join(map(str, row)) + ",-1,-1,-1\n" for row in rows).encode()


FORMATS = (
    Format(
        "mot",
        "text",
        read,
        resembles=lambda source: re.search(_ANY_ROW, source.head.replace(b'"', b"")),
        writer=Writer("MOT", encode, "fractions occluded scores", clip_suffix=".txt"),
        is_side_file=_is_side_file,
    ),
)
