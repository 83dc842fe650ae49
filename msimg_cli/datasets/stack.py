"""A tensor: patches × height × width, kept sparse until a network needs it."""

from dataclasses import dataclass
from typing import Any

import numpy as np


@dataclass(frozen=True)
class Stack:
    """The non-zero cells of a stack of patches, line by line. `numpy.asarray` makes it dense float32."""

    shape: tuple[int, int, int]
    counts: np.ndarray  # uint16: the cells in each of the patches × height lines
    columns: np.ndarray  # uint16
    values: np.ndarray  # float16, in [0, 1]
    scale: float = 1.0  # the raw intensity that 1 stands for

    def to_arrays(self) -> dict[str, np.ndarray]:
        return {name: np.asarray(value) for name, value in vars(self).items()}

    @classmethod
    def from_arrays(cls, arrays: dict[str, np.ndarray]) -> "Stack":
        cells = arrays["counts"], arrays["columns"], arrays["values"]
        return cls(tuple(arrays["shape"].tolist()), *cells, float(arrays["scale"]))

    def flat_indices(self) -> np.ndarray:
        line_starts = np.arange(len(self.counts), dtype=np.int32) * self.shape[2]
        return np.repeat(line_starts, self.counts) + self.columns

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        dense = np.zeros(self.shape, dtype or np.float32)
        dense.reshape(-1)[self.flat_indices()] = self.values
        return dense
