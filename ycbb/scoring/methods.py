"""Several methods at once: their names, and how each one's predictions are read."""

import glob
import inspect
import re
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import partial
from os import PathLike
from pathlib import Path
from typing import Any, TypeVar, get_args

from msgspec.structs import replace

from ycbb.core.errors import InputError, listed, quoted
from ycbb.core.messages import Message, Option, Text, option
from ycbb.core.names import natural_order
from ycbb.core.warnings import about_one
from ycbb.formats.inputs import Data, StrPath, name_of, paths_in
from ycbb.scoring.reading.options import Reading, ReadingOptions as ReadingOptions, videos_in_vain

Call = TypeVar("Call", bound=Callable[..., Any])
READING_OPTIONS: dict[str, tuple[type, str]] = {
    name: ((*get_args(kind), kind)[0], about)
    for name, hint in ReadingOptions.__annotations__.items()
    for kind, about in [get_args(hint)]
}
"""The type and the help of each."""


def takes_reading(*suffixes: str) -> Callable[[Call], Call]:
    """Shows a call's `**reading` as its keywords, for `help` and for completion in a notebook."""

    def decorate(call: Call) -> Call:
        found, keywords = inspect.signature(call), []
        parsed = inspect.signature(Reading.parse).parameters
        for each in map(parsed.__getitem__, READING_OPTIONS):
            keywords.append(each)
            if "_for" in suffixes and READING_OPTIONS[each.name][0] is bool:
                keywords.append(each.replace(name=f"{each.name}_for", default=(), annotation=str))
        own = [each for each in found.parameters.values() if each.name != "reading"]
        parameters = sorted([*keywords, *own], key=lambda each: each.kind)
        call.__signature__ = found.replace(parameters=parameters)  # type: ignore[attr-defined]
        return call

    return decorate


def split_name(text: str) -> tuple[str | None, str]:
    """From NAME=FILE. A name may hold =, as in "k=5=runs/*.json", and so may a path."""
    splits = [(text[: m.start()], text[m.end() :]) for m in re.finditer("=", text) if m.start()]
    if Path(text).exists() or not splits:
        return None, text
    return next((each for each in splits if _found(each[1])), splits[0])


def named_files(texts: Sequence[str]) -> dict[str, Path]:
    """A file with no name goes by its stem, or by its whole path where stems repeat."""
    stems, methods = [Path(each).stem for each in texts], dict[str, Path]()
    for (name, file), stem in zip(map(split_name, texts), stems, strict=True):
        if (name := name or (stem if stems.count(stem) == 1 else file)) in methods:
            raise InputError(f"two methods are named {quoted(name)}", remedy="Write NAME=FILE.")
        methods[name] = Path(file)
    return methods


def runs_of(methods: Mapping[str, Any] | Sequence[str]) -> dict[str, list[Any]]:
    """Each file or folder that a pattern matches is a run."""
    pairs = methods.items() if isinstance(methods, Mapping) else map(split_name, methods)
    runs: dict[str, list[Any]] = {}
    for name, given in pairs:
        own = runs.setdefault(Path(given).stem if name is None else str(name), [])
        for each in given if isinstance(given, list | tuple) else [given]:
            own += _matches(each)
    for name, own in runs.items():
        paths = [each.resolve() for each in own if isinstance(each, Path)]
        if len(set(paths)) < len(paths):
            twice = next(path for path in paths if paths.count(path) > 1)
            raise InputError(f"it is given twice as a run of {quoted(name)}", file=twice)
    if not runs:
        raise InputError("no method was given", remedy="Write NAME=PATTERN for each.")
    return runs


def _found(pattern: str) -> list[Path]:
    pattern = str(Path(pattern).expanduser()) if pattern.startswith("~/") else pattern
    names = [pattern] if pattern and Path(pattern).exists() else glob.glob(pattern, recursive=True)  # noqa: PTH207
    return list(map(Path, sorted(names, key=natural_order)))


def _matches(run: Any) -> list[Any]:
    if not isinstance(run, str | PathLike):
        return [run]
    if not (found := _found(str(run))):
        raise InputError(f"no file matches {quoted(str(run))}", remedy="Check the pattern.")
    return found


def readings_of(
    names: Collection[str], given: Mapping[str, Any], aliases: Mapping[str, str] | None = None
) -> dict[str, Reading]:
    """A setting is one value for all, a mapping by name, or texts that may start with NAME=.

    A switch such as `fill` also has `fill_for`, which lists names.
    """
    settings: dict[str, dict[str, Any]] = {name: {} for name in names}
    chosen = []
    for key, value in given.items():
        setting = key.removesuffix("_for")
        kind, _ = READING_OPTIONS.get(setting, (None, ""))
        if kind is None or (setting != key and kind is not bool):
            raise TypeError(f"unexpected keyword argument {key!r}")
        chosen += [(key, setting, *pair) for pair in _by_name(key, value)]
    for key, setting, name, value in sorted(chosen, key=lambda each: each[2] is not None):
        name = (aliases or {}).get(name, name)
        if name is not None and name not in settings:
            cause = option(key) + f" names {quoted(name)}, which is no method"
            raise InputError(cause, remedy=f"The methods are {listed(names, 10)}.")
        try:
            parsed = READING_OPTIONS[setting][0](value)
        except ValueError:
            raise InputError(option(key) + f" must be a number, not {quoted(value)}") from None
        for own in settings.values() if name is None else [settings[name]]:
            own[setting] = parsed
    return {name: Reading.parse(**own) for name, own in settings.items()}


def pair_of(
    a: Data, b: Data, given: Mapping[str, Any]
) -> tuple[list[Data], tuple[str, str], dict[str, Reading]]:
    """The two sides of a comparison: their data, their titles, and the readings of A and B."""
    sides, titles, names = list[Data](), list[str](), list[set[str]]()
    for data, otherwise in ((a, "first"), (b, "second")):
        name, data = split_name(data) if isinstance(data, str) else (None, data)
        sides.append(data)
        titles.append(name or name_of(data, otherwise))
        of_files = {each for path in paths_in(data) for each in (str(path), path.name, path.stem)}
        names.append({name} if name else of_files)
    if titles[0] == titles[1]:
        titles = [", ".join(map(str, paths_in(data))) or titles[0] for data in sides]
    aliases = {"a": "A", "b": "B"}
    aliases |= dict.fromkeys(names[0] - names[1], "A") | dict.fromkeys(names[1] - names[0], "B")
    return sides, (titles[0], titles[1]), readings_of(("A", "B"), given, aliases)


def with_videos(readings: dict[str, Reading], videos: StrPath | None) -> dict[str, Reading]:
    """Give the folder to the methods whose coordinates are native."""
    if videos and not any(each.coordinates.is_native for each in readings.values()):
        raise videos_in_vain()
    return {name: each.with_videos(videos) for name, each in readings.items()}


def _by_name(key: str, value: Any) -> Iterator[tuple[Any, Any]]:
    if isinstance(value, Mapping):
        yield from ((name, each) for name, each in value.items() if each is not None)
        return
    for each in value if isinstance(value, list | tuple) else [value] * (value is not None):
        if key.endswith("_for"):
            yield each, True
        elif isinstance(each, str) and "=" in each:
            yield each.rpartition("=")[::2]
        else:
            yield None, each


def of_method(message: Message, name: str, run: str | None = None) -> Message:
    """With the method's name, and with each option for reading applied to that one alone."""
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
    is_own = each.name in READING_OPTIONS and each.command is None
    return replace(each, method=name) if is_own else each
