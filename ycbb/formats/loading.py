"""Open files and folders of any format as one Dataset."""

import gc
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from ycbb.core.arrays import present
from ycbb.core.combine import combine, with_captions
from ycbb.core.dataset import Dataset
from ycbb.core.errors import InputError, counted, listed
from ycbb.core.files import read_bytes
from ycbb.core.names import as_text
from ycbb.core.progress import steps
from ycbb.core.resample import one_frame_a_second, rescaled
from ycbb.formats.detection import detect, matching_format
from ycbb.formats.format import Format, Import
from ycbb.formats.parsing.source import Hints, Source

if TYPE_CHECKING:
    from ycbb.formats.manifest import Manifest

_SUFFIXES = frozenset({".txt", ".xml", ".json", ".jsonl", ".mat", ".sql", ".csv", ".tsv", ".pkl"})


def read_source(source: Source, format_: Format | None = None) -> Dataset:
    format_ = format_ or detect(source)
    # Readers make millions of objects and no cycles; collecting meanwhile doubles their time.
    collecting = gc.isenabled()
    gc.disable()
    try:
        dataset = format_.read(source)
    finally:
        if collecting:
            gc.enable()
    return dataset.but(
        origin=dataset.origin.but(file=source.file, format=dataset.origin.format or format_.name)
    )


def load(path: Path, hints: Hints | None = None) -> Dataset:
    """A file or a folder, exactly as it stands."""
    return load_all([path], Import(hints=hints or Hints()))[0]


def load_all(paths: Sequence[Path], how: Import) -> tuple[Dataset, dict[str, int]]:
    """The joined dataset, and the counts as read, before any option changed them."""
    parts, as_read, notes = [], Counter[str](), list[str]()
    used, joiners = set[int](), []
    given = _manifest(how.manifest) if how.manifest else None
    files = list(_files(paths, how, given, notes))
    for path, root, manifest in steps(files, "Reading files") if len(files) > 1 else files:
        source = Source(str(path), b"" if path.is_dir() else read_bytes(path), how.hints)
        format_ = detect(source)
        dataset = read_source(source, format_)
        del source
        joiners.append(format_.after_joining)
        as_read.update(dataset.counts(), files=1)
        dataset = _with_provenance(dataset, path, root, how)
        if manifest:
            dataset, rows = manifest.apply(dataset, path)
            used.update(map(id, rows))
        parts.append(adjusted(format_.after_reading(dataset, how), how))
    unused = [
        row["file"]
        for row in (given.rows if given else ())
        if "file" in row and id(row) not in used
    ]
    if unused and any(present(part.answers.source).any() for part in parts):
        notes.append(
            f"{how.manifest} lists {counted(len(unused), 'file')} not given: {listed(unused)}."
        )
    dataset = combine(parts)
    for joiner in dict.fromkeys(joiners):
        dataset = joiner(dataset)
    dataset = dataset.noting(*notes)
    if len(files) > 1:
        dataset = dataset.but(origin=dataset.origin.but(file=listed(paths)))
    return captioned(dataset, how), dict(as_read)


def captioned(dataset: Dataset, how: Import) -> Dataset:
    return _noting_rate(with_captions(dataset, how.captions)) if how.captions else dataset


def _manifest(path: Path) -> "Manifest":
    from ycbb.formats.manifest import read_manifest

    return read_manifest(path)


def _files(
    paths: Sequence[Path], how: Import, given: "Manifest | None", notes: list[str]
) -> Iterator[tuple[Path, Path | None, "Manifest | None"]]:
    """Each file once, with the folder that it was found in and the manifest that describes it."""
    seen: set[Path] = set()
    not_input = {path.resolve() for path in how.leave_out}
    for root in paths:
        if not root.is_dir() or matching_format(Source(str(root), b"")):
            if root.resolve() not in seen:
                seen.add(root.resolve())
                yield root, None, given
            continue
        own = root / "manifest.csv"
        manifest = given or (_manifest(own) if own.exists() else None)
        found = [
            path
            for path in sorted(root.rglob("*"))
            if path.is_file() and path != own and path.resolve() not in not_input
            if not any(part.startswith((".", "__MACOSX")) for part in path.relative_to(root).parts)
        ]
        wanted = [p for p in found if p.suffix.lower() in _SUFFIXES and p.stem.lower() != "readme"]
        if not wanted:
            raise InputError(
                "the folder holds no annotation files", file=root, remedy="Check the path."
            )
        if others := sorted(set(found) - set(wanted)):
            names = listed(path.name for path in others)
            notes.append(f"{root}: passed over {counted(len(others), 'other file')}: {names}.")
        for path in wanted:
            if path.resolve() not in seen:
                seen.add(path.resolve())
                yield path, root, manifest


def _with_provenance(dataset: Dataset, path: Path, root: Path | None, how: Import) -> Dataset:
    relative = path.relative_to(root) if root else Path(path.name)
    facts: dict[str, str] = {}
    if dataset.origin.named_by_file:
        facts["source"] = as_text(relative.as_posix())
    if how.worker_folders:
        is_nested = len(relative.parts) > 1
        facts["worker"] = as_text(relative.parts[0] if is_nested else path.absolute().parent.name)
    return dataset.but(answers=dataset.answers.but(**facts)) if facts else dataset


def adjusted(dataset: Dataset, how: Import) -> Dataset:
    if how.size:
        dataset = _sized(dataset, how.size)
    if how.fps is not None:
        dataset = one_frame_a_second(dataset, how.fps)
    return rescaled(dataset) if how.rescale else dataset


def _sized(dataset: Dataset, size: tuple[int, int]) -> Dataset:
    """A size that the file or the manifest states is kept."""
    videos = dataset.videos
    known = present(videos.width + videos.height)
    if len(other := np.flatnonzero(known & (videos.size != size).any(axis=1))):
        width, height = videos.size[other[0]]
        dataset = dataset.noting(
            f"{dataset.origin.file}: video {videos.id[other[0]]} keeps its stated size of "
            f"{width:g}x{height:g}; `size=` only fills in unknown sizes."
        )
    width, height = np.where(known[:, None], videos.size, size).T
    return dataset.but(videos=videos.but(width=width, height=height))


def _noting_rate(dataset: Dataset) -> Dataset:
    segments = dataset.segments
    too_long = np.flatnonzero(segments.frames > 1.5 * (segments.end_s - segments.start_s) + 1)
    if not len(too_long):
        return dataset
    first = too_long[0]
    return dataset.noting(
        f"{dataset.segment_place(first)} has {segments.frames[first]:,} frames for "
        f"{segments.end_s[first] - segments.start_s[first]:g} seconds, and YC2-BB has one a "
        "second. Check `fps=`, and that frames count from the segment's start."
    )
