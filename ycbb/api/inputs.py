"""From what a caller may pass to what the layers below take."""

import re
from collections.abc import Sequence
from functools import cache
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias, Union

import numpy as np
from msgspec.structs import replace

from ycbb.api.results import Result
from ycbb.core.combine import with_captions
from ycbb.core.dataset import Dataset
from ycbb.core.errors import InputError, quoted
from ycbb.core.files import read_bytes
from ycbb.core.messages import option
from ycbb.core.splits import TESTING, only_split
from ycbb.core.suffixes import suffix_of
from ycbb.core.vocabulary import Vocabulary
from ycbb.core.warnings import FRACTIONS
from ycbb.formats import loading
from ycbb.formats.building.answer_facts import tidied
from ycbb.formats.format import Import
from ycbb.formats.parsing.source import Hints
from ycbb.official import locations
from ycbb.publishing.places import TEST_REFERENCE, private_beside, provenance_name
from ycbb.scoring.protocols.standard import Protocol
from ycbb.scoring.reading.options import Reading

if TYPE_CHECKING:
    import pandas as pd

StrPath: TypeAlias = str | PathLike[str]
OneData: TypeAlias = Union[Dataset, Result, StrPath, "pd.DataFrame"]
Data: TypeAlias = OneData | Sequence[OneData]


def paths_in(*given: Data | None) -> list[Path]:
    items = (item for data in given for item in _items(data))
    return [Path(item) for item in items if isinstance(item, str | PathLike)]


def _items(data: Data | None) -> list[Any]:
    return list(data) if isinstance(data, list | tuple) else [data]


def opened(data: Data, how: Import | None = None) -> Dataset:
    return opened_and_counted(data, how or Import())[0]


def opened_and_counted(data: Data, how: Import) -> tuple[Dataset, dict[str, int]]:
    """With the counts as read, before any option changed them."""
    items, paths = _items(data), paths_in(data)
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
    as_read = dataset.counts() | {"files": len(paths)}
    return loading.captioned(loading.adjusted(dataset, how), how), as_read


def _in_memory(item: Any, how: Import) -> Dataset:
    if isinstance(item, str | PathLike):
        return loading.load(Path(item), how.hints)
    if isinstance(dataset := item.dataset if isinstance(item, Result) else item, Dataset):
        return dataset
    if hasattr(item, "iloc") and hasattr(item, "columns"):
        from ycbb.formats.table.reader import read_pandas

        return read_pandas(item, how.hints)
    raise TypeError(f"expected a path, a Dataset or a DataFrame, not {type(item).__name__}")


def _from_pandas(frame: "pd.DataFrame") -> Dataset:
    """From the box table's columns, as `to_pandas` gives them."""
    return _in_memory(frame, Import())


Dataset.from_pandas = staticmethod(_from_pandas)


def with_releases_opened(data: Data, with_test_boxes: bool = True) -> Data:
    """A release's folder stands for its annotations, and for the private test boxes beside it."""
    items = []
    for item in _items(data):
        folder = Path(item) if isinstance(item, str | PathLike) else None
        if not (
            folder and (folder / "croissant.json").is_file() and (folder / "annotations").is_dir()
        ):
            items.append(item)
            continue
        files = {path.stem: path for path in sorted(folder.glob("annotations/*.json"))}
        items += _with_private_part(folder, files) if with_test_boxes else files.values()
    return items


def _with_private_part(release: Path, files: dict[str, Path]) -> list[Path]:
    private = private_beside(release)
    if (private / TEST_REFERENCE).is_file():
        files = files | {TESTING: private / TEST_REFERENCE}
    elif TESTING in files and not (private / ".public.sha256").is_file():
        raise InputError(
            f"its test boxes are not in {private}, and would be lost",
            file=release,
            remedy=f"Name its other annotation files, and the private {TEST_REFERENCE}.",
        )
    credited = private / provenance_name(map(read_bytes, files.values()))
    return [credited] if credited.is_file() else list(files.values())


def captioned(data: Data, captions: Data | None) -> Dataset:
    return opened(data, Import(captions=None if captions is None else opened(captions)))


def with_official_captions(data: Data, captions: Data | None) -> Data | None:
    """The benchmark's own files have no sentences or times, so the downloaded captions serve."""
    found = (locations.captions_for(path) for path in paths_in(data) if captions is None)
    return list(dict.fromkeys(filter(None, found))) or captions


def reference_and_split(
    data: Data | None,
    split: str | None,
    captions: Data | None = None,
    *,
    captioned_if_official: bool = False,
    is_argument: bool = False,
) -> tuple[Dataset, Dataset]:
    """The whole reference and its split. With none given, they are the benchmark's own.

    `is_argument` says that the caller takes the file as its argument, and not as an option.
    """
    if data is None:
        data, split = locations.file_of_split(split, locations.AS_ARGUMENT if is_argument else None)
    if captioned_if_official:
        captions = with_official_captions(data, captions)
    whole = captioned(data, captions)
    return whole, only_split(whole, split)


def predictions_for(
    reference: Dataset | None,
    data: Data,
    vocabulary: Vocabulary,
    reading: Reading,
    how: Import | None = None,
) -> tuple[Dataset, dict[str, int]]:
    """The benchmark's own files have no times, so its captions are read if a row needs them."""

    @cache
    def with_times(dataset: Dataset) -> Dataset:
        is_timed = not np.isnan(dataset.segments.start_s).all()
        path = None if is_timed else locations.captions_for(Path(dataset.origin.file or ""))
        return with_captions(dataset, loading.load(path)) if path else dataset

    how = how or Import()
    hints = replace(how.hints, reference=reference, vocabulary=vocabulary, with_times=with_times)
    told_order = reading.coordinates.order if reading.is_told else None
    hints = replace(hints, top_score=reading.top_score, told_order=told_order)
    dataset, counts = opened_and_counted(data, replace(how, hints=hints, are_shards=True))
    if reading.coordinates.extent or reading.coordinates.is_literal or reading.as_given:
        dataset = dataset.but(origin=dataset.origin.without(FRACTIONS))
    if reading.videos:
        from ycbb.video.media_folder import MediaFolder
        from ycbb.video.sizes import with_native_sizes

        dataset = with_native_sizes(dataset, MediaFolder(reading.videos))
    return dataset, counts


def predictions_to_judge(
    reference: Dataset, data: Data, vocabulary: Vocabulary, reading: Reading, protocol: Protocol
) -> Dataset:
    """Read predictions for a score or a submission."""
    how = Import(hints=Hints(wants_one_box=not protocol.pairing.counts_every_box))
    return predictions_for(reference, data, vocabulary, reading, how)[0]


def default_reference(split: str | None = None) -> Path | None:
    """For a job that can do without one."""
    try:
        return locations.file_of_split(split)[0]
    except InputError:
        return None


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


def check_range(low: int, high: int = 2**31 - 1, /, **settings: int | None) -> None:
    for name, value in settings.items():
        if value is not None and not low <= value <= high:
            raise InputError(option(name) + f" must be from {low:,} to {high:,}, not {value}")
