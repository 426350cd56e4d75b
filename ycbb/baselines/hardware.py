"""All that differs between a CPU and a GPU, and between one process and several."""

import gc
import os
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from datetime import timedelta
from importlib import import_module
from typing import Any, TypeVar

import torch
import torch.distributed as dist

from ycbb.core.errors import InputError, quoted

Value = TypeVar("Value")
PRECISIONS = ("auto", "float32", "bfloat16")


@dataclass(frozen=True)
class Hardware:
    device: torch.device
    rank: int = 0
    ranks: int = 1

    @property
    def is_cuda(self) -> bool:
        return self.device.type == "cuda"

    def precision(self, wanted: str) -> str:
        """`auto` is bfloat16 only where the processor has it: emulated, it is slower."""
        if wanted not in PRECISIONS:
            raise InputError(
                f"there is no precision {quoted(wanted)}",
                remedy=f"Choose from {', '.join(PRECISIONS)}.",
            )
        if wanted != "auto":
            return wanted
        if self.is_cuda:
            return (
                "bfloat16" if torch.cuda.is_bf16_supported(including_emulation=False) else "float32"
            )
        # An older PyTorch cannot tell, and gets float32.
        capabilities: Any = getattr(torch.cpu, "get_capabilities", dict)()
        return "bfloat16" if capabilities.get("avx512_bf16") else "float32"

    def autocast(self, precision: str) -> AbstractContextManager[Any]:
        return torch.autocast(self.device.type, torch.bfloat16, enabled=precision == "bfloat16")

    def gathered(self, value: Value) -> list[Value]:
        """Every rank's value, in order of rank."""
        values = [value] * self.ranks
        if self.ranks > 1:
            dist.all_gather_object(values, value)
        return values


@contextmanager
def hardware(device: str = "auto") -> Iterator[Hardware]:
    """CUDA where there is one. Under torchrun, joins the process group."""
    rank, ranks, local = (
        int(os.environ.get(name, default))
        for name, default in (("RANK", 0), ("WORLD_SIZE", 1), ("LOCAL_RANK", 0))
    )
    if device == "auto":
        device = "cuda" if torch.cuda.is_available() else "cpu"
    kind, _, number = device.partition(":")
    if kind not in ("cpu", "cuda") or not (number or "0").isdigit():
        raise InputError(
            f"there is no device {quoted(device)}", remedy="Choose auto, cpu, cuda or cuda:N."
        )
    chosen = torch.device("cuda", int(number or local)) if kind == "cuda" else torch.device("cpu")
    if kind == "cuda":
        if chosen.index >= torch.cuda.device_count():
            raise InputError(f"there is no GPU {chosen}", remedy='Use `device="cpu"`.')
        torch.cuda.set_device(chosen)
    if ranks > 1:
        # Imported later, this module keeps the group as a default argument. The group's threads
        # then outlive it, and can abort the process as it exits.
        import_module("torch.distributed.nn")
        # Ranks that share out videos may finish hours apart.
        dist.init_process_group(
            "cpu:gloo,cuda:nccl" if kind == "cuda" else "gloo", timeout=timedelta(days=2)
        )
    try:
        yield Hardware(chosen, rank, ranks)
    finally:
        if ranks > 1:
            gc.collect()  # A finished DistributedDataParallel would keep the group too.
            dist.destroy_process_group()
