"""All that differs between a CPU and a GPU, and between one process and several."""

import gc
import os
import re
import socket
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext, suppress
from dataclasses import dataclass
from datetime import timedelta
from functools import cached_property
from importlib import import_module
from pathlib import Path
from typing import Any, TypeVar

import torch
import torch.distributed as dist

from ycbb.core.errors import InputError, quoted
from ycbb.core.messages import Words, join_words, option
from ycbb.core.storage.locks import one_writer

Value = TypeVar("Value")
PRECISIONS = ("auto", "float32", "bfloat16")
# Only the GPU's own allocator raises OutOfMemoryError; the rest raise a RuntimeError.
_NO_MEMORY = re.compile("out of memory|ALLOC_FAILED|can't allocate memory")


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

    def current(self) -> AbstractContextManager[Any]:
        """A new thread starts on the first GPU, and pinning memory would open a context there."""
        return torch.cuda.device(self.device) if self.is_cuda else nullcontext()

    def staged(self, parts: Sequence[torch.Tensor]) -> torch.Tensor:
        """Stacked in memory from which a GPU can copy while it computes."""
        shape = (len(parts), *parts[0].shape)
        dtype = parts[0].dtype
        with self.current():
            whole = torch.empty(shape, dtype=dtype, pin_memory=self.is_cuda)
        return torch.stack(list(parts), out=whole)

    def uploaded(self, staged: Sequence[torch.Tensor]) -> list[torch.Tensor]:
        """Copy to the device. A GPU does so on a second stream, beside the work that is queued."""
        if not self.is_cuda:
            return list(staged)
        computing = torch.cuda.current_stream(self.device)
        with torch.cuda.stream(self._copying):
            copies = [each.to(self.device, non_blocking=True) for each in staged]
        computing.wait_stream(self._copying)
        for each in copies:
            each.record_stream(computing)
        return copies

    @cached_property
    def _copying(self) -> Any:
        return torch.cuda.Stream(self.device)

    def alone(self) -> "Hardware":
        """The same device, for work that the other ranks take no part in."""
        return Hardware(self.device)

    @contextmanager
    def writing(self, folder: Path) -> Iterator[None]:
        """Refuse any other job that would write this folder. The first rank holds it for all."""
        with ExitStack() as stack:
            self.in_first_rank(lambda: stack.enter_context(one_writer(folder, wait=False)))
            yield

    def in_first_rank(self, step: Callable[[], object]) -> None:
        """Take a step in one process, and have all wait for it and share its refusal."""
        refusal = None
        try:
            if self.rank == 0:
                step()
        except InputError as error:
            refusal = error
        if refusal := self.gathered(refusal)[0]:
            raise refusal

    def gathered(self, value: Value) -> list[Value]:
        """Every rank's value, in order of rank."""
        values = [value] * self.ranks
        if self.ranks > 1:
            dist.all_gather_object(values, value)
        return values

    def share_of(self, units: Sequence[Value]) -> Sequence[Value]:
        """This rank's part of some work."""
        return units[self.rank :: self.ranks]

    def require_own_gpu(self) -> None:
        own = socket.gethostname(), os.environ.get("CUDA_VISIBLE_DEVICES"), self.device.index
        if self.is_cuda and len(set(self.gathered(own))) < self.ranks:
            remedy = (
                "Use "
                + option("device", "cuda")
                + ", and choose the GPUs with CUDA_VISIBLE_DEVICES."
            )
            raise InputError(f"several processes would share {self.device}", remedy=remedy)


def _device(name: str) -> torch.device:
    """Under torchrun each process has a GPU of its own."""
    if name == "auto":
        name = "cuda" if torch.cuda.is_available() else "cpu"
    kind, _, number = name.partition(":")
    if kind not in ("cpu", "cuda") or not (number or "0").isdecimal():
        raise InputError(
            f"there is no device {quoted(name)}", remedy="Choose auto, cpu, cuda or cuda:N."
        )
    if kind == "cpu":
        return torch.device("cpu")
    count = torch.cuda.device_count()
    if (index := int(number) if number else _own_gpu(count)) >= count:
        raise InputError(
            f"there is no GPU cuda:{index}",
            remedy=("Start one process for each GPU, or use " + option("device", "cpu") + ".")
            if count
            else ("Use " + option("device", "cpu") + "."),
        )
    return torch.device("cuda", index)


