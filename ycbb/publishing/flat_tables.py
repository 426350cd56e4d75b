"""A dataset, or the changes to one, as columns that CSV and pandas can take."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np

from ycbb.core.arrays import Ints, Objects, plain_numbers, spread
from ycbb.core.dataset import Dataset
from ycbb.core.geometry import CORNERS
from ycbb.core.storage.spreadsheet_text import columns_to_csv, guarded_cell
from ycbb.core.tables import DOUBTFUL
from ycbb.publishing.changes import KINDS, Changes

if TYPE_CHECKING:
    import pandas as pd

Columns = dict[str, Objects]


def as_csv(columns: Mapping[str, Objects]) -> str:
    def cells(heading: str, values: list[Any]) -> list[Any]:
        safe = {text: guarded_cell(heading, text) for text in set(values) if isinstance(text, str)}
        return [safe.get(value, value) for value in values] if safe else values

    return columns_to_csv({name: cells(name, column.tolist()) for name, column in columns.items()})


def _boxes(dataset: Dataset, rows: Ints) -> Columns:
    """Give these rows with whole numbers as such, and flags as 0 or 1. A row of -1 is blank."""
    columns = dataset.box_columns(rows)
    for name in (*CORNERS, "outside", "occluded"):
        columns[name] = plain_numbers(columns[name][0].astype(float)), rows
    return spread(columns)


def release_tables(dataset: Dataset) -> dict[str, Columns]:
    videos = dataset.videos
    segments = dataset.segments
    split = videos.subset[segments.video]
    is_doubtful = segments.cells(DOUBTFUL).astype(bool)
    return {
        "videos": {
            "video": videos.id,
            "width": plain_numbers(videos.width),
            "height": plain_numbers(videos.height),
            "split": videos.subset,
        },
        "segments": spread(dataset.segment_columns(np.arange(len(segments))))
        | {
            "start_s": plain_numbers(segments.start_s),
            "end_s": plain_numbers(segments.end_s),
            "sentence": segments.sentence,
            "split": split,
        }
        | ({DOUBTFUL: is_doubtful.astype(int)} if is_doubtful.any() else {}),
        "objects": spread(dataset.track_columns(np.arange(len(dataset.tracks))))
        | {"frames": dataset.track_length, "split": split[dataset.track_segment]},
        "boxes": _boxes(dataset, np.arange(len(dataset.boxes)))
        | {"split": split[dataset.box_segment]},
    }


def changed_boxes(changes: Changes) -> Columns:
    """A row for each box that differs, with its old and new values side by side."""
    old_rows, new_rows = map(np.concatenate, zip(*changes.boxes.values(), strict=True))
    old = _boxes(changes.old, old_rows)
    new = _boxes(changes.new, new_rows)
    table = {"change": np.repeat(KINDS, list(changes.box_counts.values()))}
    for name in ("video", "segment", "frame"):
        table[name] = np.where(old_rows >= 0, old.pop(name), new.pop(name))
    return table | {f"old_{n}": c for n, c in old.items()} | {f"new_{n}": c for n, c in new.items()}


def changed_frame(changes: Changes) -> "pd.DataFrame":
    import pandas as pd

    return pd.DataFrame(changed_boxes(changes)).convert_dtypes()
