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


def suits_compiled_loops(layer: nn.Module, batch: Tensor) -> bool:
    """Only within a training, which validates in inference mode: nothing else repays loading numba."""
    in_float32 = batch.dtype == torch.float32 and not torch.is_autocast_enabled("cpu")
    on_few_cores = batch.device.type == "cpu" and torch.get_num_threads() <= _MOST_THREADS
    return (layer.training or torch.is_inference_mode_enabled()) and in_float32 and on_few_cores


class _Loops:
    """One batch of (samples, channels, 1, length) on its way through the compiled loops."""

    def __init__(self, batch: Tensor, layer: "NormPool") -> None:
        from msimg_registry.backbones import norm_kernels  # numba loads only for training

        self.kernels, self.shape, self.layer = norm_kernels, batch.shape, layer
        self.z, self.floor = self.array(batch), np.float32(0 if layer.rectify else -np.inf)

    def array(self, tensor: Tensor) -> np.ndarray:
        return tensor.detach()[:, :, 0].transpose(1, 2).contiguous().numpy()

    def empty(self, length: int) -> Tensor:
        return torch.empty((*self.shape[:3], length), memory_format=torch.channels_last)

    def normalised(self, mean: np.ndarray, variance: np.ndarray) -> Tensor:
        """The layer's output under these statistics."""
        layer = self.layer
        self.scale = (variance + layer.eps) ** -0.5
        weight, bias = layer.weight.detach().numpy(), layer.bias.detach().numpy()
        self.norm = np.array([mean, weight * self.scale, bias], np.float32)
        self.arguments = self.z, self.floor, layer.step, np.float32(layer.slope), self.norm
        out = self.empty(-(-self.shape[3] // layer.step))
        self.kernels.forward(*self.arguments, self.array(out))
        return out


class _Fused(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, batch: Tensor, weight: Tensor, bias: Tensor, layer: "NormPool") -> Tensor:
        loops = context.loops = _Loops(batch, layer)
        samples, channels, _, length = batch.shape
        origin = np.maximum(batch.detach()[0, :, 0, length // 2].numpy(), loops.floor)
        totals = np.zeros((2, channels))
        loops.kernels.moments(loops.z, loops.floor, origin, totals)
        shift, square = totals / (samples * length)
        mean, variance = origin + shift, np.maximum(square - shift**2, 0)
        layer.remember(mean, variance * (1 + 1 / max(1, samples * length - 1)))
        return loops.normalised(mean, variance)

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor, Tensor, Tensor, None]:
        loops = vars(context).pop("loops")  # or the input would live as long as the loss
        (samples, channels, _, length), scale = loops.shape, loops.scale
        arguments, totals = (*loops.arguments, loops.array(gradient)), np.zeros((2, channels))
        loops.kernels.gradient_sums(*arguments, totals)
        line = np.array([totals[0], totals[1] * scale**2]) * loops.norm[1] / (samples * length)
        out = loops.empty(length)
        loops.kernels.backward(*arguments, line.astype(np.float32), loops.array(out))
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
        if suits_compiled_loops(self, input):
            if self.training:
                return _Fused.apply(input, self.weight, self.bias, self)
            statistics = (self.get_buffer(name).numpy() for name in ("running_mean", "running_var"))
            return _Loops(input, self).normalised(*statistics)
        batch = super().forward(input.relu() if self.rectify else input)
        if self.step > 1:
            batch = functional.max_pool2d(batch, (1, self.step), ceil_mode=True)
        # A rising activation commutes with pooling, and after it has half the cells to visit.
        return batch if self.slope == 1 else functional.leaky_relu(batch, self.slope)
