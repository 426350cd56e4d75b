"""From pictures to a store's rows: by a detector from the hub, or by the user's own."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch
from PIL import Image
from torch import Tensor

from ycbb.baselines.features.detectors.base import (
    DEFAULT,
    detector_precision,
    load_detector,
    logits,
)
from ycbb.baselines.features.store import Manifest
from ycbb.baselines.hardware import Hardware
from ycbb.baselines.hub import fingerprint
from ycbb.core.errors import InputError
from ycbb.core.messages import option

OwnDetector = Callable[[list[Image.Image]], Iterable[tuple[Any, Any]]]
"""For each picture its `xyxy` boxes in pixels and their features, best first."""
PROPOSALS = 20


@dataclass(frozen=True)
class Choice:
    """None and `auto` take the store's own where it exists."""

    detector: str | OwnDetector | None = None
    proposals: int | None = None
    precision: str = "auto"
    resolution: int | None = None

    def count(self, old: Manifest | None) -> int:
        return self.proposals or (old.proposals if old else PROPOSALS)


class Proposer(ABC):
    """All but `propose` run in the decoding threads."""

    manifest: Manifest
    batch_size = 4

    def prepare(self, picture: Image.Image) -> Any:
        return picture

    def shape(self, prepared: Any) -> Hashable:
        """Only pictures that agree in this share a batch."""
        return None

    def collate(self, prepared: Sequence[Any]) -> Any:
        return list(prepared)

    @abstractmethod
    def propose(self, batch: Any) -> dict[str, Tensor]:
        """The manifest's arrays, with boxes as fractions of the picture."""


class HubProposer(Proposer):
    def __init__(
        self, choice: Choice, old: Manifest | None, labels: list[str], hardware: Hardware
    ) -> None:
        name = str(choice.detector or (old.source if old and old.weights else DEFAULT))
        kept = old.precision if old and choice.precision == "auto" else None
        precision = detector_precision(kept or choice.precision, hardware)
        self.precision = hardware.gathered(precision)[0]
        self.hardware = hardware
        self.detector = load_detector(name, hardware)
        detector = self.detector
        detector.use_resolution(
            old.resolution if old and choice.resolution is None else choice.resolution
        )
        self.batch_size = detector.batch_size
        self.manifest = Manifest(
            source=str(Path(name).resolve()) if Path(name).is_dir() else name,
            proposals=choice.count(old),
            channels=detector.channels,
            weights=detector.fingerprint,
            precision=self.precision,
            resolution=detector.resolution,
            ranked_by=[] if detector.has_objectness else (old and old.ranked_by) or labels,
        )
        if self.manifest.proposals > detector.boxes_a_frame:
            raise InputError(
                f"this detector gives only {detector.boxes_a_frame} boxes a frame",
                remedy="Lower " + option("proposals") + ".",
            )
        with torch.inference_mode():
            self._texts = detector.embed(words) if (words := self.manifest.ranked_by) else None

    def prepare(self, picture: Image.Image) -> tuple[Tensor, Tensor]:
        return self.detector.prepare(picture), torch.tensor(picture.size).float()

    def shape(self, prepared: tuple[Tensor, Tensor]) -> Hashable:
        return prepared[0].shape

    def collate(self, prepared: Sequence[tuple[Tensor, Tensor]]) -> list[Tensor]:
        return [self.hardware.staged(column) for column in zip(*prepared, strict=True)]

    def propose(self, batch: list[Tensor]) -> dict[str, Tensor]:
        pixels, sizes = self.hardware.uploaded(batch)
        found = self.detector.detect(pixels, sizes, self.precision)
        merit = found.objectness
        if self._texts is not None:
            merit = logits(found.features, found.calibration, self._texts).amax(dim=-1)
        assert merit is not None
        best = found.best(merit, self.manifest.proposals)
        return {name: getattr(best, name) for name in self.manifest.arrays}


class OwnProposer(Proposer):
    def __init__(
        self, detector: OwnDetector, choice: Choice, old: Manifest | None, sample: Image.Image
    ) -> None:
        if choice.precision != "auto" or choice.resolution is not None:
            cause = (
                option("precision")
                + " and "
                + option("resolution")
                + " have no effect on a detector of your own"
            )
            raise InputError(cause, remedy="Leave them out.")
        self._detector = detector
        self._count = choice.count(old)
        self._channels = 0
        name = getattr(detector, "__name__", type(detector).__name__)
        if isinstance(detector, torch.nn.Module):
            name += f"-{fingerprint(detector.eval())}"
        with torch.inference_mode():
            self._channels = self.propose([sample])["features"].shape[-1]
        self.manifest = Manifest(
            source=f"own:{name}", proposals=self._count, channels=self._channels
        )

    def propose(self, batch: list[Image.Image]) -> dict[str, Tensor]:
        found = list(self._detector(batch))
        if len(found) != len(batch) or any(len(pair) != 2 for pair in found):
            raise InputError(
                "the detector must give one pair of boxes and features for each picture"
            )
        rows = [self._row(*pair, picture) for pair, picture in zip(found, batch, strict=True)]
        boxes, features = map(torch.stack, zip(*rows, strict=True))
        return {"boxes": boxes, "features": features}

    def _row(self, given_boxes: Any, given: Any, picture: Image.Image) -> tuple[Tensor, Tensor]:
        boxes, features = (
            each.float().cpu()
            if isinstance(each, Tensor)
            else torch.tensor(np.asarray(each)).float()
            for each in (given_boxes, given)
        )
        channels = self._channels or (features.shape[-1] if features.ndim else 0)
        count = len(boxes) if boxes.ndim else 0
        if not count * channels or (boxes.shape, features.shape) != ((count, 4), (count, channels)):
            raise InputError(
                f"the detector gave boxes of shape {tuple(boxes.shape)} and features of shape "
                f"{tuple(features.shape)}",
                remedy=f"Give (n, 4) and (n, {self._channels or 'channels'}), with n at least 1.",
            )
        if not (boxes.isfinite().all() and features.half().isfinite().all()):
            raise InputError("the detector gave NaN, or features too large for 16 bits")
        if (boxes[:, 2:] < boxes[:, :2]).any() or boxes.max() <= 1 < min(picture.size):
            cause = "the detector gave boxes that are inverted, or all within a pixel of the corner"
            raise InputError(cause, remedy="Give xtl, ytl, xbr, ybr in the picture's pixels.")
        kept = torch.arange(self._count) % count
        return boxes[kept] / torch.tensor(picture.size).repeat(2), features[kept]
