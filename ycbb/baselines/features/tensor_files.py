"""Open the released `.pth` files, which are pickles, without running anything in them."""

import warnings
from pathlib import Path
from typing import Any

import torch

from ycbb.core.errors import InputError
from ycbb.core.messages import option
from ycbb.core.storage.files import note_input


def load_pth(path: Path) -> Any:
    if not path.is_file():
        raise InputError("the file is missing", file=path, remedy="Download or unpack it again.")
    note_input(path)
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            return torch.load(path, map_location="cpu", weights_only=True)
    except Exception:  # torch reports damage through a dozen exception types.
        cause = "the file is corrupt, or holds more than tensors, which ycbb never unpickles"
        raise InputError(cause, file=path, remedy="Download it again.") from None


def load_proposals(path: Path, rows: int | None, proposals: int, width: int | None) -> torch.Tensor:
    """The first proposals of a (rows, proposals, width) tensor; None accepts any size."""
    tensor = load_pth(path)
    if not isinstance(tensor, torch.Tensor) or tensor.ndim != 3 or tensor.layout != torch.strided:
        raise InputError("the file is not one tensor of frames x proposals x values", file=path)
    expected = (rows or tensor.shape[0], max(proposals, tensor.shape[1]), width or tensor.shape[2])
    if tuple(tensor.shape) != expected:
        remedy = (
            ("Lower " + option("proposals") + ".")
            if tensor.shape[1] < proposals
            else "Download it again."
        )
        raise InputError(
            f"its shape is {tuple(tensor.shape)}, not {expected}", file=path, remedy=remedy
        )
    return tensor.detach()[:, :proposals]
