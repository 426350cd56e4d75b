"""List the faults of a dataset."""

from ycbb.core.benchmark import vocabulary_of
from ycbb.core.errors import ContentError, counted
from ycbb.core.limits import check_range
from ycbb.core.messages import Message
from ycbb.formats.inputs import Data, StrPath, captioned, opened, paths_in
from ycbb.report.results import Result
from ycbb.stats import lint, tables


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
    lines = [*tables.finding_lines(findings), *(f"note: {note}" for note in notes)]
    facts = {"passed": not errors, "errors": errors, "findings": findings, "notes": notes}
    return Result(
        facts | {"warnings": warnings},
        [*lines, f"{name}: {counted(errors, 'error')}, {counted(others, 'warning')}."],
        ok=not errors,
        table=findings,
    )
