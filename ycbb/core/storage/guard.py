"""The guard that keeps a later run from overwriting what a person edited.

Beside the files lies a hidden record of the checksums that ycbb gave them, so the evidence moves
with a project. A file that the record does not vouch for is never replaced. The record is put in
place first, and also lists the files that are about to be replaced. A kill at any moment therefore
leaves only files that it knows.
"""

import re
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from ycbb.core.errors import InputError
from ycbb.core.limits import check_version
from ycbb.core.names import hash_of
from ycbb.core.storage.files import check_target, decode, write_files, write_folder
from ycbb.core.storage.locks import one_writer

VERSION = 1
_HEADING = "# The files that ycbb wrote here, so that it can tell your edits. Version "


@dataclass(frozen=True)
class Guard:
    folder: Path
    record: Path
    noun: str = "file"
    """What a refusal calls the files."""

    @classmethod
    def of_file(cls, path: Path, noun: str = "file") -> "Guard":
        return cls(path.parent, path.with_name(f".{path.name[:200]}.ycbb"), noun)

    @classmethod
    def of_folder(cls, folder: Path, noun: str = "file") -> "Guard":
        return cls(folder, folder / ".ycbb-written", noun)

    @cached_property
    def _checksums(self) -> dict[str, set[str]]:
        if not self.record.is_file():
            return {}
        text = decode(self.record.read_bytes(), self.record, has_blobs=True)
        if stated := re.match(rf"{re.escape(_HEADING)}([0-9]{{1,9}})", text):
            check_version(int(stated[1]), VERSION, "record of written files", self.record)
        found = defaultdict(set)
        for checksum, name in re.findall(r"([0-9a-f]{64})  ([^\r\n]+)", text):
            found[name].add(checksum)
        return dict(found)

    def is_edited(self, name: str, new: bytes | None = None) -> bool:
        """Whether the file that is there may hold a person's work, which `new` would lose."""
        old = check_target(self.folder / name).read_bytes()
        # Git may change line endings on the way to another machine.
        plain = old.replace(b"\r\n", b"\n")
        forms = {old, plain, plain.replace(b"\n", b"\r\n")}
        if new is not None and (new in forms or not old.strip()):
            return False
        return self._checksums.get(name, set()).isdisjoint(map(hash_of, forms))

    def leftovers(self, files: Mapping[str, bytes]) -> list[str]:
        """Name the files that an earlier run wrote here, and that this one does not."""
        earlier = (name for name in self._checksums if name not in files)
        return [name for name in earlier if (self.folder / name).is_file()]

    def record_for(self, files: Mapping[str, bytes]) -> bytes:
        """The record to put in place before these files. Refuses if one would replace an edit."""
        sums = {(name, each) for name in self.leftovers(files) for each in self._checksums[name]}
        for name, content in files.items():
            sums.add((name, hash_of(content)))
            path = self.folder / name
            if not path.is_file():
                continue
            if self.is_edited(name, content):
                raise edited_file(path, self.noun, is_recorded=name in self._checksums)
            sums.add((name, hash_of(path.read_bytes())))
        lines = [f"{_HEADING}{VERSION}", *(f"{each}  {name}" for name, each in sorted(sums))]
        return "".join(f"{line}\n" for line in lines).encode(errors="surrogateescape")

    def with_record(self, files: Mapping[str, bytes]) -> list[tuple[Path, bytes]]:
        """What to write for these files, in order."""
        own = [(self.folder / name, content) for name, content in files.items()]
        return [(self.record, self.record_for(files)), *own]


def edited_file(path: Path, noun: str, *, is_recorded: bool) -> InputError:
    doubt = "" if is_recorded else ", or ycbb has no record of writing it"
    return InputError(
        f"this {noun} has been edited{doubt}, so it may hold your edits",
        file=path,
        remedy="Move or delete it, or name another output.",
        kind="edited",
    )


def editable_file(path: Path, content: bytes, noun: str = "file") -> list[tuple[Path, bytes]]:
    """What to write, in order, for one file that a person may go on to edit."""
    return Guard.of_file(path, noun).with_record({path.name: content})


def write_editable(path: Path, content: bytes, noun: str = "file") -> None:
    write_files(editable_file(path, content, noun))


def write_editable_folder(folder: Path, files: Mapping[str, bytes]) -> None:
    # A new folder appears by one rename, which a second writer cannot mix with.
    with one_writer(folder if folder.is_dir() else None):
        guard = Guard.of_folder(folder)
        write_folder(folder, {guard.record.name: guard.record_for(files), **files})
