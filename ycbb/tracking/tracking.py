"""Following given boxes through their videos."""

import shutil
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated

import numpy as np
from msgspec.structs import replace

from ycbb.core.arrays import Bools
from ycbb.core.benchmark import vocabulary_of
from ycbb.core.dataset import Dataset
from ycbb.core.errors import InputError, counted, listed
from ycbb.core.messages import Message, option
from ycbb.core.options import Help, Section, check_keywords
from ycbb.core.tables import TRACKED
from ycbb.core.vocabulary import load_vocabulary
from ycbb.core.warnings import on_result
from ycbb.formats import options as opt, saving
from ycbb.formats.format import Import
from ycbb.formats.inputs import Data, StrPath, opened
from ycbb.formats.official.references import default_reference
from ycbb.report.results import WithBoxes, not_in_json, result
from ycbb.report.tables import Block
from ycbb.scoring.conversion import in_own_pixels
from ycbb.scoring.diagnosis.mistakes import refuse
from ycbb.scoring.diagnosis.plausibility import implausible
from ycbb.scoring.loading import predictions_for
from ycbb.scoring.reading.objects import with_detections_linked
from ycbb.scoring.reading.options import Reading, ReadingOptions
from ycbb.video.media_folder import MediaFolder
from ycbb.video.sampling import Coverage, FrameSource
from ycbb.video.sizes import refuse_larger_boxes, with_sizes, with_whole_lengths

TrackerName = Annotated[
    str | None,
    Help(
        "A SAM 2 model on the hub or in a folder. Default: facebook/sam2.1-hiera-tiny.",
        Section.MACHINE,
    ),
]


class TrackOptions(ReadingOptions, total=False):
    """`fps` is the rate at which the frames count, and all of them are filled."""

    captions: opt.Captions
    from_best: Annotated[
        bool, Help("Start from each shot's best-scored box, and replace the rest.")
    ]
    from_keyframes: Annotated[bool, Help("Replace the boxes that a tool interpolated.")]
    tracker: TrackerName
    resolution: Annotated[
        int | None,
        Help("The side of the tracker's square input, up to 1024. Default: 384.", Section.MACHINE),
    ]
    precision: Annotated[str, Help("auto (the default), float32 or bfloat16.", Section.MACHINE)]
    device: opt.Device


@result
class Tracked(WithBoxes):
    given: int
    """The boxes that were kept as they were."""
    tracked: int
    outside: int
    """The frames in which the object was not found."""
    missing: list[str]
    short: list[str]
    broken: list[str]
    """These three name the videos that gave too few frames."""
    out: StrPath | None = not_in_json()

    def _blocks(self) -> Iterator[Block]:
        yield (
            f"Kept {counted(self.given, 'given box')} and tracked {self.tracked:,} more. In "
            f"{counted(self.outside, 'frame')} the object was not found, and is marked outside."
        )
        if self.out:
            yield f"Wrote {self.out}."


def track_boxes(
    boxes: Data, videos: StrPath | None, out: StrPath | None, options: TrackOptions
) -> Tracked:
    """Fill each object's other frames from its given boxes. With `out`, a killed run resumes."""
    check_keywords(options, TrackOptions)
    if not videos:
        remedy = "Name their folder with " + option("videos") + "."
        raise InputError("the videos are needed", remedy=remedy)
    if out:
        saving.check_name(Path(out))
    media = MediaFolder(Path(videos))
    from_best = options.get("from_best", False)
    reading = Reading.among(options).with_videos(videos)
    given = _in_pixels(boxes, options.get("captions"), media, reading)
    given = _to_start_from(given, from_best, options.get("from_keyframes", False))
    dataset, coverage = _filled(given, media, Path(out) if out else None, options)

    is_new = dataset.boxes.marked(TRACKED)
    if not from_best:
        is_new &= ~np.isin(dataset.box_keys, given.box_keys)
    return Tracked(
        given=int((~is_new).sum()),
        tracked=int((is_new & dataset.in_view).sum()),
        outside=int((is_new & ~dataset.in_view).sum()),
        missing=coverage.missing,
        short=coverage.short,
        broken=coverage.broken,
        dataset=dataset,
        out=out,
        messages=[*given.messages, *coverage.warnings, *_shortfalls(given, coverage, is_new)],
    )


