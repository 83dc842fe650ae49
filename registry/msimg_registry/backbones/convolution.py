"""The convolution of the 1D networks. On a CPU it takes the quickest of three ways to one result."""

from types import ModuleType
from typing import Any

import torch
from torch import Tensor, nn

from msimg_registry.backbones import fourier
from msimg_registry.backbones.norm_pool import suits_compiled_loops

_NARROW_WEIGHTS = 512  # up to this, torch's kernels mostly multiply padding
_WIDE_WEIGHTS = 1 << 15  # below this, Fourier transforms cost more than they save
_LEAST_POSITIONS = 2048  # in the batch; with fewer, transforming the weights does


class _Correlation(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, batch: Tensor, weight: Tensor, bias: Tensor, way: ModuleType) -> Tensor:
        context.save_for_backward(batch, weight)
        context.way = way
        return way.correlate(batch, weight, bias)

    @staticmethod
    def backward(context: Any, upstream: Tensor) -> tuple[Tensor | None, Tensor, Tensor, None]:
        (batch, weight), way, of_batch = context.saved_tensors, context.way, None
        if context.needs_input_grad[0]:
            of_batch = way.correlate(upstream, weight.transpose(0, 1).flip(3), torch.zeros(batch.shape[1]))
        return of_batch, way.weight_gradient(batch, upstream, weight.shape[3]), upstream.sum((0, 2, 3)), None


class Convolution(nn.Conv2d):
    """Stride 1 and same padding along the last axis of (samples, channels, 1, length). `kernel` is odd."""

    def __init__(self, channels: int, filters: int, kernel: int) -> None:
        super().__init__(channels, filters, (1, kernel), padding=(0, kernel // 2))

    def _way(self, batch: Tensor) -> ModuleType | None:
        if batch.device.type != "cpu" or torch.is_autocast_enabled("cpu") or torch.jit.is_tracing():
            return None
        if self.weight.numel() <= _NARROW_WEIGHTS and suits_compiled_loops(self, batch):
            from msimg_registry.backbones import narrow  # numba loads only for training

            return narrow
        is_large = self.weight.numel() >= _WIDE_WEIGHTS and len(batch) * batch.shape[3] >= _LEAST_POSITIONS
        return fourier if is_large else None

    def forward(self, input: Tensor) -> Tensor:
        way = self._way(input)
        return _Correlation.apply(input, self.weight, self.bias, way) if way else super().forward(input)
