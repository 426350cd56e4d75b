"""Corrections that are made on the review page. Each segment has one file of its own.

A box that is moved or removed is a bare correction, which vouches for that box alone. Confirming a
segment turns its file into a verifier's whole answer.
"""

from collections import defaultdict
from pathlib import Path
from typing import Annotated

import msgspec
import numpy as np

from ycbb.campaign.review.ledger import now, out_of_date
from ycbb.campaign.state import State
from ycbb.core.combine import combine
from ycbb.core.dataset import Dataset, assemble
from ycbb.core.errors import InputError
from ycbb.core.geometry import has_area
from ycbb.core.names import Key, clip_name, hash_of
from ycbb.core.scaling import resized_like
from ycbb.core.storage.files import read_bytes, write_file
from ycbb.core.storage.locks import one_writer
from ycbb.core.tables import Answers, Boxes, Tracks
from ycbb.formats.loading import load_own
from ycbb.formats.yc2bb.writer import encode
from ycbb.quality.merging import queue
from ycbb.quality.merging.corrections import REPLACES, SAME_BOX_PX
from ycbb.quality.merging.verification import verified

BATCH = "review page"
Coordinate = Annotated[float, msgspec.Meta(ge=-1e6, le=1e6)]
Corners = tuple[Coordinate, Coordinate, Coordinate, Coordinate]


class Edit(msgspec.Struct, frozen=True):
    object: int
    frame: int
    xyxy: Corners | None
    """None marks the object as out of view."""


class Corrector:
    """Holds the merge without the page's corrections, and lays each segment's over it on demand."""

    def __init__(self, state: State, folder: Path) -> None:
        self._folder = folder
        self._classes = state.classes
        merged = state.merged(without_batch=BATCH)
        self._unverified = merged.unverified
        checks = state.accepted_checks
        self._checks = checks and checks.select(answers=checks.answers.batch != BATCH)
        self.tasks = {(task.video, task.segment): task for task in merged.queue}

    def path_of(self, key: Key) -> Path:
        return (
            self._folder / f"review-{clip_name(*key)[:150]}-{hash_of(repr(key).encode())[:6]}.json"
        )

    def content_of(self, key: Key) -> bytes:
        path = self.path_of(key)
        return read_bytes(path, protect=False) if path.is_file() else b""

    def version_of(self, key: Key) -> str:
        """Hash all that the page shows of a segment, so that a stale change can be refused."""
        return hash_of(self.content_of(key) + self.boxes_of(key).boxes.xyxy.tobytes())[:16]

    def _own(self, key: Key) -> Dataset | None:
        return load_own(self.path_of(key)) if self.path_of(key).is_file() else None

    def progress_of(self, key: Key) -> str | None:
        if (own := self._own(key)) is None:
            return None
        return "corrected" if own.answers.partial.all() else "confirmed"

    def boxes_of(self, key: Key) -> Dataset:
        """Return one segment as `merge` would now write it."""
        return self._with(key, self._own(key))

    def _with(self, key: Key, own: Dataset | None) -> Dataset:
        merged = self._unverified.one_answer(self._unverified.segment_rows[key])
        parts = [] if own is None else [resized_like(own, merged)]
        if self._checks is not None and key in self._checks.segment_rows:
            parts.append(self._checks.select(segments=self._checks.segments_in(merged) >= 0))
        if not parts:
            return merged
        checks = combine([merged.select(answers=np.zeros(1, bool)), *parts])
        return verified(merged, checks, self._classes, defaultdict(int)).dataset

    def why_not_confirmable(self, key: Key, shown: Dataset) -> str | None:
        if not shown.in_view.any():
            return "it has no box to confirm"
        if self.tasks[key].doubt == queue.UNSEEN:
            return "nobody has drawn some of its frames"
        return None

    def change(self, key: Key, version: str, edit: Edit | None) -> None:
        """Save one edit, or with None confirm the segment."""
        with one_writer(self._folder):
            self._require(key, version)
            own = self._own(key)
            shown = self._with(key, own)
            if edit is None and (reason := self.why_not_confirmable(key, shown)):
                raise InputError(f"this segment cannot be confirmed, since {reason}")
            wanted = shown if edit is None else _edited(shown, edit)
            if edit is None or (own is not None and not own.answers.partial.all()):
                new = _as_answer(wanted, wanted.tracks, wanted.boxes.replace({}), partial=False)
            else:
                new = _with_correction(own, shown, edit)
            if not _has_same_boxes(self._with(key, new), wanted):
                raise InputError(
                    "another verifier's correction to this segment would overrule this one",
                    remedy="Change or remove that correction first.",
                )
            write_file(self.path_of(key), encode(new))

    def restore(self, key: Key, version: str, content: bytes) -> None:
        """Put back what a segment's file held before. Nothing removes the file."""
        with one_writer(self._folder):
            self._require(key, version)
            if content:
                write_file(self.path_of(key), content)
            else:
                self.path_of(key).unlink(missing_ok=True)

    def _require(self, key: Key, version: str) -> None:
        if key not in self.tasks or version != self.version_of(key):
            raise out_of_date("this segment's boxes have changed since the page showed them")


