"""Take a file out of what it was saved in: compression, or a spreadsheet's workbook."""

import bz2
import codecs
import csv
import gzip
import io
import lzma
import zlib
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from ycbb.core.errors import listed, quoted
from ycbb.core.limits import MAX_UNZIPPED_BYTES
from ycbb.formats.parsing.archives import read_zip
from ycbb.formats.parsing.source import Source

_OPENERS: dict[bytes, Any] = {b"\x1f": gzip.open, b"B": bz2.open, b"\xfd": lzma.open}
_MOST_ENTRIES = 10_000


def decompressed(source: Source) -> Source:
    try:
        with _OPENERS[source.data[:1]](io.BytesIO(source.data)) as stream:
            data = stream.read(MAX_UNZIPPED_BYTES + 1)
    except (OSError, EOFError, zlib.error, lzma.LZMAError) as error:
        cause = f"the compressed file is cut short or damaged ({error})"
        raise source.error(cause, remedy="Write or download it again.") from None
    if len(data) > MAX_UNZIPPED_BYTES:
        cause = f"it unpacks to more than the limit of {MAX_UNZIPPED_BYTES // 2**20} MiB"
        raise source.error(cause, remedy="Unpack it first.")
    return replace(source, data=data.removeprefix(codecs.BOM_UTF8))


def sheet_as_csv(source: Source, is_known: Callable[[Source], object]) -> Source:
    """Return the one sheet that ycbb can read, with each row on the line of its number."""
    from python_calamine import CalamineError, CalamineWorkbook

    if source.data.startswith(b"PK"):
        read_zip(source, lambda _: False, _MOST_ENTRIES)  # This refuses one past the limits.
    tells_merges = b"opendocument" not in source.data[:100]
    try:
        workbook = CalamineWorkbook.from_filelike(io.BytesIO(source.data))
        texts = {
            name: _as_csv(workbook.get_sheet_by_name(name, load_merged_cells=tells_merges))
            for name in workbook.sheet_names
        }
    except (CalamineError, ValueError, OverflowError) as error:
        cause = f"the workbook cannot be read ({error})"
        raise source.error(cause, remedy="Save the sheet as CSV.") from None
    sheets = {name: replace(source, data=text.encode()) for name, text in texts.items() if text}
    known = [name for name, sheet in sheets.items() if is_known(sheet)]
    if len(known) > 1:
        cause = f"several sheets hold tables: {listed(map(quoted, known))}"
        raise source.error(cause, remedy="Save the one that you mean by itself.")
    return sheets[known[0]] if known else next(iter(sheets.values()), replace(source, data=b""))


def _as_csv(sheet: Any) -> str:
    """Write a sheet as CSV, repeating a merged cell's value in each of its rows."""
    rows = sheet.to_python(skip_empty_area=False)
    for (top, left), (bottom, _) in sheet.merged_cell_ranges or ():
        for row in rows[top + 1 : bottom + 1]:
            row[left : left + 1] = rows[top][left : left + 1]
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(map(_plain, row) for row in rows)
    return text.getvalue()


def _plain(cell: object) -> object:
    return int(cell) if isinstance(cell, float) and cell.is_integer() else cell
