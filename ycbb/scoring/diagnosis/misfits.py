"""Notice predictions whose videos, segments or labels are not the reference's."""

from collections.abc import Iterable, Iterator
from pathlib import PurePosixPath

import numpy as np

from ycbb.core.arrays import Ints, present
from ycbb.core.dataset import Dataset
from ycbb.core.errors import counted, listed, quoted
from ycbb.core.grouping import factorize, group_max, rank_by
from ycbb.core.messages import option
from ycbb.core.origin import PlacedByClock
from ycbb.scoring.diagnosis.mistakes import MISFIT, Mistake
from ycbb.scoring.diagnosis.skill import LEAST_RATIO, LEAST_Z, z_score
from ycbb.scoring.pairing import Pairing
from ycbb.scoring.protocols.standard import ByClass

NO_FIT = "these predictions do not fit this reference"
_LEAST_BOXES = 30
_ALIKE_PROFILES = 0.15


def misfit(pairing: Pairing, rule: ByClass) -> Mistake | None:
    """An incomplete run is none: what it does have must be for something else."""
    if not len(pairing.segment) or not rule.follows_numbers(pairing):
        return None
    return (
        _misspelt_videos(pairing)
        or _other_unit(pairing)
        or _renumbered_segments(pairing)
        or _other_segments(pairing)
        or _own_image_ids(pairing)
        or _other_labels(pairing, rule)
    )


def _misspelt_videos(pairing: Pairing) -> Mistake | None:
    ours = set(pairing.reference.videos.id)
    theirs = set(pairing.predictions.videos.id)
    lacking = {_bare(name): name for name in sorted(ours - theirs)}
    if not (misspelt := sorted(name for name in theirs - ours if _bare(name) in lacking)):
        return None
    return Mistake(
        MISFIT,
        f"the ids of {counted(len(misspelt), 'video')} are spelt otherwise in the reference, which "
        f"has {quoted(lacking[_bare(misspelt[0])])} for {quoted(misspelt[0])}",
        "Write each id as the reference does.",
    )


def _other_unit(pairing: Pairing) -> Mistake | None:
    clock = pairing.predictions.origin.detail(PlacedByClock)
    if not (clock and clock.likely_unit):
        return None
    cause = f"the times miss the reference's, and would meet them if they are {clock.likely_unit}"
    return Mistake(MISFIT, cause, "Give seconds under time_s, or milliseconds under time_ms.")


def _bare(video: str) -> str:
    """An id without its folders, a file's ending or its letter case."""
    path = PurePosixPath(video.replace("\\", "/"))
    is_ending = path.suffix[1:2].isalpha() and len(path.suffix) <= 5
    return (path.stem if is_ending else path.name).lower()


def _renumbered_segments(pairing: Pairing) -> Mistake | None:
    """Whether each segment's labels and length agree far better under another numbering."""
    reference = pairing.reference
    predictions = pairing.predictions
    if (pairing.segment >= 0).all() and len(predictions.segments) == len(reference.segments):
        return None
    asked = _contents(reference, pairing.reference_class, reference.segments.frames)
    reach = group_max(
        predictions.box_segment, predictions.boxes.frame + 1, len(predictions.segments)
    )
    given = _contents(predictions, pairing.class_, reach)

    def agreement(numbers: Iterable[int]) -> np.ndarray:
        """Give each asked segment a point for being there, for its labels and for its length."""
        points = []
        for ((video, _), (classes, frames)), number in zip(asked.items(), numbers, strict=True):
            found = given.get((video, number))
            points.append(0 if found is None else 1 + (found[0] == classes) + (found[1] == frames))
        return np.array(points, float)

    own = np.array([number for _, number in asked])
    as_given = agreement(own)
    for numbers, mistake in _other_numberings(list(asked), predictions):
        other = agreement(numbers)
        differs = numbers != own
        if not other[differs].any() or other[differs].sum() < LEAST_RATIO * as_given[differs].sum():
            continue
        is_all_explained = (other > 0).sum() == len(given) > (as_given > 0).sum()
        if is_all_explained or z_score(other - as_given) >= LEAST_Z:
            return mistake
    return None


