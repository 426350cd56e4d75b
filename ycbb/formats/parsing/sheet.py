"""Read a CSV as people save it: any common separator, a title above the header, decimal commas."""

import csv
import io
import re
import warnings
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field, replace
from itertools import islice
from typing import Any

import numpy as np
import pandas as pd

from ycbb.core.arrays import Bools, Floats, Ints, Objects, objects, present
from ycbb.core.errors import InputError, quoted
from ycbb.core.limits import MAX_FRAME
from ycbb.core.storage.files import decode
from ycbb.core.storage.spreadsheet_text import unguarded
from ycbb.formats.parsing.footers import before_closing_fence, without_footer
from ycbb.formats.parsing.headers import Header, column_key
from ycbb.formats.parsing.source import Source, number_or_nan

_NOT_A_NUMBER = ("", "nan", "NaN", "NAN", "NA", "N/A", "n/a", "null", "NULL", "None")
_THOUSANDS = re.compile(r"-?[1-9][.,][0-9]{3}")
_APART = {
    "video": "Correct one, or give the two videos different ids.",
    "segment": "Correct one, or set them apart in a segment column.",
    "answer": "Correct one, or number a worker's attempts in an answer column.",
}


@dataclass
class Sheet:
    """Columns by their heading as written. Asking for an absent column gives blanks."""

    source: Source
    frame: Any
    place_of: Callable[[int], str]
    """From the frame's index."""
    separator: str = ","
    aliases: Mapping[str, str] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self.headings: dict[str, str] = {}
        self._coded: dict[str, tuple[Ints, Objects]] = {}
        for heading in self.frame.columns:
            key = column_key(heading)
            if self.headings.setdefault(self.aliases.get(key, key), heading) != heading:
                cause = f"two columns have the meaning of {quoted(heading)}"
                raise self.source.error(cause, "the header", "Remove or rename one.")

    def __len__(self) -> int:
        return len(self.frame)

    def __contains__(self, name: str) -> bool:
        return column_key(name) in self.headings

    def _column(self, name: str) -> Any:
        return self.frame[self.headings[column_key(name)]]

    def cells(self, name: str) -> list[Any]:
        """Return a column's cells as they were read."""
        return list(self._column(name).tolist())

    def is_numeric(self, name: str) -> bool:
        """Whether a column was read as numbers, and not as text."""
        return name in self and self._column(name).dtype.kind in "if"

    def place(self, row: int) -> str:
        return self.place_of(self.frame.index[row])

    def other_headings(self, known: Collection[str]) -> list[str]:
        keys = {column_key(name) for name in known}
        return [heading for key, heading in self.headings.items() if key not in keys]

    def changed(self, rows: Ints | None = None, **columns: Any) -> "Sheet":
        """Some of the rows, each as often as it is listed, with columns set, or dropped by None."""
        replaced = [self.headings[column_key(name)] for name in columns if name in self]
        frame = self.frame.drop(columns=replaced)
        added = {name: cells for name, cells in columns.items() if cells is not None}
        frame = (frame if rows is None else frame.iloc[rows]).assign(**added)
        return replace(self, frame=frame)

    def video_ids(self) -> Objects:
        codes, ids = self.codes("video")
        unnamed = ~present(ids) | (ids == "#NAME?")
        expected = "video must be an id (a spreadsheet turns one that starts with - into #NAME?)"
        self.source.refuse(unnamed[codes], ids[codes], expected, self.place)
        return np.asarray(ids[codes])

    def agreed(self, name: str, group: Ints, first: Ints, noun: str, values: Any = None) -> Any:
        """The one value of each group of rows, which are one `noun`. A blank contradicts nothing.

        `first` is each group's first row. The column is text, unless its numbers are given.
        """
        if name not in self:
            return np.full(len(first), None if values is None else np.nan)
        codes, texts = self.codes(name) if values is None else (values, None)
        if (codes == codes[first][group]).all():
            return codes[first] if texts is None else texts[codes[first]]
        rows = np.flatnonzero(~np.isnan(codes) if texts is None else present(texts)[codes])
        speaker = np.array(first)
        speaker[group[rows[::-1]]] = rows[::-1]
        values = codes if texts is None else texts[codes]
        if len(odd := rows[codes[rows] != codes[speaker[group[rows]]]]):
            here = odd[0]
            there = speaker[group[odd[0]]]
            shown = [f"{v:g}" if texts is None else quoted(v) for v in values[[here, there]]]
            cause = f"{name} is {shown[0]} here and {shown[1]} on {self.place(there)}"
            raise self.source.error(
                f"{cause}, which is the same {noun}", self.place(here), _APART[noun]
            )
        return values[speaker]

    def codes(self, name: str) -> tuple[Ints, Objects]:
        """A code for each row, and the text of each code; blank is None."""
        if name not in self:
            return np.broadcast_to(0, len(self)), objects([None])
        if name not in self._coded:
            codes, distinct = pd.factorize(self._column(name))
            texts = [unguarded(str(text)) or None for text in distinct.tolist()]
            merged, kept = pd.factorize(objects([*texts, None]))
            merged[merged < 0] = len(kept)
            self._coded[name] = merged[codes], objects([*kept, None])
        return self._coded[name]

    def text(self, name: str) -> Objects:
        if name in self and (column := self._column(name)).dtype == object:
            written = column.tolist()  # Mostly distinct, so coding them would only cost time.
            if set(map(type, written)) != {str}:
                written = [cell if type(cell) is str else "" for cell in written]
            tidy = unguarded if "'" in "".join(written) else str.strip
            texts = list(map(tidy, written))
            return objects(texts if all(texts) else [text or None for text in texts])
        codes, distinct = self.codes(name)
        return np.asarray(distinct[codes])

    def numbers(self, name: str) -> Floats:
        """Blank is NaN."""
        if name not in self:
            return np.broadcast_to(np.nan, len(self))
        column = self._column(name)
        if column.dtype.kind in "if":
            return np.asarray(column, float)
        codes, texts = self.codes(name)
        written = [text or "" for text in texts]
        if self.separator != ",":
            self._refuse_thousands(name, written, codes)
        values = np.array([number_or_nan(text.replace(",", ".")) for text in written])
        bad = np.isnan(values) & ~np.isin(written, _NOT_A_NUMBER)
        if self.separator == ",":
            bad |= np.array(["," in text and bool(_THOUSANDS.fullmatch(text)) for text in written])
        self.source.refuse(bad[codes], texts[codes], f"{name} must be a number", self.place)
        return np.asarray(values[codes])

    def _refuse_thousands(self, name: str, written: list[str], codes: Ints) -> None:
        """1.024 and 1,024 may be thousands, unless another value shows what the mark means."""
        for mark in ",.":
            marked = [code for code, text in enumerate(written) if mark in text]
            if marked and all(_THOUSANDS.fullmatch(written[code]) for code in marked):
                raise self.source.error(
                    f"{name} is {written[marked[0]]}, which could be a decimal or thousands",
                    self.place(int(np.argmax(codes == marked[0]))),
                    "Save the numbers without thousands separators, or with more decimals.",
                )

    def whole(
        self,
        name: str,
        default: int,
        high: int = MAX_FRAME,
        needed: Bools | bool = False,
        low: int = 0,
    ) -> Ints:
        """`default` stands in for blanks, except in `needed` rows of a column that is in use."""
        if name not in self:
            return np.broadcast_to(default, len(self))
        if (column := self._column(name)).dtype.kind == "i":
            return self.source.whole(column.to_numpy(), name, self.place, low, high)
        values = self.numbers(name)
        blank = np.isnan(values)
        excused = blank if blank.all() else blank & ~np.asarray(needed)
        checked = self.source.whole(
            np.where(excused, max(low, 0), values), name, self.place, low, high
        )
        return np.where(excused, default, checked)

    def flags(self, name: str) -> Bools:
        if name not in self:
            return np.broadcast_to(False, len(self))
        codes, texts = self.codes(name)
        used = np.bincount(codes, minlength=len(texts)) > 0
        values = np.where(used, texts, "").tolist()
        first_row = lambda code: self.place(int(np.argmax(codes == code)))  # noqa: E731
        return np.asarray(self.source.flags(values, name, first_row)[codes])


