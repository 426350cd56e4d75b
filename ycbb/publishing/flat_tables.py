"""A dataset, or the changes to one, as columns that CSV and pandas can take."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from ycbb.core.arrays import Ints, Objects, plain_numbers, take_or
from ycbb.core.dataset import Dataset
from ycbb.core.geometry import CORNERS
from ycbb.formats.parsing.spreadsheet_text import columns_to_csv, guarded_cell
from ycbb.publishing.changes import KINDS, Changes

Columns = dict[str, Objects]


def as_csv(columns: Mapping[str, Objects]) -> str:
    def cells(heading: str, values: list[Any]) -> list[Any]:
        safe = {text: guarded_cell(heading, text) for text in set(values) if isinstance(text, str)}
        return [safe.get(value, value) for value in values] if safe else values

    return columns_to_csv({name: cells(name, column.tolist()) for name, column in columns.items()})


def _segment_key(dataset: Dataset, segment: Ints) -> Columns:
    video = dataset.videos.id[dataset.segments.video[segment]]
    return {"video": video, "segment": dataset.segments.number[segment]}


def _object_key(dataset: Dataset, track: Ints) -> Columns:
    named = {"object": dataset.track_position[track], "label": dataset.tracks.label[track]}
    return _segment_key(dataset, dataset.track_segment[track]) | named


def _boxes(dataset: Dataset, rows: Ints) -> Columns:
    boxes = dataset.boxes
    return _object_key(dataset, boxes.track[rows]) | {
        "frame": boxes.frame[rows],
        **dict(zip(CORNERS, plain_numbers(boxes.xyxy[rows]).T, strict=True)),
        "outside": boxes.outside[rows].astype(int),
        "occluded": boxes.occluded[rows].astype(int),
    }


def release_tables(dataset: Dataset) -> dict[str, Columns]:
    videos, segments = dataset.videos, dataset.segments
    split = videos.subset[segments.video]
    return {
        "videos": {
            "video": videos.id,
            "width": plain_numbers(videos.width),
            "height": plain_numbers(videos.height),
            "split": videos.subset,
        },
        "segments": _segment_key(dataset, np.arange(len(segments)))
        | {
            "start_s": plain_numbers(segments.start_s),
            "end_s": plain_numbers(segments.end_s),
            "sentence": segments.sentence,
            "split": split,
        },
        "objects": _object_key(dataset, np.arange(len(dataset.tracks)))
        | {"frames": dataset.track_length, "split": split[dataset.track_segment]},
        "boxes": _boxes(dataset, np.arange(len(dataset.boxes)))
        | {"split": split[dataset.box_segment]},
    }


def changed_boxes(changes: Changes) -> Columns:
    """A row for each box that differs, with its old and new values side by side."""

    def side(dataset: Dataset, rows: Ints) -> Columns:
        place = np.where(rows >= 0, np.cumsum(rows >= 0) - 1, -1)
        columns = _boxes(dataset, rows[rows >= 0]).items()
        return {name: take_or(column.astype(object), place, None) for name, column in columns}

    old_rows, new_rows = map(np.concatenate, zip(*changes.boxes.values(), strict=True))
    old, new = side(changes.old, old_rows), side(changes.new, new_rows)
    table = {"change": np.repeat(KINDS, list(changes.box_counts.values()))}
    for name in ("video", "segment", "frame"):
        table[name] = np.where(old_rows >= 0, old.pop(name), new.pop(name))
    return table | {f"old_{n}": c for n, c in old.items()} | {f"new_{n}": c for n, c in new.items()}
