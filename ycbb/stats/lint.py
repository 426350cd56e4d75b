"""Faults in a dataset that its schema cannot see."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from ycbb.core.arrays import Bools, present
from ycbb.core.dataset import Dataset
from ycbb.core.errors import counted, quoted
from ycbb.core.geometry import area, has_area, iou, is_finite, past_edge
from ycbb.core.grouping import group_max, group_rows
from ycbb.core.messages import Message
from ycbb.core.overlaps import OVERLAPPING, continuations
from ycbb.core.tables import UNLISTED
from ycbb.core.time import timed_frames
from ycbb.core.vocabulary import Vocabulary, fold
from ycbb.core.warnings import on_result

ERROR = "error"
WARNING = "warning"
_JUMP_SIDES = 2.0
_LEAST_CUT_OBJECTS = 5
_LEAST_CUT_SHARE = 0.02
_MOST_CUT_FPS = 2


@dataclass(frozen=True)
class Finding:
    severity: str
    kind: str
    count: int
    places: list[str]
    """The first few."""


def schema_findings(faults: Iterable[tuple[str, str]], most: int) -> list[Finding]:
    groups = defaultdict(list)
    for place, cause in faults:
        groups[cause.partition(", but found")[0]].append(f"{place}: {cause}" if place else cause)
    return [
        Finding(ERROR, f"schema: {kind}", len(places), places[:most])
        for kind, places in groups.items()
    ]


Check = tuple[str, str, Bools, Callable[[int], str]]


def lint(dataset: Dataset, vocabulary: Vocabulary, most: int) -> list[Finding]:
    checks = (*_box_checks(dataset), *_track_checks(dataset), *_label_checks(dataset, vocabulary))
    findings = [
        Finding(
            severity,
            kind,
            int(marked.sum()),
            [describe(row) for row in np.flatnonzero(marked)[:most]],
        )
        for severity, kind, marked, describe in checks
        if marked.any()
    ]
    return sorted(findings, key=lambda finding: finding.severity)


def inverted_warning(dataset: Dataset) -> list[Message]:
    """The one fault that a conversion names, since columns in another order cause it."""
    xyxy = dataset.boxes.xyxy
    rows = np.flatnonzero(dataset.in_view & (xyxy[:, 2:] < xyxy[:, :2]).any(axis=1))
    return [
        on_result(
            "inverted",
            f"The second corner lies above or left of the first in {len(rows):,} of "
            f"{counted(len(xyxy), 'box')}, such as {dataset.box_place(row)}. Check the order of "
            "the coordinates.",
        )
        for row in rows[:1]
    ]


def _box_checks(dataset: Dataset) -> Iterator[Check]:
    boxes = dataset.boxes
    xyxy = dataset.boxes.xyxy
    in_view = dataset.in_view & ~(xyxy == -1).all(axis=1)

    def describe(row: int) -> str:
        return f"{dataset.box_place(row)}: {' '.join(f'{value:g}' for value in xyxy[row])}"

    inverted = in_view & (xyxy[:, 2:] < xyxy[:, :2]).any(axis=1)
    yield (
        ERROR,
        "coordinate that is not a finite number",
        ~boxes.outside & ~boxes.occluded & ~is_finite(xyxy),
        describe,
    )
    yield ERROR, "inverted box", inverted, describe
    with np.errstate(all="ignore"):
        flat = area(xyxy) == 0
    yield WARNING, "box with no area", in_view & ~inverted & flat, describe
    yield (
        WARNING,
        "box out of the frame",
        in_view & past_edge(xyxy, dataset.segment_size[dataset.box_segment]),
        describe,
    )
    jumps = _jumps(dataset)
    kind = "sudden jump: the box moves by over twice its size in one frame"
    if _are_cuts(dataset, jumps):
        kind += ", and straight back"
        jumps[:-1] &= jumps[1:] & (iou(np.roll(xyxy, 1, axis=0)[:-1], xyxy[1:]) > 0.5)
        jumps[-1] = False
    yield WARNING, kind, jumps, describe


def _jumps(dataset: Dataset) -> Bools:
    xyxy = dataset.boxes.xyxy
    jumps = np.zeros(len(dataset.boxes), bool)
    with np.errstate(all="ignore"):
        sides = xyxy[:, 2:] - xyxy[:, :2]
        centres = (xyxy[:, 2:] + xyxy[:, :2]) / 2
        is_far = np.abs(np.diff(centres, axis=0)) > _JUMP_SIDES * (sides[1:] + sides[:-1]) / 2
    sound = dataset.in_view & has_area(xyxy)
    jumps[1:] = is_far.any(axis=1) & (np.diff(dataset.box_keys) == 1) & sound[1:] & sound[:-1]
    return jumps


def _are_cuts(dataset: Dataset, jumps: Bools) -> bool:
    """Edited video, sampled slowly, moves many objects' boxes. A slip of the hand moves few."""
    objects = len(np.unique(dataset.boxes.track[jumps]))
    is_usual = objects >= max(_LEAST_CUT_OBJECTS, _LEAST_CUT_SHARE * len(dataset.tracks))
    return is_usual and not (dataset.videos.fps > _MOST_CUT_FPS).any()


