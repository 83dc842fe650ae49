"""Class-balanced logistic regression with an L2 penalty, on standardised features."""

import numpy as np
from sklearn.linear_model import LogisticRegression

from msimg_cli.plugins import Problem
from msimg_cli.training.linear import LinearClassifier
from msimg_registry.baselines.search import best_candidate, grid
from msimg_registry.baselines.standardised import Standardised, as_logits

COSTS = (1e-3, 1e-2, 0.1, 1.0, 10.0, 100.0)


def _regression(rows: np.ndarray) -> LogisticRegression:
    """At scikit-learn's tolerance, a weak penalty gives wherever the solver happened to stop."""
    tolerance = 1e-7 if rows.dtype == np.float64 else 1e-4
    return LogisticRegression(class_weight="balanced", solver="newton-cg", tol=tolerance, warm_start=True)


def _predict_grid(training: Problem, held: np.ndarray) -> np.ndarray:
    """Each cost starts from the solution for the one before."""
    standardised = Standardised.of(training.features)
    rows, held, model = standardised.rows, standardised.transform(held), _regression(standardised.rows)
    return np.array([model.set_params(C=cost).fit(rows, training.targets).predict(held) for cost in COSTS])


def fit(problem: Problem, tune: bool) -> LinearClassifier:
    chosen = (best_candidate(problem, grid(C=COSTS), _predict_grid) if tune else None) or {"C": 1.0}
    standardised = Standardised.of(problem.features)
    model = _regression(standardised.rows).set_params(C=chosen["C"]).fit(standardised.rows, problem.targets)
    weights, bias = as_logits(model.coef_, model.intercept_)
    settings = {"name": "logistic", **chosen}
    return LinearClassifier(standardised.axes @ weights, bias, standardised.center, settings)
