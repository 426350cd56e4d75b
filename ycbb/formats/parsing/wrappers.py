"""Take a file out of what it was saved in: compression, or a spreadsheet's workbook."""

import bz2
import codecs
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
    import pandas as pd
    from python_calamine import CalamineError

    if source.data.startswith(b"PK"):
        read_zip(source, lambda _: False, _MOST_ENTRIES)  # This refuses one past the limits.
    try:
        frames = pd.read_excel(
            io.BytesIO(source.data),
            None,
            header=None,
            dtype=object,
            engine="calamine",
            na_filter=False,
        )
    except (CalamineError, ValueError, OverflowError) as error:
        cause = f"the workbook cannot be read ({error})"
        raise source.error(cause, remedy="Save the sheet as CSV.") from None
    sheets = {
        name: replace(source, data=frame.to_csv(index=False, header=False).encode())
        for name, frame in frames.items()
        if not frame.empty
    }
    known = [name for name, sheet in sheets.items() if is_known(sheet)]
    if len(known) > 1:
        cause = f"several sheets hold tables: {listed(map(quoted, known))}"
        raise source.error(cause, remedy="Save the one that you mean by itself.")
    return sheets[known[0]] if known else next(iter(sheets.values()), replace(source, data=b""))
