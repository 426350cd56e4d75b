"""Stop where a column that ycbb did not understand seems to say where each row belongs."""

import re
from collections.abc import Sequence

import numpy as np

from ycbb.core.arrays import Ints, present
from ycbb.core.errors import in_words, quoted
from ycbb.core.grouping import group_rows
from ycbb.formats.parsing.headers import column_key
from ycbb.formats.parsing.sheet import Sheet
from ycbb.formats.table.columns import TUBE
from ycbb.formats.table.times import holds_times

_MANY = 3
_LIKE_TIME = re.compile(
    "time|stamp|sec|milli|micro|nano|minute|^[dp]ts|^ts$|^start$|frame|^f(id|idx|no)?$"
)
_OF_CANDIDATES = re.compile("^(id|index|column|unnamed|det|rank|cand|prop|box)|area|uid$")
_ABOUT_WORK = re.compile(
    "lead|work|elapsed|dura|infer|laten|process|run|total|creat|updat|submit"
    "|frames$|count|rate|width|height|size"
)
_PLACES = (
    "video",
    "segment",
    "frame",
    "worker",
    "batch",
    "assignment",
    "answer",
    "label",
    "object",
)


def refuse_suspects(sheet: Sheet, unread: Sequence[str], *, has_frames: bool) -> None:
    """`has_frames` is whether the file said anything of the frame or image that a row is in."""
    if not unread:
        return
    places = (*_PLACES, "object_name", TUBE)
    cell, _ = group_rows(*(sheet.codes(name)[0] for name in places))
    crowd = np.bincount(cell)[cell]
    is_crowded = (crowd >= _MANY).mean() >= 0.5
    suspects = [name for name in unread if not has_frames and _may_be_time(sheet, name)]
    if not suspects and is_crowded:
        suspects = [name for name in unread if _parts_rows(sheet, name, cell, has_frames)]
    if not suspects and (crowd == 2).all():
        suspects = [name for name in unread if _parts_in_two(sheet, name, cell)]
    if not suspects:
        return
    named = in_words([quoted(name) for name in suspects[:4]], "or")
    cause = f"ycbb does not understand the column {named}"
    if crowd.max() > 1:
        cause += f", and without it {crowd.max():,} rows of one label are in one frame"
    meanings = [] if has_frames else ["frame", "time_s", "time_ms"]
    meanings += [n for n in ("video", "segment", "object", "worker") if not _varies(sheet, n)]
    remedy = f"Rename it to what it means: {in_words(meanings or ['answer'], 'or')}."
    raise sheet.source.error(cause, "the header", remedy + " If it is none of those, remove it.")


def _varies(sheet: Sheet, name: str) -> bool:
    return len(sheet.codes(name)[1]) > 2


def _may_be_time(sheet: Sheet, name: str) -> bool:
    key = column_key(name)
    if not _LIKE_TIME.search(key) or _ABOUT_WORK.search(key) or not holds_times(sheet, name):
        return False
    reference = sheet.source.hints.reference
    if reference is None:
        return len(sheet) > 1
    return bool((reference.segments.frames > 1).any() or present(reference.segments.start_s).any())


def _parts_in_two(sheet: Sheet, name: str, cell: Ints) -> bool:
    """Whether every frame has one row for each of two words, as a table of two models has."""
    codes, texts = sheet.codes(name)
    are_words = len(texts) == 3 and not all(text.isdigit() for text in texts[:2])
    return are_words and len(cell) >= 4 and len(group_rows(cell, codes)[1]) == len(cell)


def _parts_rows(sheet: Sheet, name: str, cell: Ints, has_frames: bool) -> bool:
    """Whether a column tells crowded rows apart, as an index does and a measurement does not."""
    codes, texts = sheet.codes(name)
    parted, _ = group_rows(cell, codes)
    if (np.bincount(parted)[parted] == 1).mean() < 0.9:
        return False
    recurs = len(texts) - 1 <= len(codes) / 2
    is_whole = all(re.fullmatch("[0-9]+", text) for text in texts[:100] if text)
    if has_frames:  # A detector numbers its candidates, and that places nothing.
        return recurs and not (is_whole and "score" in sheet)
    reference = sheet.source.hints.reference
    if reference is not None:
        return bool((reference.segments.frames > 1).any())
    return (recurs and "score" not in sheet) or not _OF_CANDIDATES.search(column_key(name))
