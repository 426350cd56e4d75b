"""Folders with a `SHA256SUMS`, which tells ycbb's own files from those that a person edited."""

import hashlib
import re
from collections.abc import Collection, Mapping
from pathlib import Path

from ycbb.core.errors import InputError, listed
from ycbb.core.files import check_target, read_bytes, write_folder

SUMS = "SHA256SUMS"


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def with_sums(files: Mapping[str, bytes]) -> dict[str, bytes]:
    lines = (f"{_digest(files[name])}  {name}\n" for name in sorted(files))
    return {**files, SUMS: "".join(lines).encode()}


def stale_files(folder: Path, files: Mapping[str, bytes], kept: Collection[str] = ()) -> list[Path]:
    """The files of an earlier release that `files` lacks. A folder with any other is refused."""
    if folder.exists() and not folder.is_dir():
        raise InputError("the output must be a folder", file=folder, remedy="Name another.")
    found = {
        name: path
        for path in sorted(folder.rglob("*"))
        if not path.is_dir() and (name := path.relative_to(folder).as_posix()) not in kept
        if not any(part.startswith(".") for part in name.split("/"))
    }
    sums = found.pop(SUMS, None)
    text = read_bytes(sums, protect=False).decode(errors="replace") if sums else ""
    written = {name: digest for digest, name in re.findall(r"([0-9a-f]{64}) [ *]([^\r\n]+)", text)}

    def is_ours(name: str, path: Path) -> bool:
        if name not in written and name not in files:
            return False
        content = read_bytes(check_target(path), protect=False)
        return content == files.get(name) or _digest(content) == written.get(name)

    if foreign := [name for name, path in found.items() if not is_ours(name, path)]:
        raise InputError(
            f"the folder holds files that were edited, or are of no release: {listed(foreign)}",
            file=folder,
            remedy="Move them away, or name a new folder.",
        )
    return [path for name, path in found.items() if name not in files]


def replace_folder(folder: Path, files: Mapping[str, bytes], stale: list[Path]) -> None:
    write_folder(folder, files)
    for path in stale:
        path.unlink()
