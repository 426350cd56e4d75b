"""What a dataset has that some format cannot hold."""

from collections.abc import Iterator

import numpy as np

from ycbb.core.arrays import present
from ycbb.core.benchmark import KEYS
from ycbb.core.dataset import Dataset
from ycbb.core.errors import counted
from ycbb.core.names import is_position
from ycbb.core.tables import WHOLE_SEGMENT


def contents(dataset: Dataset) -> Iterator[tuple[str, str]]:
    """Each as (key, words). A format's `Writer.holds` lists keys."""
    videos, segments, answers = dataset.videos, dataset.segments, dataset.answers
    tracks, boxes = dataset.tracks, dataset.boxes
    extras = sorted({*tracks.extra, *boxes.extra} - {"attributes", "polygon"})
    other_keys = sorted(
        {*dataset.extra, *videos.extra, *segments.extra, *answers.extra} - set(KEYS)
    )
    if present(videos.duration_s).any():
        other_keys.append("duration")
    if present(videos.fps).any():
        other_keys.append("fps")
    unanswered = len(segments) - len(np.unique(answers.segment))
    partial = (
        (answers.start_frame > 0) | (answers.stop_frame != WHOLE_SEGMENT) | (answers.frame_step > 1)
    )
    captions = (segments.sentence, segments.start_s, videos.recipe, videos.subset)
    checks = (
        ("labels", set(tracks.label) - {None, "object"}, "labels"),
        (
            "fractions",
            (np.abs(boxes.xyxy - np.rint(boxes.xyxy)) > 0).any(),
            "fractions of a pixel, so coordinates are rounded",
        ),
        ("outside", boxes.outside.any(), f"{counted(boxes.outside.sum(), 'box')} marked outside"),
        (
            "outside",
            unseen := len(np.setdiff1d(boxes.track, boxes.track[dataset.in_view])),
            f"{counted(unseen, 'object')} never in view, so it is not the same reference",
        ),
        (
            "occluded",
            boxes.occluded.any(),
            f"{counted(boxes.occluded.sum(), 'box')} marked occluded",
        ),
        (
            "names",
            any(not is_position(n) for n in set(dataset.track_names) - {None}),
            "objects' names",
        ),
        ("generated", boxes.generated.any(), "which boxes are keyframes"),
        ("scores", present(boxes.score).any(), "scores"),
        ("attributes", "attributes" in boxes.extra, "attributes"),
        ("polygons", "polygon" in boxes.extra, "the polygons behind boxes"),
        ("extras", extras, f"the columns {', '.join(extras)}"),
        (
            "workers",
            present(answers.worker).any() or present(answers.batch).any(),
            "workers, batches and statuses",
        ),
        ("times", present(answers.accepted_at).any(), "when assignments were accepted"),
        ("shown", partial.any(), "which frames each worker was shown"),
        ("size", present(videos.width).any(), "frame sizes"),
        (
            "captions",
            any(present(column).any() for column in captions),
            "sentences, times, recipes and subsets",
        ),
        ("empty", (np.diff(dataset.track_boxes) == 0).any(), "objects that have no box"),
        ("benchmark", set(KEYS) & set(dataset.extra), "the benchmark's name, classes and protocol"),
        ("other_keys", other_keys, f"the keys {', '.join(other_keys)}"),
        ("unanswered", unanswered, f"{counted(unanswered, 'segment')} with no objects"),
    )
    return ((key, words) for key, found, words in checks if found)
