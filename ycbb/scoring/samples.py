"""A sample of a benchmark's questions, from which the whole split's score is estimated.

A question is one name in one frame. The classes take turns to give one, each in a random order that
depends only on the seed. So a larger sample extends a smaller one, and a rare class is covered as
well as a common one, which is what macro accuracy needs.
"""

import re
import zlib
from collections.abc import Iterable
from dataclasses import replace
from functools import cached_property

import numpy as np
from msgspec import Struct

from ycbb.core.arrays import Bools, Ints
from ycbb.core.dataset import Dataset
from ycbb.core.errors import InputError, listed
from ycbb.core.grouping import group_rows, join, rank_by
from ycbb.core.messages import option
from ycbb.core.names import hash_of
from ycbb.core.vocabulary import Vocabulary
from ycbb.scoring.pairing import Slots
from ycbb.scoring.protocols import protocol_for
from ycbb.scoring.targets import Targets

SAMPLE = "sample"
ASKED = "asked"
SCORED_FRAMES = "scored frames"
"""Two columns of predictions, and what the second says of a run that skipped the other frames."""
_TAG = re.compile("n([1-9][0-9]{0,9})-seed([0-9]{1,10})-([0-9a-f]{8})", re.IGNORECASE)


class Sample(Struct, frozen=True):
    size: int
    seed: int
    population: str
    """A checksum of the questions that it was drawn from."""

    def __str__(self) -> str:
        return f"n{self.size}-seed{self.seed}-{self.population}"

    @classmethod
    def parse(cls, tag: object) -> "Sample | None":
        match = _TAG.fullmatch(str(tag))
        return cls(int(match[1]), int(match[2]), match[3].lower()) if match else None

    @classmethod
    def of(cls, predictions: Dataset) -> "Sample | None":
        """The largest that its rows name. A run that went on to other questions is no sample."""
        return next(reversed(stages_of(predictions)))


def stages_of(predictions: Dataset) -> list[Sample | None]:
    """The samples that a run was asked about in turn. None stands for the whole split."""
    found = list(map(Sample.parse, stated(predictions, SAMPLE)))
    samples = [*filter(None, found)]
    if not samples:
        return [None]
    if None in found:
        is_one_series = len({(each.seed, each.population) for each in samples}) == 1
        return [*in_order_of_size(samples), None] if is_one_series else [None]
    return [*in_order_of_size(samples, predictions.origin.file)]


def stated(predictions: Dataset, column: str) -> set[str]:
    columns = {**predictions.tracks.extra, **predictions.boxes.extra}
    own = (cells for name, cells in columns.items() if name.lower() == column)
    return set(map(str, next(own, ())))


def in_order_of_size(samples: Iterable[Sample | None], file: str | None = None) -> list[Sample]:
    """Each is then part of the next."""
    found = sorted(filter(None, set(samples)), key=lambda each: (each.size, each.seed))
    if len({(each.seed, each.population) for each in found}) > 1:
        raise InputError(
            f"samples with different seeds or references cannot be paired ({listed(found)})",
            file=file,
            remedy="Ask every model with the same seed and reference.",
        )
    return found