def _other_numberings(
    asked: list[tuple[str, int]], predictions: Dataset
) -> Iterator[tuple[Ints, Mistake]]:
    """The numbers that the asked segments would have under each, and what to say of it."""
    own = np.array([number for _, number in asked])
    ours = int(own.min())
    theirs = int(predictions.segments.number.min())
    if {ours, theirs} == {0, 1}:
        cause = f"the segments count from {theirs}, and the reference's count from {ours}"
        remedy = f"{'Subtract 1 from' if theirs else 'Add 1 to'} each segment's number."
        yield own + theirs - ours, Mistake(MISFIT, cause, remedy)
    video, _ = factorize(name for name, _ in asked)
    cause = "each video's segments are numbered in turn, but the reference skips some numbers"
    yield rank_by(video, own) + theirs, Mistake(MISFIT, cause, "Use the reference's own numbers.")


def _contents(
    dataset: Dataset, class_: np.ndarray, frames: np.ndarray
) -> dict[tuple[str, int], tuple[set[int], int]]:
    """The classes and the length of each segment that has objects."""
    found: dict[tuple[str, int], tuple[set[int], int]] = {}
    for segment, own in zip(dataset.track_segment.tolist(), class_.tolist(), strict=True):
        classes, _ = found.setdefault(dataset.segment_keys[segment], (set(), int(frames[segment])))
        classes.add(own)
    return found


def _other_segments(pairing: Pairing) -> Mistake | None:
    reference = pairing.reference
    predictions = pairing.predictions
    if (pairing.segment >= 0).any():
        return None
    return Mistake(
        MISFIT,
        f"{NO_FIT}, which has none of their segments. They start with "
        f"{predictions.segment_place(predictions.track_segment[0])}, and it starts with "
        f"{reference.segment_place(0)}",
        "Check that both are of one split, and that they name videos and segments alike.",
    )


def _own_image_ids(pairing: Pairing) -> Mistake | None:
    """Whether COCO results have the reference's mix of classes, but in frames that lack them.

    A detector's own choice of labels is not that: its classes come in other proportions.
    """
    reference = pairing.reference
    predictions = pairing.predictions
    if predictions.origin.format != "coco-results" or len(predictions.boxes) < _LEAST_BOXES:
        return None
    track = predictions.boxes.track
    classes = int(pairing.reference_class.max()) + 1
    is_paired = np.isin(track, pairing.by_class)
    if is_paired.mean() > 0.5 or is_paired.sum() > 0.5 * reference.track_length.sum():
        return None
    asked = np.bincount(pairing.reference_class, reference.track_length, classes)
    given = np.bincount(pairing.class_[track], minlength=classes)
    # Sorted, since categories may be numbered in another way too.
    profiles = [np.sort(each)[::-1][:classes] / each.sum() for each in (asked, given)]
    if np.abs(profiles[0] - profiles[1]).sum() / 2 > _ALIKE_PROFILES:
        return None
    return Mistake(
        MISFIT,
        f"{NO_FIT}: most boxes land in frames that have no object of their class, so the image_id "
        "or category_id numbers seem to be another file's",
        "Use the ids of the reference as a COCO file, which "
        + option("to", "coco", command="convert")
        + " writes.",
    )


def _other_labels(pairing: Pairing, rule: ByClass) -> Mistake | None:
    """A detector may find only things that were not asked for, but not just as many of them."""
    labels = pairing.predictions.tracks.label[pairing.segment >= 0]
    if pairing.is_known_class.any() or not present(labels).all():
        return None
    if (rule.partners(pairing) >= 0).any():
        return None
    asked = np.isin(pairing.reference.track_segment, pairing.segment)
    are_numbers = all(str(label).isdigit() for label in set(labels))
    if not are_numbers and not len(labels) == asked.sum() >= 3:
        return None
    theirs = listed(map(quoted, dict.fromkeys(labels)))
    ours = listed(map(quoted, dict.fromkeys(pairing.reference.tracks.label)))
    return Mistake(
        MISFIT,
        f"{NO_FIT}: none of their labels, {theirs}, is among its labels, {ours}",
        "Label each box with the name that was asked for.",
    )
