"""Mechanical Turk's batch CSVs and saved API responses. Each assignment is an answer."""

import re
from typing import Any

import numpy as np
import pandas as pd

from ycbb.core.arrays import Floats, Ints, Objects, objects, present
from ycbb.core.dataset import Dataset, assemble
from ycbb.core.errors import ContentError, counted
from ycbb.core.geometry import has_area, past_edge
from ycbb.core.grouping import best_rows, factorize, group_rows
from ycbb.core.limits import MAX_SIDE_PX
from ycbb.core.messages import Message, option
from ycbb.core.names import parse_frame_name
from ycbb.core.origin import Origin
from ycbb.core.storage.spreadsheet_text import guarded
from ycbb.core.tables import REJECTED, WHOLE_SEGMENT, Answers, Boxes, Segments, Tracks, Videos
from ycbb.core.warnings import on_file
from ycbb.formats.building.images import named_apart
from ycbb.formats.mturk import columns, is_header
from ycbb.formats.mturk.several_images import one_image_a_row
from ycbb.formats.mturk.shapes import read_shapes
from ycbb.formats.parsing.headers import find_header
from ycbb.formats.parsing.json_documents import parse_json, parse_json_sequence
from ycbb.formats.parsing.sheet import Sheet, read_sheet
from ycbb.formats.parsing.source import Source
from ycbb.formats.parsing.xml_documents import parse_xml

# MTurk's own columns: those that become an answer's fields, and those that describe the HIT type.
_FIXED = (
    "AssignmentId", "WorkerId", "AssignmentStatus", "AcceptTime", "SubmitTime", "WorkTimeInSeconds",
    "RequesterAnnotation", "Approve", "HITTypeId", "Title", "Description", "Keywords",
    "CreationTime", "MaxAssignments", "AssignmentDurationInSeconds", "AutoApprovalDelayInSeconds",
    "Expiration", "NumberOfSimilarHITs", "LifetimeInSeconds", "AutoApprovalTime", "ApprovalTime",
    "RejectionTime", "LifetimeApprovalRate", "Last30DaysApprovalRate", "Last7DaysApprovalRate",
)  # fmt: skip


def read_csv(source: Source) -> Dataset:
    header = find_header(source, is_header)
    if header is None:
        raise source.error("there is no header with HITId or WorkerId")
    sheet = read_sheet(source, header)
    return _dataset(sheet)


def read_api(source: Source) -> Dataset:
    try:
        pages = parse_json(source)
    except ContentError as error:
        if not (pages := parse_json_sequence(source)):
            raise error from None
    rows: list[dict[str, str]] = []
    for page in pages if isinstance(pages, list) else [pages]:
        found = (
            page.get("Assignments", [page.get("Assignment", page)])
            if isinstance(page, dict)
            else page
        )
        for assignment in found if isinstance(found, list) else [found]:
            rows.append(_as_row(source, assignment, f"assignment {len(rows) + 1}"))
    if not rows:  # A HIT that nobody has answered yet.
        nothing = Segments.of(video=[]), Answers.of(segment=[]), Tracks.of(answer=[])
        origin = Origin(source.file, set_aside={"empty_replies": 1})
        return assemble(Videos.of(id=[]), *nothing, Boxes.of(track=[], xyxy=[]), origin=origin)
    return _dataset(
        Sheet(source, pd.DataFrame(rows, dtype=object), lambda k: f"assignment {k + 1}")
    )


def without_repeats(dataset: Dataset) -> Dataset:
    """A batch downloaded twice repeats its assignments; the later copy has the later status."""
    answers = dataset.answers
    if not len(answers):
        raise ContentError("there are no assignments", file=dataset.origin.file)
    if len(set(answers.assignment)) == len(answers):
        return dataset
    keys = zip(
        answers.assignment,
        answers.worker,
        answers.segment.tolist(),
        answers.start_frame.tolist(),
        strict=True,
    )
    latest = {key if key[0] else row: row for row, key in enumerate(keys)}
    if not (repeats := len(answers) - len(latest)):
        return dataset
    kept = dataset.select(answers=np.isin(np.arange(len(answers)), list(latest.values())))
    kept = kept.replace(origin=kept.origin.adding(set_aside={"repeated_assignments": repeats}))
    return kept.with_warnings(
        Message(
            "repeated answers",
            f"Set aside {counted(repeats, 'row')} whose assignment appears again later.",
        )
    )


def _as_row(source: Source, assignment: Any, place: str) -> dict[str, str]:
    if not isinstance(assignment, dict) or not isinstance(assignment.get("Answer"), str):
        raise source.error("an assignment needs an Answer, as XML text", place)
    row = {k: guarded(str(v)) for k, v in assignment.items() if k != "Answer" and v is not None}
    try:
        form = parse_xml(
            Source(source.file, assignment["Answer"].encode("ascii", "xmlcharrefreplace"))
        )
    except ContentError as error:
        raise source.error("Answer: " + error.cause_words, place, error.remedy_words) from None
    for answer in form:
        parts = {child.tag.rpartition("}")[2]: child.text or "" for child in answer}
        row[f"Answer.{parts.get('QuestionIdentifier')}"] = parts.get("FreeText", "")
    return row


