"""Partial least squares from standardised features onto a number or, as PLS-DA, onto class indicators."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from sklearn.cross_decomposition import PLSRegression

from msimg_cli.plugins import Problem
from msimg_cli.training.graphs import INPUT, GraphBuilder
from msimg_cli.training.linear import LinearClassifier
from msimg_cli.training.matrices import as_matrix
from msimg_registry.baselines.search import best_candidate, grid
from msimg_registry.baselines.standardised import Standardised

LOGITS_PER_RESPONSE = 5  # responses lie near 0 and 1; the model's temperature refines this


class LinearRegressor(LinearClassifier):
    """The same without the softmax: its answers are (samples, 1) values."""

    def probabilities(self, features: Sequence[Any]) -> np.ndarray:
        return self.logits(as_matrix(features))

    def to_onnx(self) -> bytes:
        node = GraphBuilder(self.center.shape)
        return node.finish(self.write(node, INPUT), 1)


def component_counts(n_classes: int) -> range:
    """The grid. Telling n classes apart takes at least n - 1 components."""
    return range(1, 2 * max(n_classes, 2) + 17)


def _fit(problem: Problem, count: int) -> tuple[Standardised, np.ndarray, np.ndarray, np.ndarray]:
    """Also the rotations (axes, count), the loadings (count, responses) and the mean response.

    The first n components are the model with n of them, and those past the data's rank are zero.
    PLS sees the samples only through X'X and X'Y, so two rows for each axis stand in for any number of them.
    """
    standardised = Standardised.fit(problem.features)
    rows = standardised.transform(problem.features)
    responses = np.eye(problem.n_classes)[problem.targets] if problem.n_classes else problem.targets[:, None]
    mean, unit = responses.mean(axis=0), responses.std() or 1
    lengths = np.sqrt(np.einsum("ij,ij->j", rows, rows, dtype=np.float64))
    rotations, loadings = np.zeros((len(lengths), count)), np.zeros((count, len(mean)))
    if lengths.all():
        x, y = np.diag(lengths), rows.T @ ((responses - mean) / unit).astype(rows.dtype) / lengths[:, None]
        used = min(count, len(lengths))
        model = PLSRegression(used, scale=False).fit(np.vstack([x, -x]), np.vstack([y, -y]))
        rotations[:, :used], loadings[:used] = model.x_rotations_, unit * model.y_loadings_.T
    return standardised, rotations, loadings, mean


def _predict_grid(training: Problem, held: np.ndarray) -> np.ndarray:
    standardised, rotations, loadings, mean = _fit(training, component_counts(training.n_classes)[-1])
    scores = standardised.transform(held) @ rotations
    responses = mean + np.cumsum(scores.T[:, :, None] * loadings[:, None], axis=0)
    return responses.argmax(axis=2) if training.n_classes else responses[:, :, 0]


def fit(problem: Problem, tune: bool) -> LinearClassifier:
    candidates = grid(n_components=component_counts(problem.n_classes))
    chosen = best_candidate(problem, candidates, _predict_grid) if tune else None
    chosen = chosen or {"n_components": max(problem.n_classes, 2) + 3}
    standardised, rotations, loadings, mean = _fit(problem, chosen["n_components"])
    weights, center = standardised.axes @ rotations @ loadings, standardised.center
    if not problem.n_classes:
        return LinearRegressor(weights, mean, center, {"name": "pls", **chosen})
    weights, bias = LOGITS_PER_RESPONSE * weights, LOGITS_PER_RESPONSE * mean
    return LinearClassifier(weights, bias, center, {"name": "plsda", **chosen})


fit.predicts_numbers = True  # type: ignore[attr-defined]
