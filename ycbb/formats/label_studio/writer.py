"""Write tasks that Label Studio imports, and the label config that shows them."""

import math
from collections.abc import Sequence
from itertools import cycle
from typing import Any
from urllib.parse import quote

import msgspec
import numpy as np

from ycbb.core.arrays import present
from ycbb.core.dataset import Dataset
from ycbb.core.geometry import to_xywh
from ycbb.core.grouping import offsets
from ycbb.core.messages import Message, option
from ycbb.core.names import clip_name, frame_name
from ycbb.core.tables import CANCELLED, PREDICTION, Boxes
from ycbb.formats.building.task_metadata import COLOURS, Card, TaskMetadata
from ycbb.formats.format import Destination
from ycbb.formats.label_studio.layouts import OCCLUDED, STAMP_KEY, START_KEY

CLIPS = "clips"
LOCAL_FILES = "/data/local-files/?d="
VIDEO_CONFIG = """<View>
  <Header value="$sentence"/>
  <Labels name="label" toName="video" value="$words"/>
  <Video name="video" value="$video" frameRate="1" height="480"/>
  <VideoRectangle name="box" toName="video"/>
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
    dataset.require_sizes(
        "Label Studio, whose boxes are in percent,", "Give it with " + option("size") + "."
    )
    segments = dataset.segments
    timed = np.nan_to_num(np.rint(segments.end_s - segments.start_s)).clip(0, 1e6)
    dataset = dataset.replace(
        segments=segments.replace(frames=np.where(segments.frames, segments.frames, timed))
    )
    as_stills = bool((dataset.segments.frames <= 1).all())
    bounds = offsets(dataset.answers.segment, len(segments))
    rates = set(map(_editor_rate, dataset.segment_fps.tolist()))
    tasks = []
    for segment in range(len(segments)):
        answers = [dataset.one_answer(row) for row in range(*bounds[segment : segment + 2])]
        labels = [label or "object" for each in answers for label in each.tracks.label]
        stamp = TaskMetadata.of(dataset, segment)
        entry = task(Card(stamp, stamp.sentence or "", list(dict.fromkeys(labels))), as_stills)
        if len(rates) > 1:
            entry["data"]["fps"] = _editor_rate(stamp.fps)
        for each in answers:
            status = each.answers.status[0]
            result: Json = {"result": results(each, stamp, as_stills)}
            if status == PREDICTION or present(each.boxes.score).any():
                result["model_version"] = each.answers.worker[0] or "model"
                entry.setdefault("predictions", []).append(result)
            else:
                result["was_cancelled"] = status == CANCELLED
                entry.setdefault("annotations", []).append(result)
        tasks.append(entry)
    if rates != {1} and not as_stills:
        rate = f"{min(rates):g}" if len(rates) == 1 else "$fps"
        text = f'Set frameRate="{rate}" in the label config.'
        destination.notes.append(Message("frame rate to set", text))
    return encode_tasks(tasks)


def _editor_rate(fps: float) -> float:
    """The editor takes a rate under 1 for seconds a frame, so it gets a multiple of that rate."""
    return fps * _editor_frames(fps)


def _editor_frames(fps: float) -> int:
    """Return how many of the editor's frames one of ours lasts."""
    return math.ceil(1 / fps - 1e-9)


def encode_tasks(tasks: Sequence[Json]) -> bytes:
    return b"[\n%b\n]\n" % b",\n".join(map(msgspec.json.encode, tasks))


def media_name(stamp: TaskMetadata, as_still: bool) -> str:
    key = stamp.video, stamp.segment
    return frame_name(*key, 0) if as_still else f"{clip_name(*key)}.mp4"


def task(card: Card, as_still: bool) -> Json:
    words = [{"value": w, "background": c} for w, c in zip(card.words, cycle(COLOURS))]
    occluded = [word | {"value": word["value"] + OCCLUDED} for word in words]
    address = LOCAL_FILES + quote(f"{CLIPS}/{media_name(card.stamp, as_still)}")
    data: Json = {"image" if as_still else "video": address, "sentence": card.marked}
    data["words"] = words + occluded
    data[STAMP_KEY] = msgspec.to_builtins(card.stamp)
    if card.start is None:
        return {"data": data}
    start = {"model_version": "start", "result": results(card.start, card.stamp, as_still)}
    return {"data": data | {START_KEY: start}, "predictions": [start]}


def results(answer: Dataset, stamp: TaskMetadata, as_still: bool) -> list[Json]:
    """On a video, an object's occluded frames also get a track that marks them."""
    found = list[Json]()
    shown = answer.boxes.take(answer.in_view)
    bounds = offsets(shown.track, len(answer.tracks))
    for track, label in enumerate(answer.tracks.label):
        boxes = shown.between(bounds[track], bounds[track + 1])
        label = label or "object"
        if as_still and len(boxes):
            found.append(_rectangle(boxes, label + OCCLUDED if boxes.occluded[0] else label, stamp))
        elif len(boxes):
            found.append(_track(boxes, label, stamp))
            if boxes.occluded.any():
                found.append(_track(boxes.take(boxes.occluded), label + OCCLUDED, stamp))
    return [{"id": f"region{k}", "from_name": "box"} | each for k, each in enumerate(found)]


def _shapes(boxes: Boxes, stamp: TaskMetadata) -> list[Json]:
    percent = to_xywh(boxes.xyxy.clip(-1e9, 1e9)) * 100 / ([stamp.width, stamp.height] * 2)
    return [
        {"x": x, "y": y, "width": width, "height": height, "rotation": 0}
        | ({"score": score} if math.isfinite(score) else {})
        for (x, y, width, height), score in zip(
            percent.round(10).tolist(), boxes.score.tolist(), strict=True
        )
    ]


def _rectangle(boxes: Boxes, label: str, stamp: TaskMetadata) -> Json:
    shape = _shapes(boxes, stamp)[0]
    result = {"to_name": "image", "type": "rectanglelabels"}
    size = {"original_width": stamp.width, "original_height": stamp.height}
    score = {"score": shape.pop("score")} if "score" in shape else {}
    return {**result, **size, **score, "value": shape | {"rectanglelabels": [label]}}


def _track(boxes: Boxes, label: str, stamp: TaskMetadata) -> Json:
    """Every box is a keyframe, which is enabled only where the next frame has a box too."""
    pace = _editor_frames(stamp.fps)
    rate = stamp.fps * pace
    frames = (boxes.frame * pace + pace // 2 + 1).tolist()
    keys = _shapes(boxes, stamp)
    for key, frame, following in zip(keys, frames, [*frames[1:], None], strict=True):
        key |= {"frame": frame, "time": frame / rate, "enabled": following == frame + pace}
    length = {"framesCount": stamp.frames * pace, "duration": stamp.frames / stamp.fps}
    value = {**length, "labels": [label], "sequence": keys}
    return {"to_name": "video", "type": "videorectangle", "value": value}
