"""Ask a model where each named object is."""

import json
import re
import threading
from collections.abc import Callable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any

import numpy as np

from ycbb.asking.calls import Calls, Tally
from ycbb.asking.fingerprints import fingerprint_of
from ycbb.asking.models import Function, Model
from ycbb.asking.questionnaire import Questionnaire
from ycbb.asking.reply_file import ReplyFile
from ycbb.asking.results import Asked, outcome, preview
from ycbb.asking.rows import Earlier
from ycbb.asking.server import SYSTEM, Server
from ycbb.core.benchmark import vocabulary_of
from ycbb.core.dataset import Dataset
from ycbb.core.errors import InputError, counted, listed, quoted
from ycbb.core.limits import MAX_CLIP_FRAMES, check_range
from ycbb.core.messages import Message, Words, join_words, option
from ycbb.core.options import Help, Section
from ycbb.core.progress import announce, steps
from ycbb.core.storage.suffixes import suffix_of
from ycbb.core.vocabulary import REFERRING_WORDS
from ycbb.core.warnings import on_result, without_effect
from ycbb.formats import options as opt
from ycbb.formats.inputs import StrPath
from ycbb.formats.official.references import reference_and_split
from ycbb.formats.replies.families import (
    DETECTOR,
    FAMILIES,
    PLAIN,
    Family,
    family_named,
    family_of_model,
)
from ycbb.formats.replies.log import UNREADABLE
from ycbb.report.results import public_call
from ycbb.scoring.samples import questions_of
from ycbb.video.media_folder import MediaFolder
from ycbb.video.sampling import FrameSource

_IN_FLIGHT = 8
_WINDOW = 64
_LOOPS_WHEN_GREEDY = re.compile("gemini-?3|thinking", re.IGNORECASE)
_OWN_FIELDS = {"model", "messages", "stream", "max_tokens", "max_completion_tokens", SYSTEM}


def _request(text: str) -> Help:
    return Help(text, Section.REQUEST)


@public_call
def ask(
    videos: Annotated[StrPath, Help("The folder of videos, frames or pictures.")],
    out: StrPath,
    *,
    model: Annotated[
        str | Callable[[Any, str], Any],
        Help("The model's name as the server knows it, or with --local a hub name or a folder."),
    ],
    name: str | None = None,
    url: Annotated[
        str | None,
        Help("The server's address, such as http://localhost:8000/v1. Default: $OPENAI_BASE_URL."),
    ] = None,
    local: Annotated[
        bool, Help("Run a zero-shot detector on this machine, such as OWLv2 or Grounding DINO.")
    ] = False,
    clips: Annotated[bool, Help("Ask about all of a segment's frames in one call.")] = False,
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
    window: Annotated[
        int | None, _request(f"With --clips, the most frames in a call. Default: {_WINDOW}.")
    ] = None,
    temperature: Annotated[
        float | None,
        _request("Default: 0, or the server's own for Gemini 3 and for thinking models."),
    ] = None,
    system: Annotated[str | None, _request("A system prompt.")] = None,
    extra_body: Annotated[
        Mapping[str, Any] | str | None,
        Help("More fields for each request, as a JSON object.", Section.REQUEST, "JSON", str),
    ] = None,
    device: opt.Device = "auto",
    batch_size: Annotated[
        int | None, Help("With --local, the frames at a time.", Section.MACHINE)
    ] = None,
) -> Asked:
    """Ask a model where each named object is, and add its replies to `out`. A killed run resumes.

    `model` is a name that the server at `url` knows, or with `local` a detector's. It may also be a
    function from a picture and a prompt to text or boxes. Replies of two functions never mix,
    unless you give both the same `name`. The result can be given to `score`.
    """
    check_range(1, sample=sample, max_tokens=max_tokens, batch_size=batch_size)
    check_range(1, 1024, concurrency=concurrency)
    check_range(1, MAX_CLIP_FRAMES, window=window)
    check_range(0, seed=seed)
    check_range(0, 10, temperature=temperature)
    suffix_of(out, [".jsonl"], "a file of replies")
    is_served = isinstance(model, str) and not local
    if local and callable(model):
        raise InputError("a function needs no " + option("local", True), remedy="Leave that out.")
    title = model if isinstance(model, str) else name or _name_of(model)
    chosen = _family(title, family, local)
    if clips:
        _refuse_clips(chosen, sample)

    whole, part = reference_and_split(reference, split, captions, captioned_if_official=True)
    classes = vocabulary_of(whole, vocabulary)
    questions, drawn = questions_of(part, classes, sample, seed, all_frames or clips)
    file = ReplyFile(Path(out))
    paper = Questionnaire(
        questions=questions,
        sample=drawn,
        vocabulary=classes,
        model=title,
        family=chosen,
        own_prompt=prompt,
        settings=_settings(title, temperature, system, extra_body) if is_served else {},
        function=fingerprint_of(model) if callable(model) and not name else None,
        window=(window or _WINDOW) if clips else None,
    )
    paper = paper.as_begun_in(
        file, has_family=bool(family), has_temperature=temperature is not None
    )
    warnings = [*part.messages, *_about_prompt(part, paper.family, prompt)]
    for_servers = {
        "url": url,
        "temperature": temperature,
        "system": system,
        "extra_body": extra_body,
    }
    warnings += _unused(not is_served, "without a server", **for_servers)
    warnings += _unused(not sample, "without " + option("sample"), seed=seed or None)
    warnings += _unused(not clips, "without " + option("clips", True), window=window)
    for_chat = {"family": family, "concurrency": concurrency, "max_tokens": max_tokens}
    warnings += _unused(local, "with " + option("local", True), **for_chat)
    for_detectors = {"device": None if device == "auto" else device, "batch_size": batch_size}
    warnings += _unused(not local, "without " + option("local", True), **for_detectors)

    source = FrameSource(part, MediaFolder(Path(videos)))
    source.require_some("the reference's")
    told = _family_line(title, paper.family, is_guessed=not (family or local))
    if dry_run:
        asked = preview(paper, paper.open_in(file, Earlier()), source, file.path)
        asked = replace(asked, lines=[told, *asked.lines])
    elif local:
        from ycbb.asking.local import ask_detector

        asked = ask_detector(paper, source, file, device, batch_size)
    else:
        stop = threading.Event()
        answering = (
            Function(model)
            if callable(model)
            else Server(url, title, paper.family, stop, paper.settings)
        )
        calls = Calls(answering, max_tokens, file.add, stop, Tally(Earlier()))
        in_flight = concurrency or (_IN_FLIGHT if is_served else 1)
        asked = _ask_in_turn(paper, source, file, calls, in_flight, told)
        if temperature is not None:
            warnings += _about_temperature(answering)
    return asked.with_warnings(warnings)