def read_sheet(
    source: Source,
    header: Header,
    numeric: Collection[str] = (),
    aliases: Mapping[str, str] | None = None,
) -> Sheet:
    """Blank rows, repeated headers and a footer are dropped. Columns not `numeric` stay text."""
    aliases = aliases or {}
    names = [cell.strip() or f"column {k + 1}" for k, cell in enumerate(header.cells)]
    if len(set(names)) < len(names):
        twice = next(name for name in names if names.count(name) > 1)
        raise source.error(f"two columns are headed {quoted(twice)}", f"line {header.line}")
    keys = {name: aliases.get(column_key(name), column_key(name)) for name in names}
    # With semicolons even "1.024" is in doubt, so pandas must not settle it.
    numbers = [name for name in names if keys[name] in numeric and header.separator != ";"]
    if (nul := source.data.find(b"\0")) >= 0:
        line = source.data.count(b"\n", 0, nul) + 1
        raise source.error("the file holds a NUL byte", f"line {line}", "Save it again as CSV.")

    def place_of(record: int) -> str:
        """Cells may hold line breaks, so only a second reading knows a record's line."""
        text = decode(source.data[header.end :], source.file)
        if '"' not in text:
            return f"line {header.line + record + 1}"
        csv.field_size_limit(2**31 - 1)
        reader = csv.reader(io.StringIO(text, newline=""), delimiter=header.separator)
        sum(1 for _ in islice(reader, record))
        return f"line {header.line + reader.line_num + 1}"

    stream = io.BytesIO(before_closing_fence(source.data, header.end))
    stream.seek(header.end)
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("error", pd.errors.ParserWarning)
            warnings.simplefilter("ignore", pd.errors.DtypeWarning)
            frame = pd.read_csv(
                stream,
                sep=header.separator,
                names=names,
                index_col=False,
                # Not "category": since pandas 3.1 that turns the id 007 into 7.
                dtype={name: object for name in names if name not in numbers},
                na_filter=bool(numbers),
                keep_default_na=False,
                na_values=dict.fromkeys(numbers, _NOT_A_NUMBER),
                skip_blank_lines=False,
                skipinitialspace=f"{header.separator} ".encode() in source.data[:100_000]
                or header.separator == " ",
            )
    except UnicodeDecodeError:
        decode(source.data, source.file)
        raise
    except (pd.errors.ParserError, pd.errors.ParserWarning) as error:
        raise _explained(error, source, header, place_of) from None
    frame = without_footer(_without_filler(frame), source, place_of)
    return Sheet(source, frame, place_of, header.separator, aliases)


def _explained(
    error: Exception, source: Source, header: Header, place_of: Callable[[int], str]
) -> InputError:
    """Word an error of pandas' parser, which counts lines from 1 and rows from 0."""
    found = re.search(r"(line|row) (\d+)", str(error))
    place = place_of(int(found[2]) - (found[1] == "line") if found else 0)
    if "EOF inside" in str(error):
        return source.error("a quote is never closed", place, "The file may be cut short.")
    remedy = f"Quote any cell that holds {header.separator!r}."
    return source.error("the row has more cells than the header", place, remedy)


def _without_filler(frame: Any) -> Any:
    if any(dtype.kind == "i" for dtype in frame.dtypes):
        return frame  # Filler would have left no column of whole numbers.
    filler = frame
    for name in frame.columns:
        column = filler[name]
        texts = [
            v
            for v in column.unique()
            if isinstance(v, str) and v.strip(" \t\xa0\ufeff") in ("", name)
        ]
        filler = filler[column.isna() | column.isin(texts)]
    return frame.drop(filler.index) if len(filler) else frame
