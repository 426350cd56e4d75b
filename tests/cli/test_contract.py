"""Commands and options are released: they may be added to, and never taken away."""

import re
import shlex

import pytest
import typer

import ycbb
from tests.builders import write
from tests.running import process, refusal, succeeds
from ycbb.cli.app import COMMANDS, build


def commands():
    for name in COMMANDS:
        command = typer.main.get_command(build([name])).commands[name]
        for part, each in getattr(command, "commands", {"": command}).items():
            yield f"{name} {part}".strip(), each


def options():
    return {
        name: " ".join(o for p in each.params for o in (*p.opts, *p.secondary_opts) if o[0] == "-")
        for name, each in commands()
    }


@pytest.mark.slow
@pytest.mark.parametrize("name", options())
def test_help_has_an_example_that_uses_real_options(name):
    text = " ".join(succeeds(*name.split(), "--help").split())
    example = re.search(rf"Example: (ycbb {name} .*?) [╭┌]", text)
    used = {word for word in shlex.split(example[1]) if word.startswith("-")}
    assert used | {"--json"} <= set(options()[name].split())


def test_version():
    assert succeeds("--version") == f"ycbb {ycbb.__version__}\n"


@pytest.mark.parametrize(
    ("line", "offered"), [("ycbb sco", "score"), ("ycbb score --prot", "--protocol")]
)
def test_shell_completion(line, offered):
    env = {
        "_YCBB_COMPLETE": "complete_bash",
        "COMP_WORDS": line,
        "COMP_CWORD": str(line.count(" ")),
    }
    assert process(env=env).stdout.split() == [offered]


def test_a_missing_extra_is_named_in_one_line():
    result = process(
        "train",
        "s",
        "--model",
        "full",
        "-o",
        "r",
        prelude="import sys; sys.modules['torch'] = None",
    )
    assert (result.returncode, result.stderr.count("\n")) == (2, 1)
    assert "`baselines` extra" in result.stderr


@pytest.mark.slow
def test_the_sample_can_be_rewritten_but_replaces_nobody_elses_files():
    write("mine/predictions.json", "precious")
    assert "predictions.json" in refusal("sample", "mine")
    assert succeeds("sample", "demo") == succeeds("sample", "demo")


def test_json_is_not_written_under_another_formats_suffix(sample):
    assert "ycbb convert" in refusal("import-vatic", sample / "gold.txt", "-o", "out.csv")
