"""Turn the keywords of the public calls into the commands' options.

A command asks for a call's keywords with a parameter such as

    options: Annotated[Keywords, Of(Campaign.merge)]

and gets a dict of those that the user gave. The call's own defaults apply to the rest.
"""

import inspect
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Annotated, Any, TypeAlias, Unpack, get_args, get_origin, is_typeddict

import typer

from ycbb.core.errors import InputError, listed
from ycbb.core.messages import Option, option
from ycbb.core.options import Help, Section
from ycbb.core.storage.files import protecting_inputs

Keywords: TypeAlias = dict[str, Any]
_REQUIRED = inspect.Parameter.empty
_PATHS = Path, list[Path]


@dataclass(frozen=True)
class Of:
    source: Any
    """A call, a class, a TypedDict, or a dict of annotations by name."""
    only: Collection[str] = ()
    """The keywords to take, if not all."""


@dataclass(frozen=True)
class _Option:
    name: str
    annotation: Any
    about: Help
    default: Any
    group: str | None
    """The command's parameter that collects it, unless it is a parameter itself."""

    @property
    def typed_as(self) -> Any:
        """The type of what a person gives. Of a union, the most telling member decides."""
        members = get_args(self.annotation) if _is_union(self.annotation) else [self.annotation]
        listed_types = [get_args(each)[0] for each in members if get_origin(each) is Sequence]
        if self.about.typed_as:
            return self.about.typed_as
        if PathLike[str] in members:
            return list[Path] if listed_types else Path
        return list[str] if str in listed_types else _as_list_or_itself(members[0])

    def as_parameter(self, is_in_sections: bool) -> inspect.Parameter:
        kind = self.typed_as
        text = self.about.text
        if self.default not in (_REQUIRED, None, False, "", ()) and "efault" not in text:
            text += f" Default: {'yes' if self.default is True else self.default}."
        if get_origin(kind) is list and kind not in _PATHS:
            text += " Repeatable."
        section = self.about.section if is_in_sections else Section.MAIN
        declared = typer.Option(
            *self._flags(),
            help=text,
            metavar=self.about.metavar,
            show_default=False,
            rich_help_panel=section.value,
        )
        # The parser would keep only the last of a repeated path, and say nothing.
        parsed_as = list[Path] if kind in _PATHS else kind
        return inspect.Parameter(
            self.name,
            inspect.Parameter.KEYWORD_ONLY,
            default=_REQUIRED if self.default is _REQUIRED else None,
            annotation=Annotated[parsed_as | None, declared],
        )

    def _flags(self) -> Iterator[str]:
        flag = Option(self.name).flag
        can_be_off = self.default is True or self.annotation == bool | None
        yield f"{flag}/{Option(self.name, False).flag}" if can_be_off else flag
        if self.name == "out":
            yield "-o"
        if self.about.also:
            yield self.about.also

    def value(self, parsed: Any) -> Any:
        """What the call gets, or None if the option was not given."""
        if self.typed_as not in _PATHS:
            return None if parsed in ([], ()) else parsed
        paths = list(dict.fromkeys(parsed or ()))
        if len(paths) > 1 and self.typed_as is Path:
            raise InputError(option(self.name) + f" takes one path, and was given {listed(paths)}")
        return paths if len(paths) > 1 else next(iter(paths), None)


def _is_union(annotation: Any) -> bool:
    return get_origin(annotation) not in (None, Sequence)


def _as_list_or_itself(kind: Any) -> Any:
    return list.__class_getitem__(get_args(kind)) if get_origin(kind) is Sequence else kind


def _mark(annotation: Any, kind: type) -> Any:
    marks = get_args(annotation)[1:] if get_origin(annotation) is Annotated else ()
    return next((each for each in marks if isinstance(each, kind)), None)


def _keywords(source: Any) -> Iterator[tuple[str, Any, Any]]:
    """The name, annotation and default of each keyword of a call or a TypedDict."""
    if is_typeddict(source):
        source = source.__annotations__
    if isinstance(source, dict):
        yield from ((name, annotation, None) for name, annotation in source.items())
        return
    for each in inspect.signature(source).parameters.values():
        if get_origin(each.annotation) is Unpack:
            yield from _keywords(get_args(each.annotation)[0])
        else:
            yield each.name, each.annotation, each.default


def _options_of(command: Callable[..., None]) -> dict[str, _Option]:
    """A parameter of the command itself overrules a call's keyword of the same name."""
    own = inspect.signature(command).parameters
    found: dict[str, _Option] = {}

    def add(name: str, annotation: Any, default: Any, group: str | None) -> None:
        if about := _mark(annotation, Help):
            found.setdefault(name, _Option(name, get_args(annotation)[0], about, default, group))

    for parameter in own.values():
        add(parameter.name, parameter.annotation, parameter.default, None)
        if group := _mark(parameter.annotation, Of):
            for name, annotation, default in _keywords(group.source):
                is_taken = name in own and not _mark(own[name].annotation, Of)
                if not is_taken and (name in group.only or not group.only):
                    add(name, annotation, default, parameter.name)
    return found


def for_typer(command: Callable[..., None]) -> Callable[..., None]:
    """The command as typer must see it, with a parameter for each option."""
    own = inspect.signature(command).parameters
    groups = [name for name, each in own.items() if _mark(each.annotation, Of)]
    options = _options_of(command)
    arguments = [each for name, each in own.items() if name not in options and name not in groups]

    def run(**parsed: Any) -> None:
        given: dict[str, Any] = {each.name: parsed[each.name] for each in arguments}
        given |= {name: {} for name in groups}
        outputs = []
        for name, each in options.items():
            if (value := each.value(parsed[name])) is None:
                continue
            (given[each.group] if each.group else given)[name] = value
            if each.about.is_output and isinstance(value, Path):
                outputs.append(value)
        with protecting_inputs(outputs=outputs):
            command(**given)

    is_in_sections = len(options) > 8
    by_section = sorted(options.values(), key=lambda each: list(Section).index(each.about.section))
    parameters = [*arguments, *(each.as_parameter(is_in_sections) for each in by_section)]
    paragraphs = inspect.cleandoc(command.__doc__ or "").split("\n\n")
    run.__doc__ = "\n\n".join(" ".join(each.split()) for each in paragraphs)
    run.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    run.__annotations__ = {each.name: each.annotation for each in parameters}
    return run
