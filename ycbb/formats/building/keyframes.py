"""Fill the frames between keyframes exactly as VATIC does."""

import numpy as np

from ycbb.core.arrays import Ints
from ycbb.core.dataset import Dataset
from ycbb.core.errors import counted
from ycbb.core.grouping import expand
from ycbb.core.limits import check_slots
from ycbb.core.messages import option
from ycbb.core.warnings import on_file


def _gaps(dataset: Dataset) -> Ints:
    """The number of shown frames from each box to the next of its track; 1 after the last."""
    boxes = dataset.boxes
    step = dataset.answers.frame_step[dataset.tracks.answer[boxes.track]]
    gaps = np.ones(len(boxes), np.int64)
    gaps[:-1] = np.where(np.diff(boxes.track) == 0, np.diff(boxes.frame) // step[:-1], 1)
    return np.maximum(gaps, 1)


def filled(dataset: Dataset, *, from_database: bool = False, whole_pixels: bool = True) -> Dataset:
    """In the database a stretch is lost if either of its ends is; a dump has had that applied."""
    keys = dataset.boxes
    gaps = _gaps(dataset)
    check_slots(int(gaps.sum()), dataset.origin.file)
    left, offset = expand(gaps)
    has_next = np.append(np.diff(keys.track) == 0, False)[: len(keys)]
    right = left + has_next[left]
    start = keys.xyxy[left]
    end = keys.xyxy[right]
    # VATIC's order of operations: another order truncates some values differently.
    between = start + ((end - start) / gaps[left, None]) * offset[:, None]
    between = np.trunc(between) if whole_pixels else between
    step = dataset.answers.frame_step[dataset.tracks.answer[keys.track[left]]]
    boxes = keys.take(left).replace(
        frame=keys.frame[left] + offset * step,
        xyxy=np.where(offset[:, None] == 0, start, between),
        outside=keys.outside[left] | (keys.outside[right] & from_database),
        generated=keys.generated[left] | (offset > 0),
    )
    return dataset.replace(boxes=boxes, origin=dataset.origin.replace(is_filled=True))


def holds_only_keyframes(dataset: Dataset) -> bool:
    """VATIC's text dumps have no gaps, unless someone has removed the generated rows."""
    return not dataset.boxes.generated.any() and bool(_gaps(dataset).sum() > 2 * len(dataset.boxes))


def with_gaps_noted(dataset: Dataset) -> Dataset:
    skipped = (_gaps(dataset) - 1) * ~dataset.boxes.outside
    if not skipped.any():
        return dataset
    return dataset.with_warnings(
        on_file(
            dataset.origin.file,
            "gaps",
            f"tracks skip {counted(skipped.sum(), 'frame')} while in view, first after "
            f"{dataset.box_place(int(np.argmax(skipped > 0)))}. Those frames have no box; "
            "importing with " + option("fill", True) + " interpolates them.",
            bears_on_result=True,
            count=skipped.sum(),
        )
    )
