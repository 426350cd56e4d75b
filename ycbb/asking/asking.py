"""Asking a vision-language model about each frame."""

import threading
from collections.abc import Callable, Sequence
from dataclasses import field
from pathlib import Path
from typing import Annotated, Any

import numpy as np
from PIL import Image

from ycbb.asking import client
from ycbb.asking.calls import Calls
from ycbb.asking.questionnaire import Questionnaire
from ycbb.asking.reply_file import ReplyFile
from ycbb.core.arrays import Bools
from ycbb.core.benchmark import vocabulary_of
from ycbb.core.dataset import Dataset
from ycbb.core.errors import InputError, counted, listed, quoted
from ycbb.core.limits import check_range
from ycbb.core.messages import Message, Text, Words, join_words, option
from ycbb.core.options import Help, Section
from ycbb.core.progress import announce, steps
from ycbb.core.storage.suffixes import suffix_of
from ycbb.core.vocabulary import REFERRING_WORDS
from ycbb.core.warnings import on_result, without_effect
from ycbb.formats import options as opt
from ycbb.formats.inputs import StrPath
from ycbb.formats.official.references import reference_and_split
from ycbb.formats.replies.families import (
    FAMILIES,
    PLAIN,
    Family,
    family_named,
    family_of_model,
)
from ycbb.formats.replies.log import CUT_OFF, FAILED
from ycbb.report.results import WithPath, not_in_json, only_if_set, public_call, result
from ycbb.report.tables import Block
from ycbb.scoring.samples import questions_of
from ycbb.video.media_folder import MediaFolder
from ycbb.video.sampling import Coverage, FrameSource

_IN_FLIGHT = 8


@result
class Asked(WithPath):
    """It can be given to `score`."""

    asked: int = 0
    answered: int = 0
    failed: int = 0
    cut_off: int = 0
    tokens: int = 0
    prompt_tokens: int = 0
    completion_tokens: int = 0
    questions: int
    answered_before: int
    family: str
    missing: list[str]
    short: list[str] = field(default_factory=list)
    broken: list[str] = field(default_factory=list)
    calls: int | None = only_if_set(default=None)
    """In a dry run, how many would be made."""
    example: dict[str, Any] | None = only_if_set(default=None)
    lines: list[Words] = not_in_json()

    @property
    def ok(self) -> bool:
        return not self.failed

    def _blocks(self) -> Sequence[Block]:
        return self.lines


def _request(text: str) -> Help:
    return Help(text, Section.REQUEST)


@public_call
def ask(
    videos: Annotated[StrPath, Help("The folder of videos, frames or pictures.")],
    out: StrPath,
    *,
    model: Annotated[
        str | Callable[[Image.Image, str], str], Help("The model's name, as the server knows it.")
    ],
    url: Annotated[
        str | None,
        Help("The server's address, such as http://localhost:8000/v1. Default: $OPENAI_BASE_URL."),
    ] = None,
    sample: opt.Sample = None,
    seed: opt.Seed = 0,
    dry_run: Annotated[bool, Help("Only count the calls, and show the first.")] = False,
    reference: opt.Reference = None,
    captions: opt.Captions = None,
    split: opt.Split = None,
    vocabulary: opt.Vocabulary = None,
    family: Annotated[
        str | None, _request(f"One of {', '.join(FAMILIES)}. Default: told from the model's name.")
    ] = None,
    prompt: Annotated[
        str | None, _request("Your own prompt, with {label} and optionally {sentence} in it.")
    ] = None,
    all_frames: Annotated[
        bool, _request("Also ask about frames in which the object is not scored.")
    ] = False,
    concurrency: Annotated[int | None, _request("Calls to keep in flight. Default: 8.")] = None,
    max_tokens: Annotated[
        int | None, _request("The most tokens in a reply. Default: 2,048 for most families.")
    ] = None,
) -> Asked:
    """Ask a model where each named object is, and add its replies to `out`. A killed run resumes.

    `model` is a name that the server at `url` knows, or a function from a picture and a prompt to
    text. The result can be given to `score`.
    """
    check_range(1, sample=sample, max_tokens=max_tokens)
    check_range(1, 1024, concurrency=concurrency)
    check_range(0, seed=seed)
    suffix_of(out, [".jsonl"], "a file of replies")
    whole, part = reference_and_split(reference, split, captions, captioned_if_official=True)
    classes = vocabulary_of(whole, vocabulary)
    questions, drawn = questions_of(part, classes, sample, seed, all_frames)
    name = model if isinstance(model, str) else getattr(model, "__name__", type(model).__name__)
    chosen = family_named(family) if family else family_of_model(name)
    paper = Questionnaire(questions, drawn, classes, name, chosen, prompt)
    warnings = [*part.messages, *_about_prompt(part, chosen, prompt)]
    warnings += without_effect("without " + option("sample"), seed=seed and not sample)
    told = _family_line(name, chosen, is_guessed=not family)
    file = ReplyFile(Path(out))
    source = FrameSource(part, MediaFolder(Path(videos)))
    source.require_some("the reference's")
    if dry_run:
        return _preview(
            paper, paper.wanted & ~paper.answered_in(file, set()), source, told, warnings, file.path
        )

    stop = threading.Event()
    answering: client.Model = (
        client.Function(model) if callable(model) else client.Server(url, name, chosen, stop)
    )
    calls = Calls(answering, max_tokens or chosen.max_tokens, file.add, stop)
    with file.locked():
        open_ = paper.wanted & ~paper.answered_in(file, calls.failed_before)
        announce(told)
        waiting = steps(paper.with_pictures(open_, source), "Asking", int(open_.sum()))
        try:
            calls.make(waiting, concurrency or (1 if callable(model) else _IN_FLIGHT))
            if calls.kinds[FAILED] == calls.kinds.total() > 0 and not (paper.wanted & ~open_).any():
                raise calls.hopeless()
        except InputError as error:
            remedy = join_words(
                " ", [error.remedy_words, "The same command then goes on, and asks nothing twice."]
            )
            raise InputError(error.cause_words, file=error.file, remedy=remedy) from None
    return _result(paper, open_, calls, source.coverage, warnings, file.path)


