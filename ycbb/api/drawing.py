"""Drawing boxes on their frames."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from ycbb.api import inputs
from ycbb.api.inputs import Data, StrPath
from ycbb.api.results import Result
from ycbb.api.scoring import Scorer
from ycbb.core.errors import InputError, counted
from ycbb.core.files import protecting_inputs
from ycbb.core.splits import only_split
from ycbb.core.tables import Boxes
from ycbb.official import finding
from ycbb.report.fonts import font_warnings
from ycbb.report.overlays import segments
from ycbb.scoring.coordinates import Coordinates
from ycbb.video.finding import MediaFolder
from ycbb.video.sampling import FrameSource

_MOST_METHODS = 12


def render(
    predictions: Data | Mapping[str, Data],
    videos: StrPath,
    out: StrPath,
    *,
    reference: Data | None = None,
    captions: Data | None = None,
    worst: int = 12,
    video: Sequence[str] = (),
    coordinates: str | None = None,
    frame_offset: int = 0,
    iou: float = 0.5,
    split: str | None = None,
    vocabulary: StrPath | None = None,
    no_reference: bool = False,
) -> Result:
    """Draw the `worst` segments on their frames, as a gallery, a sheet, a figure or a film.

    A mapping from names to predictions gives a row to each. With no reference, the first
    segments are drawn.
    """
    inputs.check_range(1, 100, worst=worst)
    methods = predictions if isinstance(predictions, Mapping) else {"": predictions}
    if not 1 <= len(methods) <= _MOST_METHODS:
        raise InputError(f"give from 1 to {_MOST_METHODS} methods, not {len(methods)}")
    if no_reference and reference is not None:
        raise InputError("`reference=` and `no_reference=True` contradict each other")
    media, warnings, read = MediaFolder(Path(videos)), list[str](), set[Path]()
    scorer = None
    if reference is not None or (not no_reference and _has_default_reference(split)):
        scorer = Scorer(reference, iou=iou, vocabulary=vocabulary, split=split)
        if reference is None and not media.has_any(scorer._targets.reference.segment_keys):
            scorer = None
    if scorer is None and not no_reference:
        warnings.append(
            "No reference was found for these videos, so the boxes are not judged. Give "
            "`reference=`, or `no_reference=True` to leave out this warning."
        )
    with protecting_inputs(scorer._inputs if scorer else read):
        boxes: segments.Judged | segments.Unjudged
        if scorer:
            found = {k: scorer._evaluate(v, coordinates, frame_offset) for k, v in methods.items()}
            notes = {name: each.score.warnings for name, each in found.items()}
            boxes = segments.Judged({name: each.outcomes for name, each in found.items()})
            layout = inputs.captioned(scorer._targets.reference, captions)
        else:
            loaded = {name: inputs.opened(data) for name, data in methods.items()}
            notes = {name: each.warnings for name, each in loaded.items()}
            convention = Coordinates.parse(coordinates, frame_offset)
            layout = only_split(inputs.captioned(next(iter(loaded.values())), captions), split)
            layout = layout.but(boxes=Boxes.of(track=[], xyxy=[]))
            boxes = segments.Unjudged(loaded, layout, convention)
            warnings += boxes.warnings()
        source = FrameSource(layout, media)
        chosen = [video] if isinstance(video, str) else video
        count = segments.render(boxes, source, Path(out), worst, chosen)
    warnings += [f"{k}: {text}" if k else text for k, own in notes.items() for text in own]
    warnings += source.coverage.passed_over()
    warnings += font_warnings(filter(None, layout.tracks.label))
    line = f"Drew {counted(count, 'segment')} in {out}."
    return Result({"segments": count, "warnings": warnings}, [line])


def _has_default_reference(split: str | None) -> bool:
    try:
        return bool(finding.file_of_split(split))
    except InputError:
        return False
