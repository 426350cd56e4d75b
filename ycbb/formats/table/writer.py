"""Write the box table. A column appears only where it has something to say."""

from collections.abc import Iterator
from itertools import groupby
from pathlib import Path
from typing import TYPE_CHECKING, Any

import msgspec
import numpy as np

from ycbb.core.arrays import Column, Ints, Objects, objects, plain_numbers, present, spread, take_or
from ycbb.core.dataset import Dataset
from ycbb.core.geometry import CORNERS
from ycbb.core.grouping import expand, group_max, rank_in_group
from ycbb.core.storage.spreadsheet_text import as_cell, guarded, guarded_cell
from ycbb.core.storage.suffixes import suffix_of
from ycbb.core.tables import SHOWN_BY_DEFAULT
from ycbb.core.time import has_clock, times_in_segment_s
from ycbb.formats.format import Destination

if TYPE_CHECKING:
    import pandas as pd

SUFFIXES = (".csv", ".jsonl", ".json", ".txt", ".parquet")


def write(dataset: Dataset, destination: Destination) -> bytes:
    return encode(box_columns(dataset), destination.path)


def encode(columns: dict[str, Column], path: Path) -> bytes:
    suffix = suffix_of(path, SUFFIXES, "a box table")
    if suffix == ".json":
        return msgspec.json.encode(list(_records(columns))) + b"\n"
    if suffix == ".jsonl":
        return msgspec.json.Encoder().encode_lines(_records(columns))
    return _parquet(columns) if suffix == ".parquet" else _csv(columns)


def _parquet(columns: dict[str, Column]) -> bytes:
    import pyarrow.parquet

    arrays = {}
    for name, (values, rows) in columns.items():
        cells = values.tolist()
        if not set(map(type, cells)) <= {int, float, type(None)}:
            cells = [c if c is None or type(c) is str else _as_json(c) for c in cells]
        is_blank = all(cell is None for cell in cells)
        own = pyarrow.array([*cells, None], pyarrow.float64() if is_blank else None)
        arrays[name] = own.take(np.where(rows < 0, len(cells), rows))
    written = pyarrow.BufferOutputStream()
    pyarrow.parquet.write_table(pyarrow.table(arrays), written)
    return bytes(written.getvalue())


def _as_json(value: Any) -> str:
    return msgspec.json.encode(value).decode()


def to_pandas(columns: dict[str, Column]) -> "pd.DataFrame":
    import pandas as pd

    filled = {name: column for name, column in columns.items() if len(column[0])}
    return pd.DataFrame(spread(filled)).infer_objects()


def _csv(columns: dict[str, Column]) -> bytes:
    def cell(heading: str, value: Any) -> str:
        is_structured = isinstance(value, list | dict | msgspec.Raw)
        return as_cell(guarded_cell(heading, _as_json(value) if is_structured else value))

    cells = []
    for (is_number, _), run in groupby(columns.items(), _kind_and_rows):
        own = dict(run)
        rows = next(iter(own.values()))[1]
        if is_number:  # JSON's encoder is ten times as quick as taking them one by one.
            text = msgspec.json.encode(np.column_stack([v for v, _ in own.values()]).tolist())
            texts = [text[2:-2].decode().replace("null", "").split("],[")]
        else:
            texts = [
                [str(value) if type(value) is int else cell(heading, value) for value in values]
                for heading, (values, _) in own.items()
            ]
        cells += [objects([*each, ""])[rows].tolist() for each in texts]
    head = ",".join(as_cell(guarded(heading)) for heading in columns)
    return "\r\n".join([head, *map(",".join, zip(*cells, strict=True)), ""]).encode()


def _kind_and_rows(named: tuple[str, Column]) -> tuple[bool, int]:
    values, rows = named[1]
    return values.dtype.kind == "f" and rows.min(initial=0) >= 0, id(rows)


def _records(columns: dict[str, Column]) -> Iterator[dict[str, Any]]:
    cells = [
        take_or(values.astype(object), rows, None).tolist() for values, rows in columns.values()
    ]
    return (dict(zip(columns, row, strict=True)) for row in zip(*cells, strict=True))


