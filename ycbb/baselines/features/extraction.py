"""Run a detector over annotated frames, into a store."""

import os
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import groupby, islice
from typing import Any

import numpy as np
import torch
from PIL import Image
from torch import Tensor

from ycbb.baselines.features.prefetch import consume_behind, interleaved, prefetched
from ycbb.baselines.features.proposers import Choice, HubProposer, OwnProposer, Proposer
from ycbb.baselines.features.store import Split, Store
from ycbb.baselines.hardware import Hardware
from ycbb.core.arrays import Floats, Ints
from ycbb.core.dataset import Dataset
from ycbb.core.errors import InputError, listed
from ycbb.core.messages import Message, option
from ycbb.core.progress import steps
from ycbb.core.splits import VALIDATION, split_name
from ycbb.core.vocabulary import REFERRING_WORDS, Vocabulary, load_vocabulary
from ycbb.video.media_folder import MediaFolder
from ycbb.video.sampling import Coverage, FrameSource

_MOST_RANKING_LABELS = 1000
_MOST_WORKERS = 16


@dataclass(frozen=True)
class Options:
    choice: Choice
    batch_size: int | None = None
    split: str | None = None
    workers: int | None = None


@dataclass(frozen=True, eq=False)
class Batch:
    rows: Ints
    inputs: Any
    frame_sizes: Floats


def default_workers(hardware: Hardware) -> int:
    """On a CPU the detector is far slower than one decoder, and needs the cores."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    own = (cores or 1) // int(os.environ.get("LOCAL_WORLD_SIZE", 1))
    return min(max(own - 1, 1), _MOST_WORKERS) if hardware.is_cuda else 1


def extract(
    dataset: Dataset,
    media: MediaFolder,
    store: Store,
    vocabulary: Vocabulary,
    hardware: Hardware,
    options: Options,
) -> Coverage:
    dataset.require_one_answer("the annotations")
    workers = options.workers or default_workers(hardware)
    sources = {
        name: FrameSource(part, media, threads=max(workers * hardware.ranks // len(part.videos), 1))
        for name, part in _splits(dataset, vocabulary, options.split).items()
    }
    if not media.has_any(dataset.segment_keys):
        raise InputError(
            f"none of the annotated videos is here, such as {listed(dataset.videos.id)}",
            file=media.folder,
        )
    for source in sources.values():
        source.check_times()
    old = store.manifest if store.exists else None
    labels = _label_set(dataset, vocabulary)
    proposer: Proposer
    if callable(own := options.choice.detector):
        proposer = OwnProposer(own, options.choice, old, _first_picture(*sources.values()))
    else:
        proposer = HubProposer(options.choice, old, labels, hardware)
    classes = () if vocabulary == load_vocabulary() else vocabulary.classes
    manifest = proposer.manifest.model_copy(update={"classes": classes})
    splits = store.prepare(
        manifest,
        {name: (_with_sizes(source, workers), _index(source)) for name, source in sources.items()},
    )

    total = Coverage()
    if manifest.ranked_by and (new := set(labels) - set(manifest.ranked_by)):
        total.warnings.append(
            Message(
                "label set differs",
                "Proposals are ranked by the store's first label set, which lacks "
                f"{listed(sorted(new))}.",
            )
        )
    size = options.batch_size or proposer.batch_size
    for name, source in sources.items():
        split = splits[name]
        _fill(split, proposer, batches(source, split, proposer, size, workers, hardware))
    by_rank = [each for source in sources.values() for each in hardware.gathered(source.coverage)]
    total = Coverage.joined([total, *by_rank])
    for name in sources:
        splits[name].finish()
        ready = store.split(name).ready
        total.frames += int(ready.sum())
        total.frames_wanted += len(ready)
    return total


def _fill(split: Split, proposer: Proposer, decoded: Iterator[Batch]) -> None:
    """This thread only queues the device's work. Another waits for its results and the disk."""

    def write(item: tuple[Ints, Floats, dict[str, Tensor]]) -> None:
        rows, sizes, found = item
        kept = {name: values.cpu().numpy() for name, values in found.items()}
        split.write(rows, kept | {"boxes": kept["boxes"] * np.tile(sizes, 2)[:, None]})

    with torch.inference_mode():
        found = ((b.rows, b.frame_sizes, proposer.propose(b.inputs)) for b in prefetched(decoded))
        consume_behind(found, write)


def _first_picture(*sources: FrameSource) -> Image.Image:
    for source in sources:
        probe = FrameSource(source.dataset, source.media)
        for video in range(len(probe.dataset.videos)):
            for _, _, picture in probe.pictures(video, probe.wanted(video)[:1]):
                return picture
    raise InputError("no annotated frame can be read", file=sources[0].media.folder)


