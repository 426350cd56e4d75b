"""A dataset as two folders: one to upload, and one that holds the test split's boxes."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from msgspec import structs

from ycbb.core.arrays import present
from ycbb.core.benchmark import Benchmark
from ycbb.core.dataset import Counts, Dataset
from ycbb.core.errors import InputError, counted, listed, quoted
from ycbb.core.messages import Message, option
from ycbb.core.names import hash_of
from ycbb.core.splits import TESTING, TRAINING
from ycbb.core.storage.files import write_files
from ycbb.core.storage.guard import (
    Guard,
)
from ycbb.core.storage.scratch import clear_scratch_within
from ycbb.core.vocabulary import load_vocabulary
from ycbb.core.warnings import on_result
from ycbb.formats.yc2bb.writer import encode
from ycbb.publishing.card import Card, annotation_path
from ycbb.publishing.class_file import CLASS_FILE, classes_of, encode_classes
from ycbb.publishing.croissant import croissant, table_path
from ycbb.publishing.details import DETAILS, Details
from ycbb.publishing.fitness import names_in_texts
from ycbb.publishing.flat_tables import as_csv, release_tables
from ycbb.publishing.history import History, is_release
from ycbb.publishing.hub_files import hub_files
from ycbb.publishing.leaving_out import Releasable
from ycbb.publishing.private_paths import (
    PROVENANCE,
    SPLIT_HISTORY,
    TEST_REFERENCE,
    private_beside,
    provenance_name,
)
from ycbb.publishing.public_copy import publishable
from ycbb.publishing.quality_section import quality_lines
from ycbb.publishing.splits import SPLITS, Splits
from ycbb.stats.summary import measure


@dataclass(frozen=True)
class Release:
    public: dict[str, bytes]
    private: dict[str, bytes]
    counts: dict[str, Counts]
    """By split, private boxes included."""
    warnings: list[Message]
    provenance: dict[str, bytes]

    def write(self, out: Path, private: Path, others: Sequence[tuple[Path, bytes]]) -> None:
        """Write both folders and the `others`. A full disk changes none."""
        self._refuse_private_of_another(out, private)
        once = {".gitignore": b"# Never publish this folder.\n*\n"}
        folders = (
            (Guard(private, private / ".private.sha256"), self.private, [*once, DETAILS]),
            (Guard(out, private / ".public.sha256"), self.public, list[str]()),
        )
        stale = [path for each in folders for path in _stale_files(*each)]
        first = {name: data for name, data in once.items() if not (private / name).exists()}
        for guard, files, _ in folders:
            first[guard.record.name] = guard.record_for(files)
        for guard, _, _ in folders:
            clear_scratch_within(guard.folder)
        stale += [
            path for path in private.glob(f"{PROVENANCE}*") if path.name not in self.provenance
        ]
        secret = first | self.private | self.provenance
        in_order = [
            *((private / name, data) for name, data in secret.items()),
            *others,
            *((out / name, data) for name, data in self.public.items()),
        ]
        # An old file may hold boxes that are now withheld, so it goes before the new ones come.
        write_files(in_order, removing=stale)

    def _refuse_private_of_another(self, out: Path, private: Path) -> None:
        kept = private / TEST_REFERENCE
        is_own = is_release(out) or private.resolve() == private_beside(out).resolve()
        if not is_own and kept.is_file() and kept.read_bytes() != self.private.get(TEST_REFERENCE):
            raise InputError(
                "this folder holds another release's test boxes, which would be lost",
                file=private,
                remedy="Name a new one with " + option("private") + ".",
            )


def _stale_files(guard: Guard, files: Mapping[str, bytes], kept: Collection[str]) -> list[Path]:
    """List an earlier release's files that this one lacks. Refuse a folder with any others."""
    folder = guard.folder
    if folder.exists() and not folder.is_dir():
        raise InputError("the output must be a folder", file=folder, remedy="Name another.")
    paths = (path.relative_to(folder) for path in sorted(folder.rglob("*")) if not path.is_dir())
    shown = (path.as_posix() for path in paths if not any(p.startswith(".") for p in path.parts))
    names = [name for name in shown if name not in kept]
    if foreign := [n for n in names if guard.is_edited(n, files.get(n))]:
        raise InputError(
            "the folder holds files that were edited, or that its private folder has no record "
            f"of: {listed(foreign)}",
            file=folder,
            remedy="Move them away, or name a new folder.",
        )
    return [folder / name for name in names if name not in files]


