"""The work of `Campaign.merge`, which a campaign's release also rests on."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from difflib import get_close_matches
from pathlib import Path

import numpy as np

from ycbb.campaign import folder as layout
from ycbb.campaign.bundles.review_queue import name_beside, queue_file
from ycbb.campaign.judging import files_to_keep, too_few
from ycbb.campaign.state import State
from ycbb.campaign.status import Status
from ycbb.core.dataset import Dataset
from ycbb.core.errors import InputError, counted, quoted
from ycbb.core.messages import Message, join_words, option
from ycbb.core.names import Place, as_places, places_in_words
from ycbb.core.storage.files import write_files
from ycbb.core.storage.guard import (
    editable_file,
)
from ycbb.core.storage.suffixes import suffix_of
from ycbb.core.tables import GOLD, PREDICTION, UNTOUCHED
from ycbb.core.warnings import on_result
from ycbb.formats.inputs import StrPath, json_path
from ycbb.formats.yc2bb.writer import encode
from ycbb.quality.evidence import ACCEPT, Outcome
from ycbb.quality.merging import queue
from ycbb.quality.merging.consensus import Consensus
from ycbb.quality.merging.known_boxes import settled_answers
from ycbb.quality.merging.queue import Task
from ycbb.quality.process import Process
from ycbb.quality.roster import with_private_ids_marked, worker_names
from ycbb.report.results import WithBoxes, WithCounts, not_in_json, result
from ycbb.report.tables import Block

_LEFT_OUT = {
    "unqualified": "poor at a gold clip",
    "superseded": "that a later answer replaced",
}


@dataclass(frozen=True)
class Outputs:
    dataset: Path | None
    public: Path | None
    queue: Path | None

    @classmethod
    def of(
        cls, folder: Path | None, out: StrPath | None, public: StrPath | None, queue: StrPath | None
    ) -> "Outputs":
        """Check the names that are given, and take the usual ones for the rest."""
        dataset = folder / layout.DATASET if folder else None
        if out:
            dataset = json_path(out)
        if queue:
            suffix_of(queue, (".csv", ".txt"), "a review queue")
        elif dataset:
            queue = dataset.with_name(name_beside(dataset.name))
        return cls(dataset, json_path(public) if public else None, Path(queue) if queue else None)


@result
class Merged(WithBoxes, WithCounts):
    answers_used: int
    left_out: dict[str, int]
    """The other answers, by reason."""
    segments_left_out: dict[str, int]
    miss_rate: float
    invention_rate: float
    """These two are estimates of how often workers overlook an object, and invent one."""
    segments_verified: int
    segments_changed: int
    segments_from_gold: int
    segments_doubtful: int
    doubtful: list[Place]
    segments_short: int
    short: list[Place]
    """The segments that have answers that count, but fewer than were asked for."""
    untouched_boxes: int
    queue: list[Task]
    copies: int = not_in_json()
    has_rivals: bool = not_in_json()
    """Whether any segment had several answers, without which there are no estimates."""
    outputs: Outputs = not_in_json()
    kept: list[Path] = not_in_json()

    def _blocks(self) -> Iterator[Block]:
        left_out = ", ".join(
            f"{count:,} {_LEFT_OUT.get(reason, reason)}"
            for reason, count in self.left_out.items()
            if count and reason not in (GOLD, PREDICTION)
        )
        merged = f"Merged {counted(self.answers_used, 'answer')}"
        yield f"{merged}, leaving out {left_out}." if left_out else f"{merged}."
        if self.untouched_boxes:
            count = self.untouched_boxes
            yield f"Starting boxes that nobody touched, and are marked so: {count:,}."
        if self.has_rivals:
            yield (
                f"ycbb estimates that workers overlook {self.miss_rate:.0%} of objects, and that "
                f"{self.invention_rate:.0%} of what they box is not there."
            )
        yield from self._about_segments()
        yield from self._about_files()

    def _about_segments(self) -> Iterator[Block]:
        if self.segments_from_gold:
            yield f"Took the gold's own boxes for {counted(self.segments_from_gold, 'segment')}."
        if self.segments_verified:
            segments = counted(self.segments_verified, "segment")
            yield f"Verifiers worked on {segments}, and changed {self.segments_changed:,}."
        yield f"Doubtful segments, which a release leaves out: {self.segments_doubtful:,}."
        if self.short:
            places = places_in_words([(each["video"], each["segment"]) for each in self.short])
            yield (
                f"Segments with fewer than {self.copies} answers that count: "
                f"{self.segments_short:,} ({places})."
            )

    def _about_files(self) -> Iterator[Block]:
        sizes = (self.segments, "segment"), (self.tracks, "track"), (self.boxes, "box")
        size = ", ".join(counted(count, noun) for count, noun in sizes)
        out = self.outputs.dataset
        yield f"Wrote {out}: {size}." if out else f"The reference has {size}."
        if self.outputs.queue:
            yield f"Wrote the review queue to {self.outputs.queue}."
        if self.outputs.public:
            yield f"Wrote the public copy to {self.outputs.public}."
        yield from (f"The campaign keeps what you gave it in {path}." for path in self.kept)


def merged_dataset(state: State, merged: Consensus) -> Dataset:
    """The consensus, with what it must state of itself. Refuses if there is nothing to publish."""
    file = state.work.origin.file
    remedy = join_words(" ", (each.words for each in merged.warnings[:3]))
    if not len(merged.dataset.tracks) and not merged.answers_used:
        counts = ", ".join(f"{n:,} {name}" for name, n in merged.left_out.items() if n)
        cause = f"no answer is left to merge ({counts or 'it has none'})"
        raise InputError(cause, file=file, remedy=remedy)
    if not len(merged.dataset.tracks):
        raise InputError("the answers agree on no object", file=file, remedy=remedy)
    dataset = state.benchmark.stated_in(with_private_ids_marked(merged.dataset, state.work))
    process = _process(state, merged)
    return process.stated_in(dataset) if process else dataset


def _process(state: State, merged: Consensus) -> Process | None:
    """A dataset that is merged again, to be corrected, keeps what its first merge stated."""
    work = state.work
    gate = state.gate
    is_drawn = work.answers.is_work & ~settled_answers(work, state.checks is not None)
    if not is_drawn.any():
        return Process.of(work)
    # To match one's own gold is no test.
    authors = set(state.gold.answers.worker) if state.folder and state.gold else set()
    passed = gate.workers_who(Outcome.PASSED) - authors
    failed = gate.workers_who(Outcome.FAILED) - passed - authors
    overruled = [
        row for row in np.flatnonzero(gate.is_vouched_for) if gate.grounds[row].verdict != ACCEPT
    ]
    return Process(
        workers=len(set(gate.names[is_drawn])),
        pass_rule=state.rule_in_words if passed or failed else None,
        passed=len(passed),
        failed=len(failed),
        accepted_by_person=len(overruled),
        agreement=None if merged.agreement is None else round(merged.agreement, 3),
        segments_without_boxes=sum(merged.segments_left_out.values()),
    )


def unfinished(state: State, merged: Consensus) -> Iterator[Message]:
    """What a campaign's folder knows to be missing, and its answers alone cannot tell."""
    if not state.folder:
        return
    status = Status(state, state.folder, merged)
    seen = merged.sound_answers.keys() | merged.settled
    if absent := [key for key in status.segments if key not in seen]:
        yield on_result(
            "unanswered",
            f"No answer has come for {counted(len(absent), 'segment')} of the campaign, "
            "such as video {}, segment {}, so the dataset lacks them.".format(*absent[0]),
        )
    if status.awaited_gold:
        text = (
            f"The gold of {counted(len(status.awaited_gold), 'clip')} has not been annotated, so "
            f"the workers of those batches are untested. {state.way_to_accept(merged.doubtful)}"
        )
        yield on_result("no gold yet", text.strip())