class Questions:
    """Those of some slots. Arrays run over the questions, in the order of their segments."""

    def __init__(self, slots: Slots) -> None:
        self.slots = slots
        self.of_slot, first = group_rows(slots.segment, slots.frame, slots.class_)
        self.segment = slots.segment[first]
        self.frame = slots.frame[first]
        self.class_ = slots.class_[first]

    def __len__(self) -> int:
        return len(self.segment)

    @cached_property
    def _identity(self) -> Ints:
        """A number from names alone, so that no order of videos or classes changes a sample."""
        texts = (
            map("{0[0]}/{0[1]}".format, self.slots.reference.segment_keys),
            self.slots.class_names,
        )
        segments, classes = (
            np.array([zlib.crc32(t.encode()) for t in own], np.uint64) for own in texts
        )
        named = segments[self.segment] << np.uint64(32) | classes[self.class_]
        return _mixed(_mixed(named) + self.frame.astype(np.uint64))

    @cached_property
    def checksum(self) -> str:
        return hash_of(np.sort(self._identity).astype("<u8").tobytes())[:8]

    def sample(self, size: int, seed: int) -> Sample:
        return Sample(min(size, len(self)), seed, self.checksum)

    def drawn(self, sample: Sample) -> Bools:
        lot = _mixed(self._identity ^ _mixed(np.array([sample.seed + 1], np.uint64)))
        # A lot of its own orders each round, or large classes would always come first in it.
        order = np.lexsort((_mixed(lot), rank_by(self.class_, lot)))
        return np.isin(np.arange(len(self)), order[: sample.size])


def _mixed(values: Ints) -> Ints:
    """SplitMix64's finaliser, which unlike a generator's stream cannot change with numpy."""
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
        values = (values ^ values >> np.uint64(shift)) * np.uint64(factor)
    return np.asarray(values ^ values >> np.uint64(31))


def sampled(whole: Targets, sample: Sample | None, questions: Questions | None = None) -> Targets:
    """Keep the boxes of the questions that were drawn, each standing for others of its class."""
    if sample is None:
        return whole
    if whole.protocol.pairing.is_literal:
        cause = f"the {whole.protocol.name} protocol needs every box, and this is a sample"
        raise InputError(cause, remedy="Use " + option("protocol", "standard") + ".")
    if (questions := questions or Questions(whole)).checksum != sample.population:
        raise InputError(
            "the predictions are a sample of other questions than this reference has",
            file=whole.reference.origin.file,
            remedy="Score them with the reference, split and vocabulary that they were drawn from.",
        )
    return standing_for(whole, questions.drawn(sample)[questions.of_slot], str(sample))


def standing_for(whole: Targets, kept: Bools, sample: str) -> Targets:
    """The kept targets, weighted so that they stand for the rest of their classes."""
    counts = (
        np.bincount(each, None, len(whole.class_names))
        for each in (whole.class_, whole.class_[kept])
    )
    return replace(
        whole,
        track=whole.track[kept],
        frame=whole.frame[kept],
        rows=whole.rows[kept],
        class_weight=next(counts) / next(counts).clip(1),
        sample=sample,
        drawn_from=whole,
    )


def questions_of(
    reference: Dataset, vocabulary: Vocabulary, size: int | None, seed: int, all_frames: bool
) -> tuple[Questions, Sample | None]:
    """List the questions whose boxes are scored, or all if those are wanted or none is known."""
    reference.require_one_answer("a reference")
    if size and (all_frames or not len(reference.boxes)):
        cause = "a sample is drawn from the frames that are scored"
        remedy = (
            ("Leave out " + option("all_frames", True) + ".")
            if all_frames
            else "Give a reference that has boxes."
        )
        raise InputError(cause, remedy=remedy)
    if all_frames or not len(reference.boxes):
        slots = Slots.every(reference, vocabulary)
    else:
        slots = Targets.of(reference, protocol_for(reference), vocabulary)
    if not len(questions := Questions(slots)):
        remedy = "Give the validation or public test file."
        raise InputError(
            "there are no objects to predict", file=reference.origin.file, remedy=remedy
        )
    return questions, questions.sample(size, seed) if size else None


def slots_of(questions: Questions, sample: Sample) -> tuple[Ints, Ints]:
    """The track and frame of every object that a question of the sample is about."""
    slots = questions.slots
    drawn = np.flatnonzero(questions.drawn(sample))
    width = len(slots.class_names)
    question, track = join(
        questions.segment[drawn] * width + questions.class_[drawn],
        slots.reference.track_segment * width + slots.track_class,
    )
    frame = questions.frame[drawn][question]
    order = np.lexsort((frame, track))
    return track[order], frame[order]
