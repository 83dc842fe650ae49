"""Linear discriminant analysis with equal priors and a covariance shrunk towards the identity."""

from collections.abc import Sequence

import numpy as np

from msimg_cli.training.linear import LinearClassifier


def class_means(matrix: np.ndarray, targets: np.ndarray) -> np.ndarray:
    counts = np.bincount(targets)
    return (np.eye(len(counts)) / counts).astype(np.float32)[targets].T @ matrix


def noise_of_means(targets: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """For each class, the variance of its mean over that of one group's: 1 / n for n equal groups.

    With many features, a noisy mean lies far from every new sample, so a small class is seldom predicted
    unless its logit is raised in proportion to this.
    """
    (classes, _), sizes = np.unique(np.stack([targets, groups]), axis=1, return_counts=True)
    return np.bincount(classes, sizes**2) / np.bincount(targets) ** 2


def fit_discriminants(
    matrix: np.ndarray, targets: np.ndarray, penalties: Sequence[float]
) -> list[LinearClassifier]:
    """One model for each penalty, from the smaller of the two products of the residuals.

    `penalty` times the total variance within classes is added to the diagonal of their scatter matrix.
    Logits are scaled so that, on average, a class's mean scores 1 more for that class than for the mean
    class. A factor that calibrates them then carries over from a fit on fewer samples.
    """
    means = class_means(matrix, targets)
    residuals = means[targets]
    np.subtract(matrix, residuals, out=residuals)
    center = means.mean(axis=0)
    offsets = (means - center).T
    dual = len(residuals) <= len(center)
    product = (residuals @ residuals.T if dual else residuals.T @ residuals).astype(np.float64)
    wanted = residuals @ offsets if dual else offsets
    diagonal = product.diagonal().copy()
    # The last term is for classes without any variance, as when each has a single sample.
    variance = diagonal.sum() / len(matrix) + 1e-6 * float(np.sum(offsets**2)) or 1
    models = []
    for penalty in penalties:
        np.fill_diagonal(product, diagonal + penalty * variance)
        weights = np.linalg.solve(product, wanted).astype(np.float32)
        if dual:  # Woodbury's identity, up to a factor
            weights = offsets - residuals.T @ weights
        own = np.einsum("ij,ij->j", offsets, weights)
        margin = own.mean() or 1
        models.append(LinearClassifier(weights / margin, -own / (2 * margin), center))
    return models
