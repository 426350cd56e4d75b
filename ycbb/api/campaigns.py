"""Checking a campaign's workers, and merging their answers."""

from collections.abc import Sequence
from pathlib import Path

from ycbb.api import inputs
from ycbb.api.inputs import Data, StrPath, opened
from ycbb.api.results import DatasetResult, TableResult
from ycbb.core.errors import InputError, counted
from ycbb.core.files import protecting_inputs, write_file, write_files, write_folder
from ycbb.core.vocabulary import load_vocabulary
from ycbb.formats.parsing.spreadsheet_text import rows_to_csv
from ycbb.formats.yc2bb.writer import encode
from ycbb.quality.gold import GoldCheck, check_against_gold, worker_names
from ycbb.quality.merging import consensus
from ycbb.quality.track_comparison import Rule
from ycbb.quality.verdicts import review
from ycbb.report.campaign import tables


class Campaign:
    """Workers' answers, with the gold clips and the rule that an attempt at them must meet."""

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
    ) -> None:
        self._rule, self._inputs = Rule(iou, allowed_misses, miss_unit, tolerance), set[Path]()
        with protecting_inputs(self._inputs):
            self._classes, self._work = load_vocabulary(vocabulary), opened(answers)
            self._gold = None if gold is None else opened(gold)

    def _check(self, skip_contested: bool) -> GoldCheck | None:
        if self._gold is None:
            return None
        return check_against_gold(
            self._work, self._gold, self._rule, self._classes, skip_contested=skip_contested
        )

    def check_gold(
        self,
        *,
        skip_contested: bool = False,
        out: StrPath | None = None,
        frames: StrPath | None = None,
    ) -> TableResult:
        """Judge each attempt at the gold. `out` is a page that draws the misses, on `frames`."""
        if (check := self._check(skip_contested)) is None:
            raise InputError("there is no gold to check against", remedy="Give `gold=`.")
        if out:
            from ycbb.report.campaign.gold_page import misses_page
            from ycbb.video.finding import MediaFolder

            with protecting_inputs(self._inputs):
                media = MediaFolder(Path(frames)) if frames else None
                write_file(Path(out), misses_page(check, media))
        facts = {"passed": check.passed, "attempts": check.attempts, "warnings": check.warnings}
        return TableResult(facts, tables.gold_blocks(check), check.passed, table=check.attempts)

    def workers(
        self, *, top: int = 0, skip_contested: bool = True, out: StrPath | None = None
    ) -> TableResult:
        """Each worker's record, a decision on each answer, and the `top` verifiers."""
        inputs.check_range(0, top=top)
        result = review(self._work, self._check(skip_contested), self._classes)
        verifiers, counts = result.verifiers(top), result.decision_counts
        lines = [f"Answers: {', '.join(f'{n:,} to {name}' for name, n in counts.items())}."]
        if verifiers:
            lines.append(f"Verifiers: {', '.join(verifiers)}")
        if out:
            from ycbb.report.campaign.gold_page import workers_files

            with protecting_inputs(self._inputs):
                write_folder(Path(out), workers_files(result, verifiers))
            lines.append(f"Wrote workers.csv, decisions.csv and index.html to {out}.")
        facts = vars(result) | {"verifiers": verifiers, "decision_counts": counts}
        return TableResult(
            facts, [tables.workers_table(result.workers), *lines], table=result.workers
        )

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
    ) -> DatasetResult:
        """Fuse the answers into one reference, with a `queue` of segments to review.

        `out`, `public` and `queue` name the files to write. The queue goes beside `out` by default.
        """
        from ycbb.formats.decisions import read_decisions

        inputs.check_range(0, top=top)
        out = inputs.json_path(out) if out else None
        queue = queue or (out and out.parent / f"{out.stem}.review.csv")
        work, classes, check = self._work, self._classes, self._check(skip_contested)
        with protecting_inputs(self._inputs):
            decided = read_decisions(Path(decisions), work, worker_names(work)) if decisions else {}
            checked = None if verified is None else opened(verified)
        result = consensus.merge(
            work, classes, check=check, decided=decided, verified=checked, worker_ids=worker_ids
        )
        verifiers = [*verifier, *(review(work, check, classes).verifiers(top) if top else ())]
        tasks, warnings = consensus.shared_out(result.queue, verifiers, work), result.warnings
        if (verifiers or top) and (nobody := sum(task.verifier is None for task in tasks)):
            warnings.append(
                f"No verifier is free for {counted(nobody, 'segment')}: each of them answered it."
            )
        files = [(out, encode(result.dataset))] if out else []
        if queue:
            rows = rows_to_csv(list(map(vars, tasks)), consensus.QUEUE_COLUMNS)
            files.append((Path(queue), rows.encode()))
        if public:
            files.append((Path(public), encode(result.dataset.in_official_layout())))
        with protecting_inputs(self._inputs):
            write_files(files)
        names = "answers_used", "left_out", "miss_rate", "invention_rate"
        facts = result.dataset.counts() | {name: getattr(result, name) for name in names}
        lines = tables.merge_lines(result, work.is_campaign, out, queue, public)
        facts |= {"queue": tasks, "warnings": warnings}
        return DatasetResult(facts, lines, dataset=result.dataset)
