"""The work of `Campaign.check_gold` and `Campaign.workers`."""

from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ycbb.campaign import folder as layout
from ycbb.campaign.decisions.saved_checks import SavedCheck
from ycbb.campaign.decisions.table import NAME, decisions_csv
from ycbb.campaign.folder import Folder
from ycbb.campaign.options import PictureOptions
from ycbb.campaign.pages import tables
from ycbb.campaign.payroll import Earnings, earnings
from ycbb.campaign.state import State
from ycbb.core.combine import renamed_like, with_captions
from ycbb.core.dataset import Dataset
from ycbb.core.errors import InputError
from ycbb.core.messages import Message, option
from ycbb.core.names import Key
from ycbb.core.storage.files import keep_out_of_git, write_file, write_files
from ycbb.core.storage.suffixes import suffix_of
from ycbb.core.warnings import all_of, without_effect
from ycbb.formats.inputs import StrPath, opened, paths_in
from ycbb.formats.label_studio.writer import CLIPS
from ycbb.quality.attempts import Attempt
from ycbb.quality.gate import Gate
from ycbb.quality.verdicts import Decision, Record
from ycbb.report.results import Result, data_frame, not_in_json, result
from ycbb.report.tables import Block

if TYPE_CHECKING:
    import pandas as pd

    from ycbb.campaign.pages.pictures import Pictures


@result
class GoldChecked(Result):
    """Its table has a row for each attempt."""

    passed: bool
    """Whether everyone passed, in each of their batches."""
    workers: list[dict[str, Any]]
    """The `verdict` on each `worker` in each `batch`, with its `reason`."""
    attempts: list[Attempt]
    contested: list[str]
    """A sentence for each place where most workers disagree with the gold."""
    gate: Gate = not_in_json()

    @property
    def ok(self) -> bool:
        return self.passed

    def _blocks(self) -> list[Block]:
        return tables.gold_blocks(self.attempts, self.gate)

    def to_pandas(self) -> "pd.DataFrame":
        return data_frame(self.attempts)


@result
class WorkersRated(Result):
    """Its table has a row for each worker."""

    workers: list[Record]
    decisions: list[Decision]
    decision_counts: dict[str, int]
    pay: list[Earnings]
    cancelled: int
    verifiers: list[str]
    bar: float
    confidence: float
    contested: list[str]
    lines: list[str] = not_in_json()

    def _blocks(self) -> list[Block]:
        return [tables.workers_table(self.workers), *self.lines]

    def to_pandas(self) -> "pd.DataFrame":
        return data_frame(self.workers)


def backdrop(state: State, options: PictureOptions) -> tuple[Dataset, "Pictures"]:
    """Return the work with its sentences, and the pictures to draw it on."""
    from ycbb.campaign.pages.pictures import Pictures

    named = [state.work]
    if state.gold is not None and len(state.work.segments) == len(state.gold.segments) == 1:
        named.append(renamed_like(state.work, state.gold))
    if (captions := options.get("captions")) is not None:
        named = [with_captions(each, opened(captions)) for each in named]
    folders = paths_in(options.get("frames"), options.get("videos"))
    clips = state.folder.path / CLIPS if state.folder else None
    return named[0], Pictures(named, folders, clips)


def check_gold(state: State, out: StrPath | None, options: PictureOptions) -> GoldChecked:
    state.require_answers()
    if (check := state.check) is None:
        remedy = "Give " + option("gold") + "."
        if state.folder:
            remedy = "Annotate the batch named gold, or give " + option("gold") + "."
        raise InputError("there is no gold to check against", remedy=remedy)
    gate = state.gate
    warnings = list(check.warnings)
    if state.folder and state.folder.unsaved:
        text = (
            "This is a trial, and the campaign keeps its own settings. To change them, give the "
            "same options to `ycbb workers`."
        )
        warnings.append(Message("not remembered", text))
    if out:
        from ycbb.campaign.pages.gold_page import gold_page

        suffix_of(out, [".html"], "the page of misses")
        _, pictures = backdrop(state, options)
        write_file(Path(out), gold_page(check, gate, state.rule_in_words, pictures, warnings))
        warnings += pictures.warnings
    else:
        given = {name: value is not None for name, value in options.items()}
        warnings += without_effect("without " + option("out"), **given)
    verdicts = [
        {"worker": name, "batch": batch, "verdict": each.outcome.value, "reason": each.reason}
        for (name, batch), each in gate.by_batch.items()
    ]
    return GoldChecked(
        passed=gate.all_passed,
        workers=verdicts,
        attempts=check.attempts,
        contested=check.contested,
        gate=gate,
        messages=warnings,
    )


