"""Tell Python functions apart, so that one does not add to another's replies.

A name is not enough: every closure that one factory makes has the same. So the fingerprint covers a
function's code and the values that it can see, and is the same when the program is run again.
"""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import partial
from pathlib import PurePath
from types import CodeType, FunctionType, MethodType, ModuleType
from typing import Any

import numpy as np

from ycbb.core.names import hash_of

_DEPTH = 4
_MOST_ITEMS = 1000
_SCALARS = str, bytes, int, float, PurePath, type(None)
_SCRATCH: dict[int, object] = {}
"""Containers that were empty when they were first seen. Those are logs and caches, not settings."""


def fingerprint_of(function: object) -> str:
    return hash_of("\0".join(_described(function, _DEPTH)).encode(errors="replace"))[:16]


def _described(value: Any, depth: int) -> Iterator[str]:
    if isinstance(value, _SCALARS):
        yield repr(value)
    elif isinstance(value, CodeType):
        yield repr((value.co_code, value.co_names))
        for constant in value.co_consts:
            yield from _described(constant, depth)
    elif isinstance(value, set | frozenset) and not _is_scratch(value):
        yield from sorted(repr(each) for each in value if isinstance(each, _SCALARS))
    elif isinstance(value, type | ModuleType):
        yield value.__name__
    elif isinstance(value, np.ndarray | np.generic):
        yield repr(value.ravel()[:_MOST_ITEMS].tolist())
    elif hasattr(type(value), "detach") and hasattr(type(value), "flatten"):  # A tensor.
        yield "" if value.is_meta else repr(value.detach().flatten()[:16].tolist())
    elif hasattr(type(value), "named_parameters"):  # A network, which its weights tell.
        for weight in value.parameters():
            yield from _described(weight, 0)
    else:
        yield type(value).__name__
        for part in _parts(value)[:_MOST_ITEMS] if depth else ():
            yield from _described(part, depth - 1)


def _is_scratch(value: Any) -> bool:
    if not isinstance(value, tuple | frozenset) and not len(value):
        _SCRATCH[id(value)] = value
    return id(value) in _SCRATCH


def _parts(value: Any) -> list[Any]:
    if isinstance(value, FunctionType):
        seen = [value.__code__, value.__defaults__, value.__kwdefaults__]
        for cell in value.__closure__ or ():
            with suppress(ValueError):
                seen.append(cell.cell_contents)
        names = value.__code__.co_names
        return seen + [value.__globals__[name] for name in names if name in value.__globals__]
    if isinstance(value, MethodType):
        return [value.__func__, value.__self__]
    if isinstance(value, partial):
        return [value.func, value.args, value.keywords]
    if isinstance(value, list | tuple | set | Mapping):
        items = value.items() if isinstance(value, Mapping) else value
        return [] if _is_scratch(value) else list(items)
    own = getattr(value, "__dict__", {})
    public = [part for name, part in own.items() if not name.startswith("_")]
    return [*public, type(value).__call__] if callable(value) else public
