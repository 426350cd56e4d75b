"""The work of `bundle_tasks` and `Campaign.tasks`: a campaign's first round, and its later ones."""

from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from ycbb.campaign import folder as layout, inbox
from ycbb.campaign.bundles import bundle, review_queue, tasks
from ycbb.campaign.bundles.batches import key_of
from ycbb.campaign.bundles.nouns import unknown_nouns
from ycbb.campaign.folder import Folder, Round
from ycbb.campaign.label_studio.projects import places, projects_of
from ycbb.campaign.later_rounds import LaterRound, one_box_batches, words_added_since
from ycbb.campaign.loading import CampaignInputs
from ycbb.campaign.merging import Merge
from ycbb.campaign.record import FIRST_ROUND, Record
from ycbb.campaign.worker_names import with_workers
from ycbb.core.benchmark import Benchmark, vocabulary_of
from ycbb.core.combine import combine
from ycbb.core.dataset import Dataset
from ycbb.core.errors import InputError, counted, listed
from ycbb.core.limits import check_range
from ycbb.core.messages import Message, option
from ycbb.core.splits import only_split
from ycbb.core.tables import Answers
from ycbb.core.vocabulary import Vocabulary
from ycbb.core.warnings import without_effect
from ycbb.formats.format import Import
from ycbb.formats.inputs import Data, StrPath, opened
from ycbb.quality.merging import queue
from ycbb.quality.times import Clock
from ycbb.report.results import Result
from ycbb.scoring.loading import predictions_for
from ycbb.scoring.reading.options import Reading

_MOST_NOUNS = 12


@dataclass(frozen=True)
class Request:
    """None leaves a choice to the campaign."""

    captions: Data | None
    videos: StrPath | None
    gold: Data | None
    copies: int | None
    start_from: Data | None
    queue: StrPath | None
    batch_size: int | None
    split: str | None
    vocabulary: StrPath | None
    seed: int | None
    name: str | None
    reading: Reading
    one_box: bool = False

    def __post_init__(self) -> None:
        check_range(1, batch_size=self.batch_size)
        check_range(1, 100, copies=self.copies)
        check_range(0, seed=self.seed)
        if self.queue and self.gold is not None:
            raise InputError(
                "verifiers get no gold clips",
                remedy="Leave out " + option("gold") + " or " + option("queue") + ".",
            )

        if self.one_box and (self.queue or self.start_from is not None):
            raise InputError(
                option("one_box", True)
                + " starts from nothing, so it takes no "
                + option("start_from")
                + " or "
                + option("queue")
            )

    def changes(self, folder: Path) -> dict[str, Any]:
        """What a campaign remembers of it. How a review is dealt holds for that round alone."""
        given = {"name": " ".join((self.name or "").split()) or None}
        given["videos"] = layout.relative_to(folder, Path(self.videos)) if self.videos else None
        dealing = {"copies": self.copies, "batch_size": self.batch_size, "seed": self.seed}
        every = given | ({} if self.queue else dealing)
        return {key: value for key, value in every.items() if value is not None}


def first_round(out: Path, tool: str, request: Request) -> Result:
    """Run again, it renews that round. A queue for a folder that is no campaign is only bundled."""
    assert request.captions is not None
    folder = Folder(out) if layout.is_campaign(out) else None
    record = (folder.record if folder else Record.model_validate({"tool": tool})).model_copy(
        update=request.changes(out) | {"tool": tool}
    )
    whole = opened(request.captions)
    stored = folder.vocabulary if folder and (out / layout.RECORD).is_file() else None
    order = _order(out, record, request, whole, only_split(whole, request.split), stored)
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
        layout.remember(out, order.captions, order.vocabulary, made.gold)
        rounds = list(dict.fromkeys([FIRST_ROUND, *record.rounds]))
        record.model_copy(update={"rounds": rounds}).write(out / layout.RECORD)
    return _result(order, made, None if request.queue else order.captions)


