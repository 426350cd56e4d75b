"""Starting an annotation campaign from captions."""

from pathlib import Path

from ycbb.api import inputs
from ycbb.api.inputs import Data, StrPath, opened
from ycbb.api.results import TableResult
from ycbb.core.editable import check_unedited
from ycbb.core.errors import InputError, counted
from ycbb.core.files import protecting_inputs, write_file
from ycbb.core.names import clip_name
from ycbb.core.splits import only_split
from ycbb.core.vocabulary import load_vocabulary
from ycbb.formats import manifest
from ycbb.formats.format import Import
from ycbb.formats.parsing.source import Hints
from ycbb.formats.parsing.spreadsheet_text import rows_to_csv
from ycbb.quality import tasks


@protecting_inputs()
def draft_vocabulary(
    captions: Data, top: int, *, out: StrPath | None = None, split: str | None = None
) -> TableResult:
    """The `top` most frequent nouns of the sentences, as a vocabulary to edit."""
    inputs.check_range(1, top=top)
    draft = tasks.draft_vocabulary(only_split(opened(captions), split), top)
    lines = [f"{', '.join(forms)}  # {count}" for forms, count in draft]
    if out:
        content = "".join(f"{line}\n" for line in lines).encode()
        check_unedited(Path(out), content, bytes.strip)
        write_file(Path(out), content)
        wrote = f"Wrote {counted(len(draft), 'class')} to {out}."
        lines = [f"{wrote} Edit it, then pass it as `vocabulary=`."]
    rows = [{"forms": forms, "count": count} for forms, count in draft]
    return TableResult({"classes": [forms for forms, _ in draft]}, lines, table=rows)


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
) -> TableResult:
    """Deal the segments that name a vocabulary word into batches. `out` is the manifest."""
    inputs.check_range(1, batch_size=batch_size)
    dataset, clips = only_split(opened(captions), split), None if gold is None else opened(gold)
    plan = tasks.plan(dataset, load_vocabulary(vocabulary), batch_size, clips, seed)
    rows = [{"file": clip_name(row["video"], row["segment"]) + ".txt", **row} for row in plan]
    if out:
        manifest.check_replaceable(Path(out), content := rows_to_csv(rows).encode())
        write_file(Path(out), content)
    batches = sum(row["gold"] for row in rows)
    dealt = f"{counted(len(rows) - batches, 'task')} in {counted(batches, 'batch')}"
    lines = [f"Wrote {out}: " * bool(out) + f"{dealt}, each with a gold clip."]
    if gold is None:
        lines.append(
            "Annotate the rows marked gold yourself; they are what workers are checked against."
        )
    facts = {"segments": len(rows), "tasks": len(rows) - batches, "batches": batches}
    return TableResult(facts, lines, table=rows)


@protecting_inputs()
def bundle_tasks(
    captions: Data,
    videos: StrPath,
    out: StrPath,
    *,
    to: str,
    gold: Data | None = None,
    copies: int = 1,
    start_from: Data | None = None,
    queue: StrPath | None = None,
    batch_size: int = 100,
    split: str | None = None,
    vocabulary: StrPath | None = None,
    seed: int = 0,
) -> TableResult:
    """Plan the batches, and write all that the tool `to` needs: cvat or label-studio.

    `start_from` has boxes for workers to correct. With `queue`, from a merge, the tasks are that
    queue's, for its verifiers. Calling again cuts only the clips that are not there yet.
    """
    from ycbb.bundle import making, verifying

    inputs.check_range(1, batch_size=batch_size)
    inputs.check_range(1, 100, copies=copies)
    if queue and gold is not None:
        raise InputError("verifiers get no gold clips", remedy="Leave out `gold=` or `queue=`.")
    whole, classes = opened(captions), load_vocabulary(vocabulary)
    dataset = only_split(whole, split)
    if queue and start_from is None:
        start_from = verifying.release_beside(Path(queue))
    how = Import(hints=Hints(dataset, classes))
    made = making.make(
        making.Order(
            captions=dataset,
            videos=Path(videos),
            folder=Path(out),
            tool=to,
            vocabulary=classes,
            gold=None if gold is None else opened(gold, Import(captions=whole)),
            start=None if start_from is None else opened(start_from, how),
            queue=Path(queue) if queue else None,
            copies=copies,
            batch_size=batch_size,
            seed=seed,
        )
    )
    return TableResult(made.facts, made.lines, bool(made.rows), table=made.rows)
