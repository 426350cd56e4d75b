"""The box table, ycbb's flat form, as CSV, JSON or Parquet."""

import json
import re

from ycbb.core.storage.files import decode
from ycbb.formats.format import Format, Writer, deferred
from ycbb.formats.parsing.headers import column_key, find_header
from ycbb.formats.parsing.other_kinds import known_by_sight
from ycbb.formats.parsing.source import Source
from ycbb.formats.table.columns import is_header
from ycbb.formats.table.orientations import orientation_of
from ycbb.formats.table.records import NESTING_KEYS, PLURALS

_HOLDS = (
    "labels names fractions outside occluded generated scores attributes polygons extras workers "
    "times shown size fps captions empty"
)


def _is_csv(source: Source) -> bool:
    """Ten columns and no video may be a headerless format to which someone added headings."""
    header = find_header(source, is_header)
    start = source.data[: header.end + 200].lower() if header else b""
    return header is not None and (len(header.cells) != 10 or b"video" in start or b"hit" in start)


def _is_json(source: Source) -> bool:
    first_object = source.head[: source.head.find(b"}") + 1]
    keys = re.findall(r'"([^"]*)"\s*:', decode(first_object, source.file))
    return first_object.count(b"{") <= 2 and "image_id" not in keys and is_header(_singular(keys))


def _singular(keys: list[str]) -> set[str]:
    return {column_key(PLURALS.get(key, key)) for key in keys}


def _has_rows(source: Source) -> bool:
    """A row's keys may stand after a nested value, or only in later rows."""
    keys = re.findall(r'"([^"]*)"\s*:', decode(source.head, source.file, has_blobs=True))
    is_other = {"images", "image_id"} & set(keys) or known_by_sight(source)
    # In a mapping from each image's name to its record, no row has any of those keys.
    is_keyed = re.match(rb'\{\s*"[^"<]*"\s*:\s*\{', source.head) and not _has_own_key(source)
    return not (is_other or is_keyed) and is_header(_singular(keys))


def _has_own_key(source: Source) -> bool:
    """Whether the first record's own keys, and not just those nested in it, are a row's."""
    try:
        record = json.JSONDecoder().raw_decode(decode(source.data, source.file).lstrip())[0]
    except (ValueError, RecursionError):
        return True  # The reader names the fault.
    return is_header(_singular(list(record))) or not NESTING_KEYS.isdisjoint(record)


FORMATS = (
    Format(
        "table",
        "text",
        deferred(__name__, "reader.read_csv"),
        recognises=_is_csv,
        resembles=lambda source: find_header(source, is_header),
        writer=Writer(
            "The box table",
            deferred(__name__, "writer.write"),
            _HOLDS,
            (".csv", ".jsonl", ".json", ".parquet"),
        ),
    ),
    Format("table-parquet", "parquet", deferred(__name__, "reader.read_parquet"), resembles=bool),
    Format("table-pandas", "json", deferred(__name__, "reader.read_oriented"), orientation_of),
    Format("table-json", "json", deferred(__name__, "reader.read_json"), _is_json, _has_rows),
)
