"""The few formulas that several models share."""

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
