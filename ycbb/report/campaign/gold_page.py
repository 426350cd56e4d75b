"""The pages of `validate-worker` and `workers`."""

import math
from dataclasses import asdict, dataclass
from pathlib import Path

from ycbb.core.errors import counted
from ycbb.formats.parsing.spreadsheet_text import rows_to_csv
from ycbb.quality.feedback import Miss
from ycbb.quality.gold import GoldCheck
from ycbb.quality.verdicts import ACCEPT, Review
from ycbb.report.campaign import tables
from ycbb.report.pages import Section, page
from ycbb.video.finding import MediaFolder
from ycbb.video.images import as_jpeg, open_image

_MOST_DRAWINGS = 5000
_THUMBNAIL_PX = 480


@dataclass(frozen=True)
class _Drawing:
    width: float
    height: float
    image: int | None
    boxes: dict[str, tuple[float, float, float, float]]
    caption: str
    place: str


class _Painter:
    def __init__(self, check: GoldCheck, frames: MediaFolder | None) -> None:
        self.check, self.frames = check, frames
        self.images: list[bytes] = []
        self.loaded: dict[Path, tuple[int, tuple[int, int]]] = {}

    def draw(self, miss: Miss) -> _Drawing:
        sides = {"gold": miss.gold_box, "worker": miss.worker_box}
        corners = {side: [value or 0 for value in box] for side, box in sides.items() if box}
        # With no size known, the canvas only has to hold the boxes.
        reach = max(10, *(value for box in corners.values() for value in box)) * 1.15
        image, fallback = self._image(miss) or (None, (reach, reach))
        width, height = self.check.sizes[miss.video, miss.segment]
        boxes = {
            side: (min(x0, x1), min(y0, y1), max(abs(x1 - x0), 1), max(abs(y1 - y0), 1))
            for side, (x0, y0, x1, y1) in corners.items()
        }
        caption = f"{miss.label}: {miss.reason}" + (
            "" if miss.iou is None else f" (IoU {miss.iou:.3f})"
        )
        place = f"{miss.video}, segment {miss.segment}, frame {miss.frame}"
        size = fallback if math.isnan(width + height) else (width, height)
        return _Drawing(size[0], size[1], image, boxes, caption, place)

    def _image(self, miss: Miss) -> tuple[int, tuple[int, int]] | None:
        path = self.frames.frame(miss.video, miss.segment, miss.frame) if self.frames else None
        if path and path not in self.loaded:
            image = open_image(path)
            self.loaded[path] = len(self.images), image.size
            image.thumbnail((_THUMBNAIL_PX, _THUMBNAIL_PX))
            self.images.append(as_jpeg(image))
        return self.loaded[path] if path else None


def misses_page(check: GoldCheck, frames: MediaFolder | None) -> str:
    painter, groups, room = _Painter(check, frames), [], _MOST_DRAWINGS
    for attempt in sorted(check.attempts, key=lambda attempt: attempt.passed):
        if drawings := [painter.draw(miss) for miss in attempt.feedback[:room]]:
            heading = (
                f"{attempt.worker} on {attempt.clip}: {tables.verdict(attempt)}, "
                f"{counted(attempt.misses, 'miss')}"
            )
            groups.append((heading, drawings))
            room -= len(drawings)
    warnings = list(check.warnings)
    if (total := sum(len(attempt.feedback) for attempt in check.attempts)) > _MOST_DRAWINGS:
        warnings.append(
            f"Only {_MOST_DRAWINGS:,} of {total:,} misses are drawn; the JSON lists them all."
        )
    if frames and groups and not painter.images:
        warnings.append(
            f"{frames.folder.name} has none of these frames, as VIDEO_SS_FFFF.jpg or VIDEO.jpg."
        )
    sections = [Section.of(tables.attempts_table(check.attempts), wide=True)]
    return page(
        "Gold check",
        tables.qualification(check),
        sections,
        warnings,
        "misses.html",
        groups=groups,
        images=painter.images,
    )


def workers_files(review: Review, verifiers: list[str]) -> dict[str, str]:
    workers = [
        asdict(r)
        | {
            "attempts_until_pass": tables.attempts_until_pass(r),
            "flags": "; ".join(r.flags),
            "verifier": r.worker in verifiers,
        }
        for r in review.workers
    ]
    decisions = [vars(d) | {"flags": "; ".join(d.flags)} for d in review.decisions]
    note = (
        "Best agreement first. Agreement compares each answer with other workers' answers to the "
        "same frames."
    )
    sections = [Section.of(tables.workers_table(review.workers), note, wide=True)]
    if verifiers:
        sections.append(
            Section("Verifiers", "Most accepted segments first: " + ", ".join(verifiers), wide=True)
        )
    if doubtful := [each for each in review.decisions if each.decision != ACCEPT]:
        sections.append(Section.of(tables.decisions_table(doubtful), wide=True))
    lead = ", ".join(f"{count:,} to {name}" for name, count in review.decision_counts.items())
    return {
        "workers.csv": rows_to_csv(workers),
        "decisions.csv": rows_to_csv(decisions),
        "index.html": page("Workers", f"Answers: {lead}.", sections, review.warnings),
    }