def _dataset(sheet: Sheet) -> Dataset:
    source = sheet.source
    notes: list[Message] = []
    if not len(sheet):
        raise source.error("the batch has no assignments")
    rows = len(sheet)
    sheet = one_image_a_row(sheet, notes)
    _, assignment, images = np.unique(sheet.frame.index, return_inverse=True, return_counts=True)
    answer_column = columns.answer_column(sheet)
    input_column = columns.input_column(sheet)
    shapes = read_shapes(sheet, answer_column, notes)
    segment, keys, frame = _addresses(sheet, input_column, notes)
    video, video_ids = factorize(video_id for video_id, _ in keys)
    sizes = _video_sizes(sheet, shapes.sizes, video[segment], len(video_ids), notes)
    row_sizes = np.where(shapes.sizes > 0, shapes.sizes, sizes[video[segment]])
    xyxy, box_extra = shapes.boxes(row_sizes)

    progress = columns.progress_columns(sheet, notes)
    others = [
        h for h in sheet.other_headings([*_FIXED, answer_column]) if "inputImageProp" not in h
    ]
    extra = {heading: sheet.text(heading) for heading in others}
    answers = Answers.of(
        {f"mturk:{heading}": cells for heading, cells in extra.items() if any(cells)},
        segment=segment,
        start_frame=np.maximum(frame, 0),
        stop_frame=np.where(frame < 0, WHOLE_SEGMENT, frame + 1),
        worker=sheet.text("WorkerId"),
        assignment=sheet.text("AssignmentId"),
        batch=_batches(sheet),
        work_time_s=_work_times(sheet, progress) / images[assignment],
        **progress,
    )
    counts = {
        "rows": rows,
        "workers": len(set(answers.worker) - {None}),
        "empty_answers": int((np.bincount(shapes.row, minlength=len(sheet)) == 0).sum()),
        "rejected_answers": int((answers.status == REJECTED).sum()),
    }
    faults = {
        "zero_size_boxes": (~has_area(xyxy), "with no area"),
        "out_of_frame_boxes": (past_edge(xyxy, row_sizes[shapes.row]), "past the image's edge"),
    }
    for name, (marked, words) in faults.items():
        counts[name] = int(marked.sum())
        if marked.any():
            first = sheet.place(shapes.row[np.argmax(marked)])
            notes.append(
                on_file(
                    sheet.source.file,
                    name,
                    f"kept {counted(counts[name], 'box')} {words}, the first on {first}.",
                    count=counts[name],
                )
            )
    return assemble(
        Videos.of(id=video_ids, width=sizes[:, 0], height=sizes[:, 1]),
        Segments.of(video=video, number=[number for _, number in keys], frames=1),
        answers,
        Tracks.of(answer=shapes.row, label=shapes.labels),
        Boxes.of(
            box_extra, track=np.arange(len(xyxy)), frame=answers.start_frame[shapes.row], xyxy=xyxy
        ),
        origin=Origin(source.file, counts=counts, warnings=tuple(notes)),
    )


def _addresses(
    sheet: Sheet, column: str | None, notes: list[Message]
) -> tuple[Ints, list[tuple[str, int]], Ints]:
    """Each row's segment, the segments' keys, and each row's frame (-1 for a still image)."""
    codes, cells = sheet.codes(column or "HITId")
    expected = f"{column or 'HITId'} must name the image"
    sheet.source.refuse(~present(cells)[codes], cells[codes], expected, sheet.place)
    stems = list(cells[:-1])
    if column is None:
        notes.append(
            on_file(
                sheet.source.file,
                "no input column",
                "no column such as Input.image_url tells the images apart, so each HIT's id "
                "is taken for a video's name. Add that column, or name another with "
                + option("input_column")
                + ".",
            )
        )
    else:
        stems, apart = named_apart(sheet.source.file, stems)
        notes += apart
    addresses = [parse_frame_name(stem) or (stem, 0, -1) for stem in stems]
    segment, keys = factorize(address[:2] for address in addresses)
    return segment[codes], keys, np.array([address[2] for address in addresses])[codes]


def _video_sizes(
    sheet: Sheet, stated: Floats, video: Ints, count: int, notes: list[Message]
) -> Floats:
    """The size that most answers state; a browser that failed to load the image reports 0."""
    rows = np.flatnonzero(((stated >= 1) & (stated <= MAX_SIDE_PX)).all(axis=1))
    kind, first = group_rows(video[rows], *stated[rows].astype(np.int64).T)
    usual = rows[first[best_rows(video[rows[first]], np.bincount(kind))]]
    sizes = np.full((count, 2), np.nan)
    sizes[video[usual]] = stated[usual]
    if len(odd := rows[(stated[rows] != sizes[video[rows]]).any(axis=1)]):
        notes.append(
            on_file(
                sheet.source.file,
                "two sizes",
                f"the image size differs from that of other answers to the same image in "
                f"{counted(len(odd), 'row')}, first on {sheet.place(odd[0])}. Boxes are kept as "
                "drawn.",
                count=len(odd),
            )
        )
    return sizes


def _batches(sheet: Sheet) -> Objects:
    codes, texts = sheet.codes("RequesterAnnotation")
    found = (re.search(r"BatchId:\s*(\w+)", text or "", re.IGNORECASE) for text in texts)
    return np.asarray(objects(match and match[1] for match in found)[codes])


def _work_times(sheet: Sheet, times: dict[str, Objects]) -> Floats:
    seconds = sheet.numbers("WorkTimeInSeconds")
    if np.isnan(seconds).any():
        start, end = (
            np.array([text and text.rstrip("Z") for text in times[name]], "datetime64[s]")
            for name in ("accepted_at", "submitted_at")
        )
        seconds = np.where(np.isnan(seconds), (end - start) / np.timedelta64(1, "s"), seconds)
    return np.where((seconds >= 0) & (seconds <= 1e9), seconds, np.nan)
