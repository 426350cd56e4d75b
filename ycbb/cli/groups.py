"""Options that go together are declared once, and reach a command as one typed argument."""

import inspect
from collections.abc import Callable, Mapping
from typing import Annotated, Any, get_args, get_origin, is_typeddict

from msgspec import Struct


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

    def spread(**given: Any) -> None:
        for group, options in groups.items():
            values = {name: given.pop(name) for name in options}
            given[group] = {k: v for k, v in values.items() if v is not _unset(options[k])}
        command(**given)

    spread.__doc__, spread.__signature__ = command.__doc__, inspect.Signature(parameters)  # type: ignore[attr-defined]
    spread.__annotations__ = {each.name: each.annotation for each in parameters}
    return spread


def _unset(hint: Any) -> bool | None:
    return False if get_args(hint)[0] is bool else None
