"""The work of `bundle_tasks` and `Campaign.tasks`: a campaign's first round, and its later ones."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from ycbb.campaign import folder as layout, inbox
from ycbb.campaign.bundles import bundle, review_queue, tasks
from ycbb.campaign.bundles.batches import key_of
from ycbb.campaign.bundles.bundle import NewRound
from ycbb.campaign.folder import Folder, with_known
from ycbb.campaign.label_studio.projects import places, projects_of
from ycbb.campaign.later_rounds import LaterRound, one_box_batches, words_added_since
from ycbb.campaign.options import RoundOptions
from ycbb.campaign.record import FIRST_ROUND, Record
from ycbb.campaign.sentences import (
    refuse_other_times,
    replaced_sentences,
    with_earlier,
    with_new_captions,
)
from ycbb.campaign.state import State
from ycbb.campaign.status import Status
from ycbb.core.benchmark import Benchmark, vocabulary_of
from ycbb.core.dataset import Dataset
from ycbb.core.errors import InputError, counted, listed
from ycbb.core.limits import check_range
from ycbb.core.messages import Message, option
from ycbb.core.names import as_places
from ycbb.core.nouns import unknown_nouns
from ycbb.core.splits import only_split
from ycbb.core.tables import Answers
from ycbb.core.vocabulary import Vocabulary
from ycbb.core.warnings import without_effect
from ycbb.formats.format import Import
from ycbb.formats.inputs import Data, StrPath, opened, paths_in
from ycbb.publishing.history import is_release
from ycbb.quality.evidence import REJECT
from ycbb.quality.merging import queue
from ycbb.quality.times import Clock
from ycbb.report.results import Result, not_in_json, result
from ycbb.report.tables import Block
from ycbb.scoring.loading import predictions_for
from ycbb.scoring.reading.options import Reading

_MOST_NOUNS = 12


@dataclass(frozen=True)
class RoundRequest:
    """What one call asks of a round."""

    captions: Data | None
    videos: StrPath | None
    options: RoundOptions
    one_box: bool = False

    def __post_init__(self) -> None:
        options = self.options
        check_range(1, batch_size=options.get("batch_size"))
        check_range(1, 100, copies=options.get("copies"))
        check_range(0, seed=options.get("seed"))
        Reading.among(options)
        _refuse_public(options.get("gold"))
        if self.queue and options.get("gold") is not None:
            remedy = "Leave out " + option("gold") + " or " + option("queue") + "."
            raise InputError("verifiers get no gold clips", remedy=remedy)
        if self.one_box and (self.queue or options.get("start_from") is not None):
            others = option("start_from") + " or " + option("queue")
            raise InputError(
                option("one_box", True) + " starts from nothing, so it takes no " + others
            )

    @property
    def queue(self) -> Path | None:
        return Path(given) if (given := self.options.get("queue")) else None

    def changes(self, folder: Path) -> dict[str, Any]:
        """What a campaign remembers of it. How a review is dealt holds for that round alone."""
        given: dict[str, Any] = {"name": " ".join((self.options.get("name") or "").split()) or None}
        if self.videos:
            given["videos"] = layout.relative_to(folder, Path(self.videos))
        if not self.queue:
            given |= {name: self.options.get(name) for name in ("copies", "batch_size", "seed")}
        return {key: value for key, value in given.items() if value is not None}


@result
class WithdrawnRound(Result):
    withdrawn: list[str]
    """The names of its batches."""
    next_command: str = not_in_json()

    def _blocks(self) -> Iterator[Block]:
        yield (
            f"Withdrew {listed(self.withdrawn)}. Close them in the annotation tool, since an "
            "answer that comes all the same will be read."
        )
        yield f"`{self.next_command}` makes a new round of what is lacking."


def _refuse_public(gold: Data | None) -> None:
    for path in paths_in(gold):
        if any(is_release(place) for place in (path, *path.absolute().parents[:2])):
            raise InputError(
                "these boxes are in a release, where a worker could copy them, so they are no gold",
                file=path,
                remedy="Leave out "
                + option("gold")
                + ", and ycbb chooses clips for you to annotate.",
            )


def first_round(out: Path, tool: str, request: RoundRequest, rule: Mapping[str, Any]) -> NewRound:
    """Run again, it renews that round. A queue for a folder that is no campaign is only bundled."""
    assert request.captions is not None
    folder = Folder(out) if layout.is_campaign(out) else None
    record = folder.record if folder else Record.model_validate({"tool": tool})
    changes = {"tool": tool, "pass_rule": record.pass_rule.with_given(**rule)}
    changes |= {"format_version": Record.VERSION}
    record = record.model_copy(update=request.changes(out) | changes)
    whole = opened(request.captions)
    stored = folder.vocabulary if folder else None
    if folder and inbox.filled(out / layout.EXPORTS):
        refuse_other_times(whole, folder)
    order = _order(
        out, record, request, whole, only_split(whole, request.options.get("split")), stored
    )
    if request.queue:
        order = replace(order, round=review_queue.FOLDER)
    elif folder and order.gold is None:
        order = replace(order, gold=folder.known_gold)
    if request.one_box:
        order = replace(
            order,
            dealer=partial(one_box_batches, order.vocabulary, order.batch_size),
            is_one_box=True,
        )
    made = bundle.make(order)
    if made.rows and not request.queue:
        layout.remember(
            out, with_earlier(order.captions, folder), order.vocabulary, made.usable_gold
        )
        rounds = list(dict.fromkeys([FIRST_ROUND, *record.rounds]))
        withdrawn = [name for name in record.withdrawn if name != FIRST_ROUND]
        record.model_copy(update={"rounds": rounds, "withdrawn": withdrawn}).write(
            out / layout.RECORD
        )
    return _with_unknown_nouns(order, made, None if request.queue else order.captions)


def next_round(state: State, folder: Folder, request: RoundRequest) -> NewRound:
    """Make a round of review from a queue, or else one of what is lacking and what is new."""
    folder.adopt(**request.changes(folder.path))
    given = (
        None
        if request.captions is None
        else only_split(opened(request.captions), request.options.get("split"))
    )
    captions = with_new_captions(given, folder)
    replaced = replaced_sentences(folder.captions, captions)
    corrected = len(replaced)
    folder.adopt(old_sentences=[*folder.record.old_sentences, *replaced])
    folder.captions = captions
    with_videos = replace(request, videos=request.videos or folder.videos)
    order = _order(folder.path, folder.record, with_videos, captions, captions, folder.vocabulary)
    status = Status(state, folder, state.merged())
    later = None
    notes = list(given.messages if given else ())
    if request.queue:
        order = _for_review(order, status)
    else:
        order, later = _for_more_answers(order, status)
        notes += words_added_since(folder, order.vocabulary)
    is_needless = later is not None and not later.wanted
    made = _nothing(order, status) if is_needless else bundle.make(order)
    if made.missing and order.videos is None:
        text = "The campaign's videos are not where they were. Give their folder as "
        notes.append(Message("videos moved", text + option("videos") + "."))

    layout.remember(
        folder.path, captions, order.vocabulary, None if request.queue else made.usable_gold
    )
    if made.rows:
        folder.adopt(rounds=list(dict.fromkeys([*folder.record.rounds, order.round])))
    folder.save()
    lines = list(made.lines)
    if later:
        lines[1:1] = later.lines(made.rows, status.sound_workers)
        made = replace(made, gold_reused=as_places(later.reused))
    if corrected:
        lines.insert(0, f"Corrected {counted(corrected, 'sentence')}.")
    made = replace(made, sentences_corrected=corrected, lines=lines)
    made = _with_unknown_nouns(order, made, None if request.queue else given or captions)
    return made.with_warnings([*notes, *state.work.messages])


def _for_review(order: bundle.RoundPlan, status: Status) -> bundle.RoundPlan:
    folder = status.folder
    name = _review_name(status)
    earlier = (each for each in folder.rounds if each.is_review and each.name != name)
    given_out = {key_of(row) for each in earlier if not each.is_withdrawn for row in each.rows}
    urgent = {(task.video, task.segment) for task in status.to_verify}
    return replace(order, round=name, under_review=frozenset(given_out - urgent if urgent else ()))


def _for_more_answers(
    order: bundle.RoundPlan, status: Status
) -> tuple[bundle.RoundPlan, LaterRound]:
    folder = status.folder
    captions = order.captions
    if status.untracked and order.start is None:
        raise InputError(
            f"the first boxes of {counted(len(status.untracked), 'segment')} have not been "
            "tracked, so workers would not be given them",
            file=folder.path,
            remedy=f"Run `{folder.command('track')}` first.",
        )
    gold = folder.known_gold if order.gold is None else with_known(order.gold, folder.known_gold)
    sent = {*status.segments, *(gold.segment_keys if gold else ())}
    named = (captions.segment_keys[row] for row in tasks.with_words(captions, order.vocabulary))
    wanted = status.wanted | {key: order.copies for key in named if key not in sent}
    contested = {(t.video, t.segment) for t in status.to_verify if t.doubt == queue.CONTESTED}
    later = LaterRound(folder, order.vocabulary, wanted, contested, order.batch_size, order.seed)
    number = sum(not each.is_review for each in folder.rounds) + 1
    order = replace(
        order,
        round=f"round{number}",
        dealer=later.deal,
        gold=gold,
        earlier_gold=frozenset(folder.gold_keys),
        start=order.start or folder.tracked or folder.start,
    )
    return order, later


def _nothing(order: bundle.RoundPlan, status: Status) -> NewRound:
    words, command = status.next_step
    lines = [
        "No round was made, since no segment needs to go out.",
        f"Next: {words}: `{command}`" if command else f"{words}.",
    ]
    return NewRound(copies=order.copies, lines=lines, usable_gold=order.gold, is_needless=True)


def withdraw_round(state: State, folder: Folder) -> WithdrawnRound:
    """Stop waiting for the latest round, so that its segments can go out afresh."""
    status = Status(state, folder, state.merged())
    latest = next((each for each in reversed(folder.rounds) if not each.is_withdrawn), None)
    if latest is None:
        raise InputError("there is no round to withdraw", file=folder.path)
    if begun := sorted(status.begun.intersection(latest.batches)):
        raise InputError(
            f"the latest round has answers, in {listed(begun)}, so it cannot be withdrawn",
            file=folder.path,
            remedy=f"Reject those that you do not want, with `{folder.command('workers')}`.",
        )
    folder.adopt(withdrawn=[*folder.record.withdrawn, latest.name])
    folder.save()
    return WithdrawnRound(withdrawn=latest.batches, next_command=folder.command("tasks"))


def first_boxes_of(state: State, folder: Folder) -> Dataset:
    """The latest answer to each segment of the round that asked for one box for each object."""
    is_usable = np.array([each.decision != REJECT for each in state.first_decisions], bool)
    found = state.first_boxes and state.first_boxes.select(answers=is_usable)
    if not found or not len(found.boxes):
        remedy = f"`{folder.command('status')}` says what to do next."
        raise InputError("no first boxes have come back", file=folder.path, remedy=remedy)
    answers = found.answers
    latest = {answers.segment[row]: row for row in Clock(answers).in_order(np.arange(len(answers)))}
    found = found.select(answers=np.isin(np.arange(len(answers)), list(latest.values())))
    return found.replace(answers=Answers.of(segment=found.answers.segment))


def _order(
    out: Path,
    record: Record,
    request: RoundRequest,
    whole: Dataset,
    captions: Dataset,
    own: Vocabulary | None,
) -> bundle.RoundPlan:
    """`own` is the campaign's vocabulary, which counts unless another is named."""
    options = request.options
    reading = Reading.among(options)
    vocabulary = options.get("vocabulary")
    classes = own if own and not vocabulary else vocabulary_of(whole, vocabulary)
    start_from = options.get("start_from")
    if request.queue and start_from is None:
        start_from = review_queue.release_beside(request.queue)
    start = None
    if start_from is not None:
        with_videos = reading.with_videos(request.videos)
        start, _ = predictions_for(captions, start_from, classes, with_videos)
        if request.queue and not (own or vocabulary):
            classes = Benchmark.of(start).vocabulary or classes
    gold = options.get("gold")
    return bundle.RoundPlan(
        captions=captions,
        videos=Path(request.videos) if request.videos else None,
        folder=out,
        tool=record.tool,
        vocabulary=classes,
        gold=None if gold is None else opened(gold, Import(captions=whole, fill=None)),
        start=start,
        reading=reading,
        queue=request.queue,
        copies=(options.get("copies") or 1) if request.queue else record.copies,
        batch_size=record.batch_size,
        seed=record.seed,
        pass_rule=record.pass_rule,
    )


