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
from typer.core import TyperGroup

from ycbb import __version__
from ycbb.cli import output
from ycbb.cli.groups import with_groups_spread
from ycbb.cli.help_sections import InSections
from ycbb.core.errors import InputError, quoted
from ycbb.core.messages import Option, as_flags, command_for
from ycbb.core.storage.files import declaring_outputs

# Each command's module, function and summary. `ycbb --help` needs only this table, and a command
# only its own module, so neither pays for the options of all the others.
COMMANDS = {
    "download": ("datasets.download", "Fetch the benchmark's annotations and captions."),
    "sample": ("datasets.sample", "Write small generated files to try ycbb on."),
    "score": ("scoring.score", "Score predictions against a reference."),
    "compare": ("scoring.compare", "Test the difference between two sets of predictions."),
    "table": ("scoring.table", "Score many methods and runs into a paper's table."),
    "ask": ("asking.ask", "Ask a served vision-language model about each frame."),
    "queries": ("scoring.queries", "List the boxes to predict, as a table to fill in."),
    "submit": ("scoring.submit", "Check predictions and pack them for a leaderboard."),
    "tasks": ("tasks.tasks", "Split segments into batches for annotators."),
    "sync": ("campaigns.sync", "Send a campaign's tasks to Label Studio, and fetch the answers."),
    "status": ("campaigns.status", "Say where a campaign stands, and what to run next."),
    "import-vatic": ("datasets.import_vatic", "Import VATIC dumps or its database."),
    "import-mturk": ("datasets.import_mturk", "Import Mechanical Turk results."),
    "convert": ("datasets.convert", "Convert annotations between formats."),
    "check": ("datasets.check", "List the faults in an annotation file."),
    "validate-worker": (
        "campaigns.validate_worker",
        "Check workers against clips with known boxes.",
    ),
    "workers": ("campaigns.workers", "Rate workers, and accept or reject each answer."),
    "merge": ("campaigns.merge", "Merge workers' answers into one set of boxes."),
    "release": ("publishing.release", "Write a dataset as a folder ready to upload."),
    "diff": ("publishing.diff", "Say what changed between two versions of a dataset."),
    "stats": ("datasets.stats", "Give a dataset's statistics, and draw charts."),
    "frames": ("features.frames", "Write the annotated frames of videos."),
    "render": ("drawing.render", "Draw predictions and the reference on the frames."),
    "ground": ("drawing.ground", "Box a sentence's objects in a video."),
    "track": ("tracking.track", "Follow given boxes through their videos."),
    "extract": ("features.extract", "Run a detector over videos, into a feature store."),
    "import-features": ("features.import_features", "Turn the released features into a store."),
    "train": ("baselines.train", "Train a baseline."),
    "predict": ("baselines.predict", "Predict boxes with a run or a named baseline."),
    "reproduce": ("baselines.reproduce", "Train and score all the paper's baselines."),
    "curve": ("baselines.curve", "Plot GroundeR's accuracy against the boxes it is given."),
    "leaderboard": ("leaderboard.app", "Host a leaderboard in a plain folder."),
}
# Each heading of `ycbb --help`, by the first command under it.
_HEADINGS = {
    "download": "To start",
    "score": "For researchers who score",
    "tasks": "For dataset builders",
    "frames": "For researchers who run models",
    "leaderboard": "For hosts",
}
_CLOSED_PIPE = 141
_EXTRAS = {
    "av": "video",
    "torch": "baselines",
    "safetensors": "baselines",
    "transformers": "baselines",
}


class _ByUser(TyperGroup):
    def format_commands(self, ctx: Any, formatter: Any) -> None:
        sections: dict[str, list[tuple[str, str]]] = {}
        width, heading = max(map(len, COMMANDS)), ""
        for name, (_, summary) in COMMANDS.items():
            heading = _HEADINGS.get(name, heading)
            sections.setdefault(heading, []).append((name.ljust(width), summary))
        for heading, rows in sections.items():
            with formatter.section(heading):
                formatter.write_dl(rows)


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
    app = typer.Typer(
        name="ycbb",
        cls=_ByUser,
        callback=_root,
        no_args_is_help=True,
        rich_markup_mode=None,
        pretty_exceptions_enable=False,
        context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
    )
    chosen = next((word for word in words if word in COMMANDS), None)
    for name, (location, summary) in COMMANDS.items():
        if chosen is None:
            app.command(name, help=summary)(lambda: None)
        elif name == chosen:
            module, attribute = location.split(".")
            command = getattr(import_module(f"ycbb.cli.{module}"), attribute)
            if isinstance(command, typer.Typer):
                app.add_typer(command, name=name)
            else:
                app.command(name, cls=InSections)(with_groups_spread(command))
    return app


def flags_of(words: Sequence[str]) -> set[str]:
    """Those of the command that these words name."""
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
        with declaring_outputs(), output.showing_progress():
            build([*arguments, *typed.split()])(arguments, prog_name="ycbb")
    except SystemExit as stop:
        # typer exits 1 on a closed pipe, which here would mean a failed check.
        is_cut_off = isinstance(stop.__context__, BrokenPipeError)
        return _CLOSED_PIPE if is_cut_off else int(stop.code or 0)
    except InputError as error:
        message = as_flags(error.message)
    except ModuleNotFoundError as error:
        if error.name not in _EXTRAS:
            raise
        extra = _EXTRAS[error.name]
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
