"""Listing what to predict, and packing predictions for a leaderboard."""

from pathlib import Path

from ycbb.api import inputs
from ycbb.api.inputs import Data, StrPath
from ycbb.api.results import DatasetResult, TableResult
from ycbb.core.errors import InputError, counted
from ycbb.core.files import protecting_inputs, write_file
from ycbb.core.vocabulary import load_vocabulary
from ycbb.formats.table import writer as table_writer
from ycbb.formats.yc2bb import submission_zip, writer
from ycbb.official import finding
from ycbb.scoring.adapting.convention import Convention
from ycbb.scoring.submission import prepare

_MOST_GAPS_SHOWN = 200


@protecting_inputs()
def queries(
    reference: Data | None = None,
    *,
    out: StrPath | None = None,
    captions: Data | None = None,
    split: str | None = None,
) -> TableResult:
    """A row for each box to predict. With its coordinates filled in, it is a prediction table."""
    _, dataset = inputs.reference_and_split(reference, split, captions, captioned_if_official=True)
    dataset.require_one_answer("a reference")
    if not (rows := int(dataset.track_length.sum())):
        remedy = "Give the validation or public test file."
        raise InputError("there are no objects to predict", file=dataset.origin.file, remedy=remedy)
    columns, line = table_writer.query_columns(dataset), f"{counted(rows, 'row')} to predict."
    if out:
        write_file(Path(out), table_writer.encode(columns, Path(out)))
        line = f"Wrote {counted(rows, 'row')} to {out}. Fill in xtl, ytl, xbr and ybr."
    facts = {"rows": rows, "warnings": dataset.warnings}
    return TableResult(facts, [line], table=lambda: table_writer.to_pandas(columns))


@protecting_inputs()
def submit(
    predictions: Data,
    out: StrPath,
    *,
    reference: Data | None = None,
    coordinates: str | None = None,
    frame_offset: int = 0,
    fps: float | None = None,
    fill: bool = False,
    top_score: bool = False,
    captions: Data | None = None,
    allow_missing: bool = False,
    vocabulary: StrPath | None = None,
    **method: str | None,
) -> DatasetResult:
    """Check predictions against the public test file, and zip them unless some are missing.

    The method is described by `name`, `authors`, `link`, `supervision` and `proposals`.
    """
    from ycbb.leaderboard.method import describe

    description = describe(None, Path(out).stem, **method)
    convention = Convention.parse(coordinates, frame_offset, fps, fill, top_score)
    classes = load_vocabulary(vocabulary)
    reference = finding.find_reference(finding.PUBLIC_TEST) if reference is None else reference
    wanted = inputs.captioned(reference, captions)
    given = inputs.predictions_for(wanted, predictions, classes, top_score)
    result = prepare(wanted, given, classes, convention)
    lines = result.missing[:_MOST_GAPS_SHOWN]
    if len(lines) < len(result.missing):
        lines.append(f"and {len(result.missing) - len(lines):,} more, which the JSON lists")
    slots = counted(result.slots, "slot")
    gaps = f"{result.missing_slots:,} of {slots} are missing"
    if written := allow_missing or not result.missing:
        files = {
            submission_zip.SUBMISSION: writer.encode(result.dataset, versioned=False),
            submission_zip.DESCRIPTION: description.encode(),
        }
        write_file(Path(out), submission_zip.encode_zip(files))
        outcome = f"{gaps}, and count as misses" if result.missing else f"all {slots}"
        lines.append(f"Wrote {out}: {outcome}.")
    else:
        remedy = "Add them, or fill them with misses using `allow_missing=True`."
        lines.append(f"Nothing was written: {gaps}. {remedy}")
    facts = {key: getattr(result, key) for key in ("slots", "missing_slots", "missing", "warnings")}
    return DatasetResult({"written": written, **facts}, lines, written, dataset=result.dataset)
