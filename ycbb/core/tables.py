"""The five immutable tables of a Dataset. Unknown is NaN for a float, and None for text."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, fields
from functools import cache, cached_property, lru_cache
from itertools import repeat
from typing import Any, Self

import numpy as np

from ycbb.core.arrays import Bools, Floats, Ints, Objects, objects

WHOLE_SEGMENT = -1
SHOWN_BY_DEFAULT = {"start_frame": 0, "stop_frame": WHOLE_SEGMENT, "frame_step": 1}
UNLISTED = -1
GOLD = "gold"
APPROVED = "approved"
REJECTED = "rejected"
"""Values of `Answers.status` that have an effect."""
PREDICTION = "prediction"
CANCELLED = "cancelled"
"""The statuses of a model's starting boxes, and of a task that a worker skipped."""
_STATUS_SPELLINGS = {
    APPROVED: "approve accept accepted",
    REJECTED: "reject denied declined refused",
    CANCELLED: "canceled skipped",
    **dict.fromkeys((GOLD, PREDICTION, "submitted", "pending", "completed", "done"), ""),
}
STATUS_OF = {word: key for key, own in _STATUS_SPELLINGS.items() for word in (key, *own.split())}
WORKER_ID = "worker_id"
"""An extra column of answers: the number by which other exports of a tool name the same worker."""
DOUBTFUL = "doubtful"
"""An extra column of merged segments and tracks: no answer that counts vouches for the boxes."""
PROCESS = "ycbb_annotation"
"""The key under which a merged dataset says how it was annotated."""
UNSEEN_FRAMES = "unseen_frames"
GOLD_SHOWN = "gold_shown"
"""Extra columns of merged segments: how many frames nobody saw, and whether a worker's page has
shown the true boxes."""
TRACKED = "tracked"
UNTOUCHED = "untouched"
"""Extra columns of boxes: true for a tracker's, and for a starting box that no worker changed."""
TIME_OFFSET = "time_offset_s"
"""An extra column of boxes: how long after the middle of its frame the time is that its file
stated. A dataset that has it keeps a clock of its own."""
DETECTION = "detection"
"""An extra column of tracks, true for a box that its file gave no identity."""


def _column(dtype: type, default: object = None) -> Any:
    return field(metadata={"dtype": dtype, "default": default})


