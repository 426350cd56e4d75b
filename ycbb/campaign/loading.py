"""The two ways to open a campaign: from its folder, or from loose files.

Both take each setting from what was given, else from what was stored, else from the default.
"""

import dataclasses
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from msgspec.structs import replace

from ycbb.campaign import folder as layout, inbox
from ycbb.campaign.bundles.starting_boxes import of_bundles_around
from ycbb.campaign.decisions.gathering import saved_near
from ycbb.campaign.decisions.saved_checks import SavedCheck, folders_that_list, has_check
from ycbb.campaign.decisions.table import NAME, exists
from ycbb.campaign.folder import Folder
from ycbb.campaign.label_studio.projects import projects_of
from ycbb.campaign.pass_rule import PassRule
from ycbb.campaign.state import BY_BUILDER, DecisionSources, State
from ycbb.campaign.worker_names import AS_IMPORTED, with_workers
from ycbb.core.arrays import objects
from ycbb.core.benchmark import Benchmark
from ycbb.core.combine import combine, with_one_name_each
from ycbb.core.dataset import Dataset
from ycbb.core.errors import InputError, listed
from ycbb.core.messages import Message, option
from ycbb.core.names import Key, hash_of
from ycbb.core.progress import announce
from ycbb.core.scaling import resized_like
from ycbb.core.tables import PREDICTION, WORKER_ID
from ycbb.core.vocabulary import load_vocabulary
from ycbb.core.warnings import without_effect
from ycbb.formats.format import Import
from ycbb.formats.inputs import Data, StrPath, items_of, opened, paths_in
from ycbb.formats.parsing.source import Hints
from ycbb.formats.yc2bb.writer import encode
from ycbb.publishing.private_paths import with_releases_opened
from ycbb.quality.gold import gold_answers
from ycbb.quality.roster import answer_ids

_AS_CORRECTIONS = Import(fill=None, hints=Hints(are_corrections=True))


@dataclass(frozen=True)
class Sources:
    """The arguments of `Campaign`. Each file among them is opened once."""

    answers: Data
    gold: Data | None = None
    vocabulary: StrPath | None = None
    start_from: Data | None = None
    rule: Mapping[str, Any] = field(default_factory=dict)
    """Settings of the pass rule, with None for those that were not given."""

    def open_given(self) -> None:
        """Read the loose files now, so that a fault in them shows at once."""
        _ = self.given_gold, self.given_start
        if not self.folder:
            _ = self.loose_work

    @cached_property
    def folder(self) -> Path | None:
        if not (found := [path for path in paths_in(self.answers) if layout.is_campaign(path)]):
            return None
        if len(items_of(self.answers)) > 1:
            remedy = f"Give it alone, and put the other files in {found[0] / layout.EXPORTS}."
            raise InputError("this is a whole campaign", file=found[0], remedy=remedy)
        return found[0]

    @property
    def owner(self) -> Path | None:
        """The campaign that the answers belong to, even where its exports are named one by one."""
        homes = (home for path in paths_in(self.answers) for home in path.resolve().parents)
        return self.folder or next((at for at in homes if (at / layout.RECORD).is_file()), None)

    @cached_property
    def loose_work(self) -> Dataset:
        return with_workers(with_releases_opened(self.answers))

    @cached_property
    def given_gold(self) -> Dataset | None:
        return None if self.gold is None else opened(self.gold, AS_IMPORTED)

    @cached_property
    def given_start(self) -> Dataset | None:
        return None if self.start_from is None else opened(self.start_from, AS_IMPORTED)


@dataclass(frozen=True)
class Choices:
    """What one call adds to the sources."""

    skip_contested: bool | None = None
    verified: Data | None = None
    verifiers: Sequence[str] = ()
    decisions: Sequence[Path] = ()
    accept: Sequence[str] = ()
    reject: Sequence[str] = ()
    workers_folder: Path | None = None
    """Where this call keeps the decisions."""
    merged: Path | None = None
    """The dataset that this call writes. Saved decisions are also looked for beside it."""
    copies: int | None = None


def open_state(sources: Sources, choices: Choices | None = None) -> State:
    if sources.folder:
        return _from_folder(Folder(sources.folder), sources, choices or Choices())
    return _from_files(sources, choices or Choices())


