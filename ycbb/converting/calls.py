"""Fetching, reading, converting, checking and describing datasets."""

from pathlib import Path
from typing import Any, Unpack

from ycbb.converting.imports import ImportOptions, imported
from ycbb.core.benchmark import vocabulary_of
from ycbb.core.dataset import Dataset
from ycbb.core.storage.files import declaring_outputs, protecting_inputs
from ycbb.core.warnings import warn_in_python
from ycbb.formats import saving
from ycbb.formats.inputs import Data, StrPath, opened
from ycbb.formats.parsing.source import Hints
from ycbb.report.results import Result
from ycbb.stats import lint, tables


def load(path: Data, **options: Unpack[ImportOptions]) -> Dataset:
    """Read files or folders in any format that ycbb knows, as one Dataset.

    The options are those of `ycbb convert`, and docs/formats.md has their meanings. Nothing is
    interpolated unless `fill` is given.
    """
    dataset, _, _ = imported(path, None, **options)
    warn_in_python(dataset.messages)
    return dataset


@protecting_inputs()
def save(dataset: Data, path: StrPath, *, to: str | None = None) -> list[str]:
    """Write in the format `to`, or the one that the suffix implies. Returns what it cannot hold."""
    data = opened(dataset)
    lost = saving.save(data, Path(path), to, Hints(vocabulary=vocabulary_of(data, None)))
    return list(map(str, lost))


@protecting_inputs()
@declaring_outputs()
def convert(
    files: Data, out: StrPath, *, to: str | None = None, fill: bool | None = None, **options: Any
) -> Result:
    """`load` and `save`, with an account of what was read, set aside and lost.

    With a `reference` or an option for reading predictions, they come out in plain pixels.
    """
    dataset, read, hints = imported(files, out, fill=fill, **options)
    lost = saving.save(dataset, Path(out), to, hints)
    origin, kept = dataset.origin.with_warnings(*lint.inverted_warning(dataset)), dataset.counts()
    read |= {"videos": kept["videos"], "segments": kept["segments"]}
    set_aside = {name: count for name, count in origin.set_aside.items() if count}
    facts = {"format": origin.format, **origin.counts, **read, "kept": kept, "set_aside": set_aside}
    return Result(
        facts | {"lost": list(map(str, lost)), "warnings": [*origin.warnings, *lost]},
        tables.conversion_lines(dataset, read, set_aside, Path(out)),
        dataset=dataset,
    )
