"""The feature store: proposals and their features for every frame, in memory-mapped files.

STORE/manifest.json says where the features came from. Each STORE/SPLIT/ holds:
  annotations.json   the split's dataset
  index.npy          (segments, 2): each segment's first row and frame count
  boxes.npy          (rows, proposals, 4), `xyxy` in the annotations' pixels
  features.npy       (rows, proposals, channels), 16-bit
  calibration.npy    (rows, proposals, 2), where a detector has a shift and scale for each box
  ready.npy          (rows,), set once the row is safely on disk; this is what a rerun resumes from
  finished           exists once a run has reached its end
"""

import math
import os
import shutil
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Annotated, Any

import numpy as np
from pydantic import Field

from ycbb.core.arrays import Bools, Floats, Ints
from ycbb.core.benchmark import vocabulary_of
from ycbb.core.dataset import Dataset
from ycbb.core.errors import InputError, listed, quoted
from ycbb.core.messages import option
from ycbb.core.names import hash_of, plain_name, safe_name
from ycbb.core.splits import split_name
from ycbb.core.storage.files import new_folder, note_input, read_bytes, write_file
from ycbb.core.storage.locks import one_writer
from ycbb.core.vocabulary import Vocabulary
from ycbb.formats.loading import load, read_source
from ycbb.formats.parsing.models import Stored
from ycbb.formats.parsing.source import Source
from ycbb.formats.yc2bb import writer as yc2bb_writer

RELEASED = "released"
_MANIFEST = "manifest.json"


class Manifest(Stored):
    KIND = "feature store"
    VERSION = 2
    format_version: int = 2

    source: str
    """`released`, the detector's name or folder, or `own:` and the name of a user's detector."""
    proposals: Annotated[int, Field(ge=1)]
    channels: Annotated[int, Field(ge=1)]
    weights: str | None = None
    """A fingerprint of the detector."""
    precision: str | None = None
    resolution: int | None = None
    """Version 1 has none, which means the detector's own."""
    ranked_by: list[str] = Field(default_factory=list)
    """The labels whose best score ranks the proposals; empty for objectness."""
    classes: tuple[tuple[str, ...], ...] = ()
    """The vocabulary that extraction was given, if not the benchmark's."""
    is_official: bool = False
    """Whether its frames and sentences are exactly those of YC2-BB's own download."""

    @property
    def identity(self) -> str:
        """What a run records, so that it is never used on other features."""
        return self.weights or self.source

    @property
    def arrays(self) -> dict[str, tuple[tuple[int, ...], str]]:
        """The shape of a row and the dtype of each file."""
        rows = {
            "boxes": ((self.proposals, 4), "<f4"),
            "features": ((self.proposals, self.channels), "<f2"),
        }
        return rows | ({"calibration": ((self.proposals, 2), "<f4")} if self.weights else {})


