"""The benchmark's file names: `VIDEO_SS` for a segment and `VIDEO_SS_FFFF.jpg` for a frame."""

import hashlib
import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from pathlib import PurePath
from typing import TypedDict
from urllib.parse import unquote

from ycbb.core.errors import listed

# Two digits exactly, so that `crash_1407` stays a video's name.
_CLIP = re.compile(r"(.+)_([0-9]{2})")
_FRAME = re.compile(r"(.+)_([0-9]{2})_([0-9]{4,6})")
_UNSAFE = re.compile(r'[\x00-\x1f\x7f<>:"/\\|?*]|%(?=[0-9A-F]{2})|^[. ]|[. ]$')
_ESCAPE = re.compile(r"%([0-7][0-9A-F])")


def safe_name(text: str) -> str:
    """Text as one component of a path, on any system; `plain_name` reverses it."""
    return _UNSAFE.sub(lambda match: f"%{ord(match[0]):02X}", text) or "%00"


def plain_name(name: str) -> str:
    return _ESCAPE.sub(lambda match: chr(int(match[1], 16)), name)


def as_text(name: str) -> str:
    """A name from the file system, without the stand-ins for bytes that the locale lacks."""
    return name.encode(errors="surrogateescape").decode(errors="replace")


def object_name(name: object) -> str | None:
    """Spell a name so that files agree on it: 2, "2" and a spreadsheet's "2.0" are one name."""
    text = None if name is None else str(name)
    return str(int(float(text))) if text and is_position(text) else text


def is_position(name: object) -> bool:
    """Whether a table's `object` is a number, as `ycbb queries` writes it."""
    return isinstance(name, str) and bool(re.fullmatch(r"[0-9]{1,9}(\.0)?", name))


def clip_name(video: str, segment: int) -> str:
    return f"{safe_name(video)}_{segment:02d}"


def frame_name(video: str, segment: int, frame: int) -> str:
    return f"{clip_name(video, segment)}_{frame + 1:04d}.jpg"


def parse_clip_name(stem: str) -> tuple[str, int]:
    match = _CLIP.fullmatch(stem)
    return (plain_name(match[1]), int(match[2])) if match else (stem, 0)


def natural_order(name: str) -> list[tuple[int, str]]:
    """A sort key under which 9 comes before 10."""
    parts = re.split("([0-9]+)", name)
    return [(len(p.lstrip("0")), p.lstrip("0")) if k % 2 else (0, p) for k, p in enumerate(parts)]


def is_clip_name(stem: str) -> bool:
    return bool(_CLIP.fullmatch(stem))


def distinct_stems(locations: Sequence[str]) -> list[str]:
    """The file stem of each, with as much of its folders and suffix as tells them apart."""
    stems = list(map(stem_of, locations))
    if len(set(stems)) == len(stems):
        return stems
    paths = list(map(_path_parts, locations))
    sharing = defaultdict(set)
    for stem, path in zip(stems, paths, strict=True):
        sharing[stem].add(path)
    names: dict[tuple[str, ...], str] = {}
    for stem, group in sharing.items():
        ways = (
            {path: "/".join((*path[-depth:-1], path[-1] if suffix else stem)) for path in group}
            for suffix in (False, True)
            for depth in range(1, max(map(len, group)) + 1)
        )
        names |= next(way for way in ways if len(set(way.values())) == len(group))
    return [names[path] for path in paths]


def _path_parts(location: str) -> tuple[str, ...]:
    if "://" in location:
        location = unquote(location.partition("://")[2].partition("?")[0].partition("#")[0])
    parts = location.strip().replace("\\", "/").split("/")
    return tuple([part for part in parts if part not in ("", ".")]) or ("",)


def parse_frame_name(stem: str) -> tuple[str, int, int] | None:
    """Video, segment and frame from 0, where the name has the official form."""
    match = _FRAME.fullmatch(stem) if "_" in stem else None
    if not match or not int(match[3]):
        return None
    return plain_name(match[1]), int(match[2]), int(match[3]) - 1


def unpacked_name(path: PurePath) -> PurePath:
    """Return the name that a compressed file has once it is unpacked."""
    return path.with_suffix("") if path.suffix.lower() in (".gz", ".bz2", ".xz") else path


def stem_of(location: str) -> str:
    """The file stem of a URL, or of a path from any system."""
    name = _path_parts(location)[-1]
    stem, _, suffix = name.rpartition(".")
    return (
        stem
        if stem and 2 <= len(suffix) <= 4 and suffix.isalnum() and suffix[0].isalpha()
        else name
    )


def hash_of(*parts: bytes) -> str:
    """SHA-256, which names content."""
    digest = hashlib.sha256()
    for part in parts:
        digest.update(part)
    return digest.hexdigest()


Key = tuple[str, int]
"""A segment, by its video's id and its number."""


class Place(TypedDict):
    """A segment, as a result names it."""

    video: str
    segment: int


def as_places(segments: Iterable[Key]) -> list[Place]:
    return [Place(video=video, segment=number) for video, number in segments]


def places_in_words(segments: Iterable[tuple[str, int]], most: int = 3) -> str:
    return listed((f"video {video}, segment {number}" for video, number in segments), most, "; ")