def _splits(dataset: Dataset, vocabulary: Vocabulary, fallback: str | None) -> dict[str, Dataset]:
    """The segments that have something to find, by subset."""
    wanted = np.array(
        [bool(vocabulary.mentions(sentence or "")) for sentence in dataset.segments.sentence], bool
    )
    wanted[dataset.answers.segment] = np.diff(dataset.answer_tracks) > 0
    subset = np.array(
        [split_name(name or fallback or VALIDATION) for name in dataset.videos.subset], object
    )[dataset.segments.video]
    if fallback:
        wanted &= subset == split_name(fallback)
    if not wanted.any():
        where = f" of the {fallback} split" if fallback else ""
        cause = f"no segment{where} has objects, or a sentence with a vocabulary word"
        raise InputError(
            cause,
            file=dataset.origin.file,
            remedy="Check " + option("vocabulary") + " and " + option("split") + ".",
        )
    return {
        name: dataset.select(segments=wanted & (subset == name))
        for name in sorted(set(subset[wanted]))
    }


def _label_set(dataset: Dataset, vocabulary: Vocabulary) -> list[str]:
    """The vocabulary, or the file's labels where they go beyond the benchmark's own."""
    counts = Counter(vocabulary.name_of(label) for label in dataset.tracks.label if label)
    if vocabulary != load_vocabulary() or set(counts) <= set(vocabulary.names):
        counts = Counter(vocabulary.names)
    commonest = sorted(set(counts) - REFERRING_WORDS, key=lambda name: (-counts[name], name))
    return sorted(commonest[:_MOST_RANKING_LABELS]) or ["object"]


def _with_sizes(source: FrameSource, workers: int) -> Dataset:
    """Boxes are stored in pixels, so a video of unstated size is opened to learn it."""
    dataset = source.dataset
    probe = FrameSource(source.dataset, source.media, source.threads)
    size = dataset.videos.size

    def learn(video: int) -> Iterator[tuple[int, Floats]]:
        for _, _, picture in probe.pictures(video, probe.wanted(video)[:1]):
            yield video, probe.size(video, picture)

    unknown = np.flatnonzero(np.isnan(size).any(axis=1)).tolist()
    for video, own in interleaved(map(learn, unknown), workers):
        size[video] = own
    return dataset.replace(videos=dataset.videos.replace(width=size[:, 0], height=size[:, 1]))


def _index(source: FrameSource) -> Ints:
    """All the captions of a still image share its one row."""
    video = source.dataset.segments.video
    frames = source.frame_counts
    media = source.media
    keys = source.dataset.segment_keys
    # An image that is missing now must find its row when it turns up.
    absent = np.array([not (media.video(name) or media.frame(name, k, 0)) for name, k in keys])
    like_still = absent & (frames == 1) & np.isnan(source.dataset.segments.start_s)
    is_still = source.is_still[video] | ~np.isin(video, video[~like_still])
    repeats = is_still & (np.diff(video, prepend=-1) == 0)
    frames = np.where(is_still, 1, frames)
    return np.stack([np.cumsum(frames * ~repeats) - frames, frames], axis=1)


def batches(
    source: FrameSource,
    split: Split,
    proposer: Proposer,
    size: int,
    workers: int,
    hardware: Hardware,
) -> Iterator[Batch]:
    """A video or a fixed run of stills is a unit, with the same batches in any worker or rank."""
    stills = np.flatnonzero(source.is_still).tolist()
    units = [[video] for video in np.flatnonzero(~source.is_still).tolist()]
    units += [stills[start : start + size] for start in range(0, len(stills), size)]
    first_row = split.index[:, 0]

    def pending(video: int) -> list[tuple[int, int]]:
        by_row = {
            first_row[s] + k: (s, k)
            for s, k in reversed(source.wanted(video)[: 1 if source.is_still[video] else None])
        }
        return [address for row, address in by_row.items() if not split.ready[row]]

    def of_unit(unit: list[int]) -> Iterator[Batch]:
        frames = (
            (first_row[segment] + frame, proposer.prepare(picture), source.size(video, picture))
            for video in unit
            if (wanted := pending(video))
            for segment, frame, picture in source.pictures(video, sorted(wanted))
        )
        for _, alike in groupby(frames, lambda frame: proposer.shape(frame[1])):
            while group := list(islice(alike, size)):
                rows, prepared, sizes = zip(*group, strict=True)
                yield Batch(np.array(rows), proposer.collate(prepared), np.array(sizes))

    own = steps(hardware.share_of(units), f"Extracting {split.name}")
    return interleaved(map(of_unit, own), workers)
