"""Starting an annotation campaign from captions."""

from collections.abc import Sequence
from pathlib import Path
from typing import Unpack

from ycbb.campaign.bundles import tasks
from ycbb.campaign.bundles.tools import tool_named
from ycbb.campaign.folder import Folder, is_campaign
from ycbb.campaign.loading import Sources, open_state
from ycbb.campaign.rounds import Request, first_round, next_round
from ycbb.campaign.worker_names import AS_IMPORTED
from ycbb.core import nouns
from ycbb.core.benchmark import vocabulary_of
from ycbb.core.errors import InputError, counted
from ycbb.core.limits import check_range
from ycbb.core.messages import Words, option
from ycbb.core.names import clip_name
from ycbb.core.splits import only_split
from ycbb.core.storage.files import decode, protecting_inputs
from ycbb.core.storage.guard import Authorship, write_editable
from ycbb.core.storage.locks import one_writer
from ycbb.core.storage.spreadsheet_text import rows_to_csv
from ycbb.core.storage.suffixes import suffix_of
from ycbb.formats import manifest
from ycbb.formats.inputs import Data, StrPath, opened
from ycbb.report.results import Result
from ycbb.scoring.methods import takes_reading
from ycbb.scoring.reading.options import Reading, ReadingOptions


@protecting_inputs()
def draft_vocabulary(
    captions: Data, top: int, *, out: StrPath | None = None, split: str | None = None
) -> Result:
    """The `top` most frequent nouns of the sentences, as a vocabulary to edit."""
    check_range(1, top=top)
    dataset = only_split(opened(captions), split)
    tasks.require_sentences(dataset)
    draft = nouns.draft_vocabulary(dataset.segments.sentence, top)
    lines: list[Words] = [*_lines_of(draft)]

    def recognise(_: str, old: bytes) -> Authorship:
        """An earlier release's draft is what these captions give for as many classes."""
        found = decode(old, str(out), has_blobs=True).splitlines()
        is_draft = found == _lines_of(nouns.draft_vocabulary(dataset.segments.sentence, len(found)))
        return Authorship.PROBABLY_OURS if is_draft else Authorship.EDITED

    if out:
        suffix_of(out, (".txt", ".csv"), "a vocabulary")
        content = "".join(f"{line}\n" for line in lines).encode()
        write_editable(Path(out), content, recognise, "vocabulary")
        wrote = f"Wrote {counted(len(draft), 'class')} to {out}."
        lines = [f"{wrote} Edit it, then pass it as " + option("vocabulary") + "."]
    rows = [{"forms": forms, "count": count} for forms, count in draft]
    facts = {"classes": [forms for forms, _ in draft]}
    return Result(facts, lines, table=rows).with_warnings(dataset.messages)


def _lines_of(draft: Sequence[tuple[Sequence[str], int]]) -> list[str]:
    return [f"{', '.join(forms)}  # {count}" for forms, count in draft]


@protecting_inputs()
def plan_tasks(
    captions: Data,
    *,
    out: StrPath | None = None,
    gold: Data | None = None,
    batch_size: int = 100,
    split: str | None = None,
    vocabulary: StrPath | None = None,
    seed: int = 0,
) -> Result:
    """Deal the segments that name a vocabulary word into batches. `out` is the manifest."""
    check_range(1, batch_size=batch_size)
    dataset, clips = (
        only_split(opened(captions), split),
        None if gold is None else opened(gold, AS_IMPORTED),
    )
    plan = tasks.plan(dataset, vocabulary_of(dataset, vocabulary), batch_size, clips, seed)
    rows = [{"file": clip_name(row["video"], row["segment"]) + ".txt", **row} for row in plan]
    if out:
        suffix_of(out, (".csv", ".txt"), "a manifest")
        content = rows_to_csv(rows).encode()
        write_editable(Path(out), content, manifest.recogniser(content), "manifest")
    batches = sum(row["gold"] for row in rows)
    dealt = f"{counted(len(rows) - batches, 'task')} in {counted(batches, 'batch')}"
    lines = [f"Wrote {out}: " * bool(out) + f"{dealt}, each with a gold clip."]
    if gold is None:
        lines.append(
            "Annotate the rows marked gold yourself; they are what workers are checked against."
        )
    facts = {"segments": len(rows), "tasks": len(rows) - batches, "batches": batches}
    warnings = [*dataset.messages, *(clips.messages if clips else ())]
    return Result(facts, lines, table=rows).with_warnings(warnings)


@takes_reading()
@protecting_inputs()
def bundle_tasks(
    captions: Data,
    videos: StrPath,
    out: StrPath,
    *,
    to: str,
    gold: Data | None = None,
    copies: int | None = None,
    start_from: Data | None = None,
    queue: StrPath | None = None,
    batch_size: int | None = None,
    split: str | None = None,
    vocabulary: StrPath | None = None,
    seed: int | None = None,
    name: str | None = None,
    one_box: bool = False,
    iou: float | None = None,
    allowed_misses: int | None = None,
    **reading: Unpack[ReadingOptions],
) -> Result:
    """Start a campaign in the folder `out`, for the tool `to`: cvat or label-studio.

    `start_from` has boxes for workers to correct, which are read as `score` reads predictions. With
    `queue`, from a merge, the tasks are that queue's, for its verifiers. `one_box` asks first for
    one box for each object, for `track` to follow. Calling again cuts only the clips that are not
    there yet, and keeps each setting that is not given again. Once the campaign has gone on, it is
    `Campaign.tasks`. `iou` and `allowed_misses` set the pass rule, which the instructions state.
    """
    tool, rule = tool_named(to), {"iou": iou, "allowed_misses": allowed_misses}
    request = Request(
        captions=captions,
        videos=videos,
        gold=gold,
        copies=copies,
        start_from=start_from,
        queue=queue,
        batch_size=batch_size,
        split=split,
        vocabulary=vocabulary,
        seed=seed,
        name=name,
        reading=Reading.parse(**reading),
        one_box=one_box,
    )
    with one_writer(Path(out)):
        is_dealt = is_campaign(Path(out)) and Path(out, manifest.NAME).is_file()
        record = Folder(Path(out)).record if is_dealt else None
        if (
            record
            and tool == record.tool
            and (queue or "round2" in record.rounds or record.withdrawn)
        ):
            state = open_state(Sources(out, rule=rule))
            assert state.folder
            return next_round(state, state.folder, request)
        if record and not queue and len(record.rounds) > 1 and tool != record.tool:
            remedy = "Leave " + option("to") + " as it was, or name a new folder."
            raise InputError(f"this campaign is for {record.tool}", file=out, remedy=remedy)
        return first_round(Path(out), tool, request, rule)
