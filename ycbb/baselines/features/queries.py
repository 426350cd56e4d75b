"""What a model is asked to find. This is all that it sees of the annotations: never their boxes."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ycbb.baselines.features.store import Split
from ycbb.core.arrays import Floats, Ints, take_or
from ycbb.core.dataset import Dataset, assemble
from ycbb.core.errors import InputError
from ycbb.core.messages import option
from ycbb.core.tables import Answers, Boxes, Tracks
from ycbb.core.vocabulary import Vocabulary

_ROWS_AT_ONCE = 128


def without_answers(
    dataset: Dataset, vocabulary: Vocabulary, frames: Ints | None = None
) -> Dataset:
    """The objects with no boxes. A segment with only a sentence gets its vocabulary words."""
    dataset.require_one_answer("a reference")
    segments = (
        dataset.segments
        if frames is None
        else dataset.segments.replace(
            frames=np.where(dataset.segments.frames > 0, dataset.segments.frames, frames)
        )
    )
    owners = dataset.track_segment.tolist()
    labels = dataset.tracks.label.tolist()
    lengths = dataset.track_length.tolist()
    for segment in np.setdiff1d(np.arange(len(segments)), dataset.answers.segment).tolist():
        sentence = segments.sentence[segment] or ""
        for mention in vocabulary.mentions(sentence):
            owners.append(segment)
            labels.append(sentence[mention.start : mention.end])
            lengths.append(segments.frames[segment])
    answered, answer = np.unique(np.array(owners, np.int64), return_inverse=True)
    if not sum(lengths):
        remedy = "It needs objects, or sentences with words of " + option("vocabulary") + "."
        raise InputError("there is nothing to find here", file=dataset.origin.file, remedy=remedy)
    tracks = Tracks.of(answer=answer, label=labels, length=lengths, withheld=True)
    return assemble(
        dataset.videos,
        segments,
        Answers.of(segment=answered),
        tracks,
        Boxes.of(track=[], xyxy=[]),
        origin=dataset.origin,
    )


@dataclass(frozen=True, eq=False)
class Chunk:
    """Some rows of the store, and the slots that lie in them."""

    rows: Ints
    slots: Ints
    row_of_slot: Ints
    """Into `rows`."""


@dataclass(frozen=True, eq=False)
class Queries:
    """The arrays run over slots: each frame of each object, in the official layout's order."""

    split: Split
    dataset: Dataset

    @classmethod
    def of(cls, split: Split, vocabulary: Vocabulary) -> "Queries":
        return cls(split, without_answers(split.dataset, vocabulary, split.index[:, 1]))

    @cached_property
    def track(self) -> Ints:
        return self.dataset.slots()[0]

    @cached_property
    def frame(self) -> Ints:
        return self.dataset.slots()[1]

    @cached_property
    def row(self) -> Ints:
        """Each slot's row in the store, or -1 where its frame has no features."""
        first, count = self.split.index[self.dataset.track_segment[self.track]].T
        row = np.where(self.frame < count, first + self.frame, -1)
        return np.where(take_or(self.split.ready, row, False), row, -1)

    @cached_property
    def chunks(self) -> list[Chunk]:
        slots = np.flatnonzero(self.row >= 0)
        slots = slots[np.argsort(self.row[slots], kind="stable")]
        rows, position = np.unique(self.row[slots], return_inverse=True)
        starts = np.arange(0, len(rows), _ROWS_AT_ONCE)
        parts = np.split(np.arange(len(slots)), np.searchsorted(position, starts[1:]))
        return [
            Chunk(rows[s : s + _ROWS_AT_ONCE], slots[part], position[part] - s)
            for s, part in zip(starts, parts, strict=False)
        ]

    def proposals(self, slots: Ints) -> Floats:
        """(slots, proposals, 4)."""
        return np.asarray(self.split.array("boxes")[self.row[slots]])

    def boxes(self, choice: Ints) -> Floats:
        """The chosen proposal of each slot; NaN where there are no features."""
        return np.where(
            (self.row >= 0)[:, None], self.split.array("boxes")[self.row, choice], np.nan
        ).astype(float)
