"""Collecting an array of unknown length, without ever holding it twice."""

import weakref
from collections import deque

import numpy as np

_SLAB_BYTES = 1 << 26  # memory costs nothing until it is written
# Writing to fresh memory takes up to a fifth of a run's time, so each file uses the slabs of the last.
_spare: deque[np.ndarray] = deque(maxlen=2)


def _lent_slab(dtype: type) -> np.ndarray:
    try:
        memory = _spare.pop()
    except IndexError:
        memory = np.empty(_SLAB_BYTES, np.uint8)
    slab: np.ndarray = np.frombuffer(memory.data, dtype)  # every view of it keeps it alive
    weakref.finalize(slab, _spare.append, memory)
    return slab


class GrowingArray:
    def __init__(self, dtype: type) -> None:
        self._slabs: list[np.ndarray] = []
        self._dtype, self._slab_size = dtype, _SLAB_BYTES // np.dtype(dtype).itemsize
        self.size = 0

    def add(self, values: np.ndarray) -> None:
        while len(values):
            start = self.size % self._slab_size
            if start == 0:
                self._slabs.append(_lent_slab(self._dtype))
            fitting, values = values[: self._slab_size - start], values[self._slab_size - start :]
            self._slabs[-1][start : start + len(fitting)] = fitting
            self.size += len(fitting)

    def take(self) -> np.ndarray:
        """All the values, flat. This object gives up its memory as it goes."""
        if self._slab_size // 8 < self.size <= self._slab_size:  # fewer are not worth keeping a slab for
            return self._slabs.pop()[: self.size]
        whole: np.ndarray = np.empty(self.size, self._dtype)
        for start in range(0, self.size, self._slab_size):
            whole[start : start + self._slab_size] = self._slabs.pop(0)[: self.size - start]
        return whole
