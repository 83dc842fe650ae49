"""Arrays at known places in an open file. They are read, because mapped pages would count as our memory."""

import os
import threading
import weakref
from typing import Any

import numpy as np


class ArrayFile:
    """Threads may share it. It closes its file."""

    def __init__(self, file: Any) -> None:
        self._file, self._lock = file, threading.Lock()
        weakref.finalize(self, file.close)

    def read(self, offset: int, shape: tuple[int, ...], dtype: np.dtype) -> np.ndarray:
        """Raises `EOFError` if the file ends too soon."""
        array = np.empty(shape, dtype)
        with self._lock:
            self._file.seek(offset)
            count = self._file.readinto(array.data)
        if count < array.nbytes:
            raise EOFError
        return array

    def append(self, array: np.ndarray) -> int:
        """Gives its offset."""
        with self._lock:
            offset = self._file.seek(0, os.SEEK_END)
            self._file.write(np.ascontiguousarray(array).data)
            self._file.flush()
        return int(offset)
