"""Parsing JSON, with errors that give the line."""

from collections.abc import Iterable, Mapping
from typing import Any, TypeVar

import msgspec

from ycbb.core.errors import quoted
from ycbb.core.files import decode
from ycbb.core.limits import MAX_NESTING
from ycbb.formats.parsing.source import Source

Shape = TypeVar("Shape")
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
        raise source.error(f"invalid JSON ({cause})", place, "Correct the syntax.") from None


def parse_json_lines(source: Source) -> dict[int, Any]:
    """The value on each line that has one, by line number."""
    values = {}
    for number, line in enumerate(source.data.split(b"\n"), start=1):
        if line.strip():
            try:
                values[number] = msgspec.json.decode(line)
            except REJECTED:
                values[number] = parse_json(Source(source.file, b"\n" * (number - 1) + line))
    return values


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
        value = parse_json(source)
    try:
        return msgspec.convert(value, shape, str_keys=True)
    except msgspec.ValidationError as error:
        cause, _, place = str(error).partition(" - at ")
        raise source.error(cause, place.replace("`", ""), "Correct the value.") from None
