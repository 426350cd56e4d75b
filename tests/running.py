"""Run the command line, in this process or in one of its own."""

import io
import json
import os
import re
import subprocess
import sys
from contextlib import redirect_stderr, redirect_stdout
from dataclasses import dataclass
from pathlib import Path

from ycbb.cli import app

ROOT = Path(__file__).resolve().parents[1]
DATA = ROOT / "tests" / "data"
_WHOLE_COMMAND = re.compile('`(turkic|ycbb) [^`]*`|"ycbb [^"]*"')
_PYTHON_KEYWORD = re.compile("`[a-z_]+=")
YCBB = [sys.executable, "-m", "ycbb"]


@dataclass
class Result:
    code: int
    out: str
    err: str


def run(*arguments):
    with redirect_stdout(io.StringIO()) as out, redirect_stderr(io.StringIO()) as err:
        code = app.run(list(map(str, arguments)))
    result = Result(code, out.getvalue(), err.getvalue())
    assert not foreign_options(arguments, result), result
    assert not _PYTHON_KEYWORD.search(result.out + result.err), result
    return result


def foreign_options(arguments, result):
    """The options that a command's messages name and that it lacks. Every test checks this."""
    words = list(map(str, arguments))
    if "Usage:" in result.out + result.err:
        return set()
    named = set(
        re.findall(r"(?<![\w-])--[a-z][a-z-]+", _WHOLE_COMMAND.sub("", result.out + result.err))
    )
    return named and named - app.flags_of(words)


def succeeds(*arguments):
    result = run(*arguments)
    assert result.code == 0, result.err
    return result.out


def as_json(*arguments, code=0):
    result = run(*arguments, "--json")
    assert result.code == code, result.err
    return json.loads(result.out)


def refusal(*arguments):
    """The message of a command that must exit 2 and leave the current folder as it was."""
    before = snapshot(Path())
    result = run(*arguments)
    assert (result.code, result.out) == (2, ""), result.err
    assert snapshot(Path()) == before
    return result.err


def snapshot(folder):
    files = (p for p in sorted(Path(folder).rglob("*")) if p.is_file() and "lock" not in p.name)
    return {p.relative_to(folder).as_posix(): p.read_bytes() for p in files}


def process(*arguments, prelude="", env=None, **options):
    """`prelude` is Python that runs first, to cap a resource or plant a fault."""
    code = f"{prelude}\nfrom ycbb.cli.app import main\nmain()"
    return subprocess.run(
        [sys.executable, "-c", code, *map(str, arguments)],
        capture_output=True,
        encoding="utf-8",
        env=os.environ | (env or {}),
        timeout=120,
        check=False,
        **options,
    )


_NAMING_THREADS_AT_EXIT = """
import atexit, pathlib, sys
from ycbb.cli.app import main
names = lambda: [file.read_text() for file in pathlib.Path("/proc/self/task").glob("*/comm")]
atexit.register(lambda: print(names(), file=sys.stderr))
main()
"""


def on_two_ranks(*arguments):
    launcher = ["-m", "torch.distributed.run", "--standalone", "--local-addr", "127.0.0.1"]
    # Without the dashes, torchrun takes `--local` for the start of an option of its own.
    rank = ["--no-python", "--", sys.executable, "-c", _NAMING_THREADS_AT_EXIT]
    command = [sys.executable, *launcher, "--nproc-per-node", 2, *rank, *arguments, "--json"]
    done = subprocess.run(
        list(map(str, command)), capture_output=True, text=True, timeout=300, check=False
    )
    assert done.returncode == 0, done.stderr
    # A thread of the process group that lives until exit aborts its rank now and then.
    assert "pt_gloo" not in done.stderr
    return json.loads(done.stdout)
