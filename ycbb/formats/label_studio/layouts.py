"""Bring JSON, JSON_MIN and a model's bare predictions to one shape: tasks, answers and regions."""

from collections import Counter
from dataclasses import dataclass, field
from typing import Any

import msgspec

from ycbb.core.errors import counted
from ycbb.core.tables import CANCELLED, PREDICTION, WORKER_ID
from ycbb.formats.building.task_metadata import TaskMetadata
from ycbb.formats.parsing.json_documents import converted, parse_json
from ycbb.formats.parsing.source import Source

STAMP_KEY = "ycbb"
START_KEY = "start_from"
OCCLUDED = " (occluded)"
"""Ends the label of a box that is occluded."""
_TYPES = {"videorectangle", "labels", "rectangle", "rectanglelabels", "polygon", "polygonlabels"}
_SHAPES = {"sequence", "points", "height"}


class Keyframe(msgspec.Struct):
    frame: float
    x: float
    y: float
    width: float
    height: float
    enabled: bool = True
    rotation: float | None = None
    time: float | None = None
    score: float | None = None
    auto: bool = False
    """Set by an export that interpolates."""


class Region(msgspec.Struct):
    """A track, a polygon or a box. Lengths are in percent."""

    id: str | int | None = None
    labels: list[str] = []
    rectanglelabels: list[str] = []
    polygonlabels: list[str] = []
    score: float | None = None
    sequence: list[Keyframe] | None = None
    frames: float | None = msgspec.field(default=None, name="framesCount")
    duration: float | None = None
    points: list[tuple[float, float]] | None = None
    x: float | None = None
    y: float | None = None
    width: float | None = None
    height: float | None = None
    rotation: float | None = None
    original_width: float | None = None
    original_height: float | None = None

    @property
    def names(self) -> list[str]:
        return self.labels + self.rectanglelabels + self.polygonlabels

    @property
    def shape(self) -> object:
        return self.sequence, self.points, self.x, self.y, self.width, self.height


class _User(msgspec.Struct):
    id: int | str | None = None
    email: str | None = None


class _Answer(msgspec.Struct):
    id: int | str | None = None
    result: list[dict[str, Any]] | None = None
    completed_by: _User | int | str | None = None
    model_version: str | None = None
    was_cancelled: bool | None = None
    skipped: bool | None = None
    lead_time: float | None = None
    created_at: str | float | None = None
    updated_at: str | float | None = None
    prediction: dict[str, Any] | None = None


class _Task(msgspec.Struct):
    data: dict[str, Any] = {}
    annotations: list[dict[str, Any]] | None = None
    completions: list[dict[str, Any]] | None = None
    predictions: list[dict[str, Any] | int] | None = None
    drafts: list[Any] | None = None


@dataclass(frozen=True)
class Answer:
    place: str
    row: dict[str, Any]
    """Columns of `Answers`."""
    regions: list[Region]


@dataclass(frozen=True)
class Task:
    place: str
    data: dict[str, Any]
    stamp: TaskMetadata | None
    answers: list[Answer]


@dataclass
class Export:
    source: Source
    tasks: list[Task] = field(default_factory=list)
    other_kinds: Counter[str] = field(default_factory=Counter)
    drafts: int = 0
    predictions_by_id: int = 0

    @property
    def unread(self) -> list[str]:
        return [counted(n, f"{kind} result") for kind, n in sorted(self.other_kinds.items())]


def parse(source: Source) -> Export:
    content = parse_json(source)
    export = Export(source)
    if isinstance(content, dict):  # As the API lists tasks, and as a model's server answers.
        content = content.get("tasks", content.get("results", [content]))
    entries = converted(source, content, list[dict[str, Any]])
    if entries and all("result" in each for each in entries):
        entries = _by_task(source, entries)
    for number, entry in enumerate(entries):
        place = f"task {entry['id']}" if type(entry.get("id")) is int else f"entry {number + 1}"
        is_full = isinstance(entry.get("data"), dict) or (
            "annotator" not in entry
            and entry.keys() & {"annotations", "predictions", "completions"}
        )
        export.tasks.append((_full if is_full else _flat)(export, entry, place))
    return export


