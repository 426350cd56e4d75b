"""What the public calls return."""

import json
from collections.abc import Callable, Mapping, Sequence, Set
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self, TypeAlias

import msgspec

from ycbb.core.dataset import Dataset
from ycbb.core.errors import InputError, quoted
from ycbb.core.messages import Message, Text, as_flags
from ycbb.core.storage.files import inputs_so_far, protecting_inputs, write_file
from ycbb.core.storage.spreadsheet_text import rows_to_csv
from ycbb.core.storage.suffixes import suffix_of
from ycbb.core.warnings import joined, warn_in_python
from ycbb.report.tables import Block, LatexComment, Table, rendered

if TYPE_CHECKING:
    import pandas as pd

Rows: TypeAlias = "Sequence[Any] | Callable[[], pd.DataFrame]"
_STYLES = {".txt": "text", ".md": "markdown", ".tex": "latex", ".csv": "csv"}
SUFFIXES = (*_STYLES, ".json")
"""Those that a result with a table can write itself as."""


def _as_builtin(value: Any) -> Any:
    if isinstance(value, Text):
        return as_flags(value)
    return str(value) if isinstance(value, Path | str) else value.tolist()


def _plain(value: Any) -> Any:
    builtins = msgspec.to_builtins(value, enc_hook=_as_builtin)
    return json.loads(json.dumps(builtins), parse_constant=lambda _: None)  # NaN is null.


class Result:
    """What a job found or did. Each key of `to_dict()` is also an attribute.

    One that has a `dataset` can be given wherever a Dataset is taken.
    """

    facts: Mapping[str, Any]
    blocks: Sequence[Block]
    """The lines and tables that a person is shown."""
    ok: bool = True
    """False where a check ran and failed, so that the command exits 1."""
    dataset: Dataset | None = None
    rows: "Rows | None" = None
    """Its table, where that is not the dataset's."""
    csv_rows: "Rows | None" = None
    """What was asked for, where that is not the table."""
    messages: Sequence[Message] = ()
    """The warnings as records, each with its kind and the options that it names."""
    made_from: Set[Path] = frozenset()
    """The files that were read, which `write` will not replace."""

    def __init__(
        self,
        facts: Mapping[str, Any],
        blocks: Sequence[Block],
        ok: bool = True,
        *,
        table: "Rows | None" = None,
        csv: "Rows | None" = None,
        dataset: Dataset | None = None,
    ) -> None:
        self.facts, self.made_from = dict(facts), inputs_so_far()
        self.with_warnings(facts.get("warnings", ()))
        self.blocks, self.ok, self.dataset = blocks, ok, dataset
        self.rows, self.csv_rows = table, csv

    @property
    def warnings(self) -> Sequence[str]:
        return list(self.facts.get("warnings", ()))

    def with_warnings(self, warnings: Sequence[Message]) -> Self:
        if warnings:
            warn_in_python(joined(warnings))
            self.messages = joined([*self.messages, *warnings])
            self.facts = {**self.facts, "warnings": list(map(str, self.messages))}
        return self

    def __getattr__(self, name: str) -> Any:
        if name != "facts" and name[:1] != "_" and name in self.facts:
            return self.facts[name]
        raise AttributeError(f"this result has no {name!r}")

    def __dir__(self) -> list[str]:
        return sorted({*super().__dir__(), *self.facts})

    def to_dict(self) -> dict[str, Any]:
        """What the command's `--json` prints. Its warnings therefore name flags."""
        spelled = {"warnings": list(map(as_flags, self.messages))} if self.warnings else {}
        return dict(_plain({**self.facts, **spelled}))

    def to_pandas(self) -> "pd.DataFrame":
        return self._frame(self.rows)

    def _frame(self, rows: "Rows | None") -> "pd.DataFrame":
        import pandas as pd

        if rows is not None:
            return rows() if callable(rows) else pd.DataFrame(_plain(rows))
        if self.dataset is None:
            raise InputError("this result has no table")
        return self.dataset.to_pandas()

    def to_text(self, style: str = "text") -> str:
        """What the command prints, as text, markdown or latex; a table's rows also as csv."""
        if style not in _STYLES.values():
            raise InputError(f"this result cannot be written as {quoted(style)}")
        if style != "csv":
            blocks = [as_flags(each) if isinstance(each, Text) else each for each in self.blocks]
            return rendered(blocks, style)
        frame = self._frame(self.csv_rows or self.rows).astype(object)
        return rows_to_csv(frame.where(frame.notna(), None).to_dict("records"), list(frame))

    def write(self, path: str | PathLike[str]) -> None:
        """As its suffix says."""
        style = _STYLES.get(suffix_of(path, SUFFIXES, "this result"))
        text = self.to_text(style) if style else json.dumps(self.to_dict(), indent=2) + "\n"
        with protecting_inputs(set(self.made_from)):
            write_file(Path(path), text)

    @property
    def _shown(self) -> list[str | Table]:
        blocks = (str(each) if isinstance(each, Text) else each for each in self.blocks)
        return [each for each in blocks if not isinstance(each, LatexComment)]

    def __repr__(self) -> str:
        lines = (each if isinstance(each, str) else each.text() for each in self._shown)
        return "\n".join([*(f"warning: {text}" for text in self.warnings), *lines])

    def _repr_html_(self) -> str:
        from ycbb.report.pages import fragment

        return fragment(self._shown, self.warnings)


class FolderResult(Result):
    """That of a feature store, a run or replies. It can be given wherever a path is taken."""

    def at(self, folder: Path) -> "FolderResult":
        self.folder = folder
        return self

    def __fspath__(self) -> str:
        return str(self.folder)
