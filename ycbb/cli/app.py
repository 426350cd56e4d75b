"""The `ycbb` command, and the one place where errors become exit codes."""

import gc
import os
import signal
import sys
from collections.abc import Sequence
from contextvars import copy_context
from functools import cache, partial
from importlib import import_module
from typing import Annotated, Any

import typer

from ycbb import __version__
from ycbb.cli import output
from ycbb.cli.keywords import for_typer
from ycbb.core.errors import InputError, quoted
from ycbb.core.messages import Option, as_flags, command_for

# Each command's module, function and summary. `ycbb --help` needs only this table, and a command
# only its own module, so neither pays for the options of all the others.
_BY_USER = {
    "To start": {
        "download": ("datasets.download", "Fetch the benchmark's annotations and captions."),
        "sample": ("datasets.sample", "Write small generated files to try ycbb on."),
    },
    "For researchers who score": {
        "score": ("scoring.score", "Score predictions against a reference."),
        "compare": ("scoring.compare", "Test the difference between two sets of predictions."),
        "table": ("scoring.table", "Score many methods and runs into a paper's table."),
        "ask": ("pictures.ask", "Ask a chat model or a detector where each object is."),
        "queries": ("scoring.queries", "List the boxes to predict, as a table to fill in."),
        "submit": ("leaderboard.submit", "Check predictions and pack them for a leaderboard."),
    },
    "For dataset builders": {
        "tasks": ("tasks.tasks", "Split segments into batches for annotators."),
        "sync": (
            "campaigns.sync",
            "Send a campaign's tasks to Label Studio, and fetch the answers.",
        ),
        "status": ("campaigns.status", "Say where a campaign stands, and what to run next."),
        "import-vatic": ("converting.import_vatic", "Import VATIC dumps or its database."),
        "import-mturk": ("converting.import_mturk", "Import Mechanical Turk results."),
        "convert": ("converting.convert", "Convert annotations between formats."),
        "check": ("datasets.check", "List the faults in an annotation file."),
        "validate-worker": (
            "campaigns.validate_worker",
            "Check workers against clips with known boxes.",
        ),
        "workers": ("campaigns.workers", "Rate workers, and accept or reject each answer."),
        "review": ("campaigns.review", "Decide answers and correct boxes in the browser."),
        "merge": ("campaigns.merge", "Merge workers' answers into one set of boxes."),
        "release": ("campaigns.release", "Write a dataset as a folder ready to upload."),
        "diff": ("datasets.diff", "Say what changed between two versions of a dataset."),
        "stats": ("datasets.stats", "Give a dataset's statistics, and draw charts."),
    },
    "For researchers who run models": {
        "frames": ("baselines.frames", "Write the annotated frames of videos."),
        "render": ("pictures.render", "Draw predictions and the reference on the frames."),
        "ground": ("pictures.ground", "Box a sentence's objects in a video."),
        "track": ("campaigns.track", "Follow given boxes through their videos."),
        "extract": ("baselines.extract", "Run a detector over videos, into a feature store."),
        "import-features": (
            "baselines.import_features",
            "Turn the released features into a store.",
        ),
        "train": ("baselines.train", "Train a baseline."),
        "predict": ("baselines.predict", "Predict boxes with a run or a named baseline."),
        "reproduce": ("baselines.reproduce", "Train and score all the paper's baselines."),
        "curve": ("baselines.curve", "Plot GroundeR's accuracy against the boxes it is given."),
    },
    "For hosts": {
        "leaderboard": ("leaderboard.app", "Host a leaderboard in a plain folder."),
    },
}
COMMANDS = {name: row for own in _BY_USER.values() for name, row in own.items()}
_CLOSED_PIPE = 141
_EXTRAS = {
    "pyarrow": "tables",
    "python_calamine": "tables",
    "av": "video",
    "torch": "baselines",
    "safetensors": "baselines",
    "transformers": "baselines",
}


def _print_version(wanted: bool) -> None:
    if wanted:
        print(f"ycbb {__version__}")
        raise typer.Exit


