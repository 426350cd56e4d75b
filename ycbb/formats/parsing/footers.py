"""Leave out what people put under a table: a total, a note, or the end of a Markdown fence."""

import re
from collections.abc import Callable
from typing import Any

import numpy as np

from ycbb.core.errors import quoted
from ycbb.core.progress import announce
from ycbb.formats.parsing.source import Source, number_or_nan

_SUMMARY = re.compile(r"((grand |sub-?)?totals?|sum|count|average|mean) ?:?", re.IGNORECASE)
_FENCE = re.compile(rb"^[ \t]*(```|~~~)", re.MULTILINE)
_MOST_ROWS = 10
_ROWS_COMPARED = 1000


def before_closing_fence(data: bytes, start: int) -> bytes:
    """The file up to the end of the fenced block that its table, which begins at `start`, is in."""
    if not _FENCE.search(data, 0, start):
        return data
    closing = _FENCE.search(data, start)
    return data[: closing.start()] if closing else data


def without_footer(frame: Any, source: Source, place_of: Callable[[int], str]) -> Any:
    for _ in range(_MOST_ROWS):
        if len(frame) < 2 or not _ends_in_footer(frame, source, place_of):
            break
        announce(
            f"{source.file}: {place_of(frame.index[-1])} is a total or a note, and is left out"
        )
        frame = frame.iloc[:-1]
    return frame


def _ends_in_footer(frame: Any, source: Source, place_of: Callable[[int], str]) -> bool:
    cells = {name: str(cell).strip() for name, cell in frame.iloc[-1].dropna().items()}
    cells = {name: cell for name, cell in cells.items() if cell}
    (column, first), *others = cells.items() or [("", "")]
    are_numbers = all(not np.isnan(number_or_nan(cell.replace(",", "."))) for _, cell in others)
    is_total = bool(_SUMMARY.fullmatch(first)) and are_numbers
    is_note = not others and (" " in first or first.startswith(("```", "#")))
    if not (is_total or is_note):
        return False
    above = frame.iloc[:-1]
    if (above[column] == first).any():
        return False
    rows = above.iloc[:_ROWS_COMPARED]
    counts = (rows.notna() & (rows != "")).sum(axis=1)
    if not is_total:
        # Where the ids have spaces too, this row may name a video that has no boxes.
        ids = rows[column][counts > 1]
        return len(ids) > 0 and not any(" " in str(each).strip() for each in ids)
    if len(cells) < counts[counts > 1].median():
        return True
    raise source.error(
        f"the last row starts with {quoted(first)}, and could be a total or data",
        place_of(frame.index[-1]),
        "Delete it if it is a total. If it is data, move it above another row.",
    )
