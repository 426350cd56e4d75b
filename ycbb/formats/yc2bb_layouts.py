"""Two relatives of the YC2-BB layout, which keep a video's segments under `annotations`."""

from typing import Any

from pydantic import Field

from ycbb.formats import schema
from ycbb.formats.source import Source
from ycbb.limits import MAX_SEGMENT, check_slots


class Caption(schema.Model):
    id: int = Field(ge=0, lt=MAX_SEGMENT)
    segment: schema.Span | None = None
    sentence: str | None = None


class CaptionedVideo(schema.Model):
    """YouCook2's own files."""

    annotations: list[Caption]


class OlderTrack(schema.Model):
    boxes: dict[schema.Number, Any]


class OlderVideo(schema.Model):
    """The layout that NAFAE and later papers use."""

    annotations: dict[schema.Number, dict[schema.Number, OlderTrack]]


NO_BOX = {"xtl": -1, "ytl": -1, "xbr": -1, "ybr": -1, "outside": 1, "occluded": 1}


def in_current_layout(video: Any, video_id: str, source: Source) -> Any:
    if not isinstance(video, dict) or "segments" in video or "annotations" not in video:
        return video
    renamed = {"width": "rwidth", "height": "rheight"} if "rwidth" not in video else {}
    facts = {renamed.get(key, key): value for key, value in video.items() if key != "annotations"}
    within, steps = ("database", video_id), video["annotations"]
    if isinstance(steps, list):
        schema.validated(CaptionedVideo, video, source, within)
        segments = {str(step["id"]): {k: step[k] for k in step if k != "id"} for step in steps}
        if len(segments) < len(steps):
            raise source.error("two captions have one id", f"video {video_id}", "Renumber them.")
    else:
        schema.validated(OlderVideo, video, source, within)
        tracks = [track for objects in steps.values() for track in objects.values()]
        check_slots(sum(max(map(int, track["boxes"]), default=0) for track in tracks), source.file)
        segments = {
            number: {"objects": [_listed(objects[key]) for key in sorted(objects, key=int)]}
            for number, objects in steps.items()
        }
    return facts | {"segments": segments}


def _listed(track: dict[str, Any]) -> dict[str, Any]:
    boxes = {int(frame): box for frame, box in track["boxes"].items()}
    return track | {"boxes": [boxes.get(k, NO_BOX) for k in range(max(boxes, default=-1) + 1)]}
