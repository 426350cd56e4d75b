"""List the boxes to predict."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from ycbb.core.arrays import Column, objects
from ycbb.core.benchmark import vocabulary_of
from ycbb.core.errors import counted, in_words
from ycbb.core.limits import check_range
from ycbb.core.messages import option
from ycbb.core.storage.files import write_file
from ycbb.core.storage.suffixes import suffix_of
from ycbb.core.warnings import without_effect
from ycbb.formats import options as opt
from ycbb.formats.inputs import Data, StrPath
from ycbb.formats.official.references import reference_and_split
from ycbb.formats.table import writer as table_writer
from ycbb.report.results import Result, not_in_json, public_call, result
from ycbb.report.tables import Block
from ycbb.scoring.protocols import protocol_for
from ycbb.scoring.samples import SAMPLE, questions_of, slots_of

if TYPE_CHECKING:
    import pandas as pd


@result
class Queries(Result):
    """Its table has a row for each box to predict."""

    rows: int
    columns: dict[str, Column] = not_in_json()
    to_fill: Sequence[str] = not_in_json()
    out: StrPath | None = not_in_json()

    def _blocks(self) -> Iterator[Block]:
        rows = counted(self.rows, "row")
        if self.out:
            yield f"Wrote {rows} to {self.out}. Fill in {in_words(self.to_fill, 'and')}."
        else:
            yield f"{rows} to predict."

    def to_pandas(self) -> "pd.DataFrame":
        return table_writer.to_pandas(self.columns)


@public_call
def queries(
    reference: Data | None = None,
    *,
    out: StrPath | None = None,
    captions: opt.Captions = None,
    split: opt.Split = None,
    sample: opt.Sample = None,
    seed: opt.Seed = 0,
    vocabulary: opt.Vocabulary = None,
) -> Queries:
    """List the boxes to predict, as a table for `out`. Filled in, it is a file of predictions."""
    check_range(1, sample=sample)
    check_range(0, seed=seed)
    if out:
        suffix_of(out, table_writer.SUFFIXES, "a box table")
    whole, dataset = reference_and_split(reference, split, captions, captioned_if_official=True)
    to_fill = protocol_for(dataset).hit.columns
    classes = vocabulary_of(whole, vocabulary)
    questions, drawn = questions_of(dataset, classes, sample, seed, all_frames=not sample)
    slots = slots_of(questions, drawn) if drawn else None
    columns = table_writer.query_columns(dataset, to_fill, slots)
    rows = len(columns["frame"][1])
    warnings = dataset.messages
    if drawn:
        columns[SAMPLE] = objects([str(drawn)]), np.zeros(rows, np.int64)
    if not sample:
        warnings += without_effect("without " + option("sample"), seed=seed, vocabulary=vocabulary)
    if out:
        write_file(Path(out), table_writer.encode(columns, Path(out)))
    return Queries(rows=rows, columns=columns, to_fill=to_fill, out=out, messages=warnings)
