"""All that lies between two convolutions of a 1D network, as one layer.

As separate layers these steps pass over the activations a dozen times, and take a CPU longer than the
convolutions do. Training there runs them fused; everywhere else they are torch's own.
"""

from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

_MOST_THREADS = 4  # the compiled loops use one; with more than this, torch's own layers finish first


def suits_compiled_loops(batch: Tensor) -> bool:
    in_float32 = batch.dtype == torch.float32 and not torch.is_autocast_enabled("cpu")
    return batch.device.type == "cpu" and in_float32 and torch.get_num_threads() <= _MOST_THREADS


class _Layout:
    """The loops for a batch's layout, and (samples, channels, 1, length) tensors as their arrays."""

    def __init__(self, channels_first: bool) -> None:
        from msimg_registry.backbones import narrow_kernels, norm_kernels  # numba loads only for training

        self.kernels: Any = narrow_kernels if channels_first else norm_kernels
        self.axes = (0, 1, 2) if channels_first else (0, 2, 1)
        self.format = torch.contiguous_format if channels_first else torch.channels_last

    def array(self, tensor: Tensor) -> np.ndarray:
        return tensor.detach()[:, :, 0].permute(self.axes).contiguous().numpy()

    def empty(self, samples: int, channels: int, length: int) -> Tensor:
        return torch.empty((samples, channels, 1, length), memory_format=self.format)


class _Fused(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, batch: Tensor, weight: Tensor, bias: Tensor, layer: "NormPool") -> Tensor:
        layout = _Layout(batch.is_contiguous() and layer.step == 2)
        z, floor = layout.array(batch), np.float32(0 if layer.rectify else -np.inf)
        samples, channels, _, length = context.shape = batch.shape
        origin = np.maximum(batch.detach()[0, :, 0, length // 2].numpy(), floor)
        totals = np.zeros((2, channels))
        layout.kernels.moments(z, floor, origin, totals)
        shift, square = totals / (samples * length)
        mean, variance = origin + shift, np.maximum(square - shift**2, 0)
        layer.remember(mean, variance * (1 + 1 / max(1, samples * length - 1)))
        scale = (variance + layer.eps) ** -0.5
        norm = np.array([mean, weight.detach().numpy() * scale, bias.detach().numpy()], np.float32)
        context.layout, context.scale = layout, scale
        context.arguments = z, floor, layer.step, np.float32(layer.slope), norm
        out = layout.empty(samples, channels, -(-length // layer.step))
        layout.kernels.forward(*context.arguments, layout.array(out))
        return out

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor, Tensor, Tensor, None]:
        layout, scale, (samples, channels, _, length) = context.layout, context.scale, context.shape
        arguments = *context.arguments, layout.array(gradient)
        gain, totals = context.arguments[-1][1], np.zeros((2, channels))
        del context.arguments  # or `z` would live as long as the loss
        layout.kernels.gradient_sums(*arguments, totals)
        line = np.array([totals[0], totals[1] * scale**2]) * gain / (samples * length)
        out = layout.empty(samples, channels, length)
        layout.kernels.backward(*arguments, line.astype(np.float32), layout.array(out))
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
        if self.training and suits_compiled_loops(input):
            return _Fused.apply(input, self.weight, self.bias, self)
        batch = super().forward(input.relu() if self.rectify else input)
        if self.step > 1:
            batch = functional.max_pool2d(batch, (1, self.step), ceil_mode=True)
        # A rising activation commutes with pooling, and after it has half the cells to visit.
        return batch if self.slope == 1 else functional.leaky_relu(batch, self.slope)