def _from_folder(folder: Folder, sources: Sources, choices: Choices) -> State:
    """The folder adopts what is given, so that a command which saves it makes the others agree."""
    rule = folder.record.pass_rule.with_given(**sources.rule, skip_contested=choices.skip_contested)
    verifiers = list(dict.fromkeys([*folder.record.verifiers, *choices.verifiers]))
    folder.adopt(pass_rule=rule, verifiers=verifiers, copies=choices.copies or folder.record.copies)
    if sources.vocabulary:
        folder.adopt_vocabulary(load_vocabulary(sources.vocabulary))
    if sources.given_gold is not None:
        folder.adopt_gold(_gold_for(folder, sources.given_gold))

    paths, notes = inbox.exports_of(folder)
    found = inbox.sorted_out(folder, with_workers(paths) if paths else None)
    is_usual = folder.vocabulary == load_vocabulary() and not sources.vocabulary
    work = Benchmark(folder.record.name, vocabulary=folder.vocabulary).stated_in(found.work)
    work, start = _with_starting_boxes(
        work.with_warnings(*notes), sources.given_start, folder.start
    )
    corrections, to_keep = _corrections_of(folder, choices.verified)

    own = folder.path / layout.WORKERS / NAME
    kept = choices.workers_folder / NAME if choices.workers_folder else own
    others = [path for path in (own, *saved_near([folder.path])) if exists(path)]
    others = [path for path in dict.fromkeys(others) if path.resolve() != kept.resolve()]
    return State(
        work=work,
        gold=found.gold,
        start=start,
        classes=folder.vocabulary,
        benchmark=Benchmark(folder.record.name, vocabulary=None if is_usual else folder.vocabulary),
        pass_rule=rule,
        checks=_joined_checks(found.checks, corrections, work),
        decision_files=DecisionSources(
            kept, choices.decisions, others, choices.accept, choices.reject
        ),
        shown_gold=frozenset(folder.record.shown_gold),
        verifiers=frozenset({*folder.verifiers, *projects_of(folder).builders}),
        copies=folder.record.copies,
        folder=folder,
        first_boxes=found.first_boxes,
        to_keep=to_keep,
    )


def _gold_for(folder: Folder, given: Dataset) -> Dataset:
    given = gold_answers(given)
    given.require_one_answer("the gold")
    ours = {*folder.clips.segment_keys, *folder.captions.segment_keys}
    if ours.isdisjoint(given.segment_keys):
        cause = "none of this gold is for a segment of the campaign"
        raise InputError(cause, file=given.origin.file, remedy="Check that the video ids agree.")
    return given


def _corrections_of(
    folder: Folder, verified: Data | None
) -> tuple[list[Dataset], list[tuple[Path, bytes]]]:
    """Open the folder's corrections and the given ones, with the file to keep the latter in."""
    home = folder.path / layout.CORRECTIONS
    parts = [opened(home, _AS_CORRECTIONS)] if inbox.filled(home) else []
    outside = [
        item
        for item in items_of(verified)
        if item is not None
        and not any(path.resolve().is_relative_to(home.resolve()) for path in paths_in(item))
    ]
    if not outside:
        return parts, []
    given = opened(outside, _AS_CORRECTIONS)
    content = encode(given)
    if (path := home / f"given-{hash_of(content)[:8]}.json").exists():
        return parts, []
    return [*parts, given], [(path, content)]


def _from_files(sources: Sources, choices: Choices) -> State:
    work = sources.loose_work
    paths = paths_in(sources.answers)
    kept = choices.workers_folder / NAME if choices.workers_folder else None
    found = decisions_near(paths, choices.merged)
    found = [path for path in found if not kept or path.resolve() != kept.resolve()]
    saved = _saved_check(sources, choices, found)
    if sources.gold is None and saved is None:
        _refuse_exports_of_a_campaign(sources)

    stored_rule = saved.pass_rule if saved else PassRule()
    rule = stored_rule.with_given(**sources.rule, skip_contested=choices.skip_contested)
    gold = sources.given_gold or (saved.gold if saved else None)
    if gold is None:
        work = work.with_warnings(*_rule_without_effect(sources, choices))
    benchmark = Benchmark.of(work)
    if sources.vocabulary:
        benchmark = replace(benchmark, vocabulary=load_vocabulary(sources.vocabulary))
    elif saved and saved.vocabulary:
        benchmark = replace(benchmark, vocabulary=saved.vocabulary)
    work, start = _with_loose_start(work, sources, saved)

    verified = [item for item in items_of(choices.verified) if item is not None]
    verified += _reviewed_corrections(work, [*filter(None, [kept]), *choices.decisions, *found])
    corrections = [opened(verified, _AS_CORRECTIONS)] if verified else []
    shown = saved.shown_gold if saved else frozenset()
    if sources.owner:
        shown |= set(Folder(sources.owner).record.shown_gold)
    return State(
        work=work,
        gold=gold,
        start=start,
        classes=benchmark.vocabulary or load_vocabulary(),
        benchmark=benchmark,
        pass_rule=rule,
        checks=_joined_checks(None, corrections, work),
        decision_files=DecisionSources(
            kept, choices.decisions, found, choices.accept, choices.reject
        ),
        shown_gold=shown,
        verifiers=frozenset(choices.verifiers),
        copies=choices.copies or 1,
    )


def _reviewed_corrections(work: Dataset, decision_files: Sequence[Path]) -> list[Path]:
    """Find the folders in which `ycbb review` has saved corrections to these answers."""
    files = [path for path in decision_files if inbox.filled(path.parent / layout.CORRECTIONS)]
    folders = folders_that_list(set(answer_ids(work)), files) if files else []
    for folder in folders:
        announce(f"applying the corrections in {folder / layout.CORRECTIONS}")
    return [folder / layout.CORRECTIONS for folder in folders]