def _root(
    version: Annotated[
        bool,
        typer.Option(
            "--version", is_eager=True, callback=_print_version, help="Print the version."
        ),
    ] = False,
) -> None:
    """A toolkit for the YouCook2-BoundingBox video grounding benchmark.

    Example: ycbb sample demo && ycbb score demo/predictions.json --reference demo/reference.json
    """


def build(words: list[str]) -> typer.Typer:
    """The app, with only the command among `words` loaded in full."""
    chosen = next((word for word in words if word in COMMANDS), None)
    wants_help = not words or words[-1] == "leaderboard" or bool({"-h", "--help"} & set(words))
    app = typer.Typer(
        name="ycbb",
        callback=_root,
        no_args_is_help=True,
        rich_markup_mode="rich" if wants_help else None,  # An error stays one plain line.
        pretty_exceptions_enable=False,
        context_settings={"help_option_names": ["-h", "--help"]},
    )
    if chosen is None:
        for heading, commands in _BY_USER.items():
            for name, (_, summary) in commands.items():
                app.command(name, help=summary, rich_help_panel=heading)(lambda: None)
        return app
    module, attribute = COMMANDS[chosen][0].split(".")
    command = getattr(import_module(f"ycbb.cli.{module}"), attribute)
    if isinstance(command, typer.Typer):
        app.add_typer(command, name=chosen)
    else:
        app.command(chosen)(for_typer(command))
    return app


def flags_of(words: Sequence[str]) -> set[str]:
    """List the flags of the command that these words name."""
    command: Any = typer.main.get_command(build(list(words)))
    for word in words:
        command = getattr(command, "commands", {}).get(word, command)
    return {flag for each in command.params for flag in (*each.opts, *each.secondary_opts)}


def _command_for(arguments: list[str], option: Option) -> str | None:
    """The command to give this option to, or None for the one that is running."""
    if option.command:
        return None if option.command in arguments[:1] else option.command
    if option.flag in flags_of(arguments):
        return None
    # Most advice is about reading a file, which `convert` does ahead of any command.
    return next((name for name in ("convert", *COMMANDS) if option.flag in flags_of([name])), None)


def run(arguments: list[str]) -> int:
    context = copy_context()
    context.run(command_for.set, cache(partial(_command_for, arguments)))
    return context.run(_run, arguments)


def _run(arguments: list[str]) -> int:
    # During shell completion, the line being typed arrives in the environment.
    typed = os.environ.get("COMP_WORDS") or os.environ.get("_TYPER_COMPLETE_ARGS") or ""
    try:
        with output.showing_progress():
            build([*arguments, *typed.split()])(arguments, prog_name="ycbb")
    except SystemExit as stop:
        # typer exits 1 on a closed pipe, which here would mean a failed check.
        is_cut_off = isinstance(stop.__context__, BrokenPipeError)
        return _CLOSED_PIPE if is_cut_off else int(stop.code or 0)
    except InputError as error:
        message = as_flags(error.message)
    except ModuleNotFoundError as error:
        if not (extra := _EXTRAS.get(str(error.name).partition(".")[0])):
            raise
        message = f"this needs the `{extra}` extra: pip install '.[{extra}]' in ycbb's folder"
    except BrokenPipeError:
        raise
    except OSError as error:
        message = f"{error.filename or 'output'}: {(error.strerror or str(error)).lower()}"
    except UnicodeEncodeError as error:
        message = f"{quoted(error.object)} cannot be written in {error.encoding}. Set PYTHONUTF8=1."
    except MemoryError:
        message = "out of memory. Split the input into smaller files."
    else:
        return 0
    output.report("error", message)
    return 2


def main() -> None:
    # numpy's idle threads would otherwise spin for the first tenth of a second, and slow this one.
    os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "4")
    # Unwinding lets each command remove its scratch files.
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    for stream in (sys.stdout, sys.stderr):
        stream.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    try:
        code = run(sys.argv[1:])
        sys.stdout.flush()
    except KeyboardInterrupt:
        code = 130
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        code = _CLOSED_PIPE
    gc.freeze()  # Spares the collection at exit.
    sys.exit(code)
