"""What must not be published, and so stops a release or a board before anything is written."""

import numpy as np

from ycbb.core.dataset import Dataset
from ycbb.core.errors import InputError, counted, listed, quoted
from ycbb.core.geometry import are_fractions
from ycbb.core.messages import option
from ycbb.core.tables import CANCELLED, REJECTED
from ycbb.quality.roster import credited_workers, names_within, videos_naming_workers


def refuse_unfit(dataset: Dataset, purpose: str = "a release") -> None:
    dataset.require_one_answer(purpose)
    file = dataset.origin.file
    if not len(dataset.boxes):
        raise InputError(f"there are no boxes for {purpose}", file=file)
    for status in (REJECTED, CANCELLED):
        if len(rows := np.flatnonzero(dataset.answers.status == status)):
            raise InputError(
                f"the data has {counted(len(rows), f'{status} answer')}, which must not be "
                "published as true boxes",
                file=file,
                place=dataset.segment_place(dataset.answers.segment[rows[0]]),
                remedy="Run `ycbb merge` on it, which leaves them out, and use the result.",
            )
    if videos := videos_naming_workers(dataset):
        raise InputError(
            f"a worker's name would be published in the id of {counted(len(videos), 'video')}: "
            f"{listed(map(quoted, videos))}",
            file=file,
            remedy="Rename those videos. If the likeness is chance, rename the worker instead.",
        )
    if are_fractions(dataset.boxes.xyxy) and not (dataset.videos.width <= 2).any():
        raise InputError(
            f"every corner lies from 0 to 1, and {purpose} states its boxes in pixels",
            file=file,
            remedy="Scale them first with "
            + option("coordinates", "normalised", command="convert")
            + ".",
        )


def names_in_texts(dataset: Dataset) -> list[str]:
    """Workers' names that are also words of a label or a sentence, as "basil" may be."""
    texts = {*dataset.tracks.label, *dataset.segments.sentence} - {None}
    return names_within("\n".join(texts), credited_workers(dataset))
