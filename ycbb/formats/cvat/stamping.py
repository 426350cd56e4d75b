"""A task's stamp rides in its bug tracker, the one free text that even a job's export keeps."""

from xml.etree.ElementTree import Element

import msgspec

from ycbb.core.dataset import Dataset
from ycbb.core.errors import listed
from ycbb.core.messages import Message
from ycbb.core.tables import Answers, Segments, Videos
from ycbb.formats.building.task_metadata import TaskMetadata
from ycbb.formats.parsing.json_documents import parse_json
from ycbb.formats.parsing.source import Source

_PREFIX = "ycbb:"
_LONGEST = 2000


def as_bug_tracker(stamp: TaskMetadata) -> str:
    text = _PREFIX + msgspec.json.encode(stamp).decode()
    if len(text) > _LONGEST and stamp.sentence:
        return as_bug_tracker(msgspec.structs.replace(stamp, sentence=None))
    return text


def stamp_of(source: Source, task: Element) -> TaskMetadata | None:
    if not (text := (task.findtext("bugtracker") or "").strip()).startswith(_PREFIX + "{"):
        return None
    place = f"{task.tag} {task.findtext('id', '')}".strip() + ", bugtracker"
    inner = Source(f"{source.file}: {place}", text.removeprefix(_PREFIX).encode())
    return TaskMetadata.read(source, parse_json(inner), place)


def stamped(clip: Dataset, stamp: TaskMetadata) -> Dataset:
    """One answer, with all that its stamp says. Without an assignee, its copy is its worker."""
    answer = {name: cells[0] for name, cells in clip.answers.columns.items()} | stamp.answer_row
    if answer["worker"] is None and stamp.copy and not answer["status"]:
        answer["worker"] = f"{stamp.batch}-copy{stamp.copy}"
    frames = max(stamp.frames, clip.segments.frames[0])
    return clip.replace(
        videos=Videos.from_rows([stamp.video_row]),
        segments=Segments.from_rows([stamp.segment_row | {"video": 0, "frames": frames}]),
        answers=Answers.from_rows([answer]),
        origin=clip.origin.replace(named_by_file=False, details=()),
    )


def noting_unassigned(dataset: Dataset) -> Dataset:
    answers = dataset.answers
    pairs = set(zip(answers.worker, answers.batch, strict=True))
    if not (names := sorted(w for w, batch in pairs if w and w.startswith(f"{batch}-copy"))):
        return dataset
    return dataset.with_warnings(
        Message(
            "no assignee",
            f"Tasks with no assignee are taken for one worker's in each copy: {listed(names)}.",
        )
    )
