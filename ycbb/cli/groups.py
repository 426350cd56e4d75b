"""Options that go together are declared once, and reach a command as one typed argument."""

import inspect
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Annotated, Any, get_args, get_origin, is_typeddict

from msgspec import Struct
from typer.models import OptionInfo

from ycbb.core.errors import InputError, listed
from ycbb.core.messages import option

ADDS_UP = "adds up"
"""As in `Annotated[Path, about(...), ADDS_UP]`: repeated, the option gives the call a list."""


class Group(Struct, frozen=True):
    """As in `Annotated[SomeTypedDict, Group(...)]`, where the options are worked out by code."""

    options: Mapping[str, Any]


def _options_in(annotation: Any) -> Mapping[str, Any] | None:
    if is_typeddict(annotation):
        return dict(annotation.__annotations__)
    marks = get_args(annotation)[1:] if get_origin(annotation) is Annotated else ()
    return next((mark.options for mark in marks if isinstance(mark, Group)), None)


def with_groups_spread(command: Callable[..., None]) -> Callable[..., None]:
    """The command as typer must see it: with an option for each key of a TypedDict parameter.

    An option that the user leaves out is not in the dict, so the library's default applies.
    """
    groups, parameters = dict[str, Mapping[str, Any]](), list[inspect.Parameter]()
    for each in inspect.signature(command).parameters.values():
        each = each.replace(kind=each.KEYWORD_ONLY)
        if (options := _options_in(each.annotation)) is None:
            parameters.append(each)
            continue
        groups[each.name] = options
        parameters += [
            each.replace(name=name, annotation=hint, default=_unset(hint))
            for name, hint in options.items()
        ]

    paths = {each.name: each.annotation for each in parameters if _is_input_path(each.annotation)}
    parameters = [_repeatable(each) if each.name in paths else each for each in parameters]

    def spread(**given: Any) -> None:
        given |= {name: _as_given(given[name], name, hint) for name, hint in paths.items()}
        for group, options in groups.items():
            values = {name: given.pop(name) for name in options}
            given[group] = {k: v for k, v in values.items() if v is not _unset(options[k])}
        command(**given)

    spread.__doc__, spread.__signature__ = command.__doc__, inspect.Signature(parameters)  # type: ignore[attr-defined]
    spread.__annotations__ = {each.name: each.annotation for each in parameters}
    return spread


def _is_input_path(hint: Any) -> bool:
    kind, option = (*get_args(hint), None, None)[:2]
    is_option = isinstance(option, OptionInfo) and option.callback is None
    return is_option and kind in (Path, Path | None)


def _repeatable(parameter: inspect.Parameter) -> inspect.Parameter:
    """The parser would keep only the last of a repeated option, and say nothing."""
    hint = Annotated[list[Path] | None, get_args(parameter.annotation)[1]]
    default = [parameter.default] if isinstance(parameter.default, Path) else parameter.default
    return parameter.replace(annotation=hint, default=default)


def _as_given(paths: list[Path] | None, name: str, hint: Any) -> Path | list[Path] | None:
    distinct = list(dict.fromkeys(paths or ()))
    if len(distinct) > 1 and ADDS_UP not in get_args(hint):
        raise InputError(option(name) + f" takes one path, and was given {listed(distinct)}")
    return distinct if len(distinct) > 1 else next(iter(distinct), None)


def _unset(hint: Any) -> bool | None:
    return False if get_args(hint)[0] is bool else None
