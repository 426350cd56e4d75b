"""Check a campaign's workers against its gold clips, and the gold against its workers."""

from collections import defaultdict
from collections.abc import Collection, Iterator
from functools import cached_property
from typing import Any

import numpy as np

from ycbb.core.arrays import Bools, Floats, Ints
from ycbb.core.combine import renamed_like
from ycbb.core.dataset import Dataset
from ycbb.core.errors import InputError, counted, listed
from ycbb.core.geometry import has_area
from ycbb.core.messages import Message, option
from ycbb.core.progress import steps
from ycbb.core.scaling import boxes_scaled, scales_to, sizes_in
from ycbb.core.tables import GOLD, REJECTED
from ycbb.core.vocabulary import Vocabulary
from ycbb.core.warnings import on_result
from ycbb.quality.attempts import Attempt, Compared, GoldCheck
from ycbb.quality.roster import worker_names
from ycbb.quality.times import Clock
from ycbb.quality.track_comparison import NOBODY, Comparison, Grid, Rule

# A gold box is contested when at least this many workers, and this share of them, disagree with it.
_LEAST_DISSENTERS = 3
_LEAST_DISSENT = 0.8
_MOST_CONTESTED_SHARE = 0.75


def check_against_gold(
    work: Dataset,
    gold: Dataset,
    rule: Rule,
    vocabulary: Vocabulary,
    *,
    skip_contested: bool = False,
    must_be_met: bool = True,
) -> GoldCheck:
    """Loose files that share no segment are a mistake. A young campaign's are not."""
    checker = _Checker(work, gold, rule, vocabulary)
    if must_be_met and not checker.still:
        raise InputError(
            f"nothing here answers a segment of {gold.origin.file}, which has "
            f"{listed(map(checker.gold.segment_place, range(len(checker.gold.segments))), 2)}",
            file=work.origin.file,
            remedy="Check that the video ids agree.",
        )
    comparisons = checker.compare_all()
    doubtful, excused = checker.contested(comparisons)
    warnings = list(checker.warnings)
    practice = [answer for answer, is_still in checker.still.items() if not is_still]
    if contested := [*doubtful.values(), *excused.values()]:
        outcome = "were not judged. " + option("skip_contested", False) + " judges them"
        if not skip_contested:
            outcome = "count as misses. " + option("skip_contested", True) + " leaves them out"
        places = counted(len(contested), "place")
        note = f"The gold is contested in {places}, which " + outcome + "."
        warnings.append(on_result("contested", note))
        if skip_contested:
            warnings += checker.set_aside_unsound_clips(doubtful)
            comparisons = checker.compare_all(frozenset(doubtful), frozenset(excused))
    warnings += contested
    attempts: list[Attempt] = []
    answer_attempt = np.full(len(work.answers), -1)
    compared = Compared(checker.work, checker.gold, checker.gold_answer, comparisons)
    for answers in checker.pools():
        answer_attempt[answers] = len(attempts)
        attempts.append(checker.attempt(answers, compared))
    if small := sum(attempt.inconclusive for attempt in attempts):
        warnings.append(
            Message(
                "inconclusive",
                f"Inconclusive: {counted(small, 'attempt')}, where the gold has no more boxes "
                f"than the allowed misses (counted by {rule.unit}), so a careless answer could "
                "pass. Such a pass qualifies nobody.",
            )
        )
    if not all(each.is_exact for each in comparisons.values()):
        warnings.append(
            Message(
                "too many tracks",
                "Some attempts have too many tracks to try every pairing; their count of frames "
                "is an upper bound.",
            )
        )
    is_practice = np.isin(np.arange(len(work.answers)), practice)
    return GoldCheck(
        attempts,
        answer_attempt,
        is_practice,
        checker.sizes,
        [*warnings, *_too_strict(attempts)],
        checker.gold,
        rule,
        checker.track_iou(comparisons),
        list(map(str, contested)),
        checker.contested_segments(doubtful, excused)
        if skip_contested
        else checker.contested_segments(checker.without_area, ()),
        compared,
    )