def notes(dataset: Dataset) -> Iterator[str]:
    """Facts about a dataset that are worth knowing once, and are no fault."""
    seen = np.bincount(dataset.boxes.track[dataset.visible], minlength=len(dataset.tracks)) > 0
    if unseen := int((~seen & ~dataset.tracks.withheld).sum()):
        yield (
            f"Never visible: {unseen:,} of {counted(len(seen), 'object')}. No score counts them."
        )
    if _are_cuts(dataset, jumps := _jumps(dataset)):
        yield (
            f"Boxes move far between frames {jumps.sum():,} times, which is taken for cuts in "
            "the video. Only a box that leaps straight back gets a warning."
        )


def _track_checks(dataset: Dataset) -> Iterator[Check]:
    if all(each.kind != OVERLAPPING for each in dataset.origin.warnings):
        continued = continuations(dataset)
        yield (
            WARNING,
            "duplicate where two tracks overlap in time, which `ycbb convert --merge` joins",
            np.isin(np.arange(len(dataset.tracks)), list(continued)),
            lambda k: (
                f"{dataset.track_place(k)} continues object {dataset.track_position[continued[k]]}"
            ),
        )
    segments = dataset.segments
    tracks = dataset.tracks
    segment = dataset.track_segment
    seconds = segments.end_s - segments.start_s
    yield ERROR, "segment that does not end after it starts", seconds <= 0, dataset.segment_place

    # The times decide where known; otherwise the commonest length does, the longer on a tie.
    kind, first = group_rows(segment, tracks.length)
    rank = np.bincount(kind) * 2**32 + tracks.length[first] + 1
    usual = group_max(segment[first], rank, len(segments)) % 2**32 - 1
    timed = timed_frames(dataset)
    expected = np.where(timed > 0, timed, usual)[segment]
    length = np.where(
        tracks.length == UNLISTED, np.maximum(segments.frames[segment], expected), tracks.length
    )
    yield (
        ERROR,
        "track whose length differs from its segment's",
        (expected != UNLISTED) & (length != expected),
        lambda row: (
            f"{dataset.track_place(row)}: {counted(length[row], 'frame')}, not {expected[row]:,.0f}"
        ),
    )
    incomplete = (tracks.first_incomplete >= 0) & (np.diff(dataset.track_boxes) > 0)
    yield (
        WARNING,
        "box without the coordinates or flags that the official script needs",
        incomplete,
        lambda row: f"{dataset.track_place(row)}, frame {tracks.first_incomplete[row]}",
    )

    twin = np.full(len(tracks), -1)
    seen: dict[tuple[int, bytes, bytes], int] = {}
    rows = np.flatnonzero(dataset.in_view)
    for own in (
        np.split(rows, np.flatnonzero(np.diff(dataset.boxes.track[rows])) + 1) if len(rows) else ()
    ):
        track = int(dataset.boxes.track[own[0]])
        key = (
            int(tracks.answer[track]),
            dataset.boxes.frame[own].tobytes(),
            dataset.boxes.xyxy[own].tobytes(),
        )
        if (earlier := seen.setdefault(key, track)) != track:
            twin[track] = earlier
    yield (
        WARNING,
        "duplicate track",
        twin >= 0,
        lambda row: (
            f"{dataset.track_place(row)}: the boxes of object {dataset.track_position[twin[row]]}"
        ),
    )


def _label_checks(dataset: Dataset, vocabulary: Vocabulary) -> Iterator[Check]:
    labels = dataset.tracks.label
    yield WARNING, "object with no label", ~present(labels), dataset.track_place
    first_use = {
        label: row for row, label in reversed(list(enumerate(labels))) if label is not None
    }
    foreign = np.isin(
        np.arange(len(labels)), [row for label, row in first_use.items() if label not in vocabulary]
    )
    yield WARNING, "label outside the vocabulary (first use of each)", foreign, dataset.track_place

    def is_unnamed(label: str | None, sentence: str | None) -> bool:
        if label is None or sentence is None:
            return False
        if label in vocabulary:
            return all(m.name != vocabulary.name_of(label) for m in vocabulary.mentions(sentence))
        return not re.search(rf"(?<!\w){re.escape(fold(label))}(e?s)?(?!\w)", fold(sentence))

    sentences = dataset.segments.sentence[dataset.track_segment]
    unnamed = np.fromiter(map(is_unnamed, labels, sentences), bool, len(labels))
    yield (
        WARNING,
        "label absent from the sentence",
        unnamed,
        lambda row: f"{dataset.track_place(row)}: {quoted(sentences[row])}",
    )
