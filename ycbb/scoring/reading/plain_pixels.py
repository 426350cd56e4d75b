"""Apply a reading once, so that the file that results needs no options."""

import numpy as np

from ycbb.core.arrays import present, take_or
from ycbb.core.combine import as_same_clip
from ycbb.core.dataset import Dataset, assemble
from ycbb.core.grouping import group_rows, rank_in_group
from ycbb.core.tables import Boxes
from ycbb.core.vocabulary import Vocabulary
from ycbb.core.warnings import on_result
from ycbb.scoring.reading.objects import with_detections_linked
from ycbb.scoring.reading.options import Reading
from ycbb.scoring.reading.shards import united


def in_plain_pixels(
    predictions: Dataset, reference: Dataset | None, vocabulary: Vocabulary, reading: Reading
) -> Dataset:
    """Corners in the reference's pixels, at one frame a second.

    Without a reference, the predictions' own frame sizes and lengths are used.
    """
    if reference is None:
        reference = own_layout(predictions, vocabulary, reading)
        if reading.top_score and not present(predictions.tracks.id).all():
            text = (
                "`top_score=True` kept one box of each class in a frame. Give `reference=` if a "
                "segment may have several objects of one class."
            )
            predictions = predictions.noting(on_result("one of each class", text))
    predictions = as_same_clip(predictions, reference)
    read = reading.paired(reference, predictions, vocabulary).predictions
    row_of = {video: row for row, video in enumerate(reference.videos.id)}
    rows = np.array([row_of.get(video, -1) for video in read.videos.id], np.int64)
    size = take_or(reference.videos.size, rows, np.nan)
    width, height = np.where(np.isnan(size), read.videos.size, size).T
    videos, segments = read.videos.but(width=width, height=height), read.segments
    if reading.fps != 1 or reading.coordinates.frame_offset:
        videos, segments = videos.but(fps=np.nan), segments.but(frames=0)
    return assemble(
        videos, segments, read.answers, read.tracks, read.boxes, read.extra, read.origin
    )


def own_layout(predictions: Dataset, vocabulary: Vocabulary, reading: Reading) -> Dataset:
    """A reference that asks for what the predictions answer."""
    own = with_detections_linked(united(predictions, vocabulary), vocabulary)
    frames = own.segments.frames + reading.coordinates.frame_offset
    seconds = np.ceil(frames / reading.fps - 0.5).clip(1)
    own = own.but(segments=own.segments.but(frames=seconds), boxes=Boxes.of(track=[], xyxy=[]))
    if not reading.top_score:
        return own
    kind, _ = group_rows(own.tracks.answer, vocabulary.encode(own.tracks.label)[0])
    return own.select(tracks=present(own.tracks.id) | (rank_in_group(kind) == 0))
