"""What earlier releases dealt, so that no video ever changes its split.

Each release passes on the split of every video that it or an earlier one dealt, since a video that
has dropped out may return. The ids are hashed, as a video may have gone at its owner's request.
"""

import csv
import io
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from ycbb.core.errors import InputError, counted, listed
from ycbb.core.messages import option
from ycbb.core.names import hash_of
from ycbb.core.splits import TESTING
from ycbb.core.storage.files import decode, read_bytes
from ycbb.core.storage.spreadsheet_text import unguarded
from ycbb.formats.parsing.models import Stored
from ycbb.publishing.croissant import table_path
from ycbb.publishing.private_paths import SPLIT_HISTORY
from ycbb.publishing.splits import SPLITS

_HASHED = "sha256:"


class _StoredHistory(Stored):
    KIND = "history of splits"

    splits: dict[str, Literal["training", "validation", "testing"]]


def _hashed(video: str) -> str:
    return video if video.startswith(_HASHED) else _HASHED + hash_of(video.encode())


@dataclass(frozen=True)
class History:
    splits: Mapping[str, str]
    """The split of every video that was dealt, by its hashed id."""

    @classmethod
    def of(cls, *dealings: Mapping[str, str]) -> "History":
        """Join histories. Where they disagree the first stands, but a public video stays public."""
        splits: dict[str, str] = {}
        for dealing in dealings:
            for video, split in dealing.items():
                if splits.get(key := _hashed(video), TESTING) == TESTING:
                    splits[key] = split
        return cls(splits)

    @classmethod
    def read(cls, release: Path) -> "History":
        """A release before 0.4 has only the table of its own videos."""
        path = release / SPLIT_HISTORY
        stored = _StoredHistory.read(path).splits if path.is_file() else {}
        return cls.of(_listed_splits(release), stored)

    def encode(self) -> bytes:
        in_order = dict(sorted(self.splits.items()))
        return _StoredHistory.model_validate({"splits": in_order}).encode()

    def with_videos(self, splits: Mapping[str, str]) -> "History":
        own = {_hashed(video): split for video, split in splits.items()}
        return History({**self.splits, **own})

    def of_videos(self, videos: Iterable[str]) -> dict[str, str]:
        """The splits of those videos that it knows, by their plain ids."""
        return {video: split for video in videos if (split := self.splits.get(_hashed(video)))}

    def without(self, videos: Iterable[str]) -> dict[str, str]:
        present = set(map(_hashed, videos))
        return {key: split for key, split in sorted(self.splits.items()) if key not in present}


def is_release(folder: Path) -> bool:
    return (folder / table_path("videos")).is_file()


def published_segments(release: Path) -> set[tuple[str, int]]:
    """Read the segments of the release in this folder, if there is one."""
    if not (path := release / table_path("segments")).is_file():
        return set()
    rows = (row for row in _rows_of(path) if (row.get("segment") or "").isdecimal())
    return {(unguarded(row.get("video") or ""), int(row["segment"])) for row in rows}


def _rows_of(path: Path) -> list[dict[str, str]]:
    text = decode(read_bytes(path, protect=False), path)
    try:
        return list(csv.DictReader(io.StringIO(text, newline="")))
    except csv.Error:
        return []


def _listed_splits(release: Path) -> dict[str, str]:
    path = release / table_path("videos")
    rows = _rows_of(path)
    if not rows or not all(row.get("video") and row.get("split") in SPLITS for row in rows):
        raise InputError("this is not the table of videos that `ycbb release` wrote", file=path)
    return {unguarded(row["video"]): row["split"] for row in rows}


def refuse_moved_videos(
    out: Path, now: Mapping[str, str], inherited: Mapping[str, str], previous: Sequence[Path]
) -> None:
    """Stop if the release in `out`, or one beside it, has a video in another split.

    A split that was inherited stands, unless it would test on boxes that are public.
    """
    named = {path.resolve() for path in previous}
    for folder, history in _releases_at(out):
        moved = [
            video
            for video, was in history.of_videos(now).items()
            if was != now[video] and (video not in inherited or now[video] == TESTING)
        ]
        if moved and folder.resolve() not in named:
            raise InputError(
                f"{counted(len(moved), 'video')} would be in another split than in this earlier "
                f"release, which can make test boxes public: {listed(moved)}",
                file=folder,
                remedy="Add "
                + option("previous", str(folder))
                + " to keep its splits. If it was never published, delete it or move it "
                "elsewhere.",
            )


def _releases_at(out: Path) -> Iterator[tuple[Path, History]]:
    if is_release(out):
        yield out, History.read(out)
    parent = out.parent if out.name not in ("", "..") else out.resolve().parent
    for described in sorted(parent.glob("[!.]*/croissant.json"), reverse=True):
        with suppress(InputError):  # Other programs write such folders too.
            yield described.parent, History.read(described.parent)


def refuse_within_release(folder: Path, what: str) -> None:
    """A folder with test boxes must not lie in one that is to be uploaded."""
    if release := next(filter(is_release, folder.resolve().parents), None):
        raise InputError(
            f"{what} would lie inside the release {release}, and be published with it",
            file=folder,
            remedy="Name a folder outside it.",
        )
