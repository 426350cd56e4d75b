"""Write docs/results.md from the dataclasses that the public calls return."""

import ast
import dataclasses
import inspect
import re
import sys
from collections import defaultdict
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path
from typing import Any

import ycbb
from ycbb.report.results import Result

_INTRODUCTION = """\
# Results

This page is generated from the code. Each [call](python.md) returns a frozen dataclass with these
fields, beside [what every result has](python.md#calls-and-results). The fields are also the keys
that `--json` prints, apart from `dataset`. They are typed, so a type checker finds a misspelt one.
"""


def _calls() -> Iterator[tuple[str, Any]]:
    for name in sorted(ycbb.__all__, key=str.lower):
        if name in ("Campaign", "Leaderboard", "Scorer"):
            methods = vars(getattr(ycbb, name)).items()
            yield from ((f"{name}.{key}", each) for key, each in methods if key[0] != "_")
        elif name.islower():
            yield name, getattr(ycbb, name)


def _result_classes() -> dict[type, list[str]]:
    calls = [(name, call) for name, call in _calls() if inspect.isfunction(call)]
    found = defaultdict(list)
    for name, call in calls:
        returned = call.__annotations__.get("return")
        if isinstance(returned, str):
            returned = _imported_for_typing(inspect.unwrap(call), returned)
        if inspect.isclass(returned) and issubclass(returned, Result):
            found[returned].append(name)
    return found


def _imported_for_typing(call: Any, name: str) -> Any:
    """Find a class that its module imports only for the type checker."""
    for node in ast.walk(ast.parse(inspect.getsource(sys.modules[call.__module__]))):
        if isinstance(node, ast.ImportFrom) and name in [each.name for each in node.names]:
            return getattr(__import__(node.module or "", fromlist=[name]), name)
    return None


def _described(cls: type) -> dict[str, tuple[str, str]]:
    """Read the type and the docstring of each field from the source."""
    found = {}
    for base in reversed(cls.__mro__[:-1]):
        (definition,) = ast.parse(inspect.getsource(base)).body
        for node, following in pairwise([*definition.body, None]):
            if isinstance(node, ast.AnnAssign):
                meaning = following.value.value if isinstance(following, ast.Expr) else ""
                found[ast.unparse(node.target)] = ast.unparse(node.annotation), meaning
    return found


def _cell(text: str) -> str:
    return re.sub(r"\s+", " ", text).replace("|", "or")


def page() -> str:
    parts = [_INTRODUCTION]
    for cls, calls in _result_classes().items():
        parts.append(f"## {', '.join(f'`{name}`' for name in calls)}\n")
        if about := ast.get_docstring(ast.parse(inspect.getsource(cls)).body[0]):
            parts.append(f"{_cell(about)}\n")
        described = _described(cls)
        rows = ["| Field | Type | Note |", "| --- | --- | --- |"]
        for field in dataclasses.fields(cls):
            if field.metadata.get("json") != "never" or field.name == "dataset":
                kind, meaning = described[field.name]
                rows.append(f"| `{field.name}` | `{_cell(kind)}` | {_cell(meaning)} |")
        parts.append("\n".join([*rows, ""]))
    return "\n".join(parts)


if __name__ == "__main__":
    (Path(__file__).parents[1] / "docs/results.md").write_text(page(), encoding="utf-8")
