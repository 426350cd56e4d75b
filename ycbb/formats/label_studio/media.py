"""Which video, segment and frame a task shows, where no stamp says."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any
from urllib.parse import parse_qs, unquote

from ycbb.core.messages import Message
from ycbb.core.names import parse_clip_name, parse_frame_name
from ycbb.core.warnings import on_file
from ycbb.formats.building.images import named_apart
from ycbb.formats.label_studio.layouts import Task
from ycbb.formats.parsing.source import Source

_KEYS = ("video", "video_url", "image", "image_url", "img", "url", "$undefined$")
_MEDIA = re.compile(r"\.(mp4|m4v|webm|mov|mkv|avi|ogv|jpe?g|png|webp|bmp|gif|tiff?)($|[?#&])", re.I)
_IMAGE = re.compile(r"\.(jpe?g|png|webp|bmp|gif|tiff?)($|[?#&])", re.I)
_UPLOAD = re.compile(r"(?:^|.*/)upload/(?:[0-9]+/)?[0-9a-f]{8}-([^/]+)")


@dataclass(frozen=True)
class Media:
    video: str
    segment: int = 0
    frame: int | None = None
    """Set where the task is one frame of its segment."""
    is_still: bool = False


def shown_by(source: Source, tasks: Sequence[Task]) -> tuple[list[Media], list[Message]]:
    """Name what each task shows, with a warning for each name that is not simply its file's."""
    found = {
        k: at for k, task in enumerate(tasks) if not task.stamp and (at := _address(task.data))
    }
    stems, notes = named_apart(source.file, _without_upload_marks(list(found.values())))
    stem_of = dict(zip(found, stems, strict=True))
    shown = []
    nameless = []
    for row, task in enumerate(tasks):
        regions = [region for answer in task.answers for region in answer.regions]
        is_video = any(region.sequence is not None for region in regions)
        is_still = not is_video and bool(regions or _IMAGE.search(found.get(row, "")))
        if task.stamp:
            shown.append(Media(task.stamp.video, task.stamp.segment))
        elif row not in found:
            nameless.append(task.place)
            shown.append(Media(source.stem if len(tasks) == 1 else task.place, is_still=is_still))
        elif is_still:
            video, segment, frame = parse_frame_name(stem_of[row]) or (stem_of[row], 0, None)
            shown.append(Media(video, segment, frame, is_still=True))
        else:
            shown.append(Media(*parse_clip_name(stem_of[row])))
    if nameless and len(tasks) > 1:
        notes.append(
            on_file(
                source.file,
                "nameless tasks",
                f"tasks that name no video or image are named as {nameless[0]}.",
            )
        )
    return shown, notes


def names_nothing(task: Task) -> bool:
    return not (task.stamp or _address(task.data))


def _address(data: dict[str, Any]) -> str | None:
    texts = {k: v for k, v in sorted(data.items()) if isinstance(v, str) and v[:5] != "data:"}
    by_key = [texts[key] for key in _KEYS if texts.get(key, "").strip()]
    address = next(filter(_MEDIA.search, [*by_key, *texts.values()]), by_key[0] if by_key else None)
    if address and "/local-files" in address:
        return parse_qs(address.partition("?")[2]).get("d", [address])[0]
    return unquote(address) if address and "://" not in address else address


def _without_upload_marks(addresses: list[str]) -> list[str]:
    """An uploaded file's name gains a random prefix, which stays only to tell two uploads apart."""
    plain = [match[1] if (match := _UPLOAD.fullmatch(each)) else each for each in addresses]
    uploads = defaultdict(set)
    for name, address in zip(plain, addresses, strict=True):
        uploads[name].add(address)
    return [n if len(uploads[n]) == 1 else at for n, at in zip(plain, addresses, strict=True)]
