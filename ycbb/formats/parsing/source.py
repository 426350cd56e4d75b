"""An input file in memory, and the checks that every reader makes of its values."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
from msgspec import Struct

from ycbb.core.arrays import Bools, Floats, Ints, present
from ycbb.core.dataset import Dataset, assemble
from ycbb.core.errors import ContentError, listed, quoted
from ycbb.core.grouping import group_rows
from ycbb.core.limits import MAX_FRAME, MAX_SIDE_PX
from ycbb.core.messages import Words
from ycbb.core.names import as_text, parse_clip_name, unpacked_name
from ycbb.core.origin import Detail, Origin
from ycbb.core.storage.files import decode
from ycbb.core.tables import Answers, Boxes, Segments, Tracks, Videos
from ycbb.core.vocabulary import Vocabulary, load_vocabulary
from ycbb.core.warnings import on_file

Place = Callable[[int], str]
"""Describes where the value at an index came from."""

# Open Images writes -1 for a flag that nobody set.
_FLAGS = dict.fromkeys(
    ("0", "0.0", "0,0", "false", "no", "n", "", "none", "-1"), False
) | dict.fromkeys(("1", "1.0", "1,0", "true", "yes", "y"), True)
_HEAD_BYTES = 65_536
_SYNTAXES = {
    "matlab": rb"MATLAB ",
    "compressed": rb"\x1f\x8b|BZh[1-9]1AY|\xfd7zXZ",
    "parquet": rb"PAR1",
    "workbook": rb"\xd0\xcf\x11\xe0|PK\x03\x04(?s:.){26}mimetypeapplication/vnd.oasis",
    "zip": rb"PK\x03\x04",
    "pickle": rb"\x80[\x02-\x05]|\([ld]p\d+\r?\n|[]}]q|ccopy_reg|c[\w.]+\n\w+\n(\(|p\d|q\0)",
    "json": rb'\{|\[\s*([]["{0-9]|\Z)',
    "xml": rb"<",
    "sql": rb"(?i)(?:[^\n]*+\n)*?(CREATE TABLE|INSERT INTO|-- (MySQL|MariaDB) dump)",
}


class StatedName(Detail, frozen=True):
    """What a file of one clip calls that clip."""

    name: str


class Hints(Struct, frozen=True):
    """What the user said that a file may not."""

    reference: Dataset | None = None
    captions: Dataset | None = None
    vocabulary: Vocabulary = msgspec.field(default_factory=load_vocabulary)
    answer_column: str | None = None
    input_column: str | None = None
    top_score: bool = False
    """Whether, of several scored rows for one object and frame, the best is meant."""
    wants_one_box: bool = False
    """Whether the file is read for a score or a submission, where each object has one box."""
    told_order: str | None = None
    """That of the coordinates, where the user has named them. It overrules a reply's family."""
    are_corrections: bool = False
    """Whether these are verifiers' files, where each row may have its own time."""
    with_times: Callable[[Dataset], Dataset] = lambda reference: reference
    """Adds the segments' times to the reference, which is slow and seldom needed."""

    def timed_reference(self) -> Dataset | None:
        return None if self.reference is None else self.with_times(self.reference)


