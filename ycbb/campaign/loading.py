"""All that a campaign's calls work from, read from its folder or from loose files."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from msgspec.structs import replace

from ycbb.campaign import folder as layout, inbox
from ycbb.campaign.bundles.starting_boxes import of_bundles_around
from ycbb.campaign.folder import Folder
from ycbb.campaign.record import PassRule
from ycbb.campaign.worker_names import with_workers
from ycbb.core.benchmark import Benchmark, vocabulary_of
from ycbb.core.combine import combine
from ycbb.core.dataset import Dataset
from ycbb.core.errors import InputError
from ycbb.core.messages import Message, Words, option
from ycbb.core.tables import PREDICTION
from ycbb.core.warnings import all_of, without_effect
from ycbb.formats.inputs import Data, StrPath, opened, paths_in
from ycbb.publishing.opening import with_releases_opened
from ycbb.quality.attempts import GoldCheck
from ycbb.quality.evidence import Bar
from ycbb.quality.gold import check_against_gold
from ycbb.quality.track_comparison import Rule
from ycbb.quality.verdicts import Review, review

if TYPE_CHECKING:
    from ycbb.campaign.decisions import Decisions, Identity

_USUAL = PassRule.model_validate({})


@dataclass(frozen=True)
class Given:
    """The arguments of `Campaign`."""

    answers: Data
    gold: Data | None
    vocabulary: StrPath | None
    start_from: Data | None
    rule: Rule
    bar: Bar

    @cached_property
    def folder(self) -> Path | None:
        paths = paths_in(self.answers)
        if not (found := [path for path in paths if layout.is_campaign(path)]):
            return None
        if isinstance(self.answers, list | tuple) and len(self.answers) > 1:
            remedy = f"Give it alone, and put the other files in {found[0] / layout.EXPORTS}."
            raise InputError("this is a whole campaign", file=found[0], remedy=remedy)
        return found[0]

    @property
    def owner(self) -> Path | None:
        """The campaign that the answers belong to, even where its exports are named one by one."""
        homes = (home for path in paths_in(self.answers) for home in path.resolve().parents)
        return self.folder or next((at for at in homes if (at / layout.RECORD).is_file()), None)


class CampaignInputs:
    def __init__(self, given: Given) -> None:
        self.paths, self.rule, self.bar = paths_in(given.answers), given.rule, given.bar
        self.folder = Folder(given.folder) if given.folder else None
        self.owner = given.owner
        self.gold = None if given.gold is None else opened(given.gold)
        self.checks: Dataset | None = None
        self.first_boxes: Dataset | None = None
        starts = [] if given.start_from is None else [opened(given.start_from)]
        if self.folder:
            self.work = self._from_folder(self.folder, given)
        else:
            self.work = with_workers(with_releases_opened(given.answers))
            self.work = self.work.noting(*self._unused_rules())
        own = Benchmark.of(self.work)
        if self.folder:
            own = Benchmark(self.folder.record.name, vocabulary=self.folder.vocabulary)
            self.work = own.stated_in(self.work)
        self.classes = vocabulary_of(self.work, given.vocabulary)
        is_stated = given.vocabulary or (
            own.vocabulary and self.classes != vocabulary_of(None, None)
        )
        self.benchmark = (
            replace(own, vocabulary=self.classes if is_stated else None)
            if given.vocabulary or self.folder
            else own
        )
        self.start = self._starting_boxes(starts)

    def _from_folder(self, folder: Folder, given: Given) -> Dataset:
        paths, notes = inbox.exports_of(folder)
        found = inbox.sorted_out(folder, with_workers(paths) if paths else None)
        self.first_boxes = found.first_boxes
        self.checks, rule, bar = found.checks, self.rule, self.bar
        asked = {"iou": rule.iou, "allowed_misses": rule.allowed_misses, "miss_unit": rule.unit}
        asked |= {"tolerance": rule.tolerance, "bar": bar.score, "confidence": bar.confidence}
        asked = {name: value for name, value in asked.items() if value != getattr(_USUAL, name)}
        now = folder.record.pass_rule.model_copy(update=asked)
        self.rule = Rule(now.iou, now.allowed_misses, now.miss_unit, now.tolerance)
        self.bar = Bar(now.bar, now.confidence)
        if changed := [
            name for name in asked if asked[name] != getattr(folder.record.pass_rule, name)
        ]:
            notes.append(_for_now(all_of(changed), f"pass_rule in {folder.path / layout.RECORD}"))
        if given.vocabulary:
            notes.append(_for_now(option("vocabulary"), folder.path / layout.VOCABULARY))
        if self.gold is None:
            self.gold = found.gold
        else:
            notes.append(
                Message(
                    "not remembered",
                    option("gold")
                    + " takes the place of the campaign's own gold for this command only. Give it "
                    "to `ycbb tasks` for the campaign to keep it.",
                )
            )
        return found.work.noting(*notes)

    def _starting_boxes(self, starts: list[Dataset]) -> Dataset | None:
        for given in starts:
            if (given.segments_in(self.work) < 0).all():
                cause = "none of these starting boxes is for a segment that was answered"
                remedy = "Check that the video ids agree."
                raise InputError(cause, file=given.origin.file, remedy=remedy)
        if not starts:
            found, notes = (
                (self.folder.start, []) if self.folder else of_bundles_around(self.paths, self.work)
            )
            starts, self.work = [] if found is None else [found], self.work.noting(*notes)
        is_prediction = self.work.answers.status == PREDICTION
        for given in starts:  # An export may carry the very boxes that were given.
            self.work = self.work.noting(*given.messages)
            drawn_on = given.segments_in(self.work)[given.box_segment]
            is_prediction &= ~np.isin(self.work.answers.segment, drawn_on)
        if is_prediction.any():
            starts.append(self.work.select(answers=is_prediction))
        return combine(starts) if starts else None

    def _unused_rules(self) -> list[Message]:
        rule, bar = self.rule, self.bar
        if self.gold is not None:
            return []
        return without_effect(
            "without " + option("gold"),
            allowed_misses=rule.allowed_misses != Rule.allowed_misses,
            miss_unit=rule.unit != Rule.unit,
            tolerance=rule.tolerance,
            bar=bar.score != Bar.score,
            confidence=bar.confidence != Bar.confidence,
        )

    def skipping(self, skip_contested: bool) -> tuple[bool, list[Message]]:
        """Whether contested gold is skipped, and a warning if asking was in vain or is not kept."""
        kept = self.folder is None or self.folder.record.pass_rule.skip_contested
        if self.folder and kept and not skip_contested:
            place = f"pass_rule in {self.folder.path / layout.RECORD}"
            return False, [_for_now(option("skip_contested", False), place)]
        is_vain = self.gold is None and not skip_contested
        return skip_contested and kept, [
            *without_effect("without " + option("gold"), skip_contested=is_vain)
        ]

    def require_answers(self) -> None:
        if self.folder and not (self.work.answers.is_work.any() or self.checks):
            remedy = f"`{self.folder.command('status')}` says what to do next."
            raise InputError(
                "no worker's answer has come back yet", file=self.folder.path, remedy=remedy
            )

    def check(self, skip_contested: bool) -> GoldCheck | None:
        if self.gold is None:
            return None
        return check_against_gold(
            self.work,
            self.gold,
            self.rule,
            self.classes,
            skip_contested=skip_contested,
            must_be_met=self.folder is None,
        )

    def review(self, check: GoldCheck | None, decided: dict[int, str]) -> Review:
        return review(self.work, check, self.classes, self.bar, self.start, decided)

    @cached_property
    def identities(self) -> list["Identity"]:
        from ycbb.campaign.decisions import identities

        return identities(self.work)

    def decisions(
        self, given: Sequence[Path], kept: Path | None = None, near: Sequence[Path] = ()
    ) -> "Decisions":
        """Unless they are kept somewhere, saved ones are sought `near` these and the answers."""
        from ycbb.campaign.decisions import NAME, Decisions
        from ycbb.campaign.saved_decisions import beside_review_pages, gathered

        found = list[Path]()
        if self.folder:
            own = self.folder.path / layout.WORKERS / NAME
            kept = kept or own
            found = beside_review_pages([self.folder.path])
            found = [path for path in dict.fromkeys([own, *found]) if path.is_file()]
            found = [path for path in found if path.resolve() != kept.resolve()]
        elif kept is None and self.paths:
            places = (place for path in self.paths for place in (path, path.absolute().parent))
            found = beside_review_pages([Path(), *near, *places])
        if not (given or found or (kept and kept.is_file())):
            return Decisions()
        return gathered(self.identities, kept=kept, given=given, found=found)


def _for_now(options: Words, place: object) -> Message:
    advice = f". For later commands to agree, edit {place}."
    return Message("not remembered", "The campaign does not remember " + options + advice)