@dataclass(frozen=True, eq=False, repr=False)
class Table:
    extra: Mapping[str, Objects]
    """Further columns by name, with None where a row has no value."""

    @classmethod
    def of(cls, extra: Mapping[str, Any] | None = None, /, **given: Any) -> Self:
        """Build from the first column and any others; a scalar stands for a whole column."""
        specs = _specs(cls)
        rows = len(given[next(iter(specs))])
        columns = {name: _usual(*specs[name], rows) for name in specs if name not in given}
        return cls(_extra(extra or {}, rows), **columns, **_checked(cls, given, rows))

    @classmethod
    def from_rows(cls, rows: Sequence[dict[str, Any]]) -> Self:
        """Build from a mapping for each row, in which None is unknown and `extra` a mapping."""
        used = set[str]().union(*rows)
        columns = {}
        for index, (name, (kind, default)) in enumerate(_specs(cls).items()):
            if index == 0 or name in used:
                values = list(map(dict.get, rows, repeat(name)))
                # None is already what unknown text is, and numpy takes it for NaN.
                if kind not in (object, float) and None in values:
                    values = [default if value is None else value for value in values]
                columns[name] = np.fromiter(values, kind, len(rows))
        return cls.of(extra_columns(list(map(dict.get, rows, repeat("extra")))), **columns)

    @classmethod
    def concat(cls, parts: Sequence[Self]) -> Self:
        names = dict.fromkeys(name for part in parts for name in part.extra)
        extra = {name: np.concatenate([part.cells(name) for part in parts]) for name in names}
        columns = [part.columns for part in parts]
        return cls.of(extra, **{n: np.concatenate([c[n] for c in columns]) for n in columns[0]})

    def __len__(self) -> int:
        return len(self._first_column)

    @property
    def _first_column(self) -> Any:
        return getattr(self, next(iter(_specs(type(self)))))

    @property
    def columns(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in _specs(type(self))}

    @cached_property
    def is_sorted(self) -> bool:
        """Whether the rows are in order of the first column, which links each to its owner."""
        owner = self._first_column
        return len(owner) < 2 or bool((owner[1:] >= owner[:-1]).all())

    def cells(self, name: str) -> Objects:
        """An extra column, all None where the table lacks it."""
        return self.extra[name] if name in self.extra else np.full(len(self), None)

    def marked(self, name: str) -> Bools:
        """An extra column of flags, which a table gives as text."""
        if name not in self.extra:
            return np.zeros(len(self), bool)
        return np.array(
            [str(each).lower() in ("true", "1", "1.0") for each in self.extra[name]], bool
        )

    def extra_at(self, row: int) -> dict[str, Any]:
        return {name: cells[row] for name, cells in self.extra.items() if cells[row] is not None}

    def between(self, start: int, stop: int) -> Self:
        """Take a run of rows without copying them."""
        extra = {name: cells[start:stop] for name, cells in self.extra.items()}
        return type(self)(extra, *[getattr(self, name)[start:stop] for name in _specs(type(self))])

    def take(self, rows: Ints | Bools) -> Self:
        rows = np.flatnonzero(rows) if rows.dtype == bool else rows
        extra = {name: cells[rows] for name, cells in self.extra.items()}
        columns = {name: _read_only(_taken(column, rows)) for name, column in self.columns.items()}
        return type(self)(_extra(extra, len(rows)), **columns)

    def replace(self, extra: Mapping[str, Any] | None = None, /, **changed: Any) -> Self:
        """A copy with some columns changed."""
        rows = len(self)
        columns = self.columns | _checked(type(self), changed, rows)
        return type(self)(self.extra if extra is None else _extra(extra, rows), **columns)


_specs: Callable[[type], dict[str, tuple[Any, Any]]] = cache(
    lambda table: {f.name: (f.metadata["dtype"], f.metadata["default"]) for f in fields(table)[1:]}
)
"""Each column's type and default."""


@lru_cache(maxsize=4096)
def _usual(kind: Any, default: object, rows: int) -> Any:
    """Make a column of defaults. It takes no memory, and small tables share it."""
    return np.broadcast_to(np.asarray(default, kind), rows)


def _checked(table: type, given: Mapping[str, Any], rows: int) -> dict[str, Any]:
    specs = _specs(table)
    columns = {}
    for name, values in given.items():
        if name not in specs:
            raise TypeError(f"{table.__name__} has no column {name}")
        column = np.asarray(values, specs[name][0])
        column = column.reshape(-1, 4) if name == "xyxy" else column
        if not column.ndim:
            column = column.reshape(1) if rows == 1 else np.broadcast_to(column, rows)
        elif column.shape != ((rows, 4) if name == "xyxy" else (rows,)):
            raise ValueError(f"{table.__name__}.{name} does not have {rows} rows")
        columns[name] = _read_only(column)
    return columns


def _extra(given: Mapping[str, Any], rows: int) -> dict[str, Objects]:
    return {
        name: np.broadcast_to(
            cells.astype(object, copy=False) if isinstance(cells, np.ndarray) else objects(cells),
            rows,
        )
        for name, cells in given.items()
    }


def _read_only(column: Any) -> Any:
    view = column.view()
    view.setflags(write=False)
    return view


def _taken(column: Any, rows: Ints) -> Any:
    # `take` is the faster, but it first copies a column that is not contiguous, such as a default.
    return column.take(rows, axis=0) if column.flags.c_contiguous else column[rows]


def extra_columns(rows: Sequence[Mapping[str, Any] | None]) -> dict[str, Objects]:
    columns: dict[str, Objects] = {}
    for index, row in enumerate(rows) if any(rows) else ():
        for name, value in (row or {}).items():
            if name not in columns:
                columns[name] = np.full(len(rows), None)
            columns[name][index] = value
    return columns