def _own_gpu(count: int) -> int:
    """Take the GPU that the user's program has chosen, or else the one of this process's rank."""
    if count and torch.cuda.is_initialized() and (current := torch.cuda.current_device()):
        return current
    # Some launchers give a rank and no local rank.
    return int(os.environ.get("LOCAL_RANK") or int(os.environ.get("RANK", 0)) % max(count, 1))


@contextmanager
def _in_full_float32() -> Iterator[None]:
    """By default a GPU's convolutions keep 10 of float32's 23 bits, as TF32."""
    with ExitStack() as undo:
        backends: Any = torch.backends
        # PyTorch 2.9 added a setting for each operation. Once a program has used those, it
        # refuses to read the older ones.
        operations = []
        if hasattr(backends, "fp32_precision"):
            operations = [backends.cuda.matmul, backends.cudnn.conv, backends.cudnn.rnn]
            operations += [backends.mkldnn.matmul, backends.mkldnn.conv, backends.mkldnn.rnn]
        for each in operations:
            undo.callback(_restore_precision, each, each.fp32_precision)
        with suppress(RuntimeError):
            undo.callback(torch.set_float32_matmul_precision, torch.get_float32_matmul_precision())
            torch.set_float32_matmul_precision("highest")
        with suppress(RuntimeError):
            undo.callback(setattr, backends.cudnn, "allow_tf32", backends.cudnn.allow_tf32)
            backends.cudnn.allow_tf32 = False
        for each in operations:
            each.fp32_precision = "ieee"
        yield


def _restore_precision(operation: Any, precision: str) -> None:
    """Let the operation follow the global setting again, if that gives what it had."""
    operation.fp32_precision = "none"
    if operation.fp32_precision != precision:
        operation.fp32_precision = precision


def backend_for(device: torch.device) -> str:
    """Some builds for a GPU lack NCCL, as on Windows. Gloo can serve there too."""
    has_nccl = device.type == "cuda" and dist.is_nccl_available()
    if not dist.is_gloo_available():
        return "nccl" if has_nccl else "mpi"
    return "cpu:gloo,cuda:nccl" if has_nccl else "gloo"


@contextmanager
def hardware(device: str = "auto", if_full: Words = "") -> Iterator[Hardware]:
    """CUDA where there is one, for this process alone. `if_full` says how to need less memory."""
    chosen = Hardware(_device(device))
    try:
        with chosen.current(), _in_full_float32():
            yield chosen
    except RuntimeError as error:
        if not isinstance(error, torch.OutOfMemoryError) and not _NO_MEMORY.search(str(error)):
            raise
        is_gpu = isinstance(error, torch.OutOfMemoryError) or "allocate memory" not in str(error)
        other = (
            ("Free the GPU, or use " + option("device", "cpu") + ".")
            if is_gpu
            else "Close other programs."
        )
        raise InputError(
            f"{'the GPU' if is_gpu else 'this machine'} ran out of memory",
            remedy=join_words(" ", [if_full, other]),
        ) from None


@contextmanager
def shared_hardware(device: str = "auto", if_full: Words = "") -> Iterator[Hardware]:
    """Do as `hardware` does, and under torchrun also join the other processes."""
    is_launched = {"RANK", "MASTER_ADDR"} <= set(os.environ)
    joins = is_launched and int(os.environ.get("WORLD_SIZE", 1)) > 1 and not dist.is_initialized()
    with hardware(device, if_full) as own:
        if joins:
            # Imported later, this module keeps the group as a default argument. The group's
            # threads then outlive it, and can abort the process as it exits.
            import_module("torch.distributed.nn")
            # Ranks that share out videos may finish hours apart.
            dist.init_process_group(backend_for(own.device), timeout=timedelta(days=2))
        try:
            is_joined = dist.is_available() and dist.is_initialized()
            team = (
                Hardware(own.device, dist.get_rank(), dist.get_world_size()) if is_joined else own
            )
            team.require_own_gpu()
            yield team
        finally:
            if joins:
                gc.collect()  # A finished DistributedDataParallel would keep the group too.
                # PyTorch 2.6 can hang if the group is destroyed while its thread is still freeing
                # tensors. A pause makes that less likely, but cannot rule it out.
                time.sleep(0.1)
                dist.destroy_process_group()
