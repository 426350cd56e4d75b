"""Join datasets by video and segment."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from ycbb.core.arrays import Ints, objects, present
from ycbb.core.dataset import AnyTable, Dataset, assemble
from ycbb.core.errors import InputError, counted, named
from ycbb.core.grouping import best_rows, factorize, group_max
from ycbb.core.messages import Message, option
from ycbb.core.origin import Origin
from ycbb.core.tables import WORKER_ID, Videos
from ycbb.core.warnings import NUMBERED_BY_TIME, on_file


def combine(parts: Sequence[Dataset]) -> Dataset:
    """All the answers of all the parts. What one part knows of a video or segment, all gain."""
    if len(parts) == 1:
        return parts[0]
    all_videos = Videos.concat([part.videos for part in parts])
    video, _ = factorize(all_videos.id)
    videos = _coalesce(all_videos, video)
    _refuse_two_sizes(parts, all_videos, videos, video)

    all_segments = _stack([p.segments for p in parts], "video", [len(p.videos) for p in parts])
    all_segments = all_segments.replace(video=video[all_segments.video])
    segment, keys = factorize(key for part in parts for key in part.segment_keys)
    segments = _coalesce(all_segments, segment)
    segments = segments.replace(frames=group_max(segment, all_segments.frames, len(keys)))

    answers = _stack([p.answers for p in parts], "segment", [len(p.segments) for p in parts])
    tracks = _stack([p.tracks for p in parts], "answer", [len(p.answers) for p in parts])
    boxes = _stack([p.boxes for p in parts], "track", [len(p.tracks) for p in parts])
    origin = Origin.joined([part.origin for part in parts])
    extra = {key: value for part in reversed(parts) for key, value in part.extra.items()}
    answers = answers.replace(segment=segment[answers.segment])
    return assemble(videos, segments, answers, tracks, boxes, extra, origin)


def with_captions(dataset: Dataset, captions: Dataset) -> Dataset:
    """Add the sentences, times, recipes and subsets that `captions` has for these segments."""
    wanted = captions.segments_in(dataset) >= 0
    known = captions.select(segments=wanted, answers=np.zeros(len(captions.answers), bool))
    videos = known.videos.replace(width=np.nan, height=np.nan, fps=np.nan)
    known = known.replace(videos=videos, segments=known.segments.replace(frames=0))
    joined = combine([dataset, known]).replace(origin=dataset.origin, extra=dataset.extra)
    joined = joined.with_warnings(*captions.messages)
    missing = np.flatnonzero(dataset.segments_in(captions) < 0)
    if not len(missing):
        return joined
    _refuse_other_numbers(dataset, captions, missing)
    return joined.with_warnings(
        on_file(
            captions.origin.file,
            "no caption",
            f"it has no caption for {counted(len(missing), 'segment')}; "
            f"the first is {dataset.segment_place(missing[0])}.",
        )
    )


def _refuse_other_numbers(dataset: Dataset, captions: Dataset, missing: Ints) -> None:
    """Captions that were numbered by their order match other segments if any were left out."""
    if not any(each.kind == NUMBERED_BY_TIME for each in captions.origin.warnings):
        return
    videos = dataset.videos.id[dataset.segments.video[missing]]
    for segment in missing[np.isin(videos, captions.videos.id)][:1]:
        raise InputError(
            f"it has no segment column, and too few rows for {dataset.segment_place(segment)}, "
            "so its sentences could go to the wrong segments",
            file=captions.origin.file,
            remedy="Add a column segment, with each row's number.",
        )


def with_one_name_each(dataset: Dataset, *others: Dataset) -> Dataset:
    """A worker who goes by a number takes the name that one of `others` gives with that number."""
    names = defaultdict(set)
    for each in others:
        for number, name in zip(each.answers.cells(WORKER_ID), each.answers.worker, strict=True):
            if isinstance(number, str):
                names[number].add(name)
    known = {number: own.pop() for number, own in names.items() if len(own) == 1}
    if known.keys().isdisjoint(workers := dataset.answers.worker):
        return dataset
    return dataset.replace(
        answers=dataset.answers.replace(worker=objects(known.get(w, w) for w in workers))
    )


def as_same_clip(dataset: Dataset, model: Dataset) -> Dataset:
    """Two files of one clip each are taken for the same clip, if only a file's name names one."""
    is_clip = dataset.origin.named_by_file or model.origin.named_by_file
    is_pair = is_clip and len(dataset.segments) == len(model.segments) == 1
    return renamed_like(dataset, model) if is_pair else dataset


def renamed_like(dataset: Dataset, model: Dataset) -> Dataset:
    """Give a single-segment dataset the video id and segment number of another."""
    video, number = model.segment_keys[0]
    if dataset.segment_keys[0] != (video, number):
        dataset = dataset.with_warnings(
            Message(
                "taken for one clip",
                f"{dataset.origin.file} is {dataset.segment_place(0)}, and {model.origin.file} is "
                f"{model.segment_place(0)}. Each has one clip, so they are taken for the same.",
            )
        )
    dataset = dataset.select(segments=np.ones(1, bool))
    return dataset.replace(
        videos=dataset.videos.replace(id=[video]), segments=dataset.segments.replace(number=number)
    )


def _stack(tables: Sequence[AnyTable], parent: str, parent_rows: Sequence[int]) -> AnyTable:
    shift = np.repeat(np.cumsum([0, *parent_rows[:-1]]), [len(table) for table in tables])
    stacked = type(tables[0]).concat(tables)
    return stacked.replace(**{parent: getattr(stacked, parent) + shift})


def _coalesce(table: AnyTable, group: Ints) -> AnyTable:
    """One row for each group, with the first known value of each column."""

    def first_known(column: Ints) -> Ints:
        return np.asarray(column[best_rows(group, present(column).astype(int))])

    extra = {name: first_known(cells) for name, cells in table.extra.items()}
    return table.of(extra, **{name: first_known(column) for name, column in table.columns.items()})


def _refuse_two_sizes(parts: Sequence[Dataset], given: Videos, kept: Videos, video: Ints) -> None:
    differs = np.flatnonzero((np.abs(given.size - kept.size[video]) > 0).any(axis=1))
    if len(differs):
        row = differs[0]
        part = parts[np.searchsorted(np.cumsum([len(p.videos) for p in parts]), row, "right")]
        here, there = (f"{w:g}x{h:g}" for w, h in (given.size[row], kept.size[video[row]]))
        raise InputError(
            f"the frame size is {here} here and {there} in an earlier file",
            file=part.origin.file,
            place=named("video", given.id[row]),
            remedy="Bring them to one size with "
            + option("rescale", True)
            + ", or rename one video.",
        )
