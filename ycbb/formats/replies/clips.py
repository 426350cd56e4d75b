"""A call about several frames: how they are marked, and what its reply says of each."""

from collections import defaultdict

from msgspec import Struct, structs

from ycbb.formats.replies.answers import Answer
from ycbb.formats.replies.families import ClipForm, Family
from ycbb.formats.replies.log import ABSENT, BOXES, CUT_OFF, POINTS, UNREADABLE
from ycbb.formats.replies.shapes import Shape

COLUMNS = "clip_start", "clip_stop", "clip_step_s"


class Clip(Struct, frozen=True):
    """Frames of one segment. The model is told times that start from 0 with the first of them."""

    start: int
    stop: int
    step_s: float

    def marks(self, form: ClipForm) -> list[str]:
        marks = []
        for index in range(self.stop - self.start):
            seconds = round(float(index * self.step_s), 3)
            minutes, rest = divmod(seconds, 60)
            clock = f"{minutes:02.0f}:{rest:06.3f}".rstrip("0").rstrip(".")
            marks.append(form.mark.format(seconds=seconds, clock=clock, number=index + 1))
        return marks

    def by_frame(self, answer: Answer, family: Family, objects: int) -> dict[int, Answer]:
        """Say what became of each frame. A whole reply denies the object in those that it skips."""
        frames = range(self.start, self.stop)
        found = self._shapes_by_frame(answer.shapes, family)
        if not found:
            kind = UNREADABLE if answer.kind in (BOXES, POINTS) else answer.kind
            return dict.fromkeys(frames, Answer(kind, []))
        last = max(found)
        reached = self.stop
        if answer.kind == CUT_OFF:
            reached = last + 1 if len(found[last]) >= objects else last
        answers = {}
        for frame in frames:
            if frame >= reached:
                answers[frame] = Answer(CUT_OFF, [])
            elif shapes := found.get(frame):
                answers[frame] = Answer(POINTS if shapes[0].is_point else BOXES, shapes)
            else:
                answers[frame] = Answer(ABSENT, [])
        return answers

    def _shapes_by_frame(self, shapes: list[Shape], family: Family) -> dict[int, list[Shape]]:
        # Molmo 2's numbers have been counted from 0 already.
        first = int(bool(family.clips and family.clips.mark.startswith("Frame")))
        numbers = {shape.frame for shape in shapes}
        if (0 in numbers) != (self.stop - self.start in numbers):  # Only one count has that frame.
            first = int(0 not in numbers)
        near = defaultdict(list)
        for shape in shapes:
            if shape.time_s is not None:
                place = shape.time_s / self.step_s
            elif shape.frame is not None:
                place = shape.frame - first
            else:
                place = 0 if self.stop - self.start == 1 else -1
            if self.start <= (frame := self.start + int(place + 1.499) - 1) < self.stop:
                untimed = structs.replace(shape, frame=None, time_s=None)
                near[frame].append((abs(self.start + place - frame), untimed))
        # Of several times around one frame, the nearest stands for it.
        return {
            frame: [shape for gap, shape in own if gap == min(gap for gap, _ in own)]
            for frame, own in near.items()
        }
