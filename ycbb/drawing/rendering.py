"""Drawing boxes on their frames."""

from collections.abc import Mapping, Sequence
from contextlib import nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Unpack

import numpy as np

from ycbb.core.arrays import Ints
from ycbb.core.dataset import Dataset, frame_keys
from ycbb.core.errors import InputError, counted
from ycbb.core.limits import check_range
from ycbb.core.messages import Message, Words, option
from ycbb.core.options import Help, output
from ycbb.core.splits import only_split
from ycbb.core.storage.files import read_bytes
from ycbb.core.tables import Boxes
from ycbb.core.vocabulary import Vocabulary, load_vocabulary
from ycbb.core.warnings import without_effect
from ycbb.drawing import segments
from ycbb.formats import options as opt
from ycbb.formats.inputs import Data, StrPath, captioned, items_of, opened, paths_in
from ycbb.formats.official import locations
from ycbb.formats.official.references import default_reference, with_official_captions
from ycbb.formats.parsing.source import Source
from ycbb.report.fonts import font_warnings
from ycbb.report.results import Result, not_in_json, public_call, result
from ycbb.report.tables import Block
from ycbb.scoring.conversion import in_own_pixels
from ycbb.scoring.loading import predictions_for
from ycbb.scoring.methods import ReadingsOptions, advice_for, of_method, readings_of
from ycbb.scoring.protocols import ProtocolName, Threshold, protocol_for
from ycbb.scoring.reading.coordinates import Coordinates
from ycbb.scoring.reading.options import Reading
from ycbb.scoring.scorer import Scorer
from ycbb.video.media_folder import MediaFolder
from ycbb.video.sampling import FrameSource

if TYPE_CHECKING:
    import pandas as pd

_MOST_METHODS = 12
_NO_REFERENCE = (
    "No reference was found for these videos, so the boxes are not judged. Give "
    + option("reference")
    + ", or "
    + option("no_reference", True)
    + " to leave out this warning."
)


@result
class Rendered(Result):
    segments: int
    """How many were drawn."""
    summary: Words = not_in_json()

    def _blocks(self) -> list[Block]:
        return [self.summary]


@public_call
def render(
    predictions: Data | Mapping[str, Data],
    videos: Annotated[
        StrPath, Help("A folder of videos, frames or still images.", also="--frames")
    ],
    out: Annotated[
        StrPath,
        output(
            "A gallery (.html), a contact sheet (.png, .jpg), a figure (.pdf) or a film (.mp4)."
        ),
    ],
    *,
    reference: opt.Reference = None,
    no_reference: Annotated[bool, Help("Draw the predictions alone.")] = False,
    captions: opt.Captions = None,
    worst: Annotated[int, Help("How many segments to draw, worst first.")] = 12,
    video: Annotated[
        str | Sequence[str], Help("Draw only this video, or this segment as VIDEO_SS.")
    ] = (),
    boxes: Annotated[
        "StrPath | pd.DataFrame | None",
        Help(
            "Draw only these boxes: some of the rows that `ycbb score --boxes` wrote.",
            typed_as=Path,
        ),
    ] = None,
    protocol: ProtocolName = None,
    iou: Threshold = None,
    split: opt.Split = None,
    vocabulary: opt.Vocabulary = None,
    **reading: Unpack[ReadingsOptions],
) -> Rendered:
    """Draw the `worst` segments on their frames, as a gallery, a sheet, a figure or a film.

    A mapping from names to predictions gives a row to each. With no reference, the first
    segments are drawn. With `boxes`, only those are drawn, in their order.
    """
    check_range(1, 100, worst=worst)
    methods = predictions if isinstance(predictions, Mapping) else {"": predictions}
    if not 1 <= len(methods) <= _MOST_METHODS:
        raise InputError(f"give from 1 to {_MOST_METHODS} methods, not {len(methods)}")
    if no_reference and reference is not None:
        both = option("reference") + " and " + option("no_reference", True)
        raise InputError(both + " contradict each other")
    protocol_for(None, protocol, iou)
    readings = {
        name: own.with_videos(videos) for name, own in readings_of(methods, reading).items()
    }
    media = MediaFolder(Path(videos))

    scorer = None
    named = default_reference(split) if reference is None and not no_reference else reference
    if named is not None:
        scorer = Scorer(
            reference,
            protocol=protocol,
            iou=iou,
            vocabulary=vocabulary,
            split=split,
            captions=with_official_captions(named, captions),
        )
    shown: segments.Judged | segments.Unjudged
    if scorer and (reference is not None or media.has_any(scorer._targets.reference.segment_keys)):
        layout = scorer._targets.reference
        shown, warnings = _judged(methods, readings, scorer, boxes)
    elif boxes is not None:
        cause = option("boxes") + " chooses among judged boxes"
        raise InputError(cause, remedy="Give " + option("reference") + " too.")
    else:
        shown, warnings = _unjudged(methods, readings, load_vocabulary(vocabulary), captions, split)
        layout = shown.layout
        warnings += without_effect("without a reference", protocol=protocol, iou=iou is not None)
        if not no_reference:
            warnings.insert(0, Message("no reference", _NO_REFERENCE))

    source = FrameSource(layout, media)
    count = segments.render(shown, source, Path(out), worst, items_of(video))
    warnings += source.coverage.passed_over()
    warnings += font_warnings(filter(None, layout.tracks.label))
    summary: Words = f"Drew {counted(count, 'segment')} in {out}."
    if boxes is not None:
        summary += _rows_left_out(shown, count, worst, is_film=Path(out).suffix.lower() == ".mp4")
    return Rendered(segments=count, summary=summary, messages=warnings)


