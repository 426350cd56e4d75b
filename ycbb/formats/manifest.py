"""A CSV that says what dumps leave out: video, segment, worker, batch and frame size."""

from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path, PurePosixPath
from typing import Any

import numpy as np

from ycbb.core.errors import InputError, listed
from ycbb.core.limits import MAX_FRAME, MAX_SEGMENT, MAX_SIDE_PX
from ycbb.core.messages import Message
from ycbb.core.names import parse_clip_name
from ycbb.formats.building.misspelt_columns import lookalike_warnings
from ycbb.formats.parsing.headers import find_header
from ycbb.formats.parsing.source import Source

NAME = "manifest.csv"
_ALIASES = dict.fromkeys(("filename", "path", "dump"), "file") | {
    "videoid": "video",
    "segmentid": "segment",
    "workerid": "worker",
    "annotator": "worker",
    "batchid": "batch",
    "rwidth": "width",
    "rheight": "height",
    "framewidth": "width",
    "frameheight": "height",
    "framesize": "size",
}
ANSWER_TEXT = ("worker", "batch", "assignment", "status", "submitted_at")
_LOOKED_FOR = ("video", "segment", "worker", "batch", "status", "submitted_at", "width", "height")
Row = dict[str, Any]


@dataclass(frozen=True)
class Manifest:
    file: str
    rows: list[Row]
    warnings: list[Message]
    _used: set[int] = field(default_factory=set)

    def with_rows_of(self, other: "Manifest") -> "Manifest":
        rows = [*self.rows, *(row for row in other.rows if row not in self.rows)]
        return Manifest(f"{self.file} and {other.file}", rows, self.warnings + other.warnings)

    @property
    def unused(self) -> list[str]:
        """The files whose rows nothing has asked for."""
        return [row["file"] for row in self.rows if "file" in row and id(row) not in self._used]

    @cached_property
    def _by_stem(self) -> dict[str, list[Row]]:
        found: dict[str, list[Row]] = {}
        for row in self.rows:
            name = PurePosixPath(row.get("file", "")).name
            for key in {name, PurePosixPath(name).stem}:
                found.setdefault(key, []).append(row)
        return found

    @cached_property
    def by_segment(self) -> dict[tuple[str, int], Row]:
        """What all the rows of a segment agree on."""
        found: dict[tuple[str, int], Row] = {}
        for row in self.rows:
            video, number = parse_clip_name(PurePosixPath(row.get("file", "")).stem)
            key = row.get("video", video), row.get("segment", 0 if "video" in row else number)
            found[key] = {k: v for k, v in found.get(key, row).items() if row.get(k) == v}
        return found

    def row_for(self, path: Path) -> Row | None:
        """The row whose `file` is the longest ending of this path, whatever its suffix."""
        archive = next((each for each in path.parents if each.is_file()), None)
        if archive and (row := self.row_for(archive)):
            return row
        folders = path.absolute().parent.parts
        fitting = [
            (len(parts), row)
            for row in self._by_stem.get(path.name) or self._by_stem.get(path.stem, [])
            if folders[len(folders) - len(parts := PurePosixPath(row["file"]).parent.parts) :]
            == parts
        ]
        best = [row for depth, row in fitting if depth == max(depth for depth, _ in fitting)]
        if len(best) > 1:
            cause = f"{path} fits several rows ({listed(row['place'] for row in best)})"
            raise InputError(
                cause, file=self.file, remedy="Give each file one row, with its folder."
            )
        self._used.update(map(id, best))
        return best[0] if best else None


def _is_header(keys: set[str]) -> bool:
    return len(keys) > 1 and bool({_ALIASES.get(key, key) for key in keys} & {"file", "video"})


def parse_manifest(source: Source) -> Manifest:
    from ycbb.formats.parsing.sheet import read_sheet

    if (header := find_header(source, _is_header)) is None:
        remedy = (
            "Its header names file, and any of video, segment, worker, batch, width and height."
        )
        raise source.error("this is not a manifest", "line 1", remedy)
    sheet = read_sheet(source, header, aliases=_ALIASES)
    columns: dict[str, Any] = {n: sheet.text(n) for n in ("file", "video", "size", *ANSWER_TEXT)}
    limits = {
        "segment": MAX_SEGMENT - 1,
        "frames": MAX_FRAME + 1,
        "width": MAX_SIDE_PX,
        "height": MAX_SIDE_PX,
    }
    columns |= {name: sheet.whole(name, -1, high).tolist() for name, high in limits.items()}
    columns["gold"] = [text and text.lower() in ("1", "true", "yes") for text in sheet.text("gold")]
    columns["work_time_s"] = np.nan_to_num(np.abs(sheet.numbers("work_time_s")), nan=-1).tolist()
    rows = []
    for index in range(len(sheet)):
        row = {
            name: cells[index] for name, cells in columns.items() if cells[index] not in (None, -1)
        }
        row["place"] = f"row {index + 1}"
        if row.get("video") == "#NAME?":
            remedy = "A spreadsheet took the id for a formula: import the column as text."
            raise source.error("the video id is lost", sheet.place(index), remedy)
        width = row.pop("width", None)
        height = row.pop("height", None)
        if "size" in row:
            width, _, height = row.pop("size").lower().replace("×", "x").partition("x")
        size = source.size(width, height, row["place"])
        for name, tidy in (("file", lambda text: text.replace("\\", "/")), ("status", str.lower)):
            if name in row:
                row[name] = tidy(row[name])
        rows.append(row | size)
    absent = [name for name in _LOOKED_FOR if name not in sheet]
    others = sheet.other_headings([*columns, "objects"])
    return Manifest(source.file, rows, lookalike_warnings(source.file, "column", others, absent))
