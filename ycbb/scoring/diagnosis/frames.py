"""Notice frames that are counted in another way, or boxes that are a frame early or late."""

import numpy as np
from msgspec import Struct
from msgspec.structs import replace

from ycbb.core.arrays import Bools, Floats, Ints, take_or
from ycbb.core.dataset import Dataset
from ycbb.core.grouping import group_max
from ycbb.core.limits import MAX_FRAME
from ycbb.core.messages import option
from ycbb.core.origin import PlacedByClock
from ycbb.core.tables import UNLISTED
from ycbb.core.warnings import NO_STARTS
from ycbb.scoring.diagnosis.mistakes import FRAMES, Mistake
from ycbb.scoring.diagnosis.skill import LEAST_RATIO, thinned, z_score
from ycbb.scoring.outcomes import predicted_boxes
from ycbb.scoring.pairing import Pairing
from ycbb.scoring.reading.options import Reading
from ycbb.scoring.reading.rates import clock_rates
from ycbb.scoring.targets import Targets

_USUAL_RATES = np.array([1, 2, 3, 4, 5, 6, 8, 10, 12, 15, 16, 20, 24, 25, 30, 48, 50, 60])
_FAR_PAST = 1.4
"""How many times its segment's length a prediction must reach to suggest another rate."""
_GIVE_TIMES = "give each row's time_s, in seconds into the video, in place of its frame."
UNEVEN = Mistake(
    FRAMES,
    "the frames seem to be spread over each segment, at rates that are not the reference's",
    "Give " + option("fps") + f" if they all have one rate, or else {_GIVE_TIMES}",
)
_MOST_STEPS = 8000
_LEAST_Z = 4.5


class Spans(Struct, frozen=True, eq=False):
    """Arrays run over the predicted segments that have a box and that the reference has."""

    is_known: Bools
    """Over all predicted segments."""
    first: Ints
    reach: Ints
    """One past the last frame."""
    length: Ints
    """In the reference."""
    rate: Floats
    """Predicted frames to one of the reference's, as they are read."""
    clock_fps: Floats
    """The reference's frames a second, where it has a clock of its own, and else 1."""
    is_stated: bool
    """False where the reference tells a segment's length only by its last box."""
    lacks_starts: bool
    """Whether the predictions give times, which the reference cannot place in its segments."""

    @classmethod
    def of(cls, written: Dataset, reference: Dataset, reading: Reading) -> "Spans | None":
        if written.origin.detail(PlacedByClock):
            return None
        length = take_or(reference.segments.frames, written.segments_in(reference), 0)
        segment = written.box_segment
        frame = written.boxes.frame
        reach = group_max(segment, frame + 1, len(length))
        first = -group_max(segment, -frame, len(length), -MAX_FRAME)
        if not (known := (length > 0) & (reach > 0)).any():
            return None
        offset = reading.coordinates.frame_offset
        rate = np.broadcast_to(reading.rate_of(written, reference)[0], len(length))
        return cls(
            is_known=known,
            first=first[known] + offset,
            reach=reach[known] + offset,
            length=length[known],
            rate=rate[known],
            clock_fps=np.broadcast_to(clock_rates(written, reference), len(length))[known],
            is_stated=bool((reference.tracks.length != UNLISTED).all()),
            lacks_starts=any(each.kind == NO_STARTS for each in written.origin.warnings),
        )

    @property
    def shares(self) -> Floats:
        """How many times its length each segment is predicted for."""
        return np.asarray(self.reach / (self.rate * self.length))

    @property
    def runs_far_past(self) -> bool:
        return bool(np.median(self.shares) >= _FAR_PAST)

    def likely_rates(self) -> list[int]:
        """The rate at which the predictions would end where their segments end, if there is one.

        Where the lengths are not stated it is only a guess, and its neighbours follow it.
        """
        seconds = self.length / self.clock_fps
        ratios = self.reach.clip(1) / seconds
        # Predictions may stop short of a stated length, and an unstated one is too short itself.
        ratio = np.quantile(ratios, 0.9 if self.is_stated else 0.5)
        nearest = _USUAL_RATES[np.argsort(np.abs(np.log(_USUAL_RATES / ratio)))].tolist()
        if not self.is_stated:
            return list(nearest[:4])
        for rate in (nearest[0], max(round(ratio), 1)):
            if (np.abs(self.reach - rate * seconds) <= 1.5 * rate).mean() >= 0.97:
                return [rate]
        return []


