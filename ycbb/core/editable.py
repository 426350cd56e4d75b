"""Files that people edit by hand, such as a manifest, which a later run must not overwrite."""

import hashlib
import os
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from ycbb.core.errors import InputError


def cache_folder() -> Path:
    if home := os.environ.get("YCBB_HOME"):
        return Path(home).expanduser()
    from platformdirs import user_cache_path

    return user_cache_path("ycbb")


def _receipt(content: bytes) -> Path:
    return cache_folder() / "written" / hashlib.sha256(content).hexdigest()


def check_unedited(path: Path, new: bytes, is_of_kind: Callable[[bytes], object]) -> None:
    """Refuse to replace a file of this kind, unless ycbb wrote it just as it is.

    What ycbb writes leaves an empty receipt in the cache. Without one, a file counts as edited.
    """
    old = path.read_bytes() if path.is_file() else new
    if old != new and is_of_kind(old) and not _receipt(old).exists():
        cause = "this file differs from what ycbb wrote, so it may hold your edits"
        raise InputError(cause, file=path, remedy="Move or delete it, or name another output.")
    with suppress(OSError):
        _receipt(new).parent.mkdir(parents=True, exist_ok=True)
        _receipt(new).touch()