def next_round(campaign: CampaignInputs, request: Request) -> Result:
    folder = campaign.folder
    assert folder
    changes = request.changes(folder.path)
    folder.record = folder.record.model_copy(update=changes)
    given = (
        None if request.captions is None else only_split(opened(request.captions), request.split)
    )
    new, notes = _unseen(given, folder)
    captions = folder.captions if new is None else combine([folder.captions, new])
    with_videos = replace(request, videos=request.videos or folder.videos)
    order = _order(folder.path, folder.record, with_videos, captions, captions, folder.vocabulary)
    status = Merge(campaign).status
    later = None
    if request.queue:
        name = _review_name(folder, status.waiting)
        earlier = (each for each in folder.rounds if each.is_review and each.name != name)
        given_out = frozenset(key_of(row) for each in earlier for row in each.rows)
        urgent = {(task.video, task.segment) for task in status.to_verify}
        order = replace(
            order, round=name, under_review=given_out - urgent if urgent else frozenset()
        )
    elif status.untracked and order.start is None:
        raise InputError(
            f"the first boxes of {counted(len(status.untracked), 'segment')} have not been "
            "tracked, so workers would not be given them",
            file=folder.path,
            remedy=f"Run `{folder.command('track')}` first.",
        )
    else:
        gold = _with_known(order.gold, folder.known_gold)
        sent = {*status.segments, *(gold.segment_keys if gold else ())}
        named = (captions.segment_keys[row] for row in tasks.with_words(captions, order.vocabulary))
        wanted = status.wanted | {key: order.copies for key in named if key not in sent}
        contested = {(t.video, t.segment) for t in status.to_verify if t.doubt == queue.CONTESTED}
        later = LaterRound(
            folder, order.vocabulary, wanted, contested, order.batch_size, order.seed
        )
        number = sum(not each.is_review for each in folder.rounds) + 1
        order = replace(order, round=f"round{number}", dealer=later.deal, gold=gold)
        order = replace(
            order,
            earlier_gold=frozenset(folder.gold_keys),
            start=order.start or folder.tracked or folder.start,
        )
        notes += words_added_since(folder, order.vocabulary)
    if later and not later.wanted:
        words, command = status.next_step
        lines = [
            "No round was made, since no segment needs to go out.",
            f"Next: {words}: `{command}`" if command else f"{words}.",
        ]
        counts = dict.fromkeys(("segments", "tasks", "batches", "gold", "reused"), 0)
        faults = {kind: list[str]() for kind in ("missing", "short", "broken")}
        made = bundle.Made([], {**counts, **faults, "copies": order.copies}, lines, order.gold)
    else:
        made = bundle.make(order)
    if made.facts.get("missing") and order.videos is None:
        notes.append(
            Message(
                "videos moved",
                "The campaign's videos are not where they were. Give their folder as "
                + option("videos")
                + ".",
            )
        )
    layout.remember(folder.path, captions, order.vocabulary, None if request.queue else made.gold)
    rounds = list(dict.fromkeys([*folder.record.rounds, *[order.round] * bool(made.rows)]))
    folder.update(**changes, rounds=rounds)
    if later:
        lines = [made.lines[0], *later.lines(made.rows, status.sound_workers), *made.lines[1:]]
        reused = [{"video": video, "segment": number} for video, number in later.reused]
        made = replace(made, facts=made.facts | {"gold_reused": reused}, lines=lines)
    result = _result(order, made, None if request.queue else given or captions)
    result.ok = bool(made.rows) or bool(later and not later.wanted)
    return result.noting([*notes, *campaign.work.messages])


def first_boxes_of(folder: Folder) -> Dataset:
    """The latest answer to each segment of the round that asked for one box for each object."""
    paths, _ = inbox.exports_of(folder)
    found = inbox.sorted_out(folder, with_workers(paths) if paths else None).first_boxes
    if not len(found.boxes):
        remedy = f"`{folder.command('status')}` says what to do next."
        raise InputError("no first boxes have come back", file=folder.path, remedy=remedy)
    answers = found.answers
    latest = {answers.segment[row]: row for row in Clock(answers).in_order(np.arange(len(answers)))}
    found = found.select(answers=np.isin(np.arange(len(answers)), list(latest.values())))
    return found.but(answers=Answers.of(segment=found.answers.segment))


