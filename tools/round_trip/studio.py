"""What people do in Label Studio, done through its API."""

import json
import os
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np

from tools.round_trip.checks import run
from tools.round_trip.scenes import SIZE, Box
from tools.round_trip.server import User

Tracks = Iterable[tuple[str, dict[int, Box]]]


def results(tracks: Tracks, size: tuple[float, float], shift: float = 0) -> list[dict[str, Any]]:
    """As the editor saves a careful worker's tracks: keyframes only where a box changes course."""
    found = []
    for number, (word, boxes) in enumerate(tracks):
        keys = []
        for frame, box in boxes.items():
            before, after = boxes.get(frame - 1), boxes.get(frame + 1)
            if before and after and np.allclose(np.add(before, after) / 2, box):
                continue
            x, y, right, bottom = (np.add(box, shift) * 100 / (size * 2)).tolist()
            shape = {"x": x, "y": y, "width": right - x, "height": bottom - y, "rotation": 0}
            keys.append(shape | {"frame": frame + 1, "time": frame + 1, "enabled": bool(after)})
        value = {"labels": [word], "sequence": keys}
        names = {"from_name": "box", "to_name": "video", "type": "videorectangle"}
        found.append({"id": f"track{number}", **names, "value": value})
    return found


class Studio:
    def __init__(self, url: str) -> None:
        self.builder = User(url, "builder@example.org")
        self.workers = [User(url, f"worker{k}@example.org") for k in (1, 2, 3)]
        token = self.builder.call("POST", "token/")["token"]
        os.environ.update(LABEL_STUDIO_URL=url, LABEL_STUDIO_API_KEY=token, NO_PROXY="127.0.0.1")

    def sync(self, folder: str = "campaign") -> dict[str, int]:
        """The project of each batch. That of `gold` is the latest round's."""
        projects = run(f"ycbb sync {folder}")["projects"]
        return {each["batch"]: int(each["url"].rpartition("/")[2]) for each in projects}

    def export(self, project: int, kind: str = "JSON", more: str = "") -> list[dict[str, Any]]:
        query = f"exportType={kind}&download_all_tasks=true{more}"
        return self.builder.call("GET", f"projects/{project}/export?{query}")

    def save(self, path: str, project: int, kind: str = "JSON", more: str = "") -> str:
        Path(path).write_text(json.dumps(self.export(project, kind, more)) + "\n")
        return path

    def tasks(self, project: int) -> dict[int, int]:
        """The id of each segment's task."""
        return {task["data"]["ycbb"]["segment"]: task["id"] for task in self.export(project)}

    def answer(self, user: User, project: int, truth: Any, shift: float = 0) -> None:
        for segment, task in self.tasks(project).items():
            drawn = results(truth[segment].items(), SIZE, shift)
            body = {"result": drawn, "lead_time": 60 + 10 * segment}
            user.call("POST", f"tasks/{task}/annotations/", body)
