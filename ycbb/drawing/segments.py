"""Which segments and frames to draw, and what each method shows in them.

Shape and words carry the meaning as well as colour: the reference is solid, a prediction dashed.
"""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path
from typing import NamedTuple

import numpy as np
from PIL import Image, ImageOps

from ycbb.core.arrays import Floats, Ints
from ycbb.core.dataset import Dataset, frame_keys
from ycbb.core.errors import InputError, listed
from ycbb.core.grouping import find, group_mean
from ycbb.core.messages import Message, option
from ycbb.core.names import clip_name
from ycbb.core.progress import steps
from ycbb.core.scaling import WIDTH_PX
from ycbb.drawing import sheets
from ycbb.drawing.panels import Mark, Note, Panel, object_colour
from ycbb.scoring.outcomes import Outcomes
from ycbb.scoring.reading.coordinates import Coordinates
from ycbb.video.sampling import FrameSource, stored_size

FRAMES_A_SEGMENT = 4
_FILM_FPS = 2
_LARGEST = (960, 960)
Drawn = tuple[list[Mark], list[Note]]


class FrameSize(NamedTuple):
    annotated: Floats
    stored: Floats


@dataclass(frozen=True)
class Judged:
    """Each method's outcomes against one reference."""

    methods: Mapping[str, Outcomes]
    chosen: Ints | None = None
    """Where only some boxes are to be drawn, their keys of track and frame, in the user's order."""
    key = (
        "Each object has its own colour and number. Its true box is solid, and the prediction is "
        "dashed and marked ✓ for a hit or ✗ for a miss."
    )

    @property
    def title(self) -> str:
        return "The worst segments" if self.chosen is None else "The chosen boxes"

    @property
    def _first(self) -> Outcomes:
        return next(iter(self.methods.values()))

    def _rows(self, outcomes: Outcomes, segment: int) -> Ints:
        targets = outcomes.targets
        rows = np.flatnonzero(targets.segment == segment)
        if self.chosen is None:
            return rows
        return rows[np.isin(frame_keys(targets.track[rows], targets.frame[rows]), self.chosen)]

    def order(self) -> Ints:
        """The segments as they were chosen, or else worst first by the first method."""
        targets = self._first.targets
        segment = targets.segment
        count = len(targets.reference.segments)
        if self.chosen is not None:
            rows = find(frame_keys(targets.track, targets.frame), self.chosen)
            return np.array(list(dict.fromkeys(segment[rows[rows >= 0]])), int)
        boxes = np.bincount(segment, minlength=count)
        order = np.lexsort((-boxes, group_mean(segment, self._first.hit.astype(float), count)))
        return np.asarray(order[boxes[order] > 0])

    def frames(self, segment: int) -> Ints:
        return np.unique(self._first.targets.frame[self._rows(self._first, segment)])

    def verdict(self, segment: int) -> str:
        # A sampled method is judged on fewer boxes than the others.
        hits = {name: each.hit[self._rows(each, segment)] for name, each in self.methods.items()}
        shares = [
            (f"{name} " if len(hits) > 1 else "") + f"{own.sum()} of {len(own):,}"
            for name, own in hits.items()
        ]
        noun = "box" if len([*hits.values()][-1]) == 1 else "boxes"
        if self.chosen is not None:
            noun = f"chosen {noun}"
        return f": {', '.join(shares)} {noun} hit"

    def drawn(self, method: str, segment: int, frame: int, size: FrameSize) -> Drawn:
        outcomes = self.methods[method]
        extent = np.tile(size.annotated, 2)
        targets = outcomes.targets
        marks: list[Mark] = []
        notes: list[Note] = []
        rows = self._rows(outcomes, segment)
        reference = targets.reference
        shown = np.unique(
            np.concatenate([o.targets.track[self._rows(o, segment)] for o in self.methods.values()])
        ).tolist()
        for row in rows[targets.frame[rows] == frame].tolist():
            colour = object_colour(shown.index(track := targets.track[row]))
            number = str(reference.track_position[track]) * (len(shown) > 1)
            name = f"{number} {(reference.tracks.label[track] or 'object')[:24]}".strip()
            marks.insert(0, Mark(targets.xyxy[row] / extent, colour, name, short_tag=number))
            if outcomes.covered[row]:
                sign, verdict = ("✓", "hit") if outcomes.hit[row] else ("✗", "miss")
                tag = number + sign
                marks.append(Mark(outcomes.predicted[row] / extent, colour, tag, True, tag))
                notes.append(Note(f"{name}: {verdict}, IoU {outcomes.iou[row]:.2f}", colour))
            else:
                notes.append(Note(f"{name}: no prediction", colour))
        return marks, notes


