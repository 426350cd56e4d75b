"""The log of the review page, which lies beside decisions.csv and has a line for each step.

A step is on disk once its line is, which takes no longer in a large campaign. decisions.csv names
the last step that it includes, and every reader applies the later ones. So nothing is lost if the
server is killed before it has rewritten that file, or if someone saves an older copy over it.
"""

import os
from collections import defaultdict
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import Any

import msgspec

from ycbb.core.limits import check_version
from ycbb.core.storage.files import read_bytes
from ycbb.core.storage.scratch import cannot_write

NAME = "review-log.jsonl"
TOLD = "told_to_worker"
"""A column for a person's reason, which the worker's page repeats."""
_VERSION = 1
Row = dict[str, Any]


class Step(msgspec.Struct, frozen=True):
    id: str
    at: str
    before: str | None
    """The person's decision that this one replaced."""
    row: Row
    """The answer's row of decisions.csv, after the step."""
    format_version: int = _VERSION


def append(folder: Path, steps: Sequence[Step]) -> int:
    """Put the steps on disk in one write, and return how many bytes that took."""
    # The line break in front ends any line that a kill or a full disk has torn.
    content = b"\n" + msgspec.json.Encoder().encode_lines(steps)
    try:
        with (folder / NAME).open("ab") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
    except OSError as error:
        raise cannot_write(folder / NAME, error) from error
    return len(content)


def read(folder: Path) -> list[Step]:
    """Read the steps. A torn line was never shown as saved, and is passed over."""
    path = folder / NAME
    steps = []
    for line in read_bytes(path, protect=False).splitlines() if path.is_file() else ():
        try:
            stated = msgspec.json.decode(line, type=dict[str, Any])
        except msgspec.DecodeError:
            continue
        check_version(stated.get("format_version", 1), _VERSION, "log of a review", path)
        steps.append(msgspec.convert(stated, Step))
    return steps


def after(steps: list[Step], included: Collection[str | None]) -> list[Step]:
    """Return the steps that follow the last of those that a file says it includes."""
    last = max((k for k, step in enumerate(steps) if step.id in included), default=-1)
    return steps[last + 1 :]


def replay(rows: list[Row], steps: Sequence[Step]) -> list[Row]:
    """Apply the steps to the rows. Return the rows that stand because they were edited by hand."""
    by_id = defaultdict(list)
    for row in rows if steps else ():
        by_id[row["answer_id"]].append(row)
    # For each row: whether it was edited by hand, which its first step tells, and its last step.
    fates: dict[int, tuple[bool, Row]] = {}
    for step in steps:
        new = step.row
        if not (own := by_id[new["answer_id"]]):
            rows.append(dict(new))
            own.append(rows[-1])
            fates[id(rows[-1])] = False, new
            continue
        row = max(
            own, key=lambda each: [each[n] == new[n] for n in ("batch", "assignment", "answer")]
        )
        differs = row["decided_by"] == "person" and row["decision"] != step.before
        is_edited = fates[id(row)][0] if id(row) in fates else differs
        fates[id(row)] = is_edited, new
        if is_edited:
            if row["decision"] == new["decision"]:
                row[TOLD] = row.get(TOLD) or new.get(TOLD)
            continue
        is_taken_back = new["decided_by"] != "person"
        row["decision"] = row["suggested"] if is_taken_back else new["decision"]
        row["decided_by"] = new["decided_by"]
        row[TOLD] = new.get(TOLD)
    return [
        row
        for row in rows
        if (fate := fates.get(id(row))) and fate[0] and row["decision"] != fate[1]["decision"]
    ]
