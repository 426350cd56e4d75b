"""A campaign's folder: where each thing lies in it, and what its rounds asked for."""

import os
import shlex
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from ycbb.campaign import bare_bundles
from ycbb.campaign.bundles import review_queue, starting_boxes
from ycbb.campaign.bundles.batches import Key, Row, key_of, listed_rows, segments_of
from ycbb.campaign.record import Record
from ycbb.core.combine import combine
from ycbb.core.dataset import Dataset
from ycbb.core.errors import InputError
from ycbb.core.files import decode, read_bytes, write_file
from ycbb.core.guard import write_editable
from ycbb.core.names import safe_name
from ycbb.core.tables import GOLD
from ycbb.core.vocabulary import Vocabulary, parse_vocabulary
from ycbb.formats import manifest
from ycbb.formats.loading import read_source
from ycbb.formats.parsing.source import Source
from ycbb.formats.yc2bb.writer import encode

RECORD, SEGMENTS, KNOWN_GOLD = "ycbb-campaign.json", "segments.json", "known-gold.json"
VOCABULARY, DATASET, TRACKED_BOXES = "vocabulary.txt", "dataset.json", "tracked.json"
ONE_BOX = "one-box"
"""How the names of the batches start in which workers draw one box for each object."""
EXPORTS, CORRECTIONS, WORKERS, RELEASE = "exports", "corrections", "workers", "release"


@dataclass(frozen=True)
class Round:
    name: str
    home: Path
    rows: list[Row]
    """Those of its manifest."""

    @property
    def is_review(self) -> bool:
        return self.name.startswith(review_queue.FOLDER)

    @property
    def is_one_box(self) -> bool:
        return any(row["batch"].startswith(ONE_BOX) for row in self.rows[:1])

    @property
    def batches(self) -> list[str]:
        """Those of the workers."""
        return list(dict.fromkeys(row["batch"] for row in self.rows))

    @property
    def homes(self) -> dict[str, Path]:
        """The folder of each batch, that of the builder's gold first."""
        gold = [GOLD] * (self.home / GOLD).is_dir()
        return {batch: self.home / safe_name(batch) for batch in (*gold, *self.batches)}


def is_campaign(path: Path) -> bool:
    return (path / RECORD).is_file() or bare_bundles.is_bundle(path)


class Folder:
    """A campaign as it is now. To change it, open it inside `one_writer`."""

    def __init__(self, path: Path) -> None:
        if not is_campaign(path):
            raise InputError(
                "this is not a campaign's folder" if path.exists() else "no such folder",
                file=path,
                remedy="`ycbb tasks` makes one from captions and videos.",
            )
        self.path, self._is_stored = path, (path / RECORD).is_file()
        self.record = Record.read(path / RECORD) if self._is_stored else bare_bundles.record(path)

    @property
    def title(self) -> str:
        return self.record.name or self.path.resolve().name

    def command(self, name: str, *more: object) -> str:
        """As a person would type it for this campaign."""
        return shlex.join(["ycbb", name, str(self.path), *map(str, more)])

    @cached_property
    def rounds(self) -> list[Round]:
        homes = {name: self.path / name for name in self.record.rounds}
        return [Round(name, at, listed_rows(at / manifest.NAME)) for name, at in homes.items()]

    @cached_property
    def tasks(self) -> list[Row]:
        """All that has gone out for whole answers, gold clips too."""
        rounds = (each for each in self.rounds if not (each.is_review or each.is_one_box))
        return [row for each in rounds for row in each.rows]

    @cached_property
    def gold_keys(self) -> list[Key]:
        return list(dict.fromkeys(key_of(row) for row in self.tasks if row.get("gold")))

    @cached_property
    def clips(self) -> Dataset:
        """The segments that have gone out, with the size and length of their clips."""
        return segments_of([row for each in self.rounds for row in each.rows])

    @cached_property
    def captions(self) -> Dataset:
        """Also those that have not gone out."""
        return self._stored(SEGMENTS) or self.clips

    @cached_property
    def known_gold(self) -> Dataset | None:
        return self._stored(KNOWN_GOLD)

    @cached_property
    def vocabulary(self) -> Vocabulary:
        if not self._is_stored:
            return bare_bundles.vocabulary(self.tasks)
        path = self.path / VOCABULARY
        return parse_vocabulary(decode(read_bytes(path, protect=False), path), path)

    @cached_property
    def start(self) -> Dataset | None:
        """For each segment, the boxes that its latest workers were given to correct."""
        parts: list[Dataset] = []
        for each in reversed(self.rounds):
            if not each.is_review and (own := self._stored(f"{each.name}/{starting_boxes.NAME}")):
                is_new = np.all([own.segments_in(part) < 0 for part in parts], axis=0)
                parts.append(own.select(segments=np.broadcast_to(is_new, len(own.segments))))
        return combine(parts) if parts else None

    @cached_property
    def tracked(self) -> Dataset | None:
        return self._stored(TRACKED_BOXES)

    @property
    def videos(self) -> Path | None:
        path = self.record.videos and Path(
            os.path.normpath(self.path.resolve() / self.record.videos)
        )
        return path if path and path.is_dir() else None

    def _stored(self, name: str) -> Dataset | None:
        if not (path := self.path / name).is_file():
            return None
        return read_source(Source(str(path), read_bytes(path, protect=False)))

    def update(self, **changes: Any) -> None:
        write_file(*self.updated_record(**changes))

    def updated_record(self, **changes: Any) -> tuple[Path, bytes]:
        """The file to write for these changes. A bare bundle becomes a campaign by its first."""
        if not self._is_stored:
            remember(self.path, self.captions, self.vocabulary, None)
        self.record = self.record.model_copy(update=changes)
        self._is_stored = True
        return self.path / RECORD, self.record.encode()

    def note_shown(self, gold: Iterable[Key]) -> None:
        self.update(shown_gold=sorted({*self.record.shown_gold, *gold}))


def remember(path: Path, captions: Dataset, vocabulary: Vocabulary, gold: Dataset | None) -> None:
    """Keep what later rounds are made from. A file that says the same already is left alone."""
    for name in (EXPORTS, CORRECTIONS):
        (path / name).mkdir(exist_ok=True)
    file = path / VOCABULARY
    text = decode(read_bytes(file, protect=False), file) if file.is_file() else None
    if not text or parse_vocabulary(text, file) != vocabulary:
        lines = "".join(f"{', '.join(forms)}\n" for forms in vocabulary.classes)
        write_editable(file, lines.encode(), noun="vocabulary")
    bare = captions.select(answers=np.zeros(len(captions.answers), bool))
    for name, dataset in ((SEGMENTS, bare), (KNOWN_GOLD, gold)):
        if dataset is not None:
            write_editable(path / name, encode(dataset))


def relative_to(folder: Path, videos: Path) -> str:
    return Path(os.path.relpath(videos.resolve(), folder.resolve())).as_posix()
