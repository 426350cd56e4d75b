"""Deliver a split's features: from GPU memory if they fit, and otherwise from the map."""

import warnings
from collections.abc import Iterator, Sequence

import torch
from torch import Tensor

from ycbb.baselines.features.prefetch import prefetched
from ycbb.baselines.features.store import Split
from ycbb.baselines.hardware import Hardware

_SPARE_GPU_BYTES = 3 * 2**30
_ROWS_AT_ONCE = 2048
_CACHED_BYTES = 2**20


def _uploaded(features: Tensor, device: torch.device) -> Tensor | None:
    """Upload the features, or return None unless they fit with room for the model.

    Only asking tells: the free memory that a driver reports knows nothing of a process's quota,
    of what PyTorch has cached, or of another program that starts meanwhile.
    """
    resident = None
    try:
        resident = torch.empty(features.shape, dtype=features.dtype, device=device)
        torch.empty(_SPARE_GPU_BYTES, dtype=torch.uint8, device=device)
    except torch.OutOfMemoryError:
        resident = None
    torch.cuda.empty_cache()
    if resident is not None:
        parts = resident.split(_ROWS_AT_ONCE), features.split(_ROWS_AT_ONCE)
        for target, part in zip(*parts, strict=True):
            target.copy_(part)
    return resident


class FeatureBank:
    def __init__(self, split: Split, hardware: Hardware, *, stream: bool = False) -> None:
        """`stream` keeps the features off the GPU even if they fit."""
        self.hardware = hardware
        self.device = hardware.device
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "The given NumPy array is not writable")
            self._features = torch.from_numpy(split.array("features"))
        self._buffer = torch.empty(0)
        self.streams = bool(stream)
        if hardware.is_cuda and not stream:
            resident = _uploaded(self._features, self.device)
            self.streams = resident is None
            self._features = self._features if resident is None else resident

    def fetch(self, requests: Sequence[Tensor], dtype: torch.dtype) -> Iterator[Tensor]:
        """Yield the features of each tensor of rows, with two more axes: proposals and channels.

        Each batch may be overwritten by the next.
        """
        if not self.streams:
            gather = self._gather if self.hardware.is_cuda else self._gather_into_buffer
            return (gather(rows.flatten(), dtype).unflatten(0, rows.shape) for rows in requests)
        # One copy to the host for the whole epoch, so that no step waits on the device.
        flat = (
            torch.cat([rows.flatten() for rows in requests])
            .cpu()
            .split([rows.numel() for rows in requests])
        )
        staged = prefetched(
            self._stage(part.view(rows.shape)) for part, rows in zip(flat, requests, strict=True)
        )
        return (batch.to(self.device, non_blocking=True).to(dtype) for batch in staged)

    def _gather(self, rows: Tensor, dtype: torch.dtype) -> Tensor:
        return self._features.index_select(0, rows).to(dtype)

    def _gather_into_buffer(self, rows: Tensor, dtype: torch.dtype) -> Tensor:
        """On a CPU, page faults in a fresh tensor for each batch cost a sixth of an epoch."""
        if len(self._buffer) < len(rows) or self._buffer.dtype != dtype:
            self._buffer = torch.empty((len(rows), *self._features.shape[1:]), dtype=dtype)
        batch = self._buffer[: len(rows)]
        count = -(-_CACHED_BYTES // self._features[0].nbytes)
        for target, part in zip(batch.split(count), rows.split(count), strict=True):
            block = self._features.index_select(0, part)
            # To bfloat16, two vectorised casts take a third of the time of the direct one.
            target.copy_(block.float() if dtype == torch.bfloat16 else block)
        return batch

    def _stage(self, rows: Tensor) -> Tensor:
        with self.hardware.current():
            pinned = torch.empty(
                (rows.numel(), *self._features.shape[1:]),
                dtype=self._features.dtype,
                pin_memory=self.hardware.is_cuda,
            )
        return torch.index_select(self._features, 0, rows.flatten(), out=pinned).view(
            *rows.shape, *self._features.shape[1:]
        )
