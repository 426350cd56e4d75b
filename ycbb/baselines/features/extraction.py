"""Run a detector over annotated frames, into a store."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from ycbb.baselines.features.detectors.base import DEFAULT, Detector, load_detector, logits
from ycbb.baselines.features.prefetch import prefetched
from ycbb.baselines.features.store import Manifest, Split, Store
from ycbb.baselines.hardware import Hardware
from ycbb.core.arrays import Floats, Ints
from ycbb.core.dataset import Dataset
from ycbb.core.errors import InputError, listed
from ycbb.core.progress import steps
from ycbb.core.splits import VALIDATION, split_name
from ycbb.core.vocabulary import REFERRING_WORDS, Vocabulary, load_vocabulary
from ycbb.video.finding import MediaFolder
from ycbb.video.sampling import Coverage, FrameSource

_MOST_RANKING_LABELS = 1000


@dataclass(frozen=True)
class Options:
    detector: str | None = None
    proposals: int | None = None
    precision: str = "auto"
    """None and `auto` take the store's own where it exists."""
    batch_size: int | None = None
    split: str | None = None


@dataclass(frozen=True, eq=False)
class _Batch:
    rows: Ints
    pixels: Tensor
    own_sizes: Tensor
    frame_sizes: Floats


def extract(
    dataset: Dataset,
    media: MediaFolder,
    store: Store,
    vocabulary: Vocabulary,
    hardware: Hardware,
    options: Options,
) -> Coverage:
    dataset.require_one_answer("the annotations")
    sources = {
        name: FrameSource(part, media)
        for name, part in _splits(dataset, vocabulary, options.split).items()
    }
    if not any(
        media.video(name) or media.frame(name, number, 0) for name, number in dataset.segment_keys
    ):
        raise InputError(
            f"none of the annotated videos is here, such as {listed(dataset.videos.id)}",
            file=media.folder,
        )
    for source in sources.values():
        source.check_times()
    old = store.manifest if store.exists else None
    name = options.detector or (old.source if old and old.weights else DEFAULT)
    detector, labels = load_detector(name, hardware), _label_set(dataset, vocabulary)
    precision = hardware.gathered(hardware.precision(options.precision))[0]
    if old and old.precision and options.precision == "auto":
        precision = old.precision
    manifest = Manifest(
        source=str(Path(name).resolve()) if Path(name).is_dir() else name,
        proposals=options.proposals or (old.proposals if old else 20),
        channels=detector.channels,
        weights=detector.fingerprint,
        precision=precision,
        ranked_by=[] if detector.has_objectness else (old and old.ranked_by) or labels,
        classes=() if vocabulary == load_vocabulary() else vocabulary.classes,
    )
    if manifest.proposals > detector.boxes_a_frame:
        raise InputError(
            f"this detector gives only {detector.boxes_a_frame} boxes a frame",
            remedy="Lower `proposals=`.",
        )
    splits = store.prepare(
        manifest, {name: (_with_sizes(source), _index(source)) for name, source in sources.items()}
    )

    total = Coverage()
    if manifest.ranked_by and (new := set(labels) - set(manifest.ranked_by)):
        total.warnings.append(
            "Proposals are ranked by the store's first label set, which lacks "
            f"{listed(sorted(new))}."
        )
    with torch.inference_mode():
        texts = detector.embed(manifest.ranked_by) if manifest.ranked_by else None
        for name, source in sources.items():
            batches = _batches(
                source,
                splits[name],
                detector,
                options.batch_size or (32 if hardware.is_cuda else 4),
                hardware,
            )
            for batch in prefetched(batches):
                splits[name].write(batch.rows, _proposals(detector, batch, texts, manifest))
    for name, source in sources.items():
        for kind in ("missing", "short", "broken", "warnings"):
            by_rank = hardware.gathered(getattr(source.coverage, kind))
            getattr(total, kind).extend(sorted(set().union(*by_rank)))
        splits[name].finish()
        ready = store.split(name).ready
        total.frames += int(ready.sum())
        total.frames_wanted += len(ready)
    return total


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
            cause, file=dataset.origin.file, remedy="Check `vocabulary=` and `split=`."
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


def _with_sizes(source: FrameSource) -> Dataset:
    """Boxes are stored in pixels, so a video of unstated size is opened to learn it."""
    dataset, probe = source.dataset, FrameSource(source.dataset, source.media)
    size = dataset.videos.size
    for video in np.flatnonzero(np.isnan(size).any(axis=1)).tolist():
        for _, _, picture in probe.pictures(video, probe.wanted(video)[:1]):
            size[video] = probe.size(video, picture)
    return dataset.but(videos=dataset.videos.but(width=size[:, 0], height=size[:, 1]))


def _index(source: FrameSource) -> Ints:
    """All the captions of a still image share its one row."""
    video, frames = source.dataset.segments.video, source.frame_counts
    media, keys = source.media, source.dataset.segment_keys
    # An image that is missing now must find its row when it turns up.
    absent = np.array([not (media.video(name) or media.frame(name, k, 0)) for name, k in keys])
    like_still = absent & (frames == 1) & np.isnan(source.dataset.segments.start_s)
    is_still = source.is_still[video] | ~np.isin(video, video[~like_still])
    repeats = is_still & (np.diff(video, prepend=-1) == 0)
    frames = np.where(is_still, 1, frames)
    return np.stack([np.cumsum(frames * ~repeats) - frames, frames], axis=1)


def _batches(
    source: FrameSource, split: Split, detector: Detector, size: int, hardware: Hardware
) -> Iterator[_Batch]:
    """A video or a fixed run of stills is a unit, whose batches are the same on any rank."""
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

    for unit in steps(units[hardware.rank :: hardware.ranks], f"Extracting {split.name}"):
        frames = (
            (
                first_row[segment] + frame,
                detector.prepare(picture),
                picture.size,
                source.size(video, picture),
            )
            for video in unit
            if (wanted := pending(video))
            for segment, frame, picture in source.pictures(video, sorted(wanted))
        )
        while group := list(islice(frames, size)):
            rows, pixels, own_sizes, frame_sizes = zip(*group, strict=True)
            yield _Batch(
                np.array(rows),
                torch.stack(pixels),
                torch.tensor(own_sizes).float(),
                np.array(frame_sizes),
            )


def _proposals(
    detector: Detector, batch: _Batch, texts: Tensor | None, manifest: Manifest
) -> dict[str, Floats]:
    device = detector.hardware.device
    found = detector.detect(
        batch.pixels.to(device), batch.own_sizes.to(device), manifest.precision or "float32"
    )
    merit = (
        found.objectness
        if texts is None
        else logits(found.features, found.calibration, texts).amax(dim=-1)
    )
    assert merit is not None
    # A box wholly in the padding has no area once clipped.
    merit = merit.masked_fill(
        (found.boxes[..., 2:] <= found.boxes[..., :2]).any(dim=-1), -torch.inf
    )
    best = merit.topk(manifest.proposals, dim=1).indices[..., None]
    kept = {
        name: getattr(found, name).take_along_dim(best, dim=1).cpu().numpy()
        for name in manifest.arrays
    }
    return kept | {"boxes": kept["boxes"] * np.tile(batch.frame_sizes, 2)[:, None]}
