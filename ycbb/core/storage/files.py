"""Reading within limits, and writing that is whole or absent and never replaces an input."""

import codecs
import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from pathlib import Path

from ycbb.core.errors import InputError
from ycbb.core.limits import MAX_FILE_BYTES
from ycbb.core.progress import announce
from ycbb.core.storage.scratch import Listings, clear_scratch_of, scratch_beside
from ycbb.core.storage.suffixes import names_a_format

_LONGEST_NAME_BYTES = 255


@dataclass
class _Job:
    """What one call has learnt about its files."""

    inputs: set[Path]
    outputs: set[Path]
    passed_over: set[Path] = field(default_factory=set)
    """Outputs in an input folder that already hold boxes, which may be a person's."""
    scratch: Listings = field(default_factory=dict)


_jobs: ContextVar[tuple[_Job, ...]] = ContextVar("jobs", default=())


@contextmanager
def protecting_inputs(
    inputs: set[Path] | None = None, outputs: Iterable[Path] = ()
) -> Iterator[None]:
    """Within this block no file that has been read can be written.

    Readers find files by themselves, such as a manifest or the usual reference, so no caller could
    list them all. `inputs` collects their paths. The `outputs` are never read as part of a folder.
    """
    job = _Job(set() if inputs is None else inputs, set(outputs))
    token = _jobs.set((*_jobs.get(), job))
    try:
        yield
    finally:
        _jobs.reset(token)


def declared_outputs() -> set[Path]:
    return {path for job in _jobs.get() for path in job.outputs}


def cache_folder() -> Path:
    if home := os.environ.get("YCBB_HOME"):
        return Path(home).expanduser()
    from platformdirs import user_cache_path

    return user_cache_path("ycbb")


def note_input(path: Path) -> None:
    real = path.resolve()
    for job in _jobs.get():
        job.inputs.add(real)


def inputs_so_far() -> frozenset[Path]:
    return frozenset(path for job in _jobs.get() for path in job.inputs)


def note_passed_over(path: Path) -> None:
    """Have a copy kept of this output, which lies in an input folder and already holds boxes."""
    for job in _jobs.get():
        job.passed_over.add(path.resolve())


def _scratch_for(target: Path, shown: Path) -> AbstractContextManager[Path]:
    jobs = _jobs.get()
    return scratch_beside(target, shown, jobs[-1].scratch if jobs else {})


def earlier_copy(path: Path) -> Path:
    return path.with_name(f".{path.name[:200]}.earlier")


def read_bytes(path: Path, *, protect: bool = True) -> bytes:
    """A whole input file, less any UTF-8 byte order mark."""
    try:
        size = path.stat().st_size
        if size > MAX_FILE_BYTES or path.is_char_device():
            cause = f"not a file within the size limit of {MAX_FILE_BYTES // 2**30} GiB"
            raise InputError(cause, file=path, remedy="Split it into smaller files.")
        data = path.read_bytes()
    except OSError as error:
        cause = (error.strerror or "cannot be read").lower()
        raise InputError(cause, file=path, remedy="Check the path.") from error
    if protect:
        note_input(path)
    return data.removeprefix(codecs.BOM_UTF8)


def decode(data: bytes, file: str | Path, *, has_blobs: bool = False) -> str:
    """The one place where an input's bytes become text."""
    try:
        return data.decode(errors="replace" if has_blobs else "strict")
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        remedy = "Save the file with the UTF-8 encoding."
        raise InputError("not UTF-8 text", file=file, place=f"line {line}", remedy=remedy) from None


def read_text(path: Path) -> str:
    return decode(read_bytes(path), path)


def check_target(path: Path) -> Path:
    """The real path behind an output file, once it is known to be safe to replace."""
    target = path.resolve()
    if len(os.fsencode(target.name)) > _LONGEST_NAME_BYTES:
        raise InputError("the name is too long for a file", file=path, remedy="Name another.")
    if any(target in job.inputs for job in _jobs.get()):
        raise InputError("the output would replace an input", file=path, remedy="Name another.")
    if target.exists() and not target.is_file():
        raise InputError("the output must be a regular file", file=path, remedy="Name another.")
    return target


@contextmanager
def new_file(path: Path) -> Iterator[Path]:
    """A scratch path that becomes `path` if the block succeeds."""
    with _scratch_for(check_target(path), path) as scratch:
        yield scratch
        _finish(scratch, path)
        scratch.replace(path.resolve())


def _finish(scratch: Path, path: Path) -> None:
    """The last steps that a full disk can fail, before the scratch file takes its place."""
    with scratch.open("rb+") as written:
        os.fsync(written.fileno())
    target = path.resolve()
    was_passed_over = any(target in job.passed_over for job in _jobs.get())
    if was_passed_over and target.read_bytes() != scratch.read_bytes():
        copy = earlier_copy(path)
        write_file(copy, target.read_bytes())
        announce(
            f"{path} is the output, so it was not read with the rest of its folder. "
            f"What it held is kept as {copy}",
            "warning",
        )


@contextmanager
def new_folder(path: Path) -> Iterator[Path]:
    """A scratch folder whose files move into `path` if the block succeeds. Others there stay."""
    target = path.resolve()
    if target.exists() and not target.is_dir():
        raise InputError("the output must be a folder", file=path, remedy="Name another.")
    existed = target.exists()
    if existed:
        clear_scratch_of(target, {})
    elif names_a_format(path):
        announce(f"This output is a folder, although {path} is named like a file")
    with _scratch_for(target / "new" if existed else target, path) as scratch:
        scratch.mkdir()
        yield scratch
        if not existed:
            scratch.rename(target)
            return
        # Hidden files go first, since one may be the record that vouches for the rest.
        made = [file for file in scratch.rglob("*") if file.is_file()]
        made.sort(key=lambda file: not file.name.startswith("."))
        moves = {file: check_target(path / file.relative_to(scratch)) for file in made}
        for final in moves.values():  # These need space, and the moves do not.
            final.parent.mkdir(parents=True, exist_ok=True)
        for file, final in moves.items():
            file.replace(final)


def write_file(path: Path, content: bytes | str) -> None:
    with new_file(path) as scratch:
        scratch.write_bytes(content.encode() if isinstance(content, str) else content)


def write_folder(path: Path, files: Mapping[str, bytes | str]) -> None:
    with new_folder(path) as folder:
        for name, content in files.items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)


def write_files(files: Sequence[tuple[Path, bytes]], removing: Iterable[Path] = ()) -> None:
    """Nothing changes until all are written. Then `removing` go, and they appear in this order."""
    targets = [check_target(path) for path, _ in files]
    if len(set(targets)) < len(files):
        raise InputError("two outputs have one name", file=files[0][0], remedy="Name them apart.")
    with ExitStack() as stack:
        moves = {}
        for target, (path, content) in zip(targets, files, strict=True):
            scratch = stack.enter_context(_scratch_for(target, path))
            scratch.write_bytes(content)
            _finish(scratch, path)
            moves[scratch] = target
        for path in removing:
            path.unlink()
        for scratch, target in moves.items():
            scratch.replace(target)


def keep_out_of_git(folder: Path, *public: str) -> None:
    """Have git ignore a folder that holds test boxes, except for these folders in it.

    A `.gitignore` that is there already is the user's, and stays.
    """
    if not (path := folder / ".gitignore").exists():
        allowed = "".join(f"!/{name}\n!/{name}**\n" for name in public)
        write_file(path, f"# This folder holds test boxes and workers' names.\n*\n{allowed}")
