"""Deal, cut and write a bundle."""

import shlex
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from ycbb.campaign.bundles import instructions, review_queue, starting_boxes
from ycbb.campaign.bundles.batches import (
    Row,
    asked_words,
    deal,
    earlier_rows,
    in_batches,
    key_of,
    only,
    usable_gold,
)
from ycbb.campaign.bundles.clips import Cutter
from ycbb.campaign.bundles.tools import TOOLS, Handout, Tool
from ycbb.campaign.pass_rule import PassRule
from ycbb.campaign.record import FIRST_ROUND
from ycbb.core.arrays import present
from ycbb.core.combine import combine
from ycbb.core.dataset import Dataset, assemble
from ycbb.core.errors import InputError, counted, listed
from ycbb.core.messages import Message, join_words, option
from ycbb.core.names import Key, Place, clip_name, safe_name
from ycbb.core.progress import steps
from ycbb.core.storage.files import keep_out_of_git, write_file, write_files
from ycbb.core.storage.guard import (
    Guard,
)
from ycbb.core.storage.spreadsheet_text import rows_to_csv
from ycbb.core.tables import GOLD, Answers
from ycbb.core.vocabulary import Vocabulary, fold
from ycbb.formats import manifest
from ycbb.formats.building.task_metadata import Card, TaskMetadata
from ycbb.formats.yc2bb.writer import encode
from ycbb.report.results import Result, data_frame, not_in_json, result
from ycbb.report.tables import Block
from ycbb.scoring.reading.options import Reading

if TYPE_CHECKING:
    import pandas as pd

Dealer = Callable[[Dataset, set[Key], Dataset | None], list[Row]]
"""From the clips, those that can be cut and the known gold, to a manifest's rows."""


@dataclass(frozen=True)
class RoundPlan:
    """All that decides one round's bundle. `campaign/options.py` explains the settings."""

    captions: Dataset
    videos: Path | None
    """Without them, only the clips that are cut already can go out."""
    folder: Path
    tool: str
    vocabulary: Vocabulary
    gold: Dataset | None
    start: Dataset | None
    reading: Reading
    queue: Path | None
    copies: int
    batch_size: int
    seed: int
    pass_rule: PassRule
    round: str = FIRST_ROUND
    dealer: Dealer | None = None
    """That of a later round. A row of its may say how many `copies` its batch needs."""
    earlier_gold: frozenset[Key] = frozenset()
    """The clips that the builder has been asked to annotate already."""
    is_one_box: bool = False
    under_review: frozenset[Key] = frozenset()
    """Segments of the queue that a verifier has been given already."""

    @property
    def home(self) -> Path:
        """The folder of all but the clips, which the rounds share."""
        return self.folder / self.round


@result
class NewRound(Result):
    """Its table has a row for each task."""

    segments: int = 0
    tasks: int = 0
    batches: int = 0
    gold: int = 0
    copies: int
    reused: int = 0
    """How many clips had been cut already."""
    missing: list[str] = field(default_factory=list)
    short: list[str] = field(default_factory=list)
    broken: list[str] = field(default_factory=list)
    """These three name the videos that could not be cut."""
    unknown_nouns: list[str] = field(default_factory=list)
    sentences_corrected: int = 0
    gold_reused: list[Place] = field(default_factory=list)
    rows: list[Row] = not_in_json(default_factory=list)
    lines: list[str] = not_in_json()
    usable_gold: Dataset | None = not_in_json()
    is_needless: bool = not_in_json(default=False)

    @property
    def ok(self) -> bool:
        return bool(self.rows) or self.is_needless

    def _blocks(self) -> Sequence[Block]:
        return self.lines

    def to_pandas(self) -> "pd.DataFrame":
        return data_frame(self.rows)