@dataclass(frozen=True)
class Source:
    file: str
    data: bytes = field(repr=False)
    hints: Hints = field(default_factory=Hints)
    beside: Callable[[str], bytes | None] = field(default=lambda _: None, repr=False)
    """The bytes of another file, by its path from this one's folder."""

    @property
    def stem(self) -> str:
        return as_text(unpacked_name(Path(self.file)).stem)

    @cached_property
    def head(self) -> bytes:
        """Enough of the start to recognise a format by."""
        return self.data[:_HEAD_BYTES].lstrip()

    @property
    def is_long(self) -> bool:
        return len(self.data) > _HEAD_BYTES

    @cached_property
    def opening(self) -> str:
        """The first lines, whole."""
        end = re.compile(rb"[\r\n]").search(self.data, _HEAD_BYTES)
        return decode(self.data[: end.end() if end else None], self.file)

    @cached_property
    def syntax(self) -> str:
        """A key of `_SYNTAXES`, or folder, or else text."""
        if not self.data and Path(self.file).is_dir():
            return "folder"
        if self.data.startswith(b"PK") and b"xl/workbook." in self.data[-_HEAD_BYTES:]:
            return "workbook"
        return next((k for k, start in _SYNTAXES.items() if re.match(start, self.head)), "text")

    def neighbour(self, name: str) -> "Source | None":
        """A file that a benchmark keeps beside its annotations."""
        data = self.beside(name)
        return None if data is None else Source(str(Path(self.file).with_name(name)), data)

    def needed_neighbour(self, name: str) -> "Source":
        if found := self.neighbour(name):
            return found
        raise self.error(f"it cannot be read without {name}", remedy="Put that file beside it.")

    def error(
        self, cause: Words, place: str | None = None, remedy: Words | None = None
    ) -> ContentError:
        return ContentError(cause, file=self.file, place=place, remedy=remedy)

    def refuse(
        self,
        bad: Bools,
        values: Any,
        expected: str,
        place: Place,
        remedy: Words = "Correct the value.",
    ) -> None:
        """Raise for the first marked value, and carry the others for `ycbb check`."""
        if not bad.any():
            return
        faults = []
        for row in np.flatnonzero(bad)[:1000].tolist():
            value = values[row].item() if isinstance(values[row], np.generic) else values[row]
            value = int(value) if isinstance(value, float) and value.is_integer() else value
            found = "nothing" if repr(value) in ("None", "''", "nan") else quoted(value)
            faults.append((place(row), f"{expected}, but found {found}"))
        raise ContentError.listing(faults, self.file, remedy)

    def refuse_repeats(
        self,
        track: Ints,
        frame: Ints,
        place: Place,
        remedy: Words,
        rule: str = "an object must not repeat a frame",
    ) -> None:
        """`assemble` would refuse them too, but it does not know their lines."""
        if (
            (track[1:] > track[:-1]) | ((track[1:] == track[:-1]) & (frame[1:] > frame[:-1]))
        ).all():
            return
        group, first = group_rows(track, frame)
        repeats = np.flatnonzero(first[group] != np.arange(len(frame)))
        faults = [
            (place(row), f"{rule}, but found {frame[row]} here and on {place(first[group[row]])}")
            for row in repeats[:100].tolist()
        ]
        if faults:
            raise ContentError.listing(faults, self.file, remedy)

    def numbers(self, values: Sequence[Any], name: str, place: Place) -> Floats:
        """Finite numbers, from numbers or their text."""
        try:
            parsed = np.fromiter(map(float, values), float, len(values))
        except (TypeError, ValueError, OverflowError):
            parsed = np.array([number_or_nan(value) for value in values], float)
        self.refuse(~np.isfinite(parsed), values, f"{name} must be a number", place)
        return parsed

    def whole(
        self, values: Floats, name: str, place: Place, low: int = 0, high: int = MAX_FRAME
    ) -> Ints:
        if (
            values.dtype.kind == "i"
            and low <= values.min(initial=low)
            and values.max(initial=high) <= high
        ):
            return values
        fits = (values >= low) & (values <= high) & (values == np.floor(values))
        self.refuse(~fits, values, f"{name} must be a whole number from {low} to {high:,}", place)
        return values.astype(np.int64)

    def frames(self, values: Sequence[Any], place: Place) -> Ints:
        return self.whole(self.numbers(values, "frame", place), "frame", place)

    def flags(self, values: Sequence[Any], name: str, place: Place) -> Bools:
        meaning = {value: _FLAGS.get(str(value).strip().lower(), 2) for value in set(values)}
        parsed = np.fromiter(map(meaning.__getitem__, values), np.int8, len(values))
        self.refuse(parsed == 2, values, f"{name} must be 0 or 1", place)
        return np.asarray(parsed == 1)

    def size(self, width: Any, height: Any, place: str) -> dict[str, float]:
        """A frame size as columns of Videos; absent or zero is unknown."""
        if width is None or height is None:
            return {}
        sides = self.numbers([width, height], "the frame size", lambda _: place)
        self.whole(sides, "the frame size", lambda _: place, high=MAX_SIDE_PX)
        return {"width": sides[0], "height": sides[1]} if sides.all() else {}

    def accounted_for(
        self, dataset: Dataset, unread: Sequence[str], is_stored: bool = False
    ) -> Dataset:
        """Content that was not understood is named, and never passes for an empty dataset."""
        segments = dataset.segments
        has_captions = present(segments.sentence).any() or present(segments.start_s).any()
        is_empty = not (len(dataset.tracks) or has_captions)
        if unread and is_empty and not is_stored:
            cause = f"nothing was read, since ycbb does not understand {listed(unread)}"
            raise self.error(cause, remedy="docs/formats.md has the layouts that it reads.")
        if unread:
            return dataset.with_warnings(
                on_file(
                    self.file,
                    "unread",
                    f"no objects were read from {listed(unread)}.",
                    bears_on_result=True,
                )
            )
        if is_empty and len(dataset.answers) != 1:
            return dataset.with_warnings(
                on_file(self.file, "empty", "it holds no objects, sentences or times.")
            )
        return dataset

    def clip(
        self,
        tracks: Tracks,
        boxes: Boxes,
        *,
        name: str | None = None,
        frames: int = 0,
        video: dict[str, Any] | None = None,
        answer: dict[str, Any] | None = None,
        marks_outside: bool = True,
    ) -> Dataset:
        """One answer to one segment. `name` is what the file calls it, if anything."""
        video_id, number = parse_clip_name(name or self.stem)
        return assemble(
            Videos.from_rows([{"id": video_id, **(video or {})}]),
            Segments.of(video=[0], number=number, frames=frames),
            Answers.from_rows([{"segment": 0, **(answer or {})}]),
            tracks,
            boxes,
            origin=Origin(
                self.file,
                named_by_file=True,
                marks_outside=marks_outside,
                details=(StatedName(name),) if name else (),
            ),
        )


def number_or_nan(value: Any) -> float:
    try:
        return float(value)
    except (TypeError, ValueError, OverflowError):
        return np.nan
