"""From the paths that a user gives to the files to read: folders and zips are opened."""

import os
import re
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path, PurePath
from typing import Any

from msgspec import Struct

from ycbb.core.errors import InputError, counted, listed
from ycbb.core.messages import Message
from ycbb.core.names import unpacked_name
from ycbb.core.storage.files import declared_outputs, note_passed_over, read_bytes
from ycbb.core.warnings import on_file
from ycbb.formats.detection import matching_format
from ycbb.formats.format import Import, formats
from ycbb.formats.parsing.other_kinds import known_by_sight
from ycbb.formats.parsing.source import Source

MANIFEST = "manifest.csv"
_SUFFIXES = (
    ".txt .xml .json .jsonl .manifest .mat .sql .csv .tsv .pkl .zip .parquet .xlsx .xls .ods"
)
_OUR_PAGE = b"Made with ycbb"


class Input(Struct, frozen=True):
    path: Path
    """A zip's member has a path as if the zip were a folder."""
    root: Path | None
    """The folder that the user gave, if it was found in one."""
    read: Callable[[Path], bytes | None]
    """Its own bytes or a neighbour's, or None where there is no such file."""
    manifest: Path | None = None
    manifest_data: bytes = b""


def _from_disk(path: Path) -> bytes | None:
    return read_bytes(path) if path.is_file() else None


def _manifest_in(folder: Path, read: Callable[[Path], bytes | None]) -> tuple[Any, ...]:
    data = read(folder / MANIFEST)
    return () if data is None else (folder / MANIFEST, data)


def sources(
    paths: Sequence[Path], how: Import, notes: list[Message]
) -> list[Callable[[], Iterator[tuple[Input, Source]]]]:
    """Return, for each file, once, a call that reads it: as one source, or as a zip's several."""
    inputs: dict[Path, Input] = {}
    for path in paths:
        if path.is_dir() and not matching_format(Source(str(path), b"")):
            own = _manifest_in(path, _from_disk)
            found = [Input(p, path, _from_disk, *own) for p in _in_folder(path, how, notes)]
        else:
            found = [Input(path, None, _from_disk)]
        for each in found:
            inputs.setdefault(each.path.resolve(), each)
    return [partial(_opened, each, how, notes) for each in inputs.values()]


def _opened(given: Input, how: Import, notes: list[Message]) -> Iterator[tuple[Input, Source]]:
    def source_of(each: Input, data: bytes) -> tuple[Input, Source]:
        beside = lambda name: each.read(Path(os.path.normpath(each.path.parent / name)))  # noqa: E731
        return each, _unwrapped(Source(str(each.path), data, how.hints, beside))

    whole = source_of(given, b"" if given.path.is_dir() else read_bytes(given.path))
    if whole[1].syntax != "zip" or known_by_sight(whole[1]) or matching_format(whole[1]):
        yield whole
        return
    from ycbb.formats.parsing.archives import read_zip

    members = read_zip(whole[1], lambda path: _is_annotation(path) or path.suffix == ".ini")
    files = {given.path / name: data for name, data in members}
    own = _manifest_in(given.path, files.get) or (given.manifest, given.manifest_data)
    for path in _wanted(given.path, sorted(set(files) - {given.path / MANIFEST}), notes):
        yield source_of(Input(path, given.root, files.get, *own), files[path] or b"")


def _unwrapped(source: Source) -> Source:
    if source.syntax not in ("compressed", "workbook"):
        return source
    from ycbb.formats.parsing import wrappers

    if source.syntax == "compressed":
        return wrappers.decompressed(source)
    return wrappers.sheet_as_csv(source, matching_format)


def _is_annotation(path: PurePath) -> bool:
    path = unpacked_name(path)
    return path.suffix.lower() in _SUFFIXES.split() and path.stem.lower() != "readme"


def _in_folder(root: Path, how: Import, notes: list[Message]) -> list[Path]:
    found = sorted(path for path in root.rglob("*") if path.is_file())
    wanted = _wanted(root, _without_outputs(root, found, how), notes)
    ours = [path for path in wanted if path.suffix == ".json" and _is_ours(path)]
    if not ours or len(ours) == len(wanted) or how.hints.are_corrections:
        return wanted
    notes.append(
        on_file(
            root,
            "own files",
            f"passed over {listed(path.name for path in ours)}, which ycbb wrote, since the "
            "other files are exports. Name such a file to read it too.",
        )
    )
    return [path for path in wanted if path not in ours]


def _without_outputs(root: Path, files: list[Path], how: Import) -> list[Path]:
    """Leave out what ycbb writes or has written below the folder, which is no input."""
    top = root.resolve()
    outputs = {path.resolve() for path in (*how.leave_out, *declared_outputs())}
    outputs = {path for path in outputs if top in path.parents}
    for path in filter(Path.is_file, outputs - {top / MANIFEST}):
        if matching_format(Source(str(path), read_bytes(path, protect=False))):
            note_passed_over(path)
    reports = [p.parent for p in files if p.name == "index.html" and _OUR_PAGE in p.read_bytes()]
    outputs |= {top / MANIFEST, *map(Path.resolve, reports)} - {top}

    starts = tuple(f"{path}{os.sep}" for path in outputs)
    return [
        path
        for path in files
        if not f"{os.path.realpath(path)}{os.sep}".startswith(starts)
        if not path.name.endswith(".review.csv")
    ]


def _is_ours(path: Path) -> bool:
    with path.open("rb") as file:
        return bool(re.match(rb'\{\s*"ycbb_format"', file.read(32)))


def _wanted(root: Path, files: list[Path], notes: list[Message]) -> list[Path]:
    every = set(files)
    side_tests = [each.is_side_file for each in formats()]
    found = [
        path
        for path in files
        if not any(
            part.startswith((".", "__MACOSX", "~$")) for part in path.relative_to(root).parts
        )
        if not any(is_side_file(path, every) for is_side_file in side_tests)
    ]
    if not (wanted := list(filter(_is_annotation, found))):
        holds = f"it holds {listed(path.name for path in found)}, and" if found else "it holds"
        raise InputError(f"{holds} no annotation files", file=root, remedy="Check the path.")
    if others := [path.name for path in found if not _is_annotation(path)]:
        notes.append(
            on_file(
                root,
                "other files",
                f"passed over {counted(len(others), 'other file')}: {listed(others)}.",
            )
        )
    return wanted
