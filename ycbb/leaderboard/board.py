"""A leaderboard in a plain folder. Each submission is a file of its own, which suits git."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from ycbb.core.benchmark import Benchmark
from ycbb.core.dataset import Dataset
from ycbb.core.errors import InputError, counted, listed
from ycbb.core.messages import Message
from ycbb.core.names import as_text, hash_of
from ycbb.core.progress import steps
from ycbb.core.storage.files import read_bytes, write_file, write_folder
from ycbb.core.warnings import on_result
from ycbb.formats.loading import read_source
from ycbb.formats.parsing.models import validated
from ycbb.formats.parsing.source import Source
from ycbb.formats.yc2bb import writer as yc2bb_writer
from ycbb.leaderboard.entries import Scored, now, private_targets, scored_again
from ycbb.leaderboard.records import Entry, ExactScores, Settings, Version
from ycbb.leaderboard.transaction import PRIVATE, commit, locked
from ycbb.publishing.public_copy import publishable
from ycbb.scoring.targets import Targets, same_settings

SETTINGS = "leaderboard.json"
PUBLIC = "public.json"
REFERENCE = f"{PRIVATE}/reference.json"
ZIPS = f"{PRIVATE}/submissions"
_MOST_MOVES = 20


def reference_files(reference: Dataset, settings: Settings) -> dict[str, bytes]:
    reference = settings.benchmark(reference).stated_in(reference)
    return {
        REFERENCE: yc2bb_writer.encode(reference),
        PUBLIC: yc2bb_writer.encode(publishable(reference, withhold=True)),
    }


def other_rules_warning(reference: Dataset, settings: Settings) -> list[Message]:
    own = Benchmark.of(reference)
    pairs = {
        "protocol": (own.protocol, settings.protocol),
        "IoU threshold": (own.iou, settings.iou),
        "vocabulary": (own.vocabulary, settings.vocabulary),
    }
    if not (names := [name for name, (its, ours) in pairs.items() if its not in (None, ours)]):
        return []
    text = (
        f"The reference states another {' and '.join(names)} than this board, which keeps its own "
        f"({settings.protocol}). To follow the reference, start a new board."
    )
    return [on_result("other rules", text)]


def entry_files(path: Path, entry: Entry) -> dict[str, bytes]:
    """Encode both parts of the entry that is stored at `path`."""
    return {
        _exact_file(entry): ExactScores.of(entry).encode(),
        f"submissions/{path.name}": entry.rounded().encode(),
    }


def _exact_file(entry: Entry) -> str:
    return f"{PRIVATE}/scores/{entry.id}.json"


def create(folder: Path, targets: Targets, split: str | None, **texts: str) -> None:
    if (folder / SETTINGS).exists() or (folder / REFERENCE).exists():
        raise InputError(
            "there is a leaderboard here already",
            file=folder,
            remedy="Name a new folder, or correct this one with `ycbb leaderboard rescore`.",
        )
    fields = {
        "protocol": targets.protocol.name,
        "iou": targets.protocol.hit.threshold,
        "split": split,
        "classes": targets.vocabulary.lines,
        "signature": targets.signature(),
        "versions": [Version(number=1, signature=targets.signature(), date=now())],
        **{name: as_text(text) for name, text in texts.items()},
    }
    settings = validated(Settings, fields, Source("the leaderboard's settings", b""))
    files = {
        f"{PRIVATE}/.gitignore": b"# The reference must never be published.\n*\n",
        **reference_files(targets.reference, settings),
        SETTINGS: settings.encode(),
    }
    write_folder(folder, files)


@contextmanager
def open_board(folder: Path) -> Iterator["Board"]:
    """Nobody else changes the board within this block."""
    if not (folder / SETTINGS).exists():
        remedy = "Start one with `ycbb leaderboard init`."
        raise InputError("this folder is not a leaderboard", file=folder, remedy=remedy)
    with locked(folder) as is_hosts:
        yield Board(folder, Settings.read(folder / SETTINGS), is_hosts)


@dataclass(frozen=True)
class Board:
    folder: Path
    settings: Settings
    is_hosts: bool
    """False in a clone, which lacks the private folder."""

    @property
    def version(self) -> int:
        return self.settings.history[-1].number

    @cached_property
    def targets(self) -> Targets:
        settings = self.settings
        path = self.folder / REFERENCE
        targets = private_targets(path, settings.protocol, settings.iou, settings.vocabulary)
        if not same_settings(targets.signature(), settings.signature):
            cause = "the reference or the settings have changed since the entries were scored"
            remedy = "Restore them, or take up the change with `ycbb leaderboard rescore`."
            raise InputError(cause, file=path, remedy=remedy)
        return targets

    @cached_property
    def public(self) -> Dataset | None:
        if not (path := self.folder / PUBLIC).exists():
            return None
        return read_source(Source(str(path), read_bytes(path, protect=False)))

    def public_file(self, public: Dataset) -> bytes:
        """The title may have been edited since it was written, or an earlier release wrote it."""
        return yc2bb_writer.encode(self.settings.benchmark(public).stated_in(public))

    def require_private_folder(self) -> None:
        if not self.is_hosts:
            raise InputError(
                "the private folder, which keeps the zips, is missing or cannot be written",
                file=self.folder / PRIVATE,
                remedy="Restore it from your backup.",
            )

    def records(self) -> dict[Path, Entry]:
        paths = sorted((self.folder / "submissions").glob("[!.]*.json"))
        return {path: Entry.read(path) for path in paths}

    def entries(self) -> list[Entry]:
        """The entries, with exact scores for each class where the private folder has them."""
        entries = []
        for path, entry in self.records().items():
            if not entry.is_whole or not same_settings(entry.signature, self.settings.signature):
                cause = "this entry was not scored on this leaderboard's reference and protocol"
                raise InputError(cause, file=path, remedy="Remove it, and add its zip again.")
            if self.is_hosts and (private := self.folder / _exact_file(entry)).exists():
                exact = ExactScores.read(private)
                if exact.signature == entry.signature:
                    entry = entry.model_copy(update={"per_class": exact.per_class})
            entries.append(entry)
        return entries

    def kept_zip(self, entry: Entry) -> Source:
        for path in sorted((self.folder / ZIPS).glob(f"{entry.id}*")):
            if hash_of(data := read_bytes(path)) == entry.sha256:
                return Source(str(path), data)
        raise InputError(f"its zip, {self.folder / ZIPS / entry.id}.zip, is missing or was altered")

    @cached_property
    def _rescored(self) -> dict[Path, Entry]:
        """The entries of an earlier release that can be scored by today's rules."""
        old = {path: entry for path, entry in self.records().items() if not entry.is_current}
        done = {}
        for path, entry in steps(old.items() if self.is_hosts else (), "Scoring old entries"):
            if same_settings(entry.signature, self.settings.signature):
                with suppress(InputError):  # The standings name it, and leave it unranked.
                    source = self.kept_zip(entry)
                    done[path] = scored_again(entry, source, self.targets, self.version)
        return done

    def upgrade(self) -> list[Message]:
        """Bring the entries of earlier releases up to date. Returns what the host should know."""
        records = self.records()
        rescored = self._rescored
        warnings = []
        # Format 1 published exact scores for each class.
        exact = {path: entry for path, entry in records.items() if entry.format_version == 1}
        where = f"{counted(len(exact), 'file')} in submissions/"
        if exact and not self.is_hosts:
            return [
                Message(
                    "exact scores public",
                    f"Exact scores in {where} give away how many boxes each class has. Building "
                    "where the private folder is rounds them.",
                )
            ]
        if exact:
            warnings.append(
                Message(
                    "scores rounded",
                    f"Rounded the scores by class in {where}, and kept the exact ones in "
                    f"{PRIVATE}/. Copies that were published before, as in git's history, still "
                    "have them.",
                )
            )
        rewritten = (entry_files(path, entry) for path, entry in (exact | rescored).items())
        files = {name: data for each in rewritten for name, data in each.items()}
        if self.is_hosts and self.public is not None and not Benchmark.of(self.public).protocol:
            files[PUBLIC] = self.public_file(self.public)
            with suppress(InputError):
                warnings += other_rules_warning(self.targets.reference, self.settings)
        if files:
            commit(self.folder, files)
        moves = [
            f"{entry.method.name!r} from {was:.2%} to {entry.score:.2%}"
            for path, entry in rescored.items()
            if (was := records[path].scores[entry.metric]) != entry.score
        ]
        if moves:
            text = (
                "An earlier ycbb scored this board differently from `ycbb score`, so its entries "
                f"were scored again. These moved: {listed(moves, _MOST_MOVES)}."
            )
            warnings.append(on_result("rescored", text))
        return warnings

    def add(
        self, path: Path, as_given: bool, **described: str | None
    ) -> tuple[Entry, list[Message]]:
        """The new entry, and warnings."""
        scored = Scored.of(Source(str(path), read_bytes(path)), self.targets)
        scored.refuse_mistakes(as_given)
        entry = scored.entry(self.version, **described)
        others = self.records() | self._rescored
        for first in others.values():
            # Filling an unranked entry's gaps with misses leaves its boxes as they were.
            is_filled_in = entry.skipped_segments < first.skipped_segments
            if entry.id == (first.id_now or first.id) and not is_filled_in:
                cause = (
                    f"duplicate: these predictions were added on {first.date[:10]} as "
                    f"{first.method.name!r}"
                )
                raise InputError(cause, file=path)
        # Such an entry, or other predictions before a correction, may have this very hash.
        while entry.id in {each.id for each in others.values()}:
            ids = {"id": hash_of(entry.id.encode())[:16], "id_now": entry.id_now or entry.id}
            entry = entry.model_copy(update=ids)
        warnings = [*scored.warnings, *self.upgrade()]
        write_file(self.folder / ZIPS / f"{entry.id}{path.suffix}", scored.source.data)
        ExactScores.of(entry).write(self.folder / _exact_file(entry))
        # Last, since this file alone puts the entry on the board.
        entry.rounded().write(self.folder / "submissions" / f"{entry.id}.json")
        return entry, warnings
