"""The work of `Campaign.check_gold` and `Campaign.workers`."""

from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from ycbb.campaign import folder as layout
from ycbb.campaign.bundles.batches import Key
from ycbb.campaign.decisions.saved_checks import SavedCheck
from ycbb.campaign.decisions.table import NAME, decisions_csv
from ycbb.campaign.folder import Folder
from ycbb.campaign.pages import tables
from ycbb.campaign.payroll import earnings
from ycbb.campaign.state import State
from ycbb.core.combine import renamed_like, with_captions
from ycbb.core.dataset import Dataset
from ycbb.core.errors import InputError
from ycbb.core.messages import Message, option
from ycbb.core.storage.files import keep_out_of_git, write_file, write_files
from ycbb.core.storage.suffixes import suffix_of
from ycbb.core.warnings import all_of, without_effect
from ycbb.formats.inputs import Data, StrPath, opened
from ycbb.formats.label_studio.writer import CLIPS
from ycbb.report.results import Result
from ycbb.report.tables import Block

if TYPE_CHECKING:
    from ycbb.campaign.pages.pictures import Pictures


@dataclass(frozen=True)
class Backdrop:
    """Where the pages find their pictures and sentences."""

    frames: StrPath | None = None
    videos: StrPath | None = None
    captions: Data | None = None

    def opened(self, campaign: State) -> tuple[Dataset, "Pictures"]:
        """The work with its sentences, and the pictures."""
        from ycbb.campaign.pages.pictures import Pictures

        named, gold = [campaign.work], campaign.gold
        if gold is not None and len(campaign.work.segments) == len(gold.segments) == 1:
            named.append(renamed_like(campaign.work, gold))
        if self.captions is not None:
            named = [with_captions(each, opened(self.captions)) for each in named]
        folders = [Path(folder) for folder in (self.frames, self.videos) if folder]
        clips = campaign.folder.path / CLIPS if campaign.folder else None
        return named[0], Pictures(named, folders, clips)


def check_gold(state: State, out: StrPath | None, backdrop: Backdrop) -> Result:
    state.require_answers()
    if (check := state.check) is None:
        remedy = "Give " + option("gold") + "."
        if state.folder:
            remedy = "Annotate the batch named gold, or give " + option("gold") + "."
        raise InputError("there is no gold to check against", remedy=remedy)
    gate, warnings = state.gate, list(check.warnings)
    if state.folder and state.folder.unsaved:
        text = (
            "This is a trial, and the campaign keeps its own settings. To change them, give the "
            "same options to `ycbb workers`."
        )
        warnings.append(Message("not remembered", text))
    if out:
        from ycbb.campaign.pages.gold_page import gold_page

        suffix_of(out, [".html"], "the page of misses")
        _, pictures = backdrop.opened(state)
        write_file(Path(out), gold_page(check, gate, pictures, warnings))
        warnings += pictures.warnings
    else:
        given = {name: value is not None for name, value in vars(backdrop).items()}
        warnings += without_effect("without " + option("out"), **given)
    verdicts = [
        {"worker": name, "batch": batch, "verdict": each.outcome.value, "reason": each.reason}
        for (name, batch), each in gate.by_batch.items()
    ]
    facts = {
        "passed": gate.all_passed,
        "workers": verdicts,
        "attempts": check.attempts,
        "contested": check.contested,
        "warnings": warnings,
    }
    return Result(facts, tables.gold_blocks(check, gate), gate.all_passed, table=check.attempts)


def workers(
    state: State,
    top: int,
    out: Path | None,
    worker_pages: bool,
    backdrop: Backdrop,
    owner: Path | None,
) -> Result:
    """`owner` is the campaign that must know which gold the workers' pages show."""
    if not state.first_decisions:
        state.require_answers()
    out = out or (state.folder.path / layout.WORKERS if state.folder else None)
    _refuse_without_folder(state, out, worker_pages, backdrop)
    review, check, bar = state.review, state.check, state.pass_rule.for_images
    verifiers, pay = review.verifiers(top), earnings(state)
    warnings = [*review.warnings, *state.decided.warnings, *too_few(verifiers, top)]
    lines = tables.review_lines(state.decisions, review, bar if check else None, verifiers)
    if out:
        from ycbb.campaign.pages.workers_site import Site

        work, pictures = backdrop.opened(state)
        site = Site(work, review, check, bar, pictures, worker_pages)
        remember = partial(_remember, state, out, owner)
        site.write(out, state.decision_rows(), pay, verifiers, lines, warnings, remember)
        warnings += site.warnings
        lines = [*lines, f"Wrote workers.csv, decisions.csv, index.html and review.html to {out}."]
        if worker_pages:
            lines.append(f"Wrote a page for each worker to {out / 'workers'}.")
    else:
        is_given = backdrop.captions is not None
        warnings += without_effect("without " + option("out"), captions=is_given)
    facts = {
        "workers": review.workers,
        "decisions": state.decisions,
        "decision_counts": tables.decision_counts(state.decisions),
        "pay": pay,
        "cancelled": review.cancelled,
        "verifiers": verifiers,
        "bar": bar.score,
        "confidence": bar.confidence,
        "contested": check.contested if check else [],
        "warnings": warnings,
    }
    blocks: list[Block] = [tables.workers_table(review.workers), *lines]
    return Result(facts, blocks, table=review.workers)


def _refuse_without_folder(
    state: State, out: Path | None, worker_pages: bool, backdrop: Backdrop
) -> None:
    given = {
        "worker_pages": worker_pages,
        "frames": backdrop.frames,
        "videos": backdrop.videos,
        "accept": state.decision_files.accept,
        "reject": state.decision_files.reject,
    }
    if not out and (names := [name for name, value in given.items() if value]):
        cause = "a folder is needed for " + all_of(names)
        raise InputError(cause, remedy="Give " + option("out") + ".")


def _remember(state: State, out: Path, owner: Path | None, shown: set[Key]) -> None:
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
    if with_decisions and state.decided.by_person:
        content = decisions_csv(state.decision_rows()).encode()
        files.append((folder.path / layout.WORKERS / NAME, content))
    return files


def too_few(verifiers: list[str], top: int) -> list[Message]:
    text = f"Too few workers are accurate enough to verify: {len(verifiers):,} of {top:,}."
    return [Message("few verifiers", text)] * (len(verifiers) < top)
