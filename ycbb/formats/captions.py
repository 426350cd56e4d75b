"""Captions in the two layouts that most users of YouCook2 hold: ActivityNet's JSON, and a CSV."""

import re
from dataclasses import replace
from typing import Annotated

import msgspec
import numpy as np
from numpy.typing import ArrayLike

from ycbb.core.arrays import Floats, Ints
from ycbb.core.dataset import Dataset, assemble
from ycbb.core.errors import named
from ycbb.core.grouping import expand, factorize, group_rows, rank_by
from ycbb.core.limits import MAX_SEGMENT
from ycbb.core.origin import Origin
from ycbb.core.tables import Answers, Boxes, Segments, Tracks, Videos
from ycbb.core.warnings import NUMBERED_BY_TIME, on_file
from ycbb.formats.format import Format
from ycbb.formats.parsing.headers import column_key, find_header
from ycbb.formats.parsing.json_documents import parse_json_as
from ycbb.formats.parsing.parquet import parquet_headings, parse_parquet
from ycbb.formats.parsing.source import Source, number_or_nan

_Seconds = Annotated[float, msgspec.Meta(ge=0, le=1e9)]
_YOUTUBE_ID_LENGTH = 11
_ALIASES = {
    **dict.fromkeys(("videoid", "youtubeid", "vid"), "video"),
    **dict.fromkeys(("starts", "starttime", "startsec"), "start"),
    **dict.fromkeys(("ends", "endtime", "endsec"), "end"),
    **dict.fromkeys(("text", "caption"), "sentence"),
    **dict.fromkeys(("task", "recipetype"), "recipe"),
    **dict.fromkeys(("segmentid", "segid"), "segment"),
    **dict.fromkeys(("startms", "starttimems"), "start"),
    **dict.fromkeys(("endms", "endtimems"), "end"),
    "split": "subset",
}
_EDGES = ("start", "end")
_NEEDED = {"video", "start", "end", "sentence"}


class _Video(msgspec.Struct):
    timestamps: list[tuple[_Seconds | str, _Seconds | str]]
    sentences: list[str]
    duration: _Seconds = np.nan
    subset: str | None = None


def read_json(source: Source) -> Dataset:
    """ActivityNet writes v_ before every id, which is taken off."""
    content = parse_json_as(source, dict[str, _Video])
    for name, video in content.items():
        if len(video.timestamps) != len(video.sentences):
            raise source.error("timestamps and sentences differ in number", named("video", name))
    is_marked = all(name.startswith("v_") and len(name) != _YOUTUBE_ID_LENGTH for name in content)
    videos = list(content.values())
    table = Videos.of(
        id=[name[2:] if is_marked else name for name in content],
        duration_s=[video.duration for video in videos],
        subset=[video.subset for video in videos],
    )
    owner, number = expand(np.array([len(video.sentences) for video in videos], np.int64))
    edges = [edge for video in videos for span in video.timestamps for edge in span]
    times = np.array([_seconds(edge) if isinstance(edge, str) else edge for edge in edges], float)
    is_bad = ~((times >= 0) & (times <= 1e9))
    expected = "a timestamp must be in seconds, or written as 1:05"
    source.refuse(is_bad, edges, expected, lambda k: named("video", table.id[owner[k // 2]]))
    spans = times.reshape(-1, 2)
    sentences = [text.strip() for video in videos for text in video.sentences]
    return _dataset(source, table, owner, number, spans, sentences)


def _seconds(text: str) -> float:
    from ycbb.formats.parsing.seconds import clock_seconds

    return clock_seconds(text) if ":" in text else number_or_nan(text)


def _is_header(keys: set[str]) -> bool:
    return {_ALIASES.get(key, key) for key in keys} >= _NEEDED


def read_csv(source: Source) -> Dataset:
    from ycbb.formats.parsing.seconds import seconds_in
    from ycbb.formats.parsing.sheet import read_sheet

    header = find_header(source, _is_header)
    assert header
    sheet = read_sheet(source, header, ("start", "end", "segment"), _ALIASES)
    if not len(sheet):
        raise source.error("the table has a header and no rows")
    video, ids = factorize(sheet.video_ids())
    units_s = {n: 1e-3 if column_key(sheet.headings[n]).endswith("ms") else 1 for n in _EDGES}
    spans = np.stack([seconds_in(sheet, name, units_s[name]) for name in _EDGES], axis=1)
    for name, times in zip(_EDGES, spans.T, strict=True):
        source.refuse(
            ~((times >= 0) & (times <= 1e9)), times, f"{name} must be in seconds", sheet.place
        )
    sentences = sheet.text("sentence")
    notes = []
    number = sheet.whole("segment", 0, MAX_SEGMENT - 1, needed=True)
    if "segment" not in sheet:
        order = np.lexsort((sentences.astype(str), spans[:, 1], spans[:, 0]))
        number = rank_by(video, np.argsort(order))
        notes.append(
            on_file(
                source.file,
                NUMBERED_BY_TIME,
                "it has no segment column, so each video's segments are numbered from 0 "
                "by start time. If it leaves any out, those are not YouCook2's numbers.",
            )
        )
    source.refuse_repeats(video, number, sheet.place, "Keep one.", "a segment must be listed once")
    first = group_rows(video)[1]
    facts = {name: sheet.agreed(name, video, first, "video") for name in ("recipe", "subset")}
    dataset = _dataset(source, Videos.of(id=ids, **facts), video, number, spans, sentences)
    return dataset.with_warnings(*notes)


def _is_parquet(source: Source) -> bool:
    keys = set(map(column_key, parquet_headings(source)))
    return _is_header(keys) and keys.isdisjoint(("frame", "label", "xtl"))


def read_parquet(source: Source) -> Dataset:
    return read_csv(replace(source, data=parse_parquet(source).to_csv().encode()))


def _dataset(
    source: Source,
    videos: Videos,
    video: Ints,
    number: Ints,
    spans: Floats,
    sentences: ArrayLike,
) -> Dataset:
    segments = Segments.of(
        video=video, number=number, start_s=spans[:, 0], end_s=spans[:, 1], sentence=sentences
    )
    nothing = Answers.of(segment=[]), Tracks.of(answer=[]), Boxes.of(track=[], xyxy=[])
    ordered = segments.take(np.lexsort((number, video)))
    return source.accounted_for(assemble(videos, ordered, *nothing, origin=Origin(source.file)), ())


FORMATS = (
    Format(
        "captions-json",
        "json",
        read_json,
        lambda source: re.match(
            rb'\{\s*"[^"]*"\s*:\s*\{[^{}]*"(timestamps|sentences)"\s*:\s*\[', source.head
        ),
    ),
    Format("captions-parquet", "parquet", read_parquet, _is_parquet),
    Format("captions-csv", "text", read_csv, lambda source: find_header(source, _is_header)),
)
