"""The queue that `ycbb merge` writes. Since version 2, a checksum shows whether it was edited."""

import csv
import io
import zlib
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from ycbb.core.errors import InputError
from ycbb.core.files import read_bytes
from ycbb.formats.parsing.spreadsheet_text import rows_to_csv

VERSION = 2
_STAMP = ["checksum", "version"]
_VERSION_1 = ["video", "segment", "agreement", "answers", "objects", "verifier"]


def encode_queue(tasks: Sequence[Mapping[str, Any]], columns: Sequence[str], path: Path) -> bytes:
    """Refuses if what is at `path` now holds a person's work."""
    head, *rows = _cells(rows_to_csv(tasks, columns))
    if path.is_file() and _is_edited(
        _cells(read_bytes(path, protect=False).decode(errors="replace")), rows
    ):
        raise InputError(
            "this review queue has been edited, and merging would replace it",
            file=path,
            remedy="Move it, or name another with `queue=`.",
        )
    text, stamp = io.StringIO(), [_checksum(rows), str(VERSION)]
    csv.writer(text).writerows([head + _STAMP, *(row + stamp for row in rows)])
    return text.getvalue().encode()


def _cells(text: str) -> list[list[str]]:
    csv.field_size_limit(2**31 - 1)
    return [row for row in csv.reader(io.StringIO(text, newline="")) if row]


def _checksum(rows: list[list[str]]) -> str:
    return f"c{zlib.crc32(chr(0).join(cell for row in rows for cell in row).encode()):08x}"


def _is_edited(table: list[list[str]], new: list[list[str]]) -> bool:
    if len(table) < 2:
        return False
    head, *rows = table
    if head == _VERSION_1:
        # Nothing tells who wrote a verifier's name there, so it may only be replaced by itself.
        assigned = {(row[0], row[1], row[5]) for row in new}
        return any(
            len(row) != 6 or (row[5] and (row[0], row[1], row[5]) not in assigned) for row in rows
        )
    stamp = [_checksum([row[:-2] for row in rows]), str(VERSION)]
    return head[-2:] != _STAMP or any(row[-2:] != stamp for row in rows)
