"""What extraction and zero-shot grounding need of a detector, and how one is loaded."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from importlib import import_module
from typing import Any

import torch
from PIL import Image
from torch import Tensor

from ycbb.baselines.features.detectors import eight_bit
from ycbb.baselines.hardware import PRECISIONS, Hardware
from ycbb.baselines.hub import fingerprint, loading
from ycbb.core.errors import InputError, quoted
from ycbb.core.messages import Words, option

DEFAULT = "google/owlvit-base-patch32"
FAMILIES = {"owlvit": "owl.OwlVit", "owlv2": "owl.OwlV2"}
"""By the `model_type` in a model's config.json."""
_MOST_PATCH_PAIRS = 60_000_000
PLAIN_PROMPT = "a photo of a {}"


@dataclass(frozen=True)
class Detections:
    """Each is (images, boxes, ...)."""

    boxes: Tensor
    """`xyxy` as fractions of the picture."""
    features: Tensor
    calibration: Tensor
    objectness: Tensor | None = None

    def best(self, merit: Tensor, count: int) -> "Detections":
        """`count` boxes of each image, by a merit of (images, boxes). Too few are repeated."""
        # A box wholly in the padding has no area once clipped.
        is_empty = (self.boxes[..., 2:] <= self.boxes[..., :2]).any(dim=-1)
        order = merit.masked_fill(is_empty, -torch.inf).topk(min(count, merit.shape[1])).indices
        order = order[:, torch.arange(count, device=order.device) % order.shape[1], None]
        parts = self.boxes, self.features, self.calibration
        return Detections(*(part.take_along_dim(order, dim=1) for part in parts))


def logits(features: Tensor, calibration: Tensor, texts: Tensor) -> Tensor:
    """(..., boxes, texts), for texts of (..., texts, channels): (dot product + shift) * scale."""
    return (features @ texts.transpose(-1, -2) + calibration[..., :1]) * calibration[..., 1:]


def detector_precision(wanted: str, hardware: Hardware) -> str:
    """`auto` is bfloat16 where the processor has it, and on other CPUs int8."""
    if wanted not in (choices := (*PRECISIONS, "int8")):
        remedy: Words = f"Choose from {', '.join(choices)}."
        raise InputError(f"there is no precision {quoted(wanted)}", remedy=remedy)
    has_int8 = not hardware.is_cuda and eight_bit.is_available()
    if wanted != "int8":
        chosen = hardware.precision(wanted)
        return "int8" if wanted == "auto" and chosen == "float32" and has_int8 else chosen
    if not has_int8:
        remedy = (
            "Use "
            + option("device", "cpu")
            + ", or another "
            + option("precision")
            + " and a new store."
        )
        raise InputError("int8 runs only on a CPU, with a PyTorch that has oneDNN", remedy=remedy)
    return wanted


class Detector(ABC):
    has_objectness = False
    resolution: int | None = None
    """Pixels on a picture's longer side. None is the model's own way."""

    def __init__(self, name: str, hardware: Hardware) -> None:
        self.hardware = hardware
        self.model = self.load(name).eval()
        self.fingerprint = fingerprint(self.model)

    def use_resolution(self, resolution: int | None) -> None:
        if resolution is not None and resolution not in (allowed := self.resolutions):
            raise InputError(
                option("resolution")
                + f" must be a multiple of {allowed.step} from {allowed[0]} to {allowed[-1]} "
                f"for this detector, not {resolution}"
            )
        self.resolution = resolution

    @property
    def batch_size(self) -> int:
        """How many frames to take at a time. Attention's memory grows with the patches squared."""
        if not self.hardware.is_cuda:
            return 4 if self.boxes_a_frame < 1000 else 1
        return max(min(32, _MOST_PATCH_PAIRS // self.boxes_a_frame**2), 1)

    @property
    @abstractmethod
    def resolutions(self) -> range: ...

    @property
    @abstractmethod
    def channels(self) -> int: ...

    @property
    @abstractmethod
    def boxes_a_frame(self) -> int: ...

    @abstractmethod
    def load(self, name: str) -> Any:
        """The torch module, from safetensors only: other weights are pickles."""

    @abstractmethod
    def prepare(self, picture: Image.Image) -> Tensor:
        """Bytes on the CPU, of one shape for pictures of one shape. Runs in decoding threads."""

    @abstractmethod
    def detect(self, pixels: Tensor, sizes: Tensor, precision: str) -> Detections: ...

    @abstractmethod
    def embed(self, labels: Sequence[str], prompts: Sequence[str] = (PLAIN_PROMPT,)) -> Tensor:
        """(labels, channels), ready for `logits`: each label's mean over the prompts."""


def load_detector(name: str, hardware: Hardware) -> Detector:
    with loading(name, "detector", DEFAULT, FAMILIES) as config:
        module, family = FAMILIES[config.model_type].split(".")
        detector: Detector = getattr(import_module(f"{__package__}.{module}"), family)(
            name, hardware
        )
    detector.model.to(hardware.device)
    return detector
