"""Find the videos among images that a file lists one by one, as CVAT's exports of a video do."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

from ycbb.core.errors import counted, listed
from ycbb.core.limits import MAX_FRAME
from ycbb.core.messages import Message
from ycbb.core.names import natural_order, parse_clip_name, parse_frame_name, stem_of
from ycbb.core.warnings import on_file
from ycbb.formats.building.images import Image
from ycbb.formats.parsing.source import Source

_NUMBERED = re.compile(r"(.*?)[-_ .]*([0-9]{1,9})")
_OF_CVAT = re.compile(r"frame_[0-9]{6}")
_PLAIN = frozenset(
    {"", "frame", "frames", "img", "img1", "image", "images", "default", "train", "val"}
)


def as_sequences(
    source: Source, images: Sequence[Image], tracked: Sequence[tuple[int, str]]
) -> tuple[list[Image], list[Message]]:
    """Images whose names differ only in a number are a video, if a track runs through them or
    CVAT named them. `tracked` has the id and the image's name of each box that has a track.
    """
    groups = _by_name_without_number(images)
    group_of = {name: key for key, own in groups.items() for name in own}
    seen: dict[tuple[int, tuple[str, str]], set[str]] = defaultdict(set)
    for track, name in tracked:
        if name in group_of:
            seen[track, group_of[name]].add(name)
    followed = {key for (_, key), names in seen.items() if len(names) > 1}
    videos = {key: own for key, own in groups.items() if _is_video(own, key in followed)}
    names = _names(source, list(videos))
    stated = {
        name: (*parse_clip_name(names[key]), frame)
        for key, own in videos.items()
        for name, frame in _frames(list(own)).items()
    }
    notes = _notes(
        source,
        list(names.values()),
        len(stated),
        [t for t in tracked if t[1] in group_of and t[1] not in stated],
    )
    return [replace(each, stated=each.stated or stated.get(each.name)) for each in images], notes


def _by_name_without_number(images: Sequence[Image]) -> dict[tuple[str, str], dict[str, Image]]:
    """Group the images that state no place by their folder and the start of their name."""
    groups: dict[tuple[str, str], dict[str, Image]] = defaultdict(dict)
    for image in images:
        if not image.stated and not parse_frame_name(stem := stem_of(image.name)):
            folder = image.name.replace("\\", "/").rpartition("/")[0]
            number = _NUMBERED.fullmatch(stem)
            groups[folder, number[1] if number else stem][image.name] = image
    return groups


def _is_video(images: dict[str, Image], has_track: bool) -> bool:
    if len(images) < 2 or len({str(image.size) for image in images.values()}) > 1:
        return False
    return has_track or all(_OF_CVAT.fullmatch(stem_of(name)) for name in images)


def _names(source: Source, keys: list[tuple[str, str]]) -> dict[tuple[str, str], str]:
    """The last part of each path that says anything, or else the file's own name."""
    parts = {
        key: [p for p in (*key[0].split("/"), key[1]) if p.lower() not in _PLAIN] for key in keys
    }
    names = {key: own[-1] if own else source.stem for key, own in parts.items()}
    is_distinct = len(set(names.values())) == len(keys)
    return names if is_distinct else {key: "/".join(key).strip("/") for key in keys}


def _frames(names: list[str]) -> dict[str, int]:
    """The number in each name, or their order where those numbers cannot be frames."""
    found = (_NUMBERED.fullmatch(stem_of(name)) for name in names)
    numbers = [int(each[2]) if each else -1 for each in found]
    if min(numbers) < 0 or max(numbers) > MAX_FRAME or len(set(numbers)) < len(names):
        return {name: k for k, name in enumerate(sorted(names, key=natural_order))}
    return dict(zip(names, numbers, strict=True))


def _notes(
    source: Source, videos: list[str], frames: int, apart: list[tuple[int, str]]
) -> list[Message]:
    notes = []
    if videos:
        text = (
            f"it names no video, so {counted(frames, 'numbered image')} are taken for the frames "
            f"of {counted(len(videos), 'video')}: {listed(videos)}."
        )
        notes.append(on_file(source.file, "sequences", text))
    if len({track for track, _ in apart}) < len(set(apart)):
        text = (
            "a track's id recurs in images that differ in size or have unlike names, so each image "
            "is read as a still of its own. To make a video, name its frames VIDEO_SS_FFFF.jpg."
        )
        notes.append(on_file(source.file, "tracks apart", text, bears_on_result=True))
    return [*notes]
