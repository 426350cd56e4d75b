"""List the boxes to predict."""

from pathlib import Path

import numpy as np

from ycbb.core.arrays import objects
from ycbb.core.benchmark import vocabulary_of
from ycbb.core.errors import counted
from ycbb.core.limits import check_range
from ycbb.core.messages import option
from ycbb.core.storage.files import protecting_inputs, write_file
from ycbb.core.storage.suffixes import suffix_of
from ycbb.core.warnings import without_effect
from ycbb.formats.inputs import Data, StrPath
from ycbb.formats.official.references import reference_and_split
from ycbb.formats.table import writer as table_writer
from ycbb.report.results import Result
from ycbb.scoring.protocols import protocol_for
from ycbb.scoring.samples import SAMPLE, questions_of, slots_of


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