def _rule_without_effect(sources: Sources, choices: Choices) -> list[Message]:
    given = {**sources.rule, "skip_contested": choices.skip_contested, "iou": None}
    unused = {name: value is not None for name, value in given.items()}
    return without_effect("without " + option("gold"), **unused)


def _with_loose_start(
    work: Dataset, sources: Sources, saved: SavedCheck | None
) -> tuple[Dataset, Dataset | None]:
    """Find the starting boxes: those given, those saved, or those of a bundle around the files."""
    stored = saved.start if saved else None
    if sources.given_start is None and stored is None:
        stored, notes = of_bundles_around(paths_in(sources.answers), work)
        work = work.with_warnings(*notes)
    return _with_starting_boxes(work, sources.given_start, stored)


def decisions_near(paths: Sequence[Path], output: Path | None = None) -> list[Path]:
    places = [place for path in paths for place in (path, path.absolute().parent)]
    if paths and output:
        places.insert(0, output.parent)
    return saved_near(places)


def gold_shown_near(sources: Sources) -> set[Key]:
    """The gold that workers' pages have shown, by the records that lie around these files."""
    shown = set(Folder(sources.owner).record.shown_gold) if sources.owner else set()
    for path in decisions_near(paths_in(sources.answers)):
        if has_check(path.parent):
            shown |= SavedCheck.read(path.parent).shown_gold
    return shown


def _refuse_exports_of_a_campaign(sources: Sources) -> None:
    """Read as loose files, a campaign's exports would count without meeting its gold."""
    if not (owner := sources.owner):
        return
    exports = owner / layout.EXPORTS
    inside = [path for path in paths_in(sources.answers) if path.resolve().is_relative_to(exports)]
    if inside and Folder(owner).gold_keys:
        raise InputError(
            "these answers belong to a campaign, whose gold checks them",
            file=inside[0],
            remedy=f"Name the campaign's folder, {owner}, in their place.",
        )


def _saved_check(sources: Sources, choices: Choices, found: Sequence[Path]) -> SavedCheck | None:
    """The check that `workers` last made of these answers, in a folder that is given or near."""
    work = sources.loose_work
    if choices.workers_folder and has_check(choices.workers_folder):
        folders = [choices.workers_folder]
    elif checked := [path for path in (*choices.decisions, *found) if has_check(path.parent)]:
        ids = set(answer_ids(work))
        given = [path for path in checked if path in choices.decisions]
        folders = folders_that_list(ids, given) or folders_that_list(ids, checked)
    else:
        folders = []
    checks = list(map(SavedCheck.read, folders))
    if not checks:
        return None
    shown = frozenset(key for each in checks for key in each.shown_gold)
    first, *others = (dataclasses.replace(each, shown_gold=shown) for each in checks)
    if all(each.files() == first.files() for each in others):
        if sources.gold is None or first.pass_rule != PassRule():
            announce(f"using the gold and the pass rule that {folders[0]} has, where none is given")
        return first
    if sources.gold is None:
        raise InputError(
            f"{listed(folders)} checked these answers in different ways",
            remedy="Name the decisions.csv that counts with "
            + option("decisions")
            + ", or give "
            + option("gold")
            + ".",
        )
    return SavedCheck(first.gold, PassRule(), None, None, shown)


def _with_starting_boxes(
    work: Dataset, given: Dataset | None, stored: Dataset | None
) -> tuple[Dataset, Dataset | None]:
    """The work with the starting boxes' warnings, and those boxes. An export may carry some too."""
    if given is not None and (given.segments_in(work) < 0).all():
        cause = "none of these starting boxes is for a segment that was answered"
        raise InputError(cause, file=given.origin.file, remedy="Check that the video ids agree.")
    is_exported = work.answers.status == PREDICTION
    parts = []
    if (known := given or stored) is not None:
        work = work.with_warnings(*known.messages)
        is_exported &= ~np.isin(work.answers.segment, known.segments_in(work)[known.box_segment])
        parts.append(known)
    if is_exported.any():
        parts.append(work.select(answers=is_exported))
    return work, combine(parts) if parts else None


def _joined_checks(
    reviews: Dataset | None, corrections: list[Dataset], work: Dataset
) -> Dataset | None:
    """The answers to the rounds of review, and the builder's own files, which are marked so."""
    parts = [] if reviews is None else [reviews]
    for each in corrections:
        marks = {**each.answers.extra, BY_BUILDER: [True] * len(each.answers)}
        parts.append(each.replace(answers=each.answers.replace(marks)))
    if not parts:
        return None
    checks = combine([resized_like(each, work) for each in parts])
    checks = with_one_name_each(checks.select(answers=checks.answers.is_work), checks, work)
    # One export may have a worker's number and the other their email. The work's name stays.
    workers = set(work.answers.worker)
    answers = checks.answers
    names = zip(answers.worker, answers.cells(WORKER_ID), strict=True)
    own = objects(number if number and number in workers else name for name, number in names)
    return checks.replace(answers=answers.replace(worker=own))