def merge(
    state: State, outputs: Outputs, verifiers: Sequence[str], *, top: int, worker_ids: bool
) -> Merged:
    state.require_answers()
    _refuse_forgetting_the_gold(state, outputs.dataset)
    merged = state.merged(worker_ids=worker_ids)
    dataset = merged_dataset(state, merged)
    chosen = state.review.verifiers(top) if top else []
    drew = queue.answered_by(state.work)
    verified = queue.answered_by(state.checks) if state.checks else set()
    tasks = queue.shared_out(merged.queue, [*verifiers, *chosen], drew, verified)
    warnings = [
        *merged.warnings,
        *unfinished(state, merged),
        *too_few(chosen, top),
        *_doubts_about(verifiers, state),
    ]
    if (verifiers or chosen) and (nobody := sum(task.verifier is None for task in tasks)):
        text = f"No verifier is free for {counted(nobody, 'segment')}: each of them answered it."
        warnings.append(Message("no free verifier", text))

    files = files_to_keep(state, with_decisions=bool(state.decision_files.given))
    kept = [path for path, _ in files if not path.name.startswith(".")]
    if outputs.dataset:
        files += editable_file(outputs.dataset, encode(dataset), noun="dataset")
    if outputs.public:
        public = state.benchmark.stated_in(dataset.in_official_layout())
        files.append((outputs.public, encode(public)))
    if outputs.queue:
        content = queue_file(list(map(vars, tasks)), queue.QUEUE_COLUMNS, outputs.queue)
        files.append((outputs.queue, content))
    write_files(files)

    return Merged(
        **dataset.counts(),
        answers_used=merged.answers_used,
        left_out=merged.left_out,
        segments_left_out=merged.segments_left_out,
        miss_rate=merged.miss_rate,
        invention_rate=merged.invention_rate,
        segments_verified=merged.segments_verified,
        segments_changed=merged.segments_changed,
        segments_from_gold=merged.segments_from_gold,
        segments_doubtful=len(merged.doubtful),
        doubtful=as_places(merged.doubtful),
        segments_short=len(merged.short),
        short=as_places(merged.short),
        untouched_boxes=int(dataset.boxes.marked(UNTOUCHED).sum()),
        queue=tasks,
        dataset=dataset,
        copies=state.copies,
        has_rivals=merged.selection.matching.dataset.is_campaign,
        outputs=outputs,
        kept=kept,
        messages=warnings,
    )


def _refuse_forgetting_the_gold(state: State, out: Path | None) -> None:
    """Stop where unchecked boxes would replace those of a merge that had the gold."""
    if state.gate.has_gold or state.folder or not (out and out.is_file()):
        return
    if Process.of(state.work) or not Process.states_a_check(out.read_bytes()):
        return
    raise InputError(
        "these boxes were merged with the gold, and without it the work of those who failed "
        "would count",
        file=out,
        remedy="Give " + option("gold") + " again, or name another output.",
    )


def _doubts_about(verifiers: Sequence[str], state: State) -> Iterator[Message]:
    known = {name for part in state.parts for name in worker_names(part)}
    for name in dict.fromkeys(verifiers):
        if name not in known and (guess := get_close_matches(name, known, 1)):
            yield Message(
                "unknown verifier",
                f"No answer names the verifier {quoted(name)}, so they may be given their own "
                f"work to check. Did you mean {quoted(guess[0])}?",
            )
        elif name in state.gate.barred:
            yield Message(
                "barred verifier",
                f"The verifier {quoted(name)} failed the gold or was rejected, so what they "
                "verify will not be applied.",
            )
