"""The zip that a leaderboard takes. It is read in memory and never unpacked to disk."""

import codecs
import io
import re
import stat
import zipfile
import zlib
from collections.abc import Mapping
from pathlib import PurePosixPath

from ycbb.core.dataset import Dataset
from ycbb.core.errors import InputError, listed, quoted
from ycbb.core.limits import MAX_UNZIPPED_BYTES
from ycbb.formats.parsing.source import Source
from ycbb.formats.yc2bb import reader as yc2bb_reader

SUBMISSION = "submission_yc2_bb.json"
DESCRIPTION = "method.json"
_MOST_ENTRIES = 1000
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


def read(source: Source) -> Dataset:
    return yc2bb_reader.read(members(source)[SUBMISSION])


def members(source: Source) -> dict[str, Source]:
    """The submission, and the description where there is one."""
    try:
        archive = zipfile.ZipFile(io.BytesIO(source.data))
        entries = _safe_entries(source, archive.infolist())
        found = {}
        for name in (SUBMISSION, DESCRIPTION):
            matches = [entry for entry in entries if _path(entry).name == name]
            if len(matches) > 1:
                raise source.error(f"the zip holds {name} more than once", remedy="Keep one.")
            if matches:
                # A bounded read, since the stated size may be a lie.
                data = archive.open(matches[0]).read(matches[0].file_size + 1)
                found[name] = Source(f"{source.file}: {name}", data.removeprefix(codecs.BOM_UTF8))
    except InputError:
        raise
    except _DAMAGED as error:
        raise source.error(
            f"unreadable zip ({error})", remedy="Make it with `ycbb submit`."
        ) from None
    if SUBMISSION not in found:
        names = listed(quoted(entry.filename) for entry in entries) or "nothing"
        remedy = "Make it with `ycbb submit`, or unpack it first if it is not a submission."
        raise InputError(
            f"the zip holds {names}, and no {SUBMISSION}", file=source.file, remedy=remedy
        )
    return found


def _path(entry: zipfile.ZipInfo) -> PurePosixPath:
    return PurePosixPath(entry.filename.replace("\\", "/"))


def _safe_entries(source: Source, entries: list[zipfile.ZipInfo]) -> list[zipfile.ZipInfo]:
    if len(entries) > _MOST_ENTRIES or sum(e.file_size for e in entries) > MAX_UNZIPPED_BYTES:
        limit = f"{MAX_UNZIPPED_BYTES // 2**20} MiB or {_MOST_ENTRIES:,} files"
        raise source.error(f"the zip unpacks to more than the limit of {limit}")
    for entry in entries:
        path, place = _path(entry), f"entry {quoted(entry.filename)}"
        if path.is_absolute() or ".." in path.parts or re.match("[A-Za-z]:", entry.filename):
            raise source.error("the path leads out of the zip", place)
        if stat.S_ISLNK(entry.external_attr >> 16):
            raise source.error("links are not allowed", place)
        if entry.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
            raise source.error("only ordinary (deflate) compression is read", place)
    return [e for e in entries if not e.is_dir() and "__MACOSX" not in _path(e).parts]


def encode_zip(files: Mapping[str, bytes]) -> bytes:
    """The same files always give the same bytes."""
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, data in files.items():
            entry = zipfile.ZipInfo(name)
            entry.external_attr = (stat.S_IFREG | 0o644) << 16
            archive.writestr(entry, data, zipfile.ZIP_DEFLATED)
    return buffer.getvalue()
