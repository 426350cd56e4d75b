"""The names of a release's own records, and of the folder that must not be published."""

from collections.abc import Iterable
from pathlib import Path

from ycbb.core.names import hash_of

TEST_REFERENCE = "testing_reference.json"
PROVENANCE = ".provenance-"
SPLIT_HISTORY = "split_history.json"


def private_beside(release: Path) -> Path:
    named = release if release.name not in ("", "..") else release.resolve()
    return named.parent / f"{named.name}-private"


def provenance_name(annotations: Iterable[bytes]) -> str:
    """Name the private copy that says who drew what. It goes with these very files alone."""
    return f"{PROVENANCE}{hash_of(*sorted(annotations))[:16]}.json"
