"""Relatives of the YC2-BB layout: the 2018 release, NAFAE's copy of it and YouCook2's captions."""

from typing import Any

from pydantic import Field

from ycbb.core.errors import named
from ycbb.core.limits import MAX_SEGMENT, check_slots
from ycbb.formats.parsing.models import validated
from ycbb.formats.parsing.source import Source
from ycbb.formats.yc2bb import schema


class Caption(schema.Model):
    id: int = Field(ge=0, lt=MAX_SEGMENT)
    segment: schema.Span | None = None
    sentence: str | None = None


class CaptionedVideo(schema.Model):
    """YouCook2's own files."""

    annotations: list[Caption]


class OlderTrack(schema.Model):
    boxes: dict[schema.Number, Any]


Numbered = dict[schema.Number, dict[schema.Number, OlderTrack]]
"""Segments, and the objects of each, by number."""


class FirstReleaseVideo(schema.Model):
    segments: Numbered


class NafaeVideo(schema.Model):
    annotations: Numbered


NO_BOX = {"xtl": -1, "ytl": -1, "xbr": -1, "ybr": -1, "outside": 1, "occluded": 1}


def in_current_layout(video: Any, video_id: str, source: Source) -> Any:
    within = "database", video_id
    if isinstance(video, dict) and isinstance(segments := video.get("segments"), dict):
        numbered = {key: own for key, own in segments.items() if _numbers_its_objects(own)}
        validated(FirstReleaseVideo, {"segments": numbered}, source, within)
        return video | {"segments": segments | _with_lists(numbered, source)}
    if not isinstance(video, dict) or "segments" in video or "annotations" not in video:
        return video
    renamed = {"width": "rwidth", "height": "rheight"} if "rwidth" not in video else {}
    facts = {renamed.get(key, key): value for key, value in video.items() if key != "annotations"}
    if isinstance(steps := video["annotations"], list):
        validated(CaptionedVideo, video, source, within)
        segments = {str(step["id"]): {k: step[k] for k in step if k != "id"} for step in steps}
        if len(segments) < len(steps):
            raise source.error(
                "two captions have one id", named("video", video_id), "Renumber them."
            )
    else:
        validated(NafaeVideo, video, source, within)
        segments = _with_lists(steps, source)
    return facts | {"segments": segments}


def _numbers_its_objects(segment: Any) -> bool:
    return (
        isinstance(segment, dict)
        and all(map(str.isdigit, segment))
        and any(isinstance(value, dict) and "boxes" in value for value in segment.values())
    )


def _with_lists(segments: dict[str, Any], source: Source) -> dict[str, Any]:
    tracks = [track for objects in segments.values() for track in objects.values()]
    check_slots(sum(max(map(int, track["boxes"]), default=0) for track in tracks), source.file)
    return {
        number: {"objects": [_listed(objects[key]) for key in sorted(objects, key=int)]}
        for number, objects in segments.items()
    }


def _listed(track: dict[str, Any]) -> dict[str, Any]:
    boxes = {int(frame): box for frame, box in track["boxes"].items()}
    return track | {"boxes": [boxes.get(k, NO_BOX) for k in range(max(boxes, default=-1) + 1)]}
