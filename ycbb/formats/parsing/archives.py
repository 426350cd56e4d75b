"""Zips, read in memory and within limits."""

import codecs
import io
import re
import stat
import zipfile
import zlib
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import contextmanager
from pathlib import PurePosixPath

from ycbb.core.errors import InputError, quoted
from ycbb.core.limits import MAX_UNZIPPED_BYTES
from ycbb.formats.parsing.source import Source

_DAMAGED = (
    zipfile.BadZipFile,
    zlib.error,
    EOFError,
    RuntimeError,
    NotImplementedError,
    OSError,
    ValueError,
    OverflowError,
)


def read_zip(
    source: Source, is_wanted: Callable[[PurePosixPath], bool], most_entries: int | None = None
) -> list[tuple[PurePosixPath, bytes | None]]:
    """Each file, with its bytes if it is wanted. With `most_entries`, all count for the limit."""
    with _opened(source) as (archive, entries):
        size = sum(e.file_size for path, e in entries if most_entries or is_wanted(path))
        if size > MAX_UNZIPPED_BYTES or len(entries) > (most_entries or len(entries)):
            limit = f"{MAX_UNZIPPED_BYTES // 2**20} MiB"
            limit += f" or {most_entries:,} files" if most_entries else ""
            raise source.error(f"the zip unpacks to more than the limit of {limit}")
        return [
            (path, _content(archive, entry) if is_wanted(path) else None) for path, entry in entries
        ]


def starts_in_zip(
    source: Source, suffixes: Collection[str], size: int
) -> Iterator[tuple[PurePosixPath, bytes]]:
    """Yield the first bytes of each file that has one of these suffixes."""
    with _opened(source) as (archive, entries):
        for path, entry in entries:
            if path.suffix.lower() in suffixes:
                # The second bound keeps a small zip from filling the disk.
                yield path, archive.open(entry).read(min(size, 4096 + 10 * entry.compress_size))


@contextmanager
def _opened(
    source: Source,
) -> Iterator[tuple[zipfile.ZipFile, list[tuple[PurePosixPath, zipfile.ZipInfo]]]]:
    try:
        archive = zipfile.ZipFile(io.BytesIO(source.data))
        entries = [(_checked_path(source, entry), entry) for entry in archive.infolist()]
        yield archive, [(p, e) for p, e in entries if not (e.is_dir() or "__MACOSX" in p.parts)]
    except InputError:
        raise
    except _DAMAGED as error:
        remedy = "Make or download it again; `ycbb submit` makes a submission."
        raise source.error(f"unreadable zip ({error})", remedy=remedy) from None


def _content(archive: zipfile.ZipFile, entry: zipfile.ZipInfo) -> bytes:
    """A bounded read, since the stated size may be a lie."""
    return archive.open(entry).read(entry.file_size + 1).removeprefix(codecs.BOM_UTF8)


def _checked_path(source: Source, entry: zipfile.ZipInfo) -> PurePosixPath:
    path = PurePosixPath(entry.filename.replace("\\", "/"))
    place = f"entry {quoted(entry.filename)}"
    if path.is_absolute() or ".." in path.parts or re.match("[A-Za-z]:", entry.filename):
        raise source.error("the path leads out of the zip", place)
    if stat.S_ISLNK(entry.external_attr >> 16):
        raise source.error("links are not allowed", place)
    if entry.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        raise source.error("only ordinary (deflate) compression is read", place)
    return path


def encode_zip(files: Mapping[str, bytes]) -> bytes:
    """The same files always give the same bytes."""
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, data in files.items():
            entry = zipfile.ZipInfo(name)
            entry.external_attr = (stat.S_IFREG | 0o644) << 16
            archive.writestr(entry, data, zipfile.ZIP_DEFLATED)
    return buffer.getvalue()
