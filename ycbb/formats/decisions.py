"""Read back the decisions that `ycbb workers` wrote, after a person has edited them."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from ycbb.core.dataset import Dataset
from ycbb.core.files import read_bytes
from ycbb.formats.parsing.headers import find_header
from ycbb.formats.parsing.sheet import read_sheet
from ycbb.formats.parsing.source import Source


def read_decisions(path: Path, work: Dataset, workers: Sequence[str]) -> dict[int, bool]:
    """False for each rejected answer, and True for one that is accepted though it has no pass."""
    source = Source(str(path), read_bytes(path))
    header = find_header(source, {"answer", "video", "worker", "decision"}.issubset)
    if header is None:
        remedy = "Give the decisions.csv that `ycbb workers` writes."
        raise source.error(
            "there is no header with answer, video, worker and decision", remedy=remedy
        )
    sheet = read_sheet(source, header)
    answer = source.whole(sheet.numbers("answer"), "answer", sheet.place, high=len(workers) - 1)
    for name, ours in (
        ("worker", np.array(workers, object)),
        ("video", work.videos.id[work.segments.video[work.answers.segment]]),
    ):
        expected = f"{name} must be that of this answer in {work.origin.file}"
        source.refuse(sheet.text(name) != ours[answer], sheet.text(name), expected, sheet.place)
    decision = np.array([(text or "").lower() for text in sheet.text("decision")], object)
    known = np.isin(decision, ("accept", "review", "reject"))
    source.refuse(~known, decision, "decision must be accept, review or reject", sheet.place)
    lacks_pass = np.array(["no-pass" in (flags or "") for flags in sheet.text("flags")], bool)
    waived = dict.fromkeys(answer[(decision == "accept") & lacks_pass].tolist(), True)
    return waived | dict.fromkeys(answer[decision == "reject"].tolist(), False)
