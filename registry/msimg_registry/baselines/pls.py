"""PLS-DA: partial least squares from standardised features onto one indicator for each class."""

from dataclasses import dataclass

import numpy as np

from msimg_cli.plugins import Problem
from msimg_cli.training.linear import LinearClassifier
from msimg_registry.baselines.components import placed, projected, standardise
from msimg_registry.baselines.search import best_candidate, grid

LOGITS_PER_RESPONSE = 5  # responses lie near 0 and 1; the model's temperature refines this


@dataclass(frozen=True)
class _Latent:
    """The first n columns of both matrices are the model with n components."""

    center: np.ndarray
    rotations: np.ndarray  # (features, components): from centred features to scores
    loadings: np.ndarray  # (classes, components): from scores to responses
    priors: np.ndarray


def _fit_latent(problem: Problem, count: int) -> _Latent:
    """PLS2 that deflates only the covariance. Components past the data's rank stay zero."""
    blocks, center, scale = standardise(problem.features)
    indicators = np.eye(problem.n_classes)[problem.targets]
    covariance = sum((indicators[part].T @ block for part, block in placed(blocks)), np.zeros(()))
    rotations, patterns = np.zeros((2, count, len(center)))
    loadings = np.zeros((count, problem.n_classes))
    negligible = 1e-18 * np.sum(covariance**2)
    for index in range(count):
        squares, vectors = np.linalg.eigh(covariance @ covariance.T)
        if squares[-1] <= negligible:
            break
        weight = vectors[:, -1] @ covariance / np.sqrt(squares[-1])
        rotations[index] = weight - (patterns[:index] @ weight) @ rotations[:index]
        pattern = sum((block @ rotations[index] @ block for block in blocks), np.zeros(()))
        energy = pattern @ rotations[index]
        patterns[index], loadings[index] = pattern / energy, covariance @ rotations[index] / energy
        covariance -= np.outer(energy * loadings[index], patterns[index])
    return _Latent(center, (rotations / scale).T, loadings.T, indicators.mean(axis=0))


def component_counts(n_classes: int) -> range:
    """The grid. Telling n classes apart takes at least n - 1 components."""
    return range(1, 2 * n_classes + 17)


def _predict_grid(training: Problem, held: np.ndarray) -> np.ndarray:
    latent = _fit_latent(training, component_counts(training.n_classes)[-1])
    scores = projected(held, latent.center, latent.rotations)
    responses = np.cumsum(scores.T[:, :, None] * latent.loadings.T[:, None], axis=0)
    return np.argmax(responses + latent.priors, axis=2)


def fit(problem: Problem, tune: bool) -> LinearClassifier:
    candidates = grid(n_components=component_counts(problem.n_classes))
    chosen = best_candidate(problem, candidates, _predict_grid) if tune else None
    chosen = chosen or {"n_components": problem.n_classes + 3}
    latent = _fit_latent(problem, chosen["n_components"])
    weights, bias = LOGITS_PER_RESPONSE * latent.rotations @ latent.loadings.T, latent.priors
    return LinearClassifier(weights, LOGITS_PER_RESPONSE * bias, latent.center, {"name": "plsda", **chosen})
