"""Which predicted object answers which reference object."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ycbb.core.arrays import Bools, Floats, Ints, Objects, present, take_or
from ycbb.core.dataset import Dataset, frame_keys
from ycbb.core.errors import counted, quoted
from ycbb.core.grouping import factorize, find, group_rows, rank_in_group
from ycbb.core.messages import Message
from ycbb.core.names import is_position
from ycbb.core.tables import UNLISTED
from ycbb.core.vocabulary import Vocabulary
from ycbb.core.warnings import on_result


def nameless(predictions: Dataset) -> Bools:
    """Tracks with no label, no name and no place in a list of objects."""
    tracks = predictions.tracks
    return np.asarray(~present(tracks.label) & ~present(tracks.id) & (tracks.length == UNLISTED))


@dataclass(frozen=True, eq=False)
class Slots:
    """Frames of the reference's objects, for each of which a box is asked."""

    reference: Dataset
    class_names: list[str]
    track_class: Ints
    track: Ints
    frame: Ints

    @staticmethod
    def every(reference: Dataset, vocabulary: Vocabulary) -> "Slots":
        track_class, names = vocabulary.encode(reference.tracks.label, vocabulary.names)
        return Slots(reference, names, track_class, *reference.slots())

    def __len__(self) -> int:
        return len(self.track)

    @cached_property
    def segment(self) -> Ints:
        return np.asarray(self.reference.track_segment[self.track])

    @cached_property
    def video(self) -> Ints:
        return np.asarray(self.reference.segments.video[self.segment])

    @cached_property
    def class_(self) -> Ints:
        return np.asarray(self.track_class[self.track])

    @cached_property
    def size(self) -> Floats:
        return self.reference.videos.size.take(self.video, axis=0)

    @cached_property
    def queries(self) -> tuple[Ints, Ints]:
        """The (frame, class) trial of each box, and the class of each trial."""
        query, first = group_rows(self.segment, self.class_, self.frame)
        return query, self.class_[first]


