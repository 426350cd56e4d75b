"""Checking a campaign's workers, and merging their answers."""

from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from msgspec.structs import replace

from ycbb.api import inputs
from ycbb.api.inputs import Data, StrPath, opened
from ycbb.api.results import Result
from ycbb.api.worker_names import with_workers
from ycbb.campaign.pages import tables
from ycbb.campaign.review_queue import queue_files
from ycbb.campaign.starting_boxes import of_bundles_around
from ycbb.core.benchmark import Benchmark, vocabulary_of
from ycbb.core.combine import combine, renamed_like, with_captions
from ycbb.core.errors import InputError, counted
from ycbb.core.files import protecting_inputs, write_file, write_files, write_folder
from ycbb.core.suffixes import suffix_of
from ycbb.core.tables import PREDICTION
from ycbb.core.warnings import Notice, without_effect
from ycbb.formats.yc2bb.writer import encode
from ycbb.quality import roster
from ycbb.quality.evidence import REJECT, Bar, standings
from ycbb.quality.gold import GoldCheck, check_against_gold
from ycbb.quality.merging import consensus
from ycbb.quality.track_comparison import Rule
from ycbb.quality.verdicts import Review, review
from ycbb.report.tables import Block

if TYPE_CHECKING:
    from ycbb.campaign.decisions import Decisions
    from ycbb.campaign.pages.pictures import Pictures