@dataclass(frozen=True)
class Unjudged:
    """Each method's boxes alone, in the segments of `layout`. A label keeps its colour in each."""

    methods: Mapping[str, Dataset]
    layout: Dataset
    """With no boxes."""
    coordinates: Mapping[str, Coordinates]
    title = "Predicted boxes"
    key = ""

    def order(self) -> Ints:
        found = np.concatenate(
            [each.segments_in(self.layout)[each.box_segment] for each in self.methods.values()]
        )
        return np.unique(found[found >= 0])

    def warnings(self) -> list[Message]:
        """Warnings on what the boxes are taken to refer to, where a file states no frame size."""
        guesses = {
            f"a frame {WIDTH_PX} pixels wide, as in the benchmark (or a still image's own pixels)"
            if each.origin.is_official_layout
            else "each picture's own pixels"
            for name, each in self.methods.items()
            if np.isnan(each.videos.width).any() and self.coordinates[name].extent is None
        }
        return [
            (
                Message(
                    "size assumed",
                    "The predictions state no frame size, so their boxes are taken to be in "
                    f"{guess}. " + option("coordinates") + " gives another.",
                )
            )
            for guess in sorted(guesses)
        ]

    def _rows(self, dataset: Dataset, segment: int) -> Ints:
        own = dataset.segment_rows.get(self.layout.segment_keys[segment], -1)
        rows = np.flatnonzero((dataset.box_segment == own) & dataset.in_view)
        return np.asarray(rows[(dataset.boxes.xyxy[rows] != -1).any(axis=1)])

    def frames(self, segment: int) -> Ints:
        own = (each.boxes.frame[self._rows(each, segment)] for each in self.methods.values())
        return np.unique(np.concatenate(list(own)))

    def verdict(self, segment: int) -> str:
        return ""

    def drawn(self, method: str, segment: int, frame: int, size: FrameSize) -> Drawn:
        def labels(dataset: Dataset, rows: Ints) -> list[str]:
            return [each or "object" for each in dataset.tracks.label[dataset.boxes.track[rows]]]

        every = (labels(each, self._rows(each, segment)) for each in self.methods.values())
        colours = {name: object_colour(k) for k, name in enumerate(dict.fromkeys(chain(*every)))}
        dataset = self.methods[method]
        rows = self._rows(dataset, segment)
        rows = rows[dataset.boxes.frame[rows] == frame]
        stated = dataset.segment_size[dataset.box_segment[rows]]
        usual = size.annotated if dataset.origin.is_official_layout else size.stored
        extent = np.where(np.isnan(stated), usual, stated)
        pixels = self.coordinates[method].to_pixels(dataset.boxes.xyxy[rows], extent)
        xyxy = pixels / np.tile(extent, 2)
        names = labels(dataset, rows)
        marks = [Mark(box, colours[name], name) for box, name in zip(xyxy, names, strict=True)]
        return marks, []


def render(
    boxes: Judged | Unjudged, source: FrameSource, out: Path, most: int, videos: Collection[str]
) -> int:
    """Draw the first segments whose frames can be had, and return how many."""
    is_film = sheets.kind_of(out) == ".mp4"
    source.check_times()
    shown: set[int] = set()

    def strips() -> Iterator[sheets.Strip]:
        for segment in steps(_chosen(boxes, source.dataset, videos), "Drawing"):
            for strip in _strips(boxes, source, segment, is_film):
                shown.add(segment)
                yield strip
            if len(shown) == most:
                return

    found = strips()
    if (first := next(found, None)) is None:
        coverage = source.coverage
        problems = listed([*coverage.broken, *coverage.short, *coverage.missing])
        raise InputError(
            f"no frame with a box is here: {problems or 'there is no box'}",
            file=source.media.folder,
            remedy=f"Check the folder.{coverage.where_from}",
        )
    names = list(boxes.methods) if len(boxes.methods) > 1 else []
    if is_film:
        sheets.write_film(out, chain([first], found), _FILM_FPS, names)
    else:
        sheets.write_sheet(out, chain([first], found), boxes.title, boxes.key, names)
    return len(shown)


def _chosen(boxes: Judged | Unjudged, dataset: Dataset, wanted: Collection[str]) -> list[int]:
    """`wanted` names videos, or single segments as VIDEO_SS."""
    names = [{key[0], clip_name(*key)} for key in dataset.segment_keys]
    if unknown := set(wanted).difference(*names):
        raise InputError(f"there is no video {listed(sorted(unknown))}", file=dataset.origin.file)
    return [k for k in boxes.order().tolist() if not wanted or not names[k].isdisjoint(wanted)]


def _strips(
    boxes: Judged | Unjudged, source: FrameSource, segment: int, is_film: bool
) -> Iterator[sheets.Strip]:
    """One for the segment, or for a film one for each of its frames."""
    dataset = source.dataset
    frames = boxes.frames(segment)
    video = dataset.segments.video[segment]
    count = source.frame_counts[segment]
    total = len(frames)
    if is_film:
        frames = np.arange(max(count, frames.max(initial=0) + 1))
    elif len(frames):
        places = np.linspace(0, len(frames) - 1, FRAMES_A_SEGMENT).round().astype(int)
        frames = frames[np.unique(places)]

    def column(frame: int, picture: Image.Image) -> list[Panel]:
        size = FrameSize(source.size(video, picture), np.array(stored_size(picture)))
        small = ImageOps.contain(picture, _LARGEST)
        stamp = [Note(f"frame {frame}")] if count > 1 else []
        drawn = (boxes.drawn(method, segment, frame, size) for method in boxes.methods)
        return [Panel(small, marks, [*stamp, *notes]) for marks, notes in drawn]

    sentence = dataset.segments.sentence[segment]
    place = dataset.segment_place(segment) + boxes.verdict(segment) * (int(count) > 1)
    if len(frames) < total:
        place += f" ({len(frames)} of {total:,} frames shown)"
    pictures = source.pictures(video, [(segment, k) for k in frames.tolist()])
    columns = (column(frame, picture) for _, frame, picture in pictures)
    while group := list(islice(columns, 1 if is_film else None)):
        yield sheets.Strip(
            f"“{sentence}”" if sentence else "", list(zip(*group, strict=True)), place
        )
