"""How predictions are to be read: the options, their part of the signature, and the steps.

Every call and command that takes predictions gets its options from `ReadingOptions`. To add one,
declare it there, and then give it a field, a setting and a step in `Reading`.
"""

from collections.abc import Mapping
from os import PathLike
from pathlib import Path
from typing import Annotated, Any, TypedDict

import numpy as np
from msgspec import Struct
from msgspec.structs import replace

from ycbb.core.arrays import Floats
from ycbb.core.dataset import Dataset
from ycbb.core.errors import InputError
from ycbb.core.limits import MAX_FRAME
from ycbb.core.messages import Message, Text, join_words, option
from ycbb.core.options import Help, Section
from ycbb.core.vocabulary import Vocabulary
from ycbb.core.warnings import on_result
from ycbb.formats.inputs import StrPath
from ycbb.scoring.pairing import Pairing
from ycbb.scoring.reading import objects, rates
from ycbb.scoring.reading.coordinates import NATIVE, Coordinates
from ycbb.scoring.reading.shards import united


def _about(text: str) -> Help:
    return Help(text, Section.PREDICTIONS)


CoordinatesOption = Annotated[
    str | None,
    _about(
        "How the predictions are written, if not as xyxy in the reference's pixels. An order: "
        "xywh, yxyx or cxcywh. A range: normalised, 0-1000, 224x224 (stretched), 1280-wide (shape "
        "kept), 640-letterbox (padded to a square), 224-crop (cut to one) or native (each video's "
        "own, with --videos). One of each, as normalised,xywh. Or a chat model's family, such as "
        "gemini."
    ),
]
NativeVideos = Annotated[
    StrPath | None, _about("The folder of videos, whose sizes --coordinates native needs.")
]


class ReadingOptions(TypedDict, total=False):
    coordinates: CoordinatesOption
    frame_offset: Annotated[int, _about("Add this to each predicted frame number.")]
    fps: Annotated[
        float | None,
        _about("The rate at which the file counts frames. Each second's middle frame is used."),
    ]
    fill: Annotated[
        bool, _about("Interpolate between predicted frames, and hold the first and last.")
    ]
    top_score: Annotated[
        bool,
        _about(
            "Keep only each object's best-scored box, also where all would be used: for AP, by "
            "convert and under nafae."
        ),
    ]
    as_given: Annotated[
        bool, _about("Take the predictions as they are written, whatever looks wrong.")
    ]


def videos_in_vain() -> InputError:
    return InputError(
        option("videos") + " is only for boxes in each video's own pixels",
        remedy="Give " + option("coordinates", NATIVE) + " with it, or leave it out.",
    )


