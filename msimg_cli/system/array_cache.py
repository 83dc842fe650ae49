"""Arrays that are needed again later, in memory that does not grow with their number."""

import errno
import os
import tempfile
import threading
import weakref
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

IN_MEMORY_BYTES = 128 << 20


@contextmanager
def naming_the_temporary_folder() -> Iterator[None]:
    """Say where the room ran out, which is seldom where the user's output lies."""
    try:
        yield
    except OSError as failure:
        if failure.errno not in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
            raise
        cause = f"{failure.strerror}; set TMPDIR to a folder with more room"
        raise OSError(failure.errno, cause, tempfile.gettempdir()) from None


class _Spilled(NamedTuple):
    offset: int
    shape: tuple[int, ...]
    dtype: np.dtype


class _TemporaryFile:
    """Threads may share it. It is read and not mapped, because mapped pages would count as our memory."""

    def __init__(self) -> None:
        self._file, self._lock = tempfile.TemporaryFile(), threading.Lock()  # noqa: SIM115
        weakref.finalize(self, self._file.close)

    def read(self, offset: int, shape: tuple[int, ...], dtype: np.dtype) -> np.ndarray:
        array = np.empty(shape, dtype)
        with self._lock:
            self._file.seek(offset)
            self._file.readinto(array.data)
        return array

    def append(self, array: np.ndarray) -> int:
        """Gives its offset."""
        with self._lock:
            offset = self._file.seek(0, os.SEEK_END)
            self._file.write(np.ascontiguousarray(array).data)
            self._file.flush()
        return offset


class ArrayCache(Sequence[Any]):
    """A list of arrays. Those past the first `IN_MEMORY_BYTES` lie in a temporary file."""

    def __init__(self, arrays: Iterable[np.ndarray] = ()) -> None:
        self._items: list[np.ndarray | _Spilled] = []
        self._bytes = 0
        for array in arrays:
            self.append(array)

    @cached_property
    def _file(self) -> _TemporaryFile:
        return _TemporaryFile()

    def append(self, array: np.ndarray) -> int:
        """Gives its index."""
        self._bytes += array.nbytes
        if self._bytes <= IN_MEMORY_BYTES or not array.size:
            self._items.append(array)
        else:
            with naming_the_temporary_folder():
                self._items.append(_Spilled(self._file.append(array), array.shape, array.dtype))
        return len(self._items) - 1

    def __len__(self) -> int:
        return len(self._items)

    def __getitem__(self, index: Any) -> Any:
        item = self._items[index]
        return self._file.read(*item) if isinstance(item, _Spilled) else item

    def rows(self, index: int, start: int, stop: int) -> np.ndarray:
        """`self[index][start:stop]` of a matrix, without reading the rest."""
        item = self._items[index]
        if not isinstance(item, _Spilled):
            return item[start:stop]
        width = item.shape[1]
        return self._file.read(
            item.offset + start * width * item.dtype.itemsize, (stop - start, width), item.dtype
        )
