"""Changes of coordinates that the linear baselines share. They take the samples a block at a time."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from msimg_cli.system.algebra import eigenpairs
from msimg_cli.system.array_cache import ArrayCache
from msimg_cli.training.matrices import in_blocks

_ROUNDING = 1e-12  # of the largest eigenvalue


def mean_of(features: np.ndarray) -> np.ndarray:
    sums = (block.sum(axis=0, dtype=np.float64) for _, block in in_blocks(features))
    return sum(sums, np.zeros(())) / len(features)


def spread_of(residuals: Iterable[np.ndarray], n_samples: int) -> np.ndarray:
    """Each column's root mean square, or 1 where that is 0."""
    squares = sum((np.einsum("ij,ij->j", block, block) for block in residuals), np.zeros(()))
    return np.where(squares > 0, np.sqrt(squares / n_samples), 1)


def centred(features: np.ndarray, center: np.ndarray) -> Iterator[np.ndarray]:
    return (block - center for _, block in in_blocks(features))


def projected(features: np.ndarray, center: np.ndarray, axes: np.ndarray) -> np.ndarray:
    return np.concatenate([block @ axes for block in centred(features, center)])


def standardise(features: np.ndarray) -> tuple[ArrayCache, np.ndarray, np.ndarray]:
    """Blocks of float64 rows whose columns have mean 0 and variance 1, with the centre and the scale."""
    center = mean_of(features)
    scale = spread_of(centred(features, center), len(features))
    return (
        ArrayCache(np.divide(block, scale, out=block) for block in centred(features, center)),
        center,
        scale,
    )


def placed(blocks: Iterable[np.ndarray]) -> Iterator[tuple[slice, np.ndarray]]:
    """Each block, with the rows that it holds."""
    start = 0
    for block in blocks:
        yield slice(start, start := start + len(block)), block


@dataclass(frozen=True)
class Principal:
    """The principal components of centred rows, the largest first."""

    axes: np.ndarray  # (features, components), orthonormal
    squares: np.ndarray  # of the rows along each axis, summed

    @classmethod
    def of(cls, blocks: Iterable[np.ndarray], shape: tuple[int, ...], most: int | None = None) -> "Principal":
        """From the smaller of the two products. Rows that are no more than the columns are all held."""
        is_wide = shape[0] <= shape[1]
        if is_wide:
            rows = np.empty(shape)
            for part, block in placed(blocks):
                rows[part] = block
            product = rows @ rows.T
        else:
            product = np.zeros((shape[1], shape[1]))
            for block in blocks:
                product += block.T @ block
        squares, vectors = eigenpairs(product, _ROUNDING)
        if len(squares) == 0:  # identical rows
            return cls(np.zeros((shape[1], 1)), np.zeros(1))
        squares, vectors = squares[:most], vectors[:, :most]
        return cls(rows.T @ (vectors / np.sqrt(squares)) if is_wide else vectors, squares)
