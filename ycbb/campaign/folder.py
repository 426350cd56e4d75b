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
from ycbb.campaign.bundles.batches import Row, key_of, listed_rows, segments_of
from ycbb.campaign.record import Record
from ycbb.core.combine import combine
from ycbb.core.dataset import Dataset
from ycbb.core.errors import InputError
from ycbb.core.names import Key, safe_name
from ycbb.core.progress import announce
from ycbb.core.splits import TESTING
from ycbb.core.storage.files import decode, keep_out_of_git, read_bytes, write_files
from ycbb.core.storage.guard import (
    editable_file,
    write_editable,
)
from ycbb.core.storage.locks import one_writer
from ycbb.core.tables import GOLD
from ycbb.core.vocabulary import Vocabulary, parse_vocabulary
from ycbb.formats import manifest
from ycbb.formats.loading import load_own
from ycbb.formats.yc2bb.writer import encode
from ycbb.publishing.history import published_segments

RECORD = "ycbb-campaign.json"
SEGMENTS = "segments.json"
KNOWN_GOLD = "known-gold.json"
VOCABULARY = "vocabulary.txt"
DATASET = "dataset.json"
TRACKED_BOXES = "tracked.json"
ONE_BOX = "one-box"
"""How the names of the batches start in which workers draw one box for each object."""
EXPORTS = "exports"
CORRECTIONS = "corrections"
WORKERS = "workers"
RELEASE = "release"


