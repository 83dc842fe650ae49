"""Class-balanced logistic regression with an L2 penalty, on standardised features."""

from collections.abc import Iterator, Sequence

import numpy as np
from sklearn.linear_model import LogisticRegression

from msimg_cli.plugins import Problem
from msimg_cli.training.linear import LinearClassifier
from msimg_registry.baselines.components import Principal, per_class, standardise
from msimg_registry.baselines.search import best_candidate, grid

COSTS = (1e-3, 1e-2, 0.1, 1.0, 10.0, 100.0)
CANDIDATES = grid(C=COSTS)
TOLERANCE = 1e-7  # at scikit-learn's 1e-4, a weak penalty gives whatever point the solver had reached


def _path(problem: Problem, costs: Sequence[float]) -> Iterator[LinearClassifier]:
    rows, center, scale = standardise(problem.features)
    axes = None
    if rows.shape[0] < rows.shape[1]:
        # The solution lies in the span of the samples, and a rotation does not change the penalty.
        principal = Principal.of(rows)
        rows, axes = principal.scores, principal.axes
    model = LogisticRegression(class_weight="balanced", solver="newton-cg", tol=TOLERANCE, warm_start=True)
    for cost in costs:
        model.set_params(C=cost).fit(rows, problem.targets)
        weights, bias = per_class(model.coef_, model.intercept_)
        yield LinearClassifier((weights if axes is None else axes @ weights) / scale[:, None], bias, center)


def _predict_grid(training: Problem, held: np.ndarray) -> np.ndarray:
    centred = held - training.features.mean(axis=0, dtype=np.float64)
    return np.array([np.argmax(centred @ m.weights + m.bias, axis=1) for m in _path(training, COSTS)])


def fit(problem: Problem, tune: bool) -> LinearClassifier:
    chosen = (best_candidate(problem, CANDIDATES, _predict_grid) if tune else None) or {"C": 1.0}
    (model,) = _path(problem, [chosen["C"]])
    return LinearClassifier(model.weights, model.bias, model.center, {"name": "logistic", **chosen})
