"""The queue that `ycbb merge` writes. Since version 2, a checksum shows whether it was edited."""

import csv
import io
import zlib
from collections.abc import Mapping, Sequence, Set
from pathlib import Path
from typing import Any

from ycbb.core.files import decode
from ycbb.core.guard import Authorship, Guard
from ycbb.formats.parsing.spreadsheet_text import cells_of, rows_to_csv, unguarded

VERSION = 2
_STAMP = ["checksum", "version"]
_VERSION_1 = ["video", "segment", "agreement", "answers", "objects", "verifier"]


def queue_files(
    tasks: Sequence[Mapping[str, Any]],
    columns: Sequence[str],
    path: Path,
    answered: Set[tuple[str, int, str]],
) -> list[tuple[Path, bytes]]:
    """Refuses if what is at `path` holds a person's work. `answered` is who did which segment."""
    head, *rows = cells_of(rows_to_csv(tasks, columns))
    text, stamp = io.StringIO(), [_checksum(rows), str(VERSION)]
    csv.writer(text).writerows([head + _STAMP, *(row + stamp for row in rows)])

    def recognise(_: str, old: bytes) -> Authorship:
        return _authorship(cells_of(decode(old, path, has_blobs=True)), rows, answered)

    content, guard = text.getvalue().encode(), Guard(path.parent, None, recognise, "review queue")
    return [*guard.evidence({path.name: content}).items(), (path, content)]


def _checksum(rows: list[list[str]]) -> str:
    return f"c{zlib.crc32(chr(0).join(cell for row in rows for cell in row).encode()):08x}"


def _authorship(
    table: list[list[str]], new: list[list[str]], answered: Set[tuple[str, int, str]]
) -> Authorship:
    if len(table) < 2:
        return Authorship.OURS
    head, *rows = table
    if head != _VERSION_1:
        stamp = [_checksum([row[:-2] for row in rows]), str(VERSION)]
        is_whole = head[-2:] == _STAMP and all(row[-2:] == stamp for row in rows)
        return Authorship.OURS if is_whole else Authorship.EDITED
    if any(len(row) != len(head) or not row[1].isdecimal() for row in rows):
        return Authorship.EDITED
    assigned = {(row[0], row[1], row[5]) for row in new}
    is_kept = all(not row[5] or (row[0], row[1], row[5]) in assigned for row in rows)
    is_ours = is_kept or _is_shared_by_rule(rows, answered, {row[5] for row in new})
    return Authorship.PROBABLY_OURS if is_ours else Authorship.EDITED


def _is_shared_by_rule(
    rows: list[list[str]], answered: Set[tuple[str, int, str]], named_now: Set[str]
) -> bool:
    """Version 1 has no checksum, but gave each task to a least busy verifier who was free."""
    load = dict.fromkeys((row[5] for row in rows if row[5]), 0)
    if not set(map(unguarded, load.keys() - named_now)) <= {name for _, _, name in answered}:
        return False
    for video, segment, *_, verifier in rows:
        key = unguarded(video), int(segment)
        free = {name: n for name, n in load.items() if (*key, unguarded(name)) not in answered}
        if free.get(verifier, -1) != min(free.values(), default=-1) or (verifier and not free):
            return False
        if verifier:
            load[verifier] += 1
    return True
