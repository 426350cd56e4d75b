"""Kills, full disks, closed pipes, odd locales and input past the limits."""

import os
import pty
import shlex
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from tests.builders import HERE, layout, table, write
from tests.formats.examples import EXAMPLES, VATIC
from tests.running import YCBB, as_json, process, snapshot, succeeds

WRITERS = {
    "import-vatic {s}/dumps -o out.json": "out.json",
    "import-mturk batch.csv -o out.json": "out.json",
    "convert {s}/campaign/dumps --to cvat -o out": "out/notes.txt",
    "queries {s}/public.json -o out.csv": "out.csv",
    "submit {s}/predictions.json --reference {s}/public.json -o out.zip": "out.zip",
    "tasks {s}/captions.json -o out.csv": "notes.txt",
    "validate-worker {s}/attempt.txt --gold {s}/gold.txt -o out.html": "out.html",
    "workers {s}/campaign/dumps -o out": "out/workers.csv",
    "merge {s}/campaign/dumps --public public.json -o out.json": "public.json",
    "stats {s}/gold.txt -o out": "out/index.html",
    "compare {s}/gold.txt {s}/attempt.txt --reference {s}/gold.txt -o o.pdf": "o.pdf",
    "leaderboard init out --reference {s}/reference.json": "out/notes.txt",
    "predict {s}/public.json --model centre -o out.json": "out.json",
}
# Past this size a write fails as on a full disk or, with the signal's default action, kills.
CAP = "import resource, signal; resource.setrlimit(resource.RLIMIT_FSIZE, (200, 200))\n"
KILL = CAP + "signal.signal(signal.SIGXFSZ, signal.SIG_DFL)"


def visible(files):
    return {name: data for name, data in files.items() if ".partial" not in name}


@pytest.mark.slow
@pytest.mark.parametrize("command", WRITERS, ids=lambda command: command.split()[0])
def test_a_full_disk_or_a_kill_leaves_earlier_files_whole(sample, command):
    words = shlex.split(command.format(s=shlex.quote(str(sample))))
    write("batch.csv", EXAMPLES["mturk"])
    write(WRITERS[command], "earlier")
    before, quiet = snapshot("."), {"PYTHONDONTWRITEBYTECODE": "1"}
    import matplotlib.font_manager  # noqa: F401 - its cache must not be what meets the cap

    full = process(*words, prelude=CAP, env=quiet)
    assert (full.returncode, snapshot(".")) == (2, before)
    assert "cannot be written" in full.stderr
    assert process(*words, prelude=KILL, env=quiet).returncode == -signal.SIGXFSZ
    assert visible(snapshot(".")) == before
    succeeds(*words)
    assert visible(snapshot(".")) != before


@pytest.mark.slow
@pytest.mark.parametrize(("number", "code"), [(signal.SIGINT, 130), (signal.SIGTERM, 143)])
def test_an_interrupt_ends_quietly_and_tidies_up(sample, number, code):
    prelude = (
        "import os, signal; signal.signal(signal.SIGINT, signal.default_int_handler);"
        f"os.fsync = lambda _: os.kill(os.getpid(), {number})"
    )
    result = process("convert", sample / "gold.txt", "-o", "out.json", prelude=prelude)
    assert (result.returncode, result.stderr.strip(), snapshot(".")) == (code, "", {})


@pytest.mark.parametrize("lines", [1, 5000])
def test_a_closed_pipe_ends_quietly(lines):
    write("a.json", layout({"a": {0: [("pan", [HERE | {"xbr": 900}] * lines)]}}))
    reader, writer = os.pipe()
    os.close(reader)
    command = [*YCBB, "check", "a.json", "--limit", str(lines)]
    result = subprocess.run(command, stdout=writer, stderr=subprocess.PIPE, check=False)
    os.close(writer)
    assert (result.returncode, result.stderr) == (141, b"")


@pytest.mark.slow
def test_spaces_and_accents_under_the_c_locale():
    env = {"LANG": "C", "LC_ALL": "C"}
    write("mes vidéos/pâte à pain_02.txt", VATIC.replace("egg", "œuf"))
    for command in (
        "import-vatic 'mes vidéos' -o 'jeu é.json'",
        "convert 'jeu é.json' --to vatic -o 'à nouveau'",
        "score 'à nouveau' --reference 'jeu é.json' --by class",
        "stats 'jeu é.json' -o 'figures é'",
    ):
        result = process(*shlex.split(command), env=env)
        assert result.returncode == 0, result.stderr
    assert "œuf" in Path("à nouveau/pâte à pain_02.txt").read_text("utf-8")
    in_ascii = env | {"PYTHONUTF8": "0"}
    result = process("convert", "jeu é.json", "--to", "vatic", "-o", "out", env=in_ascii)
    assert (result.returncode, "PYTHONUTF8=1" in result.stderr) == (2, True)


def test_a_file_name_that_is_not_utf8():
    name = write(os.fsdecode(b"cr\xe8me.txt"), "title\n" + VATIC)
    result = as_json("validate-worker", name, "--gold", name, "-o", "page.html")
    assert result["attempts"][0]["worker"] == "cr\ufffdme.txt"


def sparse(name):
    with Path(name).open("wb") as file:
        file.truncate(3 * 2**30)
    return name


PAST_LIMITS = {
    "size limit of 2 GiB": lambda: sparse("a.json"),
    "nested deeper": lambda: write("a.json", '{"database": {"a": ' + "[" * 100_000),
    "frame must be": lambda: write("a.txt", '0 1 1 2 2 2000000000 0 0 0 "pan"'),
    "segment must be": lambda: write(
        "a.csv", table([("a", 10**9, "b", 1, 1, 2, 2)], "video,segment,label,xtl,ytl,xbr,ybr")
    ),
    "limit is 30,000,000": lambda: write(
        "a.txt", "".join(f'{k} 1 1 2 2 {f} 0 0 0 "pan"\n' for k in range(99) for f in (0, 999_999))
    ),
}


@pytest.mark.slow
@pytest.mark.parametrize("message", PAST_LIMITS)
def test_input_past_a_limit_is_refused_within_caps_on_memory_and_time(message):
    prelude = (
        "import resource as r; r.setrlimit(r.RLIMIT_DATA, (2**29,) * 2);"
        "r.setrlimit(r.RLIMIT_CPU, (10, 10))"
    )
    result = process("convert", PAST_LIMITS[message](), "-o", "out.json", prelude=prelude)
    assert (result.returncode, result.stderr.count("\n")) == (2, 1)
    assert message in result.stderr


@pytest.mark.slow
def test_a_long_import_shows_a_bar_on_a_terminal_only(sample):
    shutil.copytree(sample / "dumps", "dumps")
    code = (
        "import time, ycbb.cli.output as o, ycbb.formats.loading as f; o._QUIET_S = 0;"
        "read = f.read_bytes; f.read_bytes = lambda path: time.sleep(0.01) or read(path);"
        "from ycbb.cli.app import main; main()"
    )
    command = [sys.executable, "-c", code, "import-vatic", "dumps", "-o", "out.json"]
    screen, terminal = pty.openpty()
    child = subprocess.Popen(command, stderr=terminal, env=os.environ | {"TERM": "xterm"})
    os.close(terminal)
    shown = b""
    with pytest.raises(OSError, match="Input/output"):
        while True:
            shown += os.read(screen, 4096)
    assert child.wait() == 0
    assert b"Reading files" in shown
    assert subprocess.run(command, capture_output=True, check=True).stderr == b""
