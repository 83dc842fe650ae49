"""Linear discriminant analysis: on all features as in MSIMG, or tuned after PCA as in Seddiki et al."""

import numpy as np
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis

from msimg_cli.plugins import Problem
from msimg_cli.training.linear import LinearClassifier
from msimg_registry.baselines.components import Principal, per_class
from msimg_registry.baselines.search import best_candidate, grid

COMPONENTS = (2, 5, 10, 20, 40, 80)
CANDIDATES = grid(n_components=COMPONENTS)


def _discriminants(rows: np.ndarray, targets: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The weights (columns, classes) and bias of LDA on centred rows."""
    first_of_class = np.unique(targets, return_index=True)[1]
    if np.allclose(rows, rows[first_of_class[targets]], rtol=0, atol=1e-9 * np.abs(rows).max()):
        # No class has any spread, as with one sample each: take the nearest class.
        means = rows[first_of_class]
        variance = np.mean(np.sum(means**2, axis=1)) or 1
        return means.T / variance, -(means**2).sum(axis=1) / variance / 2
    with np.errstate(invalid="ignore"):  # classes with equal means explain 0 of 0 variance
        fitted = LinearDiscriminantAnalysis().fit(rows, targets)
    return per_class(fitted.coef_, fitted.intercept_)


def _predict_grid(training: Problem, held: np.ndarray) -> np.ndarray:
    """One PCA serves every number of components."""
    center = training.features.mean(axis=0, dtype=np.float64)
    principal = Principal.of(training.features - center, max(COMPONENTS))
    held_scores = (held - center) @ principal.axes
    predicted = []
    for count in COMPONENTS:
        weights, bias = _discriminants(principal.scores[:, :count], training.targets)
        predicted.append(np.argmax(held_scores[:, :count] @ weights + bias, axis=1))
    return np.array(predicted)


def fit(problem: Problem, tune: bool) -> LinearClassifier:
    center = problem.features.mean(axis=0, dtype=np.float64)
    rows = problem.features - center
    chosen = best_candidate(problem, CANDIDATES, _predict_grid) if tune else None
    if chosen is None:
        return LinearClassifier(*_discriminants(rows, problem.targets), center, {"name": "lda"})
    principal = Principal.of(rows, chosen["n_components"])
    weights, bias = _discriminants(principal.scores, problem.targets)
    return LinearClassifier(principal.axes @ weights, bias, center, {"name": "lda", **chosen})
