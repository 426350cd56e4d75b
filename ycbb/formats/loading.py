"""Open files and folders of any format as one Dataset."""

import gc
from collections import Counter
from collections.abc import Sequence
from functools import cache, reduce
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from ycbb.core.arrays import present
from ycbb.core.combine import combine, with_captions
from ycbb.core.dataset import Dataset
from ycbb.core.errors import ContentError, InputError, counted, listed, named
from ycbb.core.geometry import are_fractions
from ycbb.core.limits import MAX_SEGMENT, MAX_SLOTS
from ycbb.core.messages import Message, option
from ycbb.core.overlaps import merged_jobs
from ycbb.core.progress import steps
from ycbb.core.scaling import rescaled
from ycbb.core.storage.files import read_bytes
from ycbb.core.time import one_frame_a_second
from ycbb.core.warnings import FRACTIONS, on_file
from ycbb.formats import folders, identity
from ycbb.formats.building.answer_facts import tidied
from ycbb.formats.detection import detect
from ycbb.formats.format import Format, Import
from ycbb.formats.parsing.source import Hints, Source

if TYPE_CHECKING:
    from ycbb.formats.manifest import Manifest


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
    _refuse_unsound(dataset, source)
    return dataset.replace(
        origin=dataset.origin.replace(
            file=source.file, format=dataset.origin.format or format_.name
        )
    )


def _refuse_unsound(dataset: Dataset, source: Source) -> None:
    """What no reader may let through."""
    if len(dataset.segment_rows) < len(dataset.segments):
        (video, number), _ = Counter(dataset.segment_keys).most_common(1)[0]
        raise source.error("it is listed twice", f"{named('video', video)}, segment {number}")
    source.whole(dataset.segments.number, "segment", dataset.segment_place, high=MAX_SEGMENT - 1)
    first = dataset.track_boxes[:-1]
    stop = dataset.track_boxes[1:]
    frame = dataset.boxes.frame
    if (span := (frame[stop[stop > first] - 1] - frame[first[stop > first]]).sum()) > MAX_SLOTS:
        raise source.error(
            f"its frame numbers run up to {frame.max():,}, so its objects span {span:,} frames in "
            f"all, and the limit is {MAX_SLOTS:,}",
            dataset.box_place(int(frame.argmax())),
            "Check the frame numbers, or split the file.",
        )
    if np.isinf(dataset.boxes.xyxy).any():
        rows = np.flatnonzero(np.isinf(dataset.boxes.xyxy).any(axis=1))[:1000]
        faults = ((dataset.box_place(row), "a coordinate is infinite") for row in rows)
        raise ContentError.listing(faults, source.file, "Correct it, or leave the box out.")


def load(path: Path, hints: Hints | None = None) -> Dataset:
    """A file or a folder, exactly as it stands."""
    return load_all([path], Import(hints=hints or Hints()))[0]


def load_own(path: Path) -> Dataset:
    """A file that ycbb keeps up to date, and which is therefore not protected as an input."""
    return read_source(Source(str(path), read_bytes(path, protect=False)))


def load_all(paths: Sequence[Path], how: Import) -> tuple[Dataset, dict[str, int]]:
    """The joined dataset, and the counts as read, before any option changed them."""
    parts: dict[object, Dataset] = {}
    as_read = Counter[str]()
    notes: list[Message] = []
    joiners = []
    manifest_at = cache(_manifest)
    manifests = [manifest_at(path, read_bytes(path)) for path in how.manifest]
    given = (
        reduce(lambda first, second: first.with_rows_of(second), manifests) if manifests else None
    )
    files = folders.sources(paths, how, notes)
    for open_file in steps(files, "Reading files") if len(files) > 1 else files:
        for found, source in open_file():
            format_ = detect(source)
            manifest = given
            if found.manifest and not given:
                manifest = manifest_at(found.manifest, found.manifest_data)
            dataset = read_source(source, format_)
            counts = dataset.counts()
            dataset = identity.identified(
                dataset, found.path, found.root, manifest, how.worker_folders
            )
            key = identity.fingerprint(dataset, source.data) if len(files) > 1 else source.file
            if key in parts:
                notes.append(
                    on_file(
                        source.file,
                        "copy",
                        f"it is a copy of {parts[key].origin.file}; one is read.",
                    )
                )
                continue
            notes += manifest.warnings if manifest else ()
            as_read.update(counts, files=1)
            joiners.append(format_.after_joining)
            parts[key] = adjusted(format_.after_reading(dataset, how), how)
    if given and given.unused and any(present(p.answers.source).any() for p in parts.values()):
        unused = f"{counted(len(given.unused), 'file')} not given: {listed(given.unused)}"
        notes.append(Message("files not given", f"{given.file} lists {unused}."))
    dataset = joined(list(parts.values()), how)
    for joiner in dict.fromkeys(joiners):
        dataset = joiner(dataset)
    if len(parts) > 1:
        dataset = dataset.replace(origin=dataset.origin.replace(file=listed(paths)))
    return with_given_captions(tidied(dataset).with_warnings(*dict.fromkeys(notes)), how), dict(
        as_read
    )


