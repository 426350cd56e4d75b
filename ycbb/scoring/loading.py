"""Open predictions with all that their reference can tell their reader."""

from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from msgspec.structs import replace

from ycbb.core.arrays import as_array
from ycbb.core.combine import with_captions
from ycbb.core.dataset import Dataset
from ycbb.core.errors import InputError
from ycbb.core.vocabulary import Vocabulary
from ycbb.core.warnings import FRACTIONS
from ycbb.formats import loading
from ycbb.formats.format import Import
from ycbb.formats.inputs import Data, is_array, items_of, opened_and_counted
from ycbb.formats.official import locations
from ycbb.formats.parsing.source import Hints
from ycbb.scoring.outcomes import without_blanks
from ycbb.scoring.protocols.standard import Protocol
from ycbb.scoring.reading.options import Reading
from ycbb.scoring.submission import in_layout_of


def predictions_for(
    reference: Dataset | None,
    data: Data,
    vocabulary: Vocabulary,
    reading: Reading,
    how: Import | None = None,
) -> tuple[Dataset, dict[str, int]]:
    """The benchmark's own files have no times, so its captions are read if a row needs them."""

    @cache
    def with_times(dataset: Dataset) -> Dataset:
        is_timed = not np.isnan(dataset.segments.start_s).all()
        path = None if is_timed else locations.captions_for(Path(dataset.origin.file or ""))
        return with_captions(dataset, loading.load(path)) if path else dataset

    how = how or Import()
    hints = replace(how.hints, reference=reference, vocabulary=vocabulary, with_times=with_times)
    told_order = reading.coordinates.order if reading.is_told else None
    hints = replace(hints, top_score=reading.top_score, told_order=told_order)
    if reference is not None:
        data = [_laid_out(reference, each) if is_array(each) else each for each in items_of(data)]
    dataset, counts = opened_and_counted(data, replace(how, hints=hints, are_shards=True))
    if reading.coordinates.extent or reading.coordinates.is_literal or reading.as_given:
        dataset = dataset.replace(origin=dataset.origin.without_warnings(FRACTIONS))
    if reading.videos:
        from ycbb.video.media_folder import MediaFolder
        from ycbb.video.sizes import with_native_sizes

        dataset = with_native_sizes(dataset, MediaFolder(reading.videos))
    return dataset, counts


def _laid_out(reference: Dataset, rows: Any) -> Dataset:
    """Place an array that has a box, and perhaps a score, for each row of `queries()`."""
    values = as_array(rows)
    slots = int(reference.track_length.sum())
    if values.shape not in ((slots, 4), (slots, 5)) or values.dtype.kind not in "fiu":
        raise InputError(
            f"expected numbers of shape ({slots}, 4), but got {values.dtype} {values.shape}",
            remedy="Give one box for each row of queries(). A fifth column may hold its score.",
        )
    score = values[:, 4] if values.shape[1] == 5 else np.nan
    return in_layout_of(reference, without_blanks(values[:, :4].astype(float)), score)


def predictions_to_judge(
    reference: Dataset, data: Data, vocabulary: Vocabulary, reading: Reading, protocol: Protocol
) -> Dataset:
    """Read predictions for a score or a submission."""
    how = Import(hints=Hints(wants_one_box=not protocol.pairing.counts_every_box))
    return predictions_for(reference, data, vocabulary, reading, how)[0]
