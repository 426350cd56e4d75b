"""What differs between two versions of a dataset, whatever their formats.

Videos pair by id, segments by number, objects by their boxes and label, and boxes by frame. A fact
that one version never states is not compared, since its format may have no place for it.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from ycbb.core.arrays import Bools, Ints, plain_number, present, take_or
from ycbb.core.dataset import Dataset, frame_keys
from ycbb.core.grouping import find
from ycbb.core.splits import split_name
from ycbb.core.tables import UNLISTED
from ycbb.core.vocabulary import Vocabulary
from ycbb.publishing.object_pairs import pair_objects

ADDED, REMOVED, CHANGED = KINDS = "added", "removed", "changed"
TOLERANCE_PX = 0.001
"""Above the rounding in going to a width and height, or to float32, and back."""
_FACTS = {
    "videos": ("width", "height", "fps", "recipe", "subset", "duration_s"),
    "segments": ("start_s", "end_s", "sentence"),
    "tracks": ("label", "length"),
}


@dataclass(frozen=True)
class Change:
    """To a video; to a segment, where that is given; or to an object, where a position is."""

    change: str
    video: str
    segment: int | None = None
    label: str | None = None
    old_object: int | None = None
    new_object: int | None = None
    values: dict[str, tuple[Any, Any]] = field(default_factory=dict)
    """Its own facts that differ, as (old, new)."""
    frames: dict[str, list[int]] = field(default_factory=dict)
    """Of its boxes that were added, removed or changed."""

    @property
    def level(self) -> str:
        is_object = self.old_object is not None or self.new_object is not None
        return "objects" if is_object else "videos" if self.segment is None else "segments"


@dataclass(frozen=True, eq=False)
class Changes:
    old: Dataset
    new: Dataset
    vocabulary: Vocabulary
    tolerance_px: float = TOLERANCE_PX

    @cached_property
    def new_of(self) -> Ints:
        """Each old object's row in the new version, or -1."""
        return pair_objects(self.old, self.new, self.vocabulary, "label" not in self.uncompared)

    @cached_property
    def old_of(self) -> Ints:
        return _inverse(self.new_of, len(self.new.tracks))

    @cached_property
    def reclassed(self) -> Bools:
        """The old objects that are now of another class."""
        if "label" in self.uncompared:
            return np.zeros(len(self.old.tracks), bool)
        class_, _ = self.vocabulary.encode([*self.old.tracks.label, *self.new.tracks.label])
        before, after = np.split(class_, [len(self.old.tracks)])
        return np.asarray((self.new_of >= 0) & (before != take_or(after, self.new_of, -1)))

    @cached_property
    def reordered_segments(self) -> Ints:
        """The old segments whose surviving objects are listed in another order."""
        kept = np.flatnonzero(self.new_of >= 0)
        segment = self.old.track_segment[kept]
        is_crossed = (np.diff(segment) == 0) & (np.diff(self.new_of[kept]) < 0)
        return np.unique(segment[1:][is_crossed])

    @cached_property
    def uncompared(self) -> list[str]:
        """The facts that only one of the versions states."""
        names = [
            name
            for table, own in _FACTS.items()
            for name in own
            if len(getattr(self.old, table)) and len(getattr(self.new, table))
            if present(_fact(self.old, table, name)).any()
            != present(_fact(self.new, table, name)).any()
        ]
        is_dropped = _drops_outside(self.old, self.new) or _drops_outside(self.new, self.old)
        return [*names, "outside"] if is_dropped else names

    @cached_property
    def boxes(self) -> dict[str, tuple[Ints, Ints]]:
        """For each kind of change, its boxes' rows in the old and new versions; -1 is none."""
        old = self.old.boxes
        new = self.new.boxes
        after = find(self.new.box_keys, frame_keys(self.new_of[old.track], old.frame))
        a = np.flatnonzero(after >= 0)
        b = after[a]
        is_same = np.isclose(
            old.xyxy.take(a, axis=0), new.xyxy.take(b, axis=0), 0, self.tolerance_px, equal_nan=True
        ).all(axis=1)
        is_same &= (old.outside[a] == new.outside[b]) & (old.occluded[a] == new.occluded[b])
        is_same &= ~self.reclassed[old.track[a]]
        is_removed = after < 0
        is_added = _inverse(after, len(new)) < 0
        if "outside" in self.uncompared:
            is_removed = is_removed & ~old.outside
            is_added = is_added & ~new.outside
        removed = np.flatnonzero(is_removed)
        added = np.flatnonzero(is_added)
        return {
            ADDED: (np.full(len(added), -1), added),
            REMOVED: (removed, np.full(len(removed), -1)),
            CHANGED: (a[~is_same], b[~is_same]),
        }

    @property
    def box_counts(self) -> dict[str, int]:
        return {kind: len(rows) for kind, (rows, _) in self.boxes.items()}

    @cached_property
    def listed(self) -> list[Change]:
        """The changes in order of video and segment, each before what it holds."""
        found = [*self._videos(), *self._segments(), *self._objects()]
        return sorted(found, key=lambda c: (c.video, -1 if c.segment is None else c.segment))

    @property
    def counts(self) -> dict[str, dict[str, int]]:
        """A video or segment also counts as changed where anything in it has."""
        kinds: dict[str, dict[object, str]] = {"videos": {}, "segments": {}, "objects": {}}
        for index, each in enumerate(self.listed):
            keys = {"videos": each.video, "segments": (each.video, each.segment), "objects": index}
            for level, key in keys.items():
                kinds[level].setdefault(key, each.change if level == each.level else CHANGED)
                if level == each.level:
                    break
        totals = {level: Counter(own.values()) for level, own in kinds.items()}
        counts = {level: {kind: own[kind] for kind in KINDS} for level, own in totals.items()}
        return counts | {"boxes": self.box_counts}

    def _values(self, table: str, partner: Ints) -> dict[int, dict[str, tuple[Any, Any]]]:
        """Collect the old and new values that differ, by old row."""
        found: dict[int, dict[str, tuple[Any, Any]]] = defaultdict(dict)
        rows = np.flatnonzero(partner >= 0)
        for name in (name for name in _FACTS[table] if name not in self.uncompared):
            before = _fact(self.old, table, name)[rows]
            after = _fact(self.new, table, name)[partner[rows]]
            for k in np.flatnonzero((before != after) & (present(before) | present(after))):
                found[int(rows[k])][name] = _plain(before[k]), _plain(after[k])
        return found

    def _videos(self) -> Iterator[Change]:
        old = self.old.videos.id
        new = self.new.videos.id
        row_of = {video: row for row, video in enumerate(new)}
        partner = np.array([row_of.get(video, -1) for video in old], np.int64)
        yield from (Change(REMOVED, video) for video in old[partner < 0])
        yield from (Change(ADDED, video) for video in new[_inverse(partner, len(new)) < 0])
        for row, values in self._values("videos", partner).items():
            yield Change(CHANGED, old[row], values=values)

    def _segments(self) -> Iterator[Change]:
        old = self.old.segment_keys
        new = self.new.segment_keys
        partner = self.old.segments_in(self.new)
        yield from (Change(REMOVED, *old[row]) for row in np.flatnonzero(partner < 0))
        yield from (Change(ADDED, *new[k]) for k in np.flatnonzero(_inverse(partner, len(new)) < 0))
        for row, values in self._values("segments", partner).items():
            yield Change(CHANGED, *old[row], values=values)

    def _objects(self) -> Iterator[Change]:
        old = self.old
        new = self.new
        values = self._values("tracks", self.new_of)
        frames: dict[tuple[int, int], dict[str, list[int]]] = {
            **{(a, int(self.new_of[a])): {} for a in values},
            **{(a, -1): {} for a in np.flatnonzero(self.new_of < 0).tolist()},
            **{(-1, b): {} for b in np.flatnonzero(self.old_of < 0).tolist()},
        }
        for kind, (old_rows, new_rows) in self.boxes.items():
            side, rows = (new, new_rows) if kind == ADDED else (old, old_rows)
            tracks, first = np.unique(side.boxes.track[rows], return_index=True)
            parts = np.split(side.boxes.frame[rows], first)[1:]
            for k, own in zip(tracks.tolist(), parts, strict=True):
                pair = (int(self.old_of[k]), k) if kind == ADDED else (k, int(self.new_of[k]))
                frames.setdefault(pair, {})[kind] = own.tolist()
        for a, b in sorted(frames, key=lambda pair: (pair[0] < 0, pair)):
            side, track = (new, b) if a < 0 else (old, a)
            video, segment = side.segment_keys[side.track_segment[track]]
            yield Change(
                ADDED if a < 0 else REMOVED if b < 0 else CHANGED,
                video,
                segment,
                label=side.tracks.label[track],
                old_object=None if a < 0 else int(old.track_position[a]),
                new_object=None if b < 0 else int(new.track_position[b]),
                values=values.get(a, {}),
                frames=frames[a, b],
            )


def _fact(dataset: Dataset, table: str, name: str) -> Any:
    column = getattr(getattr(dataset, table), name)
    if name == "label" and set(column) <= {None, "object"}:  # As a format without labels is read.
        return np.full(len(column), None)
    if name == "subset":
        return np.array([subset and split_name(subset) for subset in column], object)
    return np.where(column == UNLISTED, np.nan, column) if name == "length" else column


def _plain(value: Any) -> Any:
    return plain_number(value) if isinstance(value, float) else value


def _drops_outside(side: Dataset, other: Dataset) -> bool:
    """Some files can say that an object is out of view only by having no box for it."""
    has_none = not (side.origin.marks_outside or side.boxes.outside.any())
    return has_none and bool(other.boxes.outside.any())


def _inverse(partner: Ints, count: int) -> Ints:
    inverse = np.full(count, -1)
    paired = np.flatnonzero(partner >= 0)
    inverse[partner[paired]] = paired
    return inverse
