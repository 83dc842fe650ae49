"""Linear discriminant analysis with equal priors and a covariance shrunk towards the identity."""

from collections.abc import Iterable, Sequence

import numpy as np

from msimg_cli.training.linear import LinearClassifier


def class_means(matrix: np.ndarray, targets: np.ndarray) -> np.ndarray:
    counts = np.bincount(targets)
    return (np.eye(len(counts)) / counts).astype(np.float32)[targets].T @ matrix


def _solve(
    product: np.ndarray, wanted: np.ndarray, offsets: np.ndarray, n_samples: int, penalty: float
) -> np.ndarray:
    # The last term is for classes without any variance, as when each has a single sample.
    variance = product.trace() / n_samples + 1e-6 * float(np.sum(offsets**2)) or 1
    shrunk = product.astype(np.float64)
    np.fill_diagonal(shrunk, shrunk.diagonal() + penalty * variance)
    return np.linalg.solve(shrunk, wanted).astype(np.float32)


def _head(weights: np.ndarray, offsets: np.ndarray, center: np.ndarray) -> LinearClassifier:
    """Logits are scaled so that, on average, a class's mean scores 1 more for it than for the mean class.

    A factor that calibrates them then carries over from a fit on fewer samples.
    """
    own = np.einsum("ij,ij->j", offsets, weights)
    margin = own.mean() or 1
    return LinearClassifier(weights / margin, -own / (2 * margin), center)


def fit_discriminants(
    matrix: np.ndarray, targets: np.ndarray, penalties: Sequence[float]
) -> list[LinearClassifier]:
    """One model for each penalty, from the smaller of the two products of the residuals.

    `penalty` times the total variance within classes is added to the diagonal of their scatter matrix.
    """
    means = class_means(matrix, targets)
    residuals = means[targets]
    np.subtract(matrix, residuals, out=residuals)
    center = means.mean(axis=0)
    offsets = (means - center).T
    dual = len(residuals) <= len(center)
    product = residuals @ residuals.T if dual else residuals.T @ residuals
    wanted = residuals @ offsets if dual else offsets
    solved = [_solve(product, wanted, offsets, len(matrix), penalty) for penalty in penalties]
    if dual:  # Woodbury's identity, up to a factor
        solved = np.hsplit(np.tile(offsets, len(solved)) - residuals.T @ np.hstack(solved), len(solved))
    return [_head(weights, offsets, center) for weights in solved]


def fit_in_one_pass(
    blocks: Iterable[tuple[np.ndarray, np.ndarray]], rough_means: np.ndarray, penalty: float
) -> LinearClassifier:
    """The same model from blocks of rows and their targets, in memory that does not grow with them.

    Sums are taken about a guess at the class means, which keeps their precision in float32.
    """
    n_classes, width = rough_means.shape
    scatter, sums, counts = np.zeros((width, width)), np.zeros((n_classes, width)), np.zeros(n_classes)
    for matrix, targets in blocks:
        residuals = matrix - rough_means[targets]
        scatter += residuals.T @ residuals
        sums += np.eye(n_classes, dtype=np.float32)[targets].T @ residuals
        counts += np.bincount(targets, minlength=n_classes)
    corrections = sums / counts[:, None]
    scatter -= sums.T @ corrections
    means = (rough_means + corrections).astype(np.float32)
    center = means.mean(axis=0)
    offsets = (means - center).T
    return _head(_solve(scatter, offsets, offsets, int(counts.sum()), penalty), offsets, center)
