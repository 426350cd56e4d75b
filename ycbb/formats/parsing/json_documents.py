"""Parsing JSON, with errors that give the line."""

import json
import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from itertools import islice
from typing import Any, TypeVar

import msgspec

from ycbb.core.errors import InputError, quoted
from ycbb.core.limits import MAX_NESTING
from ycbb.core.storage.files import decode
from ycbb.formats.parsing.source import Source

Shape = TypeVar("Shape")
_VALUE_START = re.compile(r"[^\s\ufeff]")
_OUTLINE_DEPTH = 6
_PART_BYTES = 2**22
_Shallow: Any = dict[str, msgspec.Raw] | list[msgspec.Raw] | str | float
REJECTED = (msgspec.DecodeError, RecursionError, UnicodeDecodeError)
"""What msgspec raises for bytes that it will not take."""


def parse_json(source: Source) -> Any:
    """Any JSON, with `NaN` and `Infinity` as `json.dump` writes them."""
    from pydantic_core import from_json

    try:
        return from_json(source.data, allow_inf_nan=True)
    except ValueError as error:
        decode(source.data, source.file)
        cause, _, place = str(error).rpartition(" at ")
        if "recursion" in cause:
            raise source.error(f"nested deeper than the limit of {MAX_NESTING}", place) from None
        if "EOF" in cause:
            remedy = "The file is cut short: write or download it again."
            raise source.error("the JSON ends too early", place, remedy) from None
        if "trailing characters" in cause and len(values := parse_json_sequence(source)) > 1:
            cause = f"it holds {len(values):,} JSON values in a row, as JSON Lines does, not one"
            raise source.error(cause, place) from None
        raise source.error(f"invalid JSON ({cause})", place, "Correct the syntax.") from None


def parse_json_sequence(source: Source) -> list[Any]:
    """Values that follow each other, as appending to a file leaves them; none if that is not so."""
    text = decode(source.data, source.file)
    values = []
    end = 0
    try:
        while start := _VALUE_START.search(text, end):
            value, end = json.JSONDecoder().raw_decode(text, start.start())
            values.append(value)
    except (ValueError, RecursionError):
        return []
    return values


def parse_json_lines(source: Source) -> dict[int, Any]:
    """The value on each line that has one, by line number; or those of a list, by position."""
    if source.head.startswith(b"["):
        return dict(enumerate(parse_json(source), start=1))
    return {number: value for part in json_lines_in_parts(source) for number, value in part.items()}


def json_lines_in_parts(source: Source) -> Iterator[dict[int, Any]]:
    """Yield the values by line number, a few megabytes at a time."""
    data = source.data
    decode_line = msgspec.json.Decoder().decode
    start = 0
    number = 0
    while start < len(data):
        stop = data.find(b"\n", start + _PART_BYTES) + 1 or len(data)
        values = {}
        for line in data[start:stop].splitlines():
            number += 1
            try:
                values[number] = decode_line(line)
            except REJECTED:
                if line.strip():
                    values[number] = _odd_line(source, line, number)
        yield values
        start = stop


def _odd_line(source: Source, line: bytes, number: int) -> Any:
    """Read a line that has `NaN` in it, or say what is wrong with it."""
    with suppress(InputError):
        return parse_json(Source(source.file, line))
    if source.data.endswith(line) and b'"reply_format"' in source.data:
        remedy = "Run the same `ycbb ask` again, which mends the file and resumes."
        raise source.error("the last line is cut short", f"line {number}", remedy)
    return parse_json(Source(source.file, b"\n" * (number - 1) + line))


def outline_of(source: Source) -> bytes:
    """Outline a document's keys, with long values cut short. JSON Lines gives its first line."""
    first_line = source.data[
        : source.data.find(b"\n", len(source.data) - len(source.data.lstrip()))
    ]
    for text in (source.data, first_line):
        try:
            return msgspec.json.encode(_abridged(msgspec.Raw(text), _OUTLINE_DEPTH))
        except REJECTED:
            continue
    return b""


def _abridged(raw: msgspec.Raw, depth: int) -> Any:
    """Only the first entries of each level are decoded, so this costs about one scan of each."""
    if len(raw) < 100:
        return msgspec.json.decode(raw)
    value = msgspec.json.decode(raw, type=_Shallow)
    if isinstance(value, dict):
        kept = islice(value.items(), 30 if depth else 0)
        return {key: _abridged(each, depth - 1) for key, each in kept}
    if isinstance(value, list):
        return [_abridged(each, depth - 1) for each in value[: bool(depth)]]
    return value[:100] if isinstance(value, str) else value


def nested_keys(entries: Iterable[Mapping[str, Any]]) -> list[str]:
    """The keys whose values have enough structure to be annotations, in words."""
    keys = (
        key
        for entry in entries
        for key, value in entry.items()
        if value and isinstance(value, dict | list)
        if isinstance(value, dict) or not all(isinstance(item, str) for item in value)
    )
    return [f"the key {quoted(key)}" for key in dict.fromkeys(keys)]


def parse_json_as(source: Source, shape: type[Shape]) -> Shape:
    try:
        return msgspec.json.decode(source.data, type=shape)
    except REJECTED:
        return converted(source, parse_json(source), shape)


def converted(source: Source, value: Any, shape: type[Shape], within: str = "") -> Shape:
    try:
        return msgspec.convert(value, shape, str_keys=True, strict=False)
    except msgspec.ValidationError as error:
        cause, _, place = str(error).partition(" - at ")
        raise source.error(
            cause, f"{within} {place}".replace("`", "").strip(), "Correct the value."
        ) from None
