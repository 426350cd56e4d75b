"""Read the box table, ycbb's flat form, from CSV, JSON, Parquet or a DataFrame."""

from collections.abc import Iterable
from contextlib import suppress
from functools import partial
from itertools import count, takewhile
from pathlib import Path
from typing import Any, TypeAlias
from urllib.parse import unquote

import msgspec
import numpy as np
import pandas as pd

from ycbb.core.dataset import Dataset
from ycbb.core.geometry import CORNERS
from ycbb.core.storage.spreadsheet_text import guarded
from ycbb.formats.building.answer_facts import tidied
from ycbb.formats.parsing.headers import column_key, find_header
from ycbb.formats.parsing.json_documents import (
    json_lines_in_parts,
    parse_json,
    parse_json_sequence,
)
from ycbb.formats.parsing.parquet import parse_parquet
from ycbb.formats.parsing.sheet import Sheet, read_sheet
from ycbb.formats.parsing.source import Hints, Place, Source
from ycbb.formats.table.assembly import NAMES, NUMERIC, dataset_from
from ycbb.formats.table.columns import (
    BOX_KEYS,
    aliases_for,
    is_header,
)
from ycbb.formats.table.orientations import rows_in
from ycbb.formats.table.records import NESTING_KEYS, PLURALS, UnevenError, flattened, holds_boxes
from ycbb.formats.table.replies import NOT_READ

Tubes: TypeAlias = "count[int]"
"""Numbers the records that each hold one object's boxes."""
_NUMBERS = ("floating", "mixed-integer-float", "integer")


def read_csv(source: Source) -> Dataset:
    header = find_header(source, is_header)
    assert header
    sheet = read_sheet(source, header, NUMERIC, aliases_for(set(map(column_key, header.cells))))
    return dataset_from(sheet)


def read_json(source: Source) -> Dataset:
    if source.head.startswith(b"["):
        return _of_records(source, [dict(enumerate(parse_json(source), start=1))], "row")
    is_in_lines = source.head.partition(b"\n")[0].rstrip().endswith(b"}")
    if not is_in_lines and (records := parse_json_sequence(source)):
        return _of_records(source, [dict(enumerate(records, start=1))], "record")
    return _of_records(source, json_lines_in_parts(source), "line")


def read_oriented(source: Source) -> Dataset:
    return _of_records(source, [dict(enumerate(rows_in(source)))], "row")


def _of_records(source: Source, parts: Iterable[dict[int, Any]], unit: str) -> Dataset:
    tubes = count()
    frames = [_compact(_frame_of(source, records, unit, tubes)) for records in parts]
    frame = pd.concat(frames) if len(frames) > 1 else frames[0]
    frames.clear()
    return _of_values(source, frame, lambda number: f"{unit} {number}")


def _frame_of(source: Source, records: dict[int, Any], unit: str, tubes: Tubes) -> pd.DataFrame:
    if set(map(type, records.values())) - {dict}:
        number = next(number for number, each in records.items() if type(each) is not dict)
        raise source.error("each row must be a JSON object", f"{unit} {number}")
    frame = pd.DataFrame(list(records.values()), np.array(list(records), np.int64), dtype=object)
    if _is_nested(frame):
        frame = _flat(source, records, unit, tubes)
    if "reply" in frame and "xtl" not in frame:  # These are most of the file, and are not read.
        return frame.drop(columns=list(NOT_READ), errors="ignore")
    return frame


def _is_nested(frame: pd.DataFrame) -> bool:
    if any(key in NESTING_KEYS or key.startswith("<") for key in frame.columns):
        return True
    return any(map(holds_boxes, frame.head(100).to_numpy().ravel()))


def _compact(frame: pd.DataFrame) -> pd.DataFrame:
    """Keep numbers as arrays, and each repeated text once, as a CSV's reader does."""
    aliases = aliases_for(set(map(column_key, frame.columns)))
    columns = {}
    for name, cells in frame.items():
        values = cells.to_numpy()
        kind = pd.api.types.infer_dtype(values, skipna=False)
        if kind in _NUMBERS and aliases.get(column_key(name), column_key(name)) in NUMERIC:
            with suppress(OverflowError):
                values = values.astype(float)
        elif kind == "string" and name != "reply":
            codes, distinct = pd.factorize(values)
            values = distinct[codes]
        columns[name] = pd.Series(values, frame.index, values.dtype)
    return pd.DataFrame(columns)


