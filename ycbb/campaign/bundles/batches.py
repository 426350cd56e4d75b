"""Which segments go in which batch. A task that has gone out keeps its batch."""

import hashlib
import re
from pathlib import Path
from typing import Any

import numpy as np

from ycbb.campaign.bundles import tasks
from ycbb.core.arrays import plain_numbers
from ycbb.core.dataset import Dataset, assemble
from ycbb.core.errors import counted, listed
from ycbb.core.messages import Message
from ycbb.core.names import Key
from ycbb.core.storage.files import read_bytes
from ycbb.core.tables import CANCELLED, GOLD, PREDICTION, Answers, Boxes, Segments, Tracks, Videos
from ycbb.core.vocabulary import Vocabulary
from ycbb.formats.manifest import parse_manifest
from ycbb.formats.parsing.headers import find_header
from ycbb.formats.parsing.source import Source

Row = dict[str, Any]


def key_of(row: Row) -> Key:
    return row["video"], row["segment"]


def only(dataset: Dataset, keys: set[Key]) -> Dataset:
    return dataset.select(segments=np.array([key in keys for key in dataset.segment_keys], bool))


def earlier_rows(manifest: Path) -> list[Row]:
    if not manifest.is_file():
        return []
    rows = parse_manifest(Source(str(manifest), read_bytes(manifest, protect=False))).rows
    return [row for row in rows if row.keys() >= {"video", "segment", "batch"}]


def listed_rows(manifest: Path) -> list[Row]:
    """A round's tasks, with all that its manifest says of each."""
    from ycbb.formats.parsing.sheet import read_sheet

    source = Source(str(manifest), read_bytes(manifest, protect=False))
    needed = "video", "segment", "batch", "objects", "sentence", "marked", "frames", "width"
    if (header := find_header(source, set(needed).issubset)) is None:
        raise source.error(f"the header lacks one of {', '.join(needed)}", remedy="Restore it.")
    rows = parse_manifest(source).rows
    sheet = read_sheet(source, header)
    more = {name: sheet.text(name) for name in ("objects", "sentence", "marked")}
    more |= {name: plain_numbers(sheet.numbers(name)) for name in ("start_s", "end_s")}
    for k, row in enumerate(rows):
        row |= {name: cells[k] for name, cells in more.items()}
        if lacking := [name for name in (*needed[:3], *needed[-2:]) if name not in row]:
            raise source.error(f"{lacking[0]} is empty", sheet.place(k), "Restore it.")
    return rows


def asked_words(row: Row) -> list[str]:
    return [word for word in (row["objects"] or "").split("; ") if word]


def segments_of(rows: list[Row]) -> Dataset:
    """A manifest's rows, as segments with no answer."""
    videos = {
        row["video"]: {"id": row["video"], "width": row["width"], "height": row["height"]}
        for row in rows
    }
    place = {name: k for k, name in enumerate(videos)}
    facts = ("start_s", "end_s", "frames", "sentence")
    segments = [
        {"video": place[video], "number": number, **{name: row[name] for name in facts}}
        for (video, number), row in {key_of(row): row for row in rows}.items()
    ]
    return assemble(
        Videos.from_rows(list(videos.values())),
        Segments.from_rows(segments),
        Answers.of(segment=[]),
        Tracks.of(answer=[]),
        Boxes.of(track=[], xyxy=[]),
    )


def next_number(rows: list[Row]) -> int:
    """That of the first batch after these."""
    numbers = (re.search("[0-9]{1,9}$", row["batch"]) for row in rows)
    return max((int(found[0]) for found in numbers if found), default=0) + 1


def usable_gold(
    gold: Dataset, clips: Dataset, vocabulary: Vocabulary
) -> tuple[Dataset, list[Message]]:
    """A gold clip must look like any task, and ask for every object that it is judged on."""
    if (is_gold := gold.answers.status == GOLD).any():
        gold = gold.select(answers=is_gold)
    gold = gold.select(answers=~np.isin(gold.answers.status, (PREDICTION, CANCELLED)))
    sentences = clips.segments.sentence[gold.segments_in(clips)]
    asked = [{each.name for each in vocabulary.mentions(text or "")} for text in sentences]
    seen = np.unique(gold.boxes.track[gold.in_view]).tolist()
    unfair = {
        int(gold.track_segment[track])
        for track in seen
        if vocabulary.name_of(gold.tracks.label[track]) not in asked[gold.track_segment[track]]
    }
    note = (
        f"{gold.origin.file}: passed over {counted(len(unfair), 'gold clip')} with an object that "
        f"no sentence asks workers to box: {listed(map(gold.segment_place, sorted(unfair)), 1)}."
    )
    fair = ~np.isin(np.arange(len(gold.segments)), list(unfair))
    return gold.select(segments=fair), ([Message("unusable gold", note)] if unfair else [])


def deal(
    clips: Dataset,
    available: set[Key],
    earlier: list[Row],
    gold: Dataset | None,
    vocabulary: Vocabulary,
    batch_size: int,
    seed: int,
) -> list[Row]:
    """The `earlier` rows as they were, and then new batches of whatever else is `available`."""
    named = {clips.segment_keys[row] for row in tasks.with_words(clips, vocabulary)} & available

    def row_of(key: Key, batch: str, is_gold: bool) -> Row:
        row = tasks.manifest_row(clips, clips.segment_rows[key], vocabulary)
        return row | {"batch": batch, "gold": int(is_gold)}

    rows = [
        row_of(key_of(row), row["batch"], bool(row.get("gold")))
        for row in earlier
        if key_of(row) in named
    ]
    fresh = named - set(map(key_of, rows))
    first = next_number(earlier)
    if gold is None and len(fresh) == 1:  # It cannot be both the gold and the work.
        return [*rows, row_of(fresh.pop(), f"batch{first}", False)]
    if not fresh - set(() if gold is None else gold.segment_keys):
        return rows
    unused = None if gold is None else only(gold, fresh)
    return rows + tasks.plan(only(clips, fresh), vocabulary, batch_size, unused, seed, first)


def in_batches(rows: list[Row], seed: int | None) -> dict[str, list[Row]]:
    """Group rows by batch. A seed shuffles each by names alone, which say nothing of the gold."""

    def lot(row: Row) -> bytes:
        return hashlib.sha256(repr((seed, key_of(row))).encode()).digest()

    batches: dict[str, list[Row]] = {row["batch"]: [] for row in rows}
    for row in rows if seed is None else sorted(rows, key=lot):
        batches[row["batch"]].append(row)
    return batches
