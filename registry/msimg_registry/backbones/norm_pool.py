"""All that lies between two convolutions of a 1D network, as one layer.

As separate layers these steps pass over the activations a dozen times, and take a CPU longer than the
convolutions do. Training there runs them fused; everywhere else they are torch's own.
"""

from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

_MOST_THREADS = 4  # the fused loops use one; with more than this, torch's separate ones finish first


def _rows(tensor: Tensor) -> np.ndarray:
    """(samples, channels, 1, length) as (samples, length, channels): free if it is channels-last."""
    return tensor.detach()[:, :, 0].transpose(1, 2).contiguous().numpy()


def _empty(samples: int, channels: int, length: int) -> Tensor:
    return torch.empty((samples, 1, length, channels)).permute(0, 3, 1, 2)


class _Fused(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, batch: Tensor, weight: Tensor, bias: Tensor, layer: "NormPool") -> Tensor:
        from msimg_registry.backbones import norm_kernels  # numba loads only when a network is trained

        z, floor = _rows(batch), np.float32(0 if layer.rectify else -np.inf)
        samples, length, channels = z.shape
        origin, totals = np.maximum(z[0, length // 2], floor), np.zeros((2, channels))
        norm_kernels.moments(z, floor, origin, totals)
        shift, square = totals / (samples * length)
        mean, variance = origin + shift, np.maximum(square - shift**2, 0)
        layer.remember(mean, variance * (1 + 1 / max(1, samples * length - 1)))
        scale = (variance + layer.eps) ** -0.5
        norm = np.array([mean, weight.detach().numpy() * scale, bias.detach().numpy()], np.float32)
        context.scale, context.arguments = scale, (z, floor, layer.step, np.float32(layer.slope), norm)
        out = _empty(samples, channels, -(-length // layer.step))
        norm_kernels.forward(*context.arguments, _rows(out))
        return out

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor, Tensor, Tensor, None]:
        from msimg_registry.backbones import norm_kernels

        arguments, scale, upstream = context.arguments, context.scale, _rows(gradient)
        del context.arguments  # or `z` would live as long as the loss
        (samples, length, channels), gain = arguments[0].shape, arguments[-1][1]
        totals = np.zeros((2, channels))
        norm_kernels.gradient_sums(*arguments, upstream, totals)
        through_moments = np.array([totals[0], totals[1] * scale**2]) * gain / (samples * length)
        out = _empty(samples, channels, length)
        norm_kernels.backward(*arguments, upstream, through_moments.astype(np.float32), _rows(out))
        return out, torch.from_numpy(totals[1] * scale).float(), torch.from_numpy(totals[0]).float(), None


class NormPool(nn.BatchNorm2d):
    """ReLU if `rectify`, batch norm, a leaky ReLU unless `slope` is 1, and max-pooling by 2 if `pool`."""

    def __init__(self, channels: int, rectify: bool = False, slope: float = 1.0, pool: bool = True) -> None:
        super().__init__(channels)
        self.rectify, self.slope, self.step = rectify, slope, 2 if pool else 1

    def remember(self, mean: np.ndarray, variance: np.ndarray) -> None:
        for name, measured in ("running_mean", mean), ("running_var", variance):
            self.get_buffer(name).lerp_(torch.from_numpy(measured).float(), self.momentum or 0)
        self.get_buffer("num_batches_tracked").add_(1)

    def forward(self, input: Tensor) -> Tensor:
        on_few_cores = input.device.type == "cpu" and torch.get_num_threads() <= _MOST_THREADS
        if self.training and on_few_cores and input.dtype == torch.float32:
            return _Fused.apply(input, self.weight, self.bias, self)
        batch = super().forward(input.relu() if self.rectify else input)
        if self.step > 1:
            batch = functional.max_pool2d(batch, (1, self.step), ceil_mode=True)
        # A rising activation commutes with pooling, and after it has half the cells to visit.
        return batch if self.slope == 1 else functional.leaky_relu(batch, self.slope)