@dataclass(frozen=True)
class Split:
    folder: Path
    manifest: Manifest

    @property
    def name(self) -> str:
        return plain_name(self.folder.name)

    @cached_property
    def dataset(self) -> Dataset:
        return load(self.folder / "annotations.json")

    @cached_property
    def index(self) -> Ints:
        index = np.array(self._open("index"))
        fits = (
            index.shape == (len(self.dataset.segments), 2)
            and index.dtype.kind == "i"
            and (index >= 0).all()
        )
        if not fits or index.sum(axis=1).max(initial=0) > len(self.ready):
            raise self._damaged("index", "it does not match the annotations")
        return index

    @cached_property
    def ready(self) -> Bools:
        return np.array(self._open("ready"), bool)

    @cached_property
    def usable_frames(self) -> Ints:
        """For each segment, how many frames from its start have features."""
        first, count = self.index.T
        gaps = np.append(np.flatnonzero(~self.ready), len(self.ready))
        return np.asarray(np.minimum(gaps[np.searchsorted(gaps, first)] - first, count))

    def array(self, name: str) -> Floats:
        array = self._open(name)
        shape, dtype = self.manifest.arrays[name]
        if array.shape != (len(self.ready), *shape) or array.dtype != dtype:
            raise self._damaged(name, "it does not match the manifest")
        return array

    @cached_property
    def fingerprint(self) -> str:
        """A hash of the frames and a sample of their features, but not of the reference's boxes."""
        sample = self.array("features")[:: max(len(self.ready) // 16, 1)]
        return hash_of(
            repr(self.dataset.segment_keys).encode(), self.ready.tobytes(), sample.tobytes()
        )[:16]

    def _open(self, name: str) -> Floats:
        path = self.folder / f"{name}.npy"
        note_input(path)
        try:
            return np.asarray(np.load(path, mmap_mode="r", allow_pickle=False))
        except (OSError, ValueError, EOFError) as error:
            raise self._damaged(name, str(error)) from None

    def _damaged(self, name: str, cause: str) -> InputError:
        remedy = f"Delete {self.folder} and import or extract it again."
        return InputError(
            f"the file is damaged: {cause}", file=self.folder / f"{name}.npy", remedy=remedy
        )

    def write(self, rows: Ints, values: Mapping[str, Floats]) -> None:
        """Plain writes rather than the map, which would hold memory and crash on a full disk."""
        runs = np.split(np.arange(len(rows)), np.flatnonzero(np.diff(rows) != 1) + 1)
        for name, (shape, dtype) in self.manifest.arrays.items():
            self._write_rows(name, shape, rows, runs, np.asarray(values[name], dtype))
        self._write_rows("ready", (), rows, runs, np.ones(len(rows), bool))

    def _write_rows(
        self, name: str, shape: tuple[int, ...], rows: Ints, runs: list[Ints], values: Floats
    ) -> None:
        assert values.shape == (len(rows), *shape), (name, values.shape)
        path = self.folder / f"{name}.npy"
        row_bytes = values[0].nbytes
        try:
            with path.open("r+b") as file:
                start = file.seek(0, os.SEEK_END) - len(self.ready) * row_bytes
                for run in runs:
                    file.seek(start + int(rows[run[0]]) * row_bytes)
                    file.write(np.ascontiguousarray(values[run[0] : run[-1] + 1]).data)
                file.flush()
                os.fsync(file.fileno())
        except OSError as error:
            remedy = "What is written so far is kept: run the same command again to go on."
            raise InputError(
                f"cannot be written: {error.strerror}", file=path, remedy=remedy
            ) from None

    def finish(self) -> None:
        (self.folder / "finished").touch()


@dataclass(frozen=True)
class Store:
    folder: Path

    @property
    def exists(self) -> bool:
        return (self.folder / _MANIFEST).is_file()

    @cached_property
    def manifest(self) -> Manifest:
        if not self.exists:
            remedy = "Make one with `ycbb import-features` or `ycbb extract`."
            raise InputError("this is not a feature store", file=self.folder, remedy=remedy)
        return Manifest.read(self.folder / _MANIFEST)

    def vocabulary(
        self, given: str | os.PathLike[str] | None, annotations: Dataset | None = None
    ) -> Vocabulary:
        if given is None and self.exists and self.manifest.classes:
            return Vocabulary(self.manifest.classes)
        return vocabulary_of(annotations, given)

    @property
    def split_names(self) -> list[str]:
        _ = self.manifest
        return sorted(plain_name(path.parent.name) for path in self.folder.glob("[!.]*/index.npy"))

    def split(self, name: str) -> Split:
        # An earlier release kept a subset such as "valid" under that very name.
        stored = {split_name(each): each for each in self.split_names}
        name = name if name in self.split_names else stored.get(split_name(name), name)
        if name not in self.split_names:
            remedy = f"It has: {listed(self.split_names, 6) or 'none'}."
            raise InputError(
                f"the store has no split {quoted(name)}", file=self.folder, remedy=remedy
            )
        folder = self.folder / safe_name(name)
        if not (folder / "finished").exists():
            remedy = "Run the same import or extraction again; it goes on where it stopped."
            raise InputError("this split is unfinished", file=folder, remedy=remedy)
        return Split(folder, self.manifest)

    def prepare(
        self, manifest: Manifest, layouts: Mapping[str, tuple[Dataset, Ints]]
    ) -> dict[str, Split]:
        """Create the store and splits, each from its dataset and index, or reopen the same ones."""
        if self.folder.is_file() or (not self.exists and any(self.folder.glob("[!.]*"))):
            remedy = "Name a new or empty folder."
            raise InputError("this is not a feature store", file=self.folder, remedy=remedy)
        with one_writer(self.folder):
            if self.exists:
                self._refuse_mixing(manifest)
            splits = {name: Split(self.folder / safe_name(name), manifest) for name in layouts}
            rows = {
                name: int(index.sum(axis=1).max(initial=0)) for name, (_, index) in layouts.items()
            }
            self._check_space(
                manifest,
                sum(
                    int((~s.ready).sum()) if s.folder.exists() else rows[n]
                    for n, s in splits.items()
                ),
            )
            if not self.exists:
                manifest.write(self.folder / _MANIFEST)
            for name, (dataset, index) in layouts.items():
                if splits[name].folder.exists():
                    _reopen(splits[name], dataset, index)
                else:
                    _create(splits[name], dataset, index, rows[name])
        return splits

    def _refuse_mixing(self, wanted: Manifest) -> None:
        ours: dict[str, Any] = self.manifest.model_dump()
        # One detector may be named by its hub name or its folder; its fingerprint decides.
        ignored = {"source"} if wanted.weights and wanted.weights == ours["weights"] else set()
        ignored.add("format_version")
        if changed := [
            key for key, value in wanted.model_dump(exclude=ignored).items() if ours[key] != value
        ]:
            differences = ", ".join(
                f"{key} {quoted(ours[key])}, not {quoted(getattr(wanted, key))}"
                for key in changed[:2]
            )
            remedy = "Features of two kinds cannot be mixed: name a new store."
            raise InputError(
                f"the store was made with {differences}", file=self.folder, remedy=remedy
            )

    def _check_space(self, manifest: Manifest, rows: int) -> None:
        needed = rows * sum(
            math.prod(shape) * np.dtype(dtype).itemsize for shape, dtype in manifest.arrays.values()
        )
        if needed > (free := shutil.disk_usage(self.folder).free):
            cause = (
                f"the store needs {needed / 1e9:.2f} GB more, and the disk has "
                f"{free / 1e9:.2f} GB free"
            )
            raise InputError(
                cause,
                file=self.folder,
                remedy="Free some space, or keep fewer " + option("proposals") + ".",
            )


def _reopen(split: Split, dataset: Dataset, index: Ints) -> None:
    """The annotations must be the same, except that a video found since may now have a size."""
    path = split.folder / "annotations.json"
    videos = dataset.videos
    old = read_source(Source(str(path), read_bytes(path, protect=False)))
    is_same = old.videos.id.tolist() == videos.id.tolist()
    if is_same:
        stored = old.videos.size
        given = videos.size
        sizes = np.where(np.isnan(stored), given, stored), np.where(np.isnan(given), stored, given)
        before, now = (
            yc2bb_writer.encode(
                each.replace(videos=each.videos.replace(width=s[:, 0], height=s[:, 1]))
            )
            for each, s in zip((old, dataset), sizes, strict=True)
        )
        is_same = before == now
        if is_same and (np.isnan(stored) & ~np.isnan(given)).any():
            write_file(path, now)
    if not is_same or not np.array_equal(split.index, index):
        remedy = "Name a new store, or delete this split's folder."
        raise InputError(
            "this split was made from other annotations", file=split.folder, remedy=remedy
        )


def _create(split: Split, dataset: Dataset, index: Ints, rows: int) -> None:
    with new_folder(split.folder) as folder:
        (folder / "annotations.json").write_bytes(yc2bb_writer.encode(dataset))
        np.save(folder / "index.npy", index.astype("<i8"))
        np.save(folder / "ready.npy", np.zeros(rows, bool))
        for name, (shape, dtype) in split.manifest.arrays.items():
            np.lib.format.open_memmap(folder / f"{name}.npy", "w+", dtype, (rows, *shape))


def consecutive_index(frames: Ints) -> Ints:
    return np.stack([np.cumsum(frames) - frames, frames], axis=1)
