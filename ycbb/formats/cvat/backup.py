"""Write a project as the backup that CVAT restores: tasks, frames, labels and a guide at once."""

import json
import zipfile
from collections.abc import Sequence
from itertools import cycle
from pathlib import Path
from typing import Any

import numpy as np

from ycbb.core.dataset import Dataset
from ycbb.core.names import clip_name
from ycbb.formats.building.task_metadata import COLOURS, Card
from ycbb.formats.cvat.stamping import as_bug_tracker

_LONGEST_NAME = 256
Json = dict[str, Any]


def labels(words: Sequence[str]) -> list[Json]:
    """Describe the labels as a backup has them, and as the label editor's Raw tab takes them."""
    return [
        {"name": word, "color": colour.lower(), "type": "rectangle", "attributes": []}
        for word, colour in zip(words, cycle(COLOURS))
    ]


def write_project(
    path: Path, name: str, guide: str, tasks: Sequence[tuple[Card, Sequence[Path]]]
) -> None:
    """Each task comes with its frames. They are copied one at a time, and not compressed again."""
    known = labels(sorted({word for card, _ in tasks for word in card.words}))
    common = {"version": "1.0", "status": "annotation", "labels": known}
    with zipfile.ZipFile(path, "w") as archive:

        def add(member: str, content: bytes | str) -> None:
            entry = zipfile.ZipInfo(member)
            entry.external_attr = 0o644 << 16
            archive.writestr(entry, content)

        add("project.json", json.dumps(common | {"name": name, "bug_tracker": ""}))
        add("annotation_guide.md", guide)
        for number, (card, frames) in enumerate(tasks):
            tracks = [] if card.start is None else _tracks(card.start, card.stamp.frames)
            job = {"version": 0, "tags": [], "shapes": [], "tracks": tracks}
            add(f"task_{number}/task.json", json.dumps(common | _task(card)))
            add(f"task_{number}/annotations.json", json.dumps([job]))
            for frame in frames:
                add(f"task_{number}/data/{frame.name}", frame.read_bytes())


def _task(card: Card) -> Json:
    stamp = card.stamp
    span = {"start_frame": 0, "stop_frame": stamp.frames - 1}
    data = {"chunk_size": 36, "image_quality": 90, "chunk_type": "imageset", "deleted_frames": []}
    data |= {"storage": "local", "storage_method": "cache", "sorting_method": "natural"}
    return {
        "name": f"{clip_name(stamp.video, stamp.segment)}: {card.marked}"[:_LONGEST_NAME],
        "subset": "",
        "bug_tracker": as_bug_tracker(stamp),
        "data": data | span,
        "jobs": [span | {"status": "annotation", "type": "annotation"}],
    }


def _tracks(answer: Dataset, frames: int) -> list[Json]:
    """Every box is a keyframe. CVAT carries one forward until it is outside, so runs are closed."""
    boxes = answer.boxes
    tracks = []
    for track, label in enumerate(answer.tracks.label):
        rows = np.flatnonzero((boxes.track == track) & answer.in_view).tolist()
        at = boxes.frame[rows].tolist()
        shapes = []
        for row, frame, following in zip(rows, at, [*at[1:], frames], strict=False):
            shape = {"type": "rectangle", "frame": frame, "points": boxes.xyxy[row].tolist()}
            shape |= {"occluded": bool(boxes.occluded[row]), "outside": False}
            shapes.append(shape | {"z_order": 0, "rotation": 0.0, "attributes": []})
            if frame + 1 < following:
                shapes.append(shapes[-1] | {"frame": frame + 1, "outside": True})
        if shapes:
            facts = {"label": label, "frame": at[0], "group": 0, "source": "auto"}
            tracks.append(facts | {"attributes": [], "elements": [], "shapes": shapes})
    return tracks
