"""Open whatever a caller gives as boxes: paths, a Dataset, a DataFrame or a result."""

import re
from collections.abc import Sequence
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol, TypeAlias, Union

from ycbb.core.dataset import Dataset
from ycbb.core.errors import InputError, quoted
from ycbb.core.messages import option
from ycbb.core.storage.suffixes import suffix_of
from ycbb.formats import loading
from ycbb.formats.building.answer_facts import tidied
from ycbb.formats.format import Import

if TYPE_CHECKING:
    import pandas as pd


class HasDataset(Protocol):
    """The result of a call that made boxes."""

    @property
    def dataset(self) -> Dataset | None: ...


StrPath: TypeAlias = str | PathLike[str]
OneData: TypeAlias = Union[Dataset, HasDataset, StrPath, "pd.DataFrame"]
Data: TypeAlias = OneData | Sequence[OneData]


def paths_in(*given: Data | None) -> list[Path]:
    items = (item for data in given for item in items_of(data))
    return [Path(item) for item in items if isinstance(item, str | PathLike)]


def items_of(data: Data | None) -> list[Any]:
    return list(data) if isinstance(data, list | tuple) else [data]


def opened(data: Data, how: Import | None = None) -> Dataset:
    return opened_and_counted(data, how or Import())[0]


def opened_and_counted(data: Data, how: Import) -> tuple[Dataset, dict[str, int]]:
    """Open the data, and also return its counts as read, before any option changed them."""
    items = items_of(data)
    paths = paths_in(data)
    if not items:
        raise InputError("no file was given")
    if len(paths) == len(items):
        return loading.load_all(paths, how)
    if how.manifest or how.worker_folders or how.fill:
        raise InputError(
            option("manifest")
            + ", "
            + option("worker_folders")
            + " and "
            + option("fill")
            + " apply only to files"
        )
    dataset = tidied(loading.joined([_in_memory(item, how) for item in items], how))
    as_read = dict[str, Any](dataset.counts(), files=len(paths))
    return loading.with_given_captions(loading.adjusted(dataset, how), how), as_read


def _in_memory(item: Any, how: Import) -> Dataset:
    if isinstance(item, str | PathLike):
        return loading.load(Path(item), how.hints)
    if isinstance(dataset := getattr(item, "dataset", item), Dataset):
        return dataset
    if hasattr(item, "iloc") and hasattr(item, "columns"):
        from ycbb.formats.table.reader import read_pandas

        return read_pandas(item, how.hints)
    raise TypeError(f"expected a path, a Dataset or a DataFrame, not {type(item).__name__}")


def captioned(data: Data, captions: Data | None) -> Dataset:
    return opened(data, Import(captions=None if captions is None else opened(captions)))


def name_of(data: Data, otherwise: str) -> str:
    return ", ".join(path.name for path in paths_in(data)) or otherwise


def json_path(out: StrPath) -> Path:
    suffix_of(out, [".json"], "this", "`ycbb convert` then writes other formats.")
    return Path(out)


def frame_size(size: str | tuple[int, int]) -> tuple[int, int]:
    text = size if isinstance(size, str) else "x".join(f"{side:g}" for side in size)
    if match := re.fullmatch(r"\s*([1-9][0-9]{0,5})\s*[xX×,]\s*([1-9][0-9]{0,5})\s*", text):
        return int(match[1]), int(match[2])
    remedy = "Write WIDTHxHEIGHT, such as 720x405."
    raise InputError(f"cannot read the size {quoted(size)}", remedy=remedy)