def joined(parts: Sequence[Dataset], how: Import) -> Dataset:
    are_answers = len(parts) > 1 and not (how.are_shards or how.hints.are_corrections)
    warnings = identity.shared_segments_warning(parts) if are_answers else ()
    return combine(parts).with_warnings(*warnings)


def with_given_captions(dataset: Dataset, how: Import) -> Dataset:
    if not how.captions:
        return dataset
    dataset = with_captions(dataset, how.captions)
    # Predictions have their own options for the rate, and `score` checks those.
    if how.fps is None and not how.are_shards:
        _refuse_other_rate(dataset)
    return dataset


def _manifest(path: Path, data: bytes) -> "Manifest":
    from ycbb.formats.manifest import parse_manifest

    return parse_manifest(Source(str(path), data))


def adjusted(dataset: Dataset, how: Import) -> Dataset:
    if are_fractions(dataset.boxes.xyxy) and not (dataset.videos.width <= 2).any():
        dataset = dataset.with_warnings(
            on_file(
                dataset.origin.file,
                FRACTIONS,
                "every corner lies from 0 to 1, so these look like fractions of the frame, but "
                "they are read as pixels. " + option("coordinates", "normalised") + " scales them.",
                bears_on_result=True,
            )
        )
    if how.merge:
        dataset = merged_jobs(dataset)
    if how.size:
        dataset = _sized(dataset, how.size)
    if how.fps is not None:
        if how.captions:
            _refuse_needless_rate(with_captions(dataset, how.captions), how.fps)
        dataset = one_frame_a_second(dataset, how.fps)
    return rescaled(dataset) if how.rescale else dataset


def _sized(dataset: Dataset, size: tuple[int, int]) -> Dataset:
    """A size that the file or the manifest states is kept."""
    videos = dataset.videos
    known = present(videos.width + videos.height)
    if len(other := np.flatnonzero(known & (videos.size != size).any(axis=1))):
        width, height = videos.size[other[0]]
        dataset = dataset.with_warnings(
            on_file(
                dataset.origin.file,
                "stated size",
                f"{named('video', videos.id[other[0]])} keeps its stated size of "
                f"{width:g}x{height:g}; " + option("size") + " only fills in unknown sizes.",
            )
        )
    width, height = np.where(known[:, None], videos.size, size).T
    return dataset.replace(videos=videos.replace(width=width, height=height))


def _refuse_other_rate(dataset: Dataset) -> None:
    """A file that states no rate is read at one frame a second, which its captions may belie."""
    segments = dataset.segments
    seconds = segments.end_s - segments.start_s
    is_too_long = segments.frames > 1.5 * seconds * dataset.segment_fps + 1
    for row in np.flatnonzero(is_too_long)[:1]:
        raise InputError(
            f"it has {segments.frames[row]:,} frames, and its caption lasts {seconds[row]:g} "
            f"seconds, so it is not at {dataset.segment_fps[row]:g} a second",
            file=dataset.origin.file,
            place=dataset.segment_place(row),
            remedy="Give the rate at which its frames count, with "
            + option("fps")
            + ". Check too that they count from the segment's start.",
            kind="too many frames",
        )


def _refuse_needless_rate(dataset: Dataset, fps: float) -> None:
    """Frames that already fill their captions, one to a second, would nearly all be dropped."""
    segments = dataset.segments
    seconds = segments.end_s - segments.start_s
    is_timed = present(seconds) & (segments.frames > 1)
    if fps >= 2 and is_timed.any() and (np.abs(segments.frames - seconds)[is_timed] <= 1).all():
        raise InputError(
            "each segment has one frame for each second of its caption, so they are not at "
            f"{fps:g} a second",
            file=dataset.origin.file,
            remedy="Leave out " + option("fps") + ".",
        )
