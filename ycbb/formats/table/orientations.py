"""The ways in which pandas writes a table as JSON, other than as records."""

import re
from typing import Any

import msgspec

from ycbb.formats.parsing.headers import column_key
from ycbb.formats.parsing.json_documents import REJECTED, converted, parse_json
from ycbb.formats.parsing.source import Source
from ycbb.formats.table.columns import is_header

_START = re.compile(
    rb'\{\s*"(schema"\s*:\s*\{\s*"fields"|[0-9]+"\s*:\s*\{|[^"]*"\s*:\s*(\{\s*"[0-9]+"|\[\s*[^\s{]))'
)
_Parts = dict[str, msgspec.Raw]


class _Split(msgspec.Struct):
    columns: list[str]
    data: list[list[Any]]


class _Table(msgspec.Struct):
    data: list[dict[str, Any]]


def orientation_of(source: Source) -> str | None:
    """Return pandas' name for the file's layout, if it is a box table in one of those."""
    if not _START.match(source.head):
        return None
    try:
        parts = msgspec.json.decode(source.data, type=_Parts)
        if {"schema", "data"} <= parts.keys():
            return "table"
        if {"columns", "data"} <= parts.keys():
            return "split"
        if all(map(str.isdigit, parts)):
            first = msgspec.json.decode(next(iter(parts.values())), type=_Parts)
            return "index" if is_header(set(map(column_key, first))) else None
    except REJECTED:
        return None
    kinds = {bytes(memoryview(part)[:1]) for part in parts.values()}
    if len(kinds) == 1 and is_header(set(map(column_key, parts))):
        return "columns" if kinds == {b"{"} else "list"
    return None


def rows_in(source: Source) -> list[dict[str, Any]]:
    """Read the rows with each cell as written, since `read_json` would turn the id 007 into 7."""
    content = parse_json(source)
    orientation = orientation_of(source)
    if orientation == "table":
        return converted(source, content, _Table).data
    if orientation == "index":
        return list(converted(source, content, dict[str, dict[str, Any]]).values())
    if orientation == "columns":
        index = dict.fromkeys(key for cells in content.values() for key in cells)
        return [{name: cells.get(key) for name, cells in content.items()} for key in index]
    split = converted(source, content, _Split) if orientation == "split" else None
    names = split.columns if split else list(content)
    rows = split.data if split else zip(*content.values(), strict=True)
    try:
        return [dict(zip(names, row, strict=True)) for row in rows]
    except ValueError:
        raise source.error("its columns differ in length", remedy="Write it again.") from None
