"""VATIC's database, the only export that names workers and gold videos."""

from collections import defaultdict
from datetime import datetime
from typing import Any

import numpy as np

from ycbb.core.dataset import Dataset, assemble
from ycbb.core.errors import counted, listed, quoted
from ycbb.core.geometry import CORNERS
from ycbb.core.grouping import factorize
from ycbb.core.messages import option
from ycbb.core.names import parse_clip_name
from ycbb.core.origin import Origin
from ycbb.core.tables import APPROVED, GOLD, REJECTED, Answers, Boxes, Segments, Tracks, Videos
from ycbb.core.warnings import on_file
from ycbb.formats.building.keyframes import filled
from ycbb.formats.parsing.source import Source
from ycbb.formats.parsing.sql_dump import Row, read_tables

_NEEDED = ("videos", "segments", "jobs", "paths", "labels", "boxes")
_OPTIONAL = ("turkic_hits", "attributes", "attribute_annotations")


class _Database:
    def __init__(self, source: Source) -> None:
        self.source = source
        self.tables = read_tables(source, (*_NEEDED, *_OPTIONAL))
        if missing := [name for name in _NEEDED if name not in self.tables]:
            remedy = "Dump VATIC's whole database: `mysqldump vatic > vatic.sql`."
            raise source.error(f"the dump has no table {listed(missing, 6)}", remedy=remedy)
        self.by_id = {
            name: {row.get("id"): row for row in self.tables.get(name, [])}
            for name in (*_NEEDED[:-1], *_OPTIONAL)
        }

    def follow(self, row: Row, column: str, table: str) -> Row:
        if (found := self.by_id[table].get(row.get(column))) is None:
            cause = f"{column} {quoted(row.get(column))} is not in the table {table}"
            raise self.source.error(cause, _place(row), "Dump the whole database.")
        return found

    def text(self, row: Row, column: str) -> str:
        text = row.get(column)
        if not isinstance(text, str) or "\ufffd" in text:
            remedy = "Dump with --default-character-set=utf8mb4."
            raise self.source.error(f"{column} is missing or not UTF-8", _place(row), remedy)
        return text

    def frames(self, rows: list[Row], column: str) -> Any:
        return self.source.frames([row.get(column) for row in rows], lambda k: _place(rows[k]))


def _place(row: Row) -> str:
    return f"line {row['line']}, row with id {row.get('id')}"


def read(source: Source) -> Dataset:
    db = _Database(source)
    tables = db.tables
    done, jobs = _finished_jobs(db)
    job_row = {job.get("id"): row for row, job in enumerate(jobs)}
    paths = [path for path in tables["paths"] if path["jobid"] in job_row]
    path_row = {path.get("id"): row for row, path in enumerate(paths)}
    keys = [
        b
        for b in tables["boxes"]
        if b.get("pathid") and db.follow(b, "pathid", "paths")["id"] in path_row
    ]

    videos, segments, answers = _jobs_as_answers(db, jobs)
    tracks = Tracks.of(
        answer=[job_row[path["jobid"]] for path in paths],
        label=[db.text(db.follow(path, "labelid", "labels"), "text") for path in paths],
        id=[path.get("id") for path in paths],
    )
    boxes = _keyframes(db, source, keys, [path_row[key["pathid"]] for key in keys])
    set_aside = {
        "jobs_not_done": len(tables["jobs"]) - len(done),
        "jobs_invalidated": len(done) - len(jobs),
        "keyframes_of_no_answer": len(tables["boxes"]) - len(keys),
    }
    counts = {"jobs": len(tables["jobs"]), "keyframes": len(keys)}
    origin = Origin(source.file, counts=counts, set_aside=set_aside)
    dataset = filled(
        assemble(videos, segments, answers, tracks, boxes, origin=origin), from_database=True
    )
    if gold := int((answers.status == GOLD).sum()):
        dataset = dataset.with_warnings(
            on_file(
                source.file,
                "own gold",
                f"it holds {counted(gold, 'gold clip')}; give the same file as "
                + option("gold", command="workers")
                + ".",
            )
        )
    return source.accounted_for(_with_attributes(db, dataset), ())


def _finished_jobs(db: "_Database") -> tuple[list[Any], list[Any]]:
    """Return the jobs that were done, and those of them that were not invalidated."""
    hits = db.by_id["turkic_hits"]
    drawn = {db.follow(path, "jobid", "jobs")["id"] for path in db.tables["paths"]}
    done = [
        job
        for job in db.tables["jobs"]
        if job.get("id") in drawn or hits.get(job.get("id"), {}).get("completed") == "1"
    ]
    return done, [job for job in done if hits.get(job.get("id"), {}).get("useful") != "0"]


