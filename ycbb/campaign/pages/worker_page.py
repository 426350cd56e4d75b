"""The page that is sent to a worker. It names nobody else, and uses none of ycbb's own terms.

Every count of boxes is made from the rectangles that the page draws, so it can be checked there.
"""

import math
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence

from ycbb.campaign.pages import drawings
from ycbb.campaign.pages.pictures import Picture, Place
from ycbb.core.errors import counted
from ycbb.quality import feedback, verdicts
from ycbb.quality.attempts import GoldCheck
from ycbb.quality.evidence import (
    ACCEPT,
    NO_GOLD,
    PASSED,
    REFUSED,
    REJECT,
    REVIEW,
    Bar,
    Outcome,
    Standing,
    best_at_each,
)
from ycbb.quality.feedback import Finding
from ycbb.quality.verdicts import Decision, Review, scores_by_batch
from ycbb.report.pages import Section, page
from ycbb.report.tables import Table

_MOST_PICTURES = 2000
_PAST = {ACCEPT: "accepted", REVIEW: "waiting for review", REJECT: "rejected"}
_SIGNS = {
    verdicts.COPIED: "The boxes are the same as those of another answer.",
    verdicts.NEVER_MOVED: "The boxes stay in one place, where we expected them to move.",
    verdicts.TOO_FAST: "It was done faster than we expected.",
    verdicts.UNTOUCHED: "Wrong boxes that were there at the start were left as they were.",
    verdicts.LOW_AGREEMENT: "The boxes differ much from those that other people drew.",
    verdicts.EMPTY: "The answer is empty.",
}
_MISTAKES = {
    feedback.FORGOTTEN: "You did not box this {}.",
    feedback.LAPSED: "This {} is in view here, and you gave it no box.",
    feedback.INVENTED: "Our answer has no {} where you drew one.",
    feedback.OUT_OF_VIEW: "You boxed the {}, but our answer has it out of view here.",
}
_KEY = {
    "gold matched": "Ours, which you found",
    "gold unmatched": "Ours, which you missed",
    "worker matched": "Yours, right",
    "worker unmatched": "Yours, wrong",
    "gold uncounted": "Not counted",
}


