"""Fetching, reading, converting, checking and describing datasets."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, Unpack

from ycbb.api.imports import ImportOptions, imported
from ycbb.core.benchmark import vocabulary_of
from ycbb.core.dataset import Dataset
from ycbb.core.errors import ContentError, counted
from ycbb.core.files import declaring_outputs, protecting_inputs, write_folder
from ycbb.core.limits import check_range
from ycbb.core.messages import Message
from ycbb.core.warnings import warn_in_python
from ycbb.formats import saving
from ycbb.formats.format import Import
from ycbb.formats.inputs import Data, StrPath, captioned, name_of, opened, paths_in
from ycbb.formats.parsing.source import Hints
from ycbb.official import locations
from ycbb.official.download import fetch_files
from ycbb.quality import lint
from ycbb.report import dataset_tables
from ycbb.report.results import Result
from ycbb.sample import files as sample
from ycbb.stats.summary import flat_summary, measure


def download(sources: StrPath | Sequence[StrPath] = ()) -> Result:
    """Fetch the benchmark's annotations and captions, or take them from these files and URLs."""

    given = sources if isinstance(sources, list | tuple) else [sources]
    files, warnings = fetch_files(list(map(str, given)))
    folder = locations.cache_folder()
    lines = [f"{folder} holds:", *(f"  {path.name}" for path in files)]
    return Result({"folder": folder, "files": files, "warnings": warnings}, lines)


def write_sample(folder: StrPath) -> Result:
    """Write a small generated dataset, predictions, a campaign and a few drawn clips."""

    contents, warnings = sample.write_sample(Path(folder))
    lines = [f"  {name:18} {what}" for name, what in contents.items()]
    return Result({"files": contents}, [f"Wrote generated files to {folder}:", *lines]).noting(
        warnings
    )


def load(path: Data, **options: Unpack[ImportOptions]) -> Dataset:
    """Read files or folders in any format that ycbb knows, as one Dataset.

    The options are those of `ycbb convert`, and docs/formats.md has their meanings. Nothing is
    interpolated unless `fill` is given.
    """
    dataset, _, _ = imported(path, None, **options)
    warn_in_python(dataset.messages)
    return dataset


@protecting_inputs()
def save(dataset: Data, path: StrPath, *, to: str | None = None) -> list[str]:
    """Write in the format `to`, or the one that the suffix implies. Returns what it cannot hold."""
    data = opened(dataset)
    lost = saving.save(data, Path(path), to, Hints(vocabulary=vocabulary_of(data, None)))
    return list(map(str, lost))


@protecting_inputs()
@declaring_outputs()
def convert(
    files: Data, out: StrPath, *, to: str | None = None, fill: bool | None = None, **options: Any
) -> Result:
    """`load` and `save`, with an account of what was read, set aside and lost.

    With a `reference` or an option for reading predictions, they come out in plain pixels.
    """
    dataset, read, hints = imported(files, out, fill=fill, **options)
    lost = saving.save(dataset, Path(out), to, hints)
    origin, kept = dataset.origin.noting(*lint.inverted_warning(dataset)), dataset.counts()
    read |= {"videos": kept["videos"], "segments": kept["segments"]}
    set_aside = {name: count for name, count in origin.set_aside.items() if count}
    facts = {"format": origin.format, **origin.counts, **read, "kept": kept, "set_aside": set_aside}
    return Result(
        facts | {"lost": list(map(str, lost)), "warnings": [*origin.warnings, *lost]},
        dataset_tables.conversion_lines(dataset, read, set_aside, Path(out)),
        dataset=dataset,
    )


def check(
    data: Data, *, captions: Data | None = None, vocabulary: StrPath | None = None, limit: int = 10
) -> Result:
    """List a dataset's faults by kind, each with its first `limit` places."""
    check_range(1, limit=limit)
    findings, notes = [], []
    paths, dataset = paths_in(data), None
    try:
        dataset = opened(data)
    except ContentError as error:
        from ycbb.formats.yc2bb.salvage import salvage

        if not error.faults:
            raise
        is_one_file = len(paths) == 1 and not paths[0].is_dir()
        prefix = "" if is_one_file else f"{error.file}, "
        findings = lint.schema_findings([(prefix + at, why) for at, why in error.faults], limit)
        dataset = salvage(paths[0]) if is_one_file else None
    warnings = [
        Message("checks not run", "The other checks can run once these errors are corrected.")
    ]
    if dataset is not None:
        dataset = captioned(dataset, captions)
        findings += lint.lint(dataset, vocabulary_of(dataset, vocabulary), limit)
        notes, warnings = list(lint.notes(dataset)), list(dataset.messages)
    errors = sum(finding.count for finding in findings if finding.severity == lint.ERROR)
    others = sum(finding.count for finding in findings) - errors + len(warnings)
    name = ", ".join(map(str, paths)) or "The dataset"
    lines = [*dataset_tables.finding_lines(findings), *(f"note: {note}" for note in notes)]
    facts = {"passed": not errors, "errors": errors, "findings": findings, "notes": notes}
    return Result(
        facts | {"warnings": warnings},
        [*lines, f"{name}: {counted(errors, 'error')}, {counted(others, 'warning')}."],
        ok=not errors,
        table=findings,
    )


@protecting_inputs()
def describe(
    data: Data | None = None, *, out: StrPath | None = None, vocabulary: StrPath | None = None
) -> Result:
    """Count a dataset by subset, or else the whole benchmark. `out` is a folder for figures."""
    from ycbb.stats.distributions import TOPICS

    how = Import(leave_out=paths_in(out))
    dataset = locations.whole_benchmark() if data is None else opened(data, how)
    statistics = measure(dataset, vocabulary_of(dataset, vocabulary))
    whole, warnings = statistics.whole.summary(), statistics.warnings
    subsets = {name: each.summary() for name, each in statistics.subsets.items()}
    built = [(topic, topic.build(statistics)) for topic in TOPICS]
    lacking = [topic for topic, figure in built if figure is None]
    absent = {topic.name: topic.needs for topic in lacking}
    notes = [f"No {name} figure: it needs " + needs + "." for name, needs in absent.items()]
    summary = dataset_tables.summary_table(whole, subsets)
    if out:
        from ycbb.report.stats_figures import figure_warnings, stats_files

        drawn = [(topic, figure) for topic, figure in built if figure is not None]
        warnings += figure_warnings(drawn)
        name = dataset.origin.file if data is None else name_of(data, "a dataset")
        write_folder(Path(out), stats_files(drawn, lacking, summary, f"From {name}", warnings))
        notes.append(f"Wrote {counted(len(drawn), 'figure')} and index.html to {out}.")
    return Result(
        whole | {"subsets": subsets, "absent_figures": absent, "warnings": warnings},
        [summary, *notes],
        table=[{"subset": k} | flat_summary(own) for k, own in (subsets | {"all": whole}).items()],
    )
