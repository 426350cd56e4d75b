"""Hidden files and folders in which an output is made, and clearing those that a kill left."""

import os
import re
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from itertools import takewhile
from pathlib import Path

from ycbb.core.errors import InputError

_NAME = re.compile(r"\.(?P<output>.*)\.(?P<process>[0-9a-f]{6})[0-9a-f]{6}\.partial", re.DOTALL)
_OUTPUT_LETTERS = 40
_in_use: set[Path] = set()
Listings = dict[Path, list[Path]]
"""The scratch in each folder, so that a call which writes thousands of files searches it once."""


@contextmanager
def scratch_beside(target: Path, shown: Path, listings: Listings) -> Iterator[Path]:
    """A path that is removed after the block. A failure to write names `shown`."""
    mark = f"{os.getpid() % 16**6:06x}{os.urandom(3).hex()}"
    scratch = target.with_name(f".{target.name[:_OUTPUT_LETTERS]}.{mark}.partial")
    _in_use.add(scratch)
    try:
        with folder_made(target.parent):
            clear_scratch_of(target, listings)
            try:
                yield scratch
            finally:
                _remove(scratch)
    except OSError as error:
        raise cannot_write(shown, error) from error
    finally:
        _in_use.discard(scratch)


def cannot_write(path: Path, error: OSError) -> InputError:
    cause = f"cannot be written: {(error.strerror or str(error)).lower()}"
    return InputError(cause, file=path, remedy="Put that right, and run the command again.")


@contextmanager
def folder_made(folder: Path) -> Iterator[None]:
    """Make the folder for the block. What was made goes again if it is still empty afterwards."""
    made = list(takewhile(lambda each: not each.exists(), (folder, *folder.parents)))
    folder.mkdir(parents=True, exist_ok=True)
    try:
        yield
    finally:
        with suppress(OSError):
            for each in made:
                each.rmdir()


def clear_scratch_of(target: Path, listings: Listings) -> None:
    """Other outputs' scratch stays, since another machine may be writing it."""
    if target.parent not in listings:
        listings[target.parent] = list(target.parent.glob(".*.partial"))
    start = f".{target.name[:_OUTPUT_LETTERS]}"
    _clear(path for path in listings[target.parent] if path.name.rsplit(".", 2)[0] == start)


def clear_scratch_within(folder: Path) -> None:
    """Remove the scratch files of a folder that is wholly one job's, such as a release."""
    _clear(list(folder.rglob(".*.partial")))


def _clear(paths: Iterable[Path]) -> None:
    for path in paths:
        name = _NAME.fullmatch(path.name)
        if name and path not in _in_use and not _is_running(int(name["process"], 16)):
            _remove(path)


def _is_running(process: int) -> bool:
    """Whether another process has this number. Only POSIX can be asked without harm."""
    if os.name != "posix" or process in (0, os.getpid()):
        return False
    try:
        os.kill(process, 0)
    except OSError as error:
        return isinstance(error, PermissionError)
    return True


def _remove(path: Path) -> None:
    shutil.rmtree(path, ignore_errors=True)
    with suppress(OSError):
        path.unlink()
