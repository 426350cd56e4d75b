"""OWL-ViT and OWLv2. A region's feature is its class embedding, which text is matched to."""

from collections.abc import Sequence
from copy import deepcopy
from functools import cached_property
from typing import Any

import numpy as np
import torch
import transformers
from PIL import Image, ImageOps
from torch import Tensor
from torch.nn.functional import elu, normalize, silu

from ycbb.baselines.features.detectors.base import PLAIN_PROMPT, Detections, Detector
from ycbb.baselines.features.detectors.eight_bit import to_eight_bits
from ycbb.baselines.hub import with_weights

_MEAN = (0.48145466, 0.4578275, 0.40821073)
_STD = (0.26862954, 0.26130258, 0.27577711)

_GELU_SLOPE = 1.702
_PLAIN_OUTPUT = {"output_attentions": False, "output_hidden_states": False, "return_dict": True}
"""Before transformers 5.4, the encoder has no defaults for these."""


class _QuickGelu(torch.nn.Module):
    """x * sigmoid(1.702 x), in place. Making its three tensors took a fifth of a frame's time."""

    def forward(self, values: Tensor) -> Tensor:
        return silu(values.mul_(_GELU_SLOPE), inplace=True).div_(_GELU_SLOPE)


class OwlVit(Detector):
    architecture = "OwlViTForObjectDetection"

    def load(self, name: str) -> Any:
        self.tokenizer = transformers.AutoTokenizer.from_pretrained(name, trust_remote_code=False)
        model = with_weights(getattr(transformers, self.architecture), name)
        self.side = model.config.vision_config.image_size
        if model.config.vision_config.hidden_act == "quick_gelu":
            for layer in getattr(model, model.config.model_type).vision_model.encoder.layers:
                layer.mlp.activation_fn = _QuickGelu()
        return model

    @property
    def channels(self) -> int:
        return int(self.model.config.text_config.hidden_size)

    @property
    def boxes_a_frame(self) -> int:
        return int((self.resolution or self.side) // self.patch) ** 2

    @property
    def patch(self) -> int:
        return int(self.model.config.vision_config.patch_size)

    @property
    def resolutions(self) -> range:
        return range(2 * self.patch, self.side + 1, self.patch)

    def prepare(self, picture: Image.Image) -> Tensor:
        if self.resolution is None:
            return torch.from_numpy(np.array(self.square(picture)))
        patches = np.array(picture.size) / max(picture.size) * self.resolution / self.patch
        width, height = np.floor(patches + 0.5).clip(1).astype(int) * self.patch
        return torch.from_numpy(np.array(picture.resize((width, height), Image.Resampling.BICUBIC)))

    def square(self, picture: Image.Image) -> Image.Image:
        return picture.resize((self.side, self.side), Image.Resampling.BICUBIC)

    def extent(self, sizes: Tensor) -> Tensor:
        """The model's square input, as a multiple of each picture's width and height."""
        return torch.ones_like(sizes)

    @cached_property
    def _tower(self) -> Any:
        return getattr(self.model, self.model.config.model_type)

    @cached_property
    def _mean_and_std(self) -> Tensor:
        return torch.tensor([_MEAN, _STD], device=self.hardware.device)

    @cached_property
    def _eight_bit_encoder(self) -> Any:
        to_eight_bits(encoder := deepcopy(self._tower.vision_model.encoder))
        return encoder

    def _corner(self, by_patch: Tensor, pixels: Tensor) -> Tensor:
        """Of a value for each patch of the square, keep the top left ones that pixels fill."""
        grid: Tensor = by_patch.unflatten(0, (self.side // self.patch, -1))
        return grid[: pixels.shape[1] // self.patch, : pixels.shape[2] // self.patch].flatten(0, 1)

    def _patches(self, pixels: Tensor, precision: str) -> Tensor:
        """The models were trained on pictures in the corner of a padded square. A smaller input
        keeps those positions, and leaves the padding out."""
        vision = self._tower.vision_model
        mean, std = self._mean_and_std
        inward = vision.embeddings
        positions = vision.embeddings.position_embedding.weight
        encoder = self._eight_bit_encoder if precision == "int8" else vision.encoder
        with self.hardware.autocast(precision):
            tokens = inward.patch_embedding(((pixels / 255 - mean) / std).permute(0, 3, 1, 2))
            tokens = tokens.flatten(2).transpose(1, 2) + self._corner(positions[1:], pixels)
            whole = (inward.class_embedding + positions[0]).expand(len(tokens), 1, -1)
            tokens = vision.pre_layernorm(torch.cat([whole, tokens], dim=1))
            tokens = vision.post_layernorm(encoder(inputs_embeds=tokens, **_PLAIN_OUTPUT)[0])
            return self.model.layer_norm(tokens[:, 1:] * tokens[:, :1])  # type: ignore[no-any-return]

    @cached_property
    def _box_bias(self) -> Tensor:
        return self.model.box_bias.to(self.hardware.device)  # type: ignore[no-any-return]

    def detect(self, pixels: Tensor, sizes: Tensor, precision: str) -> Detections:
        model = self.model
        head = self.model.class_head
        # The heads are a hundredth of the work, and 16 bits would move a box by a pixel or two.
        patches = self._patches(pixels, precision).float()
        shapes = model.box_head(patches) + self._corner(self._box_bias, pixels)
        centre, size = shapes.sigmoid().chunk(2, dim=-1)
        boxes = torch.cat([centre - size / 2, centre + size / 2], dim=-1)
        if self.resolution is None:
            boxes *= self.extent(sizes).repeat(1, 2)[:, None]
        else:
            boxes[..., 0::2] *= self.side / pixels.shape[2]
            boxes[..., 1::2] *= self.side / pixels.shape[1]
        return Detections(
            boxes.clamp(0, 1),
            # Scaled to values of about 1, which is what the trained baselines' first layer expects.
            normalize(head.dense0(patches), dim=-1) * self.channels**0.5,
            torch.cat([head.logit_shift(patches), elu(head.logit_scale(patches)) + 1], dim=-1),
            model.objectness_predictor(patches) if self.has_objectness else None,
        )

    def embed(self, labels: Sequence[str], prompts: Sequence[str] = (PLAIN_PROMPT,)) -> Tensor:
        tower = self._tower
        means = []
        length = self.model.config.text_config.max_position_embeddings
        for prompt in prompts:
            parts = []
            for start in range(0, len(labels), 256):
                texts = [prompt.format(label) for label in labels[start : start + 256]]
                tokens = self.tokenizer(
                    texts, padding=True, truncation=True, max_length=length, return_tensors="pt"
                ).to(self.hardware.device)
                pooled = tower.text_model(tokens["input_ids"], tokens["attention_mask"])[1]
                parts.append(normalize(tower.text_projection(pooled), dim=-1))
            means.append(torch.cat(parts))
        return torch.stack(means).mean(0) / self.channels**0.5  # type: ignore[no-any-return]


class OwlV2(OwlVit):
    """It pads a picture to a square, at the bottom or right, rather than stretching it."""

    architecture = "Owlv2ForObjectDetection"
    has_objectness = True

    def square(self, picture: Image.Image) -> Image.Image:
        # Black, as in training. Older versions of transformers pad with grey.
        side = self.side, self.side
        return ImageOps.pad(picture, side, Image.Resampling.BILINEAR, "black", centering=(0, 0))

    def extent(self, sizes: Tensor) -> Tensor:
        return sizes.amax(dim=1, keepdim=True) / sizes
