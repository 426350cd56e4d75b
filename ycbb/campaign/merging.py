"""The work of `Campaign.merge`, which a campaign's status, rounds and release also rest on."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from difflib import get_close_matches
from pathlib import Path

from ycbb.campaign import folder as layout, inbox
from ycbb.campaign.bundles.review_queue import name_beside, queue_files
from ycbb.campaign.bundles.starting_boxes import with_tracked_marks
from ycbb.campaign.decisions import NAME, Decisions, decisions_csv
from ycbb.campaign.folder import Folder
from ycbb.campaign.judging import decision_rows_of, too_few
from ycbb.campaign.loading import CampaignInputs
from ycbb.campaign.pages import tables
from ycbb.campaign.status import Status
from ycbb.core.arrays import objects
from ycbb.core.combine import combine, with_one_name_each
from ycbb.core.dataset import Dataset
from ycbb.core.errors import InputError, counted, quoted
from ycbb.core.files import write_files
from ycbb.core.guard import editable_file
from ycbb.core.messages import Message, join_words
from ycbb.core.names import hash_of
from ycbb.core.scaling import resized_like
from ycbb.core.tables import UNTOUCHED, WORKER_ID
from ycbb.core.warnings import on_result
from ycbb.formats.format import Import
from ycbb.formats.inputs import Data, opened, paths_in
from ycbb.formats.parsing.source import Hints
from ycbb.formats.yc2bb.writer import encode
from ycbb.quality.attempts import GoldCheck
from ycbb.quality.evidence import REJECT, standings
from ycbb.quality.merging import consensus, queue
from ycbb.quality.roster import with_private_ids_marked, worker_names
from ycbb.report.results import Result

_AS_CORRECTIONS = Import(hints=Hints(are_corrections=True))


@dataclass(frozen=True)
class Outputs:
    dataset: Path | None
    public: Path | None
    queue: Path | None


class Merge:
    def __init__(
        self,
        campaign: CampaignInputs,
        *,
        decisions: Sequence[Path] = (),
        verified: Data | None = None,
        near: Sequence[Path] = (),
        copies: int | None = None,
        worker_ids: bool = False,
        skip_contested: bool = True,
    ) -> None:
        self.campaign, folder = campaign, campaign.folder
        self.copies = copies or (folder.record.copies if folder else 1)
        self.to_keep: list[tuple[Path, bytes]] = []
        """What was given from outside a campaign's folder, for it to remember."""
        self.checks = self._checks(verified)
        skips, notes = campaign.skipping(skip_contested)
        self.check: GoldCheck | None = campaign.check(skips)
        self.decided: Decisions = campaign.decisions(decisions, near=near)
        merged = consensus.merge(
            campaign.work,
            campaign.classes,
            check=self.check,
            bar=campaign.bar,
            start=campaign.start,
            decided=dict.fromkeys(self.decided.left_as_rejected, REJECT) | self.decided.by_person,
            checks=self.checks,
            worker_ids=worker_ids,
            copies=self.copies,
        )
        start = folder.start if folder and folder.start else campaign.start
        self.consensus = replace(merged, dataset=with_tracked_marks(merged.dataset, start))
        self.warnings = [*self.consensus.warnings, *self.decided.warnings, *notes]
        if folder and decisions and self.decided.by_person:
            review = campaign.review(self.check, self.decided.by_person)
            content = decisions_csv(decision_rows_of(campaign, review, self.decided)).encode()
            self.to_keep.append((folder.path / layout.WORKERS / NAME, content))

    def _checks(self, verified: Data | None) -> Dataset | None:
        campaign, folder = self.campaign, self.campaign.folder
        parts = [] if campaign.checks is None else [campaign.checks]
        if folder and (own := inbox.filled(folder.path / layout.CORRECTIONS)):
            parts.append(opened(own, _AS_CORRECTIONS))
        if folder:
            verified = _from_outside(verified, folder)
        if verified is not None and not (isinstance(verified, list | tuple) and not verified):
            given = opened(verified, _AS_CORRECTIONS)
            if folder:
                content = encode(given)
                path = folder.path / layout.CORRECTIONS / f"given-{hash_of(content)[:8]}.json"
                self.to_keep += [] if path.exists() else [(path, content)]
            parts += [given] if not folder or self.to_keep else []
        if not parts:
            return None
        checks = combine([resized_like(each, campaign.work) for each in parts])
        return _in_names_of(checks, campaign.work)

    @property
    def dataset(self) -> Dataset:
        """Refuses if there is nothing to publish."""
        result, file = self.consensus, self.campaign.work.origin.file
        remedy = join_words(" ", (each.words for each in result.warnings[:3]))
        if not len(result.dataset.tracks) and not result.answers_used:
            counts = ", ".join(f"{n:,} {name}" for name, n in result.left_out.items() if n)
            cause = f"no answer is left to merge ({counts or 'it has none'})"
            raise InputError(cause, file=file, remedy=remedy)
        if not len(result.dataset.tracks):
            raise InputError("the answers agree on no object", file=file, remedy=remedy)
        merged = with_private_ids_marked(result.dataset, self.campaign.work)
        return self.campaign.benchmark.stated_in(merged)

    @property
    def status(self) -> Status:
        campaign, folder = self.campaign, self.campaign.folder
        assert folder
        by_batch = standings(self.check, campaign.bar) if self.check else {}
        return Status(
            folder,
            campaign.work,
            self.checks,
            self.consensus,
            by_batch,
            campaign.benchmark,
            campaign.first_boxes,
        )

    def unfinished(self) -> Iterator[Message]:
        """What a campaign's folder knows to be missing, and its answers alone cannot tell."""
        if not self.campaign.folder:
            return
        status, seen = self.status, self.consensus.sound_answers.keys() | self.consensus.settled
        if absent := [key for key in status.segments if key not in seen]:
            yield on_result(
                "unanswered",
                f"No answer has come for {counted(len(absent), 'segment')} of the campaign, "
                "such as video {}, segment {}, so the dataset lacks them.".format(*absent[0]),
            )
        if status.undrawn_gold:
            yield on_result(
                "no gold yet",
                f"The gold of {counted(len(status.undrawn_gold), 'clip')} has not been annotated, "
                "so the workers of those batches are unchecked, and their answers count as sound.",
            )

    def result(self, outputs: Outputs, top: int, verifiers: Sequence[str]) -> Result:
        campaign, result, merged = self.campaign, self.consensus, self.dataset
        chosen = campaign.review(self.check, self.decided.by_person).verifiers(top) if top else []
        warnings = [
            *self.warnings,
            *self.unfinished(),
            *too_few(chosen, top),
            *self._doubts_about(verifiers),
        ]
        drew = queue.answered_by(campaign.work)
        verified = queue.answered_by(self.checks) if self.checks else set()
        tasks = queue.shared_out(result.queue, [*verifiers, *chosen], drew, verified)
        if (verifiers or chosen) and (nobody := sum(task.verifier is None for task in tasks)):
            warnings.append(
                Message(
                    "no free verifier",
                    f"No verifier is free for {counted(nobody, 'segment')}: each of them answered "
                    "it.",
                )
            )
        files = list(self.to_keep)
        if (
            (out := outputs.dataset)
            and campaign.folder
            and out == campaign.folder.path / layout.DATASET
        ):
            files += editable_file(out, encode(merged), noun="dataset")
        elif out:
            files.append((out, encode(merged)))
        if outputs.public:
            files.append(
                (outputs.public, encode(campaign.benchmark.stated_in(merged.in_official_layout())))
            )
        if outputs.queue:
            files += queue_files(list(map(vars, tasks)), queue.QUEUE_COLUMNS, outputs.queue, drew)
        write_files(files)
        names = ["answers_used", "left_out", "segments_left_out", "miss_rate", "invention_rate"]
        names += ["segments_verified", "segments_changed", "segments_from_gold"]
        facts = result.dataset.counts() | {name: getattr(result, name) for name in names}
        for name, keys in (("doubtful", result.doubtful), ("short", result.short)):
            facts[f"segments_{name}"] = len(keys)
            facts[name] = [{"video": video, "segment": number} for video, number in keys]
        facts["untouched_boxes"] = untouched = int(merged.boxes.marked(UNTOUCHED).sum())
        lines = tables.merge_lines(result, self.copies, *vars(outputs).values())
        lines[1:1] = [
            f"Starting boxes that nobody touched, and are marked so: {untouched:,}."
        ] * bool(untouched)
        lines += [f"The campaign keeps what you gave it in {path}." for path, _ in self.to_keep]
        return Result(facts | {"queue": tasks, "warnings": warnings}, lines, dataset=merged)

    def _doubts_about(self, verifiers: Sequence[str]) -> Iterator[Message]:
        known = {
            name
            for each in (self.campaign.work, self.checks)
            if each
            for name in worker_names(each)
        }
        for name in dict.fromkeys(verifiers):
            if name not in known:
                guess = get_close_matches(name, known, 1)
                yield Message(
                    "unknown verifier",
                    f"No answer names the verifier {quoted(name)}, so they may be given their "
                    "own work to check."
                    + "".join(f" Did you mean {quoted(each)}?" for each in guess),
                )
            elif name in self.consensus.selection.barred:
                yield Message(
                    "barred verifier",
                    f"The verifier {quoted(name)} failed the gold or was rejected, so what "
                    "they verify will not be applied.",
                )


def outputs_of(
    folder: Folder | None, out: Path | None, public: Path | None, queue: Path | None
) -> Outputs:
    out = out or (folder.path / layout.DATASET if folder else None)
    return Outputs(out, public, queue or (out and out.with_name(name_beside(out.name))))


def _from_outside(verified: Data | None, folder: Folder) -> Data | None:
    """Less the files that the campaign reads anyway."""
    own = (folder.path / layout.CORRECTIONS).resolve()
    items = list(verified) if isinstance(verified, list | tuple) else [verified]
    return [
        item
        for item in items
        if item is not None and not any(p.resolve().is_relative_to(own) for p in paths_in(item))
    ]


def _in_names_of(checks: Dataset, work: Dataset) -> Dataset:
    """One export may have a worker's number and the other their email. The work's name stays."""
    checks = with_one_name_each(checks, checks, work)
    workers, answers = set(work.answers.worker), checks.answers
    names = zip(answers.worker, answers.cells(WORKER_ID), strict=True)
    own = objects(number if number and number in workers else name for name, number in names)
    return checks.but(answers=answers.but(worker=own))
