"""A dataset's headline numbers, overall and for each subset. Deviations are of the population."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from ycbb.core.arrays import Floats, Ints, ratio
from ycbb.core.dataset import Dataset, frame_keys
from ycbb.core.errors import counted
from ycbb.core.geometry import area, scaled
from ycbb.core.grouping import expand, group_rows, group_sum
from ycbb.core.messages import Message
from ycbb.core.splits import TESTING, TRAINING, VALIDATION
from ycbb.core.tables import TRACKED, UNTOUCHED, WHOLE_SEGMENT
from ycbb.core.vocabulary import Vocabulary
from ycbb.core.warnings import on_result

UNSPECIFIED = "unspecified"
_USUAL_ORDER = {TRAINING: 0, VALIDATION: 1, TESTING: 2, UNSPECIFIED: 4}


@dataclass(frozen=True, eq=False)
class Measures:
    """Each array has a value for each thing measured, and leaves out those that are unknown."""

    dataset: Dataset
    vocabulary: Vocabulary

    @cached_property
    def duration_s(self) -> Floats:
        return _known(self.dataset.segments.end_s - self.dataset.segments.start_s)

    @cached_property
    def mentions(self) -> dict[int, list[str]]:
        """The classes that each segment's sentence names, repeats included."""
        sentences = enumerate(self.dataset.segments.sentence)
        return {
            k: [m.name for m in self.vocabulary.mentions(text)]
            for k, text in sentences
            if text is not None
        }

    @cached_property
    def objects_per_sentence(self) -> Floats:
        return np.array([len(names) for names in self.mentions.values()], float)

    @cached_property
    def objects_per_segment(self) -> Floats:
        return np.diff(self.dataset.answer_tracks).astype(float)

    @cached_property
    def objects(self) -> dict[int, list[str]]:
        """The classes of each answer's tracks."""
        names = [
            self.vocabulary.name_of(label) or "unlabelled" for label in self.dataset.tracks.label
        ]
        bounds = self.dataset.answer_tracks
        return {k: names[bounds[k] : bounds[k + 1]] for k in range(len(bounds) - 1)}

    @cached_property
    def _frames_shown(self) -> Ints:
        answers = self.dataset.answers
        whole = self.dataset.segments.frames[answers.segment]
        stop = np.where(answers.stop_frame == WHOLE_SEGMENT, whole, answers.stop_frame)
        return np.asarray(np.maximum(-((answers.start_frame - stop) // answers.frame_step), 0))

    @cached_property
    def visible_share(self) -> Floats:
        """The share of shown frames in which each track is visible, unless it is withheld."""
        tracks = self.dataset.tracks
        visible = group_sum(self.dataset.boxes.track, self.dataset.visible, len(tracks))
        return _known(ratio(visible, self._frames_shown[tracks.answer])[~tracks.withheld])

    @cached_property
    def visible_share_if_ever_visible(self) -> Floats:
        """Comes close to the mean that the paper gives for its Figure 7."""
        return np.asarray(self.visible_share[self.visible_share > 0])

    @cached_property
    def _relative(self) -> tuple[Ints, Floats]:
        """The visible boxes whose frame size is known, clipped, as fractions of the frame."""
        size = self.dataset.segment_size[self.dataset.box_segment]
        rows = np.flatnonzero(self.dataset.visible & ~np.isnan(size).any(axis=1))
        xyxy = scaled(self.dataset.boxes.xyxy[rows], 1 / size[rows]).clip(0, 1)
        return rows, np.hstack([xyxy[:, :2], np.maximum(xyxy[:, :2], xyxy[:, 2:])])

    @cached_property
    def box_share(self) -> Floats:
        return area(self._relative[1])

    @cached_property
    def centres(self) -> Floats:
        xyxy = self._relative[1]
        return np.asarray((xyxy[:, :2] + xyxy[:, 2:]) / 2)

    @cached_property
    def frame_coverage(self) -> Floats:
        """The area of the union of a frame's visible boxes, for each frame that has any."""
        rows, xyxy = self._relative
        boxes = self.dataset.boxes
        frame, first = group_rows(
            frame_keys(self.dataset.tracks.answer[boxes.track[rows]], boxes.frame[rows])
        )
        covered = self.box_share[first]
        counts = np.bincount(frame)
        by_frame = np.argsort(frame, kind="stable")
        starts = np.cumsum(counts) - counts
        for count in np.unique(counts[counts > 1]):
            import shapely

            frames = np.flatnonzero(counts == count)
            owner, position = expand(counts[frames])
            shapes = shapely.box(*xyxy[by_frame[starts[frames][owner] + position]].T).reshape(
                -1, count
            )
            shapes[shapely.area(shapes) == 0] = None
            covered[frames] = shapely.area(shapely.union_all(shapes, axis=1))
        return np.asarray(covered)

    def summary(self) -> dict[str, Any]:
        spreads = (
            "duration_s",
            "objects_per_sentence",
            "objects_per_segment",
            "visible_share",
            "visible_share_if_ever_visible",
            "box_share",
            "frame_coverage",
        )
        dataset = self.dataset
        counts = {
            "box_slots": int(self.dataset.track_length.sum()),
            **{
                f"{mark}_boxes": int((dataset.boxes.marked(mark) & dataset.in_view).sum())
                for mark in (TRACKED, UNTOUCHED)
            },
            "sentences": len(self.mentions),
            "never_visible_tracks": int((self.visible_share == 0).sum()),
        }
        return (
            self.dataset.counts()
            | counts
            | {name: _spread(getattr(self, name)) for name in spreads}
        )


def flat_summary(summary: dict[str, Any]) -> dict[str, Any]:
    """Flatten the summary, with a mean and its deviation as two keys."""
    flat = {key: value for key, value in summary.items() if not isinstance(value, dict)}
    spreads = (key for key in summary if key not in flat)
    return flat | {f"{key}_{part}": v for key in spreads for part, v in summary[key].items()}


def _known(values: Floats) -> Floats:
    return np.asarray(values[~np.isnan(values)])


def _spread(values: Floats) -> dict[str, float | None]:
    if not len(values):
        return {"mean": None, "std": None}
    return {"mean": float(values.mean()), "std": float(values.std())}


@dataclass(frozen=True, eq=False)
class Statistics:
    whole: Measures
    subsets: dict[str, Measures]
    warnings: list[Message]


def measure(dataset: Dataset, vocabulary: Vocabulary) -> Statistics:
    subset = np.array([name or UNSPECIFIED for name in dataset.videos.subset], object)
    names = sorted(set(subset), key=lambda name: (_USUAL_ORDER.get(name, 3), name))
    whole = Measures(dataset, vocabulary)
    subsets = {
        name: Measures(
            dataset.select(segments=(subset == name)[dataset.segments.video]), vocabulary
        )
        if len(names) > 1
        else whole
        for name in names
    }
    warnings = list(dataset.origin.warnings)
    if dataset.is_campaign:
        warnings.append(
            on_result(
                "several answers",
                "Some segments have several answers, and each answer's objects are counted. "
                "For the statistics of a release, run `ycbb merge` first.",
            )
        )
    if 0 < (unsized := int(dataset.visible.sum()) - len(whole.box_share)) < dataset.visible.sum():
        warnings.append(
            Message(
                "unknown frame size",
                f"Size, position and coverage leave out {counted(unsized, 'box')} of unknown "
                "frame size.",
            )
        )
    return Statistics(whole, subsets, warnings)
