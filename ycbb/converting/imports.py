"""The options of `load` and `convert`, which read a file as annotations or as predictions."""

from typing import Any

from msgspec.structs import replace

from ycbb.core.benchmark import vocabulary_of
from ycbb.core.dataset import Dataset
from ycbb.core.messages import Message, option
from ycbb.core.scaling import rescaled
from ycbb.core.warnings import without_effect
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
from ycbb.scoring.reading.options import Reading, ReadingOptions


class ImportOptions(ReadingOptions, total=False):
    captions: Data | None
    manifest: StrPath | None
    worker_folders: bool
    size: str | tuple[int, int] | None
    rescale: bool
    merge: bool
    reference: Data | None
    videos: StrPath | None
    vocabulary: StrPath | None
    answer_column: str | None
    input_column: str | None


def imported(
    files: Data,
    out: StrPath | None,
    /,
    *,
    captions: Data | None = None,
    manifest: StrPath | None = None,
    worker_folders: bool = False,
    size: str | tuple[int, int] | None = None,
    rescale: bool = False,
    merge: bool = False,
    reference: Data | None = None,
    vocabulary: StrPath | None = None,
    answer_column: str | None = None,
    input_column: str | None = None,
    fps: float | None = None,
    fill: bool | None = False,
    **reading: Any,
) -> tuple[Dataset, dict[str, int], Hints]:
    """With the counts as read. `fps` and `fill` serve annotations as well as predictions."""
    asked = None if reference is None else captioned(reference, captions)
    how = Import(
        manifest=paths_in(manifest or None),
        captions=None if captions is None else opened(captions),
        size=None if size is None else frame_size(size),
        fps=fps,
        rescale=rescale,
        fill=fill,
        merge=merge,
        worker_folders=worker_folders,
        hints=Hints(asked, vocabulary_of(asked, vocabulary), answer_column, input_column),
        leave_out=paths_in(out, manifest, captions),
    )
    is_told = Reading.parse(**reading) != Reading()
    if not is_told and asked is None:
        dataset, counts = opened_and_counted(files, how)
        is_unfilled = fill and not dataset.origin.is_filled
        if dataset.is_campaign or not is_unfilled:
            notes = without_effect("on several answers in this format", fill=is_unfilled)
            notes += _for_other_formats(dataset, how)
            return dataset.with_warnings(*notes), counts, how.hints
    whole = Reading.parse(fps=fps, fill=bool(fill), **reading)
    return *_as_predictions(files, how, whole, is_told), how.hints


def _for_other_formats(dataset: Dataset, how: Import) -> list[Message]:
    read, hints = (dataset.origin.format or "").lower(), how.hints
    columns = {"answer_column": hints.answer_column, "input_column": hints.input_column}
    return without_effect("except on MTurk results", **({} if "mturk" in read else columns))


def _as_predictions(
    files: Data, how: Import, reading: Reading, is_told: bool
) -> tuple[Dataset, dict[str, int]]:
    """Read as `score` would. `is_told` says that an option marks them as a model's."""
    reference, classes = how.hints.reference, how.hints.vocabulary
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
