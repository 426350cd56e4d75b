"""What a reference says of the benchmark that it belongs to: its name, classes and protocol.

These are top-level keys of the reference's JSON, so they go wherever the file goes.
"""

from os import PathLike
from typing import Annotated, Any

import msgspec
from msgspec import Struct

from ycbb.core.dataset import Dataset
from ycbb.core.errors import InputError
from ycbb.core.vocabulary import Vocabulary, load_vocabulary

KEYS = ("ycbb_name", "ycbb_protocol", "ycbb_iou", "ycbb_classes")
_TYPES = str, str, Annotated[float, msgspec.Meta(ge=0, le=1)], list[str]


class Benchmark(Struct, frozen=True):
    """None is what the file does not state."""

    name: str | None = None
    protocol: str | None = None
    iou: float | None = None
    vocabulary: Vocabulary | None = None

    @classmethod
    def of(cls, dataset: Dataset) -> "Benchmark":
        name, protocol, iou, classes = map(_stated, [dataset] * len(KEYS), KEYS, _TYPES)
        return cls(name, protocol, iou, Vocabulary.of_lines(classes) if classes else None)

    @property
    def keys(self) -> dict[str, Any]:
        classes = self.vocabulary and self.vocabulary.lines
        values = self.name, self.protocol, self.iou, classes
        return {key: value for key, value in zip(KEYS, values, strict=True) if value is not None}

    def stated_in(self, dataset: Dataset) -> Dataset:
        others = {key: value for key, value in dataset.extra.items() if key not in KEYS}
        return dataset.replace(extra=others | self.keys)


def _stated(dataset: Dataset, key: str, kind: Any) -> Any:
    try:
        return msgspec.convert(dataset.extra[key], kind) if key in dataset.extra else None
    except msgspec.ValidationError as error:
        remedy = "Correct the value, or remove the key."
        raise InputError(str(error), file=dataset.origin.file, place=key, remedy=remedy) from None


def vocabulary_of(dataset: Dataset | None, path: str | PathLike[str] | None) -> Vocabulary:
    """The classes in the file that the user names, or else the dataset's own, or else YC2-BB's."""
    own = None if path is not None or dataset is None else Benchmark.of(dataset).vocabulary
    return own or load_vocabulary(path)


def name_of_benchmark(reference: Dataset, vocabulary: Vocabulary) -> str | None:
    """YC2-BB's own files state nothing, and have only its classes."""
    own = Benchmark.of(reference)
    usual = load_vocabulary()
    has_usual_labels = all(label in usual for label in set(reference.tracks.label) if label)
    is_ycbb = own == Benchmark() and vocabulary == usual and has_usual_labels
    return "YouCook2-BoundingBox" if is_ycbb else own.name
