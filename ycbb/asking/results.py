"""What `ask` tells of a run, and of one that it only counts."""

from collections.abc import Sequence
from dataclasses import field
from pathlib import Path
from typing import Any

import numpy as np

from ycbb.asking.calls import Tally
from ycbb.asking.questionnaire import Questionnaire, Stretch
from ycbb.core.arrays import Bools
from ycbb.core.errors import counted, listed, quoted
from ycbb.core.messages import Message, Text, Words, option
from ycbb.core.warnings import on_result
from ycbb.formats.replies.log import CUT_OFF, FAILED, UNREADABLE
from ycbb.report.results import WithPath, not_in_json, only_if_set, result
from ycbb.report.tables import Block
from ycbb.video.sampling import Coverage, FrameSource

_LETTERS_A_TOKEN = 4


@result
class Asked(WithPath):
    """It can be given to `score`. A question is one name in one frame, even in a run of clips."""

    asked: int = 0
    answered: int = 0
    """The questions that got boxes, or an answer that the object is absent."""
    failed: int = 0
    cut_off: int = 0
    unreadable: int = 0
    calls: int
    """How many were made, apart from repeated tries, or in a dry run would be."""
    tokens: int = 0
    prompt_tokens: int = 0
    completion_tokens: int = 0
    questions: int
    answered_before: int
    family: str
    missing: list[str]
    short: list[str] = field(default_factory=list)
    broken: list[str] = field(default_factory=list)
    pictures: int | None = only_if_set(default=None)
    """In a dry run, how many would be sent."""
    estimated_prompt_tokens: int | None = only_if_set(default=None)
    example: dict[str, Any] | None = only_if_set(default=None)
    lines: list[Words] = not_in_json()

    @property
    def ok(self) -> bool:
        return not self.failed

    def _blocks(self) -> Sequence[Block]:
        return self.lines


def _missing(coverage: Coverage, questions: int) -> list[Message]:
    absent = listed([*coverage.missing, *coverage.short, *coverage.broken], 10)
    text = (
        f"{counted(questions, 'question')} cannot be asked, and will count as misses, since these "
        f"videos are missing, short or broken: {absent}. Add them, and run this again."
    )
    missing = [on_result("missing videos", text)] if absent else []
    return missing + coverage.warnings


def preview(paper: Questionnaire, open_: Bools, source: FrameSource, out: Path) -> Asked:
    keys = paper.reference.segment_keys
    media = source.media
    possible: list[Stretch] = []
    missing = set()
    for each in paper.stretches(open_):
        key = keys[each.segment]
        if media.video(key[0]) or all(media.frame(*key, frame) for frame in each.frames):
            possible.append(each)
        else:
            missing.add(key[0])
    pictures = sum(len(each.frames) for each in possible)
    example, _ = next(paper.with_pictures(possible, source, lambda _: None), (None, None))
    tokens = _prompt_tokens(paper, possible, example) if example else 0
    lines: list[Words] = [
        f"This would make {counted(len(possible), 'call')}, with {counted(pictures, 'picture')} "
        f"and roughly {tokens:,} tokens of input. Nothing was sent or written."
    ]
    if example:
        frames = "frames from {clip_start}" if paper.window else "frame {frame}"
        text = "The first is about video {video}, segment {segment}, " + frames
        text += ", at {width}x{height} and with this prompt:\n\n{prompt}"
        lines.append(text.format(**example))
    return Asked(
        questions=int(paper.wanted.sum()),
        answered_before=int((paper.wanted & ~open_).sum()),
        family=paper.family.name,
        missing=sorted(missing),
        calls=len(possible),
        pictures=pictures,
        estimated_prompt_tokens=tokens,
        example=example,
        lines=lines,
        folder=out,
        messages=_missing(Coverage(missing=sorted(missing)), int(open_.sum()) - pictures),
    )


def _prompt_tokens(paper: Questionnaire, calls: list[Stretch], example: dict[str, Any]) -> int:
    """Estimate the input to two figures. Servers differ in how they count a picture."""
    sizes = paper.reference.segment_size
    sizes = np.where(np.isnan(sizes), (example["source_width"], example["source_height"]), sizes)
    sent = np.array([paper.family.picture_size(*size) for size in sizes.tolist()])
    a_picture = sent.prod(axis=1) / paper.family.token_px**2
    text = len(example["prompt"]) + len(paper.settings.get("system", ""))
    total = sum(a_picture[each.segment] * len(each.frames) for each in calls)
    return int(float(f"{total + len(calls) * text / _LETTERS_A_TOKEN:.2g}"))


def outcome(
    paper: Questionnaire, open_: Bools, tally: Tally, coverage: Coverage, out: Path
) -> Asked:
    kinds = tally.kinds
    asked = kinds.total()
    answered = asked - kinds[FAILED] - kinds[CUT_OFF] - kinds[UNREADABLE]
    earlier = int((paper.wanted & ~open_).sum())
    in_calls = f" in {counted(tally.calls, 'call')}" if paper.window else ""
    lines: list[Words] = [
        f"Asked {counted(asked, 'question')}{in_calls}, and {answered:,} got an answer."
        + (f" {earlier:,} had been answered before." if earlier else "")
    ]
    tokens = tally.tokens
    if tokens.total():
        used = f"{tokens['prompt_tokens']:,} in, {tokens['completion_tokens']:,} out"
        lines.append(f"Tokens used: {used}.")
    return Asked(
        asked=asked,
        answered=answered,
        failed=kinds[FAILED],
        cut_off=kinds[CUT_OFF],
        unreadable=kinds[UNREADABLE],
        calls=tally.calls,
        tokens=tokens.total(),
        prompt_tokens=tokens["prompt_tokens"],
        completion_tokens=tokens["completion_tokens"],
        questions=int(paper.wanted.sum()),
        answered_before=earlier,
        family=paper.family.name,
        missing=coverage.missing,
        short=coverage.short,
        broken=coverage.broken,
        lines=[*lines, f"The replies are in {out}."],
        folder=out,
        messages=[*_missing(coverage, int(open_.sum()) - asked), *_about_replies(tally)],
    )


def _about_replies(tally: Tally) -> list[Message]:
    kinds = tally.kinds
    warnings = []
    if failed := kinds[FAILED]:
        text = (
            f"The calls for {counted(failed, 'question')} failed, the last with: {tally.last_error}"
        )
        warnings.append(on_result(FAILED, f"{text.rstrip('.')}. Run this again to repeat them."))
    if cut_off := kinds[CUT_OFF]:
        words = Text(f"The server cut off {cut_off:,} of the replies. ")
        words += "Run this again with a larger " + option("max_tokens") + "."
        if tally.last_error and not failed:
            words += f" The server last said: {tally.last_error}"
        warnings.append(on_result(CUT_OFF, words))
    if unreadable := kinds[UNREADABLE]:
        text = (
            f"The replies to {counted(unreadable, 'question')} have no box that ycbb can read, "
            f"such as {quoted(tally.last_unreadable, 200)}. They count as misses."
        )
        warnings.append(on_result(UNREADABLE, text))
    return warnings
