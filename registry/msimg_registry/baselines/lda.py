"""Linear discriminant analysis: on all features as in MSIMG, or tuned after PCA as in Seddiki et al."""

from collections.abc import Iterator

import numpy as np

from msimg_cli.plugins import Problem
from msimg_cli.training.linear import LinearClassifier
from msimg_cli.training.matrices import class_sums, in_blocks
from msimg_registry.baselines.components import Principal, centred, mean_of, projected, spread_of
from msimg_registry.baselines.search import best_candidate, grid

COMPONENTS = (2, 5, 10, 20, 40, 80)
CANDIDATES = grid(n_components=COMPONENTS)
_NEGLIGIBLE = 1e-4  # a standard deviation, as in scikit-learn


def _discriminants(rows: np.ndarray, targets: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The weights (columns, classes) and bias for centred rows: scikit-learn's, in less memory."""
    sizes = np.bincount(targets)
    means, priors = class_sums(rows, targets) / sizes[:, None], sizes / len(rows)
    offsets = means - priors @ means

    def residuals() -> Iterator[np.ndarray]:
        return (block - means[targets[part]] for part, block in in_blocks(rows))

    if all(np.abs(block).max() <= 1e-9 * np.abs(offsets).max() for block in residuals()):
        # No class has any spread, as with one sample each: take the nearest class.
        variance = np.mean(np.sum(offsets**2, axis=1)) or 1
        return offsets.T / variance, -(offsets**2).sum(axis=1) / variance / 2
    scale = spread_of(residuals(), len(rows))
    within = Principal.of((block / scale for block in residuals()), rows.shape)
    deviations = np.sqrt(within.squares / len(rows))
    shrinking = np.where(deviations > _NEGLIGIBLE, 1 / deviations, 0)
    whitened = offsets / scale @ within.axes * shrinking
    _, lengths, directions = np.linalg.svd(np.sqrt(priors)[:, None] * whitened, full_matrices=False)
    directions = directions[lengths > _NEGLIGIBLE * lengths[0]]
    places = whitened @ directions.T
    weights = within.axes @ (places @ directions * shrinking).T / scale[:, None]
    return weights, np.log(priors) - (places**2).sum(axis=1) / 2


def _principal(features: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The centre, the first `count` axes, and the samples' scores on those."""
    center = mean_of(features)
    axes = Principal.of(centred(features, center), features.shape, count).axes
    return center, axes, projected(features, center, axes)


def _predict_grid(training: Problem, held: np.ndarray) -> np.ndarray:
    """One PCA serves every number of components."""
    center, axes, scores = _principal(training.features, max(COMPONENTS))
    held_scores = projected(held, center, axes)
    predicted = []
    for count in COMPONENTS:
        weights, bias = _discriminants(scores[:, :count], training.targets)
        predicted.append(np.argmax(held_scores[:, :count] @ weights + bias, axis=1))
    return np.array(predicted)


def fit(problem: Problem, tune: bool) -> LinearClassifier:
    features, targets = problem.features, problem.targets
    chosen = best_candidate(problem, CANDIDATES, _predict_grid) if tune else None
    if chosen is None:
        return LinearClassifier(*_discriminants(features, targets), mean_of(features), {"name": "lda"})
    center, axes, scores = _principal(features, chosen["n_components"])
    weights, bias = _discriminants(scores, targets)
    return LinearClassifier(axes @ weights, bias, center, {"name": "lda", **chosen})
