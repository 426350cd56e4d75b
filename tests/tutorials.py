"""Follow a tutorial as its reader would, from an empty folder."""

import re
import shlex
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

from tests.builders import write
from tests.running import run

_BLOCK = re.compile(r"(?:`([\w.]+)`:\n\n)?```(console|python|csv|yaml)\n(.*?)```", re.DOTALL)
_STEP = re.compile(r"^\$ ((?:.*\\\n)*.*)\n((?:(?!\$ ).*\n)*)", re.MULTILINE)
_PORT = "8123"


def followed(text, monkeypatch):
    """Each command with the output that the page shows, and its real output."""
    with ExitStack() as stack:
        port = _PORT
        for name, language, body in _BLOCK.findall(text):
            if language != "console":
                write(name, body)
                continue
            for command, shown in _STEP.findall(body):
                line = command.replace("\\\n", "").replace(_PORT, port)
                program, *words = shlex.split(line)
                if program == "ycbb":
                    result = run(*words)
                    assert result.code == (2 if "error: " in shown else 0), (command, result.err)
                    output = result.err + result.out
                elif program == "export":
                    monkeypatch.setenv(*words[0].split("=", 1))
                    output = ""
                elif "toy_server" in line:
                    output = _serve(stack, words[0])
                    port = re.search(r":([0-9]+)/", output)[1]
                else:
                    line = re.sub("^python", shlex.quote(sys.executable), line)
                    output = subprocess.check_output(line, shell=True, text=True, cwd=Path())
                yield command, shown, output.replace(f":{port}/", f":{_PORT}/")


def _serve(stack, script):
    """On a port that is free."""
    server = stack.enter_context(
        subprocess.Popen([sys.executable, script, "0"], stdout=subprocess.PIPE, text=True)
    )
    stack.callback(server.terminate)
    return server.stdout.readline()


def is_shown(shown, output):
    """A line of three dots stands for any lines, and a date for any date."""
    lines = [
        r"(?:.*\n)*" if each == "..." else re.escape(each) + "\n" for each in shown.splitlines()
    ]
    return bool(re.fullmatch(re.sub(r"20[0-9]{2}\\-..\\-..", "[-0-9]{10}", "".join(lines)), output))