def make(order: RoundPlan) -> NewRound:
    tool = TOOLS[order.tool]
    if order.folder.is_file():
        raise InputError("the output must be a folder", file=order.folder, remedy="Name another.")
    clips = _bare_clips(order)
    gold = order.gold
    warnings = [*order.captions.messages, *(gold.messages if gold else ())]
    if order.gold is not None:
        gold, unfair = usable_gold(order.gold, clips, order.vocabulary)
        warnings += unfair
        unusable = set(order.gold.segment_keys) - set(gold.segment_keys)
        clips = only(clips, set(clips.segment_keys) - unusable)
    cutter = Cutter(clips, order.videos, order.folder)
    as_stills = bool((cutter.source.frame_counts <= 1).all())
    earlier = earlier_rows(order.home / manifest.NAME) if order.round == FIRST_ROUND else []
    try:
        rows = _dealt_and_cut(order, cutter, earlier, gold, as_stills or not tool.plays_video)
    except InputError as error:
        seen = [*warnings, *cutter.coverage.passed_over()]
        remedy = join_words(" ", [error.remedy_words, *(each.words for each in seen)])
        raise InputError(
            error.cause_words, file=error.file, place=error.place, remedy=remedy
        ) from None
    if rows:
        warnings += _write(order, tool, cutter, rows, as_stills)
    coverage = cutter.coverage
    golds = sum(row["gold"] for row in rows)
    made = NewRound(
        segments=len(rows),
        tasks=len(rows) - golds,
        batches=len({row["batch"] for row in rows}),
        gold=golds,
        copies=order.copies,
        reused=cutter.reused,
        missing=coverage.missing,
        short=coverage.short,
        broken=coverage.broken,
        rows=rows,
        lines=[],
        usable_gold=gold,
        messages=[*warnings, *_shortfalls(order, cutter, rows, as_stills), *coverage.warnings],
    )
    account = _account(order, tool, made, bool(earlier)) if rows else ["No clip could be cut."]
    return replace(made, lines=[*coverage.faulty_videos(), *account])


def _shortfalls(
    order: RoundPlan, cutter: Cutter, rows: list[Row], as_stills: bool
) -> Iterator[Message]:
    if cutter.failed:
        text = (
            f"Left out {counted(len(cutter.failed), 'segment')} of videos that are missing, short "
            "or broken. Replace those and run this again to add them."
        )
        yield Message("missing videos", text)
    with_gold = {row["batch"] for row in rows if row["gold"]}
    bare = {row["batch"] for row in rows} - with_gold
    if bare and not (order.queue or order.is_one_box):
        text = f"No gold clip is left for {listed(sorted(bare))}, so it checks nobody."
        yield Message("batch without gold", text)
    if as_stills and with_gold:
        text = (
            "Each batch has one gold image, which is seldom enough to accept or reject a worker. "
            "Review the answers with `ycbb workers`."
        )
        yield Message("one gold image", text)


def _bare_clips(order: RoundPlan) -> Dataset:
    """The segments of the captions and of the gold, without their boxes."""
    for each in (order.captions, order.gold, order.start if order.reading.fps == 1 else None):
        if each is not None and len(other := each.videos.fps[np.abs(each.videos.fps - 1) > 0]):
            cause = f"it has {other[0]:g} frames a second, and a bundle has one"
            remedy = "Convert it with " + option("fps", other[0]) + " first."
            raise InputError(cause, file=each.origin.file, remedy=remedy)
    parts = [order.captions]
    if (gold := order.gold) is not None:
        # Its clips are cut like any other, and the checks scale between sizes.
        own = gold.segments_in(order.captions) < 0
        videos = gold.videos.replace(width=np.nan, height=np.nan)
        parts.append(gold.replace(videos=videos).select(segments=own))
    clips = combine([each.select(answers=np.zeros(len(each.answers), bool)) for each in parts])
    segments = clips.segments
    # Boxes may stop before their segment does, so its times count first.
    frames = np.where(segments.end_s - segments.start_s >= 0.5, 0, segments.frames)
    return clips.replace(segments=segments.replace(frames=frames), origin=order.captions.origin)


