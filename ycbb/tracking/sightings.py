"""The `zero-shot` rule straight from pictures, with no store between."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby, islice

import numpy as np
import torch
from PIL import Image
from scipy.special import expit
from torch import Tensor

from ycbb.baselines.features.detectors.base import Detector, logits
from ycbb.baselines.features.prefetch import prefetched
from ycbb.baselines.features.proposers import PROPOSALS
from ycbb.baselines.models.text_match import PROMPTS, consensus, layout_prior
from ycbb.baselines.predicting.proposal_choice import best_paths
from ycbb.core.arrays import Bools, Floats
from ycbb.core.geometry import iou
from ycbb.core.progress import steps
from ycbb.tracking.following import Following, Given, Pictures
from ycbb.tracking.sam import Tracker
from ycbb.tracking.shots import best_of_each_shot, shots_of

THRESHOLD = 0.02
"""Of the detector's own probability. docs/benchmarks.md says how often it is wrong each way."""
_SAME_BOX_IOU = 0.7
_FAR_HIGHER = 3


@dataclass(frozen=True, eq=False)
class Sightings:
    """Each is (objects, frames, ...)."""

    boxes: Floats
    """`xyxy` as fractions of the picture."""
    score: Floats
    in_view: Bools
    tracked: Bools

    def first(self, count: int) -> "Sightings":
        return Sightings(*(each[:count] for each in vars(self).values()))

    def mistaken(self) -> dict[int, int]:
        """Objects found only in the box of another that scores far higher, with that other."""
        found = {}
        best = self.score.max(axis=1)
        for k, own in enumerate(self.in_view):
            is_same = iou(self.boxes[k, own], self.boxes[:, own]) > _SAME_BOX_IOU
            rivals = (2 * is_same.sum(axis=1) > own.sum()) & (best > _FAR_HIGHER * best[k])
            if rivals.any():
                found[k] = int(np.argmax(best * rivals))
        return found

    def followed(self, tracker: Tracker, pictures: Pictures) -> "Sightings":
        """Track each object from its best sighting in each shot."""
        frames, shot = shots_of(pictures(range(self.score.shape[1])))
        scores = np.where(self.in_view, self.score, np.nan)[:, frames]
        starts = [frames[best_of_each_shot(own, shot)].tolist() for own in scores]
        given: list[Given] = [{f: self.boxes[k, f] for f in own} for k, own in enumerate(starts)]
        boxes = self.boxes.copy()
        in_view = self.in_view.copy()
        tracked = self.tracked.copy()
        total = sum(len(frames) - len(own) for own in starts if own)
        for k, frame, box in steps(
            Following(tracker, pictures, frames, shot).boxes(given), "Tracking", total
        ):
            in_view[k, frame] = box is not None
            tracked[k, frame] = True
            boxes[k, frame] = boxes[k, frame] if box is None else box
        return Sightings(boxes, self.score, in_view, tracked)


def _batches(detector: Detector, pictures: Iterable[Image.Image]) -> Iterator[list[Tensor]]:
    size = 32 if detector.hardware.is_cuda else 2
    prepared = ((detector.prepare(each), torch.tensor(each.size).float()) for each in pictures)
    for _, alike in groupby(prepared, lambda each: each[0].shape):
        while group := list(islice(alike, size)):
            yield [detector.hardware.staged(column) for column in zip(*group, strict=True)]


@torch.inference_mode()
def sight(
    detector: Detector,
    precision: str,
    pictures: Iterable[Image.Image],
    phrases: Sequence[str],
    threshold: float,
) -> Sightings:
    """Each phrase takes its own best proposals, so it may be any words. Needs one picture."""
    texts = detector.embed(phrases, PROMPTS)
    device = detector.hardware.device
    columns = []
    for batch in prefetched(_batches(detector, pictures)):
        pixels, sizes = (each.to(device, non_blocking=True) for each in batch)
        found = detector.detect(pixels, sizes, precision)
        by_phrase = []
        for text in texts.split(1):
            best = found.best(logits(found.features, found.calibration, text)[..., 0], PROPOSALS)
            own = logits(best.features, best.calibration, text)
            by_phrase.append(
                torch.cat([best.boxes, own, own + layout_prior(best.boxes)[..., None]], -1)
            )
        columns.append(torch.stack(by_phrase).cpu().numpy())
    whole = np.concatenate(columns, axis=1)
    shape = whole.shape[:2]
    slots = whole.reshape(-1, PROPOSALS, 6)
    boxes = slots[..., :4]
    score = expit(slots[:, 0, 4])
    agreed = np.concatenate([consensus(each[..., :4], each[..., 5]) for each in whole])
    in_view = score >= threshold
    frame = np.tile(np.arange(shape[1]), shape[0])
    choice = best_paths(agreed, frame, in_view, boxes.__getitem__)
    chosen = boxes[np.arange(len(boxes)), choice].astype(float)
    return Sightings(
        chosen.reshape(*shape, 4),
        score.reshape(shape),
        in_view.reshape(shape),
        np.zeros(shape, bool),
    )
