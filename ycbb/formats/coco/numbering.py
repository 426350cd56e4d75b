"""The ids that COCO files give to frames and classes."""

import numpy as np

from ycbb.core.dataset import Dataset
from ycbb.core.limits import check_proportion
from ycbb.core.origin import Detail
from ycbb.core.vocabulary import Vocabulary
from ycbb.formats.building.images import Address

Id = int | str


class Numbering(Detail, frozen=True):
    """The ids of images and categories. Results mean nothing without their reference's."""

    images: dict[Id, Address]
    categories: dict[Id, str]

    @classmethod
    def of(cls, dataset: Dataset, vocabulary: Vocabulary) -> "Numbering":
        """The ids that the dataset was read with, or else those that `encode` gives it."""
        return dataset.origin.detail(cls) or cls.new(dataset, vocabulary)

    @classmethod
    def new(cls, dataset: Dataset, vocabulary: Vocabulary) -> "Numbering":
        frames = np.maximum(dataset.segments.frames, 1)
        answered = sorted(
            (*dataset.segment_keys[s], frames[s]) for s in set(dataset.answers.segment)
        )
        total = sum(int(count) for _, _, count in answered)
        check_proportion(total, dataset.given_slots, dataset.origin.file, "COCO")
        images = [(video, number, k) for video, number, count in answered for k in range(count)]
        names = sorted(
            {vocabulary.name_of(label or "object") for label in set(dataset.tracks.label)}
        )
        return cls(dict(enumerate(images, start=1)), dict(enumerate(names, start=1)))
