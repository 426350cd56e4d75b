"""Find a CSV's header row and separator."""

import csv
import re
from collections.abc import Callable
from dataclasses import dataclass
from itertools import islice

from ycbb.formats.parsing.source import Source

_LINE = re.compile(r"([^\r\n]*)(\r\n|\r|\n|\Z)")
_ROW_OF_NUMBERS = re.compile(r"(?:-?[0-9.]+[ ,;\t]+){6}")
_MOST_TITLE_LINES = 50


@dataclass(frozen=True)
class Header:
    cells: list[str]
    separator: str
    line: int
    end: int
    """The offset of the first byte after the header."""


def column_key(heading: str) -> str:
    """Headings that differ in case, spaces or punctuation mean the same column."""
    return re.sub(r"[\s_\-.\ufeff]+", "", str(heading)).casefold()


def find_header(source: Source, accepts: Callable[[set[str]], bool]) -> Header | None:
    """The first of the opening lines whose column keys are accepted, under any separator."""
    for number, line in enumerate(islice(_LINE.finditer(source.opening), _MOST_TITLE_LINES), 1):
        text = line[1].replace("\0", "")
        if _ROW_OF_NUMBERS.match(text):
            break
        for separator in ",;\t|":
            cells = next(csv.reader([text], delimiter=separator, skipinitialspace=True))
            if accepts({column_key(cell) for cell in cells}):
                return Header(cells, separator, number, len(source.opening[: line.end()].encode()))
    return None
