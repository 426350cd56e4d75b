"""The syntax for several methods at once: NAME=FILE, and NAME=VALUE for one method's option."""

import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Annotated, Any, get_args

from ycbb.cli.keywords import Keywords, Of
from ycbb.core.errors import InputError, quoted
from ycbb.core.messages import Option, option
from ycbb.core.options import Help, Section
from ycbb.scoring.methods import files_matching, no_such_method
from ycbb.scoring.reading.options import ReadingOptions


def _options_for_several() -> Iterator[tuple[str, Any]]:
    """A switch gets a twin that names methods, and any other option takes NAME=VALUE."""
    for name, annotation in ReadingOptions.__annotations__.items():
        kind, about = get_args(annotation)
        if kind is bool:
            text = f"Apply {Option(name).flag} to this method only."
            yield name, annotation
            yield f"{name}_for", Annotated[Sequence[str], Help(text, Section.PREDICTIONS, "NAME")]
        else:
            text = f"{about.text} NAME=VALUE sets it for one method."
            yield name, Annotated[Sequence[str], Help(text, Section.PREDICTIONS, "[NAME=]VALUE")]


Readings = Annotated[Keywords, Of(dict(_options_for_several()))]


def by_method(
    given: Keywords, names: Collection[str], aliases: Mapping[str, str] | None = None
) -> Keywords:
    """Turn the options as they were typed into a mapping by name for each."""
    settings: dict[str, dict[str, Any]] = {}
    assignments = [each for key, typed in given.items() for each in _assignments(key, typed)]
    for key, name, value in sorted(assignments, key=lambda each: each[1] is not None):
        own = settings.setdefault(key.removesuffix("_for"), {})
        if name is None:
            own |= dict.fromkeys(names, value)
        elif (method := (aliases or {}).get(name, name)) in names:
            own[method] = value
        else:
            raise no_such_method(option(key), name, names)
    return settings


def _assignments(key: str, typed: Any) -> Iterator[tuple[str, str | None, Any]]:
    """The option, the method that it names if any, and the value."""
    if typed is True:
        yield key, None, True
    elif key.endswith("_for"):
        yield from ((key, name, True) for name in typed)
    else:
        for text in typed:
            name, _, value = text.rpartition("=")
            yield key, name or None, _parsed(key, value)


def _parsed(key: str, text: str) -> Any:
    kind = get_args(ReadingOptions.__annotations__[key])[0]
    try:
        return (*get_args(kind), kind)[0](text)
    except ValueError:
        raise InputError(option(key) + f" must be a number, not {quoted(text)}") from None


def split_name(text: str) -> tuple[str | None, str]:
    """Split NAME=FILE. A name may hold =, as in "k=5=runs/*.json", and so may a path."""
    splits = [(text[: m.start()], text[m.end() :]) for m in re.finditer("=", text) if m.start()]
    if Path(text).exists() or not splits:
        return None, text
    return next((each for each in splits if files_matching(each[1])), splits[0])


def named_files(texts: Sequence[str]) -> dict[str, Path]:
    """A file with no name goes by its stem, or by its whole path where stems repeat."""
    stems = [Path(each).stem for each in texts]
    methods: dict[str, Path] = {}
    for (given, file), stem in zip(map(split_name, texts), stems, strict=True):
        name = given or (stem if stems.count(stem) == 1 else file)
        if name in methods:
            raise InputError(f"two methods are named {quoted(name)}", remedy="Write NAME=FILE.")
        methods[name] = Path(file)
    return methods


def named_patterns(texts: Sequence[str]) -> dict[str, list[str]]:
    """A name that is given several times collects its patterns."""
    methods: dict[str, list[str]] = {}
    for name, pattern in map(split_name, texts):
        methods.setdefault(name or Path(pattern).stem, []).append(pattern)
    return methods


def aliases_of_pair(a: tuple[str | None, str], b: tuple[str | None, str]) -> dict[str, str]:
    """A side of a comparison goes by its letter, and by its name or else its file's."""
    first, second = (
        {name} if name else {file, Path(file).name, Path(file).stem} for name, file in (a, b)
    )
    aliases = {"a": "A", "b": "B"}
    return aliases | dict.fromkeys(first - second, "A") | dict.fromkeys(second - first, "B")
