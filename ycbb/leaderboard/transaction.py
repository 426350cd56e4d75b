"""Change several files of a board as one.

The new files are written beside the old, and one rename makes them the board's. They are then
moved into place, and whoever opens the board next finishes that if a kill cut it short.
"""

import os
import shutil
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from ycbb.core.storage.files import new_folder
from ycbb.core.storage.locks import one_writer
from ycbb.core.storage.scratch import clear_scratch_within

PRIVATE = "private"
_PENDING = f"{PRIVATE}/pending"


@contextmanager
def locked(folder: Path) -> Iterator[bool]:
    """Yields whether the board can be changed: a clone has no private folder."""
    if not os.access(folder / PRIVATE, os.W_OK):
        yield False
        return
    with one_writer(folder / PRIVATE):
        clear_scratch_within(folder)
        _finish(folder)
        yield True


def commit(folder: Path, files: Mapping[str, bytes]) -> None:
    """The caller holds the lock."""
    with new_folder(folder / _PENDING) as scratch:
        for name, content in files.items():
            (scratch / name).parent.mkdir(parents=True, exist_ok=True)
            with (scratch / name).open("wb") as file:
                file.write(content)
                file.flush()
                os.fsync(file.fileno())
    _finish(folder)


def _finish(folder: Path) -> None:
    if not (pending := folder / _PENDING).exists():
        return
    for file in sorted(path for path in pending.rglob("*") if path.is_file()):
        final = folder / file.relative_to(pending)
        final.parent.mkdir(parents=True, exist_ok=True)
        shutil.move(file, final)  # The private folder may be on another disk.
    shutil.rmtree(pending)
