"""The work of `Campaign.check_gold` and `Campaign.workers`."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ycbb.campaign import folder as layout
from ycbb.campaign.folder import Folder
from ycbb.campaign.loading import CampaignInputs
from ycbb.campaign.pages import tables
from ycbb.core.combine import renamed_like, with_captions
from ycbb.core.dataset import Dataset
from ycbb.core.errors import InputError
from ycbb.core.files import write_file
from ycbb.core.messages import Message, option
from ycbb.core.suffixes import suffix_of
from ycbb.core.warnings import without_effect
from ycbb.formats.inputs import Data, StrPath, opened
from ycbb.formats.label_studio.writer import CLIPS
from ycbb.quality.evidence import standings
from ycbb.quality.verdicts import Review
from ycbb.report.results import Result
from ycbb.report.tables import Block

if TYPE_CHECKING:
    from ycbb.campaign.decisions import Decisions
    from ycbb.campaign.pages.pictures import Pictures


@dataclass(frozen=True)
class Backdrop:
    """Where the pages find their pictures and sentences."""

    frames: StrPath | None = None
    videos: StrPath | None = None
    captions: Data | None = None

    def opened(self, campaign: CampaignInputs) -> tuple[Dataset, "Pictures"]:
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


def check_gold(
    campaign: CampaignInputs, skip_contested: bool, out: StrPath | None, backdrop: Backdrop
) -> Result:
    campaign.require_answers()
    if (check := campaign.check(skip_contested)) is None:
        remedy = "Give " + option("gold") + "."
        if campaign.folder:
            remedy = "Annotate the batch named gold, or give " + option("gold") + "."
        raise InputError("there is no gold to check against", remedy=remedy)
    warnings = list(check.warnings)
    if any(attempt.pooled for attempt in check.attempts):
        warnings.append(
            Message(
                "pooled gold",
                "Gold images are pooled, and judged here by the rule for one clip. `workers` "
                "judges them by each worker's score, so its verdicts can differ.",
            )
        )
    if not out:
        given = {name: value is not None for name, value in vars(backdrop).items()}
        warnings += without_effect("without " + option("out"), **given)
    else:
        from ycbb.campaign.pages.gold_page import gold_page

        suffix_of(out, [".html"], "the page of misses")
        usual = campaign.check(True) if check.contested and not skip_contested else None
        _, pictures = backdrop.opened(campaign)
        verdicts = standings(usual or check, campaign.bar)
        write_file(Path(out), gold_page(check, verdicts, campaign.bar, pictures, warnings))
        warnings += pictures.warnings
    facts = {"passed": check.passed, "attempts": check.attempts, "contested": check.contested}
    facts |= {"warnings": warnings}
    return Result(facts, tables.gold_blocks(check), check.passed, table=check.attempts)


def workers(
    campaign: CampaignInputs,
    top: int,
    skip_contested: bool,
    out: Path | None,
    decisions: Sequence[Path],
    worker_pages: bool,
    backdrop: Backdrop,
) -> Result:
    campaign.require_answers()
    out = out or (campaign.folder.path / layout.WORKERS if campaign.folder else None)
    if not out and (worker_pages or backdrop.frames or backdrop.videos):
        cause = (
            option("worker_pages")
            + ", "
            + option("frames")
            + " and "
            + option("videos")
            + " are for pages"
        )
        raise InputError(cause, remedy="Give " + option("out") + ".")
    earlier = campaign.decisions(decisions, out and out / "decisions.csv")
    skips, notes = campaign.skipping(skip_contested)
    check = campaign.check(skips)
    result = campaign.review(check, earlier.by_person)
    verifiers, bar = result.verifiers(top), campaign.bar
    warnings = [*result.warnings, *earlier.warnings, *notes, *too_few(verifiers, top)]
    warnings += without_effect(
        "without " + option("out"), captions=backdrop.captions is not None and not out
    )
    lines = tables.review_lines(result, bar if check else None, verifiers)
    if out:
        from ycbb.campaign.pages.workers_site import Site

        work, pictures = backdrop.opened(campaign)
        site = Site(work, result, check, bar, pictures, worker_pages)
        owner = Folder(campaign.owner) if campaign.owner else None  # It must know what is shown.
        rows = decision_rows_of(campaign, result, earlier)
        site.write(out, rows, verifiers, warnings, owner.note_shown if owner else None)
        warnings += site.warnings
        lines.append(f"Wrote workers.csv, decisions.csv, index.html and review.html to {out}.")
        if worker_pages:
            lines.append(f"Wrote a page for each worker to {out / 'workers'}.")
    facts = {name: getattr(result, name) for name in ("workers", "decisions", "cancelled")}
    facts |= {"warnings": warnings, "verifiers": verifiers}
    facts |= {"decision_counts": result.decision_counts, "bar": bar.score}
    facts |= {"confidence": bar.confidence, "contested": check.contested if check else []}
    blocks: list[Block] = [tables.workers_table(result.workers), *lines]
    return Result(facts, blocks, table=result.workers)


def decision_rows_of(
    campaign: CampaignInputs, review: Review, earlier: "Decisions"
) -> list[dict[str, Any]]:
    from ycbb.campaign.decisions import decision_rows

    ids = [each.id for each in campaign.identities]
    return decision_rows(list(map(vars, review.decisions)), ids, earlier)


def too_few(verifiers: list[str], top: int) -> list[Message]:
    text = f"Too few workers are accurate enough to verify: {len(verifiers):,} of {top:,}."
    return [Message("few verifiers", text)] * (len(verifiers) < top)
