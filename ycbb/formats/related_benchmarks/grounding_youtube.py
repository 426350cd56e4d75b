"""GroundingYouTube: a box and a step for some seconds of each video, listed or keyed by second."""

from itertools import groupby

import msgspec

from ycbb.core.dataset import Dataset
from ycbb.core.errors import named
from ycbb.formats.parsing.json_documents import converted, parse_json, parse_json_as
from ycbb.formats.parsing.source import Source
from ycbb.formats.related_benchmarks import YOUTUBE_SIZES
from ycbb.formats.related_benchmarks.timed_boxes import Span, from_spans


class _Keyed(msgspec.Struct):
    box: tuple[float, float, float, float]
    step: str


class _Listed(msgspec.Struct):
    second: int
    box: tuple[float, float, float, float]
    step_name: str


def read(source: Source) -> Dataset:
    """Each unbroken run of seconds with one step is a segment, so every frame is a trial."""
    spans = []
    for video, given in converted(source, parse_json(source), dict[str, object]).items():
        place = named("video", video)
        if isinstance(given, dict):
            keyed = converted(source, given, dict[int, _Keyed], place)
            rows = [(second, each.step, each.box) for second, each in keyed.items()]
        else:
            listed = converted(source, given, list[_Listed], place)
            rows = [(each.second, each.step_name, each.box) for each in listed]
        rows.sort(key=lambda row: (row[1], row[0], row[2]))
        for (step, _), run in groupby(enumerate(rows), lambda at: (at[1][1], at[1][0] - at[0])):
            boxes = {second: box for _, (second, _, box) in run}
            spans.append(Span(video, min(boxes), max(boxes), step, boxes, step))
    sizes = {}
    if side := source.neighbour(YOUTUBE_SIZES):
        stated = parse_json_as(side, dict[str, tuple[float, float]])
        sizes = {video: side.size(*size, named("video", video)) for video, size in stated.items()}
    return from_spans(source, "GroundingYouTube", spans, sizes)
