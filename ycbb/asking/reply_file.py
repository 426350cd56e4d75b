"""The file that `ask` writes: a line for each reply, added as soon as it comes."""

import errno
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import msgspec
from filelock import FileLock, Timeout

from ycbb.core.errors import InputError
from ycbb.core.limits import check_version
from ycbb.core.messages import Words, option
from ycbb.core.storage.files import check_target
from ycbb.core.storage.scratch import cannot_write
from ycbb.formats.replies.log import VERSION

_ANOTHER = "Name another file with " + option("out") + "."


class _Row(msgspec.Struct):
    video: str
    segment: int
    label: str
    reply: str | None
    model: str
    family: str
    prompt: str
    reply_format: int
    frame: int | None = None
    clip_start: int | None = None
    clip_stop: int | None = None
    clip_step_s: float | None = None

    def __post_init__(self) -> None:
        if self.frame is None and None in (self.clip_start, self.clip_stop, self.clip_step_s):
            raise ValueError("it names no frame")


class ReplyFile:
    def __init__(self, path: Path) -> None:
        self.path = path
        self._target = check_target(path)
        self._adding = FileLock(self._target.with_name(f".{self._target.name[:200]}.adding.lock"))
        self._whole_bytes: int | None = None
        """Where a line starts that a kill left unfinished."""
        self._lacks_line_end = False

    @contextmanager
    def locked(self) -> Iterator[None]:
        self._target.parent.mkdir(parents=True, exist_ok=True)
        lock = FileLock(self._target.with_name(f".{self._target.name[:200]}.lock"), timeout=0)
        try:
            lock.acquire()
        except Timeout:
            cause = "another run is writing this file"
            raise InputError(cause, file=self.path, remedy="Wait for it to end.") from None
        try:
            yield
        finally:
            lock.release()

    def rows(self) -> Iterator[tuple[str, dict[str, Any]]]:
        """Each with its place. They are read one at a time, since there may be many."""
        with suppress(FileNotFoundError), self._target.open("rb") as file:
            for number, line in enumerate(file, start=1):
                self._lacks_line_end = not line.endswith(b"\n")
                if not line.strip():
                    continue
                try:
                    row = msgspec.json.decode(line)
                    version = msgspec.convert(row, _Row).reply_format
                except (msgspec.MsgspecError, UnicodeDecodeError) as error:
                    is_torn = self._lacks_line_end and not isinstance(
                        error, msgspec.ValidationError
                    )
                    if is_torn and b'{"video":"'.startswith(line[:10]):
                        self._whole_bytes = file.tell() - len(line)
                        self._lacks_line_end = False
                        return
                    cause = "this is not a row that `ycbb ask` wrote"
                    raise self.refusal(cause, f"line {number}") from None
                check_version(version, VERSION, "file of replies", self.path)
                yield f"line {number}", row

    def refusal(self, cause: Words, place: str | None = None) -> InputError:
        return InputError(cause, file=self.path, place=place, remedy=_ANOTHER)

    def mend(self) -> None:
        """Remove a line that a kill has torn. `rows` has found it."""
        if self._whole_bytes is not None or self._lacks_line_end:
            with self._target.open("ab") as file:
                if self._whole_bytes is None:
                    file.write(b"\n")
                else:
                    file.truncate(self._whole_bytes)
        self._whole_bytes = None
        self._lacks_line_end = False

    def add(self, row: dict[str, Any]) -> None:
        """Add a whole line or nothing, even if the disk is full or other processes add theirs."""
        known = {key: value for key, value in row.items() if value is not None or key == "reply"}
        line = msgspec.json.encode(known | {"reply_format": VERSION}) + b"\n"
        try:
            with self._adding, self._target.open("ab", buffering=0) as file:
                size = file.tell()
                if file.write(line) < len(line):
                    file.truncate(size)
                    raise OSError(errno.ENOSPC, "No space left on device")
        except OSError as error:
            raise cannot_write(self.path, error) from error
