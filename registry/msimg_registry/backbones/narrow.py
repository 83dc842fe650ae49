"""A 1D convolution tap by tap, for a CPU and layers with few channels. Its output is channels-first."""

import numpy as np
import torch
from torch import Tensor

from msimg_registry.backbones import narrow_kernels


def _lines(tensor: Tensor) -> np.ndarray:
    return tensor.detach()[:, :, 0].contiguous().numpy()


def correlate(batch: Tensor, weight: Tensor, bias: Tensor) -> Tensor:
    out = batch.new_empty(len(batch), len(weight), 1, batch.shape[3])
    narrow_kernels.correlate(_lines(batch), _lines(weight), bias.detach().numpy(), _lines(out))
    return out


def weight_gradient(batch: Tensor, upstream: Tensor, kernel: int) -> Tensor:
    out = torch.zeros(upstream.shape[1], batch.shape[1], 1, kernel)
    narrow_kernels.add_weight_gradient(_lines(batch), _lines(upstream), _lines(out))
    return out