def _order(
    out: Path,
    record: Record,
    request: Request,
    whole: Dataset,
    captions: Dataset,
    own: Vocabulary | None,
) -> bundle.Order:
    """`own` is the campaign's vocabulary, which counts unless another is named."""
    start_from = request.start_from
    if request.queue and start_from is None:
        start_from = review_queue.release_beside(Path(request.queue))
    classes = own if own and not request.vocabulary else vocabulary_of(whole, request.vocabulary)
    start = None
    if start_from is not None:
        reading = request.reading.with_videos(request.videos)
        start, _ = predictions_for(captions, start_from, classes, reading)
        if request.queue and not (own or request.vocabulary):
            classes = Benchmark.of(start).vocabulary or classes
    return bundle.Order(
        captions=captions,
        videos=Path(request.videos) if request.videos else None,
        folder=out,
        tool=record.tool,
        vocabulary=classes,
        gold=None if request.gold is None else opened(request.gold, Import(captions=whole)),
        start=start,
        reading=request.reading,
        queue=Path(request.queue) if request.queue else None,
        copies=(request.copies or 1) if request.queue else record.copies,
        batch_size=record.batch_size,
        seed=record.seed,
    )


def _result(order: bundle.Order, made: bundle.Made, captions: Dataset | None) -> Result:
    nouns = unknown_nouns(captions.segments.sentence, order.vocabulary) if captions else []
    lines = list(made.lines)
    if nouns and (order.folder / layout.RECORD).is_file():
        lines.append(
            f"The vocabulary lacks these nouns, so nobody is asked to box them: "
            f"{listed(nouns, _MOST_NOUNS)}. To add any, edit {order.folder / layout.VOCABULARY}."
        )
    facts = made.facts | {"unknown_nouns": nouns}
    settings = order.reading.settings if order.start is None else {}
    unused = without_effect("without " + option("start_from"), **settings)
    return Result(facts, lines, bool(made.rows), table=made.rows).noting(unused)


def _unseen(given: Dataset | None, folder: Folder) -> tuple[Dataset | None, list[Message]]:
    """The captions that the campaign does not have. It keeps its own version of the rest."""
    if given is None:
        return None, []
    tasks.require_sentences(given)
    own, twin = folder.captions.segments, given.segments_in(folder.captions)
    rows, theirs = np.flatnonzero(twin >= 0), given.segments
    differs = theirs.sentence[rows] != own.sentence[twin[rows]]
    for name in ("start_s", "end_s"):
        differs |= np.abs(theirs.columns[name][rows] - own.columns[name][twin[rows]]) > 1e-6
    notes = list(given.messages)
    if differs.any():
        notes.append(
            Message(
                "other captions",
                f"The campaign already has {counted(differs.sum(), 'segment')} with another "
                f"sentence or other times, such as {given.segment_place(rows[differs][0])}, and "
                "keeps its own. Give a new segment a number that its video has not used.",
            )
        )
    new = given.select(segments=twin < 0, answers=np.zeros(len(given.answers), bool))
    return new.but(origin=new.origin.but(warnings=())) if len(new.segments) else None, notes


def _with_known(given: Dataset | None, known: Dataset | None) -> Dataset | None:
    if given is None or known is None:
        return given or known
    return combine([given, known.select(segments=known.segments_in(given) < 0)])


def _review_name(folder: Folder, waiting: list[Round]) -> str:
    """A review that nobody has begun is made again in place, unless the server has it already."""
    reviews = [each for each in folder.rounds if each.is_review]
    if reviews and reviews[-1] in waiting:
        if set(projects_of(folder).sent).isdisjoint(places(folder, reviews[-1]).values()):
            return reviews[-1].name
        raise InputError(
            f"no verifier has answered {listed(reviews[-1].batches)} yet",
            file=folder.path,
            remedy=f"Let them, and run `{folder.command('sync')}`.",
        )
    return review_queue.FOLDER + (str(len(reviews) + 1) if reviews else "")
