"""Read the box table, ycbb's flat form, from CSV or JSON Lines."""

from functools import partial
from itertools import count
from typing import Any

import msgspec
import numpy as np
import pandas as pd

from ycbb.core.dataset import Dataset
from ycbb.core.geometry import CORNERS
from ycbb.core.storage.spreadsheet_text import guarded
from ycbb.formats.building.answer_facts import tidied
from ycbb.formats.parsing.headers import column_key, find_header
from ycbb.formats.parsing.json_documents import (
    parse_json,
    parse_json_lines,
    parse_json_sequence,
)
from ycbb.formats.parsing.sheet import Sheet, read_sheet
from ycbb.formats.parsing.source import Hints, Place, Source
from ycbb.formats.table.assembly import NAMES, NUMERIC, dataset_from
from ycbb.formats.table.columns import (
    BOX_KEYS,
    aliases_for,
    is_header,
)
from ycbb.formats.table.records import NESTING_KEYS, PLURALS, UnevenError, flattened


def read_csv(source: Source) -> Dataset:
    header = find_header(source, is_header)
    assert header
    sheet = read_sheet(source, header, NUMERIC, aliases_for(set(map(column_key, header.cells))))
    return dataset_from(sheet)


def read_json(source: Source) -> Dataset:
    unit = "line"
    records = None
    if source.head.startswith(b"["):
        unit = "row"
        records = dict(enumerate(parse_json(source), start=1))
    elif not source.head.partition(b"\n")[0].rstrip().endswith(b"}"):
        unit = "record"
        records = dict(enumerate(parse_json_sequence(source), start=1))
    records = records or parse_json_lines(source)
    for number, record in records.items():
        if not isinstance(record, dict):
            raise source.error("each row must be a JSON object", f"{unit} {number}")
    frame = pd.DataFrame(list(records.values()), index=list(records), dtype=object)
    if any(key in NESTING_KEYS or key.startswith("<") for key in frame.columns):
        frame = _flat(source, records, unit)
    return _of_values(source, frame, lambda number: f"{unit} {number}")


def _flat(source: Source, records: dict[int, Any], unit: str) -> pd.DataFrame:
    rows: list[dict[str, Any]] = []
    places: list[int] = []
    tubes = count()
    for number, record in records.items():
        try:
            own = list(flattened(record, tubes))
        except (UnevenError, TypeError) as error:
            cause = str(error) if isinstance(error, UnevenError) else "its labels are no list"
            raise source.error(cause, f"{unit} {number}", "Correct the record.") from None
        rows += own
        places += [number] * len(own)
    return pd.DataFrame(rows, index=places, dtype=object)


def read_pandas(frame: pd.DataFrame, hints: Hints | None = None) -> Dataset:
    """Columns in a named index count, and a row is placed by its position."""
    frame = frame.reset_index(drop=not any(frame.index.names)).rename(columns=str)
    source = Source("the DataFrame", b"", hints or Hints())
    if frame.columns.has_duplicates:
        raise source.error("two columns have one name", remedy="Remove or rename one.")
    if set(frame.columns) & set(PLURALS) and not {*CORNERS} <= set(frame.columns):
        records = frame.map(_as_list).to_dict("records")
        stated = ({k: v for k, v in each.items() if not _is_blank(v)} for each in records)
        frame = _flat(source, dict(enumerate(stated)), "row")
    dataset = _of_values(source, frame, lambda position: f"row {position}")
    return tidied(dataset.replace(origin=dataset.origin.replace(format="table")))


def _as_list(cell: Any) -> Any:
    return cell.tolist() if hasattr(cell, "tolist") else cell


def _is_blank(cell: Any) -> bool:
    return not isinstance(cell, list | tuple | dict) and bool(pd.isna(cell))


def _of_values(source: Source, frame: pd.DataFrame, place_of: Place) -> Dataset:
    """Cells that have types already are brought to what a CSV's would be."""
    aliases = aliases_for(set(map(column_key, frame.columns)))
    columns = {}
    for name, cells in frame.items():
        key = aliases.get(column_key(name), column_key(name))
        kind = pd.api.types.infer_dtype(cells)
        if kind in ("floating", "mixed-integer-float", "integer") and key in NUMERIC:
            columns[name] = pd.to_numeric(cells, errors="coerce").astype(float)
        elif key in (*BOX_KEYS, "reply", "mask"):
            columns[name] = cells.astype(object)
        else:
            own = cells.astype("category" if kind in ("string", "integer", "boolean") else object)
            columns[name] = own.map(partial(_as_text, is_name=key in NAMES), na_action="ignore")
    table = pd.DataFrame({name: cells.array for name, cells in columns.items()}, frame.index)
    return dataset_from(
        Sheet(
            source, table.astype({n: c.dtype for n, c in columns.items()}), place_of, ",", aliases
        )
    )


def _as_text(value: Any, is_name: bool) -> str:
    if isinstance(value, str):
        return guarded(value.strip() if is_name else value)
    if isinstance(value, list | dict | tuple):
        return msgspec.json.encode(value, enc_hook=str).decode()
    if isinstance(value, bool | np.bool_):
        return str(value).lower()
    # pandas turns a column of whole numbers into floats as soon as one is missing.
    return str(int(value) if isinstance(value, float) and value.is_integer() else value)
