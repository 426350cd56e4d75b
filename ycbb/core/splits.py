"""Choose one subset of a dataset."""

from ycbb.core.arrays import Objects, objects
from ycbb.core.dataset import Dataset
from ycbb.core.errors import InputError, listed, quoted
from ycbb.core.messages import option
from ycbb.core.vocabulary import fold

TRAINING = "training"
VALIDATION = "validation"
TESTING = "testing"
_SHORT_NAMES = {"train": TRAINING, "test": TESTING}
_SHORT_NAMES |= dict.fromkeys(("val", "valid", "dev"), VALIDATION)


def split_name(name: str) -> str:
    name = name.strip().lower()
    return _SHORT_NAMES.get(name, name)


def video_splits(dataset: Dataset) -> Objects:
    """Each video's subset under its usual name, or "" where it has none."""
    return objects(split_name(subset or "") for subset in dataset.videos.subset)


def only_split(dataset: Dataset, name: str | None) -> Dataset:
    if name is None:
        return dataset
    subsets = video_splits(dataset)
    if not (chosen := subsets == split_name(name)).any():
        names = listed(sorted(set(subsets) - {""}), 6)
        remedy = (
            f"It has: {names}."
            if names
            else ("It has no subsets, so leave out " + option("split") + ".")
        )
        raise InputError(
            f"there is no subset {quoted(name)}", file=dataset.origin.file, remedy=remedy
        )
    return dataset.select(segments=chosen[dataset.segments.video])


def training_phrases(dataset: Dataset) -> set[str]:
    in_training = video_splits(dataset) == TRAINING
    labels = dataset.tracks.label[in_training[dataset.segments.video[dataset.track_segment]]]
    return {fold(label) for label in set(labels) if label}
