"""The review queue: `ycbb merge` writes it, and `ycbb tasks` turns it into verifiers' batches.

Since version 2, a checksum shows whether it was edited.
"""

import csv
import io
import zlib
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from ycbb.campaign.bundles.batches import Row
from ycbb.campaign.bundles.tasks import manifest_row
from ycbb.core.dataset import Dataset
from ycbb.core.errors import InputError
from ycbb.core.limits import MAX_SEGMENT, check_version
from ycbb.core.messages import option
from ycbb.core.names import Key
from ycbb.core.progress import announce
from ycbb.core.storage.files import check_target, decode, read_bytes
from ycbb.core.storage.guard import (
    edited_file,
)
from ycbb.core.storage.spreadsheet_text import cells_of, rows_to_csv
from ycbb.core.vocabulary import Vocabulary
from ycbb.formats.parsing.headers import find_header
from ycbb.formats.parsing.source import Source

VERSION = 2
_STAMP = ["checksum", "version"]
FOLDER = "review"


def queue_file(tasks: Sequence[Mapping[str, Any]], columns: Sequence[str], path: Path) -> bytes:
    """Refuses if the file at `path` may hold a person's work."""
    if check_target(path).is_file():
        old = cells_of(decode(path.read_bytes(), path, has_blobs=True))
        if len(old) > 1 and not _is_as_written(old):
            raise edited_file(path, "review queue", is_recorded=old[0][-2:] == _STAMP)
    head, *rows = cells_of(rows_to_csv(tasks, columns))
    stamp = _stamp(rows)
    text = io.StringIO()
    csv.writer(text).writerows([head + _STAMP, *(row + stamp for row in rows)])
    return text.getvalue().encode()


def _stamp(rows: list[list[str]]) -> list[str]:
    cells = "\0".join(cell for row in rows for cell in row)
    return [f"c{zlib.crc32(cells.encode()):08x}", str(VERSION)]


def _is_as_written(table: list[list[str]]) -> bool:
    head, *rows = table
    stamp = _stamp([row[:-2] for row in rows])
    return head[-2:] == _STAMP and all(row[-2:] == stamp for row in rows)


def name_beside(dataset: str) -> str:
    return f"{Path(dataset).stem}.review.csv"


def release_beside(queue: Path) -> Path:
    read_bytes(queue)
    release = queue.with_name(queue.name.removesuffix(".review.csv") + ".json")
    if not release.is_file():
        remedy = "Give the merged dataset as " + option("start_from") + "."
        raise InputError("verifiers need the boxes to check", file=queue, remedy=remedy)
    announce(f"Verifiers start from {release}")
    return release


def queued_rows(queue: Path, clips: Dataset, vocabulary: Vocabulary, name: str) -> list[Row]:
    """`name` is the round's, with which each batch's starts."""
    from ycbb.formats.parsing.sheet import read_sheet

    source = Source(str(queue), read_bytes(queue))
    if (header := find_header(source, {"video", "segment"}.issubset)) is None:
        remedy = "Give the .review.csv that `ycbb merge` writes."
        raise source.error("there is no header with video and segment", remedy=remedy)
    sheet = read_sheet(source, header)
    rows: dict[tuple[Key, str], Row] = {}
    version = int(sheet.whole("version", 1, 1000).max(initial=1))
    check_version(version, VERSION, "review queue", queue)
    keys = zip(sheet.video_ids(), sheet.whole("segment", 0, MAX_SEGMENT - 1).tolist(), strict=True)
    for index, (key, verifier) in enumerate(zip(keys, sheet.text("verifier"), strict=True)):
        if key not in clips.segment_rows:
            cause = f"the captions have no segment {key[1]} of {key[0]}"
            raise source.error(cause, sheet.place(index), "Give the captions of the campaign.")
        batch = f"{name}-{verifier}" if verifier else name
        row = manifest_row(clips, clips.segment_rows[key], vocabulary)
        rows[key, batch] = row | {"batch": batch, "gold": 0}
    if not rows:
        raise source.error("the queue is empty")
    return list(rows.values())
