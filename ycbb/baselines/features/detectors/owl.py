"""OWL-ViT and OWLv2. A region's feature is its class embedding, which text is matched to."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
import transformers
from PIL import Image, ImageOps
from torch import Tensor
from torch.nn.functional import elu, normalize

from ycbb.baselines.features.detectors.base import Detections, Detector

_MEAN, _STD = (0.48145466, 0.4578275, 0.40821073), (0.26862954, 0.26130258, 0.27577711)
_PROMPT = "a photo of a {}"


class OwlVit(Detector):
    architecture = "OwlViTForObjectDetection"

    def load(self, name: str) -> Any:
        self.tokenizer = transformers.AutoTokenizer.from_pretrained(name, trust_remote_code=False)
        model, report = getattr(transformers, self.architecture).from_pretrained(
            name, use_safetensors=True, output_loading_info=True
        )
        if report["missing_keys"]:
            raise ValueError("it lacks some of a detector's weights")
        self.side = model.config.vision_config.image_size
        return model.float()

    @property
    def channels(self) -> int:
        return int(self.model.config.text_config.hidden_size)

    @property
    def boxes_a_frame(self) -> int:
        return int(self.side // self.model.config.vision_config.patch_size) ** 2

    def prepare(self, picture: Image.Image) -> Tensor:
        return torch.from_numpy(
            np.array(picture.resize((self.side, self.side), Image.Resampling.BICUBIC))
        )

    def extent(self, sizes: Tensor) -> Tensor:
        """The model's square input, as a multiple of each picture's width and height."""
        return torch.ones_like(sizes)

    def detect(self, pixels: Tensor, sizes: Tensor, precision: str) -> Detections:
        model, head = self.model, self.model.class_head
        mean, std = (torch.tensor(values, device=pixels.device) for values in (_MEAN, _STD))
        with self.hardware.autocast(precision):
            grid = model.image_embedder(((pixels / 255 - mean) / std).permute(0, 3, 1, 2))[0]
        # The heads are a hundredth of the work, and 16 bits would move a box by a pixel or two.
        grid = grid.float()
        patches = grid.flatten(1, 2)
        centre, size = model.box_predictor(patches, grid).chunk(2, dim=-1)
        boxes = (
            torch.cat([centre - size / 2, centre + size / 2], dim=-1)
            * self.extent(sizes).repeat(1, 2)[:, None]
        )
        return Detections(
            boxes.clamp(0, 1),
            # Scaled to values of about 1, which is what the trained baselines' first layer expects.
            normalize(head.dense0(patches), dim=-1) * self.channels**0.5,
            torch.cat([head.logit_shift(patches), elu(head.logit_scale(patches)) + 1], dim=-1),
            model.objectness_predictor(patches) if self.has_objectness else None,
        )

    def embed(self, labels: Sequence[str]) -> Tensor:
        tower, parts = getattr(self.model, self.model.config.model_type), []
        length = self.model.config.text_config.max_position_embeddings
        for start in range(0, len(labels), 256):
            prompts = [_PROMPT.format(label) for label in labels[start : start + 256]]
            tokens = self.tokenizer(
                prompts,
                padding="max_length",
                truncation=True,
                max_length=length,
                return_tensors="pt",
            ).to(self.hardware.device)
            parts.append(
                tower.text_projection(
                    tower.text_model(tokens["input_ids"], tokens["attention_mask"])[1]
                )
            )
        return normalize(torch.cat(parts), dim=-1) / self.channels**0.5  # type: ignore[no-any-return]


class OwlV2(OwlVit):
    """It pads a picture to a square, at the bottom or right, rather than stretching it."""

    architecture = "Owlv2ForObjectDetection"
    has_objectness = True

    def prepare(self, picture: Image.Image) -> Tensor:
        square = ImageOps.pad(
            picture, (self.side, self.side), Image.Resampling.BILINEAR, centering=(0, 0)
        )
        return torch.from_numpy(np.array(square))

    def extent(self, sizes: Tensor) -> Tensor:
        return sizes.amax(dim=1, keepdim=True) / sizes
