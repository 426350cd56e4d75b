"""Build a Dataset from one box a second, as the two pointing benchmarks give them."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from ycbb.core.benchmark import Benchmark
from ycbb.core.dataset import Dataset, assemble
from ycbb.core.errors import named
from ycbb.core.grouping import factorize, rank_in_group
from ycbb.core.limits import MAX_FRAME, check_slots
from ycbb.core.origin import Origin
from ycbb.core.tables import Answers, Boxes, Segments, Tracks, Videos
from ycbb.formats.parsing.source import Source


class Span(NamedTuple):
    """From the first second to the last, both included."""

    video: str
    first: int
    last: int
    label: str
    boxes: Mapping[int, Sequence[float]]
    sentence: str | None = None


def from_spans(
    source: Source, name: str, spans: Sequence[Span], sizes: Mapping[str, Mapping[str, Any]]
) -> Dataset:
    """Each span is a segment with one object. A video's are numbered in the order of time."""
    if not spans:
        raise source.error("it has no boxes", remedy="Download it again.")
    spans = sorted(spans, key=lambda span: span[:4])
    for span in spans:
        if not 0 <= span.first <= span.last <= MAX_FRAME:
            cause = f"seconds must run forwards, from 0 to {MAX_FRAME:,}"
            raise source.error(f"{cause}, not {span.first} to {span.last}", named("video", span[0]))
    video, ids = factorize(span.video for span in spans)
    first, stop = np.array([(span.first, span.last + 1) for span in spans]).T
    check_slots(int((stop - first).sum()), source.file)
    rows = [(k, *entry) for k, span in enumerate(spans) for entry in span.boxes.items()]
    track = np.array([row[0] for row in rows], np.int64)
    second = np.array([row[1] for row in rows], np.int64)
    every = np.arange(len(spans))
    return assemble(
        Videos.from_rows([{"id": each, **sizes.get(each, {})} for each in ids]),
        Segments.of(
            video=video,
            number=rank_in_group(video),
            start_s=first,
            end_s=stop,
            frames=stop - first,
            sentence=[span.sentence for span in spans],
        ),
        Answers.of(segment=every),
        Tracks.of(answer=every, label=[span.label for span in spans]),
        Boxes.of(track=track, frame=second - first[track], xyxy=[row[2] for row in rows]),
        Benchmark(name, "pointing").keys,
        Origin(source.file),
    )
