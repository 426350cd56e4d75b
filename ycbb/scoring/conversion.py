"""Apply a reading once, so that the file that results needs no options."""

import numpy as np

from ycbb.core.arrays import present, take_or
from ycbb.core.combine import as_same_clip
from ycbb.core.dataset import Dataset, assemble
from ycbb.core.grouping import group_rows, rank_in_group
from ycbb.core.messages import Message, option
from ycbb.core.tables import Boxes
from ycbb.core.vocabulary import Vocabulary
from ycbb.core.warnings import on_result
from ycbb.scoring.diagnosis.heuristics import are_points
from ycbb.scoring.diagnosis.mistakes import refuse
from ycbb.scoring.diagnosis.stops import box_mistake
from ycbb.scoring.diagnosis.trials import Trials
from ycbb.scoring.evaluation import evaluate
from ycbb.scoring.outcomes import predicted_boxes
from ycbb.scoring.pairing import Slots, nameless
from ycbb.scoring.protocols.pointing import POINTING
from ycbb.scoring.protocols.standard import STANDARD
from ycbb.scoring.reading.coordinates import stated_scales
from ycbb.scoring.reading.objects import in_reference_order, with_detections_linked
from ycbb.scoring.reading.options import Reading
from ycbb.scoring.reading.shards import united
from ycbb.scoring.submission import in_layout_of
from ycbb.scoring.targets import Targets


def refuse_wrong_coordinates(
    predictions: Dataset, reference: Dataset, vocabulary: Vocabulary, reading: Reading
) -> None:
    """A wrong setting is far harder to notice once it has been applied to a file."""
    if not reading.is_told or not reference.visible.any() or reference.is_campaign:
        return
    evaluation = evaluate(Targets.of(reference, STANDARD, vocabulary), predictions, reading)
    trials = Trials(evaluation)
    if trials.has_own_numbers and not are_points(predictions):
        refuse(box_mistake(trials, trials.given), predictions.origin.file, reading)


def in_plain_pixels(
    predictions: Dataset, reference: Dataset, vocabulary: Vocabulary, reading: Reading
) -> Dataset:
    """Corners in the reference's pixels and frames, with the objects in its order."""
    predictions = as_same_clip(predictions, reference)
    pairing = reading.paired(reference, predictions, vocabulary)
    if nameless(pairing.predictions).any() and are_points(pairing.predictions):
        # Such a point answers every object of its frame, which no file could say of it again.
        rows = POINTING.pairing.boxes_for(Slots.every(reference, vocabulary), pairing)
        laid_out = in_layout_of(reference, predicted_boxes(pairing, rows))
        return laid_out.replace(origin=pairing.predictions.origin)
    read = in_reference_order(pairing)
    if reading.scales_stated_size and stated_scales(predictions, reference) is not None:
        read = read.with_warnings(
            Message(
                "scaled", "The boxes were scaled from their stated frame size to the reference's."
            )
        )
    row_of = {video: row for row, video in enumerate(reference.videos.id)}
    rows = np.array([row_of.get(video, -1) for video in read.videos.id], np.int64)
    size = take_or(reference.videos.size, rows, np.nan)
    width, height = np.where(np.isnan(size), read.videos.size, size).T
    return _tidied(read.replace(videos=read.videos.replace(width=width, height=height)), reading)


def in_own_pixels(predictions: Dataset, vocabulary: Vocabulary, reading: Reading) -> Dataset:
    """Apply the reading as far as that can be done with no reference, by the file's own sizes."""
    layout = own_layout(predictions, vocabulary, reading)
    read = reading.replace(holds_ends=False).paired(layout, predictions, vocabulary).predictions
    read = read.replace(videos=predictions.videos)
    if reading.coordinates.is_literal:
        read = read.replace(videos=read.videos.replace(width=np.nan, height=np.nan))
    if reading.top_score and not present(predictions.tracks.id).all():
        text = (
            option("top_score", True)
            + " kept one box of each class in a frame. Give "
            + option("reference")
            + " if a segment may have several objects of one class."
        )
        read = read.with_warnings(on_result("one of each class", text))
    if reading.fill:
        read = read.with_warnings(
            Message(
                "filled",
                option("fill", True)
                + " filled the frames between each object's boxes. To hold the first and the last "
                "box for the whole segment too, give " + option("reference") + ".",
            )
        )
    return _tidied(read, reading)


def _tidied(read: Dataset, reading: Reading) -> Dataset:
    """A segment's length and rate as they were written no longer hold."""
    videos = read.videos
    segments = read.segments
    if reading.fps != 1 or reading.coordinates.frame_offset:
        videos = videos.replace(fps=np.nan)
        segments = segments.replace(frames=0)
    return assemble(
        videos, segments, read.answers, read.tracks, read.boxes, read.extra, read.origin
    )


def own_layout(predictions: Dataset, vocabulary: Vocabulary, reading: Reading) -> Dataset:
    """A reference that asks for what the predictions answer."""
    own = with_detections_linked(united(predictions, vocabulary), vocabulary)
    frames = own.segments.frames + reading.coordinates.frame_offset
    seconds = np.ceil(frames / reading.fps - 0.5).clip(1)
    own = own.replace(
        segments=own.segments.replace(frames=seconds), boxes=Boxes.of(track=[], xyxy=[])
    )
    if not reading.top_score:
        return own
    kind, _ = group_rows(own.tracks.answer, vocabulary.encode(own.tracks.label)[0])
    return own.select(tracks=present(own.tracks.id) | (rank_in_group(kind) == 0))
