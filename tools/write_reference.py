"""Write docs/commands.md from the commands' own help."""

import inspect
import re
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import typer

from ycbb.cli.app import COMMANDS, build

_INTRODUCTION = """\
# Commands

This page is generated from `ycbb COMMAND --help`. `ycbb --install-completion` sets up your shell to
complete commands and options.

Results go to standard output, and warnings and progress to standard error. Every command also
takes `--json`, which prints its result for programs. The exit code is 0 for success, 1 for a check
that ran and failed, and 2 for input that cannot be used. A file that a command writes appears whole
or not at all, and never replaces one of its inputs.
"""


def commands() -> Iterator[tuple[str, Any]]:
    for name in COMMANDS:
        command = typer.main.get_command(build([name])).commands[name]
        for part, each in getattr(command, "commands", {"": command}).items():
            yield f"{name} {part}".strip(), each


def _text(words: str) -> str:
    """Outside backticks, the help is plain text."""
    parts = re.split("(`[^`]*`)", " ".join(words.split()))
    return "".join(p if p[:1] == "`" else re.sub(r"([*_|])", r"\\\1", p) for p in parts)


def _row(parameter: Any) -> str:
    names = [*parameter.opts, *parameter.secondary_opts]
    if parameter.param_type_name == "argument":
        names = [parameter.metavar or parameter.name.upper()]
    meaning = parameter.help or ""
    if parameter.required and parameter.param_type_name == "option":
        meaning += " Required."
    return f"| {', '.join(f'`{name}`' for name in names)} | {_text(meaning)} |"


def page() -> str:
    parts = [_INTRODUCTION]
    for name, command in commands():
        about, _, example = inspect.cleandoc(command.help).partition("Example: ")
        parts += [f"## ycbb {name}\n", *(f"{_text(p)}\n" for p in about.strip().split("\n\n"))]
        parts.append(f"```text\n{example}\n```\n")
        sections = defaultdict(list)
        for each in command.params:
            if each.name != "json":
                is_option = each.param_type_name == "option"
                sections[each.rich_help_panel if is_option else "Arguments"].append(_row(each))
        for title, rows in sections.items():
            parts.append("\n".join([f"| {title} | Meaning |", "| --- | --- |", *rows, ""]))
    return "\n".join(parts)


if __name__ == "__main__":
    (Path(__file__).parents[1] / "docs/commands.md").write_text(page(), encoding="utf-8")
