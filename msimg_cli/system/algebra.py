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


def class_means(memberships: np.ndarray, matrix: np.ndarray) -> np.ndarray:
    """The (classes, features) that best give `matrix` as `memberships @ means`: for 0s and 1s, the means."""
    return np.linalg.pinv(memberships).astype(matrix.dtype) @ matrix


def principal_axes(
    centred: np.ndarray, most: int | None = None, exact: bool = True
) -> tuple[np.ndarray, np.ndarray]:
    """Principal component analysis of (samples, features), from the smaller of its two products.

    Returns the sum of squares along each axis, falling, and the orthonormal axes as (features, axes).
    Axes without variance are left out, so there may be fewer than `most`. Unless `exact`, a few
    rounds of subspace iteration find nearly the same axes, far sooner.
    """
    if not exact and most and 4 * most < min(centred.shape):
        scores = np.random.default_rng(0).standard_normal((len(centred), most + 4)).astype(centred.dtype)
        for _ in range(3):
            scores = np.linalg.qr(centred @ (centred.T @ scores))[0]
        centred = scores.T @ centred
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


def floored(spread: np.ndarray, part: float) -> np.ndarray:
    """Add a part of the typical spread, so that a feature that hardly varies is not magnified."""
    some = spread[:: 1 + len(spread) // 8192]
    varying = some[some > spread.max() * 1e-5]
    return spread + part * (np.median(varying) if len(varying) else spread.max() or 1 / part)
