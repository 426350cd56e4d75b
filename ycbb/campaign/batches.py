"""Which segments go in which batch. A task that has gone out keeps its batch."""

import hashlib
import re
from pathlib import Path
from typing import Any

import numpy as np

from ycbb.campaign import tasks
from ycbb.core.dataset import Dataset
from ycbb.core.errors import counted, listed
from ycbb.core.files import read_bytes
from ycbb.core.tables import CANCELLED, GOLD, PREDICTION
from ycbb.core.vocabulary import Vocabulary
from ycbb.formats.manifest import parse_manifest
from ycbb.formats.parsing.source import Source

Key = tuple[str, int]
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


def usable_gold(gold: Dataset, clips: Dataset, vocabulary: Vocabulary) -> tuple[Dataset, list[str]]:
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
    return gold.select(segments=fair), [note] * bool(unfair)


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
    numbers = [
        int(found[0]) for row in earlier if (found := re.search("[0-9]{1,9}$", row["batch"]))
    ]
    first = max(numbers, default=0) + 1
    if gold is None and len(fresh) == 1:  # It cannot be both the gold and the work.
        return [*rows, row_of(fresh.pop(), f"batch{first}", False)]
    if not fresh - set(() if gold is None else gold.segment_keys):
        return rows
    unused = None if gold is None else only(gold, fresh)
    return rows + tasks.plan(only(clips, fresh), vocabulary, batch_size, unused, seed, first)


def in_batches(rows: list[Row], seed: int | None) -> dict[str, list[Row]]:
    """With a seed, each is shuffled by its segments' names alone, which say nothing of the gold."""

    def lot(row: Row) -> bytes:
        return hashlib.sha256(repr((seed, key_of(row))).encode()).digest()

    batches: dict[str, list[Row]] = {row["batch"]: [] for row in rows}
    for row in rows if seed is None else sorted(rows, key=lot):
        batches[row["batch"]].append(row)
    return batches
