"""ActivityNet-Entities: its reference, and submissions on the given sentences.

An object is one word of a sentence, named after its position. A segment has ten frames, spread
evenly over it and not a second apart, so its times are extra columns, and time no frame.
"""

from collections import Counter
from collections.abc import Iterator
from typing import Annotated, Any, TypeVar

import msgspec
import numpy as np

from ycbb.core.benchmark import Benchmark
from ycbb.core.dataset import WORD, Dataset, assemble
from ycbb.core.errors import named
from ycbb.core.limits import MAX_SEGMENT
from ycbb.core.origin import Origin
from ycbb.core.tables import Answers, Boxes, Segments, Tracks, Videos
from ycbb.formats.parsing.json_documents import converted, parse_json_as
from ycbb.formats.parsing.source import Source
from ycbb.formats.related_benchmarks import ANET_SPLITS

_FRAMES = 10
_TIMES = "timestamp_from", "timestamp_to"
_Position = Annotated[int, msgspec.Meta(ge=0)]
_Number = Annotated[int, msgspec.Meta(ge=0, lt=MAX_SEGMENT)]
_Row = dict[str, Any]
Shape = TypeVar("Shape")


class _Sentence(msgspec.Struct):
    process_clss: list[list[str]]
    process_idx: list[list[_Position]]
    frame_ind: list[Annotated[int, msgspec.Meta(ge=0, lt=_FRAMES)]] = []
    process_bnd_box: list[tuple[float, float, float, float]] = []
    tokens: list[str] = []
    timestamps: tuple[float, float] | None = None


class _Video(msgspec.Struct):
    segments: dict[_Number, Any]
    duration: float | None = None


class _Reference(msgspec.Struct):
    annotations: dict[str, Any]


class _Grounding(msgspec.Struct):
    idx_in_sent: list[_Position]
    bbox_for_all_frames: list[list[Annotated[list[float], msgspec.Meta(min_length=4)]]]
    clss: list[str] = []


class _Submission(msgspec.Struct):
    results: dict[str, Any]
    eval_mode: str = "GT"


class _Rows:
    def __init__(self) -> None:
        self.videos = list[_Row]()
        self.segments = list[_Row]()
        self.tracks = list[_Row]()
        self.track = list[int]()
        self.frame = list[int]()
        self.xyxy = list[Any]()

    def add_segment(self, number: int, **facts: Any) -> None:
        row = {"video": len(self.videos) - 1, "number": number, "frames": _FRAMES}
        self.segments.append(row | facts)

    def add_word(self, word: int, label: str | None, boxes: dict[int, Any]) -> None:
        self.track += [len(self.tracks)] * len(boxes)
        self.frame += boxes
        self.xyxy += (box[:4] for box in boxes.values())
        row = {"answer": len(self.segments) - 1, "id": f"{WORD}{word}", "length": _FRAMES}
        self.tracks.append(row | {"label": label, "withheld": not boxes})

    def dataset(self, source: Source, extra: dict[str, Any]) -> Dataset:
        if not self.segments:
            raise source.error("it has no segments")
        return assemble(
            Videos.from_rows(self.videos),
            Segments.from_rows(self.segments),
            Answers.of(segment=np.arange(len(self.segments))),
            Tracks.from_rows(self.tracks),
            Boxes.of(track=self.track, frame=self.frame, xyxy=self.xyxy),
            extra,
            Origin(source.file),
        )


def _each_segment(
    source: Source, video: str, given: dict[int, Any], shape: type[Shape]
) -> Iterator[tuple[int, Shape, str]]:
    for number in sorted(given):
        place = f"{named('video', video)}, segment {number}"
        yield number, converted(source, given[number], shape, place), place


def read_reference(source: Source) -> Dataset:
    rows = _Rows()
    subsets: dict[str, str] = {}
    if side := source.neighbour(ANET_SPLITS):
        splits = parse_json_as(side, dict[str, list[str]])
        subsets = {video: name for name, videos in splits.items() for video in videos}
    for name, given in parse_json_as(source, _Reference).annotations.items():
        video = converted(source, given, _Video, named("video", name))
        rows.videos.append({"id": name, "duration_s": video.duration, "subset": subsets.get(name)})
        for number, sentence, place in _each_segment(source, name, video.segments, _Sentence):
            times = dict(zip(_TIMES, sentence.timestamps or (), strict=False))
            rows.add_segment(number, sentence=" ".join(sentence.tokens) or None, extra=times)
            _add_words(source, rows, sentence, place)
    return rows.dataset(source, Benchmark("ActivityNet-Entities", "anet").keys)


def _add_words(source: Source, rows: _Rows, sentence: _Sentence, place: str) -> None:
    """A word's further boxes in one frame are further objects of its name, listed last."""
    words = sentence.process_idx
    classes = sentence.process_clss
    frames = sentence.frame_ind
    if list(map(len, words)) != list(map(len, classes)):
        raise source.error("process_idx and process_clss differ in length", place)
    if len(frames) != len(sentence.process_bnd_box) or len(frames) not in (0, len(words)):
        raise source.error("frame_ind, process_bnd_box and process_idx differ in length", place)
    label: dict[int, str] = {}
    boxes: dict[tuple[int, int], Any] = {}
    seen = Counter[Any]()
    for k, own in enumerate(words):
        for word, name in zip(own, classes[k], strict=True):
            label.setdefault(word, name)
            boxes.setdefault((0, word), {})
            if frames:
                layer = boxes.setdefault((seen[word, frames[k]], word), {})
                layer[frames[k]] = sentence.process_bnd_box[k]
                seen[word, frames[k]] += 1
    for rank, word in sorted(boxes):
        rows.add_word(word, label[word], boxes[rank, word])


def read_submission(source: Source) -> Dataset:
    rows = _Rows()
    submission = parse_json_as(source, _Submission)
    if submission.eval_mode == "gen":
        cause = "this submission is on generated sentences, and ycbb scores only the given ones"
        raise source.error(cause, "eval_mode", "Use the benchmark's own script.")
    for video, given in submission.results.items():
        rows.videos.append({"id": video})
        segments = converted(source, given, dict[_Number, Any], named("video", video))
        for number, found, place in _each_segment(source, video, segments, _Grounding):
            words = found.idx_in_sent
            tubes = found.bbox_for_all_frames
            if len(tubes) != len(words) or any(len(tube) != _FRAMES for tube in tubes):
                cause = f"bbox_for_all_frames must have {_FRAMES} boxes for each of idx_in_sent"
                raise source.error(cause, place)
            rows.add_segment(number)
            # The script takes a repeated word's first entry, and never reads clss.
            for word, k in sorted({w: k for k, w in reversed(list(enumerate(words)))}.items()):
                label = found.clss[k] if len(found.clss) == len(words) else None
                rows.add_word(word, label, dict(enumerate(tubes[k])))
    return rows.dataset(source, {})
