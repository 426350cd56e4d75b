"""List the faults of a dataset."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Annotated

from ycbb.core.benchmark import vocabulary_of
from ycbb.core.dataset import Dataset
from ycbb.core.errors import ContentError, counted
from ycbb.core.limits import check_range
from ycbb.core.messages import Message
from ycbb.core.options import Help
from ycbb.formats import options as opt
from ycbb.formats.inputs import Data, captioned, opened, paths_in
from ycbb.report.results import Result, data_frame, not_in_json, public_call, result
from ycbb.report.tables import Block
from ycbb.stats import lint

if TYPE_CHECKING:
    import pandas as pd


@result
class Checked(Result):
    """Its table has a row for each kind of fault."""

    passed: bool
    errors: int
    findings: list[lint.Finding]
    notes: list[str]
    name: str = not_in_json()

    @property
    def ok(self) -> bool:
        return self.passed

    def _blocks(self) -> Iterator[Block]:
        for finding in self.findings:
            yield f"{finding.severity}: {finding.kind} ({finding.count:,})"
            yield from (f"  {place}" for place in finding.places)
            if finding.count > len(finding.places):
                yield f"  and {finding.count - len(finding.places):,} more"
        yield from (f"note: {note}" for note in self.notes)
        others = sum(each.count for each in self.findings) - self.errors + len(self.messages)
        yield f"{self.name}: {counted(self.errors, 'error')}, {counted(others, 'warning')}."

    def to_pandas(self) -> "pd.DataFrame":
        return data_frame(self.findings)


@public_call
def check(
    data: Data,
    *,
    captions: opt.Captions = None,
    vocabulary: opt.Vocabulary = None,
    limit: Annotated[int, Help("How many places to list for each kind of fault.")] = 10,
) -> Checked:
    """List a dataset's faults by kind."""
    check_range(1, limit=limit)
    dataset, findings = _what_can_be_read(data, limit)
    notes = []
    if dataset is None:
        text = "The other checks can run once these errors are corrected."
        warnings = [Message("checks not run", text)]
    else:
        dataset = captioned(dataset, captions)
        findings += lint.lint(dataset, vocabulary_of(dataset, vocabulary), limit)
        notes = list(lint.notes(dataset))
        warnings = dataset.messages
    errors = sum(each.count for each in findings if each.severity == lint.ERROR)
    return Checked(
        passed=not errors,
        errors=errors,
        findings=findings,
        notes=notes,
        name=", ".join(map(str, paths_in(data))) or "The dataset",
        messages=warnings,
    )


def _what_can_be_read(data: Data, limit: int) -> tuple[Dataset | None, list[lint.Finding]]:
    """The dataset, or its sound part where there is one, and the faults that its reader found."""
    try:
        return opened(data), []
    except ContentError as error:
        from ycbb.formats.yc2bb.salvage import salvage

        if not error.faults:
            raise
        paths = paths_in(data)
        if len(paths) == 1 and not paths[0].is_dir():
            return salvage(paths[0]), lint.schema_findings(error.faults, limit)
        faults = [(f"{error.file}, {place}", cause) for place, cause in error.faults]
        return None, lint.schema_findings(faults, limit)