def _filled(
    given: Dataset, media: MediaFolder, out: Path | None, options: TrackOptions
) -> tuple[Dataset, Coverage]:
    """Run the tracker and save its boxes. Finished segments are kept for a second run."""
    from ycbb.baselines.hardware import shared_hardware
    from ycbb.tracking.filling import Filling
    from ycbb.tracking.sam import Tracker

    source = FrameSource(with_whole_lengths(given, media), media)
    source.check_times()
    with ExitStack() as stack:
        less_memory = "Lower " + option("resolution") + "."
        machine = stack.enter_context(shared_hardware(options.get("device", "auto"), less_memory))
        if out:
            kept = out.with_name(f".{out.name[:200]}.tracking")
        else:
            kept = Path(machine.gathered(stack.enter_context(TemporaryDirectory()))[0])
        stack.enter_context(machine.writing(kept))
        precision = options.get("precision", "auto")
        model = Tracker(options.get("tracker"), options.get("resolution"), precision, machine)
        filling = Filling(source, model, options.get("from_best", False), kept)
        dataset, coverage = filling.run(machine)
        absent = {video for video, n in given.segment_keys if not media.has_any([(video, n)])}
        coverage.missing = sorted({*coverage.missing, *absent})
        machine.gathered(None)  # Every rank has read the kept segments before they go.
        if out and machine.rank == 0:
            coverage.warnings += saving.save(dataset, out)
            # While a video is lacking, they spare the next run the rest.
            if not (coverage.missing or coverage.broken or coverage.short):
                shutil.rmtree(kept, ignore_errors=True)
    return dataset, coverage


def _shortfalls(given: Dataset, coverage: Coverage, is_new: Bools) -> Iterator[Message]:
    from ycbb.tracking.filling import can_steer

    if len(idle := np.flatnonzero(given.in_view & ~can_steer(given))):
        text = (
            f"The tracker cannot start from {counted(len(idle), 'box')} with no area within the "
            f"frame, such as {given.box_place(idle[0])}."
        )
        yield Message("no area", text)
    if coverage.short:
        names = listed(coverage.short, 10)
        text = f"These videos end too soon, and were tracked as far as they go: {names}."
        yield on_result("short videos", text)
    if lacking := [*coverage.missing, *coverage.broken]:
        names = listed(lacking, 10)
        text = f"These videos are missing or broken, and keep their given boxes: {names}."
        yield on_result("missing videos", text)
    elif not is_new.any() and given.boxes.generated.any():
        advice = option("from_keyframes", True) + " replaces the interpolated ones."
        yield Message("nothing to track", "No frame lacks a box. " + advice)


def _in_pixels(boxes: Data, captions: Data | None, media: MediaFolder, reading: Reading) -> Dataset:
    """Open the boxes with each video's frame size, and with every frame that it has."""
    how = Import(captions=None if captions is None else opened(captions))
    given, _ = predictions_for(None, boxes, load_vocabulary(), reading, how)
    if reading.fps != 1 or reading.overrules_rate:
        given = given.replace(videos=given.videos.replace(fps=reading.fps))
        reading = reading.replace(fps=1, overrules_rate=False)
    if reading.coordinates.is_literal:
        given = given.replace(videos=given.videos.replace(width=np.nan, height=np.nan))
        reading = reading.replace(coordinates=replace(reading.coordinates, is_literal=False))
    source = FrameSource(with_whole_lengths(given, media), media)
    source.require_some("the boxes'")
    path = default_reference() if np.isnan(given.videos.width).any() else None
    sized, notes = with_sizes(source, opened(path) if path else None)
    sized = given.replace(videos=sized.videos)
    if not reading.coordinates.extent:
        sized = sized.with_warnings(*notes)
    if reading.coordinates.extent:
        remedy = "Put that video in the folder of videos, or take its boxes out."
        sized.require_sizes(
            option("coordinates", str(reading.coordinates)), remedy, sized.box_segment
        )
    if not reading.is_settled:
        refuse_larger_boxes(sized, given)
    if any(reading.settings.values()):
        sized = in_own_pixels(sized, vocabulary_of(given, None), reading)
    refuse(implausible(sized, sized, reading), sized.origin.file, reading)
    return sized


def _to_start_from(given: Dataset, from_best: bool, from_keyframes: bool) -> Dataset:
    if from_keyframes:
        given = given.replace(boxes=given.boxes.take(~given.boxes.generated & given.in_view))
    if not given.in_view.any():
        raise InputError("there is no box to start from", file=given.origin.file)
    if from_best and np.isnan(given.boxes.score[given.in_view]).all():
        raise InputError(
            "these boxes have no scores, so "
            + option("from_best", True)
            + " cannot choose among them",
            file=given.origin.file,
            remedy="Without it, plain `ycbb track` keeps every box and fills the gaps.",
        )
    return with_detections_linked(given, vocabulary_of(given, None)) if from_best else given
