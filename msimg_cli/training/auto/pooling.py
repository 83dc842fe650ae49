"""Images and stacks of patches as vectors, computed alike in NumPy and in ONNX."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from msimg_cli.training.graphs import INPUT, GraphBuilder

_ROWS = 14  # of a pooled patch
_CELLS = 1 << 16  # of a pooled stack


@dataclass(frozen=True)
class Pooling:
    """The signed roots of the sums in windows. A vector passes unchanged.

    Windows are long in time, along which peaks drift, and as narrow in m/z as a bounded size allows.
    """

    shape: tuple[int, ...]

    @property
    def _window(self) -> tuple[int, int]:
        channels, height, width = self.shape
        tall = -(-height // _ROWS)
        return tall, min(width, -(-channels * (height // tall) * width // _CELLS))

    @property
    def _padding(self) -> list[int]:
        return [-size % side for size, side in zip(self.shape[1:], self._window, strict=True)]

    @property
    def width(self) -> int:
        """Of the vectors."""
        return self.apply(np.zeros((1, *self.shape), np.float32)).shape[1]

    def apply(self, features: Any) -> np.ndarray:
        """(samples, values), from a sequence of what the representation gave."""
        if len(self.shape) == 3:
            return np.array(list(map(self._pooled, features)))
        return np.asarray(features if isinstance(features, np.ndarray) else list(features)).reshape(
            len(features), -1
        )

    def _pooled(self, feature: Any) -> np.ndarray:
        (tall, wide), (below, right) = self._window, self._padding
        dense = np.asarray(feature, np.float32)
        if below or right:
            dense = np.pad(dense, [(0, 0), (0, below), (0, right)])
        sums = dense.reshape(-1, tall, dense.shape[2]).sum(axis=1).reshape(-1, wide).sum(axis=1)
        return np.copysign(np.sqrt(np.abs(sums)), sums)

    def write(self, node: GraphBuilder) -> str:
        if len(self.shape) != 3:
            return node("Flatten", INPUT)
        window, pads = self._window, [0, 0, *self._padding]
        means = node(
            "AveragePool", INPUT, kernel_shape=window, strides=window, pads=pads, count_include_pad=1
        )
        sums = node("Mul", node("Flatten", means), np.array([np.prod(window)], np.float32))
        return node("Mul", node("Sign", sums), node("Sqrt", node("Abs", sums)))