@dataclass(frozen=True, eq=False, repr=False)
class Videos(Table):
    id: Objects = _column(object)
    width: Floats = _column(float, np.nan)
    height: Floats = _column(float, np.nan)
    fps: Floats = _column(float, np.nan)
    """The rate of the annotated frames."""
    recipe: Objects = _column(object)
    subset: Objects = _column(object)
    duration_s: Floats = _column(float, np.nan)

    @property
    def size(self) -> Floats:
        return np.stack([self.width, self.height], axis=1)


@dataclass(frozen=True, eq=False, repr=False)
class Segments(Table):
    video: Ints = _column(np.int64)
    number: Ints = _column(np.int64, 0)
    start_s: Floats = _column(float, np.nan)
    end_s: Floats = _column(float, np.nan)
    frames: Ints = _column(np.int64, 0)
    """0 where nothing tells."""
    sentence: Objects = _column(object)
    key_digits: Ints = _column(np.int64, 0)
    """2 where a JSON file wrote "03", which the official script does not take for "3"."""


@dataclass(frozen=True, eq=False, repr=False)
class Answers(Table):
    """One person's or one model's go at a segment, even with no boxes."""

    segment: Ints = _column(np.int64)
    start_frame: Ints = _column(np.int64, 0)
    stop_frame: Ints = _column(np.int64, WHOLE_SEGMENT)
    frame_step: Ints = _column(np.int64, 1)
    """The frames shown are `range(start_frame, stop_frame, frame_step)`."""
    worker: Objects = _column(object)
    batch: Objects = _column(object)
    assignment: Objects = _column(object)
    status: Objects = _column(object)
    accepted_at: Objects = _column(object)
    submitted_at: Objects = _column(object)
    """ISO 8601, in UTC where the source gave a zone."""
    work_time_s: Floats = _column(float, np.nan)
    source: Objects = _column(object)
    """The name of the dump that it came from."""
    partial: Bools = _column(bool, False)
    """Whether it only lists some boxes, and says nothing of those that it omits."""

    @cached_property
    def is_work(self) -> Bools:
        """Whether a worker did it: it is not the gold, a model's boxes or a skipped task."""
        status = self.status
        is_work: Bools = _read_only(
            (status != GOLD) & (status != PREDICTION) & (status != CANCELLED)
        )
        return is_work

    def shows(self, answer: Ints | int, frame: Ints) -> Bools:
        start = self.start_frame[answer]
        stop = self.stop_frame[answer]
        within = (frame >= start) & ((frame < stop) | (stop == WHOLE_SEGMENT))
        return np.asarray(within & ((frame - start) % self.frame_step[answer] == 0))


@dataclass(frozen=True, eq=False, repr=False)
class Tracks(Table):
    answer: Ints = _column(np.int64)
    label: Objects = _column(object)
    id: Objects = _column(object)
    length: Ints = _column(np.int64, UNLISTED)
    """How many slots the source listed, where it lists one for every frame."""
    withheld: Bools = _column(bool, False)
    """Its empty slots are `{}`, as in the public test file."""
    first_incomplete: Ints = _column(np.int64, -1)
    """The first frame whose slot lacks a key that the official script reads, or -1."""


@dataclass(frozen=True, eq=False, repr=False)
class Boxes(Table):
    track: Ints = _column(np.int64)
    frame: Ints = _column(np.int64, 0)
    xyxy: Floats = _column(float)
    outside: Bools = _column(bool, False)
    occluded: Bools = _column(bool, False)
    generated: Bools = _column(bool, False)
    score: Floats = _column(float, np.nan)

    @cached_property
    def is_sorted(self) -> bool:
        """Whether the rows are in order of track, and then of frame."""
        track = self.track
        frame = self.frame
        goes_on = (track[1:] == track[:-1]) & (frame[1:] >= frame[:-1])
        return bool((goes_on | (track[1:] > track[:-1])).all())