def box_columns(dataset: Dataset) -> dict[str, Column]:
    """A row for each box, and blank rows for withheld slots, empty tracks and empty answers."""
    answers = dataset.answers
    tracks = dataset.tracks
    boxes = dataset.boxes
    empty = np.diff(dataset.track_boxes) == 0
    slots = np.where(tracks.withheld, np.maximum(dataset.track_length, 1), 1) * empty
    blank_track, blank_frame = expand(slots)
    idle = np.flatnonzero(np.diff(dataset.answer_tracks) == 0)
    track = np.concatenate([boxes.track, blank_track, np.full(len(idle), -1)])
    answer = np.concatenate([tracks.answer[boxes.track], tracks.answer[blank_track], idle])
    frame = np.concatenate([boxes.frame, blank_frame, np.zeros(len(idle), np.int64)])
    order = np.lexsort((frame, track, answer))
    answer = answer[order]
    track = track[order]
    frame = frame[order]
    box = np.where(order < len(boxes), order, -1)
    segment = answers.segment[answer]

    columns = _address(dataset, segment, track, frame)
    corners = plain_numbers(boxes.xyxy)
    corners[~present(corners.ravel()).reshape(-1, 4).all(axis=1)] = None
    columns |= {name: (corners[:, k], box) for k, name in enumerate(CORNERS)}
    columns |= {
        n: (boxes.columns[n].astype(int).astype(object), box) for n in ("outside", "occluded")
    }
    reach = group_max(segment, frame + 1, len(dataset.segments))
    repeats = rank_in_group(answers.segment)
    optional = {
        "generated": (_unless(boxes.generated.astype(int), 0), box),
        "score": (plain_numbers(boxes.score), box),
        **{name: (answers.columns[name], answer) for name in ("worker", "batch", "assignment")},
        "answer": (_unless(repeats, 0), answer),
        **{
            name: (answers.columns[name], answer)
            for name in ("status", "accepted_at", "submitted_at")
        },
        "work_time_s": (plain_numbers(answers.work_time_s), answer),
        **{
            name: (_unless(answers.columns[name], default), answer)
            for name, default in SHOWN_BY_DEFAULT.items()
        },
        "frames": (_unless(dataset.segments.frames, reach), segment),
        **_context(dataset, segment),
        "start_s": (plain_numbers(dataset.segments.start_s), segment),
        "end_s": (plain_numbers(dataset.segments.end_s), segment),
        "recipe": (dataset.videos.recipe, dataset.segments.video[segment]),
        "subset": (dataset.videos.subset, dataset.segments.video[segment]),
    }
    extra = {name: (cells, track) for name, cells in tracks.extra.items()}
    extra |= {name: (cells, box) for name, cells in boxes.extra.items()}
    optional |= {name: column for name, column in extra.items() if name not in columns | optional}
    return columns | _in_use(optional)


def query_columns(
    dataset: Dataset, to_fill: tuple[str, ...] = CORNERS, slots: tuple[Ints, Ints] | None = None
) -> dict[str, Column]:
    """A row for every slot, visible or not, or for these, with blank coordinates to fill in."""
    track, frame = slots or dataset.slots()
    segment = dataset.track_segment[track]
    every = np.arange(len(track))
    start_s = dataset.segments.start_s[segment]
    start_s = np.nan_to_num(start_s) if has_clock(dataset) else start_s
    time_s = plain_numbers(start_s + times_in_segment_s(dataset, segment, frame))
    context = _in_use(_context(dataset, segment) | {"time_s": (time_s, every)})
    blank = (objects([]), np.full(len(track), -1))
    return _address(dataset, segment, track, frame) | context | dict.fromkeys(to_fill, blank)


def _address(dataset: Dataset, segment: Ints, track: Ints, frame: Ints) -> dict[str, Column]:
    columns = dataset.track_columns(track, segment)
    label = columns.pop("label")
    if dataset.has_own_names:
        columns["object_name"] = dataset.track_names, track
    columns |= {"label": label, "frame": (np.arange(frame.max(initial=0) + 1), frame)}
    return {name: (values.astype(object), rows) for name, (values, rows) in columns.items()}


def _context(dataset: Dataset, segment: Ints) -> dict[str, Column]:
    video = dataset.segments.video[segment]
    return {
        "width": (plain_numbers(dataset.videos.width), video),
        "height": (plain_numbers(dataset.videos.height), video),
        "fps": (
            plain_numbers(np.where(dataset.videos.fps == 1, np.nan, dataset.videos.fps)),
            video,
        ),
        "sentence": (dataset.segments.sentence, segment),
    }


def _unless(values: Ints, default: Any) -> Objects:
    return np.where(values == default, None, values.astype(object))  # type: ignore[call-overload,no-any-return]


def _in_use(columns: dict[str, Column]) -> dict[str, Column]:
    return {name: column for name, column in columns.items() if present(column[0]).any()}
