"""What the public calls return. Each job has a subclass, with a typed field for each fact."""

import json
from collections.abc import Callable, Iterable, Sequence, Set
from dataclasses import Field, dataclass, field, fields, replace
from functools import wraps
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, ParamSpec, Self, TypeVar, dataclass_transform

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

Arguments = ParamSpec("Arguments")
Returned = TypeVar("Returned")
_STYLES = {".txt": "text", ".md": "markdown", ".tex": "latex", ".csv": "csv"}
SUFFIXES = (*_STYLES, ".json")
"""Those that a result with a table can write itself as."""


def not_in_json(**options: Any) -> Any:
    """Declare a field that `to_dict` leaves out. The options are those of `dataclasses.field`."""
    return field(metadata={"json": "never"}, compare=False, **options)


def only_if_set(*, default: None) -> Any:
    """Declare a field that `to_dict` leaves out where it is None."""
    return field(default=default, metadata={"json": "if set"})


@dataclass_transform(
    kw_only_default=True, frozen_default=True, field_specifiers=(field, not_in_json, only_if_set)
)
def result(cls: type[Returned]) -> type[Returned]:
    """Make a subclass of `Result` a frozen dataclass."""
    return dataclass(frozen=True, kw_only=True, repr=False)(cls)


def public_call(call: Callable[Arguments, Returned]) -> Callable[Arguments, Returned]:
    """Keep a call from replacing what it reads, and raise the warnings that bear on its result."""

    @wraps(call)
    def guarded(*arguments: Arguments.args, **keywords: Arguments.kwargs) -> Returned:
        with protecting_inputs():
            returned = call(*arguments, **keywords)
        if isinstance(returned, Result | Dataset):
            warn_in_python(returned.messages)
        return returned

    return guarded


@result
class Result:
    """What a job found or did. Each key of `to_dict()` is also an attribute."""

    messages: Sequence[Message] = not_in_json(default=())
    """The warnings as records, each with its kind and the options that it names."""
    made_from: Set[Path] = not_in_json(default_factory=inputs_so_far)
    """The files that were read, which `write` will not replace."""

    def __post_init__(self) -> None:
        object.__setattr__(self, "messages", joined(self.messages))

    @property
    def ok(self) -> bool:
        """False where a check ran and failed, so that the command exits with 1."""
        return True

    @property
    def warnings(self) -> Sequence[str]:
        return list(map(str, self.messages))

    def with_warnings(self, warnings: Iterable[Message]) -> Self:
        return replace(self, messages=[*self.messages, *warnings])

    def _blocks(self) -> Iterable[Block]:
        """The lines and tables that a person is shown."""
        raise NotImplementedError

    def to_dict(self) -> dict[str, Any]:
        """What the command's `--json` prints. Its warnings therefore name flags."""
        facts = {each.name: getattr(self, each.name) for each in fields(self) if self._lists(each)}
        return dict(plain(facts), warnings=list(map(as_flags, self.messages)))

    def _lists(self, own: Field[Any]) -> bool:
        when = own.metadata.get("json")
        return when is None or (when == "if set" and getattr(self, own.name) is not None)

    def to_pandas(self) -> "pd.DataFrame":
        """Return the result's table."""
        raise InputError("this result has no table")

    def _csv_table(self) -> "pd.DataFrame":
        return self.to_pandas()

    def to_text(self, style: str = "text") -> str:
        """What the command prints, as text, markdown or latex. A table can also be had as csv."""
        if style not in _STYLES.values():
            raise InputError(f"this result cannot be written as {quoted(style)}")
        if style == "csv":
            table = self._csv_table().astype(object)
            return rows_to_csv(table.where(table.notna(), None).to_dict("records"), list(table))
        blocks = [as_flags(each) if isinstance(each, Text) else each for each in self._blocks()]
        return rendered(blocks, style)

    def write(self, path: str | PathLike[str]) -> None:
        """Write it in the style that the suffix names."""
        style = _STYLES.get(suffix_of(path, SUFFIXES, "this result"))
        text = self.to_text(style) if style else json.dumps(self.to_dict(), indent=2) + "\n"
        with protecting_inputs(set(self.made_from)):
            write_file(Path(path), text)

    def _shown_in_python(self) -> list[str | Table]:
        blocks = (str(each) if isinstance(each, Text) else each for each in self._blocks())
        return [each for each in blocks if not isinstance(each, LatexComment)]

    def __repr__(self) -> str:
        lines = [each if isinstance(each, str) else each.text() for each in self._shown_in_python()]
        return "\n".join([*(f"warning: {text}" for text in self.warnings), *lines])

    def _repr_html_(self) -> str:
        from ycbb.report.pages import fragment

        return fragment(self._shown_in_python(), self.warnings)


@result
class WithBoxes(Result):
    """The result of a job that made boxes. It can be given wherever a Dataset is taken."""

    dataset: Dataset = not_in_json()

    def to_pandas(self) -> "pd.DataFrame":
        return self.dataset.to_pandas()


@result
class WithCounts(Result):
    """A result that gives the size of a dataset."""

    videos: int
    segments: int
    answers: int
    tracks: int
    boxes: int
    visible_boxes: int


@result
class WithPath(Result):
    """The result of a job that filled a folder or a file. It can be given in place of the path."""

    folder: Path = not_in_json()

    def __fspath__(self) -> str:
        return str(self.folder)


def plain(value: Any) -> Any:
    """The value in JSON's own types, with null for NaN."""
    builtins = msgspec.to_builtins(value, enc_hook=_as_builtin)
    return json.loads(json.dumps(builtins), parse_constant=lambda _: None)


def data_frame(rows: Iterable[Any]) -> "pd.DataFrame":
    """A table with a row for each record or dict."""
    import pandas as pd

    return pd.DataFrame(plain(list(rows)))


def _as_builtin(value: Any) -> Any:
    if isinstance(value, Text):
        return as_flags(value)
    return str(value) if isinstance(value, Path | str) else value.tolist()