class WorkerPage:
    def __init__(
        self, decisions: Sequence[Decision], check: GoldCheck | None, own: Sequence[int]
    ) -> None:
        """`decisions` are those on one worker's answers, and `own` are that worker's attempts."""
        self._decisions = decisions
        self._check = check
        self.name = decisions[0].worker
        self._has_parts = any(each.segment for each in decisions)
        attempts = check.attempts if check else []
        self._scores = scores_by_batch([attempts[k] for k in own])
        # Gold that a page shows cannot be used again, so a faultless clip is not drawn.
        told = {attempts[k].batch for k in own if attempts[k].feedback or attempts[k].pooled}
        self._tries = {k: check.findings(k) for k in own if check and attempts[k].batch in told}
        self._drawn: dict[int, list[Finding]] = {}
        room = _MOST_PICTURES
        for k, findings in sorted(self._tries.items(), key=lambda each: len(each[1])):
            share = max(room // (len(self._tries) - len(self._drawn)), 1)
            self._drawn[k] = drawings.within(findings, share)
            room -= len({each.place for each in self._drawn[k]})

    @property
    def places(self) -> list[Place]:
        return [each.place for findings in self._drawn.values() for each in findings]

    def html(
        self, review: Review, bar: Bar, told: Mapping[int, str], pictures: Mapping[Place, Picture]
    ) -> str:
        """`told` has a person's own reason for some answers."""
        counts = Counter(each.decision for each in self._decisions)
        summary = ", ".join(f"{counts[k]:,} {words}" for k, words in _PAST.items() if counts[k])
        painter = drawings.Painter(self._check.sizes if self._check else {}, pictures)
        groups = list(self._groups(painter))
        sections = [Section.of(self._verdicts(review, bar, told), wide=True)]
        if self._check and groups:
            sections.append(Section("How your work was checked", self._method(), wide=True))
        if sums := self._sums():
            sections.append(Section("Your score", sums, wide=True))
        return page(
            f"Your work, {self.name}",
            f"You sent {counted(len(self._decisions), 'answer')}: {summary}.",
            sections,
            template="misses.html",
            groups=groups,
            images=painter.images,
            key=_KEY,
        )

    def _task(self, video: str, segment: int) -> str:
        return f"{video}, part {segment}" if self._has_parts else video

    def _sums(self) -> str:
        return " ".join(
            f"{f'In {batch}, you' if len(self._scores) > 1 else 'You'} had {score.hits:,} right. "
            f"We drew {counted(score.gold_boxes, 'box')} that count, and you drew "
            f"{score.drawn_boxes:,}. That makes {score.worked_out}."
            for batch, score in self._scores.items()
            if score.value is not None
        )

    def _method(self) -> str:
        check = self._check
        rows = [each.answer for each in self._decisions]
        assert check
        unused = (check.compared.gold_answer[rows] >= 0) & (check.answer_attempt[rows] < 0)
        aside = (
            f" We left out {counted(unused.sum(), 'test')} of yours altogether, because our own "
            "answer could not be used."
        )
        return (
            "Some of your tasks were tests, for which we had drawn the boxes ourselves. A box of "
            "yours is right if it has the same label as ours, and the part that the two share is "
            f"at least {check.rule.iou * 100:g}% of all that they cover together. Your score "
            "is twice your right boxes, divided by the number of our boxes and yours together. "
            "Where our own answer is in doubt, only a right box is counted, so that it cannot "
            "lower your score. If you tried a test more than once, your best try counts."
        ) + (aside if unused.any() else "")

    def _verdicts(self, review: Review, bar: Bar, told: Mapping[int, str]) -> Table:
        places = defaultdict(list)
        for each in self._decisions:
            if each.decided_by == "person":
                words = told.get(each.answer) if each.decision != ACCEPT else None
                why = f"A person looked at it, and wrote: “{words}”" if words else ""
                why = why or "A person looked at it and decided so."
                if not words and each.decision == each.suggested != REVIEW:
                    why = _why(*review.grounds[each.answer], bar)
            else:
                why = _why(*review.grounds[each.answer], bar)
            places[each.decision, why].append(self._task(each.video, each.segment))
        rows = [
            [_PAST[decision].capitalize(), f"{len(own):,}", why, "; ".join(dict.fromkeys(own))]
            for (decision, why), own in places.items()
        ]
        return Table("What was decided", ["Decision", "Answers", "Why", "Tasks"], rows)

    def _groups(
        self, painter: drawings.Painter
    ) -> Iterator[tuple[Section, list[drawings.Drawing]]]:
        attempts = self._check.attempts if self._check else []
        best = best_at_each([attempts[k] for k in self._tries])
        seen = Counter[object]()
        tries = Counter((attempts[k].batch, attempts[k].clip) for k in self._tries)
        for k, findings in self._tries.items():
            if not findings:
                continue
            attempt = attempts[k]
            first = findings[0]
            seen[test := (attempt.batch, attempt.clip)] += 1
            heading = "The test pictures"
            if not attempt.pooled:
                heading = f"The test clip {self._task(first.video, first.segment)}"
            if tries[test] > 1:
                is_best = any(attempt is each for each in best)
                heading += f", try {seen[test]}" + (" (your best)" if is_best else "")
            note = _counts([box for each in findings for box in drawings.outlines_of(each)])
            if len(self._drawn[k]) < len(findings):
                note += " There are too many pictures to show them all, so these are a sample."
            drawn = [
                painter.draw(segment, self._layers(own, is_clip=not attempt.pooled))
                for segment, own in drawings.by_segment(self._drawn[k]).items()
            ]
            yield Section(heading, note), drawn

    def _layers(self, findings: list[Finding], *, is_clip: bool) -> list[drawings.Layer]:
        layers = drawings.layers_of(findings, _mistake, first=1)
        for layer in layers:
            layer.title = self._task(findings[0].video, findings[0].segment)
            if is_clip or layer.frame:
                layer.title += f", picture {layer.frame + 1}"
            layer.sentences.insert(0, (None, _counts(layer.outlines)))
        return layers


def _why(standing: Standing, signs: Sequence[str], bar: Bar) -> str:
    # Signs never reject, so they are no part of what a rejected worker is told.
    against = [] if standing.verdict == REJECT else [_SIGNS[sign] for sign in signs]
    if against and standing.verdict == ACCEPT:
        return " ".join([*against, "A person will look at it."])
    fixed = {
        PASSED: "You passed the test.",
        REFUSED: "It had been rejected before this check.",
        NO_GOLD: "We found nothing wrong.",
    }
    if standing in fixed:
        return fixed[standing]
    if standing.score is None:
        return " ".join(["None of these tasks was a test that we could use.", *against])
    score = f"Your score on the tests was {standing.score.percent}"
    if standing.verdict != REVIEW:
        return f"{score}, and it must be over {bar.score * 100:g}%."
    has_failed = standing.outcome == Outcome.FAILED
    doubt = "you made too many mistakes to pass" if has_failed else "they were too few to tell"
    return " ".join([f"{score}, but {doubt}. A person will look at your work.", *against])


def _counts(outlines: Sequence[drawings.Outline]) -> str:
    count = Counter((each.side, each.outcome) for each in outlines)
    right, wrong, spared = (count["worker", k] for k in ("matched", "unmatched", "uncounted"))
    missed = count["gold", "unmatched"]
    ours_spared = count["gold", "uncounted"]
    return (
        f"You drew {counted(right + wrong + spared, 'box')}: {right:,} right, {wrong:,} wrong"
        + (f", {spared:,} not counted" if spared else "")
        + f". We drew {right + missed + ours_spared:,}: {right:,} that you found, "
        + f"{missed:,} that you missed"
        + (f", {ours_spared:,} not counted" if ours_spared else "")
        + "."
    )


def _mistake(finding: Finding) -> str | None:
    ours = finding.gold_label or "object"
    theirs = finding.worker_label or "object"
    if not finding.is_miss:
        return None
    if finding.drawn_as or finding.really:
        truth, given = (ours, finding.drawn_as) if finding.drawn_as else (finding.really, theirs)
        return f"The label is swapped: you boxed the {truth}, but called it “{given}”."
    if finding.outcome == feedback.LOOSE:
        shared = math.floor((finding.iou or 0) * 100 + 1e-9)
        yours = "Your box" if theirs == "object" else f"Your {theirs} box"
        if not finding.iou:
            return f"{yours} is somewhere else than ours."
        return f"{yours} and ours share only {shared}% of what they cover."
    return _MISTAKES[finding.outcome].format(theirs if finding.gold_box is None else ours)