def _row_of(shown: Dataset, edit: Edit) -> int:
    boxes = shown.boxes
    is_meant = (boxes.track == edit.object) & (boxes.frame == edit.frame) & shown.in_view
    if not is_meant.any():
        raise InputError("that object has no box in this frame")
    return int(is_meant.argmax())


def _edited(shown: Dataset, edit: Edit) -> Dataset:
    boxes = shown.boxes
    row = _row_of(shown, edit)
    if edit.xyxy is None:
        return shown.replace(boxes=boxes.take(np.arange(len(boxes)) != row))
    if not has_area(np.array([edit.xyxy])).all():
        raise InputError("a box needs a width and a height")
    xyxy = boxes.xyxy.copy()
    xyxy[row] = edit.xyxy
    return shown.replace(boxes=boxes.replace(xyxy=xyxy))


def _with_correction(own: Dataset | None, shown: Dataset, edit: Edit) -> Dataset:
    """Add a row for this edit, in place of any that made the box which it changes."""
    row = _row_of(shown, edit)
    old = shown.boxes.xyxy[row]
    origin = old.tolist()
    labels = []
    parts = []
    if own is not None:
        boxes = own.boxes
        is_same = (boxes.frame == edit.frame) & (boxes.xyxy == old).all(axis=1) & ~boxes.outside
        origin = next(filter(None, boxes.cells(REPLACES)[is_same]), origin)
        labels = own.tracks.label[boxes.track[~is_same]].tolist()
        parts.append(boxes.take(~is_same))
    labels.append(shown.tracks.label[edit.object])
    parts.append(
        Boxes.of(
            {REPLACES: [origin]},
            track=[0],
            frame=edit.frame,
            xyxy=edit.xyxy or origin,
            outside=edit.xyxy is None,
            occluded=shown.boxes.occluded[row],
        )
    )
    tracks = Tracks.of(answer=[0] * len(labels), label=labels)
    rows = Boxes.concat(parts).replace(track=np.arange(len(labels)))
    return _as_answer(shown, tracks, rows, partial=True)


def _as_answer(shown: Dataset, tracks: Tracks, boxes: Boxes, *, partial: bool) -> Dataset:
    answer = Answers.of(segment=[0], batch=BATCH, submitted_at=now(), partial=partial)
    bare = Tracks.of(answer=tracks.answer, label=tracks.label)
    return assemble(shown.videos.replace({}), shown.segments.replace({}), answer, bare, boxes)


def _has_same_boxes(*sides: Dataset) -> bool:
    ours, theirs = (
        np.column_stack([each.boxes.frame, each.boxes.xyxy])[each.in_view] for each in sides
    )
    if len(ours) != len(theirs):
        return False
    ours, theirs = (each[np.lexsort(each.round().T[::-1])] for each in (ours, theirs))
    return bool(np.abs(ours - theirs).max(initial=0) <= SAME_BOX_PX)
