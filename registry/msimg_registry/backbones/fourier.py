"""A 1D convolution by short Fourier transforms, for a CPU and layers with many channels.

A tile of the input is transformed, each frequency is mixed across channels, and the result is transformed
back. All three are real matrix products, and together need about a third of the multiplications.
"""

from functools import cache

import numpy as np
import torch
from torch import Tensor

_TILES_AT_ONCE = 256  # so that the intermediate products stay in the cache


@cache
def _transforms(kernel: int) -> tuple[Tensor, Tensor, Tensor]:
    """Matrices with `correlate(tile, taps) = back @ ((of_tile @ tile) * (of_taps @ taps))`.

    A complex product (a + ib)(c + id) takes Gauss's three real ones: c(a + b), a(d - c) and b(c + d).
    """
    size = 64 if kernel > 12 else 32 if kernel > 6 else 24
    forward = np.fft.rfft(np.eye(size), axis=0)
    a, b, c, d = forward.real, forward.imag, forward.real[:, :kernel], -forward.imag[:, :kernel]
    unit = np.eye(size // 2 + 1)
    real, imaginary = (np.fft.irfft(part, size, axis=0)[: size - kernel + 1] for part in (unit, 1j * unit))
    inner = slice(1, -1)  # the first and last frequencies are real, and need only their first product
    of_tile = np.vstack([a + b, a[inner], b[inner]])
    of_taps = np.vstack([c, (d - c)[inner], (c + d)[inner]])
    back = np.hstack([real + imaginary, imaginary[:, inner], -real[:, inner]])
    return (
        torch.from_numpy(of_tile).float(),
        torch.from_numpy(of_taps).float(),
        torch.from_numpy(back).float(),
    )


def _tiles(batch: Tensor, kernel: int, size: int, halo: int) -> Tensor:
    """(tiles, size, channels): overlapping views of all samples, laid end to end with zeros between."""
    samples, channels, _, length = batch.shape
    stride = _transforms(kernel)[2].shape[0]
    count = -(-(length + kernel // 2) // stride)
    line = batch.new_empty(samples * count * stride + size, channels)
    body = line[halo : halo + samples * count * stride].view(samples, -1, channels)
    body[:, :length] = batch[:, :, 0].transpose(1, 2)
    for margin in line[:halo], body[:, length:], line[halo + samples * count * stride :]:
        margin.zero_()
    return line.as_strided((samples * count, size, channels), (stride * channels, channels, 1))


def _transformed(matrix: Tensor, tiles: Tensor) -> Tensor:
    """(products, tiles, channels)."""
    return torch.bmm(matrix.expand(len(tiles), -1, -1), tiles).transpose(0, 1)


def correlate(batch: Tensor, weight: Tensor, bias: Tensor) -> Tensor:
    filters, channels, _, kernel = weight.shape
    of_tile, of_taps, back = _transforms(kernel)
    mixing = (of_taps @ weight[:, :, 0].permute(2, 1, 0).flatten(1)).view(-1, channels, filters)
    tiles = _tiles(batch, kernel, of_tile.shape[1], kernel // 2)
    out = batch.new_empty(len(tiles), len(back), filters)
    for part, target in zip(tiles.split(_TILES_AT_ONCE), out.split(_TILES_AT_ONCE), strict=True):
        mixed = torch.bmm(_transformed(of_tile, part), mixing)
        torch.bmm(back.expand(len(part), -1, -1), mixed.transpose(0, 1), out=target)
    return (out.view(len(batch), 1, -1, filters)[:, :, : batch.shape[3]] + bias).permute(0, 3, 1, 2)


def weight_gradient(batch: Tensor, upstream: Tensor, kernel: int) -> Tensor:
    of_tile, of_taps, back = _transforms(kernel)
    inputs, outputs = (
        _tiles(batch, kernel, of_tile.shape[1], kernel // 2),
        _tiles(upstream, kernel, len(back), 0),
    )
    mixing = batch.new_zeros(len(of_tile), batch.shape[1], upstream.shape[1])
    for tiles, gradients in zip(inputs.split(_TILES_AT_ONCE), outputs.split(_TILES_AT_ONCE), strict=True):
        mixing.baddbmm_(_transformed(of_tile, tiles).transpose(1, 2), _transformed(back.T, gradients))
    return (of_taps.T @ mixing.flatten(1)).view(kernel, 1, *mixing.shape[1:]).permute(3, 2, 1, 0)
