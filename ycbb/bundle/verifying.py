"""A merge's review queue as batches: one for each verifier, worst agreement first."""

from pathlib import Path

from ycbb.bundle.dealing import Key, Row
from ycbb.core.dataset import Dataset
from ycbb.core.errors import InputError
from ycbb.core.files import read_bytes
from ycbb.core.limits import MAX_SEGMENT, check_version
from ycbb.core.progress import announce
from ycbb.core.vocabulary import Vocabulary
from ycbb.formats.parsing.headers import find_header
from ycbb.formats.parsing.sheet import read_sheet
from ycbb.formats.parsing.source import Source
from ycbb.quality.tasks import manifest_row

FOLDER = "review"


def release_beside(queue: Path) -> Path:
    """`merge` writes the queue of NAME.json as NAME.review.csv."""
    read_bytes(queue)
    release = queue.with_name(queue.name.removesuffix(".review.csv") + ".json")
    if not release.is_file():
        remedy = "Give the merged dataset as `start_from=`."
        raise InputError("verifiers need the boxes to check", file=queue, remedy=remedy)
    announce(f"Verifiers start from {release}")
    return release


def queued_rows(queue: Path, clips: Dataset, vocabulary: Vocabulary) -> list[Row]:
    source = Source(str(queue), read_bytes(queue))
    if (header := find_header(source, {"video", "segment"}.issubset)) is None:
        remedy = "Give the .review.csv that `ycbb merge` writes."
        raise source.error("there is no header with video and segment", remedy=remedy)
    sheet, rows = read_sheet(source, header), dict[tuple[Key, str], Row]()
    check_version(int(sheet.whole("version", 1, 1000).max(initial=1)), 2, "review queue", queue)
    keys = zip(sheet.video_ids(), sheet.whole("segment", 0, MAX_SEGMENT - 1).tolist(), strict=True)
    for index, (key, verifier) in enumerate(zip(keys, sheet.text("verifier"), strict=True)):
        if key not in clips.segment_rows:
            cause = f"the captions have no segment {key[1]} of {key[0]}"
            raise source.error(cause, sheet.place(index), "Give the captions of the campaign.")
        batch = f"{FOLDER}-{verifier}" if verifier else FOLDER
        row = manifest_row(clips, clips.segment_rows[key], vocabulary)
        rows[key, batch] = row | {"batch": batch, "gold": 0}
    if not rows:
        raise source.error("the queue is empty")
    return list(rows.values())
