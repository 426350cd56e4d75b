"""YouCook2-Interactions: a pickle of boxes by second, and one of the segments that count."""

from bisect import bisect_left, bisect_right
from typing import Any

from ycbb.core.dataset import Dataset
from ycbb.core.grouping import rank_in_group
from ycbb.formats.parsing.json_documents import converted
from ycbb.formats.parsing.pickles import parse_pickle
from ycbb.formats.parsing.source import Source
from ycbb.formats.related_benchmarks import INTERACTION_BOXES, INTERACTION_SEGMENTS
from ycbb.formats.related_benchmarks.timed_boxes import Span, from_spans

_LABEL = "interaction"


def resembles(source: Source) -> bool:
    value = parse_pickle(source)
    return isinstance(value, set) or (
        isinstance(value, dict)
        and any(type(second) is int for v in value.values() if type(v) is dict for second in v)
    )


def read(source: Source) -> Dataset:
    """Read either file. A second that two segments share is in both, and so counts twice."""
    is_segments = isinstance(parse_pickle(source), set)
    other = source.needed_neighbour(INTERACTION_BOXES if is_segments else INTERACTION_SEGMENTS)
    of_boxes, of_segments = (other, source) if is_segments else (source, other)
    boxes = _parsed(of_boxes, dict[str, dict[int, tuple[float, float, float, float]]])
    seconds = {video: sorted(own) for video, own in boxes.items()}
    spans = []
    for video, first, last in _parsed(of_segments, set[tuple[str, int, int]]):
        own = seconds.get(video, [])
        inside = own[bisect_left(own, first) : bisect_right(own, last)]
        spans.append(Span(video, first, last, _LABEL, {s: boxes[video][s] for s in inside}))
    used = {(span.video, second) for span in spans for second in span.boxes}
    unused = {"boxes_in_no_segment": sum(map(len, boxes.values())) - len(used)}
    dataset = from_spans(source, "YouCook2-Interactions", spans, {})
    return dataset.replace(origin=dataset.origin.adding(set_aside=unused))


def _parsed(source: Source, shape: Any) -> Any:
    return converted(source, parse_pickle(source), shape)


def once(dataset: Dataset) -> Dataset:
    """Each of the two files gives the whole, so naming both gives it twice."""
    if not dataset.is_campaign:
        return dataset
    first, second = (
        dataset.select(answers=rank_in_group(dataset.answers.segment) == k) for k in (0, 1)
    )
    is_twice = 2 * len(first.boxes) == len(dataset.boxes)
    return (
        first if is_twice and first.boxes.xyxy.tobytes() == second.boxes.xyxy.tobytes() else dataset
    )