def _dealt_and_cut(
    order: RoundPlan, cutter: Cutter, earlier: list[Row], gold: Dataset | None, as_frames: bool
) -> list[Row]:
    """Only cutting shows that a video is broken, so the rest are dealt again until none fails."""
    clips = cutter.clips
    words = order.vocabulary
    queued = (
        review_queue.queued_rows(order.queue, clips, words, order.round) if order.queue else None
    )
    while True:
        available = set(clips.segment_keys) - cutter.failed
        if order.dealer:
            rows = order.dealer(clips, available, gold)
        elif queued is None:
            rows = deal(clips, available, earlier, gold, words, order.batch_size, order.seed)
        else:
            rows = [row for row in queued if key_of(row) not in cutter.failed | order.under_review]
        if not rows and not cutter.failed:
            cause = "no sentence that names a vocabulary word is left to annotate"
            raise InputError(
                cause, file=clips.origin.file, remedy="Check " + option("vocabulary") + "."
            )
        if not (waiting := sorted(set(map(key_of, rows)) - cutter.done.keys())):
            return rows
        for key in steps(waiting, "Cutting clips"):
            cutter.cut(key, as_frames)


def _write(
    order: RoundPlan, tool: Tool, cutter: Cutter, rows: list[Row], as_stills: bool
) -> list[Message]:
    """Write the round's files, and return the warnings about them."""
    clips = _as_cut(cutter, rows)
    words = _words(order, clips, rows)
    start, warnings = _starting_boxes(order, clips, words, rows)

    def card(row: Row, batch: str) -> Card:
        segment = clips.segment_rows[key_of(row)]
        # The builder draws the gold from nothing, or it would lean towards the model.
        given = start.one_answer(segment) if start and batch != GOLD else None
        given = given if given is not None and len(given.boxes) else None
        stamp = TaskMetadata.of(clips, segment, batch=batch, prefilled=given is not None)
        return Card(stamp, row["marked"], words[segment], given)

    dealt = in_batches(rows, None if order.queue else order.seed)
    if undrawn := _undrawn(order, rows):
        dealt[GOLD] = undrawn
    handout = Handout(
        order.home,
        {batch: [card(row, batch) for row in own] for batch, own in dealt.items()},
        {row["batch"]: row.get("copies", order.copies) for row in rows} | {GOLD: 1},
        as_stills,
        _instructions(order, tool, as_stills, is_prefilled=start is not None),
        start or clips,
        lambda card: cutter.files((card.stamp.video, card.stamp.segment), True),
    )
    listing = [
        {"file": clip_name(*key_of(row)) + ".txt", **row}
        | cutter.done[key_of(row)].model_dump(include={"frames", "width", "height"})
        for row in rows
    ]
    texts = {
        "instructions.html": instructions.as_page(handout.told),
        **dict(tool.editable(handout)),
    }
    files = {name: text.encode() for name, text in texts.items()}
    files[manifest.NAME] = rows_to_csv(listing).encode()
    guarded = Guard.of_folder(order.home).with_record(files)
    keep_out_of_git(order.folder, "release/")
    tool.write(handout)
    if start is not None:
        write_file(order.home / starting_boxes.NAME, encode(start))
    write_files(guarded)
    ours = {safe_name(batch) for batch in dealt}
    found = (*order.home.glob("*/tasks.json"), *order.home.glob("*/copy1.zip"))
    if stale := sorted({path.parent.name for path in found} - ours):
        warnings.append(
            Message(
                "earlier batches",
                f"{order.home} also holds batches of an earlier run: {listed(stale)}.",
            )
        )
    return warnings