class Pairing:
    """Arrays over reference tracks give a predicted track, or -1."""

    def __init__(self, reference: Dataset, predictions: Dataset, vocabulary: Vocabulary) -> None:
        predictions.require_one_answer("predictions")
        self.reference = reference
        self.predictions = predictions
        self._vocabulary = vocabulary
        self.segment = predictions.segments_in(reference)[predictions.track_segment]
        """The reference segment of each predicted track, or -1."""
        self.reference_class, names = vocabulary.encode(reference.tracks.label, vocabulary.names)
        self.class_, _ = vocabulary.encode(predictions.tracks.label, names)
        places = reference.track_segment, reference.track_position
        by_name = self._by_name()
        # A table has no order but that of its numbers, so there they stand for the positions.
        is_named = np.isin(reference.track_segment, reference.track_segment[by_name >= 0])
        self.by_position = self._match(places, (self.segment, predictions.track_position))
        if predictions.origin.numbers_objects:
            self.by_position = np.where(is_named, by_name, self.by_position)
        by_place = np.where(is_named, by_name, self.by_position)
        # A prediction with no label takes that of the reference object in its position.
        paired = np.flatnonzero(by_place >= 0)
        paired = paired[~present(predictions.tracks.label)[by_place[paired]]]
        self.class_[by_place[paired]] = self.reference_class[paired]
        self.is_known_class = self.class_ < len(names)
        # Those that no name pairs are paired in order within their class.
        taken = np.zeros(len(self.segment) + 1, bool)
        taken[by_name] = True
        self.is_named = taken[:-1]
        self._is_answered = by_name >= 0
        sides = (
            (reference.track_segment, self.reference_class, (by_name >= 0) * 1),
            (self.segment, self.class_, taken[:-1] * 2),
        )
        in_order = self._match(*((*side, rank_in_group(group_rows(*side)[0])) for side in sides))
        self.by_class = np.where(by_name >= 0, by_name, in_order)
        self._by_order = np.flatnonzero((by_name < 0) & (in_order >= 0))

    def with_predictions(self, predictions: Dataset) -> "Pairing":
        return Pairing(self.reference, predictions, self._vocabulary)

    @cached_property
    def unnamed_of_kind(self) -> Ints:
        """For each predicted track, how many objects of its segment and class no name pairs."""
        ours = self.reference.track_segment, self.reference_class
        both = map(np.concatenate, zip(ours, (self.segment, self.class_), strict=True))
        kind, first = group_rows(*both)
        counts = np.bincount(kind[: len(ours[0])][~self._is_answered], minlength=len(first))
        return np.asarray(counts[kind[len(ours[0]) :]])

    @cached_property
    def surplus(self) -> Ints:
        """Predicted objects beyond the number that their segment has of their class."""
        used = np.zeros(len(self.class_) + 1, bool)
        used[self.by_class] = True
        if (used := used[:-1]).all():
            return np.zeros(0, np.int64)
        kind, _ = group_rows(self.segment, self.class_)
        return np.flatnonzero(~used & np.isin(kind, kind[used]))

    def _by_name(self) -> Ints:
        """Predicted names are the reference's names, or else its positions: whichever fit more."""
        reference = self.reference
        predictions = self.predictions
        if not present(predictions.tracks.id).any():
            return np.full(len(reference.tracks), -1)
        numbers = reference.track_position + predictions.origin.first_number
        positions = numbers.astype(str).astype(object)
        own = np.where(present(reference.tracks.id), reference.track_names, positions)
        ways = [own, positions] if reference.has_own_names else [positions]
        return max(map(self._named_as, ways), key=lambda found: int((found >= 0).sum()))

    def _named_as(self, names: Objects) -> Ints:
        """Numbers may count in another way, so they pair only where all of a segment's fit."""
        reference = self.reference
        predictions = self.predictions
        code, distinct = factorize([*names, *predictions.track_names])
        ours = code[: len(names)]
        theirs = code[len(names) :]
        is_labelled = present(predictions.tracks.label)
        places = reference.track_segment, ours
        named = np.where(
            is_labelled,
            self._match((self.segment, theirs, self.class_), (*places, self.reference_class)),
            self._match((self.segment, theirs), places),
        )
        fits = (named >= 0) & (rank_in_group(named) == 0)
        is_number = np.array(list(map(is_position, distinct)), bool)[theirs]
        fits &= ~(is_number & np.isin(self.segment, self.segment[is_number & ~fits]))
        found = np.full(len(names), -1)
        found[named[fits]] = np.flatnonzero(fits)
        return found

    def names_warning(self) -> list[Message]:
        """About objects of one class that the reference tells apart by words, and nothing pairs."""
        reference = self.reference
        if not reference.has_own_names:
            return []
        kind, _ = group_rows(reference.track_segment, self.reference_class)
        rows = self._by_order[np.bincount(kind)[kind[self._by_order]] > 1]
        twins = [k for k in rows if not is_position(reference.track_names[k] or "0")]
        if not twins:
            return []
        text = (
            f"The predictions lack the reference's names for {counted(len(twins), 'object')} of "
            f"a repeated class, such as {quoted(reference.track_names[twins[0]])}, so those are "
            "paired in order. Give the names in an object column."
        )
        return [on_result("no names", text)]

    def surplus_warning(self) -> list[Message]:
        if not len(surplus := self.surplus):
            return []
        text = (
            f"Ignored {counted(len(surplus), 'predicted object')} beyond those that the reference "
            f"has of their class, such as {self.predictions.track_place(surplus[0])}. Objects pair "
            "in order, and not by score."
        )
        return [on_result("surplus", text)]

    @staticmethod
    def _match(left: tuple[Ints, ...], right: tuple[Ints, ...]) -> Ints:
        group, first = group_rows(*map(np.concatenate, zip(left, right, strict=True)))
        partner = np.full(len(first), -1)
        partner[group[len(left[0]) :]] = np.arange(len(right[0]))
        return np.asarray(partner[group[: len(left[0])]])

    def boxes_for(self, partner: Ints, frame: Ints) -> Ints:
        """The visible predicted box of each (predicted track, frame), or -1."""
        row = find(self.predictions.box_keys, frame_keys(partner, frame))
        return np.where(take_or(self.predictions.visible, row, False), row, -1)
