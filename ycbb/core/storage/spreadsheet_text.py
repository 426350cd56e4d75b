"""Write CSV in which users' text stays text when a spreadsheet opens it."""

import csv
import io
import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

_FORMULA = re.compile(r"'*(?:[=+\-@\s]|.*\s\Z)", re.DOTALL)
_NEEDS_QUOTES = re.compile('[",\\r\\n]')
_YOUTUBE_ID = re.compile(r"-[A-Za-z0-9_-]{10}(_[0-9]{2}\.txt)?")


def guarded(text: str) -> str:
    """A leading apostrophe keeps a cell from being a formula, or from losing its outer spaces."""
    return f"'{text}" if _FORMULA.match(text) else text


def unguarded(cell: str) -> str:
    return cell[1:] if cell[:1] == "'" and _FORMULA.match(cell, 1) else cell.strip()


def guarded_cell(heading: str, value: Any) -> Any:
    """Programs look videos up by id, and a YouTube id can call no function, so it stays bare."""
    if not isinstance(value, str):
        return int(value) if isinstance(value, bool) else value
    return (
        value if heading in ("video", "file") and _YOUTUBE_ID.fullmatch(value) else guarded(value)
    )


def as_cell(value: Any) -> str:
    """Spell a value as it stands between commas."""
    text = "" if value is None else str(value)
    return '"' + text.replace('"', '""') + '"' if _NEEDS_QUOTES.search(text) else text


def columns_to_csv(columns: Mapping[str, Iterable[Any]]) -> str:
    """The cells must be guarded already."""
    text = io.StringIO()
    writer = csv.writer(text)
    writer.writerow(map(guarded, columns))
    writer.writerows(zip(*columns.values(), strict=True))
    return text.getvalue()


def rows_to_csv(rows: Sequence[Mapping[str, Any]], headings: Sequence[str] = ()) -> str:
    headings = headings or list(dict.fromkeys(name for row in rows for name in row))
    return columns_to_csv({h: [guarded_cell(h, row.get(h)) for row in rows] for h in headings})


def cells_of(text: str) -> list[list[str]]:
    """The rows of a CSV that was written here, with each cell as it stands."""
    csv.field_size_limit(2**31 - 1)
    return [row for row in csv.reader(io.StringIO(text, newline="")) if row]