def _judged(
    methods: Mapping[str, Data],
    readings: Mapping[str, Reading],
    scorer: Scorer,
    boxes: "StrPath | pd.DataFrame | None",
) -> tuple[segments.Judged, list[Message]]:
    found = {}
    for name, data in methods.items():
        with advice_for(name) if len(methods) > 1 else nullcontext():
            found[name] = scorer._evaluate(data, readings[name])
    keys = None if boxes is None else _keys_of(boxes, scorer._targets.reference)
    shown = segments.Judged({name: each.outcomes for name, each in found.items()}, keys)
    return shown, _named({name: each.score.messages for name, each in found.items()})


def _unjudged(
    methods: Mapping[str, Data],
    readings: Mapping[str, Reading],
    vocabulary: Vocabulary,
    captions: Data | None,
    split: str | None,
) -> tuple[segments.Unjudged, list[Message]]:
    loaded = {name: _as_written(data, vocabulary, readings[name]) for name, data in methods.items()}
    layout = only_split(_with_times(next(iter(loaded.values())), captions), split)
    layout = layout.replace(boxes=Boxes.of(track=[], xyxy=[]))
    coordinates = {name: each.coordinates for name, each in readings.items()}
    shown = segments.Unjudged(loaded, layout, coordinates)
    warnings = _named({name: each.messages for name, each in loaded.items()})
    return shown, [*shown.warnings(), *warnings]


def _named(by_method: Mapping[str, Sequence[Message]]) -> list[Message]:
    """The warnings, each with its method's name if there are several methods."""
    if len(by_method) == 1:
        return [each for own in by_method.values() for each in own]
    return [of_method(each, name) for name, own in by_method.items() for each in own]


def _rows_left_out(
    shown: segments.Judged | segments.Unjudged, count: int, worst: int, *, is_film: bool
) -> Words:
    """Say how to see those of the chosen boxes that were not drawn."""
    order = shown.order()
    words: Words = ""
    if count == worst < len(order):
        words += (
            f" The rows are in {len(order):,} segments, and " + option("worst") + " draws more."
        )
    most = segments.FRAMES_A_SEGMENT
    if not is_film and any(len(shown.frames(segment)) > most for segment in order[:count]):
        words += f" A sheet shows at most {most} frames of a segment. An .mp4 file shows all."
    return words


def _with_times(predictions: Dataset, captions: Data | None) -> Dataset:
    """Predictions for the benchmark's videos have their times in the downloaded captions."""
    if captions is None and np.isnan(predictions.segments.start_s).all():
        known = map(opened, locations.downloaded_captions())
        captions = [each for each in known if (predictions.segments_in(each) >= 0).any()] or None
    return captioned(predictions, captions)


def _keys_of(rows: "StrPath | pd.DataFrame", reference: Dataset) -> Ints:
    from ycbb.formats.table.addresses import slots_named

    files = [Source(str(path), read_bytes(path)) for path in paths_in(rows)]
    return frame_keys(*slots_named(files[0] if files else rows, reference))


def _as_written(data: Data, vocabulary: Vocabulary, reading: Reading) -> Dataset:
    """Only each picture can tell the frame's size, so the corners stay as they are written."""
    given, _ = predictions_for(None, data, vocabulary, reading)
    frames_only = Coordinates(frame_offset=reading.coordinates.frame_offset)
    reading = reading.replace(coordinates=frames_only, is_told=False, as_given=False, videos=None)
    return given if reading == Reading() else in_own_pixels(given, vocabulary, reading)
