"""Notice a reference that is not the one meant, or that is no reference at all."""

import numpy as np

from ycbb.core.dataset import Dataset
from ycbb.core.errors import InputError, counted, listed
from ycbb.core.geometry import are_fractions
from ycbb.core.messages import option
from ycbb.core.splits import video_splits
from ycbb.core.tables import REJECTED, UNLISTED
from ycbb.scoring.diagnosis.mistakes import COORDINATES, MISFIT, Mistake
from ycbb.scoring.targets import Targets

_LEAST_BOXES = 100


def refuse_boxless(predictions: Dataset) -> None:
    if predictions.tracks.withheld.any() and not len(predictions.boxes):
        remedy = "Fill in their coordinates, or check the order of the arguments."
        raise InputError(
            "these predictions list the objects, but have no boxes",
            file=predictions.origin.file,
            remedy=remedy,
        )


def swapped(reference: Dataset, predictions: Dataset) -> Mistake | None:
    only_predictions_sized = (
        np.isnan(reference.videos.width).all() and (predictions.videos.width > 0).any()
    )
    only_predictions_hide = reference.visible.all() and not predictions.visible.all()
    only_reference_scored = (
        np.isnan(predictions.boxes.score).all() and not np.isnan(reference.boxes.score).any()
    )
    is_submission = reference.origin.is_official_layout
    is_model = only_predictions_hide and only_reference_scored
    lists_every_frame = (reference.tracks.length != UNLISTED).all()
    if not (
        (only_predictions_sized and (is_submission or is_model))
        or (is_model and lists_every_frame)
        or (only_predictions_hide and _only_predictions_are_annotated(reference, predictions))
    ):
        return None
    return Mistake(
        MISFIT,
        "the arguments look swapped: this reference has the layout of a submission, and "
        f"{predictions.origin.file or 'the other file'} has that of a reference",
        "Exchange them.",
        file=reference.origin.file,
    )


def _only_predictions_are_annotated(reference: Dataset, predictions: Dataset) -> bool:
    """People tell an occluded object from one that is out of view, and a model boxes each slot."""
    boxes = predictions.boxes
    has_every_box = len(reference.boxes) == reference.track_length.sum() >= _LEAST_BOXES
    return bool(has_every_box and (boxes.occluded & ~boxes.outside).any() and boxes.outside.any())


def unsound_reference(targets: Targets, read: Dataset) -> Mistake | None:
    reference = targets.reference
    if rejected := int((reference.answers.status == REJECTED).sum()):
        return Mistake(
            MISFIT,
            f"the reference includes {counted(rejected, 'rejected answer')}",
            "`ycbb merge` drops them.",
            file=reference.origin.file,
        )
    if are_fractions(targets.xyxy) and read.visible.any():
        predicted = read.boxes.xyxy[read.visible]
        if np.median(predicted.max(axis=1)) > 5:
            return Mistake(
                COORDINATES,
                "the reference's corners all lie from 0 to 1, and the predictions are in pixels",
                "Bring the reference to pixels first, with "
                + option("coordinates", "normalised", command="convert")
                + ".",
                file=reference.origin.file,
            )
    return None


def one_subset(targets: Targets, predictions: Dataset) -> Mistake | None:
    """Whether the reference mixes subsets, and the predictions are for just one whole subset."""
    reference = targets.reference
    videos = np.flatnonzero(np.bincount(targets.video))
    subset = video_splits(reference)[videos]
    if len(names := set(subset)) < 2:
        return None
    is_predicted = np.isin(reference.videos.id[videos], predictions.videos.id)
    if len(predicted := set(subset[is_predicted])) != 1 or not (name := predicted.pop()):
        return None
    if is_predicted[subset == name].mean() < 0.9:
        return None
    return Mistake(
        MISFIT,
        f"the predictions are for the {name} videos, and the reference also has "
        + listed(sorted(other or "others" for other in names - {name})),
        "Give " + option("split", name) + ".",
    )