def _family(model: str, name: str | None, is_local: bool) -> Family:
    if is_local:
        return DETECTOR
    return family_named(name) if name else family_of_model(model)


def _unused(is_so: bool, when: Words, **given: object) -> list[Message]:
    if not is_so:
        return []
    return without_effect(when, **{name: value is not None for name, value in given.items()})


def _about_temperature(model: Model) -> list[Message]:
    if not isinstance(model, Server) or "temperature" not in model.refused:
        return []
    text = "The server refuses " + option("temperature") + ", so its own was used."
    return [on_result("refused field", text)]


def _ask_in_turn(
    paper: Questionnaire,
    source: FrameSource,
    file: ReplyFile,
    calls: Calls,
    in_flight: int,
    told: Words,
) -> Asked:
    with file.locked():
        open_ = paper.open_in(file, calls.tally.earlier)
        file.mend()
        announce(told)
        stretches = paper.stretches(open_)
        waiting = paper.with_pictures(stretches, source, calls.model.packed)
        try:
            calls.make(steps(waiting, "Asking", len(stretches)), in_flight)
            calls.tally.refuse_hopeless(is_over=True)
        except InputError as error:
            if error.message.kind == UNREADABLE:
                raise
            resumes = "The same command then resumes, and asks nothing twice."
            remedy = join_words(" ", [error.remedy_words, resumes])
            raise InputError(error.cause_words, file=error.file, remedy=remedy) from None
    return outcome(paper, open_, calls.tally, source.coverage, file.path)


def _name_of(function: object) -> str:
    return getattr(function, "__name__", type(function).__name__)


def _refuse_clips(family: Family, sample: int | None) -> None:
    if family.clips is None:
        able = listed((name for name, each in FAMILIES.items() if each.clips), 20)
        raise InputError(
            f"the family {family.name} takes one picture at a time",
            remedy="Leave out " + option("clips", True) + f". It serves {able}.",
        )
    if sample:
        raise InputError(
            "a sample is drawn from single frames, so it cannot be asked in clips",
            remedy="Leave out " + option("sample") + " or " + option("clips", True) + ".",
        )


def _settings(
    model: str, temperature: float | None, system: str | None, extra: Mapping[str, Any] | str | None
) -> dict[str, Any]:
    """Collect what goes with each prompt, as JSON will give it back."""
    try:
        fields = json.loads(extra if isinstance(extra, str) else json.dumps(dict(extra or {})))
    except (TypeError, ValueError):
        fields = None
    if not isinstance(fields, dict):
        remedy = """Write it as in '{"top_p": 0.8}'."""
        raise InputError(option("extra_body") + " must be a JSON object", remedy=remedy)
    if taken := sorted(_OWN_FIELDS & fields.keys()):
        raise InputError(option("extra_body") + f" cannot set {listed(taken)}, which ycbb sets")
    settings: dict[str, Any] = {} if _LOOPS_WHEN_GREEDY.search(model) else {"temperature": 0}
    given = {"temperature": temperature, SYSTEM: system or None}
    return settings | fields | {name: value for name, value in given.items() if value is not None}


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