def _by_task(source: Source, answers: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """Answers with no task around them. Export storage puts the task inside each instead."""
    tasks: dict[str, dict[str, Any]] = {}
    for answer in answers:
        inner = answer.get("task")
        inner = inner if isinstance(inner, dict) else {"id": inner}
        task = tasks.setdefault(repr(inner.get("id")), {k: inner.get(k) for k in ("id", "data")})
        task["data"] = task["data"] or {}
        kind = "annotations" if answer.keys() & {"completed_by", "lead_time"} else "predictions"
        task.setdefault(kind, []).append(answer)
    return list(tasks.values())


def _full(export: Export, entry: dict[str, Any], place: str) -> Task:
    task = converted(export.source, entry, _Task, place)
    export.drafts += len(task.drafts or ())
    answers = []
    given = [each for each in task.predictions or () if isinstance(each, dict)]
    for number, each in enumerate(task.annotations or task.completions or (), start=1):
        within = f"{place}, annotation {number}"
        answer = converted(export.source, each, _Answer, within)
        answers.append(Answer(within, _row(answer), _regions(export, answer.result or [], within)))
        if answer.prediction and all(answer.prediction.get("id") != p.get("id") for p in given):
            given.append(answer.prediction)
    if START_KEY not in task.data:
        export.predictions_by_id += max(len(task.predictions or ()) - len(given), 0)
    return _task(export, place, task.data, answers, given)


def _flat(export: Export, entry: dict[str, Any], place: str) -> Task:
    """JSON_MIN has a row for each answer: the task's data, and the regions by control."""
    if not entry.keys() & {"annotation_id", "annotator"}:
        raise export.source.error("this is no task, since it has no data and no annotation", place)
    results = [
        {"type": "labels" if _SHAPES & value.keys() else name, "value": value}
        for name, values in entry.items()
        if isinstance(values, list) and not (STAMP_KEY in entry and name == "words")
        for value in values
        if isinstance(value, dict)
    ]
    facts = {name: entry.get(name) for name in ("lead_time", "created_at", "updated_at")}
    facts |= {"id": entry.get("annotation_id"), "completed_by": entry.get("annotator")}
    answer = converted(export.source, facts, _Answer, place)
    answers = [Answer(place, _row(answer), _regions(export, results, place))]
    return _task(export, place, entry, answers if results or answer.id is not None else [], [])


def _task(
    export: Export, place: str, data: dict[str, Any], answers: list[Answer], given: list[Any]
) -> Task:
    source = export.source
    stamp = TaskMetadata.read(source, data[STAMP_KEY], place) if STAMP_KEY in data else None
    # Most exports give only the ids of predictions, so a bundle keeps a copy in the data.
    if stamp and START_KEY in data:
        given = [data[START_KEY]]
    for number, each in enumerate(given, start=1):
        within = f"{place}, prediction {number}"
        answer = converted(source, each, _Answer, within)
        row = {"worker": answer.model_version or None, "status": PREDICTION}
        row["assignment"] = START_KEY if stamp and START_KEY in data else _text(answer.id)
        answers.append(Answer(within, row, _regions(export, answer.result or [], within)))
    return Task(place, data, stamp, answers)


def _text(value: object) -> str | None:
    return None if value in (None, "") else str(value)


def _row(answer: _Answer) -> dict[str, Any]:
    user = answer.completed_by
    seconds = answer.lead_time
    return {
        "worker": _text(user.email or user.id if isinstance(user, _User) else user),
        "extra": {WORKER_ID: str(user.id)}
        if isinstance(user, _User) and user.email and user.id
        else None,
        "assignment": _text(answer.id),
        "status": CANCELLED if answer.was_cancelled or answer.skipped else None,
        "submitted_at": _text(answer.updated_at or answer.created_at),
        "work_time_s": seconds if seconds is not None and 0 <= seconds < 1e12 else None,
    }


def _regions(export: Export, results: list[dict[str, Any]], place: str) -> list[Region]:
    """A shape and its label can be two results, which share an id or, in JSON_MIN, the shape."""
    merged: list[dict[str, Any]] = []
    by_id: dict[str, dict[str, Any]] = {}
    for result in results:
        kind = str(result.get("type", "labels")).lower()
        value = result.get("value")
        if kind not in _TYPES or not isinstance(value, dict):
            export.other_kinds[kind] += 1
            continue
        flat = result | value
        key = repr(result.get("id"))
        if result.get("id") and key in by_id and by_id[key].get("type") != result.get("type"):
            by_id[key].update(flat)
        else:
            merged.append(flat)
            by_id[key] = flat
    regions = []
    for number, flat in enumerate(merged, start=1):
        if any(flat.get(key) is not None for key in _SHAPES):
            regions.append(converted(export.source, flat, Region, f"{place}, region {number}"))
        else:
            export.other_kinds[str(flat.get("type", "labels"))] += 1
    named = [region.shape for region in regions if region.names]
    return [each for each in regions if each.names or each.id or each.shape not in named]
