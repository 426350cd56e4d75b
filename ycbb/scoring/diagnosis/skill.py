"""Whether one reading of some boxes fits the true ones materially better than another.

A higher score is no evidence by itself: cooking objects are large and central, so any reading
that enlarges a box scores better. What counts is *skill*: how much better the boxes fit their own
objects than they fit objects of the same class in other videos. A blind box has none, however read.
"""

from collections.abc import Callable

import numpy as np
from msgspec import Struct

from ycbb.core.arrays import Bools, Floats, Ints
from ycbb.core.geometry import iou, is_finite, scaled
from ycbb.core.grouping import rank_in_group
from ycbb.core.scaling import scale_between
from ycbb.scoring.reading.coordinates import Coordinates
from ycbb.scoring.targets import Targets

# A mistake costs far more than these; chance and a model's mild bias gain less.
LEAST_GAIN = 0.04
LEAST_RATIO = 1.5
LEAST_Z = 3.0
_LARGE_GAIN = 0.15
_RATIO_WITH_LARGE_GAIN = 1.25
"""A frame that is only a little off leaves much of the skill, and still loses many hits."""
_LEAST_GAIN_IN_ALL = 0.01
_MOST_ROWS = 3000
_EXACT_IOU = 0.95
_UNMOVED_IOU = 0.9
_CENTRE_SIDES = 0.15
"""How far apart two centres may be, in sides of the box, and still mostly agree."""


class Matched(Struct, frozen=True, eq=False):
    """Predicted boxes as they are written, each beside its true box. Arrays run over the boxes."""

    written: Floats
    own: Floats
    stranger: Floats
    """Another object's true box, moved into this frame."""
    size: Floats
    stated_scale: Floats | None
    track: Ints
    video: Ints

    @classmethod
    def of(
        cls,
        targets: Targets,
        rows: Ints,
        written_for: Callable[[Ints], Floats],
        scale: Floats | None = None,
    ) -> "Matched | None":
        """An even selection of these targets. `scale` is what each segment's stated size needs."""
        rows = thinned(rows, _MOST_ROWS)
        written = written_for(rows)
        if not (known := is_finite(written) & is_finite(targets.xyxy[rows])).any():
            return None
        rows = rows[known]
        own = targets.xyxy[rows]
        size = targets.size[rows]
        video = targets.video[rows]
        other = _strangers(targets.class_[rows], video)
        stranger = scaled(own[other], scale_between(size[other], size))
        by_row = None if scale is None else scale[targets.segment[rows]]
        return cls(written[known], own, stranger, size, by_row, targets.track[rows], video)

    def __len__(self) -> int:
        return len(self.own)

    def take(self, rows: Ints | Bools) -> "Matched":
        scale = None if self.stated_scale is None else self.stated_scale[rows]
        return Matched(
            written=self.written[rows],
            own=self.own[rows],
            stranger=self.stranger[rows],
            size=self.size[rows],
            stated_scale=scale,
            track=self.track[rows],
            video=self.video[rows],
        )

    def read_as(self, convention: Coordinates) -> Floats:
        return convention.to_pixels(self.written, self.size, self.stated_scale)

    def hits(self, boxes: Floats) -> Floats:
        return (iou(boxes, self.own) > 0.5).astype(float)

    def overlap_skill(self, boxes: Floats, own_weight: float = 1) -> Floats:
        """The fourth power lets close fits count, and leaves out chance overlaps."""
        own = np.square(np.square(iou(boxes, self.own)))
        stranger = np.square(np.square(iou(boxes, self.stranger)))
        return np.asarray(own_weight * own - stranger)

    def fit(self, boxes: Floats) -> Floats:
        """What rival readings are ranked by. Unlike skill, it also tells them apart for one box."""
        return self.overlap_skill(boxes, own_weight=2)

    def centre_skill(self, boxes: Floats) -> Floats:
        return np.asarray(_closeness(boxes, self.own) - _closeness(boxes, self.stranger))

    def z(self, gain: Floats) -> float:
        """The frames of one object rise and fall together, so objects are the trials."""
        return z_score(np.bincount(self.track, gain))

    def fits_better(self, before: Floats, after: Floats) -> bool:
        """Judged on the boxes that differ, since a mistake may spare most frame shapes."""
        is_moved = iou(before, after) < _UNMOVED_IOU
        gain = (self.hits(after) - self.hits(before))[is_moved]
        if gain.sum() < _LEAST_GAIN_IN_ALL * len(self) or gain.mean() < LEAST_GAIN:
            return False
        # Too few objects can show no skill, but they do not all fit exactly by chance.
        if iou(after, self.own).mean() > _EXACT_IOU:
            return True
        moved = self.take(is_moved)
        ratio = _RATIO_WITH_LARGE_GAIN if gain.mean() >= _LARGE_GAIN else LEAST_RATIO
        return all(
            moved.gains_skill(skill, before[is_moved], after[is_moved], ratio)
            for skill in (moved.overlap_skill, moved.centre_skill)
        )

    def gains_skill(
        self,
        skill: Callable[[Floats], Floats],
        before: Floats,
        after: Floats,
        ratio: float = LEAST_RATIO,
    ) -> bool:
        was = skill(before)
        now = skill(after)
        # Boxes that avoid their objects gain by any change, but have no skill after it either.
        is_clear = min(self.z(now), self.z(now - was)) >= LEAST_Z
        return bool(is_clear and now.mean() >= ratio * was.mean())


def thinned(rows: Ints, most: int) -> Ints:
    return rows[:: max(len(rows) // most, 1)]


def z_score(gain: Floats) -> float:
    """The sum of paired gains, in the standard deviations that it would have by chance."""
    return float(gain.sum() / max(float(gain @ gain) ** 0.5, 1e-9))


def _strangers(class_: Ints, video: Ints) -> Ints:
    """Pick, for each row, one far from it: of its class where another video has that."""
    order = np.argsort(class_, kind="stable")
    count = np.bincount(class_)
    start = (np.cumsum(count) - count)[class_]
    own_count = count[class_]
    of_class = order[start + (rank_in_group(class_) + own_count // 2) % own_count]
    anywhere = np.roll(np.arange(len(video)), len(video) // 2)
    return np.where(video[of_class] != video, of_class, anywhere)


def _closeness(predicted: Floats, reference: Floats) -> Floats:
    """1 where the centres coincide, whatever the sizes."""
    with np.errstate(all="ignore"):
        x, y = (
            (predicted[:, k] + predicted[:, k + 2] - reference[:, k] - reference[:, k + 2])
            / (2 * (reference[:, k + 2] - reference[:, k]))
            for k in (0, 1)
        )
        return np.asarray(np.nan_to_num(np.exp(-(x * x + y * y) / _CENTRE_SIDES**2)))
