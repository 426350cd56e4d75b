"""The benchmark's file names: `VIDEO_SS` for a segment and `VIDEO_SS_FFFF.jpg` for a frame."""

import re
from urllib.parse import unquote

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


def parse_frame_name(stem: str) -> tuple[str, int, int] | None:
    """Video, segment and frame from 0, where the name has the official form."""
    match = _FRAME.fullmatch(stem) if "_" in stem else None
    if not match or not int(match[3]):
        return None
    return plain_name(match[1]), int(match[2]), int(match[3]) - 1


def stem_of(location: str) -> str:
    """The file stem of a URL, or of a path from any system."""
    if "://" in location:
        location = unquote(location.partition("?")[0].partition("#")[0])
    name = location.strip().replace("\\", "/").rstrip("/").rpartition("/")[2]
    stem, _, suffix = name.rpartition(".")
    return (
        stem
        if stem and 2 <= len(suffix) <= 4 and suffix.isalnum() and suffix[0].isalpha()
        else name
    )
