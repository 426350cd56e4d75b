"""Parquet files, which need the `tables` extra."""

import io
import json
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from ycbb.core.limits import MAX_SLOTS
from ycbb.formats.parsing.source import Source


def parquet_headings(source: Source) -> list[str]:
    with _opened(source) as file:
        return list(file.schema_arrow.names)


def parse_parquet(source: Source) -> Any:
    """Read the file as a DataFrame."""
    with _opened(source) as file:
        if file.metadata.num_rows > MAX_SLOTS:
            raise source.error(f"it has more than the limit of {MAX_SLOTS:,} rows")
        return file.read().to_pandas()


@contextmanager
def _opened(source: Source) -> Iterator[Any]:
    import pyarrow.parquet

    try:
        yield pyarrow.parquet.ParquetFile(io.BytesIO(source.data))
    except (
        pyarrow.ArrowException,
        OSError,
        LookupError,
        UnicodeError,
        json.JSONDecodeError,
    ) as error:
        cause = f"the Parquet file is cut short or damaged ({error})"
        raise source.error(cause, remedy="Write or download it again.") from None
