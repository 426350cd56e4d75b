"""Follow all the objects of one clip, in one pass backwards and one forwards."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice

import numpy as np
import torch
from PIL import Image
from torch import Tensor

from ycbb.baselines.features.prefetch import prefetched
from ycbb.core.arrays import Floats, Ints
from ycbb.tracking.sam import Features, Follower, Sighting, Tracker, sightings
from ycbb.tracking.shots import Run, runs_from

Pictures = Callable[[Sequence[int]], Iterable[tuple[int, Image.Image]]]
"""Those of these rising frames that there are."""
Given = dict[int, Floats | None]
"""An object's boxes by frame, as fractions. None says that it is not there."""
_SURE = 3.0
"""After a cut, a lower confidence is as likely to be another thing that looks like the object."""
_FRAMES_AT_ONCE = 16
"""A video decodes only forwards, so the backward pass holds so many."""


@dataclass
class _Thread:
    object: int
    run: Run
    box: Floats
    follower: Follower | None = None
    shot: int = 0
    """That in which it was last sure of the object."""


class Following:
    def __init__(self, tracker: Tracker, pictures: Pictures, frames: Ints, shot: Ints) -> None:
        self._tracker = tracker
        self._pictures = pictures
        self._frames = frames
        self._shot = shot
        self._kept: dict[int, Features] = {}
        """Those of given boxes' frames, from which both passes start."""

    def boxes(self, objects: Sequence[Given]) -> Iterator[tuple[int, int, Floats | None]]:
        """An object, a frame and its box there, for each frame that can be reached."""
        threads = []
        for k, given in enumerate(objects):
            places = np.flatnonzero(np.isin(self._frames, list(given)))
            own = {place: given[self._frames[place]] for place in places.tolist()}
            has_box = np.array([box is not None for box in own.values()], bool)
            runs = ((run, own[run.start]) for run in runs_from(places, has_box, self._shot))
            threads += [_Thread(k, run, box) for run, box in runs if box is not None]
        for step in (-1, 1):
            yield from self._pass(
                [t for t in threads if (t.run.end - t.run.start) * step > 0], step
            )

    def _pass(self, threads: list[_Thread], step: int) -> Iterator[tuple[int, int, Floats | None]]:
        spans = (range(each.run.start, each.run.end + step, step) for each in threads)
        waiting = sorted(threads, key=lambda each: -step * each.run.start)
        under_way = list[_Thread]()
        for place, features in self._encoded(sorted(set[int]().union(*spans))[::step]):
            with torch.inference_mode():
                seen = sightings([t.follower for t in under_way if t.follower], features)
                found = [
                    (thread.object, self._next_box(thread, own, place))
                    for thread, own in zip(under_way, seen, strict=True)
                ]
                for thread in under_way:
                    thread.follower = None if thread.run.end == place else thread.follower
                under_way = [thread for thread in under_way if thread.follower]
                while waiting and waiting[-1].run.start == place:
                    under_way.append(thread := waiting.pop())
                    thread.follower = Follower(self._tracker, features, thread.box)
                    thread.shot = self._shot[place]
                    if step < 0 and len(self._kept) < _FRAMES_AT_ONCE:
                        self._kept[place] = features
            yield from ((k, int(self._frames[place]), box) for k, box in found)

    def _next_box(self, thread: _Thread, seen: Sighting | None, place: int) -> Floats | None:
        assert thread.follower
        if thread.shot != self._shot[place] and (seen is None or seen.confidence < _SURE):
            thread.follower.forget_recent()
            return None
        thread.shot = self._shot[place]
        return None if seen is None else seen.box

    def _encoded(self, places: list[int]) -> Iterator[tuple[int, Features]]:
        prepared = prefetched(self._prepared(places))
        while batch := dict(islice(prepared, self._tracker.batch_size)):
            ready = {place: self._kept.pop(place) for place in batch if place in self._kept}
            if new := [place for place in batch if place not in ready]:
                with torch.inference_mode():
                    encoded = self._tracker.encode([batch[place] for place in new])
                ready.update(zip(new, encoded, strict=True))
            yield from ((place, ready[place]) for place in batch)

    def _prepared(self, places: list[int]) -> Iterator[tuple[int, Tensor]]:
        for first in range(0, len(places), _FRAMES_AT_ONCE):
            own = places[first : first + _FRAMES_AT_ONCE]
            pictures = self._pictures(sorted(self._frames[own].tolist()))
            ready = {frame: self._tracker.prepare(picture) for frame, picture in pictures}
            yield from ((place, ready[self._frames[place]]) for place in own)