def frame_mistake(spans: Spans, given: Reading) -> Mistake | None:
    """What the frames' numbers show by themselves."""
    share_past = (spans.first >= spans.rate * spans.length).mean()
    is_late = share_past > 0.5 if spans.is_stated else share_past > 0.9 and len(spans.first) >= 3
    if is_late and spans.lacks_starts:
        cause = "the times seem to count into the video, and the segments' starts are unknown"
        return Mistake(FRAMES, cause, "Give them with " + option("captions") + ".")
    if is_late and spans.is_stated and (rates := spans.likely_rates()):
        return rate_mistake(given.replace(fps=rates[0]), given)
    if is_late:
        return Mistake(
            FRAMES,
            "most segments are predicted only past their end, so the frames seem to count from "
            "the start of the video",
            f"Count them from 0 at the start of each segment, or {_GIVE_TIMES}",
        )
    if not spans.is_stated:
        return None
    is_one_past = spans.reach == spans.rate * spans.length + 1
    if spans.first.min() == 1 and is_one_past.mean() >= 0.25:
        offset = given.coordinates.frame_offset - 1
        meant = given.replace(coordinates=replace(given.coordinates, frame_offset=offset))
        return Mistake.of_reading(FRAMES, "the frames count from 1, and not from 0", meant, given)
    if not spans.runs_far_past:
        return None
    if rates := spans.likely_rates():
        return rate_mistake(given.replace(fps=rates[0]), given)
    # Padding runs past the end too, but to one length, and hardly at all for the longest.
    least, most = np.quantile(spans.shares, (0.1, 0.9))
    is_padded = least < _FAR_PAST or most > 3 * least or len(set(spans.reach)) == 1
    return None if is_padded else UNEVEN


def rate_mistake(meant: Reading, given: Reading) -> Mistake:
    cause = f"the predictions have about {meant.fps:g} frames for each of the reference's"
    if meant.fps == 1:
        cause = "the predictions have the same frames as the reference"
    return Mistake.of_reading(FRAMES, cause, meant, given)


def likely_offset(targets: Targets, pairing: Pairing) -> int:
    """1 or -1 where the boxes make their objects' moves a frame early or late, and else 0.

    Moves are compared, and not places: a smoothed or held box trails its object in all honesty.
    """
    partner = pairing.by_class[targets.track]
    moves = np.diff(_centres(targets.xyxy))
    is_step = (np.diff(targets.track) == 0) & (np.diff(targets.frame) == 1) & (partner[1:] >= 0)
    rows = thinned(np.flatnonzero(is_step & (np.abs(moves) > 1)), _MOST_STEPS)
    boxes = (
        predicted_boxes(pairing, pairing.boxes_for(partner[rows], targets.frame[rows] + step))
        for step in range(-1, 3)
    )
    move = moves[rows]
    with np.errstate(all="ignore"):
        made = np.diff(list(map(_centres, boxes)), axis=0)
        # 1 for the same move, and near 0 for one of another size or direction.
        alike = (made * move.conj()).real / np.maximum(np.abs(made), np.abs(move)) ** 2
    early, on_time, late = np.nan_to_num(alike)
    for offset, moved in ((1, early), (-1, late)):
        is_clear = min(z_score(moved), z_score(moved - on_time)) >= _LEAST_Z
        if is_clear and moved.sum() >= LEAST_RATIO * on_time.sum():
            return offset
    return 0


def _centres(xyxy: Floats) -> Floats:
    """Return the centres as complex numbers, x + iy."""
    with np.errstate(all="ignore"):
        return np.asarray((xyxy[:, 0] + xyxy[:, 2]) / 2 + (xyxy[:, 1] + xyxy[:, 3]) * 0.5j)
