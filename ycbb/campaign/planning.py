"""Starting an annotation campaign from captions."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Unpack

from ycbb.campaign.bundles import tasks
from ycbb.campaign.bundles.batches import Row
from ycbb.campaign.bundles.bundle import NewRound
from ycbb.campaign.bundles.tools import tool_named
from ycbb.campaign.folder import Folder, is_campaign
from ycbb.campaign.loading import Sources, open_state
from ycbb.campaign.options import BatchOptions, BundleOptions, PassOptions
from ycbb.campaign.record import BATCH_SIZE
from ycbb.campaign.rounds import RoundRequest, first_round, next_round
from ycbb.campaign.sentences import with_corrections_kept
from ycbb.campaign.worker_names import AS_IMPORTED
from ycbb.core import nouns
from ycbb.core.benchmark import vocabulary_of
from ycbb.core.errors import InputError, counted
from ycbb.core.limits import check_range
from ycbb.core.messages import option
from ycbb.core.names import clip_name
from ycbb.core.options import check_keywords
from ycbb.core.splits import only_split
from ycbb.core.storage.guard import (
    write_editable,
)
from ycbb.core.storage.locks import one_writer
from ycbb.core.storage.spreadsheet_text import rows_to_csv
from ycbb.core.storage.suffixes import suffix_of
from ycbb.formats import manifest, options as opt
from ycbb.formats.inputs import Data, StrPath, opened
from ycbb.report.results import Result, data_frame, not_in_json, public_call, result
from ycbb.report.tables import Block

if TYPE_CHECKING:
    import pandas as pd


@result
class DraftVocabulary(Result):
    """Its table has each class's forms, and how often they occur."""

    classes: list[Sequence[str]]
    counts: list[int] = not_in_json()
    out: StrPath | None = not_in_json()

    @property
    def lines(self) -> list[str]:
        pairs = zip(self.classes, self.counts, strict=True)
        return [f"{', '.join(forms)}  # {count}" for forms, count in pairs]

    def _blocks(self) -> Sequence[Block]:
        if not self.out:
            return self.lines
        wrote = f"Wrote {counted(len(self.classes), 'class')} to {self.out}."
        return [f"{wrote} Edit it, then pass it as " + option("vocabulary") + "."]

    def to_pandas(self) -> "pd.DataFrame":
        pairs = zip(self.classes, self.counts, strict=True)
        return data_frame({"forms": forms, "count": count} for forms, count in pairs)


@result
class Plan(Result):
    """Its table is the manifest."""

    segments: int
    tasks: int
    batches: int
    rows: list[Row] = not_in_json()
    has_gold: bool = not_in_json()
    out: StrPath | None = not_in_json()

    def _blocks(self) -> Iterator[Block]:
        dealt = f"{counted(self.tasks, 'task')} in {counted(self.batches, 'batch')}"
        opening = f"Wrote {self.out}: " if self.out else ""
        yield f"{opening}{dealt}, each with a gold clip."
        if not self.has_gold:
            yield "Annotate the rows marked gold yourself. Workers are checked against them."

    def to_pandas(self) -> "pd.DataFrame":
        return data_frame(self.rows)


@public_call
def draft_vocabulary(
    captions: Data, top: int, *, out: StrPath | None = None, split: opt.Split = None
) -> DraftVocabulary:
    """List the `top` most frequent nouns of the sentences, as a vocabulary to edit."""
    check_range(1, top=top)
    dataset = only_split(opened(captions), split)
    tasks.require_sentences(dataset)
    found = nouns.draft_vocabulary(dataset.segments.sentence, top)
    draft = DraftVocabulary(
        classes=[forms for forms, _ in found],
        counts=[count for _, count in found],
        out=out,
        messages=dataset.messages,
    )
    if out:
        suffix_of(out, (".txt", ".csv"), "a vocabulary")
        content = "".join(f"{line}\n" for line in draft.lines)
        write_editable(Path(out), content.encode(), "vocabulary")
    return draft


@public_call
def plan_tasks(
    captions: Data, *, out: StrPath | None = None, **options: Unpack[BatchOptions]
) -> Plan:
    """Deal the segments that name a vocabulary word into batches. `out` is the manifest."""
    check_keywords(options, BatchOptions)
    check_range(1, batch_size=options.get("batch_size"))
    check_range(0, seed=options.get("seed"))
    dataset = only_split(opened(captions), options.get("split"))
    given_gold = options.get("gold")
    gold = None if given_gold is None else opened(given_gold, AS_IMPORTED)
    classes = vocabulary_of(dataset, options.get("vocabulary"))
    batch_size = options.get("batch_size") or BATCH_SIZE
    planned = tasks.plan(dataset, classes, batch_size, gold, options.get("seed") or 0)
    rows = [{"file": clip_name(row["video"], row["segment"]) + ".txt", **row} for row in planned]
    if out:
        suffix_of(out, (".csv", ".txt"), "a manifest")
        write_editable(Path(out), rows_to_csv(rows).encode(), "manifest")
    batches = sum(row["gold"] for row in rows)
    return Plan(
        segments=len(rows),
        tasks=len(rows) - batches,
        batches=batches,
        rows=rows,
        has_gold=gold is not None,
        out=out,
        messages=[*dataset.messages, *(gold.messages if gold else ())],
    )


@public_call
def bundle_tasks(
    captions: Data, videos: StrPath, out: StrPath, *, to: str, **options: Unpack[BundleOptions]
) -> NewRound:
    """Start a campaign in the folder `out`, for the tool `to`: cvat or label-studio.

    Calling again cuts only the clips that are not there yet, and keeps each setting that is not
    given again. Once the campaign has gone on, this is `Campaign.tasks`.
    """
    check_keywords(options, BundleOptions)
    tool = tool_named(to)
    home = Path(out)
    rule = {name: options.get(name) for name in PassOptions.__annotations__}
    request = RoundRequest(captions, videos, options, options.get("one_box", False))
    with one_writer(home):
        if not (is_campaign(home) and (home / manifest.NAME).is_file()):
            return first_round(home, tool, request, rule)
        folder = Folder(home)
        record = folder.record
        if record.old_sentences:
            request = replace(request, captions=with_corrections_kept(opened(captions), folder))
        has_gone_on = "round2" in record.rounds or record.withdrawn
        if tool == record.tool and (request.queue or has_gone_on):
            state = open_state(Sources(home, rule=rule))
            assert state.folder
            return next_round(state, state.folder, request)
        if tool != record.tool and not request.queue and len(record.rounds) > 1:
            remedy = "Leave " + option("to") + " as it was, or name a new folder."
            raise InputError(f"this campaign is for {record.tool}", file=home, remedy=remedy)
        return first_round(home, tool, request, rule)
