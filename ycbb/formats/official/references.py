"""Open a reference, which is the benchmark's own unless another is named."""

from pathlib import Path

from ycbb.core.dataset import Dataset
from ycbb.core.errors import InputError
from ycbb.core.splits import only_split
from ycbb.core.warnings import NO_SEGMENTS
from ycbb.formats.inputs import Data, captioned, paths_in
from ycbb.formats.official import locations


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
    whole = whole.replace(origin=whole.origin.without_warnings(NO_SEGMENTS))
    return whole, only_split(whole, split)


def default_reference(split: str | None = None) -> Path | None:
    """Find the usual reference, if there is one, for a job that can do without."""
    try:
        return locations.file_of_split(split)[0]
    except InputError:
        return None
