"""One writer at a time for each folder that ycbb keeps."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from ycbb.core.errors import InputError
from ycbb.core.progress import announce
from ycbb.core.storage.scratch import cannot_write, folder_made

LOCK = ".ycbb-lock"


@contextmanager
def one_writer(*folders: Path | None, wait: bool = True) -> Iterator[None]:
    """Keep other runs from changing these folders. Read their state only inside the block.

    A second run waits its turn. For work that takes hours, `wait=False` refuses it instead.
    A thread may enter again for a folder that it already holds.
    """
    with ExitStack() as stack:
        # One order for all runs, so that two never wait for each other.
        for folder in sorted(filter(None, folders), key=Path.resolve):
            stack.enter_context(_locked(folder, wait))
        yield


@contextmanager
def _locked(folder: Path, wait: bool) -> Iterator[None]:
    from filelock import FileLock, Timeout

    if folder.exists() and not folder.is_dir():
        raise InputError("the output must be a folder", file=folder, remedy="Name another.")
    path = folder.resolve() / LOCK
    lock = FileLock(path, is_singleton=True)
    with ExitStack() as stack:
        try:
            stack.enter_context(folder_made(path.parent))
            lock.acquire(timeout=0)
        except Timeout:
            if not wait:
                cause = "another run is writing this folder"
                raise InputError(cause, file=folder, remedy="Wait for it to end.") from None
            announce(f"waiting for another run that is writing {folder}")
            lock.acquire()
        except OSError as error:
            raise cannot_write(folder, error) from error
        try:
            yield
        finally:
            # The file goes while it is still held, so a run that waits on it starts a new one.
            if lock.lock_counter == 1:
                with suppress(OSError):
                    path.unlink()
            lock.release()