class Campaign:
    """Workers' answers, with the gold and what it takes to pass.

    `iou` to `tolerance` are the rule for a gold clip. A score on pooled gold must be over `bar`
    with this `confidence`. `start_from` has the boxes that workers were given to correct.
    """

    def __init__(
        self,
        answers: Data,
        *,
        gold: Data | None = None,
        iou: float = 0.5,
        allowed_misses: int = 1,
        miss_unit: str = "box",
        tolerance: float = 0.0,
        vocabulary: StrPath | None = None,
        bar: float = 0.5,
        confidence: float = 0.9,
        start_from: Data | None = None,
    ) -> None:
        self._rule, self._inputs = Rule(iou, allowed_misses, miss_unit, tolerance), set[Path]()
        self._bar = Bar(bar, confidence)
        with protecting_inputs(self._inputs):
            self._work = with_workers(answers)
            self._classes, own = vocabulary_of(self._work, vocabulary), Benchmark.of(self._work)
            self._benchmark = replace(own, vocabulary=self._classes) if vocabulary else own
            self._gold = None if gold is None else opened(gold)
            starts = [] if start_from is None else [opened(start_from)]
            if start_from is None:
                found, notes = of_bundles_around(inputs.paths_in(answers), self._work)
                starts, self._work = [] if found is None else [found], self._work.noting(*notes)
        for given in starts:
            self._work = self._work.noting(*given.notices)
            if (given.segments_in(self._work) < 0).all():
                cause = "none of these starting boxes is for a segment that was answered"
                raise InputError(
                    cause, file=given.origin.file, remedy="Check that the video ids agree."
                )
        self._work = self._work.noting(*self._unused_rules())
        is_prediction = self._work.answers.status == PREDICTION
        for given in starts:  # An export may carry the very boxes that were given.
            drawn_on = given.segments_in(self._work)[given.box_segment]
            is_prediction &= ~np.isin(self._work.answers.segment, drawn_on)
        if is_prediction.any():
            starts.append(self._work.select(answers=is_prediction))
        self._start = combine(starts) if starts else None

    def _unused_rules(self) -> list[Notice]:
        rule, bar = self._rule, self._bar
        if self._gold is not None:
            return []
        return without_effect(
            "without `gold=`",
            allowed_misses=rule.allowed_misses != Rule.allowed_misses,
            miss_unit=rule.unit != Rule.unit,
            tolerance=rule.tolerance,
            bar=bar.score != Bar.score,
            confidence=bar.confidence != Bar.confidence,
        )

    def _unused_skipping(self, skip_contested: bool) -> list[Notice]:
        is_vain = self._gold is None and not skip_contested
        return without_effect("without `gold=`", skip_contested=is_vain)

    def _check(self, skip_contested: bool) -> GoldCheck | None:
        if self._gold is None:
            return None
        return check_against_gold(
            self._work, self._gold, self._rule, self._classes, skip_contested=skip_contested
        )

    def _review(self, check: GoldCheck | None, decided: dict[int, str]) -> Review:
        return review(self._work, check, self._classes, self._bar, self._start, decided)

    @cached_property
    def _ids(self) -> list[str]:
        return roster.answer_ids(self._work)

    def _decisions(self, path: Path, protect: bool = True) -> "Decisions":
        from ycbb.campaign.decisions import Identity, read_decisions

        work, answers = self._work, self._work.answers
        facts = (
            self._ids,
            answers.segment,
            roster.worker_names(work),
            answers.batch,
            answers.assignment,
            answers.source,
        )
        known = [
            Identity(id_, *work.segment_keys[s], *rest)
            for id_, s, *rest in zip(*facts, strict=True)
        ]
        return read_decisions(path, known, protect=protect)

    def _pictures(
        self, frames: StrPath | None, videos: StrPath | None, captions: Data | None
    ) -> "Pictures":
        from ycbb.campaign.pages.pictures import Pictures

        named = [self._work]
        if self._gold is not None and len(self._work.segments) == len(self._gold.segments) == 1:
            named.append(renamed_like(self._work, self._gold))
        if captions is not None:
            named = [with_captions(each, opened(captions)) for each in named]
        return Pictures(named, [Path(folder) for folder in (frames, videos) if folder])

    def check_gold(
        self,
        *,
        skip_contested: bool = False,
        out: StrPath | None = None,
        frames: StrPath | None = None,
        videos: StrPath | None = None,
        captions: Data | None = None,
    ) -> Result:
        """Judge each attempt by the rule. `out` is a page that draws the misses, on `frames`."""
        if (check := self._check(skip_contested)) is None:
            raise InputError("there is no gold to check against", remedy="Give `gold=`.")
        warnings = list(check.warnings)
        if any(attempt.pooled for attempt in check.attempts):
            warnings.append(
                "Gold images are pooled, and judged here by the rule for one clip. `workers` "
                "judges them by each worker's score, so its verdicts can differ."
            )
        if not out:
            pictured = {"frames": frames, "videos": videos, "captions": captions is not None}
            warnings += without_effect("without `out=`", **pictured)
        else:
            from ycbb.campaign.pages.gold_page import gold_page

            suffix_of(out, [".html"], "the page of misses")
            usual = self._check(True) if check.contested and not skip_contested else None
            with protecting_inputs(self._inputs):
                pictures = self._pictures(frames, videos, captions)
                page = gold_page(
                    check, standings(usual or check, self._bar), self._bar, pictures, warnings
                )
                write_file(Path(out), page)
            warnings += pictures.warnings
        facts = {"passed": check.passed, "attempts": check.attempts, "contested": check.contested}
        facts |= {"warnings": warnings}
        with protecting_inputs(self._inputs):
            return Result(facts, tables.gold_blocks(check), check.passed, table=check.attempts)

    def workers(
        self,
        *,
        top: int = 0,
        skip_contested: bool = True,
        out: StrPath | None = None,
        decisions: StrPath | None = None,
        worker_pages: bool = False,
        frames: StrPath | None = None,
        videos: StrPath | None = None,
        captions: Data | None = None,
    ) -> Result:
        """Each worker's record, a decision on each answer, and the `top` verifiers.

        A person's decisions stand: those in `out`'s decisions.csv, and then those in `decisions`.
        """
        inputs.check_range(0, top=top)
        if not out and (worker_pages or frames or videos):
            raise InputError(
                "`worker_pages=`, `frames=` and `videos=` are for pages", remedy="Give `out=`."
            )
        kept = Path(out, "decisions.csv") if out else None
        paths = [kept] if kept and kept.is_file() else []
        if decisions and Path(decisions).resolve() not in [path.resolve() for path in paths]:
            paths.append(Path(decisions))
        earlier = None
        with protecting_inputs(self._inputs):
            for path in paths:
                found = self._decisions(path, protect=path != kept)
                earlier = earlier.updated(found) if earlier else found
        check = self._check(skip_contested)
        result = self._review(check, earlier.by_person if earlier else {})
        verifiers, counts = result.verifiers(top), result.decision_counts
        warnings = [*result.warnings, *(earlier.warnings if earlier else ())]
        warnings += self._unused_skipping(skip_contested)
        warnings += without_effect("without `out=`", captions=captions is not None and not out)
        if len(verifiers) < top:
            warnings.append(_too_few(verifiers, top))
        lines = tables.review_lines(result, self._bar if check else None, verifiers)
        if out:
            from ycbb.campaign.decisions import Decisions, decision_rows
            from ycbb.campaign.pages.workers_site import Site

            rows = decision_rows(
                list(map(vars, result.decisions)), self._ids, earlier or Decisions()
            )
            with protecting_inputs(self._inputs):
                site = Site(
                    self._work,
                    result,
                    check,
                    self._bar,
                    self._pictures(frames, videos, captions),
                    worker_pages,
                )
                write_folder(Path(out), site.files(rows, verifiers, warnings))
            warnings += site.warnings
            if not worker_pages and Path(out, "workers").is_dir():
                warnings.append(
                    f"The pages in {Path(out, 'workers')} are from an earlier run. "
                    "`worker_pages=True` renews them."
                )
            lines.append(f"Wrote workers.csv, decisions.csv, index.html and review.html to {out}.")
        facts = {name: getattr(result, name) for name in ("workers", "decisions", "cancelled")}
        facts |= {"warnings": warnings, "verifiers": verifiers, "decision_counts": counts}
        facts |= {"bar": self._bar.score, "confidence": self._bar.confidence}
        facts |= {"contested": check.contested if check else []}
        blocks: list[Block] = [tables.workers_table(result.workers), *lines]
        with protecting_inputs(self._inputs):
            return Result(facts, blocks, table=result.workers)

    def merge(
        self,
        *,
        out: StrPath | None = None,
        decisions: StrPath | None = None,
        verified: Data | None = None,
        public: StrPath | None = None,
        queue: StrPath | None = None,
        top: int = 0,
        verifier: Sequence[str] = (),
        worker_ids: bool = False,
        skip_contested: bool = True,
    ) -> Result:
        """Fuse the answers into one reference, with a `queue` of segments to review.

        `out`, `public` and `queue` name the files to write. The queue goes beside `out` by default.
        """
        inputs.check_range(0, top=top)
        out = inputs.json_path(out) if out else None
        public = inputs.json_path(public) if public else None
        if queue:
            suffix_of(queue, (".csv", ".txt"), "a review queue")
        queue = queue or (out and out.parent / f"{out.stem}.review.csv")
        work, check = self._work, self._check(skip_contested)
        with protecting_inputs(self._inputs):
            read = self._decisions(Path(decisions)) if decisions else None
            checked = None if verified is None else opened(verified)
        result = consensus.merge(
            work,
            self._classes,
            check=check,
            bar=self._bar,
            start=self._start,
            decided=dict.fromkeys(read.left_as_rejected, REJECT) | read.by_person if read else {},
            verified=checked,
            worker_ids=worker_ids,
        )
        warnings = [*result.warnings, *(read.warnings if read else ())]
        warnings += self._unused_skipping(skip_contested)
        chosen = self._review(check, read.by_person if read else {}).verifiers(top) if top else []
        if len(chosen) < top:
            warnings.append(_too_few(chosen, top))
        tasks = consensus.shared_out(result.queue, [*verifier, *chosen], work)
        if (verifier or chosen) and (nobody := sum(task.verifier is None for task in tasks)):
            warnings.append(
                f"No verifier is free for {counted(nobody, 'segment')}: each of them answered it."
            )
        merged = self._benchmark.stated_in(result.dataset)
        files = [(out, encode(merged))] if out else []
        if public:
            files.append((public, encode(self._benchmark.stated_in(merged.in_official_layout()))))
        with protecting_inputs(self._inputs):
            if queue:
                rows, answered = list(map(vars, tasks)), consensus.answered_by(work)
                files += queue_files(rows, consensus.QUEUE_COLUMNS, Path(queue), answered)
            write_files(files)
        names = "answers_used", "left_out", "segments_left_out", "miss_rate", "invention_rate"
        facts = result.dataset.counts() | {name: getattr(result, name) for name in names}
        lines = tables.merge_lines(result, work.is_campaign, out, queue, public)
        facts |= {"queue": tasks, "warnings": warnings}
        with protecting_inputs(self._inputs):
            return Result(facts, lines, dataset=merged)


def _too_few(verifiers: list[str], top: int) -> str:
    return f"Too few workers are accurate enough to verify: {len(verifiers):,} of {top:,}."