def _about_prompt(reference: Dataset, family: Family, prompt: str | None) -> list[Message]:
    bare = ~reference.segments.sentence.astype(bool)
    if prompt is not None and "{label}" not in prompt:
        remedy = "Write {label} where the object's name goes, and {sentence} for its sentence."
        raise InputError("the prompt does not say what to find", remedy=remedy)
    if prompt and "{sentence}" in prompt and bare.any():
        place = reference.segment_place(int(bare.argmax()))
        cause = "the prompt needs a sentence, and this segment has none"
        raise InputError(cause, place=place, remedy="Give " + option("captions") + ".")
    is_told = "{sentence}" in (prompt or family.prompt(True))
    refers = np.isin(reference.tracks.label, list(REFERRING_WORDS))
    if not (unclear := int((refers & (bare[reference.track_segment] | (not is_told))).sum())):
        return []
    words: Words = (
        f"The prompt has no sentence for {counted(unclear, 'object')} called only 'it' or the like."
    )
    if is_told:
        words += " " + option("captions") + " gives the sentences."
    return [Message("no sentence in the prompt", words, count=unclear)]


def _family_line(model: str, family: Family, is_guessed: bool) -> Words:
    if is_guessed and family is PLAIN:
        return (
            f"No known model family fits {quoted(model)}, so it gets a plain prompt that "
            "asks for coordinates from 0 to 1000. If it does belong to one, give "
            + option("family")
            + "."
        )
    how = ", going by its name" if is_guessed else ""
    return f"The model's family is {family.name}{how}."


def _missing(coverage: Coverage, questions: int) -> list[Message]:
    absent = listed([*coverage.missing, *coverage.short, *coverage.broken], 10)
    text = (
        f"{counted(questions, 'question')} cannot be asked, and will count as misses, since these "
        f"videos are missing, short or broken: {absent}. Add them, and run this again."
    )
    missing = [on_result("missing videos", text)] if absent else []
    return missing + coverage.warnings


def _preview(
    paper: Questionnaire,
    open_: Bools,
    source: FrameSource,
    told: Words,
    warnings: list[Message],
    out: Path,
) -> Asked:
    keys = paper.reference.segment_keys
    segments = paper.questions.segment
    is_here = np.array([source.media.has_any([key]) for key in keys])[segments]
    missing = sorted({keys[segment][0] for segment in np.unique(segments[open_ & ~is_here])})
    calls = int((open_ & is_here).sum())
    lines = [told, f"This would make {counted(calls, 'call')}. Nothing was sent or written."]
    example, _ = next(paper.with_pictures(open_ & is_here, source), (None, None))
    if example:
        lines.append(
            "The first is about video {video}, segment {segment}, frame {frame}, with a picture "
            "of {width}x{height} and this prompt:\n\n{prompt}".format(**example)
        )
    notes = _missing(Coverage(missing=missing), int((open_ & ~is_here).sum()))
    return Asked(
        questions=int(paper.wanted.sum()),
        answered_before=int((paper.wanted & ~open_).sum()),
        family=paper.family.name,
        missing=missing,
        calls=calls,
        example=example,
        lines=lines,
        folder=out,
        messages=[*warnings, *notes],
    )


def _result(
    paper: Questionnaire,
    open_: Bools,
    calls: Calls,
    coverage: Coverage,
    warnings: list[Message],
    out: Path,
) -> Asked:
    asked = calls.kinds.total()
    failed = calls.kinds[FAILED]
    cut_off = calls.kinds[CUT_OFF]
    answered = asked - failed - cut_off
    earlier = int((paper.wanted & ~open_).sum())
    warnings = [*warnings, *_missing(coverage, int(open_.sum()) - asked)]
    if failed:
        text = f"{counted(failed, 'call')} failed, the last with: {calls.last_error}"
        warnings.append(on_result(FAILED, f"{text.rstrip('.')}. Run this again to repeat them."))
    if cut_off:
        words = Text(f"The server cut off {cut_off:,} of the replies. ")
        words += "Run this again with a larger " + option("max_tokens") + "."
        if calls.last_error and not failed:
            words += f" The server last said: {calls.last_error}"
        warnings.append(on_result(CUT_OFF, words))
    tokens = {key: calls.tokens[key] for key in ("prompt_tokens", "completion_tokens")}
    lines = [f"Asked {counted(asked, 'question')}, and {answered:,} got an answer."]
    if earlier:
        lines[0] += f" {earlier:,} had been answered before."
    if any(tokens.values()):
        lines.append(
            "Tokens used: {prompt_tokens:,} in, {completion_tokens:,} out.".format(**tokens)
        )
    lines.append(f"The replies are in {out}.")
    return Asked(
        asked=asked,
        answered=answered,
        failed=failed,
        cut_off=cut_off,
        tokens=sum(tokens.values()),
        prompt_tokens=tokens["prompt_tokens"],
        completion_tokens=tokens["completion_tokens"],
        questions=int(paper.wanted.sum()),
        answered_before=earlier,
        family=paper.family.name,
        missing=coverage.missing,
        short=coverage.short,
        broken=coverage.broken,
        lines=list(lines),
        folder=out,
        messages=warnings,
    )
