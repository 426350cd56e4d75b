"""What the public calls return."""

import json
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import msgspec

from ycbb.core.dataset import Dataset
from ycbb.core.errors import InputError, as_flags, quoted
from ycbb.report.tables import Block, rendered

if TYPE_CHECKING:
    import pandas as pd


def _plain(value: Any) -> Any:
    builtins = msgspec.to_builtins(
        value, enc_hook=lambda other: str(other) if isinstance(other, Path) else other.tolist()
    )
    return json.loads(json.dumps(builtins), parse_constant=lambda _: None)  # NaN is null.


@dataclass(frozen=True, eq=False, repr=False)
class Result:
    """What a job found or did. Each key of `to_dict()` is also an attribute."""

    facts: Mapping[str, Any]
    blocks: Sequence[Block]
    """The lines and tables that a person is shown."""
    ok: bool = True
    """False where a check ran and failed, so that the command exits 1."""

    @property
    def warnings(self) -> list[str]:
        return list(self.facts.get("warnings", ()))

    def __getattr__(self, name: str) -> Any:
        if name in vars(self).get("facts", ()):
            return self.facts[name]
        raise AttributeError(f"this result has no {name!r}")

    def __dir__(self) -> list[str]:
        return [*super().__dir__(), *self.facts]

    def to_dict(self) -> dict[str, Any]:
        """What the command's `--json` prints. Its warnings therefore name flags."""
        spelled = {"warnings": list(map(as_flags, self.warnings))} if self.warnings else {}
        return dict(_plain({**self.facts, **spelled}))

    def to_text(self, style: str = "text") -> str:
        """What the command prints, as text, markdown or latex; a table's rows also as csv."""
        if style not in ("text", "markdown", "latex"):
            raise InputError(f"this result cannot be written as {quoted(style)}")
        return rendered([as_flags(b) if isinstance(b, str) else b for b in self.blocks], style)

    def __repr__(self) -> str:
        lines = (each if isinstance(each, str) else each.text() for each in self.blocks)
        return "\n".join([*(f"warning: {text}" for text in self.warnings), *lines])

    def _repr_html_(self) -> str:
        from ycbb.report.pages import fragment

        return fragment(self.blocks, self.warnings)


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class TableResult(Result):
    table: "Sequence[Any] | Callable[[], pd.DataFrame]"

    def to_pandas(self) -> "pd.DataFrame":
        import pandas as pd

        return self.table() if callable(self.table) else pd.DataFrame(_plain(self.table))

    def to_text(self, style: str = "text") -> str:
        if style != "csv":
            return super().to_text(style)
        from ycbb.formats.parsing.spreadsheet_text import columns_to_csv, guarded_cell

        frame = self.to_pandas().astype(object)
        cells = frame.where(frame.notna(), None).to_dict("list")
        return columns_to_csv({k: [guarded_cell(k, v) for v in own] for k, own in cells.items()})


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class DatasetResult(Result):
    """It can be given wherever a Dataset is taken."""

    dataset: Dataset

    def to_pandas(self) -> "pd.DataFrame":
        return self.dataset.to_pandas()


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class FolderResult(TableResult):
    """A feature store or a run. It can be given wherever a path is taken."""

    folder: Path

    def __fspath__(self) -> str:
        return str(self.folder)
