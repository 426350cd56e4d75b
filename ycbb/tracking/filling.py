"""Fill a dataset's other frames with a tracker. Each finished segment is kept, so a run resumes."""

import io
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from PIL import Image

from ycbb.baselines.hardware import Hardware
from ycbb.core.arrays import Bools, Floats, Ints
from ycbb.core.dataset import Dataset, assemble, frame_keys
from ycbb.core.geometry import has_area
from ycbb.core.grouping import offsets
from ycbb.core.names import hash_of
from ycbb.core.progress import steps
from ycbb.core.storage.files import write_file
from ycbb.core.tables import TRACKED, UNLISTED, Boxes
from ycbb.tracking.following import Following, Given
from ycbb.tracking.sam import Tracker
from ycbb.tracking.shots import best_of_each_shot, shots_of
from ycbb.video.sampling import Coverage, FrameSource

_RECIPE = 2
"""Raise it when the same input would give other boxes, so that no old segment is reused."""
_OBJECT = 0
_FRAME = 1
_IS_GIVEN = 2
_BOX = slice(3, 7)


@dataclass(frozen=True)
class Filling:
    source: FrameSource
    tracker: Tracker
    from_best: bool
    kept: Path
    """A folder with a file for each finished segment: a row for each frame of each object."""

    def run(self, hardware: Hardware) -> tuple[Dataset, Coverage]:
        source = self.source
        dataset = self.source.dataset
        open_frames = source.frame_counts[dataset.track_segment] * self._can_start
        if not self.from_best:
            open_frames -= np.diff(dataset.track_boxes) * self._can_start
        work = np.bincount(dataset.track_segment, open_frames, len(dataset.segments))
        wanted = np.flatnonzero(work > 0)
        videos = hardware.share_of(np.unique(dataset.segments.video[wanted]).tolist())
        own = [
            s
            for s in wanted[np.isin(dataset.segments.video[wanted], videos)].tolist()
            if not self._file(s).exists()
        ]
        filled = (each for segment in own for each in self._fill(segment))
        for _ in steps(filled, "Tracking", int(work[own].sum())):
            pass
        coverage = Coverage.joined(hardware.gathered(source.coverage))
        return self._filled(wanted), coverage

    @property
    def _can_start(self) -> Ints:
        dataset = self.source.dataset
        return np.asarray(
            np.bincount(dataset.boxes.track, can_steer(dataset), len(dataset.tracks)) > 0
        )

    def _clip(self, segment: int) -> tuple[int, Boxes]:
        """The segment's first track, and its boxes with their tracks counted from that one."""
        dataset = self.source.dataset
        first, stop = np.searchsorted(dataset.track_segment, [segment, segment + 1])
        boxes = dataset.boxes.take(np.arange(*dataset.track_boxes[[first, stop]]))
        return first, boxes.replace(track=boxes.track - first)

    def _file(self, segment: int) -> Path:
        """Named after all that its boxes depend on."""
        dataset = self.source.dataset
        _, boxes = self._clip(segment)
        video, number = dataset.segment_keys[segment]
        media = self.source.media.video(video) or self.source.media.frame(video, number, 0)
        facts = (
            (_RECIPE, self.tracker.identity, self.from_best, video, number),
            (dataset.segments.start_s[segment], dataset.segment_fps[segment]),
            (self.source.frame_counts[segment], dataset.segment_size[segment]),
            media and (media.name, media.stat().st_size),
        )
        arrays = (np.ascontiguousarray(each).tobytes() for each in boxes.columns.values())
        return self.kept / f"{hash_of(repr(facts).encode(), *arrays)[:32]}.npy"

    def _fill(self, segment: int) -> Iterator[None]:
        """Yields at each box, for the progress display."""
        source = self.source
        dataset = self.source.dataset
        video = dataset.segments.video[segment]
        count = source.frame_counts[segment]

        def pictures(frames: Sequence[int]) -> Iterator[tuple[int, Image.Image]]:
            found = source.pictures(video, [(segment, frame) for frame in frames])
            return ((frame, picture) for _, frame, picture in found)

        frames, shot = shots_of(pictures(range(count)))
        if not len(frames):
            return
        size = np.tile(source.size(video, next(pictures(frames[:1].tolist()))[1]), 2)
        given = self._given(self._clip(segment)[1], size, frames, shot)
        rows = [[k, frame, True, *[np.nan] * 4] for k, own in enumerate(given) for frame in own]
        for k, frame, box in Following(self.tracker, pictures, frames, shot).boxes(given):
            rows.append([k, frame, False, *(size * np.nan if box is None else box * size)])
            yield
        # Beyond a mark that says that the object is gone, nothing leads to it.
        reached = {(k, frame) for k, frame, *_ in rows}
        for k in (k for k, own in enumerate(given) if any(box is not None for box in own.values())):
            rows += [[k, f, False, *[np.nan] * 4] for f in frames.tolist() if (k, f) not in reached]
        np.save(content := io.BytesIO(), np.array(rows, float).reshape(-1, 7))
        is_whole = len(frames) == count
        write_file(
            self._file(segment).with_suffix(".npy" if is_whole else ".short"), content.getvalue()
        )

    def _given(self, boxes: Boxes, size: Floats, frames: Ints, shot: Ints) -> list[Given]:
        found: list[Given] = []
        steers = ~boxes.outside & has_area(boxes.xyxy.clip(0, size))
        bounds = offsets(boxes.track, int(boxes.track.max()) + 1)
        for rows in map(np.arange, bounds, bounds[1:]):
            if self.from_best:
                rows = rows[steers[rows] & np.isin(boxes.frame[rows], frames)]
                scores = np.full(len(frames), np.nan)
                row_at = np.zeros(len(frames), int)
                place = np.searchsorted(frames, boxes.frame[rows])
                own = boxes.score[rows]
                scores[place] = 0 if np.isnan(own).all() else own
                row_at[place] = rows
                rows = row_at[best_of_each_shot(scores, shot)]
            corners = (boxes.xyxy[rows] / size).clip(0, 1)
            given = zip(boxes.frame[rows].tolist(), corners, steers[rows], strict=True)
            found.append({frame: box if is_box else None for frame, box, is_box in given})
        return found

    def _filled(self, segments: Ints) -> Dataset:
        dataset = self.source.dataset
        parts = [np.zeros((0, 7))]
        for segment in segments.tolist():
            files = self._file(segment), self._file(segment).with_suffix(".short")
            for file in [each for each in files if each.exists()][:1]:
                parts.append(np.load(file))
                parts[-1][:, _OBJECT] += self._clip(segment)[0]
        rows = np.concatenate(parts)
        track = rows[:, _OBJECT].astype(int)
        frame = rows[:, _FRAME].astype(int)
        is_new = rows[:, _IS_GIVEN] == 0
        is_lost = np.isnan(rows[:, _BOX][:, 0])
        stays = ~np.isin(dataset.box_keys, frame_keys(track, frame)[is_new])
        # A frame that is outside still needs corners, and a tracked box takes its start's score.
        starts = np.flatnonzero(stays & can_steer(dataset) & np.isin(dataset.boxes.track, track))
        start = _nearest(dataset.box_keys, starts, frame_keys(track, frame)[is_new])
        new = Boxes.of(
            {TRACKED: [True] * len(start)} if len(start) else {},
            track=track[is_new],
            frame=frame[is_new],
            xyxy=np.where(
                is_lost[is_new, None], dataset.boxes.xyxy[start], rows[is_new, _BOX].round(1)
            ),
            outside=is_lost[is_new],
            generated=True,
            score=dataset.boxes.score[start],
        )
        tracks = dataset.tracks.replace(
            length=np.where(
                dataset.tracks.length == UNLISTED,
                UNLISTED,
                dataset.segments.frames[dataset.track_segment],
            )
        )
        tables = dataset.videos, dataset.segments, dataset.answers, tracks
        return assemble(
            *tables, Boxes.concat([dataset.boxes.take(stays), new]), dataset.extra, dataset.origin
        )


def can_steer(dataset: Dataset) -> Bools:
    """Return, for each box, whether it shows the tracker anything."""
    limit = np.tile(np.nan_to_num(dataset.segment_size, nan=np.inf), 2)[dataset.box_segment]
    return np.asarray(dataset.in_view & has_area(dataset.boxes.xyxy.clip(0, limit)))


def _nearest(keys: Ints, rows: Ints, wanted: Ints) -> Ints:
    """Find the row whose key is nearest to each wanted one. Tracks' keys lie far apart."""
    return np.asarray(rows[np.searchsorted((keys[rows][1:] + keys[rows][:-1]) / 2, wanted)])
