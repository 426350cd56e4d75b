"""The review queue: `ycbb merge` writes it, and `ycbb tasks` turns it into verifiers' batches.

Since version 2, a checksum shows whether it was edited.
"""

import csv
import io
import zlib
from collections.abc import Mapping, Sequence, Set
from pathlib import Path
from typing import Any

from ycbb.campaign.bundles.batches import Key, Row
from ycbb.campaign.bundles.tasks import manifest_row
from ycbb.core.dataset import Dataset
from ycbb.core.errors import InputError
from ycbb.core.limits import MAX_SEGMENT, check_version
from ycbb.core.messages import option
from ycbb.core.progress import announce
from ycbb.core.storage.files import decode, read_bytes
from ycbb.core.storage.guard import Authorship, Guard
from ycbb.core.storage.spreadsheet_text import cells_of, rows_to_csv, unguarded
from ycbb.core.vocabulary import Vocabulary
from ycbb.formats.parsing.headers import find_header
from ycbb.formats.parsing.source import Source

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


FOLDER = "review"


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
    sheet, rows = read_sheet(source, header), dict[tuple[Key, str], Row]()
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
