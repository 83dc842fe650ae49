"""Features as the rows of a matrix: whole, or a block at a time so that memory does not grow with them."""

import math
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

BLOCK_CELLS = 1 << 22


def as_matrix(features: Sequence[Any]) -> np.ndarray:
    """float32 (samples, everything else flattened)."""
    matrix = np.empty((len(features), math.prod(features[0].shape)), np.float32)
    for row, feature in zip(matrix, features, strict=True):
        row[:] = np.asarray(feature).reshape(-1)
    return matrix


def in_blocks(features: Sequence[Any]) -> Iterator[np.ndarray]:
    """`as_matrix` of consecutive samples, a few megabytes at a time."""
    step = max(1, BLOCK_CELLS // math.prod(features[0].shape))
    return (as_matrix(features[start : start + step]) for start in range(0, len(features), step))
