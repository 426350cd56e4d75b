"""The reference and predictions drawn on real frames, as in the paper's Figure 4.

Shape and words carry the meaning as well as colour: the reference is solid, a prediction dashed.
"""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import chain
from pathlib import Path

import matplotlib as mpl
import numpy as np
from PIL import Image, ImageDraw, ImageFont, ImageOps

from ycbb.core.arrays import Floats
from ycbb.core.errors import InputError, listed
from ycbb.core.files import new_file, write_file
from ycbb.core.grouping import group_mean, group_sum
from ycbb.core.progress import steps
from ycbb.report.colours import SKY, VERMILION, YELLOW
from ycbb.report.pages import Section, page
from ycbb.scoring.outcomes import Outcomes
from ycbb.video.images import as_jpeg
from ycbb.video.sampling import FrameSource

_WIDTH, _CELL_WIDTH, _BAR, _GAP = 720, 440, 30, 6
_FRAMES_A_SEGMENT, _MP4_FPS = 4, 2
_KEY = "Solid yellow: reference. Dashed: prediction, blue for a hit and orange for a miss."
SUFFIXES = (".html", ".png", ".jpg", ".jpeg", ".mp4")


@dataclass(frozen=True)
class _Strip:
    heading: str
    pictures: list[Image.Image]


@cache
def _font(size: int) -> ImageFont.FreeTypeFont:
    return ImageFont.truetype(f"{mpl.get_data_path()}/fonts/ttf/DejaVuSans.ttf", size)


def render(
    outcomes: Outcomes, source: FrameSource, out: Path, worst: int, videos: Collection[str]
) -> int:
    """Draw the worst segments whose frames can be had, and return how many."""
    if (suffix := out.suffix.lower()) not in SUFFIXES:
        raise InputError(
            "its suffix does not tell what to draw", file=out, remedy=f"Use {', '.join(SUFFIXES)}."
        )
    source.check_times()
    count = 0

    def strips() -> Iterator[_Strip]:
        nonlocal count
        for strip in _strips(outcomes, source, videos, every_frame=suffix == ".mp4"):
            count += 1
            yield strip
            if count == worst:
                return

    found = iter(steps(strips(), "Drawing", worst))
    if (first := next(found, None)) is None:
        problems = listed(
            [*source.coverage.broken, *source.coverage.short, *source.coverage.missing]
        )
        raise InputError(
            f"no frame of the reference is here: {problems}",
            file=source.media.folder,
            remedy="Check the folder.",
        )
    chosen = chain([first], found)
    if suffix == ".mp4":
        from ycbb.video.encoding import write_mp4

        size = _WIDTH, (first.pictures[0].height + _BAR + 1) // 2 * 2
        titled = (_titled(picture, strip.heading) for strip in chosen for picture in strip.pictures)
        with new_file(out) as scratch:
            write_mp4(scratch, titled, size, _MP4_FPS)
    elif suffix == ".html":
        sections = [
            Section(strip.heading, images=[as_jpeg(_row(strip.pictures))], wide=True)
            for strip in chosen
        ]
        write_file(out, page("The worst segments", _KEY, sections))
    else:
        sheet = _titled(
            _stacked([_titled(_row(strip.pictures), strip.heading) for strip in chosen]), _KEY
        )
        with new_file(out) as scratch:
            sheet.save(scratch, "PNG" if suffix == ".png" else "JPEG", quality=90)
    return count


def _strips(
    outcomes: Outcomes, source: FrameSource, videos: Collection[str], every_frame: bool
) -> Iterator[_Strip]:
    targets, reference = outcomes.targets, source.dataset
    if unknown := set(videos) - set(reference.videos.id):
        raise InputError(f"there is no video {listed(sorted(unknown))}", file=reference.origin.file)
    count = len(reference.segments)
    hits = group_sum(targets.segment, outcomes.hit, count)
    boxes = np.bincount(targets.segment, minlength=count)
    order = np.lexsort((-boxes, group_mean(targets.segment, outcomes.hit.astype(float), count)))
    for segment in order[boxes[order] > 0]:
        if videos and reference.segment_keys[segment][0] not in videos:
            continue
        video, rows = reference.segments.video[segment], np.flatnonzero(targets.segment == segment)
        frames = np.arange(source.frame_counts[segment])
        if not every_frame:
            frames = np.unique(targets.frame[rows])
            frames = frames[
                np.unique(np.linspace(0, len(frames) - 1, _FRAMES_A_SEGMENT).round().astype(int))
            ]
        width = _WIDTH if every_frame else _CELL_WIDTH
        pictures = [
            _drawn(
                picture,
                width,
                source.size(video, picture),
                outcomes,
                rows[targets.frame[rows] == frame].tolist(),
                frame,
            )
            for _, frame, picture in source.pictures(video, [(segment, k) for k in frames.tolist()])
        ]
        sentence = reference.segments.sentence[segment]
        heading = (
            f"{reference.segment_place(segment)}: {hits[segment]:.0f} of {boxes[segment]} boxes hit"
        )
        if pictures:
            yield _Strip(heading + (f". “{sentence}”" if sentence else ""), pictures)