@dataclass(frozen=True)
class Round:
    name: str
    home: Path
    rows: list[Row]
    """Those of its manifest."""
    is_withdrawn: bool = False
    """Nobody is waited for, but an answer that comes all the same is read."""

    @property
    def is_review(self) -> bool:
        return self.name.startswith(review_queue.FOLDER)

    @property
    def is_one_box(self) -> bool:
        return any(row["batch"].startswith(ONE_BOX) for row in self.rows[:1])

    @property
    def batches(self) -> list[str]:
        """The names of the workers' batches."""
        return list(dict.fromkeys(row["batch"] for row in self.rows))

    @property
    def homes(self) -> dict[str, Path]:
        """The folder of each batch, that of the builder's gold first."""
        gold = [GOLD] if (self.home / GOLD).is_dir() else []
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
        self.path = path
        self._unsaved: dict[str, bytes] = {}
        if not (path / RECORD).is_file():
            self._upgrade()
        self.record = Record.read(path / RECORD)

    def _upgrade(self) -> None:
        """Give a bundle of the second release the files that make it a campaign."""
        with one_writer(self.path):
            if (self.path / RECORD).is_file():
                return
            self.record = bare_bundles.record(self.path)
            remember(self.path, self.clips, bare_bundles.vocabulary(self.tasks), None)
            self.record.write(self.path / RECORD)
        announce(f"{self.path} is a bundle of an earlier release, and is now a campaign")

    @property
    def title(self) -> str:
        return self.record.name or self.path.resolve().name

    def command(self, name: str, *more: object) -> str:
        """Spell a command as a person would type it for this campaign."""
        return shlex.join(["ycbb", name, str(self.path), *map(str, more)])

    @cached_property
    def rounds(self) -> list[Round]:
        rounds = []
        for name in self.record.rounds:
            rows = listed_rows(self.path / name / manifest.NAME)
            rounds.append(Round(name, self.path / name, rows, name in self.record.withdrawn))
        return rounds

    @cached_property
    def tasks(self) -> list[Row]:
        """All that has gone out for whole answers, gold clips too."""
        rounds = (each for each in self.rounds if not (each.is_review or each.is_one_box))
        return [row for each in rounds for row in each.rows]

    @cached_property
    def gold_keys(self) -> list[Key]:
        rows = (row for each in self.rounds if not each.is_withdrawn for row in each.rows)
        return list(dict.fromkeys(key_of(row) for row in rows if row.get("gold")))

    @cached_property
    def verifiers(self) -> set[str]:
        """The people who were named to `merge`, or in a queue that went out."""
        batches = (
            (each.name, batch) for each in self.rounds if each.is_review for batch in each.batches
        )
        in_queues = {batch.removeprefix(f"{name}-") for name, batch in batches if batch != name}
        return in_queues | set(self.record.verifiers)

    @cached_property
    def published(self) -> set[Key]:
        """The segments of the latest release. A record of version 1 does not list them."""
        return set(self.record.published) or published_segments(self.path / RELEASE)

    def is_public(self, key: Key) -> bool:
        """Whether a release has shown this segment's boxes to everyone."""
        is_in_public_video = self.record.splits.get(key[0], TESTING) != TESTING
        return is_in_public_video and (key in self.published or not self.record.published)

    @cached_property
    def clips(self) -> Dataset:
        """The segments that have gone out, with the size and length of their clips."""
        return segments_of([row for each in self.rounds for row in each.rows])

    @cached_property
    def captions(self) -> Dataset:
        """All the campaign's captions, even those that have not gone out."""
        return self._stored(SEGMENTS) or self.clips

    @cached_property
    def known_gold(self) -> Dataset | None:
        return self._stored(KNOWN_GOLD)

    @cached_property
    def vocabulary(self) -> Vocabulary:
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
        path = self.path / name
        return load_own(path) if path.is_file() else None

    def adopt(self, **changes: Any) -> None:
        """Change the record. Like the next two, this lasts only if `save` follows."""
        if any(getattr(self.record, name) != value for name, value in changes.items()):
            self.record = self.record.model_copy(
                update=changes | {"format_version": Record.VERSION}
            )
            self._unsaved[RECORD] = self.record.encode()

    def adopt_gold(self, gold: Dataset) -> None:
        """Add to the known gold. What is given for a segment replaces what was known."""
        known = self.known_gold
        self.known_gold = with_known(gold, known)
        if known is None or encode(known) != encode(self.known_gold):
            self._unsaved[KNOWN_GOLD] = encode(self.known_gold)

    def adopt_vocabulary(self, vocabulary: Vocabulary) -> None:
        if vocabulary != self.vocabulary:
            self.vocabulary = vocabulary
            self._unsaved[VOCABULARY] = _vocabulary_file(vocabulary)

    @property
    def unsaved(self) -> list[Path]:
        return [self.path / name for name in self._unsaved]

    def unsaved_files(self) -> list[tuple[Path, bytes]]:
        """What to write for all that was adopted. Refuses if that would replace an edit."""
        keep_out_of_git(self.path, f"{RELEASE}/")
        files = []
        for name, content in self._unsaved.items():
            path = self.path / name
            files += [(path, content)] if name == RECORD else editable_file(path, content)
        return files

    def save(self) -> None:
        write_files(self.unsaved_files())
        self._unsaved.clear()

    def note_shown(self, gold: Iterable[Key]) -> None:
        self.adopt(shown_gold=sorted({*self.record.shown_gold, *gold}))
        self.save()


def with_known(given: Dataset, known: Dataset | None) -> Dataset:
    if known is None:
        return given
    return combine([given, known.select(segments=known.segments_in(given) < 0)])


def _vocabulary_file(vocabulary: Vocabulary) -> bytes:
    return "".join(f"{', '.join(forms)}\n" for forms in vocabulary.classes).encode()


def remember(path: Path, captions: Dataset, vocabulary: Vocabulary, gold: Dataset | None) -> None:
    """Keep what later rounds are made from. A file that says the same already is left alone."""
    for name in (EXPORTS, CORRECTIONS):
        (path / name).mkdir(exist_ok=True)
    keep_out_of_git(path, f"{RELEASE}/")
    file = path / VOCABULARY
    text = decode(read_bytes(file, protect=False), file) if file.is_file() else None
    if not text or parse_vocabulary(text, file) != vocabulary:
        write_editable(file, _vocabulary_file(vocabulary), noun="vocabulary")
    bare = captions.select(answers=np.zeros(len(captions.answers), bool))
    for name, dataset in ((SEGMENTS, bare), (KNOWN_GOLD, gold)):
        if dataset is not None:
            write_editable(path / name, encode(dataset))


def relative_to(folder: Path, videos: Path) -> str:
    return Path(os.path.relpath(videos.resolve(), folder.resolve())).as_posix()
