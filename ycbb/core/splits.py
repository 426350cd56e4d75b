"""Choose one subset of a dataset."""

import numpy as np

from ycbb.core.dataset import Dataset
from ycbb.core.errors import InputError, listed, quoted
from ycbb.core.vocabulary import fold

TRAINING, VALIDATION, TESTING = "training", "validation", "testing"
_SHORT_NAMES = {"train": TRAINING, "val": VALIDATION, "test": TESTING}


def split_name(name: str) -> str:
    return _SHORT_NAMES.get(name.lower(), name.lower())


def only_split(dataset: Dataset, name: str | None) -> Dataset:
    if name is None:
        return dataset
    subsets = np.array([split_name(subset or "") for subset in dataset.videos.subset], object)
    if not (chosen := subsets == split_name(name)).any():
        names = listed(sorted(set(subsets) - {""}), 6)
        remedy = f"It has: {names}." if names else "It has no subsets, so leave out `split=`."
        raise InputError(
            f"there is no subset {quoted(name)}", file=dataset.origin.file, remedy=remedy
        )
    return dataset.select(segments=chosen[dataset.segments.video])


def training_phrases(dataset: Dataset) -> set[str]:
    in_training = np.array(
        [split_name(subset or "") == TRAINING for subset in dataset.videos.subset], bool
    )
    labels = dataset.tracks.label[in_training[dataset.segments.video[dataset.track_segment]]]
    return {fold(label) for label in set(labels) if label}
