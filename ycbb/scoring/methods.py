"""Several methods at once: their runs, and how each one's predictions are read."""

import glob
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import partial
from os import PathLike
from pathlib import Path
from typing import Any, TypedDict

from msgspec.structs import replace

from ycbb.core.errors import InputError, listed, quoted
from ycbb.core.messages import Message, Option, Text, option
from ycbb.core.names import natural_order
from ycbb.core.warnings import about_one
from ycbb.formats.inputs import Data, StrPath, items_of
from ycbb.scoring.reading.options import Reading, ReadingOptions, videos_in_vain


class ReadingsOptions(TypedDict, total=False):
    """The `ReadingOptions`, each as one value for all methods or as a mapping by their names."""

    coordinates: str | Mapping[str, str] | None
    frame_offset: int | Mapping[str, int]
    fps: float | Mapping[str, float] | None
    fill: bool | Mapping[str, bool]
    top_score: bool | Mapping[str, bool]
    as_given: bool | Mapping[str, bool]


def runs_of(methods: Mapping[str, Data] | Sequence[StrPath]) -> dict[str, list[Any]]:
    """Each file or folder that a pattern matches is a run. A bare file goes by its stem."""
    if isinstance(methods, Mapping):
        named = list(methods.items())
    else:
        named = [(Path(each).stem, each) for each in methods]
    runs: dict[str, list[Any]] = {}
    for name, given in named:
        for each in items_of(given):
            runs.setdefault(str(name), []).extend(_matches(each))
        if not runs.get(str(name)):
            raise InputError(f"the method {quoted(name)} has no run")
    for name, own in runs.items():
        paths = [each.resolve() for each in own if isinstance(each, Path)]
        if len(set(paths)) < len(paths):
            twice = next(path for path in paths if paths.count(path) > 1)
            raise InputError(f"it is given twice as a run of {quoted(name)}", file=twice)
    if not runs:
        raise InputError("no method was given")
    return runs


def refuse_shared_runs(*sides: list[Any]) -> None:
    """Refuse patterns that overlap. The very same files may be compared, as read in two ways."""
    first, second = ({each.resolve() for each in own if isinstance(each, Path)} for own in sides)
    if first != second and (both := first & second):
        remedy = "Give patterns that match different files."
        raise InputError("it is a run of both methods", file=min(both), remedy=remedy)


def files_matching(pattern: str) -> list[Path]:
    if pattern.startswith("~/"):
        pattern = str(Path(pattern).expanduser())
    if pattern and Path(pattern).exists():
        return [Path(pattern)]
    names = glob.glob(pattern, recursive=True)  # noqa: PTH207
    return list(map(Path, sorted(names, key=natural_order)))


def _matches(run: Any) -> list[Any]:
    if not isinstance(run, str | PathLike):
        return [run]
    if not (found := files_matching(str(run))):
        if not glob.has_magic(str(run)):
            return [Path(run)]  # Its reader says what is wrong with it.
        raise InputError(f"no file matches {quoted(str(run))}", remedy="Check the pattern.")
    return found


def readings_of(names: Collection[str], given: ReadingsOptions) -> dict[str, Reading]:
    settings: dict[str, dict[str, Any]] = {name: {} for name in names}
    for key, value in given.items():
        by_name = value if isinstance(value, Mapping) else dict.fromkeys(names, value)
        for name, own in by_name.items():
            if name not in settings:
                raise no_such_method(option(key), name, names)
            settings[name][key] = own
    return {name: Reading.parse(**own) for name, own in settings.items()}


def no_such_method(given: Text, name: str, names: Collection[str]) -> InputError:
    cause = given + f" names {quoted(name)}, which is no method"
    return InputError(cause, remedy=f"The methods are {listed(names, 10)}.")


def with_videos(readings: dict[str, Reading], videos: StrPath | None) -> dict[str, Reading]:
    """Give the folder to the methods whose coordinates are native."""
    if videos and not any(each.coordinates.is_native for each in readings.values()):
        raise videos_in_vain()
    return {name: each.with_videos(videos) for name, each in readings.items()}


def of_method(message: Message, name: str, run: str | None = None) -> Message:
    """The message with the method's name, and with each option applied to that one alone."""
    own = message.with_options(partial(_for_method, name))
    return about_one(own, "run", f"{name} ({run})") if run else about_one(own, "method", name)


@contextmanager
def advice_for(name: str) -> Iterator[None]:
    """A stop within this block advises options for this method alone, which spares the others."""
    try:
        yield
    except InputError as error:
        if not error.remedy_words:
            raise
        raise InputError(
            error.cause_words,
            file=error.file or name,
            place=error.place,
            remedy=Text(error.remedy_words).with_options(partial(_for_method, name)),
            kind=error.message.kind,
        ) from None


def _for_method(name: str, each: Option) -> Option:
    is_own = each.name in ReadingOptions.__annotations__ and each.command is None
    return replace(each, method=name) if is_own else each
