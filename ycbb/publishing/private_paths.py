"""Where a release keeps its private files, and how to open it together with them."""

from collections.abc import Iterable
from os import PathLike
from pathlib import Path

from ycbb.core.errors import InputError
from ycbb.core.names import hash_of
from ycbb.core.splits import TESTING
from ycbb.core.storage.files import read_bytes
from ycbb.formats.inputs import Data, items_of

TEST_REFERENCE = "testing_reference.json"
PROVENANCE = ".provenance-"
SPLIT_HISTORY = "split_history.json"


def private_beside(release: Path) -> Path:
    named = release if release.name not in ("", "..") else release.resolve()
    return named.parent / f"{named.name}-private"


def provenance_name(annotations: Iterable[bytes]) -> str:
    """Name the private copy that says who drew what. It goes with these very files alone."""
    return f"{PROVENANCE}{hash_of(*sorted(annotations))[:16]}.json"


def with_releases_opened(data: Data, with_test_boxes: bool = True) -> Data:
    """A release's folder stands for its annotations, and for the private test boxes beside it."""
    items = []
    for item in items_of(data):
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