def workers(
    state: State,
    top: int,
    out: Path | None,
    worker_pages: bool,
    options: PictureOptions,
    owner: Path | None,
) -> WorkersRated:
    """`owner` is the campaign that must know which gold the workers' pages show."""
    if not state.first_decisions:
        state.require_answers()
    out = out or (state.folder.path / layout.WORKERS if state.folder else None)
    _refuse_without_folder(state, out, worker_pages, options)
    review = state.review
    check = state.check
    bar = state.pass_rule.for_images
    verifiers = review.verifiers(top)
    pay = earnings(state)
    warnings = [*review.warnings, *state.decided.warnings, *too_few(verifiers, top)]
    lines = tables.review_lines(state.decisions, review, bar if check else None, verifiers)
    if out:
        from ycbb.campaign.pages.workers_site import Site

        _, pictures = backdrop(state, options)
        site = Site(review, check, bar, pictures, worker_pages)
        remember = partial(remember_check, state, out, owner)
        site.write(out, state.decision_rows(out), pay, verifiers, lines, warnings, remember)
        warnings += site.warnings
        lines = [*lines, f"Wrote workers.csv, decisions.csv and index.html to {out}."]
        if worker_pages:
            lines.append(f"Wrote a page for each worker to {out / 'workers'}.")
    else:
        is_given = options.get("captions") is not None
        warnings += without_effect("without " + option("out"), captions=is_given)
    return WorkersRated(
        workers=review.workers,
        decisions=state.decisions,
        decision_counts=tables.decision_counts(state.decisions),
        pay=pay,
        cancelled=review.cancelled,
        verifiers=verifiers,
        bar=bar.score,
        confidence=bar.confidence,
        contested=check.contested if check else [],
        lines=lines,
        messages=warnings,
    )


def _refuse_without_folder(
    state: State, out: Path | None, worker_pages: bool, options: PictureOptions
) -> None:
    given = {
        "worker_pages": worker_pages,
        "frames": options.get("frames"),
        "videos": options.get("videos"),
        "accept": state.decision_files.accept,
        "reject": state.decision_files.reject,
    }
    if not out and (names := [name for name, value in given.items() if value]):
        cause = "a folder is needed for " + all_of(names)
        raise InputError(cause, remedy="Give " + option("out") + ".")


def remember_check(state: State, out: Path, owner: Path | None, shown: set[Key]) -> None:
    """Store all that later commands need to reach these verdicts, before any page is shown."""
    if state.folder:
        state.folder.adopt(shown_gold=sorted(state.shown_gold | shown))
        is_own = (out / NAME).resolve() == (state.folder.path / layout.WORKERS / NAME).resolve()
        write_files(files_to_keep(state, with_decisions=not is_own))
    elif state.gold is not None:
        saved = SavedCheck(
            state.gold,
            state.pass_rule,
            state.benchmark.vocabulary,
            state.start,
            state.shown_gold | shown,
        )
        write_files([(out / name, content) for name, content in saved.files().items()])
    if owner and shown and not state.folder:
        Folder(owner).note_shown(shown)
    if state.gold is not None or state.folder:
        keep_out_of_git(out)


def files_to_keep(state: State, *, with_decisions: bool) -> list[tuple[Path, bytes]]:
    """What a campaign's folder must store of all that this call was given."""
    if not (folder := state.folder):
        return []
    files = [*folder.unsaved_files(), *state.to_keep]
    if with_decisions and (state.decided.by_person or state.decided.reviewed):
        content = decisions_csv(state.decision_rows(folder.path / layout.WORKERS)).encode()
        files.append((folder.path / layout.WORKERS / NAME, content))
    return files


def too_few(verifiers: list[str], top: int) -> list[Message]:
    text = f"Too few workers are accurate enough to verify: {len(verifiers):,} of {top:,}."
    return [Message("few verifiers", text)] if len(verifiers) < top else []