def gold_answers(given: Dataset) -> Dataset:
    """The answers that are marked as gold, or else all that a person drew."""
    is_gold = given.answers.status == GOLD
    return given.select(answers=is_gold if is_gold.any() else given.answers.is_work)


def _too_strict(attempts: list[Attempt]) -> Iterator[Message]:
    clips = [attempt for attempt in attempts if not attempt.pooled]
    workers = {attempt.worker for attempt in clips}
    failed = workers - {attempt.worker for attempt in clips if attempt.passed}
    if len(failed) >= _LEAST_DISSENTERS and 2 * len(failed) > len(workers):
        yield Message(
            "strict rule",
            f"The pass rule fails most of the crowd: {len(failed):,} of {len(workers):,} workers. "
            "The gold may be too hard for it; see "
            + option("allowed_misses")
            + " and "
            + option("miss_unit")
            + ".",
        )


class _Checker:
    def __init__(self, work: Dataset, gold: Dataset, rule: Rule, vocabulary: Vocabulary) -> None:
        gold = gold_answers(gold)
        gold.require_one_answer("the gold")
        if not len(gold.boxes):
            raise InputError(
                "the gold has no boxes", file=gold.origin.file, remedy="Check the file."
            )
        if len(work.segments) == len(gold.segments) == 1:
            work = renamed_like(work, gold)
        self.warnings = list(dict.fromkeys([*work.origin.warnings, *gold.origin.warnings]))
        self.gold = gold
        self.rule = rule
        self.names = worker_names(work)
        self.gold_class, self.class_names = vocabulary.encode(gold.tracks.label)
        self.work_class, self.class_names = vocabulary.encode(work.tracks.label, self.class_names)
        answer_of = np.full(len(gold.segments) + 1, -1)
        answer_of[gold.answers.segment] = np.arange(len(gold.answers))
        gold_segment = work.segments_in(gold)
        self.work = self._in_gold_pixels(work, gold_segment)
        self.gold_answer = answer_of[gold_segment[work.answers.segment]]
        self.gold_answer[~work.answers.is_work] = -1
        self.still: dict[int, bool] = {}
        for answer in np.flatnonzero(self.gold_answer >= 0).tolist():
            if (still := self._is_still(answer)) is not None:
                self.still[answer] = still

    def _in_gold_pixels(self, work: Dataset, gold_segment: Ints) -> Dataset:
        gold_size = sizes_in(work, self.gold)
        size = np.where(np.isnan(gold_size), work.segment_size, gold_size)
        self.sizes = {
            work.segment_keys[s]: tuple(size[s].tolist()) for s in np.flatnonzero(gold_segment >= 0)
        }
        factor = scales_to(work, self.gold)
        if not len(other := np.flatnonzero((factor != 1).any(axis=1))):
            return work
        self.warnings.append(
            Message(
                "work scaled",
                "The work was scaled to the gold's frame size, which differs for "
                f"{work.segment_place(other[0])}.",
            )
        )
        return work.replace(boxes=work.boxes.replace(xyxy=boxes_scaled(work, factor)))

    def _is_still(self, answer: int) -> bool | None:
        """Whether an answer is to one image; None where the gold does not have its frames."""
        work = self.work
        gold = self.gold
        twin = self.gold_answer[answer]
        start = work.answers.start_frame[answer]
        stop = work.answers.stop_frame[answer]
        length = gold.segments.frames[gold.answers.segment[twin]]
        if stop - start == 1:
            listed_by_gold = gold.tracks.length[slice(*gold.answer_tracks[twin : twin + 2])]
            has_it = (
                start in _frames(gold, twin)
                or start < listed_by_gold.max(initial=0)
                or start + 1 == length
            )
            return True if has_it and gold.answers.shows(twin, np.array(start)) else None
        shown = np.arange(start, max(stop, length), work.answers.frame_step[answer])
        if (
            not (work.answers.shows(answer, shown) & gold.answers.shows(twin, shown)).any()
            and length
        ):
            return None
        return bool(length <= 1 and work.segments.frames[work.answers.segment[answer]] <= 1)

    def compare_all(
        self,
        doubtful: frozenset[int] = frozenset(),
        excused: frozenset[tuple[int, int, int]] = frozenset(),
    ) -> dict[int, Comparison]:
        comparisons = {}
        for answer in steps(self.still, "Checking attempts"):
            twin = self.gold_answer[answer]
            frames = np.union1d(_frames(self.gold, twin), _frames(self.work, answer))
            frames = frames[
                self.work.answers.shows(answer, frames) & self.gold.answers.shows(twin, frames)
            ]
            grids = (
                Grid.of(self.gold, twin, self.gold_class, frames),
                Grid.of(self.work, answer, self.work_class, frames),
            )
            here = [(class_, frame) for owner, class_, frame in excused if owner == twin]
            comparisons[answer] = Comparison(*grids, frames, self.rule, doubtful, here)
        return comparisons

    def contested(
        self, comparisons: dict[int, Comparison]
    ) -> tuple[dict[int, Message], dict[tuple[int, int, int], Message]]:
        """Gold boxes in doubt, and each (gold answer, class, frame) that may lack one, and why."""
        gold = self.gold
        saw: dict[int, set[str]] = defaultdict(set)
        hit: dict[int, set[str]] = defaultdict(set)
        added: dict[tuple[int, int, int], list[int]] = defaultdict(list)
        is_peer = self.work.answers.status != REJECTED
        for answer, each in comparisons.items():
            for pair in each.pairs if is_peer[answer] else ():
                expected = each.gold.in_view[pair.gold]
                rows = each.gold.row[pair.gold]
                for votes, marked in ((saw, expected), (hit, expected & ~pair.missed)):
                    for row in rows[marked].tolist():
                        votes[row].add(self.names[answer])
                for frame in each.frames[pair.missed & ~expected].tolist():
                    added[self.gold_answer[answer], pair.class_, frame].append(answer)

        def in_doubt(row: int, kind: str, fault: str) -> Message:
            place = gold.box_place(row)
            text = f"The gold box at {place} {fault}."
            return Message(kind, text, examples=(place,), noun="gold box")

        doubtful = {
            row: in_doubt(
                row, "missed", f"is missed by {len(workers - hit[row])} of {len(workers)} workers"
            )
            for row, workers in sorted(saw.items())
            if _is_contested(len(workers - hit[row]), len(workers))
        }
        for row in self.without_area:
            doubtful[row] = in_doubt(row, "no area", "has no area")
        excused: dict[tuple[int, int, int], Message] = {}
        for (twin, class_, frame), answers in added.items():
            if len(adders := {self.names[answer] for answer in answers}) >= _LEAST_DISSENTERS:
                peers = np.flatnonzero((self.gold_answer == twin) & is_peer)
                shown = {
                    self.names[a] for a in peers[self.work.answers.shows(peers, np.array(frame))]
                }
                if _is_contested(len(adders), len(shown)):
                    place = f"{gold.segment_place(gold.answers.segment[twin])}, frame {frame}"
                    text = (
                        f"The gold may lack a box for {self.class_names[class_]} at {place}: "
                        f"{len(adders)} of {len(shown)} workers add one."
                    )
                    excused[twin, class_, frame] = Message(
                        "lacking", text, examples=(place,), noun="frame"
                    )
        return doubtful, excused

    @cached_property
    def without_area(self) -> list[int]:
        rows: list[int] = np.flatnonzero(
            self.gold.in_view & ~has_area(self.gold.boxes.xyxy)
        ).tolist()
        return rows

    def contested_segments(
        self, doubtful: Collection[int], excused: Collection[tuple[int, int, int]]
    ) -> Bools:
        gold = self.gold
        lacking = gold.answers.segment[[answer for answer, _, _ in excused]]
        return np.isin(np.arange(len(gold.segments)), [*gold.box_segment[list(doubtful)], *lacking])

    def set_aside_unsound_clips(self, doubtful: Collection[int]) -> list[Message]:
        """What is left of a clip that is mostly contested would let anyone pass."""
        gold = self.gold
        count = len(self.gold.answers)
        owner = gold.tracks.answer[gold.boxes.track]
        contested = np.bincount(owner[list(doubtful)], minlength=count)
        unsound = contested > _MOST_CONTESTED_SHARE * np.bincount(owner, gold.in_view, count)
        self.still = {
            a: still for a, still in self.still.items() if not unsound[self.gold_answer[a]]
        }
        if not unsound.any():
            return []
        places = listed(map(gold.segment_place, gold.answers.segment[unsound]))
        return [
            Message(
                "unsound gold clip",
                f"Nobody passes or fails on {places}, where nearly all of the gold is contested. "
                "Check that it has the same frame size, frame rate and labels as the work.",
            )
        ]

    def pools(self) -> list[list[int]]:
        """The answers of each attempt: one for a clip, or all of a worker's images in a batch."""
        answers = self.work.answers
        pools = defaultdict[Any, list[int]](list)
        for answer in Clock(answers).in_order(np.array(list(self.still), int)).tolist():
            pools[
                (self.names[answer], answers.batch[answer]) if self.still[answer] else answer
            ].append(answer)
        return list(pools.values())

    def attempt(self, answers: list[int], compared: Compared) -> Attempt:
        first = answers[0]
        parts = {answer: compared.by_answer[answer] for answer in answers}
        misses = sum(each.misses for each in parts.values())
        pairs = [pair for each in parts.values() for pair in each.pairs]
        gold_boxes = sum(int(pair.judged.sum()) for pair in pairs)
        hits = sum(int(pair.hit.sum()) for pair in pairs)
        wrongly_drawn = sum(
            int((pair.missed & each.work.in_view[pair.work]).sum())
            for each in parts.values()
            for pair in each.pairs
        )
        place = self.work.segment_place(self.work.answers.segment[first])
        return Attempt(
            worker=self.names[first],
            batch=self.work.answers.batch[first],
            clip=counted(len(parts), "gold image") if self.still[first] else place,
            passed=misses <= self.rule.allowed_misses,
            misses=misses,
            inconclusive=sum(each.misses_of_no_answer for each in parts.values())
            <= self.rule.allowed_misses,
            gold_objects=sum(bool(pair.judged.any()) for pair in pairs),
            gold_boxes=gold_boxes,
            hits=hits,
            mean_iou=sum(float(pair.iou[pair.judged].sum()) for pair in pairs) / gold_boxes
            if gold_boxes
            else None,
            feedback=[
                each.as_miss(self.rule.iou)
                for answer in answers
                for each in compared.findings(answer, True)
            ],
            drawn_boxes=hits + wrongly_drawn,
            pooled=self.still[first],
        )

    def track_iou(self, comparisons: dict[int, Comparison]) -> Floats:
        found = np.full(len(self.work.tracks), np.nan)
        for answer, each in comparisons.items():
            for pair in each.pairs:
                judged = each.work.in_view[pair.work] & (pair.missed | each.undisputed[pair.gold])
                if pair.work != NOBODY and judged.any():
                    found[self.work.answer_tracks[answer] + pair.work] = pair.iou[judged].mean()
        return found


def _frames(dataset: Dataset, answer: int) -> Ints:
    first, stop = dataset.track_boxes[dataset.answer_tracks[answer : answer + 2]]
    return dataset.boxes.frame[first:stop]


def _is_contested(dissenters: int, workers: int) -> bool:
    return dissenters >= _LEAST_DISSENTERS and dissenters >= _LEAST_DISSENT * workers
