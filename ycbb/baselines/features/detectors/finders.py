"""Find named objects with any zero-shot detector that transformers can load."""

from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Sequence
from copy import copy
from functools import cache
from typing import Any

import numpy as np
import torch
import transformers
from PIL import Image
from torch import Tensor
from transformers.models.auto.modeling_auto import (
    MODEL_FOR_ZERO_SHOT_OBJECT_DETECTION_MAPPING_NAMES as KINDS,
)

from ycbb.baselines.features.detectors.base import (
    DEFAULT,
    PLAIN_PROMPT,
    detector_precision,
    load_detector,
    logits,
)
from ycbb.baselines.hardware import Hardware
from ycbb.baselines.hub import fingerprint, loading, with_weights
from ycbb.core.arrays import Floats
from ycbb.core.geometry import has_area

Found = tuple[Floats, Floats]
"""Boxes as `xyxy` fractions of their picture, and their scores."""


class Finder(ABC):
    fingerprint: str
    batch_size: int

    def prepare(self, picture: Image.Image) -> Any:
        """Do the work on a picture that needs no model. It runs in the decoding thread."""
        return picture

    @abstractmethod
    def candidates(self, pictures: Sequence[Any], texts: list[list[str]]) -> list[list[Found]]:
        """Return all the model's boxes, for each picture and each of its texts."""

    def find(self, pictures: Sequence[Any], texts: list[list[str]]) -> list[list[Found]]:
        """Return the best box for each text. A detector cannot tell two objects of a name apart."""
        with torch.inference_mode():
            found = self.candidates(pictures, texts)
        return [[_best(*each) for each in own] for own in found]


def _best(boxes: Floats, scores: Floats) -> Found:
    boxes = boxes.clip(0, 1)
    usable = np.flatnonzero(has_area(boxes) & np.isfinite(scores))
    best = usable[np.argsort(-scores[usable], kind="stable")[:1]]
    return boxes[best], scores[best]


def _arrays(*tensors: Tensor) -> tuple[Floats, ...]:
    return tuple(each.double().cpu().numpy() for each in tensors)


class _OwlVit(Finder):
    """The detector of `extract`, on the square picture that the model's own processor makes."""

    def __init__(self, name: str, hardware: Hardware) -> None:
        self._detector = load_detector(name, hardware)
        self._precision = detector_precision("auto", hardware)
        self._hardware = hardware
        self._embedding = cache(lambda text: self._detector.embed([text])[0])
        self.fingerprint = self._detector.fingerprint
        self.batch_size = self._detector.batch_size

    def prepare(self, picture: Image.Image) -> tuple[Tensor, Tensor]:
        return self._detector.prepare(picture), torch.tensor(picture.size).float()

    def candidates(self, pictures: Sequence[Any], texts: list[list[str]]) -> list[list[Found]]:
        columns = zip(*pictures, strict=True)
        pixels, sizes = self._hardware.uploaded(list(map(self._hardware.staged, columns)))
        seen = self._detector.detect(pixels, sizes, self._precision)
        found = []
        for row, own in enumerate(texts):
            embedded = torch.stack(list(map(self._embedding, own)))
            merit = logits(seen.features[row], seen.calibration[row], embedded)
            boxes, scores = _arrays(seen.boxes[row], merit.double().sigmoid())
            found.append([(boxes, column) for column in scores.T])
        return found


class _Processed(Finder):
    """A model with its own processor. Its image features depend on the text, so each has a pass."""

    def __init__(self, name: str, hardware: Hardware) -> None:
        self._hardware = hardware
        self._processor = transformers.AutoProcessor.from_pretrained(name, trust_remote_code=False)
        architecture = transformers.AutoModelForZeroShotObjectDetection
        self._model = with_weights(architecture, name, trust_remote_code=False)
        self._model.to(hardware.device)
        self.fingerprint = fingerprint(self._model)
        self.batch_size = 4 if hardware.is_cuda else 1

    def candidates(self, pictures: Sequence[Any], texts: list[list[str]]) -> list[list[Found]]:
        # Padding changes a model's boxes, so only pictures of one size share a pass.
        by_size: dict[tuple[int, int], list[tuple[int, str]]] = defaultdict(list)
        for row, own in enumerate(texts):
            by_size[pictures[row].size] += [(row, text) for text in own]
        found: list[list[Found]] = [[] for _ in pictures]
        for pairs in by_size.values():
            for start in range(0, len(pairs), len(pictures)):
                part = pairs[start : start + len(pictures)]
                shown = [pictures[row] for row, _ in part]
                outputs = self._run(shown, [[text] for _, text in part])
                for (row, _), each in zip(part, self._read(outputs, shown), strict=True):
                    found[row].append(each)
        return found

    def _run(self, pictures: Sequence[Image.Image], texts: list[list[str]], **options: Any) -> Any:
        inputs = self._processor(images=list(pictures), text=texts, return_tensors="pt", **options)
        return self._model(**inputs.to(self._hardware.device))

    def _read(self, outputs: Any, pictures: Sequence[Image.Image]) -> list[Found]:
        read = self._processor.post_process_grounded_object_detection
        sizes = [(picture.height, picture.width) for picture in pictures]
        found = []
        for each, picture in zip(
            read(outputs, threshold=0, target_sizes=sizes), pictures, strict=True
        ):
            boxes, scores = _arrays(each["boxes"], each["scores"])
            found.append((boxes / np.tile(picture.size, 2), scores))
        return found


class _GroundingDino(_Processed):
    def _run(self, pictures: Sequence[Image.Image], texts: list[list[str]], **options: Any) -> Any:
        sentences: Any = [f"{text.lower().strip(' .')}." for (text,) in texts]
        return super()._run(pictures, sentences, padding=True, truncation=True)


class _OwlV2(_Processed):
    """Its image features do not depend on the text, so one pass serves all of a frame's names."""

    def candidates(self, pictures: Sequence[Any], texts: list[list[str]]) -> list[list[Found]]:
        prompts = [list(map(PLAIN_PROMPT.format, own)) for own in texts]
        outputs = self._run(pictures, prompts, truncation=True)
        by_text = []
        for column in range(max(map(len, texts))):
            alone = copy(outputs)
            alone.logits = outputs.logits[..., column : column + 1].double()
            by_text.append(self._read(alone, pictures))
        return [[by_text[k][row] for k in range(len(own))] for row, own in enumerate(texts)]


_FINDERS: dict[str, Any] = {
    "owlvit": _OwlVit,
    "owlv2": _OwlV2,
    "grounding-dino": _GroundingDino,
    "mm-grounding-dino": _GroundingDino,
}


def load_finder(name: str, hardware: Hardware) -> Finder:
    with loading(name, "detector", DEFAULT, KINDS) as config:
        finder: Finder = _FINDERS.get(config.model_type, _Processed)(name, hardware)
    return finder
