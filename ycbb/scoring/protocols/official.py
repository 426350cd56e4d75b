"""The official script's protocol, which pairs by position and skips what is left out."""

import numpy as np
from msgspec.structs import replace

from ycbb.core.arrays import Bools, Ints, take_or
from ycbb.core.errors import InputError, counted
from ycbb.core.messages import Message, option
from ycbb.core.tables import UNLISTED
from ycbb.core.warnings import on_result
from ycbb.scoring.pairing import Pairing, Slots
from ycbb.scoring.protocols.standard import (
    STANDARD,
    ByClass,
    Candidates,
)


def read_by_script(pairing: Pairing) -> Bools:
    """The reference segments that the official script finds in the predictions."""
    row = pairing.reference.segments_in(pairing.predictions)
    digits = take_or(pairing.predictions.segments.key_digits, row, -1)
    return np.asarray(digits == pairing.reference.segments.key_digits)


def script_crash(pairing: Pairing) -> InputError | None:
    """Why the official script would stop, if it would."""
    reference = pairing.reference
    tracks = pairing.predictions.tracks
    read = read_by_script(pairing)[reference.track_segment]
    length = take_or(tracks.length, pairing.by_position, UNLISTED)
    incomplete = take_or(tracks.first_incomplete, pairing.by_position, -1)
    short = (length != UNLISTED) & (length < reference.track_length)
    faulty = np.flatnonzero(read & ((pairing.by_position < 0) | short | (incomplete >= 0)))
    if not len(faulty):
        return None
    track = faulty[0]
    place = reference.track_place(track)
    if pairing.by_position[track] < 0:
        cause = "the object is missing"
    elif short[track]:
        cause = f"it has {counted(length[track], 'frame')} of {reference.track_length[track]}"
    else:
        place += f", frame {incomplete[track]}"
        cause = "the box lacks its coordinates or its outside and occluded flags"
    return InputError(
        f"{cause}, and the official script crashes on that",
        file=pairing.predictions.origin.file,
        place=place,
        remedy="The standard protocol counts such a gap as a miss, and `ycbb submit` can fill it.",
    )


class ByPosition(ByClass):
    """As the official script, which skips absent segments and crashes on other gaps."""

    is_literal = True

    def partners(self, pairing: Pairing) -> Ints:
        return pairing.by_position

    def for_packing(self) -> ByClass:
        return ByClass()

    def among_boxes(self, targets: Slots, pairing: Pairing) -> Candidates:
        if crash := script_crash(pairing):
            raise crash
        judged = read_by_script(pairing)[targets.segment]
        if not judged.any():
            raise InputError(
                "it has none of the reference's counted boxes, and the official script prints nan",
                file=pairing.predictions.origin.file,
                remedy="Check the split.",
            )
        partner = np.where(judged, pairing.by_position[targets.track], -1)
        return Candidates(pairing.boxes_for(partner, targets.frame), judged=judged)

    def warnings(self, pairing: Pairing) -> list[Message]:
        paired = np.flatnonzero((pairing.by_position >= 0) & (pairing.by_class >= 0))
        predicted = pairing.class_[pairing.by_position[paired]]
        if not len(crossed := paired[predicted != pairing.reference_class[paired]]):
            return pairing.surplus_warning()
        text = (
            f"The predictions list {counted(len(crossed), 'object')} in another order than "
            f"the reference, such as {pairing.reference.track_place(crossed[0])}, and this "
            "protocol pairs by position. " + option("protocol", "standard") + " pairs by class."
        )
        return [*pairing.surplus_warning(), on_result("another order", text)]


OFFICIAL = replace(STANDARD, name="official", pairing=ByPosition())
