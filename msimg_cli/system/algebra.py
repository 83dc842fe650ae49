"""The few formulas that several models share."""

from collections.abc import Sequence

import numpy as np


def softmax(logits: np.ndarray) -> np.ndarray:
    odds = np.exp(logits - logits.max(axis=-1, keepdims=True))
    return odds / odds.sum(axis=-1, keepdims=True)


def squared_distances(rows: np.ndarray, others: np.ndarray) -> np.ndarray:
    """float64 (rows, others), by one matrix product."""
    left = rows.astype(np.float64, copy=False)
    right = left if others is rows else others.astype(np.float64, copy=False)
    distances = left @ right.T
    distances *= -2
    distances += np.einsum("ij,ij->i", left, left)[:, None]
    distances += np.einsum("ij,ij->i", right, right)
    return distances


def eigenpairs(product: np.ndarray, least_share: float, least: float = 0) -> tuple[np.ndarray, np.ndarray]:
    """The eigenvalues above `least` and that share of the largest, falling, and their vectors."""
    values, vectors = np.linalg.eigh(product)
    kept = np.flatnonzero(values > max(least_share * values[-1], least))[::-1]
    return values[kept], vectors[:, kept]


def principal_axes(centred: np.ndarray, most: int | None = None) -> tuple[np.ndarray, np.ndarray]:
    """Principal component analysis of (samples, features), from the smaller of its two products.

    Returns the sum of squares along each axis, falling, and the orthonormal axes as (features, axes).
    Axes without variance are left out, so there may be fewer than `most`.
    """
    is_wide = len(centred) <= centred.shape[1]
    product = centred @ centred.T if is_wide else centred.T @ centred
    squares, vectors = eigenpairs(product.astype(np.float64), 10 * float(np.finfo(centred.dtype).eps))
    squares, vectors = squares[:most], vectors[:, :most]
    if is_wide:
        return squares, centred.T @ (vectors / np.sqrt(squares)).astype(centred.dtype)
    return squares, vectors.astype(centred.dtype)


def discriminants(residuals: np.ndarray, offsets: np.ndarray, ridges: Sequence[float]) -> list[np.ndarray]:
    """Linear discriminant analysis: `(residuals.T @ residuals + ridge * I)^-1 @ offsets` for each ridge > 0.

    `residuals` are (samples, features), each less its class's mean. `offsets` are the class means less
    their centre, as (features, classes), which is also the shape of each result.
    """
    is_wide = len(residuals) <= residuals.shape[1]
    product = (residuals @ residuals.T if is_wide else residuals.T @ residuals).astype(np.float64)
    wanted = residuals @ offsets if is_wide else offsets
    solved = [np.linalg.solve(product + ridge * np.eye(len(product)), wanted) for ridge in ridges]
    if not is_wide:
        return [weights.astype(residuals.dtype) for weights in solved]
    removed = np.hsplit(residuals.T @ np.hstack(solved).astype(residuals.dtype), len(solved))
    return [(offsets - part) / float(ridge) for part, ridge in zip(removed, ridges, strict=True)]  # Woodbury