def _with_unknown_nouns(
    order: bundle.RoundPlan, made: NewRound, captions: Dataset | None
) -> NewRound:
    nouns = unknown_nouns(captions.segments.sentence, order.vocabulary) if captions else []
    lines = list(made.lines)
    if nouns and (order.folder / layout.RECORD).is_file():
        lines.append(
            f"The vocabulary lacks these nouns, so nobody is asked to box them: "
            f"{listed(nouns, _MOST_NOUNS)}. To add any, edit {order.folder / layout.VOCABULARY}."
        )
    settings = order.reading.settings if order.start is None else {}
    unused = without_effect("without " + option("start_from"), **settings)
    return replace(made, unknown_nouns=nouns, lines=lines).with_warnings(unused)


def _review_name(status: Status) -> str:
    """A review that nobody has begun is made again in place, unless the server has it already."""
    folder = status.folder
    reviews = [each for each in folder.rounds if each.is_review]
    if reviews and reviews[-1] in status.waiting.values():
        if set(projects_of(folder).sent).isdisjoint(places(folder, reviews[-1]).values()):
            return reviews[-1].name
        raise InputError(
            f"no verifier has answered {listed(reviews[-1].batches)} yet",
            file=folder.path,
            remedy=f"Let them, and run `{folder.command('sync')}`. Or withdraw that round, with "
            f"`{folder.command('tasks', '--withdraw')}`.",
        )
    return review_queue.FOLDER + (str(len(reviews) + 1) if reviews else "")
