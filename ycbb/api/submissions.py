"""Listing what to predict, and packing predictions for a leaderboard."""

from pathlib import Path
from typing import Unpack

import numpy as np

from ycbb.core.arrays import objects
from ycbb.core.benchmark import vocabulary_of
from ycbb.core.errors import counted
from ycbb.core.files import protecting_inputs, write_file
from ycbb.core.limits import check_range
from ycbb.core.messages import Words, option
from ycbb.core.suffixes import suffix_of
from ycbb.core.warnings import without_effect
from ycbb.formats.inputs import Data, StrPath, captioned
from ycbb.formats.table import writer as table_writer
from ycbb.formats.yc2bb import submission_zip, writer
from ycbb.official import locations
from ycbb.official.references import reference_and_split
from ycbb.report.results import Result
from ycbb.scoring.loading import predictions_to_judge
from ycbb.scoring.methods import takes_reading
from ycbb.scoring.protocols import OWN_PROTOCOL, protocol_for
from ycbb.scoring.reading.options import Reading, ReadingOptions
from ycbb.scoring.samples import SAMPLE, questions_of, slots_of
from ycbb.scoring.submission import prepare


@protecting_inputs()
def queries(
    reference: Data | None = None,
    *,
    out: StrPath | None = None,
    captions: Data | None = None,
    split: str | None = None,
    sample: int | None = None,
    seed: int = 0,
    vocabulary: StrPath | None = None,
) -> Result:
    """A row for each box to predict. With its coordinates filled in, it is a prediction table.

    With `sample`, the rows are those of so many questions, from which `score` estimates the rest.
    """
    check_range(1, sample=sample)
    check_range(0, seed=seed)
    if out:
        suffix_of(out, table_writer.SUFFIXES, "a box table")
    whole, dataset = reference_and_split(reference, split, captions, captioned_if_official=True)
    to_fill = protocol_for(dataset).hit.columns
    questions, drawn = questions_of(
        dataset, vocabulary_of(whole, vocabulary), sample, seed, not sample
    )
    columns = table_writer.query_columns(
        dataset, to_fill, slots_of(questions, drawn) if drawn else None
    )
    rows = len(columns["frame"][1])
    if drawn:
        columns[SAMPLE] = objects([str(drawn)]), np.zeros(rows, np.int64)
    line = f"{counted(rows, 'row')} to predict."
    if out:
        write_file(Path(out), table_writer.encode(columns, Path(out)))
        line = f"Wrote {counted(rows, 'row')} to {out}. Fill in {', '.join(to_fill[:-1])} "
        line += f"and {to_fill[-1]}."
    unused = without_effect("without " + option("sample"), seed=seed, vocabulary=vocabulary) * (
        not sample
    )
    facts = {"rows": rows, "warnings": [*dataset.messages, *unused]}
    return Result(facts, [line], table=lambda: table_writer.to_pandas(columns))


@takes_reading()
@protecting_inputs()
def submit(
    predictions: Data,
    out: StrPath,
    *,
    reference: Data | None = None,
    captions: Data | None = None,
    videos: StrPath | None = None,
    allow_missing: bool = False,
    protocol: str = OWN_PROTOCOL,
    vocabulary: StrPath | None = None,
    name: str | None = None,
    authors: str | None = None,
    link: str | None = None,
    supervision: str | None = None,
    proposals: str | None = None,
    **reading: Unpack[ReadingOptions],
) -> Result:
    """Check predictions against the public test file, and zip them unless some are missing.

    The method is described by `name`, `authors`, `link`, `supervision` and `proposals`.
    """
    from ycbb.leaderboard.method import describe

    suffix_of(out, [".zip"], "a submission", "`ycbb convert` writes other formats.")
    how = Reading.parse(**reading, videos=videos)
    told = {"supervision": supervision, "proposals": proposals}
    description = describe(None, Path(out).stem, name=name, authors=authors, link=link, **told)
    reference = locations.find_reference(locations.PUBLIC_TEST) if reference is None else reference
    wanted = captioned(reference, captions)
    rules, classes = protocol_for(wanted, protocol), vocabulary_of(wanted, vocabulary)
    given = predictions_to_judge(wanted, predictions, classes, how, rules)
    result = prepare(wanted, given, rules, classes, how)
    missing = [gap for own in result.gaps.values() for gap in own]
    lines: list[Words] = [
        own[0] + f", and {counted(len(own) - 1, f'other {kind}')}" * (len(own) > 1)
        for kind, own in result.gaps.items()
        if own
    ]
    lines += ["The JSON output lists every gap."] * (len(missing) > len(lines))
    slots = counted(result.slots, "object frame")
    gaps = f"{result.missing_slots:,} of {slots} are missing"
    if written := allow_missing or not missing:
        files = {
            submission_zip.SUBMISSION: writer.encode(result.dataset, versioned=False),
            submission_zip.DESCRIPTION: description.encode(),
        }
        write_file(Path(out), submission_zip.encode_zip(files))
        outcome = (
            f". {gaps}, and count as misses" if missing else f", with a prediction for all {slots}"
        )
        lines.append(f"Wrote {out}{outcome}.")
    else:
        remedy = "Add them, or fill them with misses using " + option("allow_missing", True) + "."
        lines.append(f"Nothing was written: {gaps}. " + remedy)
    facts = {"written": written, "slots": result.slots, "missing_slots": result.missing_slots}
    return Result(
        facts | {"missing": missing, "warnings": result.warnings},
        lines,
        written,
        dataset=result.dataset,
    )
