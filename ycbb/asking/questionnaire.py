"""What `ask` asks of a reference, and which of it a file has answered already."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from PIL import Image

from ycbb.asking.calls import Question, Row, key_of, kind_of
from ycbb.asking.reply_file import ReplyFile
from ycbb.core.arrays import Bools, Ints
from ycbb.core.dataset import Dataset, frame_keys
from ycbb.core.errors import quoted
from ycbb.core.grouping import offsets
from ycbb.core.vocabulary import Vocabulary
from ycbb.formats.replies.families import Family, filled
from ycbb.formats.replies.log import FAILED, TO_ASK_AGAIN
from ycbb.scoring.samples import ASKED, SAMPLE, SCORED_FRAMES, Questions, Sample
from ycbb.scoring.targets import Targets
from ycbb.video.sampling import FrameSource


@dataclass(frozen=True)
class Questionnaire:
    questions: Questions
    sample: Sample | None
    vocabulary: Vocabulary
    model: str
    family: Family
    own_prompt: str | None

    @property
    def reference(self) -> Dataset:
        return self.questions.slots.reference

    @cached_property
    def wanted(self) -> Bools:
        every = np.ones(len(self.questions), bool)
        return self.questions.drawn(self.sample) if self.sample else every

    @cached_property
    def _labels(self) -> dict[tuple[int, int], list[str]]:
        """Map each segment and class to the labels of its objects."""
        found = defaultdict(list)
        reference = self.reference
        kinds = zip(
            reference.track_segment.tolist(), self.questions.slots.track_class.tolist(), strict=True
        )
        for kind, label in zip(kinds, reference.tracks.label, strict=True):
            found[kind].append(label or "object")
        return found

    def prompt(self, segment: int, label: str) -> str:
        sentence = self.reference.segments.sentence[segment]
        return filled(self.own_prompt or self.family.prompt(bool(sentence)), label, sentence)

    def row(self, question: int) -> Row:
        segment, frame, class_ = (
            int(each[question])
            for each in (self.questions.segment, self.questions.frame, self.questions.class_)
        )
        video, number = self.reference.segment_keys[segment]
        labels = self._labels[segment, class_]
        row = {"video": video, "segment": number, "frame": frame, "label": labels[0]}
        row |= {"count": len(labels), SAMPLE: self.sample and str(self.sample)}
        row[ASKED] = SCORED_FRAMES if isinstance(self.questions.slots, Targets) else None
        facts = {"model": self.model, "family": self.family.name}
        return row | facts | {"prompt": self.prompt(segment, labels[0])}

    def answered_in(self, file: ReplyFile, failed: set[Question]) -> Bools:
        """Adds to `failed` the calls that did. Refuses a file whose replies are another run's."""
        questions = self.questions
        done = np.zeros(len(self.questions), bool)
        keys = frame_keys(questions.segment, questions.frame)
        names = questions.slots.class_names
        for place, row in file.rows():
            if kind_of(row) == FAILED:
                failed.add(key_of(row))
                continue
            segment = self.reference.segment_rows.get((row["video"], row["segment"]))
            if fault := self._difference(row, segment):
                raise file.refusal(fault, place)
            if segment is not None and kind_of(row) not in TO_ASK_AGAIN:
                key = frame_keys(np.array(segment), row["frame"])
                name = self.vocabulary.name_of(row["label"])
                for question in range(*np.searchsorted(keys, [key, key + 1])):
                    done[question] |= (names[questions.class_[question]] or "object") == name
        return done

    def _difference(self, row: Row, segment: int | None) -> str | None:
        ours: dict[str, Any] = {"model": self.model, "family": self.family.name}
        if segment is not None:
            ours["prompt"] = self.prompt(segment, row["label"])
        for key, value in ours.items():
            if row[key] != value:
                return f"this reply is from another {key}, {quoted(row[key], 200)}"
        theirs = Sample.parse(row.get(SAMPLE))
        if self.sample and not theirs:
            return "this reply is from a run over all the questions, and not from a sample"
        if self.sample and theirs and theirs.seed != self.sample.seed:
            return f"this reply is from a sample with the seed {theirs.seed}"
        if self.sample and theirs and theirs.population != self.sample.population:
            return "this reply is from a sample of another reference or split"
        return None

    def with_pictures(self, open_: Bools, source: FrameSource) -> Iterator[tuple[Row, Image.Image]]:
        """A frame is decoded once, however many names it is asked about."""
        questions = self.questions
        chosen = np.flatnonzero(open_)
        video = self.reference.segments.video[questions.segment[chosen]]
        bounds = offsets(video, len(self.reference.videos))
        for own in np.unique(video).tolist():
            by_frame = self._by_frame(chosen[bounds[own] : bounds[own + 1]])
            for segment, frame, picture in source.pictures(own, list(by_frame)):
                width, height = source.size(own, picture).tolist()
                sent = picture.resize(
                    self.family.picture_size(width, height), Image.Resampling.BICUBIC
                )
                sizes = {"width": sent.width, "height": sent.height}
                sizes |= {"source_width": round(width), "source_height": round(height)}
                yield from ((self.row(each) | sizes, sent) for each in by_frame[segment, frame])

    def _by_frame(self, chosen: Ints) -> dict[tuple[int, int], list[int]]:
        found = defaultdict(list)
        for each in chosen.tolist():
            found[int(self.questions.segment[each]), int(self.questions.frame[each])].append(each)
        return found
