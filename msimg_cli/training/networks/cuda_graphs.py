"""Replaying a training step as one CUDA graph.

A step is hundreds of short kernels, and a GPU finishes each before Python has launched the next. A graph
launches them all at once.
"""

from collections.abc import Callable

import torch
from torch import Tensor

_Step = Callable[[Tensor, Tensor], Tensor]


class GraphedStep:
    """`step(batch, targets) -> loss`. For each size of batch, it runs once as it is and is then recorded."""

    def __init__(self, device: torch.device) -> None:
        self._stream, self._pool = torch.cuda.Stream(device), torch.cuda.graph_pool_handle()
        self._graphs: dict[int, tuple[torch.cuda.CUDAGraph, Tensor, Tensor, Tensor]] = {}

    def __call__(self, step: _Step, batch: Tensor, targets: Tensor) -> Tensor:
        if len(batch) not in self._graphs:
            return self._record(step, batch, targets)
        graph, recorded_batch, recorded_targets, loss = self._graphs[len(batch)]
        recorded_batch.copy_(batch)
        recorded_targets.copy_(targets)
        graph.replay()
        return loss.clone()

    def _record(self, step: _Step, batch: Tensor, targets: Tensor) -> Tensor:
        """The first run lets cuDNN choose its kernels and Adam make its state. Recording runs nothing."""
        self._stream.wait_stream(torch.cuda.current_stream())
        with torch.cuda.stream(self._stream):
            loss = step(batch, targets)
        graph = torch.cuda.CUDAGraph()
        with torch.cuda.graph(graph, self._pool, self._stream, capture_error_mode="thread_local"):
            self._graphs[len(batch)] = graph, batch, targets, step(batch, targets)
        return loss
