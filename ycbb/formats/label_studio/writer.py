"""Write tasks that Label Studio imports, and the label config that shows them."""

import json
from collections.abc import Sequence
from itertools import cycle
from typing import Any
from urllib.parse import quote

import msgspec
import numpy as np

from ycbb.core.arrays import present
from ycbb.core.dataset import Dataset
from ycbb.core.errors import counted
from ycbb.core.grouping import offsets
from ycbb.core.names import clip_name, frame_name
from ycbb.formats.building.stamps import COLOURS, Card, Stamp
from ycbb.formats.format import Destination
from ycbb.formats.label_studio.layouts import OCCLUDED, STAMP_KEY, START_KEY

CLIPS = "clips"
VIDEO_CONFIG = """<View>
  <Header value="$sentence"/>
  <Labels name="label" toName="video" value="$words"/>
  <Video name="video" value="$video" frameRate="1" height="480"/>
  <VideoRectangle name="box" toName="video"/>
  <TimelineLabels name="occlusion" toName="video" value="$occluded"/>
</View>
"""
STILL_CONFIG = """<View>
  <Header value="$sentence"/>
  <RectangleLabels name="box" toName="image" value="$words"/>
  <Image name="image" value="$image" zoom="true"/>
</View>
"""
Json = dict[str, Any]


def encode(dataset: Dataset, destination: Destination) -> bytes:
    """A task for each segment. Answers with scores are predictions, and the rest annotations."""
    dataset.require_sizes("Label Studio, whose boxes are in percent,", "Give it with `size=`.")
    segments = dataset.segments
    timed = np.nan_to_num(np.rint(segments.end_s - segments.start_s)).clip(0, 1e6)
    dataset = dataset.but(
        segments=segments.but(frames=np.where(segments.frames, segments.frames, timed))
    )
    as_stills = bool((dataset.segments.frames <= 1).all())
    bounds, tasks, mixed = offsets(dataset.answers.segment, len(segments)), [], 0
    for segment in range(len(segments)):
        answers = [dataset.one_answer(row) for row in range(*bounds[segment : segment + 2])]
        labels = [label or "object" for each in answers for label in each.tracks.label]
        stamp = Stamp.of(dataset, segment)
        entry = task(Card(stamp, stamp.sentence or "", list(dict.fromkeys(labels))), as_stills)
        for each in answers:
            status = each.answers.status[0]
            result: Json = {"result": results(each, stamp, as_stills)}
            mixed += (
                0
                if as_stills
                else int((each.boxes.occluded & each.in_view).sum() - _marked(each).sum())
            )
            if status == "prediction" or present(each.boxes.score).any():
                result["model_version"] = each.answers.worker[0] or "model"
                entry.setdefault("predictions", []).append(result)
            else:
                result["was_cancelled"] = status == "cancelled"
                entry.setdefault("annotations", []).append(result)
        tasks.append(entry)
    if mixed:
        destination.notes.append(
            "Label Studio marks occlusion by word, so it cannot hold that of "
            f"{counted(mixed, 'box')} whose namesake is not occluded."
        )
    if len(rates := set(dataset.videos.fps[present(dataset.videos.fps)].tolist()) - {1}):
        destination.notes.append(f'Set frameRate="{min(rates):g}" in the label config.')
    return encode_tasks(tasks)


def encode_tasks(tasks: Sequence[Json]) -> bytes:
    lines = ",\n".join(json.dumps(each, ensure_ascii=False) for each in tasks)
    return f"[\n{lines}\n]\n".encode(errors="replace")


def media_name(stamp: Stamp, as_still: bool) -> str:
    key = stamp.video, stamp.segment
    return frame_name(*key, 0) if as_still else f"{clip_name(*key)}.mp4"


def task(card: Card, as_still: bool) -> Json:
    words = [{"value": w, "background": c} for w, c in zip(card.words, cycle(COLOURS))]
    occluded = [word | {"value": word["value"] + OCCLUDED} for word in words]
    address = "/data/local-files/?d=" + quote(f"{CLIPS}/{media_name(card.stamp, as_still)}")
    data: Json = {"image" if as_still else "video": address, "sentence": card.marked}
    data |= {"words": words + occluded} if as_still else {"words": words, "occluded": occluded}
    data[STAMP_KEY] = msgspec.to_builtins(card.stamp)
    if card.start is None:
        return {"data": data}
    start = {"model_version": "start", "result": results(card.start, card.stamp, as_still)}
    return {"data": data | {START_KEY: start}, "predictions": [start]}


def results(answer: Dataset, stamp: Stamp, as_still: bool) -> list[Json]:
    boxes, size = answer.boxes, np.array([stamp.width, stamp.height])
    corner, far = np.split(np.nan_to_num(boxes.xyxy).clip(-1e9, 1e9), 2, axis=1)
    shapes = (np.hstack([corner / size, (far - corner) / size]) * 100).round(8).tolist()
    found = []
    for track, label in enumerate(answer.tracks.label):
        rows = np.arange(*answer.track_boxes[track : track + 2])
        if not len(rows := rows[answer.in_view[rows]]):
            continue
        keys = [
            dict(zip(("x", "y", "width", "height"), shapes[row], strict=True))
            | {"rotation": 0}
            | ({"score": float(boxes.score[row])} if np.isfinite(boxes.score[row]) else {})
            for row in rows.tolist()
        ]
        result: Json = {"id": f"object{track}", "from_name": "box"}
        if as_still:
            name = (label or "object") + OCCLUDED * bool(boxes.occluded[rows[0]])
            result |= {"score": keys[0].pop("score")} if "score" in keys[0] else {}
            result |= {"to_name": "image", "type": "rectanglelabels"}
            result |= {"original_width": stamp.width, "original_height": stamp.height}
            found.append(result | {"value": keys[0] | {"rectanglelabels": [name]}})
            continue
        frames = (boxes.frame[rows] + 1).tolist()
        for key, frame, following in zip(keys, frames, [*frames[1:], None], strict=True):
            key |= {"frame": frame, "time": frame / stamp.fps, "enabled": following == frame + 1}
        value = {"framesCount": stamp.frames, "duration": stamp.frames / stamp.fps}
        result |= {"to_name": "video", "type": "videorectangle"}
        found.append(result | {"value": value | {"labels": [label or "object"], "sequence": keys}})
    return found if as_still else found + _occlusions(answer)


def _marked(answer: Dataset) -> Any:
    """The occluded boxes that a stretch of the timeline can mark without marking another."""
    boxes, seen = answer.boxes, answer.in_view
    keys = list(zip(answer.tracks.label[boxes.track], boxes.frame.tolist(), strict=True))
    clear = {key for key, shows in zip(keys, answer.visible, strict=True) if shows}
    return seen & boxes.occluded & np.array([key not in clear for key in keys], bool)


def _occlusions(answer: Dataset) -> list[Json]:
    marked, found = _marked(answer), list[Json]()
    labels = answer.tracks.label[answer.boxes.track]
    for label in dict.fromkeys(labels[marked]):
        frames = np.unique(answer.boxes.frame[marked & (labels == label)]) + 1
        for run in np.split(frames, np.flatnonzero(np.diff(frames) > 1) + 1):
            value = {
                "ranges": [{"start": int(run[0]), "end": int(run[-1])}],
                "timelinelabels": [(label or "object") + OCCLUDED],
            }
            names = {"from_name": "occlusion", "to_name": "video", "type": "timelinelabels"}
            found.append({"id": f"occlusion{len(found)}", **names, "value": value})
    return found