class Reading(Struct, frozen=True):
    coordinates: Coordinates = Coordinates()
    fps: float = 1
    fill: bool = False
    top_score: bool = False
    is_literal: bool = False
    """As the official script reads a file: blind to its frame sizes and its phrases."""
    holds_ends: bool = True
    """Whether `fill` also holds the first and last box. That needs the segment's true length."""
    is_told: bool = False
    """Whether the user named the coordinates, even as the default."""
    overrules_rate: bool = False
    """Whether `fps` was given as 1, in place of the rate that the file states."""
    as_given: bool = False
    """Whether the user has overruled every stop that rests on evidence about the predictions."""
    videos: Path | None = None
    """The folder that has each video's own size, where the coordinates are native."""

    @classmethod
    def parse(
        cls,
        *,
        coordinates: str | None = None,
        frame_offset: int = 0,
        fps: float | None = None,
        fill: bool = False,
        top_score: bool = False,
        as_given: bool = False,
        videos: str | PathLike[str] | None = None,
    ) -> "Reading":
        if fps is not None and not 1 <= fps <= MAX_FRAME:
            remedy = "For fewer frames, give each row's time_s, and " + option("fill", True) + "."
            raise InputError(
                option("fps") + f" must be from 1 to {MAX_FRAME:,}, not {fps:g}", remedy=remedy
            )
        parsed = Coordinates.parse(coordinates, frame_offset)
        if videos and not parsed.is_native:
            raise videos_in_vain()
        reading = cls(
            parsed,
            fps=fps or 1,
            fill=fill,
            top_score=top_score,
            is_told=bool(coordinates),
            overrules_rate=fps == 1,
            as_given=as_given,
        )
        return reading.with_videos(videos)

    @classmethod
    def among(cls, options: Mapping[str, Any], videos: StrPath | None = None) -> "Reading":
        """Parse those of a call's options that are `ReadingOptions`."""
        names = options.keys() & ReadingOptions.__annotations__.keys()
        return cls.parse(**{name: options[name] for name in names}, videos=videos)

    def with_videos(self, folder: str | PathLike[str] | None) -> "Reading":
        """Add the folder of videos, if the coordinates need one."""
        return self.replace(videos=Path(folder)) if folder and self.coordinates.is_native else self

    def replace(self, **changed: Any) -> "Reading":
        return replace(self, **changed)

    @property
    def settings(self) -> dict[str, str | bool]:
        """Each option's value as text, or True for a switch. False where it is not in use."""
        return {
            "coordinates": str(self.coordinates) or False,
            "frame_offset": bool(offset := self.coordinates.frame_offset) and str(offset),
            "fps": (self.fps != 1 or self.overrules_rate) and f"{self.fps:g}",
            "fill": self.fill,
            "top_score": self.top_score,
        }

    @property
    def signature(self) -> list[str]:
        switched_on = {"fill": "linear"}
        return [
            f"{name.replace('_', '-')}:{switched_on.get(name, 'yes') if value is True else value}"
            for name, value in self.settings.items()
            if value
        ]

    def in_place_of(self, given: "Reading") -> Text:
        """The options that turn the given reading into this one."""
        values: dict[str, str | float | bool] = {
            "coordinates": str(self.coordinates) or "pixels",
            "frame_offset": self.coordinates.frame_offset,
            "fps": self.fps,
            "fill": self.fill,
            "top_score": self.top_score,
        }
        differing = [name for name, value in self.settings.items() if value != given.settings[name]]
        return join_words(" ", (option(name, values[name]) for name in differing))

    @property
    def is_settled(self) -> bool:
        """Whether the user has said how the coordinates are to be taken."""
        return self.is_told or self.as_given

    @property
    def geometry(self) -> Coordinates:
        """The coordinates in effect."""
        if self.is_literal and not self.coordinates.is_native:
            return replace(self.coordinates, is_literal=True)
        return self.coordinates

    @property
    def scales_stated_size(self) -> bool:
        return not (self.geometry.extent or self.geometry.is_literal)

    def paired(self, reference: Dataset, predictions: Dataset, vocabulary: Vocabulary) -> Pairing:
        """The predictions in the reference's pixels and frames, paired with its objects."""

        def again(changed: Dataset) -> Pairing:
            return pairing if changed is pairing.predictions else pairing.with_predictions(changed)

        predictions = objects.without_stand_in_labels(predictions, reference)
        predictions = objects.with_detections_linked(united(predictions, vocabulary), vocabulary)
        pairing = Pairing(reference, self.geometry.convert(predictions, reference), vocabulary)
        if not self.is_literal:
            pairing = again(objects.with_phrases_read(pairing, vocabulary))
        if self.top_score and np.isnan(predictions.boxes.score).all():
            note = on_result(
                "no scores", "No box has a score for " + option("top_score", True) + "."
            )
            pairing = again(pairing.predictions.with_warnings(note))
        elif self.top_score:
            pairing = again(objects.with_top_scores(pairing))
            pairing = again(objects.in_reference_order(pairing))
        rate, notes = self.rate_of(predictions, reference)
        read = pairing.predictions.with_warnings(*notes)
        if self.fill or np.any(rate != 1):
            read = rates.retimed(read, reference, rate, self.fill, self.holds_ends)
        return again(read)

    def rate_of(
        self, predictions: Dataset, reference: Dataset
    ) -> tuple[Floats | float, list[Message]]:
        """Predicted frames to one of the reference's, and a warning if that is not as stated."""
        given: Floats | float = self.fps
        if self.fps != 1:
            given = self.fps / rates.clock_rates(predictions, reference)
        if self.overrules_rate or (stated := rates.stated_rates(predictions, reference)) is None:
            return given, []
        own = f"The predictions state {stated[stated != 1][0]:g} frames for each of the reference's"
        if self.fps != 1:
            text = f"{own}, and " + option("fps", self.fps) + " overrules that."
            return given, (
                [on_result("rate", text)] if (np.abs(stated / given - 1) > 0.01).any() else []
            )
        if self.is_literal:
            text = (
                f"{own}, and this protocol ignores that. "
                + option("protocol", "standard")
                + " allows for it."
            )
        elif rates.has_the_same_frames(predictions, reference, stated):
            text = (
                f"{own}, but their frame numbers fit it as they stand, and are taken so. "
                + option("fps")
                + " gives the rate at which they count."
            )
        else:
            return stated, []
        return 1, [on_result("rate", text)]
