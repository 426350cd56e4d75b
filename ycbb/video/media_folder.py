"""Find videos and frames by name, anywhere below a folder."""

from collections import defaultdict
from collections.abc import Iterable
from functools import cached_property
from pathlib import Path

from ycbb.core.errors import InputError
from ycbb.core.names import clip_name, frame_name

IMAGE_SUFFIXES = (".jpg", ".jpeg", ".png", ".webp", ".bmp")
VIDEO_SUFFIXES = (".mp4", ".mkv", ".webm", ".mov", ".avi", ".m4v", ".flv", ".mpg", ".mpeg", ".ts")


class MediaFolder:
    """Flat, or nested as YouCook2's SUBSET/RECIPE/VIDEO, with or without extensions."""

    def __init__(self, folder: Path | None) -> None:
        """A file stands for a folder that holds just that, and None for an empty one."""
        if folder and not folder.exists():
            raise InputError("no such folder or file", file=folder, remedy="Check the path.")
        self.folder = folder

    @cached_property
    def _files(self) -> dict[str, list[Path]]:
        """The files by stem, and by whole name."""
        found = defaultdict(list)
        for path in [self.folder, *sorted(self.folder.rglob("*"))] if self.folder else ():
            if path.is_file():
                found[path.stem].append(path)
                found[path.name].append(path)
        return dict(found)

    def _find(self, name: str, suffixes: tuple[str, ...]) -> Path | None:
        paths = self._files.get(name, ())
        return next((p for suffix in suffixes for p in paths if p.suffix.lower() == suffix), None)

    def video(self, video: str) -> Path | None:
        bare = (path for path in self._files.get(video, ()) if path.name == video)
        return self._find(video, VIDEO_SUFFIXES) or (
            None if self.still(video) else next(bare, None)
        )

    def has_any(self, segments: Iterable[tuple[str, int]]) -> bool:
        return any(
            self.video(name) or self.still(name) or clip_name(name, number) in self._clips
            for name, number in segments
        )

    @cached_property
    def _clips(self) -> set[str]:
        """The names of the segments that have a frame here, which need not be their first."""
        names = (name for name in self._files if name.lower().endswith(IMAGE_SUFFIXES))
        return {name.rpartition("_")[0] for name in names}

    def still(self, video: str) -> Path | None:
        return self._find(video, IMAGE_SUFFIXES)

    def frame(self, video: str, segment: int, frame: int) -> Path | None:
        """The frame under its official name, or else the still image that the video stands for."""
        named = self._find(frame_name(video, segment, frame).removesuffix(".jpg"), IMAGE_SUFFIXES)
        return named or (self.still(video) if frame == 0 else None)