def _with_sums(files: Mapping[str, bytes]) -> dict[str, bytes]:
    sums = "".join(f"{hash_of(files[name])}  {name}\n" for name in sorted(files))
    return {**files, "SHA256SUMS": sums.encode()}


def make_release(
    kept: Releasable,
    splits: Splits,
    history: History,
    benchmark: Benchmark,
    details: Details,
) -> Release:
    """Each of its annotation files states the `benchmark`, named as `details` says."""
    source = kept.dataset
    source.check_span(source.track_length)
    given = benchmark.vocabulary
    classes, unfit = classes_of(source, given or load_vocabulary(), is_chosen=given is not None)
    name = " ".join(details.get("name", "").split()) or benchmark.name
    whole = structs.replace(benchmark, name=name, vocabulary=classes).stated_in(source)
    subsets = [splits.by_video[video] for video in whole.videos.id]
    credited = whole.replace(videos=whole.videos.replace(subset=subsets))
    whole = publishable(credited, withhold=False)
    public = publishable(whole, withhold=whole.videos.subset == TESTING)
    names = [name for name in SPLITS if name in subsets]
    tables = {n: columns for n, columns in release_tables(public).items() if len(columns["video"])}
    data = {
        **{annotation_path(name): encode(_part(public, name)) for name in names},
        CLASS_FILE: encode_classes(classes).encode(),
        **{table_path(name): as_csv(columns).encode() for name, columns in tables.items()},
    }
    by_split, front_matter = hub_files(tables, name, details.get("licence"))
    card = Card(measure(public, classes), details, splits.method, front_matter, quality_lines(kept))
    pages, undrawn = card.files()
    files = {
        SPLIT_HISTORY: history.encode(),  # First, so that no kill leaves a split unrecorded.
        **data,
        **by_split,
        **pages,
        "croissant.json": croissant(data, tables, details, card.summary),
    }
    secret = _part(whole, TESTING)
    private = {TEST_REFERENCE: encode(secret), CLASS_FILE: data[CLASS_FILE]}
    boxed = {name: data[annotation_path(name)] for name in names}
    boxed |= {TESTING: private[TEST_REFERENCE]} if len(secret.boxes) else {}
    is_credited = "drawn_by" in source.tracks.extra
    return Release(
        _with_sums(files),
        _with_sums(private) if len(secret.boxes) else {},
        {name: _part(whole, name).counts() for name in names},
        [*kept.warnings, *splits.warnings, *_caveats(source, card), *unfit, *undrawn],
        {provenance_name(boxed.values()): encode(credited)} if is_credited else {},
    )


def _part(dataset: Dataset, split: str) -> Dataset:
    """Unlike `only_split`, this keeps videos with no segments, as 2018's training file has."""
    is_chosen = dataset.videos.subset == split
    part = dataset.select(segments=is_chosen[dataset.segments.video])
    videos = dataset.videos.take(is_chosen)
    row = np.flatnonzero(np.isin(videos.id, part.videos.id))
    return part.replace(
        videos=videos, segments=part.segments.replace(video=row[part.segments.video])
    )


def _caveats(source: Dataset, card: Card) -> Iterator[Message]:
    if not source.segments.sentence.any():
        yield Message(
            "no sentences",
            "The release has no sentences, since the data has none. "
            + option("captions")
            + " adds them.",
        )
    if unsized := int((~present(source.videos.width + source.videos.height)).sum()):
        yield Message(
            "unknown frame size",
            f"The frame size of {counted(unsized, 'video')} is unknown, so users cannot place "
            "the boxes. `ycbb convert` can add it.",
        )
    if names := names_in_texts(source):
        yield Message(
            "word like a name",
            f"A label or a sentence has a word that is also a worker's name: "
            f"{listed(map(quoted, names))}.",
        )
    counts = card.class_counts
    if TESTING not in counts:
        yield on_result(
            "no test split",
            "There is no test split, so every box is public. "
            + option("splits")
            + " assigns the videos anew.",
        )
    if counts.get(TRAINING):
        others = {name for split, own in counts.items() if split != TRAINING for name in own}
        if unseen := sorted(others - set(counts[TRAINING])):
            yield Message(
                "class not in training",
                f"No training video has {listed(unseen)}, which another split has.",
            )