def _starting_boxes(
    order: RoundPlan, clips: Dataset, words: list[list[str]], rows: list[Row]
) -> tuple[Dataset | None, list[Message]]:
    if order.start is None:
        return None, []
    # A later round inherits its starting boxes, of which none may be for its segments.
    is_wanted = order.start.segments_in(clips)[order.start.box_segment] >= 0
    if order.round != FIRST_ROUND and not is_wanted.any():
        return None, []
    given = starting_boxes.as_read(order.start, clips, order.vocabulary, order.reading)
    start, warnings = starting_boxes.fitted(given, clips, words, order.vocabulary)
    golds = {key_of(row) for row in rows if row["gold"]}
    is_gold = [key in golds for key in clips.segment_keys]
    return start, warnings + starting_boxes.telling_gold(start, is_gold)


def _instructions(
    order: RoundPlan, tool: Tool, as_stills: bool, *, is_prefilled: bool
) -> dict[str, Sequence[str]]:
    if order.is_one_box:
        return instructions.FOR_ONE_BOX
    pass_mark = None if order.queue else order.pass_rule.in_words(on_images=as_stills)
    return instructions.sections(tool.steps(as_stills), pass_mark, is_prefilled)


def _as_cut(cutter: Cutter, rows: list[Row]) -> Dataset:
    """Describe each clip as it was cut, with an empty answer and no subset to betray the gold."""
    clips = only(cutter.clips, set(map(key_of, rows)))
    cuts = [cutter.done[key] for key in clips.segment_keys]
    size = clips.videos.size
    size[clips.segments.video] = [(cut.width, cut.height) for cut in cuts]
    return assemble(
        clips.videos.replace(width=size[:, 0], height=size[:, 1], recipe=None, subset=None),
        clips.segments.replace(frames=[cut.frames for cut in cuts]),
        Answers.of(segment=np.arange(len(cuts))),
        clips.tracks,
        clips.boxes,
    )


def _words(order: RoundPlan, clips: Dataset, rows: list[Row]) -> list[list[str]]:
    """List one word of each class for each clip. A verifier also gets those that workers used."""
    found: list[dict[str, str]] = [{} for _ in range(len(clips.segments))]
    for row in rows:
        for word in asked_words(row):
            found[clips.segment_rows[key_of(row)]].setdefault(
                order.vocabulary.name_of(word), fold(word)
            )
    if order.queue and (start := order.start) is not None:
        segments = start.segments_in(clips)[start.track_segment]
        labels = start.tracks.label
        for track in np.flatnonzero((segments >= 0) & present(labels)):
            found[segments[track]].setdefault(
                order.vocabulary.name_of(labels[track]), labels[track]
            )
    return [list(own.values()) for own in found]


def _account(order: RoundPlan, tool: Tool, made: NewRound, is_resumed: bool) -> list[str]:
    rows = made.rows
    dealt = f"{counted(made.tasks, 'task')} and {counted(made.gold, 'gold clip')}"
    copies = [row.get("copies", order.copies) for row in rows]
    answers = counted(max(copies), "answer")
    if min(copies) < max(copies):
        answers = f"{min(copies)} to {answers}"
    lines = [
        f"Wrote {order.home} for {tool.title}: {dealt} in {counted(made.batches, 'batch')}, "
        f"for {answers} each."
    ]
    if made.reused and order.round == FIRST_ROUND:
        lines.append(f"{counted(made.reused, 'clip')} had been cut already.")
    if is_resumed:
        lines.append(f"Tasks keep their batches. To make new batches, delete {manifest.NAME}.")
    if _undrawn(order, rows):
        lines.append(f"Annotate the batch named {GOLD} yourself. Workers are checked against it.")
    return [*lines, *(line.format(folder=shlex.quote(str(order.folder))) for line in tool.advice)]


def _undrawn(order: RoundPlan, rows: list[Row]) -> list[Row]:
    known = order.earlier_gold.union(() if order.gold is None else order.gold.segment_keys)
    return list({key_of(r): r for r in rows if r["gold"] and key_of(r) not in known}.values())
