"""Which boxes some rows are about, whatever else they hold, as those of `score --boxes` do."""

from typing import Any

import numpy as np

from ycbb.core.arrays import Ints
from ycbb.core.dataset import Dataset
from ycbb.core.grouping import join
from ycbb.core.limits import MAX_SEGMENT
from ycbb.core.messages import option
from ycbb.formats.parsing.headers import find_header
from ycbb.formats.parsing.json_documents import converted, parse_json_lines
from ycbb.formats.parsing.parquet import parse_parquet
from ycbb.formats.parsing.sheet import Sheet, read_sheet
from ycbb.formats.parsing.source import Source

_NEEDED = ("video", "segment", "object", "frame")
_REMEDY = (
    "Give rows as `ycbb score` writes them with " + option("boxes") + ", for the same reference."
)


def slots_named(given: Any, reference: Dataset) -> tuple[Ints, Ints]:
    """The reference's track and frame for each row of a Source or a DataFrame."""
    sheet = _sheet(given)
    if not len(sheet):
        raise sheet.source.error("there are no rows, so there is nothing to draw")
    if lacking := [name for name in _NEEDED if name not in sheet]:
        raise sheet.source.error(f"there is no column {', '.join(lacking)}", remedy=_REMEDY)
    number, position, frame = (sheet.whole(n, 0, MAX_SEGMENT, needed=True) for n in _NEEDED[1:])
    keys = zip(sheet.video_ids(), number.tolist(), strict=True)
    segment = np.array([reference.segment_rows.get(key, -1) for key in keys])
    width = MAX_SEGMENT + 1
    own = reference.track_segment * width + reference.track_position
    rows, track = join(segment * width + position, own)
    is_unknown = ~np.isin(np.arange(len(sheet)), rows)
    expected = "the row must name a video, segment and object of the reference"
    sheet.source.refuse(is_unknown, sheet.video_ids(), expected, sheet.place, _REMEDY)
    return track[np.argsort(rows)], frame


def _sheet(given: Any) -> Sheet:
    import pandas as pd

    if not isinstance(given, Source):
        named = [name for name in given.index.names if name and name not in given.columns]
        frame = given.reset_index(named).reset_index(drop=True).rename(columns=str)
        return Sheet(Source("the DataFrame", b""), frame, "row {}".format)
    if given.syntax == "parquet":
        return Sheet(given, parse_parquet(given), "row {}".format)
    if given.syntax == "json":
        records = converted(given, list(parse_json_lines(given).values()), list[dict[str, Any]])
        return Sheet(given, pd.DataFrame(records), lambda k: f"row {k + 1}")
    if not (header := find_header(given, lambda keys: "video" in keys)):
        raise given.error("there is no column video", remedy=_REMEDY)
    return read_sheet(given, header, _NEEDED[1:])
