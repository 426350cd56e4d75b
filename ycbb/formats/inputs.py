"""Open whatever a caller gives as boxes: paths, a Dataset, a table or a result."""

import re
from collections.abc import Mapping, Sequence
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol, TypeAlias, Union

from msgspec.structs import replace

from ycbb.core.arrays import Floats
from ycbb.core.dataset import Dataset
from ycbb.core.errors import InputError, listed, quoted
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
OneData: TypeAlias = Union[
    Dataset, HasDataset, StrPath, "pd.DataFrame", Sequence[Mapping[str, Any]], Floats
]
Data: TypeAlias = OneData | Sequence[OneData]


def paths_in(*given: Data | None) -> list[Path]:
    items = (item for data in given for item in items_of(data))
    return [Path(item) for item in items if isinstance(item, str | PathLike)]


def items_of(data: Data | None) -> list[Any]:
    """List the things that were given. A list of rows is one thing."""
    if not isinstance(data, list | tuple) or is_array(data) or _is_records(data):
        return [data]
    return list(data)


def is_array(data: Any) -> bool:
    """Whether this is rows of numbers, as an array, a tensor or lists."""
    if isinstance(data, list | tuple):
        row = data[0] if data else None
        is_row = isinstance(row, list | tuple) or getattr(row, "ndim", 0) == 1
        return is_row and len(data[0]) > 0 and hasattr(data[0][0], "__float__")
    return hasattr(data, "ndim") and not hasattr(data, "columns")


def _is_records(data: Any) -> bool:
    return isinstance(data, list | tuple) and bool(data) and isinstance(data[0], Mapping)


def opened(data: Data, how: Import | None = None) -> Dataset:
    return opened_and_counted(data, how or Import())[0]


def opened_and_counted(data: Data, how: Import) -> tuple[Dataset, dict[str, int]]:
    """Open the data, and also return its counts as read, before any option changed them."""
    how = replace(how, hints=replace(how.hints, captions=how.captions))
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
    from ycbb.formats.table.reader import read_pandas

    return read_pandas(_as_frame(item), how.hints)


def _as_frame(item: Any) -> "pd.DataFrame":
    import pandas as pd

    if isinstance(item, pd.DataFrame):
        return item
    if is_array(item):
        remedy = "Give it as predictions, with the reference whose `queries()` it answers."
        raise InputError("an array does not say what its boxes are for", remedy=remedy)
    if _is_records(item) and all(isinstance(each, Mapping) for each in item):
        return pd.DataFrame(list(map(dict, item)), dtype=object)
    if isinstance(item, Mapping) and all(hasattr(each, "features") for each in item.values()):
        raise InputError(f"choose one of its splits: {listed(item)}")
    if isinstance(item, Mapping):
        return _of_columns(item)
    if hasattr(item, "features") and hasattr(item, "to_pandas"):
        return _of_hub_dataset(item)
    if hasattr(item, "to_pandas") and not hasattr(item, "messages"):
        return item.to_pandas()
    raise TypeError(f"expected a path, a Dataset or a table, not {type(item).__name__}")


def _of_columns(columns: Mapping[str, Any]) -> "pd.DataFrame":
    """Make a table from its columns. A single value stands for a whole column."""
    import pandas as pd

    cells = {
        name: each if pd.api.types.is_scalar(each) else list(each) for name, each in columns.items()
    }
    if len({len(each) for each in cells.values() if isinstance(each, list)}) != 1:
        raise InputError("a dict must give each column as a list, and all of one length")
    return pd.DataFrame(cells, dtype=object)


def _of_hub_dataset(dataset: Any) -> "pd.DataFrame":
    """A Hugging Face dataset keeps a class as its number, and a picture as a record."""
    frame = dataset.to_pandas()
    for name, feature in dataset.features.items():
        if hasattr(feature, "names"):
            frame[name] = frame[name].map(dict(enumerate(feature.names)))
        elif type(feature).__name__ in ("Image", "Video"):
            frame[name] = [cell and cell["path"] for cell in frame[name]]
    return frame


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
