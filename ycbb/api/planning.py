"""Starting an annotation campaign from captions."""

from pathlib import Path

from ycbb.api import inputs
from ycbb.api.inputs import Data, StrPath, opened
from ycbb.api.results import TableResult
from ycbb.core.editable import check_unedited
from ycbb.core.errors import counted
from ycbb.core.files import protecting_inputs, write_file
from ycbb.core.names import clip_name
from ycbb.core.splits import only_split
from ycbb.core.vocabulary import load_vocabulary
from ycbb.formats import manifest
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
