"""Where a release keeps what must not be published."""

from pathlib import Path

TEST_REFERENCE = "testing_reference.json"


def private_beside(release: Path) -> Path:
    named = release if release.name not in ("", "..") else release.resolve()
    return named.parent / f"{named.name}-private"
