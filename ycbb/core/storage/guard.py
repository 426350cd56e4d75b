"""The guard that keeps a later run from overwriting what a person edited.

Beside the files lies a hidden record of the checksums that ycbb gave them, so the evidence moves
with a project. The record is put in place first, and also lists the files that are about to be
replaced. A kill at any moment therefore leaves only files that it knows.
"""

import re
from collections import defaultdict
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from enum import Enum, auto
from functools import cached_property
from pathlib import Path

from ycbb.core.errors import InputError, counted, listed
from ycbb.core.limits import check_version
from ycbb.core.names import hash_of
from ycbb.core.progress import announce
from ycbb.core.storage.files import (
    cache_folder,
    check_target,
    decode,
    earlier_copy,
    write_files,
    write_folder,
)
from ycbb.core.storage.locks import one_writer

VERSION = 1
FOLDER_RECORD = ".ycbb-written"
_HEADING = "# The files that ycbb wrote here, so that it can tell your edits. Version "


class Authorship(Enum):
    OURS = auto()
    PROBABLY_OURS = auto()
    """It is replaced, and a hidden copy is kept."""
    EDITED = auto()


Recogniser = Callable[[str, bytes], Authorship]
"""Judges a file that no record lists, such as an earlier release's, by its name and content."""


def _never(name: str, content: bytes) -> Authorship:
    return Authorship.EDITED


@dataclass(frozen=True)
class Guard:
    folder: Path
    record: Path | None
    """None for a file that carries its own checksum, which `recognise` then checks."""
    recognise: Recogniser = _never
    noun: str = "file"

    @cached_property
    def _written(self) -> dict[str, set[str]]:
        found: dict[str, set[str]] = defaultdict(set)
        if self.record is None or not self.record.is_file():
            return found
        text = decode(self.record.read_bytes(), self.record, has_blobs=True)
        if stated := re.match(rf"{re.escape(_HEADING)}([0-9]{{1,9}})", text):
            check_version(int(stated[1]), VERSION, "record of written files", self.record)
        for digest, name in re.findall(r"([0-9a-f]{64})  ([^\r\n]+)", text):
            found[name].add(digest)
        return dict(found)

    def authorship(self, name: str, new: bytes | None = None) -> Authorship:
        """Of the file that is there now."""
        old = check_target(self.folder / name).read_bytes()
        # Git may change line endings on the way to another machine.
        plain = old.replace(b"\r\n", b"\n")
        forms = {old, plain, plain.replace(b"\n", b"\r\n")}
        if new in forms or (new is not None and not old.strip()):
            return Authorship.OURS
        if name in self._written:
            is_same = not self._written[name].isdisjoint(map(hash_of, forms))
            return Authorship.OURS if is_same else Authorship.EDITED
        if (cache_folder() / "written" / hash_of(old)).exists():
            return Authorship.OURS  # The second release kept its evidence there.
        return self.recognise(name, old)

    def leftovers(self, files: Mapping[str, bytes]) -> list[str]:
        """What an earlier run wrote here and this one does not."""
        return [n for n in self._written if n not in files and (self.folder / n).is_file()]

    def evidence(self, files: Mapping[str, bytes]) -> dict[Path, bytes]:
        """What must be put in place before these files. Refuses if one would replace an edit."""
        sums = {(name, digest) for name in self.leftovers(files) for digest in self._written[name]}
        copies = {}
        for name, content in files.items():
            sums.add((name, hash_of(content)))
            if not (path := self.folder / name).is_file():
                continue
            if (authorship := self.authorship(name, content)) is Authorship.EDITED:
                raise self._refusal(name)
            sums.add((name, hash_of(old := path.read_bytes())))
            if authorship is Authorship.PROBABLY_OURS:
                copies[earlier_copy(path)] = old
        if copies:
            announce(
                f"ycbb has no record of writing {counted(len(copies), 'file')} that it replaces, "
                f"so it keeps what was there as {listed(map(str, copies))}"
            )
        lines = [f"{_HEADING}{VERSION}", *(f"{digest}  {name}" for name, digest in sorted(sums))]
        record = "".join(f"{line}\n" for line in lines).encode(errors="surrogateescape")
        return copies | ({self.record: record} if self.record else {})

    def _refusal(self, name: str) -> InputError:
        doubt = "" if name in self._written else ", or ycbb has no record of writing it"
        return InputError(
            f"this {self.noun} has been edited{doubt}, so it may hold your edits",
            file=self.folder / name,
            remedy="Move or delete it, or name another output.",
        )


def write_editable(
    path: Path, content: bytes, recognise: Recogniser = _never, noun: str = "file"
) -> None:
    """One file that a person may go on to edit."""
    write_files(editable_file(path, content, recognise, noun))


def editable_file(
    path: Path, content: bytes, recognise: Recogniser = _never, noun: str = "file"
) -> list[tuple[Path, bytes]]:
    """What to write for it, in order. Refuses if that would replace an edit."""
    evidence = guard_of(path, recognise, noun).evidence({path.name: content})
    return [*evidence.items(), (path, content)]


def guard_of(path: Path, recognise: Recogniser = _never, noun: str = "file") -> Guard:
    return Guard(path.parent, path.with_name(f".{path.name[:200]}.ycbb"), recognise, noun)


def write_editable_folder(
    folder: Path, files: Mapping[str, bytes], recognise: Recogniser
) -> list[str]:
    """Returns the files of an earlier run that are still there."""
    # A new folder appears by one rename, which a second writer cannot mix with.
    with one_writer(folder if folder.is_dir() else None):
        guard = Guard(folder, folder / FOLDER_RECORD, recognise)
        evidence = guard.evidence(files)
        records = {str(path.relative_to(folder)): data for path, data in evidence.items()}
        write_folder(folder, {**records, **files})
    return guard.leftovers(files)
