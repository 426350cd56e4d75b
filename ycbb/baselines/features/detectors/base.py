"""What extraction and zero-shot grounding need of a detector, and how one is loaded."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from importlib import import_module
from typing import Any

import torch
from PIL import Image
from torch import Tensor

from ycbb.baselines.hardware import Hardware
from ycbb.core.errors import InputError
from ycbb.scoring.targets import hash_of

DEFAULT = "google/owlvit-base-patch32"
FAMILIES = {"owlvit": "owl.OwlVit", "owlv2": "owl.OwlV2"}
"""By the `model_type` in a model's config.json."""


@dataclass(frozen=True)
class Detections:
    """Each is (images, boxes, ...)."""

    boxes: Tensor
    """`xyxy` as fractions of the picture."""
    features: Tensor
    calibration: Tensor
    objectness: Tensor | None = None


def logits(features: Tensor, calibration: Tensor, texts: Tensor) -> Tensor:
    """(..., boxes, texts), for texts of (..., texts, channels): (dot product + shift) * scale."""
    return (features @ texts.transpose(-1, -2) + calibration[..., :1]) * calibration[..., 1:]


class Detector(ABC):
    has_objectness = False

    def __init__(self, name: str, hardware: Hardware) -> None:
        self.hardware = hardware
        self.model = self.load(name).eval()
        samples = (
            weight.detach().flatten()[:64].float().numpy().tobytes()
            for weight in self.model.parameters()
        )
        self.fingerprint = hash_of(*samples)[:16]
        self.model.to(hardware.device)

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
        """Bytes on the CPU, of one shape for all pictures. Runs in the decoding thread."""

    @abstractmethod
    def detect(self, pixels: Tensor, sizes: Tensor, precision: str) -> Detections: ...

    @abstractmethod
    def embed(self, labels: Sequence[str]) -> Tensor:
        """(labels, channels), ready for `logits`."""


def load_detector(name: str, hardware: Hardware) -> Detector:
    import transformers

    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    try:
        kind = transformers.AutoConfig.from_pretrained(name, trust_remote_code=False).model_type
        if kind not in FAMILIES:
            raise ValueError(f"its type is {kind}, and ycbb runs {' and '.join(FAMILIES)}")
        module, family = FAMILIES[kind].split(".")
        with torch.no_grad():
            detector: Detector = getattr(import_module(f"{__package__}.{module}"), family)(
                name, hardware
            )
    except ImportError:
        raise
    except Exception as error:  # The hub, the disk and the weights each fail in their own way.
        reason = (str(error).strip() or repr(error)).splitlines()[0].rstrip(".")
        remedy = (
            f"Give a model on the Hugging Face hub, such as {DEFAULT}, or a folder with its "
            "safetensors."
        )
        raise InputError(
            f"the detector cannot be loaded ({reason})", file=name, remedy=remedy
        ) from None
    return detector