def _jobs_as_answers(db: "_Database", jobs: list[Any]) -> tuple[Videos, Segments, Answers]:
    hits = db.by_id["turkic_hits"]
    stretches = [db.follow(job, "segmentid", "segments") for job in jobs]
    job_videos = [db.follow(stretch, "videoid", "videos") for stretch in stretches]
    segment, video_ids = factorize(video["id"] for video in job_videos)
    videos, segments = _clips(db, [db.by_id["videos"][key] for key in video_ids])
    rows = [
        _answer(db, job, hits.get(job.get("id"), {}), video)
        for job, video in zip(jobs, job_videos, strict=True)
    ]
    answers = Answers.from_rows(rows).replace(
        segment=segment,
        start_frame=db.frames(stretches, "start"),
        stop_frame=db.frames(stretches, "stop") + 1,
    )
    return videos, segments, answers


def _keyframes(db: "_Database", source: Source, rows: list[Any], track: list[int]) -> Boxes:
    def place(row: int) -> str:
        return _place(rows[row])

    def cells(name: str) -> list[Any]:
        return [row.get(name) for row in rows]

    return Boxes.of(
        track=track,
        frame=db.frames(rows, "frame"),
        xyxy=np.stack([source.numbers(cells(name), name, place) for name in CORNERS], axis=1),
        outside=source.flags(cells("outside"), "outside", place),
        occluded=source.flags(cells("occluded"), "occluded", place),
    )


def _clips(db: _Database, rows: list[Row]) -> tuple[Videos, Segments]:
    """Each of VATIC's videos is a segment here."""
    names = [parse_clip_name(db.text(row, "slug")) for row in rows]
    if len(set(names)) < len(names):
        raise db.source.error("two videos have one slug", remedy="Rename one.")
    video, ids = factorize(name for name, _ in names)
    sizes = {
        k: db.source.size(r.get("width"), r.get("height"), _place(r))
        for k, r in zip(video, rows, strict=True)
    }
    videos = Videos.from_rows([{"id": name, **sizes[k]} for k, name in enumerate(ids)])
    numbers = [number for _, number in names]
    return videos, Segments.of(video=video, number=numbers, frames=db.frames(rows, "totalframes"))


def _answer(db: _Database, job: Row, hit: Row, video: Row) -> Row:
    """A gold clip and the videos that it guards make a batch, which is named after the clip."""
    is_gold_video = video.get("isfortraining") == "1"
    gold = video if is_gold_video else db.by_id["videos"].get(video.get("trainwithid"), {})
    status: str | None
    if is_gold_video and job.get("istraining") != "1":
        status = GOLD
    elif hit.get("accepted") == "1":
        status = APPROVED
    elif hit.get("compensated") == "1":
        status = REJECTED
    else:
        status = "submitted" if hit.get("completed") == "1" else None
    start = _time(hit.get("timeaccepted"))
    end = _time(hit.get("timecompleted"))
    return {
        "segment": 0,
        "worker": hit.get("workerid"),
        "batch": gold.get("slug"),
        "assignment": hit.get("assignmentid"),
        "status": status,
        "accepted_at": start and start.isoformat(),
        "submitted_at": end and end.isoformat(),
        "work_time_s": (end - start).total_seconds() if start and end and end >= start else None,
        "source": f"job {job.get('id')}",
    }


def _time(text: str | None) -> datetime | None:
    try:
        return datetime.fromisoformat(text or "").replace(tzinfo=None)
    except ValueError:  # MySQL writes an unknown time as NULL or as 0000-00-00.
        return None


def _with_attributes(db: _Database, dataset: Dataset) -> Dataset:
    """An attribute holds from the frame where it is switched on until it is switched off."""
    rows = db.tables.get("attribute_annotations", [])
    switches = defaultdict(list)
    for row, frame in zip(rows, db.frames(rows, "frame"), strict=True):
        name = db.text(db.follow(row, "attributeid", "attributes"), "text")
        switches[row.get("pathid"), name].append((frame, row.get("value") == "1"))
    if not switches:
        return dataset
    track_of = {path: track for track, path in enumerate(dataset.tracks.id)}
    cells = np.full(len(dataset.boxes), None)
    for (path, name), changes in switches.items():
        if path in track_of:
            first, stop = dataset.track_boxes[track_of[path] :][:2]
            frames, values = zip(*sorted(changes), strict=True)
            latest = np.searchsorted(frames, dataset.boxes.frame[first:stop], "right")
            for box in first + np.flatnonzero(np.array([False, *values])[latest]):
                cells[box] = [*(cells[box] or []), name]
    return dataset.replace(boxes=dataset.boxes.replace({"attributes": cells}))