def _drawn(
    picture: Image.Image, width: int, size: Floats, outcomes: Outcomes, rows: list[int], frame: int
) -> Image.Image:
    scale, targets = width / size[0], outcomes.targets
    canvas = picture.resize((width, max(round(size[1] * scale), 8)), Image.Resampling.BICUBIC)
    pen, limit = ImageDraw.Draw(canvas), np.tile(canvas.size, 2) - 3
    tags = []
    for row in rows:
        label = (targets.reference.tracks.label[targets.track[row]] or "")[:40]
        true, predicted = (
            np.nan_to_num(box * scale).clip(2, limit)
            for box in (targets.xyxy[row], outcomes.predicted[row])
        )
        _outline(pen, true, YELLOW, dashed=False)
        if outcomes.covered[row]:
            colour, verdict = (SKY, "hit") if outcomes.hit[row] else (VERMILION, "miss")
            _outline(pen, predicted, colour, dashed=True)
            tags += [(predicted[:2], f"{label}: {verdict}, IoU {outcomes.iou[row]:.2f}", colour)]
        tags += [
            (
                (true[0], true[3] - 16),
                label + ": no prediction" * (not outcomes.covered[row]),
                YELLOW,
            )
        ]
    taken: list[Floats] = []
    for corner, text, colour in [(canvas.size, f"frame {frame}", "#ffffff"), *tags]:
        taken.append(_tag(pen, canvas.size, np.array(corner, float), text, colour, taken))
    return canvas


def _outline(pen: ImageDraw.ImageDraw, box: Floats, colour: str, dashed: bool) -> None:
    corners = box[[[0, 1], [2, 1], [2, 3], [0, 3], [0, 1]]]
    for ink, thickness in (("black", 5), (colour, 3)):
        for start, end in zip(corners[:-1], corners[1:], strict=True):  # noqa: RUF007
            pieces = 2 * int(np.abs(end - start).sum() // 16) + 1 if dashed else 1
            points = np.linspace(start, end, pieces + 1)
            for a, b in zip(points[::2], points[1::2], strict=True):
                pen.line([tuple(a), tuple(b)], ink, thickness)


def _tag(
    pen: ImageDraw.ImageDraw,
    size: tuple[int, int],
    corner: Floats,
    text: str,
    colour: str,
    taken: list[Floats],
) -> Floats:
    """At its corner, or the nearest height at which it covers no other tag."""
    text = " ".join(text.split())
    extent = np.array([pen.textlength(text, _font(13)) + 6, 17])
    options = [
        np.minimum(corner + np.array([0, 17 * k]), size - extent).clip(0)
        for k in sorted(range(-8, 9), key=abs)
    ]
    free = (
        o
        for o in options
        if not any(((o < other[2:]) & (o + extent > other[:2])).all() for other in taken)
    )
    x, y = next(free, options[0])
    pen.rectangle((x, y, x + extent[0], y + extent[1] - 1), colour)
    pen.text((x + 3, y + 1), text, "black", _font(13))
    return np.array([x, y, x + extent[0], y + extent[1]])


def _titled(picture: Image.Image, text: str) -> Image.Image:
    canvas = ImageOps.expand(picture, (0, _BAR, 0, 0), "white")
    ImageDraw.Draw(canvas).text((4, 7), " ".join(text.split()), "black", _font(15))
    return canvas


def _row(pictures: Sequence[Image.Image]) -> Image.Image:
    canvas = Image.new(
        "RGB", (_FRAMES_A_SEGMENT * (_CELL_WIDTH + _GAP) - _GAP, pictures[0].height), "white"
    )
    for index, picture in enumerate(pictures):
        canvas.paste(picture, (index * (_CELL_WIDTH + _GAP), 0))
    return canvas


def _stacked(rows: Sequence[Image.Image]) -> Image.Image:
    return Image.fromarray(np.vstack([np.asarray(row) for row in rows]))
