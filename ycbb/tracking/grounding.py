"""From a video and a sentence to boxes, in one call."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import numpy as np

from ycbb.baselines.features.calls import DETECTOR_HELP, Precision, Resolution
from ycbb.baselines.features.phrases import phrases_of
from ycbb.core.dataset import Dataset, assemble
from ycbb.core.errors import InputError, counted, in_words, listed, quoted
from ycbb.core.geometry import scaled
from ycbb.core.limits import MAX_FRAME, check_range
from ycbb.core.messages import Message, option
from ycbb.core.nouns import unknown_nouns
from ycbb.core.options import Help, output
from ycbb.core.progress import steps
from ycbb.core.storage.files import check_target
from ycbb.core.storage.suffixes import suffix_of
from ycbb.core.tables import TRACKED, Answers, Boxes, Segments, Tracks, Videos
from ycbb.core.vocabulary import REFERRING_WORDS, Vocabulary, load_vocabulary
from ycbb.core.warnings import on_result, without_effect
from ycbb.drawing import sheets
from ycbb.drawing.grounded import Grounded
from ycbb.formats import options as opt, saving
from ycbb.formats.inputs import StrPath, paths_in
from ycbb.report.fonts import font_warnings
from ycbb.report.results import WithBoxes, not_in_json, public_call, result
from ycbb.report.tables import Block, Table
from ycbb.tracking.tracking import TrackerName
from ycbb.video.clips import Clip

if TYPE_CHECKING:
    from ycbb.baselines.hardware import Hardware
    from ycbb.tracking.sightings import Sightings

_BOX_SUFFIXES = (".json", ".csv")
_MOST_OBJECTS = 24


@dataclass(frozen=True)
class SoughtObject:
    label: str
    phrase: str
    """What the detector was asked for."""
    frames_in_view: int
    best_score: float


@result
class GroundedVideo(WithBoxes):
    objects: list[SoughtObject]
    frames: int
    width: int
    height: int
    written: list[Path] = not_in_json()

    def _blocks(self) -> Iterator[Block]:
        cells = [
            [each.phrase, f"{each.frames_in_view:,} of {self.frames:,}", f"{each.best_score:.3f}"]
            for each in self.objects
        ]
        yield Table("Objects", ["Object", "Frames in view", "Best score"], cells)
        yield from (f"Wrote {path}." for path in self.written)


@public_call
def ground(
    video: StrPath,
    sentence: str = "",
    out: Annotated[
        StrPath | Sequence[StrPath] | None,
        output("A film (.mp4), a contact sheet (.png, .jpg, .pdf, .html) or boxes (.csv, .json)."),
    ] = None,
    *,
    objects: Annotated[
        str | Sequence[str], Help("Box these instead: any words, with commas between.")
    ] = (),
    start: Annotated[float, Help("Begin this many seconds into the video.")] = 0,
    end: Annotated[float | None, Help("Stop this many seconds into the video.")] = None,
    fps: Annotated[float, Help("Look at this many frames a second.")] = 1,
    threshold: Annotated[
        float | None, Help("Under this score an object is probably not in view. 0 keeps every box.")
    ] = None,
    track: Annotated[bool, Help("Follow each object's best box with a tracker.")] = True,
    vocabulary: opt.Vocabulary = None,
    detector: Annotated[str | None, DETECTOR_HELP] = None,
    tracker: TrackerName = None,
    resolution: Resolution = None,
    precision: Precision = "auto",
    device: opt.Device = "auto",
) -> GroundedVideo:
    """Box the sentence's vocabulary words, or else `objects`, in the picture's own pixels."""
    clip = Clip(Path(video), start, end, fps)
    classes = load_vocabulary(vocabulary)
    labels = _labels(sentence, objects, classes)
    size = clip.first_sample().size
    check_range(0, 1, threshold=threshold)
    outputs = paths_in(out or None)
    for path in outputs:
        _check_output(path, clip)
    unknown = [] if objects else unknown_nouns([sentence], classes)[:_MOST_OBJECTS]
    asked = _asked(clip, size, sentence, labels)

    from ycbb.baselines.features.detectors.base import DEFAULT, detector_precision, load_detector
    from ycbb.baselines.hardware import hardware
    from ycbb.tracking.sightings import THRESHOLD, sight

    least = THRESHOLD if threshold is None else threshold
    phrases = labels if objects else phrases_of(asked, classes)
    notes = without_effect("with " + option("track", False), tracker=tracker and not track)
    with hardware(device) as machine:
        precision = detector_precision(precision, machine)
        model = load_detector(detector or DEFAULT, machine)
        model.use_resolution(resolution)
        pictures = steps(islice(clip.samples(), MAX_FRAME), "Looking", clip.expected_samples())
        seen = sight(model, precision, pictures, [*phrases, *unknown], least)
        del model
        mistaken = {k: rival for k, rival in seen.mistaken().items() if least and k < len(labels)}
        seen = seen.first(len(labels))
        seen.in_view[list(mistaken)] = False
        if track and seen.in_view.any() and seen.in_view.shape[1] > 1:
            seen = _followed(seen, clip, tracker, precision, machine, notes)

    dataset = _with_boxes(asked, clip, seen)
    sought = _sought(labels, phrases, seen)
    warnings = [*_about_absence(sought, mistaken, [*labels, *unknown], least), *notes]
    warnings += _about_unknown_words(labels, unknown)
    for path in outputs:
        if path.suffix.lower() in _BOX_SUFFIXES:
            saving.save(dataset, path)
        else:
            Grounded(clip, sentence, labels, seen.boxes, seen.in_view).write(path)
            warnings += font_warnings([sentence, *labels])
    return GroundedVideo(
        objects=sought,
        frames=seen.score.shape[1],
        width=size[0],
        height=size[1],
        dataset=dataset,
        written=outputs,
        messages=warnings,
    )


def _about_unknown_words(labels: list[str], unknown: list[str]) -> Iterator[Message]:
    if unknown:
        words = in_words(list(map(quoted, unknown)), "and")
        advice = option("objects", ",".join([*labels, *unknown])) + " boxes any words."
        yield Message("unknown words", f"The vocabulary lacks {words}, which got no box. " + advice)


def _followed(
    seen: "Sightings",
    clip: Clip,
    name: str | None,
    precision: str,
    machine: "Hardware",
    notes: list[Message],
) -> "Sightings":
    from ycbb.tracking.sam import Tracker

    try:
        tracker = Tracker(name, None, "float32" if precision == "int8" else precision, machine)
    except InputError as error:
        if name:
            raise
        notes.append(
            on_result("no tracker", "The boxes are not tracked, since " + error.cause_words + ".")
        )
        return seen
    return seen.followed(
        tracker,
        lambda frames: zip(frames, clip.pictures_at(map(clip.time_s, frames)), strict=False),
    )


def _about_absence(
    rows: list[SoughtObject], mistaken: dict[int, int], names: list[str], least: float
) -> Iterator[Message]:
    for k, row in enumerate(rows):
        if not row.frames_in_view:
            why = f"its best score is {row.best_score:.3f}, under {least:g}"
            if k in mistaken:
                why = f"it was found only where {quoted(names[mistaken[k]])} fits far better"
            yield Message(
                "not in view",
                f"{quoted(row.label)} is probably not in view: {why}. "
                + option("threshold", 0)
                + " shows the best guess anyway.",
            )


def _labels(sentence: str, objects: str | Sequence[str], vocabulary: Vocabulary) -> list[str]:
    """With no step before it, a referring word could only repeat another object."""
    if objects:
        texts = [objects] if isinstance(objects, str) else objects
        words = [" ".join(word.split()) for text in texts for word in text.split(",")]
    else:
        words = [each.name for each in vocabulary.mentions(sentence)]
        words = [word for word in words if word not in REFERRING_WORDS]
    if not (labels := list(dict.fromkeys(filter(None, words)))):
        cause = "there is nothing to look for"
        if sentence and not objects:
            cause = f"the sentence has no word of the vocabulary ({listed(vocabulary.names)})"
        raise InputError(
            cause,
            remedy="Name what to box, in any words, as " + option("objects", "knife,hand") + ".",
        )
    if len(labels) > _MOST_OBJECTS:
        raise InputError(f"{counted(len(labels), 'object')} are past the limit of {_MOST_OBJECTS}")
    return labels


def _check_output(out: Path, clip: Clip) -> None:
    """Refuse a bad output before the detector has run for minutes."""
    check_target(out)
    suffixes = [s for s in (*sheets.SUFFIXES, *_BOX_SUFFIXES) if s != ".mp4" or not clip.is_still]
    suffix_of(out, suffixes, "this result", has_default=False)


def _asked(clip: Clip, size: tuple[int, int], sentence: str, labels: list[str]) -> Dataset:
    return assemble(
        Videos.of(id=[clip.path.stem], width=size[0], height=size[1], fps=clip.fps),
        Segments.of(video=[0], start_s=clip.start_s, sentence=sentence or None),
        Answers.of(segment=[0]),
        Tracks.of(answer=[0] * len(labels), label=labels),
        Boxes.of(track=[], xyxy=[]),
    )


def _with_boxes(asked: Dataset, clip: Clip, seen: "Sightings") -> Dataset:
    """A box that is probably not the object is kept, and flagged as outside."""
    track, frame = np.indices(seen.score.shape).reshape(2, -1)
    times = {"time_s": [round(clip.time_s(k), 3) for k in frame.tolist()]}
    marks = {TRACKED: [each or None for each in seen.tracked.ravel().tolist()]}
    boxes = Boxes.of(
        None if clip.is_still else times | (marks if seen.tracked.any() else {}),
        track=track,
        frame=frame,
        xyxy=scaled(seen.boxes, asked.videos.size[0]).round(1),
        outside=~seen.in_view.ravel(),
        generated=seen.tracked.ravel(),
        score=seen.score.ravel().astype(float).round(4),
    )
    segments = asked.segments.replace(end_s=clip.start_s + seen.score.shape[1] / clip.fps)
    return assemble(asked.videos, segments, asked.answers, asked.tracks, boxes)


def _sought(labels: list[str], phrases: list[str], seen: "Sightings") -> list[SoughtObject]:
    rows = zip(labels, phrases, seen.in_view, seen.score, strict=True)
    return [
        SoughtObject(label, phrase, int(in_view.sum()), round(float(score.max()), 4))
        for label, phrase, in_view, score in rows
    ]
