"""A whole training step as one CUDA graph.

With one segment to a step, launching its hundreds of small kernels takes longer than running them.
"""

from collections.abc import Callable

import torch
from torch import Tensor

Work = Callable[[], None]
_EAGER_STEPS = 3


class CudaGraphs:
    def __init__(self) -> None:
        self._stream = torch.cuda.Stream()

    def warm_up(self, work: Work) -> None:
        """Run the work on the stream that will be captured, so that its workspaces exist."""
        self._stream.wait_stream(torch.cuda.current_stream())
        with torch.cuda.stream(self._stream):
            work()
        torch.cuda.current_stream().wait_stream(self._stream)

    def capture(self, work: Work) -> Work:
        """Records the work without doing it. The result does it."""
        graph = torch.cuda.CUDAGraph()
        # The thread that streams features may pin memory meanwhile.
        with torch.cuda.graph(graph, stream=self._stream, capture_error_mode="thread_local"):
            work()
        return graph.replay


class CapturedStep:
    """For tensors of the same shapes in every call, and for one epoch: a graph fixes the rate."""

    def __init__(self, step: Callable[..., None], graphs: CudaGraphs) -> None:
        self._step = step
        self._graphs = graphs
        self._calls = 0
        self._inputs: list[Tensor] = []
        self._replay: Work | None = None

    def __call__(self, *inputs: Tensor) -> None:
        self._inputs = self._inputs or [torch.empty_like(each) for each in inputs]
        for fixed, given in zip(self._inputs, inputs, strict=True):
            fixed.copy_(given)
        self._calls += 1
        if self._calls <= _EAGER_STEPS:
            self._graphs.warm_up(self._work)
        else:
            self._replay = self._replay or self._graphs.capture(self._work)
            self._replay()

    def _work(self) -> None:
        self._step(*self._inputs)
