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
    model = LogisticRegression(class_weight="balanced", max_iter=1000, warm_start=True)
    if rows.dtype == np.float64:  # else they are very many, and Newton's method holds two copies of them
        model.set_params(solver="newton-cg", tol=1e-7)
    return model


def _predict_grid(training: Problem, held: np.ndarray) -> np.ndarray:
    """Each cost starts from the solution for the one before."""
    standardised = Standardised.fit(training.features)
    rows, held = standardised.transform(training.features), standardised.transform(held)
    model = _regression(rows)
    return np.array([model.set_params(C=cost).fit(rows, training.targets).predict(held) for cost in COSTS])


def fit(problem: Problem, tune: bool) -> LinearClassifier:
    chosen = (best_candidate(problem, grid(C=COSTS), _predict_grid) if tune else None) or {"C": 1.0}
    standardised = Standardised.fit(problem.features)
    rows = standardised.transform(problem.features)
    model = _regression(rows).set_params(C=chosen["C"]).fit(rows, problem.targets)
    weights, bias = as_logits(model.coef_, model.intercept_)
    settings = {"name": "logistic", **chosen}
    return LinearClassifier(standardised.axes @ weights, bias, standardised.center, settings)
