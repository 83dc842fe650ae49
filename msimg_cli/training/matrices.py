"""Features as the rows of a matrix: whole, or a block at a time so that memory does not grow with them."""

import math
import mmap
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import numpy as np

from msimg_cli.system import array_cache

BLOCK_CELLS = 1 << 22


def as_matrix(features: Sequence[Any]) -> np.ndarray:
    """float32 (samples, everything else flattened)."""
    return _filled(features, (len(features), math.prod(features[0].shape)))


def _filled(features: Iterable[Any], shape: tuple[int, int]) -> np.ndarray:
    matrix = np.empty(shape, np.float32)
    for row, feature in zip(matrix, features, strict=True):
        row[:] = np.asarray(feature).reshape(-1)
    return matrix


def bounded_matrix(vectors: Iterable[np.ndarray], shape: tuple[int, int]) -> np.ndarray:
    """A float32 matrix that, if it is large, is the map of a temporary file. Read it with `in_blocks`."""
    if 4 * math.prod(shape) <= array_cache.IN_MEMORY_BYTES:
        return _filled(vectors, shape)
    with array_cache.naming_the_temporary_folder(), tempfile.TemporaryFile() as file:
        file.writelines(np.ascontiguousarray(vector, np.float32).data for vector in vectors)
        file.flush()
        return np.ndarray(shape, np.float32, mmap.mmap(file.fileno(), 0))


def in_blocks(features: Sequence[Any] | np.ndarray) -> Iterator[tuple[slice, np.ndarray]]:
    """Consecutive rows, a few megabytes at a time, with where they lie."""
    step = max(1, BLOCK_CELLS // math.prod(features[0].shape))
    for start in range(0, len(features), step):
        part = slice(start, start + step)
        if not isinstance(features, np.ndarray):
            yield part, as_matrix(features[part])
            continue
        yield part, features[part]
        if isinstance(features.base, mmap.mmap) and hasattr(mmap, "MADV_DONTNEED"):
            features.base.madvise(mmap.MADV_DONTNEED)  # the file keeps them


def rows_at(matrix: np.ndarray, positions: np.ndarray) -> np.ndarray:
    """`matrix[positions]`, for rising positions, as a `bounded_matrix`."""
    if not isinstance(matrix.base, mmap.mmap):
        return matrix[positions]
    wanted = np.zeros(len(matrix), bool)
    wanted[positions] = True
    rows = (row for part, block in in_blocks(matrix) for row in block[wanted[part]])
    return bounded_matrix(rows, (len(positions), matrix.shape[1]))


def class_sums(matrix: np.ndarray, targets: np.ndarray) -> np.ndarray:
    """float64 (classes, columns)."""
    membership = np.eye(targets.max() + 1)
    return sum((membership[targets[part]].T @ block for part, block in in_blocks(matrix)), np.zeros(()))
