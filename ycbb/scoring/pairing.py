"""Which predicted object answers which reference object."""

import numpy as np

from ycbb.core.arrays import Bools, Ints, present, take_or
from ycbb.core.dataset import Dataset, frame_keys
from ycbb.core.errors import InputError, counted
from ycbb.core.grouping import find, group_rows, rank_in_group
from ycbb.core.names import is_position
from ycbb.core.tables import UNLISTED
from ycbb.core.vocabulary import Vocabulary


class Pairing:
    """Arrays over reference tracks give a predicted track, or -1."""

    def __init__(self, reference: Dataset, predictions: Dataset, vocabulary: Vocabulary) -> None:
        predictions.require_one_answer("predictions")
        self.reference, self.predictions = reference, predictions
        self.segment = predictions.segments_in(reference)[predictions.track_segment]
        """The reference segment of each predicted track, or -1."""
        self.reference_class, names = vocabulary.encode(reference.tracks.label, vocabulary.names)
        self.class_, _ = vocabulary.encode(predictions.tracks.label, names)
        places = reference.track_segment, reference.track_position
        position, numbered = self._positions(places)
        self.by_position = self._match(places, (self.segment, position))
        # A prediction with no label takes that of the reference object in its position.
        paired = np.flatnonzero(self.by_position >= 0)
        paired = paired[~present(predictions.tracks.label)[self.by_position[paired]]]
        self.class_[self.by_position[paired]] = self.reference_class[paired]
        self.is_known_class = self.class_ < len(names)
        sides = (reference.track_segment, self.reference_class), (self.segment, self.class_)
        in_order = self._match(*((*side, rank_in_group(group_rows(*side)[0])) for side in sides))
        self.by_class = np.where(
            np.isin(reference.track_segment, numbered), self.by_position, in_order
        )

    def _positions(self, places: tuple[Ints, Ints]) -> tuple[Ints, Ints]:
        """Each predicted track's position, and the segments in which a table's numbers give it.

        They do where all of them name the reference's objects, so rows may be left out.
        """
        predictions, tracks = self.predictions, self.predictions.tracks
        if not predictions.origin.numbers_objects:
            return predictions.track_position, np.zeros(0, np.int64)
        stated, own = (
            np.array([float(key) if is_position(key) else -1 for key in side.id], np.int64)
            for side in (tracks, self.reference.tracks)
        )
        # A reference that numbers its objects in another way leaves it open which is meant.
        is_plain = (own < 0) | (own == places[1])
        named = self._match((self.segment, stated), places)
        named[~take_or(is_plain, named, False)] = -1
        agrees = take_or(self.reference_class, named, -1) == self.class_
        fits = (named >= 0) & (agrees | ~present(tracks.label)) & (rank_in_group(named) == 0)
        numbered = np.setdiff1d(self.segment, self.segment[~fits])
        return np.where(
            np.isin(self.segment, numbered), stated, predictions.track_position
        ), numbered

    def surplus_warning(self) -> list[str]:
        """About predicted objects beyond the number that their segment has of their class."""
        used = np.isin(np.arange(len(self.class_)), self.by_class)
        kind, _ = group_rows(self.segment, self.class_)
        surplus = np.flatnonzero(~used & np.isin(kind, kind[used]))
        if not len(surplus):
            return []
        return [
            f"Ignored {counted(len(surplus), 'predicted object')} beyond those that the reference "
            f"has of their class, such as {self.predictions.track_place(surplus[0])}. Objects pair "
            "in order and not by score, so keep only the best box for each."
        ]

    def order_warning(self) -> list[str]:
        """About objects whose prediction, taken by position, names another of their segment."""
        paired = np.flatnonzero((self.by_position >= 0) & (self.by_class >= 0))
        crossed = paired[self.class_[self.by_position[paired]] != self.reference_class[paired]]
        if not len(crossed):
            return []
        return [
            f"The predictions list {counted(len(crossed), 'object')} in another order than the "
            f"reference, such as {self.reference.track_place(crossed[0])}, and this protocol "
            'pairs by position. `protocol="standard"` pairs by class.'
        ]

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

    def read_by_script(self) -> Bools:
        """The reference segments that the official script finds in the predictions."""
        row = self.reference.segments_in(self.predictions)
        digits = take_or(self.predictions.segments.key_digits, row, -1)
        return np.asarray(digits == self.reference.segments.key_digits)

    def script_crash(self) -> InputError | None:
        """Why the official script would stop, if it would."""
        reference, tracks = self.reference, self.predictions.tracks
        read = self.read_by_script()[reference.track_segment]
        length = take_or(tracks.length, self.by_position, UNLISTED)
        incomplete = take_or(tracks.first_incomplete, self.by_position, -1)
        short = (length != UNLISTED) & (length < reference.track_length)
        faulty = np.flatnonzero(read & ((self.by_position < 0) | short | (incomplete >= 0)))
        if not len(faulty):
            return None
        track = faulty[0]
        place = reference.track_place(track)
        if self.by_position[track] < 0:
            cause = "the object is missing"
        elif short[track]:
            cause = f"it has {counted(length[track], 'frame')} of {reference.track_length[track]}"
        else:
            place += f", frame {incomplete[track]}"
            cause = "the box lacks its coordinates or its outside and occluded flags"
        return InputError(
            f"{cause}, and the official script crashes on that",
            file=self.predictions.origin.file,
            place=place,
            remedy='Use `protocol="standard"`, or submit the file with `allow_missing=True`.',
        )
