"""The part of a dataset that may be published. Nothing about its workers is in it."""

import numpy as np

from ycbb.core.arrays import Bools, objects, present
from ycbb.core.benchmark import Benchmark
from ycbb.core.dataset import AnyTable, Dataset, assemble
from ycbb.core.tables import DOUBTFUL, TRACKED, UNTOUCHED, Answers, Tracks


def publishable(dataset: Dataset, *, withhold: Bools | bool) -> Dataset:
    """The official layout with sentences and times, less the boxes of the videos in `withhold`."""
    tracks = dataset.tracks
    boxes = dataset.boxes
    is_secret = np.broadcast_to(withhold, len(dataset.videos))[dataset.segments.video]
    is_secret = is_secret[dataset.track_segment]
    is_doubtful = dataset.segments.cells(DOUBTFUL).astype(bool)
    marks = {DOUBTFUL: np.where(is_doubtful, True, objects([None]))} if is_doubtful.any() else {}
    flags = {mark: boxes.marked(mark) for mark in (TRACKED, UNTOUCHED)}
    by_model = {
        mark: np.where(own, True, objects([None])) for mark, own in flags.items() if own.any()
    }
    return assemble(
        _only(dataset.videos, "id width height fps recipe subset duration_s"),
        _only(dataset.segments, "video number start_s end_s frames sentence key_digits").replace(
            marks
        ),
        Answers.of(segment=dataset.answers.segment),
        Tracks.of(
            answer=tracks.answer,
            label=tracks.label,
            id=dataset.without_own_names().tracks.id,
            length=dataset.track_length,
            withheld=tracks.withheld | is_secret,
        ),
        _only(boxes, "track frame xyxy outside occluded")
        .replace(by_model)
        .take(~is_secret[boxes.track]),
        Benchmark.of(dataset).keys,
    )


def _only(table: AnyTable, names: str) -> AnyTable:
    """Columns are let in by name, so that one added later stays private."""
    return table.of(**{name: table.columns[name] for name in names.split()})


def has_captions(dataset: Dataset) -> bool:
    return bool((present(dataset.segments.sentence) | present(dataset.segments.start_s)).any())


def in_order_of_id(dataset: Dataset) -> Dataset:
    """Videos by id and segments by number. Objects stay, since the official script counts them."""
    videos = np.argsort(dataset.videos.id)
    video = np.argsort(videos)[dataset.segments.video]
    segments = np.lexsort((dataset.segments.number, video))
    return assemble(
        dataset.videos.take(videos),
        dataset.segments.replace(video=video).take(segments),
        dataset.answers.replace(segment=np.argsort(segments)[dataset.answers.segment]),
        dataset.tracks,
        dataset.boxes,
        dataset.extra,
        dataset.origin,
    )
