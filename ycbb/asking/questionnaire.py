"""What `ask` asks of a reference, and which of it a file has answered already."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from PIL import Image

from ycbb.asking import earlier_prompts
from ycbb.asking.reply_file import ReplyFile
from ycbb.asking.rows import Earlier, Row, clip_of, kinds_of, questions_in
from ycbb.core.arrays import Bools
from ycbb.core.dataset import Dataset
from ycbb.core.errors import quoted
from ycbb.core.messages import Words, option
from ycbb.core.vocabulary import Vocabulary
from ycbb.formats.replies.families import DETECTOR, Family, family_named, filled
from ycbb.formats.replies.log import FAILED, TO_ASK_AGAIN
from ycbb.scoring.samples import ASKED, SAMPLE, SCORED_FRAMES, Questions, Sample
from ycbb.scoring.targets import Targets
from ycbb.video.sampling import FrameSource


class Stretch(NamedTuple):
    """The frames that one call asks about, for one class. `segment` is the reference's row."""

    segment: int
    stop: int
    class_: int
    start: int

    @property
    def frames(self) -> range:
        return range(self.start, self.stop)


@dataclass(frozen=True)
class Questionnaire:
    questions: Questions
    sample: Sample | None
    vocabulary: Vocabulary
    model: str
    family: Family
    own_prompt: str | None
    settings: Mapping[str, Any]
    """What is sent with each prompt."""
    function: str | None
    """The fingerprint of a model that its name does not tell from others."""
    window: int | None
    """The most frames in a clip. None asks about one frame at a time."""

    @property
    def reference(self) -> Dataset:
        return self.questions.slots.reference

    @cached_property
    def wanted(self) -> Bools:
        every = np.ones(len(self.questions), bool)
        return self.questions.drawn(self.sample) if self.sample else every

    @cached_property
    def labels(self) -> dict[tuple[int, int], list[str]]:
        """The labels of the objects of each segment and class."""
        found = defaultdict(list)
        reference = self.reference
        kinds = zip(
            reference.track_segment.tolist(), self.questions.slots.track_class.tolist(), strict=True
        )
        for kind, label in zip(kinds, reference.tracks.label, strict=True):
            found[kind].append(label or "object")
        return found

    def prompt(self, segment: int, label: str, count: int) -> str:
        sentence = self.reference.segments.sentence[segment]
        usual = self.family.prompt(bool(sentence), count=count, for_clip=bool(self.window))
        return filled(self.own_prompt or usual, label, sentence)

    def row(self, stretch: Stretch) -> Row:
        segment = stretch.segment
        video, number = self.reference.segment_keys[segment]
        labels = self.labels[segment, stretch.class_]
        frames: Row = {"frame": stretch.start}
        if self.window:
            step_s = float(1 / self.reference.segment_fps[segment])
            frames = {"clip_start": stretch.start, "clip_stop": stretch.stop, "clip_step_s": step_s}
        return {
            "video": video,
            "segment": number,
            **frames,
            "label": labels[0],
            "count": len(labels),
            SAMPLE: self.sample and str(self.sample),
            ASKED: SCORED_FRAMES if isinstance(self.questions.slots, Targets) else None,
            "model": self.model,
            "function": self.function,
            "family": self.family.name,
            "prompt": self.prompt(segment, labels[0], len(labels)),
            "settings": dict(self.settings) or None,
        }

    def as_begun_in(
        self, file: ReplyFile, *, has_family: bool, has_temperature: bool
    ) -> "Questionnaire":
        """Keep what an earlier version chose for this file, since its replies were paid for."""
        first = next((row for _, row in file.rows() if FAILED not in kinds_of(row)), None)
        if first is None or first["reply_format"] > 1 or first["model"] != self.model:
            return self
        family = self.family if has_family else family_named(first["family"])
        settings = {**self.settings, **({} if has_temperature else earlier_prompts.SETTINGS)}
        return replace(
            self,
            family=earlier_prompts.as_in_version_1(family),
            settings=settings if self.settings or not self.function else {},
        )

    def open_in(self, file: ReplyFile, earlier: Earlier) -> Bools:
        """Mark the questions that the file lacks. Refuse a file whose replies are another run's."""
        done = set()
        for place, row in file.rows():
            kinds = kinds_of(row)
            earlier.add(row, kinds)
            if FAILED in kinds:
                continue
            segment = self.reference.segment_rows.get((row["video"], row["segment"]))
            if fault := self._other_model(row, segment) or self._other_questions(row):
                raise file.refusal(fault, place)
            name = self.vocabulary.name_of(row["label"])
            for (_, _, frame, _), kind in zip(questions_in(row), kinds, strict=True):
                if kind not in TO_ASK_AGAIN:
                    done.add((segment, frame, name))
        questions = self.questions
        names = np.array([name or "object" for name in questions.slots.class_names], object)
        keys = questions.segment.tolist(), questions.frame.tolist(), names[questions.class_]
        is_open: Bools = np.array([key not in done for key in zip(*keys, strict=True)], bool)
        return self.wanted & is_open

    def _other_model(self, row: Row, segment: int | None) -> Words | None:
        if (clip_of(row) is None) != (self.window is None):
            how = "without " if self.window else "with "
            return "this reply is from a run " + how + option("clips", True)
        ours: Row = {"model": self.model}
        if row["family"] != DETECTOR.name:
            ours["family"] = self.family.name
        if segment is not None:
            ours["prompt"] = self.prompt(segment, row["label"], row.get("count", 1))
        for key, value in ours.items():
            if row[key] != value:
                return f"this reply is from another {key}, {quoted(row[key], 200)}"
        if self.function and row.get("function", self.function) != self.function:
            if self.family is DETECTOR:
                return "this reply is from a detector of the same name, with other weights"
            return (
                "this reply is from a function of the same name, with other code or values "
                "(`name=` says that two are the same)"
            )
        is_earlier = row["reply_format"] == 1 and self.function is None
        theirs = earlier_prompts.SETTINGS if is_earlier else row.get("settings", {})
        if theirs != self.settings:
            return f"this reply was asked with other settings, {quoted(theirs, 200)}"
        return None

    def _other_questions(self, row: Row) -> str | None:
        theirs = Sample.parse(row.get(SAMPLE))
        if self.sample and not theirs:
            return "this reply is from a run over all the questions, and not from a sample"
        if self.sample and theirs and theirs.seed != self.sample.seed:
            return f"this reply is from a sample with the seed {theirs.seed}"
        if self.sample and theirs and theirs.population != self.sample.population:
            return "this reply is from a sample of another reference or split"
        return None

    def stretches(self, open_: Bools) -> list[Stretch]:
        """Group the questions into calls, in the order in which their last frames are decoded."""
        questions = self.questions
        rows = np.flatnonzero(open_)
        rows = rows[
            np.lexsort(
                [each[rows] for each in (questions.frame, questions.class_, questions.segment)]
            )
        ]
        segment = questions.segment[rows]
        class_ = questions.class_[rows]
        frame = questions.frame[rows]
        if not self.window:
            columns = (each.tolist() for each in (segment, frame + 1, class_, frame))
            return sorted(map(Stretch, *columns))
        goes_on = (np.diff(segment) == 0) & (np.diff(class_) == 0) & (np.diff(frame) == 1)
        found = []
        for run in (
            np.split(np.arange(len(rows)), np.flatnonzero(~goes_on) + 1) if len(rows) else ()
        ):
            for part in np.array_split(run, -(-len(run) // self.window)):
                facts = segment[part[0]], frame[part[-1]] + 1, class_[part[0]], frame[part[0]]
                found.append(Stretch(*map(int, facts)))
        return sorted(found)

    def with_pictures(
        self, stretches: list[Stretch], source: FrameSource, pack: Callable[[Image.Image], Any]
    ) -> Iterator[tuple[Row, list[Any]]]:
        """Decode and pack each frame once, however many calls show it."""
        by_video = defaultdict(list)
        for stretch in stretches:
            by_video[int(self.reference.segments.video[stretch.segment])].append(stretch)
        for video, own in by_video.items():
            calls_of = defaultdict(list)
            for stretch in own:
                for frame in stretch.frames:
                    calls_of[stretch.segment, frame].append(stretch)
            waiting: dict[Stretch, list[Any]] = defaultdict(list)
            for segment, frame, picture in source.pictures(video, sorted(calls_of)):
                width, height = source.size(video, picture).tolist()
                size = self.family.picture_size(width, height)
                packed = pack(picture.resize(size, Image.Resampling.BICUBIC))
                sizes = {"width": size[0], "height": size[1]}
                sizes |= {"source_width": round(width), "source_height": round(height)}
                for stretch in calls_of[segment, frame]:
                    waiting[stretch].append(packed)
                    if len(waiting[stretch]) == len(stretch.frames):
                        yield self.row(stretch) | sizes, waiting.pop(stretch)
