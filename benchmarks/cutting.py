"""Cutting a bundle, against ffmpeg on the same clips, and its memory on a long video.

The videos are coffee.mp4 (720p, 30 frames a second) repeated. Both sides decode, keep one frame a
second, scale it, and encode with the same settings. ycbb's time is the whole command's.
"""

import shlex
import shutil
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from benchmarks.measuring import YCBB, Context, Row, output, process_costs, time_ratio

NEEDS_DATA = True
# YouCook2's means: a video of 5 minutes, with 8 segments of 20 seconds.
_SEGMENTS = [(10 + 36 * k, 30 + 36 * k) for k in range(8)]
_FFMPEG_OUTPUT = {
    "label-studio": ("720:406", "-c:v libx264 -crf 20 -pix_fmt yuv420p", ".mp4"),
    "cvat": ("720:405", "-q:v 2", "_%04d.jpg"),
}


def _video(context: Context, minutes: int) -> Path:
    path = context.work / f"cutting-{minutes}" / "coffee.mp4"
    if not path.exists():
        path.parent.mkdir(exist_ok=True)
        source = context.data / "real/media/coffee.mp4"
        copying = ["-t", 60 * minutes, "-an", "-c", "copy", path]
        output(["ffmpeg", "-stream_loop", -1, "-i", source, *copying])
    return path


def _afresh(folder: Path, *commands: list[Any]) -> list[str]:
    lines = [["rm", "-rf", folder], ["mkdir", folder], *commands]
    return ["sh", "-c", " && ".join(shlex.join(map(str, line)) for line in lines)]


def _ours(video: Path, segments: list[tuple[int, int]], tool: str) -> list[str]:
    captions, out = video.with_name(f"{len(segments)}.csv"), video.parent.with_name("bundle")
    rows = (f"coffee,{k},{start},{end},fill the cup\n" for k, (start, end) in enumerate(segments))
    captions.write_text("video,segment,start,end,sentence\n" + "".join(rows))
    options = "--videos", video.parent, "--to", tool, "-o", out
    return _afresh(out, [*YCBB, "tasks", captions, *options])


def _ffmpeg(video: Path, tool: str) -> list[str]:
    (size, encoding, suffix), out = _FFMPEG_OUTPUT[tool], video.parent.with_name("ffmpeg")
    options = ["-vf", f"fps=1,scale={size}", "-an", *encoding.split()]
    commands = (
        [
            "ffmpeg",
            "-v",
            "error",
            "-ss",
            a,
            "-t",
            b - a,
            "-i",
            video,
            *options,
            out / f"{a}{suffix}",
        ]
        for a, b in _SEGMENTS
    )
    return _afresh(out, *commands)


def run(context: Context) -> Iterator[Row]:
    if not shutil.which("ffmpeg"):
        print("  skipped: ffmpeg is not on PATH")
        return
    video = _video(context, 5)
    for tool in _FFMPEG_OUTPUT:
        ours, theirs = process_costs(_ours(video, _SEGMENTS, tool), _ffmpeg(video, tool), repeats=3)
        yield time_ratio(
            f"8 clips of 20 s for {tool}, over ffmpeg", ours.seconds, theirs.seconds, 1.5
        )
    short, long = process_costs(
        *(_ours(_video(context, n), [(0, 60 * n - 1)], "label-studio") for n in (2, 8))
    )
    detail = f"{long.mib:.0f} MiB against {short.mib:.0f} MiB"
    yield Row("Peak memory, a clip of 8 minutes over one of 2", long.mib / short.mib, detail, 1.1)
