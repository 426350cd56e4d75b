"""Following given boxes through their videos."""

import shutil
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Unpack

import numpy as np
from msgspec.structs import replace

from ycbb.campaign.folder import TRACKED_BOXES, Folder
from ycbb.campaign.loading import Sources, open_state
from ycbb.campaign.releasing import campaign_in
from ycbb.campaign.rounds import first_boxes_of
from ycbb.core.benchmark import vocabulary_of
from ycbb.core.dataset import Dataset
from ycbb.core.errors import InputError, counted, listed
from ycbb.core.messages import Message, option
from ycbb.core.storage.files import protecting_inputs
from ycbb.core.tables import TRACKED
from ycbb.core.vocabulary import load_vocabulary
from ycbb.core.warnings import on_result
from ycbb.formats import saving
from ycbb.formats.format import Import
from ycbb.formats.inputs import Data, StrPath, opened
from ycbb.formats.official.references import default_reference
from ycbb.report.results import Result
from ycbb.scoring.conversion import in_own_pixels
from ycbb.scoring.diagnosis.mistakes import refuse
from ycbb.scoring.diagnosis.plausibility import implausible
from ycbb.scoring.loading import predictions_for
from ycbb.scoring.methods import takes_reading
from ycbb.scoring.reading.objects import with_detections_linked
from ycbb.scoring.reading.options import Reading, ReadingOptions
from ycbb.video.lengths import with_whole_lengths
from ycbb.video.media_folder import MediaFolder
from ycbb.video.sampling import FrameSource
from ycbb.video.sizes import refuse_larger_boxes, with_sizes


@takes_reading()
@protecting_inputs()
def track(
    boxes: Data,
    videos: StrPath | None = None,
    out: StrPath | None = None,
    *,
    captions: Data | None = None,
    from_best: bool = False,
    from_keyframes: bool = False,
    tracker: str | None = None,
    resolution: int | None = None,
    precision: str = "auto",
    device: str = "auto",
    **reading: Unpack[ReadingOptions],
) -> Result:
    """Fill each object's other frames from its given boxes. With `out`, a killed run resumes.

    `from_best` keeps only the best-scored box of each shot, and `from_keyframes` only those that
    no tool interpolated. `fps` is the rate at which the frames count, and all of them are filled.
    For a campaign that asked for one box each, it needs only the folder.
    """
    from ycbb.baselines.hardware import shared_hardware
    from ycbb.tracking.filling import Filling, can_steer
    from ycbb.tracking.sam import Tracker

    if home := campaign_in(boxes):
        campaign = Folder(home)
        boxes, from_keyframes = first_boxes_of(open_state(Sources(home)), campaign), True
        videos, out = videos or campaign.videos, out or campaign.path / TRACKED_BOXES
    if not videos:
        raise InputError(
            "the videos are needed", remedy="Name their folder with " + option("videos") + "."
        )
    media = MediaFolder(Path(videos))
    if out:
        saving.check_name(Path(out))
    given = _in_pixels(boxes, captions, media, Reading.parse(**reading).with_videos(videos))
    given = _to_start_from(given, from_best, from_keyframes)
    source = FrameSource(with_whole_lengths(given, media), media)
    source.check_times()
    with (
        ExitStack() as stack,
        shared_hardware(device, "Lower " + option("resolution") + ".") as machine,
    ):
        if out:
            kept = Path(out).with_name(f".{Path(out).name[:200]}.tracking")
        else:
            kept = Path(machine.gathered(stack.enter_context(TemporaryDirectory()))[0])
        stack.enter_context(machine.writing(kept))
        model = Tracker(tracker, resolution, precision, machine)
        dataset, coverage = Filling(source, model, from_best, kept).run(machine)
        absent = {name for name, n in given.segment_keys if not media.has_any([(name, n)])}
        coverage.missing = sorted({*coverage.missing, *absent})
        lacking = [*coverage.missing, *coverage.broken]
        warnings = [*given.messages, *coverage.warnings]
        machine.gathered(None)  # Every rank has read the kept segments before they go.
        if out and machine.rank == 0:
            warnings += saving.save(dataset, Path(out))
            # While a video is lacking, they spare the next run the rest.
            if not lacking and not coverage.short:
                shutil.rmtree(kept, ignore_errors=True)

    is_new = dataset.boxes.marked(TRACKED)
    is_new &= from_best | ~np.isin(dataset.box_keys, given.box_keys)
    counts = {"given": int((~is_new).sum()), "tracked": int((is_new & dataset.in_view).sum())}
    counts["outside"] = int(is_new.sum()) - counts["tracked"]
    for row in (idle := np.flatnonzero(given.in_view & ~can_steer(given)))[:1]:
        warnings.append(
            Message(
                "no area",
                f"The tracker cannot start from {counted(len(idle), 'box')} with no area within "
                f"the frame, such as {given.box_place(row)}.",
            )
        )
    if coverage.short:
        names = listed(coverage.short, 10)
        text = f"These videos end too soon, and were tracked as far as they go: {names}."
        warnings.append(on_result("short videos", text))
    if lacking:
        names = listed(lacking, 10)
        text = f"These videos are missing or broken, and keep their given boxes: {names}."
        warnings.append(on_result("missing videos", text))
    elif not is_new.any() and given.boxes.generated.any():
        warnings.append(
            Message(
                "nothing to track",
                "No frame lacks a box. "
                + option("from_keyframes", True)
                + " replaces the interpolated ones.",
            )
        )
    lines = [
        f"Kept {counted(counts['given'], 'given box')} and tracked {counts['tracked']:,} more. In "
        f"{counted(counts['outside'], 'frame')} the object was not found, and is marked outside.",
        *[f"Wrote {out}."] * bool(out),
    ]
    faults = {kind: getattr(coverage, kind) for kind in ("missing", "short", "broken")}
    return Result(counts | faults | {"warnings": warnings}, lines, dataset=dataset)


def _in_pixels(boxes: Data, captions: Data | None, media: MediaFolder, reading: Reading) -> Dataset:
    """With the frame size of each video that is there, and with every frame that they have."""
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
    sized = given.replace(videos=sized.videos).with_warnings(
        *notes * (not reading.coordinates.extent)
    )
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
