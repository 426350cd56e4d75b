"""Checksums, and replacing an earlier release without losing what a person did to it."""

import hashlib
import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from pathlib import Path

from ycbb.core.errors import InputError, listed
from ycbb.core.files import check_target, read_bytes, write_file, write_folder


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def _sums(files: Mapping[str, bytes]) -> bytes:
    return "".join(f"{_digest(files[name])}  {name}\n" for name in sorted(files)).encode()


def with_sums(files: Mapping[str, bytes]) -> dict[str, bytes]:
    return {**files, "SHA256SUMS": _sums(files)}


@dataclass(frozen=True)
class Folder:
    path: Path
    files: Mapping[str, bytes]
    receipt: Path
    """The sums of what ycbb last wrote there. A person who edits a file updates SHA256SUMS."""
    kept: Collection[str] = ()

    def stale_files(self) -> list[Path]:
        """Those of an earlier release that this one lacks. A folder with any other is refused."""
        if self.path.exists() and not self.path.is_dir():
            raise InputError("the output must be a folder", file=self.path, remedy="Name another.")
        paths = (path for path in sorted(self.path.rglob("*")) if not path.is_dir())
        found = {
            name: path
            for path in paths
            if (name := path.relative_to(self.path).as_posix()) not in self.kept
            if not any(part.startswith(".") for part in name.split("/"))
        }
        sums = read_bytes(self.receipt, protect=False) if self.receipt.exists() else b""
        lines = re.findall(r"([0-9a-f]{64})  ([^\r\n]+)", sums.decode(errors="replace"))
        written = {name: digest for digest, name in lines}

        def is_ours(name: str, path: Path) -> bool:
            if name not in written and name not in self.files:
                return False
            content = read_bytes(check_target(path), protect=False)
            return content == self.files.get(name) or _digest(content) == written.get(name)

        if foreign := [name for name, path in found.items() if not is_ours(name, path)]:
            raise InputError(
                f"the folder holds files that were edited, or that its private folder has no "
                f"record of: {listed(foreign)}",
                file=self.path,
                remedy="Move them away, or name a new folder.",
            )
        return [path for name, path in found.items() if name not in self.files]

    def replace(self, stale: list[Path]) -> None:
        write_folder(self.path, self.files)
        for path in stale:
            path.unlink()
        write_file(self.receipt, _sums(self.files))
