"""Linear layers in 8-bit integers, for processors without bfloat16."""

import torch
from torch import Tensor, nn

# Without VNNI, AVX2 adds pairs of products in 16 bits, which weights of 8 full bits would overflow.
_LARGEST_WEIGHT = 63
_LARGEST_INPUT = 127
_INPUT_ZERO = 128


def is_available() -> bool:
    return bool(torch.backends.mkldnn.is_available())


class EightBitLinear(nn.Module):
    """Each token has its own scale: a few of a ViT's are far larger than the rest."""

    def __init__(self, layer: nn.Linear) -> None:
        super().__init__()
        weight = layer.weight.detach()
        self._bias = torch.zeros(len(weight)) if layer.bias is None else layer.bias.detach()
        self._scale = weight.abs().amax(dim=1).clamp(min=1e-12) / _LARGEST_WEIGHT
        self._zero = torch.zeros(len(weight), dtype=torch.long)
        rounded = (weight / self._scale[:, None]).round().to(torch.int8)
        self._packed = torch.ops.onednn.qlinear_prepack(rounded, None)

    def forward(self, values: Tensor) -> Tensor:
        rows = values.flatten(0, -2)
        largest = torch.maximum(rows.amax(1, keepdim=True), -rows.amin(1, keepdim=True))
        scale = largest.clamp(min=1e-12) / _LARGEST_INPUT
        # The cast truncates, so a half is added to round.
        rounded = (rows / scale).add_(_INPUT_ZERO + 0.5).to(torch.uint8)
        inputs = (rounded, 1.0, _INPUT_ZERO)
        weights = (self._packed, self._scale, self._zero)
        product: Tensor = torch.ops.onednn.qlinear_pointwise(
            *inputs, *weights, None, 1.0, 0, torch.float32, "none", [], ""
        )
        torch.addcmul(self._bias, product, scale, out=product)
        return product.unflatten(0, values.shape[:-1])  # type: ignore[no-any-return]


def to_eight_bits(module: nn.Module) -> None:
    for name, child in module.named_children():
        if isinstance(child, nn.Linear):
            setattr(module, name, EightBitLinear(child))
        else:
            to_eight_bits(child)
