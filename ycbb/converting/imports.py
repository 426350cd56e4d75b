"""The options of `load` and `convert`, which read a file as annotations or as predictions."""

from collections.abc import Sequence
from typing import Annotated, Any, TypedDict

from msgspec.structs import replace

from ycbb.core.benchmark import vocabulary_of
from ycbb.core.dataset import Dataset
from ycbb.core.messages import Message, option
from ycbb.core.options import Help, Section, check_keywords
from ycbb.core.scaling import rescaled
from ycbb.core.warnings import without_effect
from ycbb.formats import options as opt
from ycbb.formats.format import Import
from ycbb.formats.inputs import (
    Data,
    StrPath,
    captioned,
    frame_size,
    opened,
    opened_and_counted,
    paths_in,
)
from ycbb.formats.official.references import default_reference
from ycbb.formats.parsing.source import Hints
from ycbb.scoring.conversion import in_own_pixels, in_plain_pixels, refuse_wrong_coordinates
from ycbb.scoring.loading import predictions_for
from ycbb.scoring.reading.options import NativeVideos, Reading, ReadingOptions


def _about(text: str, metavar: str | None = None) -> Help:
    return Help(text, Section.EXPORTS, metavar)


class ImportOptions(TypedDict, total=False):
    captions: opt.Captions
    size: Annotated[
        str | tuple[int, int] | None,
        Help("The frame size, where a file states none.", metavar="WxH"),
    ]
    manifest: Annotated[
        StrPath | Sequence[StrPath] | None,
        _about("A CSV of file, video, segment, worker, batch, width and height."),
    ]
    rescale: Annotated[bool, _about("Scale the boxes to a frame 720 pixels wide, as YC2-BB's are.")]
    worker_folders: Annotated[bool, _about("Each subfolder is named after its worker.")]
    merge: Annotated[bool, _about("Join a track to the one that it overlaps and continues.")]
    answer_column: Annotated[
        str | None, _about("MTurk's column with the boxes, if it is not found.")
    ]
    input_column: Annotated[
        str | None, _about("MTurk's column that names the image, if it is not found.")
    ]
    vocabulary: opt.Vocabulary
    reference: Annotated[
        Data | None, Help("Read the files as predictions for this reference, as `ycbb score` does.")
    ]
    videos: NativeVideos


class LoadOptions(ImportOptions, ReadingOptions, total=False):
    """`fps` and `fill` serve annotations as well as predictions."""


def imported(
    files: Data, options: LoadOptions, out: StrPath | None = None, fills_keyframes: bool = False
) -> tuple[Dataset, dict[str, int], Hints]:
    """Read the files, and also return their counts as read and the hints that the options give.

    With `fills_keyframes`, each format's own rule decides on `fill`, unless that is given.
    """
    check_keywords(options, LoadOptions)
    how = _import_of(options, out, fills_keyframes)
    for_reading: dict[str, Any] = {
        name: value
        for name, value in options.items()
        if name in (*ReadingOptions.__annotations__, "videos") and name not in ("fps", "fill")
    }
    is_told = Reading.parse(**for_reading) != Reading()
    if not is_told and how.hints.reference is None:
        dataset, counts = opened_and_counted(files, how)
        is_unfilled = how.fill and not dataset.origin.is_filled
        if dataset.is_campaign or not is_unfilled:
            notes = without_effect("on several answers in this format", fill=is_unfilled)
            notes += _for_other_formats(dataset, how)
            return dataset.with_warnings(*notes), counts, how.hints
    reading = Reading.parse(fps=how.fps, fill=bool(how.fill), **for_reading)
    return *_as_predictions(files, how, reading, is_told), how.hints


def _import_of(options: LoadOptions, out: StrPath | None, fills_keyframes: bool) -> Import:
    captions = options.get("captions")
    reference = options.get("reference")
    size = options.get("size")
    asked = None if reference is None else captioned(reference, captions)
    hints = Hints(
        reference=asked,
        vocabulary=vocabulary_of(asked, options.get("vocabulary")),
        answer_column=options.get("answer_column"),
        input_column=options.get("input_column"),
    )
    return Import(
        manifest=paths_in(options.get("manifest") or None),
        captions=None if captions is None else opened(captions),
        size=None if size is None else frame_size(size),
        fps=options.get("fps"),
        rescale=options.get("rescale", False),
        fill=options.get("fill", None if fills_keyframes else False),
        merge=options.get("merge", False),
        worker_folders=options.get("worker_folders", False),
        hints=hints,
        leave_out=paths_in(out, options.get("manifest"), captions),
    )


def _for_other_formats(dataset: Dataset, how: Import) -> list[Message]:
    read = (dataset.origin.format or "").lower()
    hints = how.hints
    columns = {"answer_column": hints.answer_column, "input_column": hints.input_column}
    return without_effect("except on MTurk results", **({} if "mturk" in read else columns))


def _as_predictions(
    files: Data, how: Import, reading: Reading, is_told: bool
) -> tuple[Dataset, dict[str, int]]:
    """Read as `score` would. `is_told` says that an option marks them as a model's."""
    reference = how.hints.reference
    classes = how.hints.vocabulary
    as_written = replace(how, fps=None, rescale=False, fill=None if how.fill is None else False)
    given, counts = predictions_for(reference, files, classes, reading, as_written)
    authors = set(zip(given.answers.worker, given.answers.batch, strict=True))
    if given.is_campaign and len(authors) > 1 and not is_told:
        return opened_and_counted(files, how)  # The reference only lends them its ids.
    if reference is None and is_told and (path := default_reference()):
        default = opened(path)
        if (given.segments_in(default) >= 0).any():
            reference = default
            given, counts = predictions_for(reference, files, classes, reading, as_written)
    if reference is not None:
        refuse_wrong_coordinates(given, reference, classes, reading)
        dataset = in_plain_pixels(given, reference, classes, reading)
    else:
        if reading.coordinates.extent:
            given.require_sizes(
                option("coordinates"),
                "Give " + option("reference") + ", or the frame's " + option("size") + ".",
            )
        dataset = in_own_pixels(given, classes, reading)
    return rescaled(dataset) if how.rescale else dataset, counts