def _flat(source: Source, records: dict[int, Any], unit: str, tubes: Tubes) -> pd.DataFrame:
    rows: list[dict[str, Any]] = []
    places: list[int] = []
    for number, record in records.items():
        try:
            own = list(flattened(record, tubes))
        except (UnevenError, TypeError) as error:
            cause = str(error) if isinstance(error, UnevenError) else "its labels are no list"
            raise source.error(cause, f"{unit} {number}", "Correct the record.") from None
        rows += own
        places += [number] * len(own)
    return pd.DataFrame(rows, index=places, dtype=object)


def read_parquet(source: Source) -> Dataset:
    """A partitioned table keeps some of its columns in its folders' names, as `video=soup`."""
    frame = parse_parquet(source)
    for folder in takewhile(lambda name: "=" in name, reversed(Path(source.file).parent.parts)):
        name, _, value = folder.partition("=")
        if name not in frame:
            frame[name] = unquote(value)
    return _of_frame(source, frame)


def read_pandas(frame: pd.DataFrame, hints: Hints | None = None) -> Dataset:
    dataset = _of_frame(Source("the DataFrame", b"", hints or Hints()), frame)
    return tidied(dataset.replace(origin=dataset.origin.replace(format="table")))


def _of_frame(source: Source, frame: pd.DataFrame) -> Dataset:
    """Columns in a named index count, and a row is placed by its position."""
    named = [name for name in frame.index.names if name and name not in frame.columns]
    frame = frame.reset_index(named).reset_index(drop=True).rename(columns=str)
    if frame.columns.has_duplicates:
        raise source.error("two columns have one name", remedy="Remove or rename one.")
    has_lists = not set(frame.columns).isdisjoint(PLURALS) and not {*CORNERS} <= set(frame.columns)
    if has_lists or any(map(holds_boxes, map(_as_list, frame.head(100).to_numpy().ravel()))):
        records = frame.map(_as_list).to_dict("records")
        stated = ({k: v for k, v in each.items() if not _is_blank(v)} for each in records)
        frame = _flat(source, dict(enumerate(stated)), "row", count())
    return _of_values(source, frame, lambda position: f"row {position}")


def _as_list(cell: Any) -> Any:
    """Turn arrays and tensors into lists, however deep they lie."""
    cell = cell.tolist() if hasattr(cell, "tolist") else cell
    if isinstance(cell, dict):
        return {key: _as_list(value) for key, value in cell.items()}
    return list(map(_as_list, cell)) if isinstance(cell, list) else cell


def _is_blank(cell: Any) -> bool:
    return not isinstance(cell, list | tuple | dict) and bool(pd.isna(cell))


def _of_values(source: Source, frame: pd.DataFrame, place_of: Place) -> Dataset:
    """Cells that have types already are brought to what a CSV's would be."""
    aliases = aliases_for(set(map(column_key, frame.columns)))
    columns = {}
    for name, cells in frame.items():
        key = aliases.get(column_key(name), column_key(name))
        kind = pd.api.types.infer_dtype(cells)
        if kind in _NUMBERS and key in NUMERIC:
            own = cells
            if cells.dtype != float:
                own = pd.to_numeric(cells, errors="coerce").astype(float)
        elif key in (*BOX_KEYS, "reply", "mask"):
            own = cells.astype(object)
        else:
            own = cells.astype("category" if kind in ("string", "integer", "boolean") else object)
            own = own.map(partial(_as_text, is_name=key in NAMES), na_action="ignore")
        columns[name] = own
    table = pd.DataFrame(columns, frame.index, copy=False)
    return dataset_from(Sheet(source, table, place_of, ",", aliases))


def _as_text(value: Any, is_name: bool) -> str:
    if isinstance(value, str):
        return guarded(value.strip() if is_name else value)
    if isinstance(value := _as_list(value), list | dict | tuple):
        return msgspec.json.encode(value, enc_hook=str).decode()
    if isinstance(value, bool | np.bool_):
        return str(value).lower()
    # pandas turns a column of whole numbers into floats as soon as one is missing.
    return str(int(value) if isinstance(value, float) and value.is_integer() else value)
