"""Drawing boxes on their frames."""

from collections.abc import Mapping, Sequence
from contextlib import nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from ycbb.core.arrays import Ints
from ycbb.core.dataset import Dataset, frame_keys
from ycbb.core.errors import InputError, counted
from ycbb.core.limits import check_range
from ycbb.core.messages import Message, Words, option
from ycbb.core.splits import only_split
from ycbb.core.storage.files import protecting_inputs, read_bytes
from ycbb.core.tables import Boxes
from ycbb.core.vocabulary import Vocabulary, load_vocabulary
from ycbb.core.warnings import without_effect
from ycbb.drawing import segments
from ycbb.formats.inputs import Data, StrPath, captioned, opened, paths_in
from ycbb.formats.official import locations
from ycbb.formats.official.references import default_reference, with_official_captions
from ycbb.formats.parsing.source import Source
from ycbb.report.fonts import font_warnings
from ycbb.report.results import Result
from ycbb.scoring.conversion import in_own_pixels
from ycbb.scoring.loading import predictions_for
from ycbb.scoring.methods import advice_for, of_method, readings_of, takes_reading
from ycbb.scoring.protocols import OWN_IOU, OWN_PROTOCOL, protocol_for, stated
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


@takes_reading("_for")
@protecting_inputs()
def render(
    predictions: Data | Mapping[str, Data],
    videos: StrPath,
    out: StrPath,
    *,
    reference: Data | None = None,
    captions: Data | None = None,
    worst: int = 12,
    video: Sequence[str] = (),
    boxes: "StrPath | pd.DataFrame | None" = None,
    protocol: str = OWN_PROTOCOL,
    iou: float = OWN_IOU,
    split: str | None = None,
    vocabulary: StrPath | None = None,
    no_reference: bool = False,
    **reading: Any,
) -> Result:
    """Draw the `worst` segments on their frames, as a gallery, a sheet, a figure or a film.

    A mapping from names to predictions gives a row to each. With no reference, the first
    segments are drawn. `boxes` are some of the rows that `score` gives, and then only those are
    drawn, in their order.
    """
    check_range(1, 100, worst=worst)
    methods = predictions if isinstance(predictions, Mapping) else {"": predictions}
    if not 1 <= len(methods) <= _MOST_METHODS:
        raise InputError(f"give from 1 to {_MOST_METHODS} methods, not {len(methods)}")
    if no_reference and reference is not None:
        raise InputError(
            option("reference") + " and " + option("no_reference", True) + " contradict each other"
        )
    protocol_for(None, protocol, iou)
    readings = {
        name: own.with_videos(videos) for name, own in readings_of(methods, reading).items()
    }
    media, scorer = MediaFolder(Path(videos)), None
    if reference is not None or (not no_reference and default_reference(split)):
        named = reference if reference is not None else default_reference(split)
        scorer = Scorer(
            reference,
            protocol=protocol,
            iou=iou,
            vocabulary=vocabulary,
            split=split,
            captions=with_official_captions(named, captions),
        )
        if reference is None and not media.has_any(scorer._targets.reference.segment_keys):
            scorer = None
    if boxes is not None and not scorer:
        raise InputError(
            option("boxes") + " chooses among judged boxes",
            remedy="Give " + option("reference") + " too.",
        )
    shown: segments.Judged | segments.Unjudged
    if scorer:
        found = {}
        for name, data in methods.items():
            with advice_for(name) if len(methods) > 1 else nullcontext():
                found[name] = scorer._evaluate(data, readings[name])
        notes = {name: each.score.messages for name, each in found.items()}
        layout, warnings = scorer._targets.reference, []
        outcomes = {name: each.outcomes for name, each in found.items()}
        shown = segments.Judged(outcomes, None if boxes is None else _keys_of(boxes, layout))
    else:
        classes = load_vocabulary(vocabulary)
        loaded = {name: _unjudged(data, classes, readings[name]) for name, data in methods.items()}
        notes = {name: tuple(each.messages) for name, each in loaded.items()}
        layout = only_split(_with_times(next(iter(loaded.values())), captions), split)
        layout = layout.replace(boxes=Boxes.of(track=[], xyxy=[]))
        coordinates = {name: each.coordinates for name, each in readings.items()}
        shown = segments.Unjudged(loaded, layout, coordinates)
        warnings = [
            *[Message("no reference", _NO_REFERENCE)] * (not no_reference),
            *shown.warnings(),
        ]
        rules, threshold = stated(protocol, iou)
        warnings += without_effect("without a reference", protocol=rules, iou=threshold is not None)
    source = FrameSource(layout, media)
    chosen = [video] if isinstance(video, str) else video
    count = segments.render(shown, source, Path(out), worst, chosen)
    for name, own in notes.items():
        warnings += [of_method(text, name) if len(methods) > 1 else text for text in own]
    warnings += source.coverage.passed_over()
    warnings += font_warnings(filter(None, layout.tracks.label))
    line: Words = f"Drew {counted(count, 'segment')} in {out}."
    if boxes is not None and count == worst < len(shown.order()):
        line += (
            f" The rows are in {len(shown.order()):,} segments, and "
            + option("worst")
            + " draws more."
        )
    if boxes is not None and Path(out).suffix.lower() != ".mp4":
        most = segments.FRAMES_A_SEGMENT
        if any(len(shown.frames(segment)) > most for segment in shown.order()[:count]):
            line += f" A sheet shows at most {most} frames of a segment. An .mp4 file shows all."
    return Result({"segments": count, "warnings": warnings}, [line])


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


def _unjudged(data: Data, vocabulary: Vocabulary, reading: Reading) -> Dataset:
    """Only each picture can tell the frame's size, so the corners stay as they are written."""
    given, _ = predictions_for(None, data, vocabulary, reading)
    frames_only = Coordinates(frame_offset=reading.coordinates.frame_offset)
    reading = reading.replace(coordinates=frames_only, is_told=False, as_given=False, videos=None)
    return given if reading == Reading() else in_own_pixels(given, vocabulary, reading)
