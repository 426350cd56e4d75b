"""`ycbb check`, `stats` and `sample`."""

from pathlib import Path
from typing import Annotated

import typer

from ycbb.cli import options as opt
from ycbb.cli.output import finish
from ycbb.core.errors import ContentError, counted


def check(
    file: Annotated[Path, typer.Argument(help="Annotations or predictions, in any format.")],
    captions: opt.Captions = None,
    vocabulary: opt.Vocabulary = None,
    limit: Annotated[
        int, typer.Option(min=1, help="How many places to list for each kind of fault.")
    ] = 10,
    json: opt.Json = False,
) -> None:
    """List every fault with its place. Errors exit 1, and warnings 0.

    Example: ycbb check dataset.json --captions youcookii_annotations_trainval.json
    """
    from ycbb.core.combine import with_captions
    from ycbb.core.dataset import Dataset
    from ycbb.core.vocabulary import load_vocabulary
    from ycbb.formats.loading import load
    from ycbb.formats.yc2bb.salvage import salvage
    from ycbb.quality.lint import ERROR, lint, notes, schema_findings

    classes, findings = load_vocabulary(vocabulary), []
    dataset: Dataset | None
    try:
        dataset = load(file)
    except ContentError as error:
        if not error.faults:
            raise
        prefix = f"{error.file}, " if file.is_dir() else ""
        findings = schema_findings(
            [(prefix + place, cause) for place, cause in error.faults], limit
        )
        dataset = salvage(file)
    if dataset is None:
        warnings = ["The other checks can run once these errors are mended."]
    else:
        dataset = with_captions(dataset, load(captions)) if captions else dataset
        findings, warnings = findings + lint(dataset, classes, limit), list(dataset.origin.warnings)
    lines = []
    for finding in findings:
        lines += [
            f"{finding.severity}: {finding.kind} ({finding.count:,})",
            *(f"  {p}" for p in finding.places),
        ]
        if finding.count > len(finding.places):
            lines.append(f"  and {finding.count - len(finding.places):,} more")
    facts = list(notes(dataset)) if dataset else []
    lines += [f"note: {fact}" for fact in facts]
    errors = sum(finding.count for finding in findings if finding.severity == ERROR)
    others = sum(finding.count for finding in findings) - errors + len(warnings)
    lines.append(f"{file}: {counted(errors, 'error')}, {counted(others, 'warning')}.")
    finish(
        {
            "passed": not errors,
            "errors": errors,
            "findings": findings,
            "notes": facts,
            "warnings": warnings,
        },
        json,
        lines,
    )
    raise typer.Exit(1 if errors else 0)


def stats(
    files: Annotated[
        list[Path] | None,
        typer.Argument(
            help="Annotation and caption files, joined by video and segment. Default: "
            "$YCBB_REFERENCE, else all that `ycbb download` fetched."
        ),
    ] = None,
    out: Annotated[
        Path | None, opt.out_option("A folder for the figures (PNG, PDF, CSV) and index.html.")
    ] = None,
    vocabulary: opt.Vocabulary = None,
    table: opt.Style = opt.TableStyle.TEXT,
    json: opt.Json = False,
) -> None:
    """Count a dataset by subset, and draw its figures.

    Example: ycbb stats annotations.json captions.json --out figures
    """
    from ycbb.core.files import write_folder
    from ycbb.core.vocabulary import load_vocabulary
    from ycbb.formats.loading import Import, load_all
    from ycbb.official import finding as official
    from ycbb.report.stats_tables import summary_table
    from ycbb.stats.distributions import TOPICS
    from ycbb.stats.summary import measure

    dataset = load_all(files, Import(fill=False))[0] if files else official.whole_benchmark()
    statistics = measure(dataset, load_vocabulary(vocabulary))
    whole = statistics.whole.summary()
    subsets = {name: each.summary() for name, each in statistics.subsets.items()}
    built = [(topic, topic.build(statistics)) for topic in TOPICS]
    absent = {topic.name: topic.needs for topic, data in built if data is None}
    notes = [f"No {name} figure: it needs {needs}." for name, needs in absent.items()]
    summary = summary_table(whole, subsets)
    if out:
        from ycbb.report.stats_figures import figure_warnings, stats_files

        drawn = [(topic, data) for topic, data in built if data is not None]
        statistics.warnings.extend(figure_warnings(drawn))
        lead = "From " + (
            ", ".join(path.name for path in files) if files else str(dataset.origin.file)
        )
        write_folder(out, stats_files(drawn, summary, lead, statistics.warnings + notes))
        notes.append(f"Wrote {counted(len(drawn), 'figure')} and index.html to {out}.")
    result = whole | {"subsets": subsets, "absent_figures": absent, "warnings": statistics.warnings}
    finish(result, json, [summary, *notes], table)


def download(
    sources: Annotated[
        list[str] | None,
        typer.Option(
            "--from",
            metavar="FILE_OR_URL",
            help="Take this archive or JSON file, and fetch nothing else. Repeatable.",
        ),
    ] = None,
    json: opt.Json = False,
) -> None:
    """Fetch YC2-BB's annotations and captions into $YCBB_HOME, or else your cache folder.

    Example: ycbb download --from yc2_bb.tar.gz
    """
    from ycbb.official import downloading

    result = downloading.download(sources or ())
    lines = [f"{result.folder} holds:", *(f"  {path.name}" for path in result.files)]
    finish(result.to_dict(), json, lines)


def sample(
    folder: Annotated[Path, typer.Argument(help="Where to write the files.")],
    json: opt.Json = False,
) -> None:
    """Write a small generated dataset, predictions and campaign to try the commands on.

    Example: ycbb sample demo
    """
    from ycbb.sample.files import write_sample

    contents = write_sample(folder)
    lines = [
        f"Wrote generated files to {folder}:",
        *(f"  {name:18} {what}" for name, what in contents.items()),
    ]
    finish({"files": contents}, json, lines)
