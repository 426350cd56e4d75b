"""Find an MTurk batch's columns by what they hold, since edited copies rename and shift them."""

import re
from itertools import islice

import numpy as np

from ycbb.core.arrays import Objects, objects
from ycbb.core.errors import InputError, counted, listed, quoted
from ycbb.core.messages import Message
from ycbb.core.tables import APPROVED, REJECTED
from ycbb.core.warnings import on_file
from ycbb.formats.parsing.headers import column_key
from ycbb.formats.parsing.sheet import Sheet
from ycbb.formats.parsing.times import iso_times

_SHAPES = re.compile(r'[\[{].*"(left|vertices|boundingBoxes|polygons)"', re.DOTALL)
_ANSWER_NAMES = ("boundingboxes", "polygons", "annotationdata", "taskanswers")
_MEDIA = re.compile(r"\.(jpe?g|png|gif|bmp|webp|tiff?|mp4|webm|mov|avi|mkv)($|\?)", re.IGNORECASE)
_STATUSES = frozenset({"submitted", APPROVED, REJECTED})
_UNMARKED = frozenset({"", "false", "0", "no"})


def _sample(sheet: Sheet, heading: str) -> list[str]:
    cells = np.asarray(sheet.frame[heading])
    return list(
        islice((c.strip() for c in cells if isinstance(c, str) and c not in ("", "[]")), 50)
    )


def _starting(sheet: Sheet, prefix: str) -> list[str]:
    return [heading for key, heading in sheet.headings.items() if key.startswith(prefix)]


def _named(sheet: Sheet, name: str, prefix: str) -> str:
    for key in (column_key(name), prefix + column_key(name)):
        if key in sheet.headings:
            return sheet.headings[key]
    remedy = f"Its {prefix} columns are: {listed(_starting(sheet, prefix), 12) or 'none'}."
    raise InputError(f"there is no column {quoted(name)}", file=sheet.source.file, remedy=remedy)


def _only(sheet: Sheet, headings: list[str], role: str) -> str:
    if len(headings) > 1:
        cause = f"several columns could be the {role}: {listed(headings, 8)}"
        remedy = f"Choose one with `ycbb import-mturk --{role}-column NAME`."
        raise InputError(cause, file=sheet.source.file, place="the header", remedy=remedy)
    return headings[0]


def answer_column(sheet: Sheet) -> str:
    if name := sheet.source.hints.answer_column:
        return _named(sheet, name, "answer")
    if found := answer_columns(sheet):
        return _only(sheet, [h for h in found if _sample(sheet, h)] or found, "answer")
    remedy = "ycbb reads crowd-bounding-box, crowd-polygon and bbox-annotator answers."
    raise InputError("no column holds boxes or polygons", file=sheet.source.file, remedy=remedy)


def answer_columns(sheet: Sheet) -> list[str]:
    def with_shapes(headings: list[str]) -> list[str]:
        return [h for h in headings if any(map(_SHAPES.match, _sample(sheet, h)))]

    answers = _starting(sheet, "answer")
    others = [h for key, h in sheet.headings.items() if not key.startswith(("answer", "input"))]
    by_name = [heading for heading in answers if column_key(heading).endswith(_ANSWER_NAMES)]
    if not (found := with_shapes(answers)):
        return by_name or with_shapes(others)
    return [h for h in answers if h in found or (h in by_name and not _sample(sheet, h))]


def image_columns(sheet: Sheet) -> list[str]:
    """Of several, one that is the same in every row is an example or a logo, unless all are."""
    inputs = _starting(sheet, "input")
    media = [h for h in inputs if any(map(_MEDIA.search, _sample(sheet, h)))]
    links = [h for h in inputs if any("://" in cell for cell in _sample(sheet, h))]
    varied = [h for h in inputs if (sheet.frame[h] != sheet.frame[h].iloc[0]).any()]
    candidates = media or links or varied
    return [h for h in candidates if h in varied] or candidates


def input_column(sheet: Sheet) -> str | None:
    """Find the column that names the image, or None where only the HIT identifies it."""
    if name := sheet.source.hints.input_column:
        return _named(sheet, name, "input")
    return _only(sheet, found, "input") if (found := image_columns(sheet)) else None


def progress_columns(sheet: Sheet, notes: list[Message]) -> dict[str, Objects]:
    """Status and times. Where the status has slid to another column, its times slid with it."""
    headings = list(sheet.frame.columns)
    names = {
        "status": "AssignmentStatus",
        "accepted_at": "AcceptTime",
        "submitted_at": "SubmitTime",
    }

    def holds_status(heading: str) -> bool:
        cells = _sample(sheet, heading)
        return bool(cells) and all(cell.lower() in _STATUSES for cell in cells)

    expected = sheet.headings.get("assignmentstatus")
    if (
        expected
        and not holds_status(expected)
        and (moved := next(filter(holds_status, headings), None))
    ):
        names = dict(zip(names, [*headings[headings.index(moved) :], "", ""], strict=False))
        notes.append(
            on_file(
                sheet.source.file,
                "shifted columns",
                f"the columns are shifted: the status stands under {moved}, so it and the two "
                "times after it were read from there.",
            )
        )
    codes, texts = sheet.codes(names["status"])
    status = objects(text and text.lower() for text in texts)
    odd = np.array([text is not None and text not in _STATUSES for text in status])
    expected_text = "the status must be Submitted, Approved or Rejected (are the cells shifted?)"
    sheet.source.refuse(odd[codes], texts[codes], expected_text, sheet.place)
    status = status[codes]
    for column, verdict in (("Approve", APPROVED), ("Reject", REJECTED)):
        codes, texts = sheet.codes(column)
        marked = np.array([(text or "").lower() not in _UNMARKED for text in texts])[codes]
        status[marked & (status != REJECTED) & ((status != APPROVED) | (verdict == APPROVED))] = (
            verdict
        )

    columns = {"status": status}
    for name in ("accepted_at", "submitted_at"):
        cells = sheet.text(names[name])
        columns[name] = iso_times(cells)
        if len(lost := np.flatnonzero(cells.astype(bool) & ~columns[name].astype(bool))):
            notes.append(
                on_file(
                    sheet.source.file,
                    "unclear time",
                    f"{sheet.place(lost[0])}: {names[name]} {quoted(cells[lost[0]])} is not an "
                    f"unambiguous time, so it is unknown in {counted(len(lost), 'row')}. "
                    "Write times as 2019-11-23 09:34:36.",
                    count=len(lost),
                    variety=name,
                )
            )
    return columns
