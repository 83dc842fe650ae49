"""A convolution computed from the non-zero cells of a stack of patches."""

import math
from dataclasses import dataclass

import numpy as np

from msimg_cli.datasets.stack import Stack
from msimg_cli.system.compiled import compiled, read_only

_CHANNEL_BLOCK = 16  # whose weights fit in a core's second cache


@compiled
def _convolve(
    out: np.ndarray,
    taps: np.ndarray,
    starts: np.ndarray,
    columns: np.ndarray,
    values: np.ndarray,
    geometry: tuple[int, int, int, int],
) -> None:
    """Each cell adds its weights, scaled, to a stretch of each output row that it reaches."""
    channels, kernel, _ = taps.shape
    height, stride, pad, filters = geometry
    # Unsigned indices spare the check for negative ones, which would keep the loop from being vectorised.
    span = np.uint64(taps.shape[2] // stride)
    padded = np.arange(out.shape[1] // filters * stride) + pad
    places = (padded // stride * filters).astype(np.uint64)
    phases = (padded % stride).astype(np.uint64) * span
    for block in range(0, channels, _CHANNEL_BLOCK):
        for row in range(len(out)):
            line, top = out[row], row * stride - pad
            for y in range(max(top, 0), min(top + kernel, height)):
                for channel in range(block, min(block + _CHANNEL_BLOCK, channels)):
                    weights = taps[channel, y - top]
                    for cell in range(starts[channel * height + y], starts[channel * height + y + 1]):
                        place, phase, value = places[columns[cell]], phases[columns[cell]], values[cell]
                        for index in range(span):
                            line[place + index] += value * weights[phase + index]


def _aligned(content: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """On a cache line: NumPy promises only 16 bytes, and then every second vector straddles two lines."""
    size = math.prod(shape)
    room = np.empty(size + 16, np.float32)
    array = room[-room.ctypes.data % 64 // 4 :][:size].reshape(shape)
    array[:] = content
    return array


@dataclass(frozen=True)
class SparseConvolution:
    taps: np.ndarray  # (channels, kernel rows, phase of the column × outputs reached × filters)
    bias: np.ndarray
    stride: int
    pad: int

    @classmethod
    def of(cls, weights: np.ndarray, bias: np.ndarray, stride: int, pad: int) -> "SparseConvolution":
        """`weights` are (filters, channels, kernel, kernel), as in ONNX."""
        filters, channels, kernel, _ = weights.shape
        padded = np.pad(weights, ((0, 0), (0, 0), (0, 0), (0, -kernel % stride)))
        # The further right an output, the further left in its kernel a cell lies.
        by_output = padded.reshape(filters, channels, kernel, -1, stride)[:, :, :, ::-1]
        taps = by_output.transpose(1, 2, 4, 3, 0).reshape(channels, kernel, -1)
        return cls(_aligned(taps, taps.shape), bias.copy(), stride, pad)

    def __call__(self, stack: Stack) -> np.ndarray:
        """float32 (rows, columns, filters)."""
        (_, height, width), kernel, filters = stack.shape, self.taps.shape[1], len(self.bias)
        rows, columns = ((side + 2 * self.pad - kernel) // self.stride + 1 for side in (height, width))
        reach = -(-kernel // self.stride)
        out = _aligned(self.bias, (rows, (width + 2 * self.pad) // self.stride + reach, filters))
        starts = np.concatenate([[0], np.cumsum(stack.counts, dtype=np.int64)])
        cells = starts, read_only(stack.columns), stack.values.astype(np.float32)
        _convolve(out.reshape(rows, -1), self.taps, *cells, (height, self.stride, self.pad, filters))
        return out[:, reach - 1 : reach - 1 + columns]
