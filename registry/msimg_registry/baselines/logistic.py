"""Class-balanced logistic regression with an L2 penalty, on standardised features."""

from collections.abc import Callable, Iterator, Sequence

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_softmax

from msimg_cli.plugins import Problem
from msimg_cli.training.linear import LinearClassifier
from msimg_cli.training.losses import balanced_weights
from msimg_registry.baselines.components import Principal, placed, projected, standardise
from msimg_registry.baselines.search import best_candidate, grid

COSTS = (1e-3, 1e-2, 0.1, 1.0, 10.0, 100.0)
CANDIDATES = grid(C=COSTS)
TOLERANCE = 1e-7  # of the gradient; at scikit-learn's 1e-4, a weak penalty gives wherever the solver stopped


class _Loss:
    """scikit-learn's, from blocks of rows. A point is the weights (columns, classes) and then the bias."""

    def __init__(self, blocks: Sequence[np.ndarray], problem: Problem, cost: float) -> None:
        self._blocks, self._truth = blocks, np.eye(problem.n_classes)[problem.targets]
        self._shares = balanced_weights(problem.targets)[:, None] / len(problem.targets)
        # Of two classes, each has half of the one vector whose length scikit-learn penalises.
        self._penalty = (2 if problem.n_classes == 2 else 1) / cost / len(problem.targets)
        self._point, self._probabilities = np.empty(0), np.empty_like(self._truth)

    def _there_and_back(
        self, point: np.ndarray, respond: Callable[[slice, np.ndarray], np.ndarray]
    ) -> np.ndarray:
        """One pass: each block's logits at `point`, and what `respond` makes of them, back onto a point."""
        point = point.reshape(-1, self._truth.shape[1])
        total = self._penalty * point
        total[-1] = 0
        for part, block in placed(self._blocks):
            response = self._shares[part] * respond(part, block @ point[:-1] + point[-1])
            total[:-1] += (response.T @ block).T
            total[-1] += response.sum(axis=0)
        return total.ravel()

    def with_gradient(self, point: np.ndarray) -> tuple[float, np.ndarray]:
        logs = np.empty_like(self._truth)

        def errors(part: slice, logits: np.ndarray) -> np.ndarray:
            logs[part] = log_softmax(logits, axis=1)
            self._probabilities[part] = np.exp(logs[part])
            return self._probabilities[part] - self._truth[part]

        self._point, gradient = point.copy(), self._there_and_back(point, errors)
        weights = point[: -self._truth.shape[1]]
        loss = self._penalty * (weights @ weights) / 2 - np.sum(self._shares * self._truth * logs)
        return loss, gradient

    def curvature(self, point: np.ndarray, direction: np.ndarray) -> np.ndarray:
        """The Hessian at `point`, times `direction`."""
        if not np.array_equal(point, self._point):
            self.with_gradient(point)

        def changes(part: slice, moves: np.ndarray) -> np.ndarray:
            probabilities = self._probabilities[part]
            return probabilities * (moves - (probabilities * moves).sum(axis=1, keepdims=True))

        return self._there_and_back(direction, changes)


def _path(problem: Problem, costs: Sequence[float]) -> Iterator[LinearClassifier]:
    blocks: Sequence[np.ndarray]
    blocks, center, scale = standardise(problem.features)
    axes, shape = None, problem.features.shape
    if shape[0] < shape[1]:
        # The solution lies in the span of the samples, and a rotation does not change the penalty.
        axes = Principal.of(blocks, shape).axes
        blocks = [np.concatenate([block @ axes for block in blocks])]
    point = np.zeros((blocks[0].shape[1] + 1, problem.n_classes))
    for cost in costs:
        loss = _Loss(blocks, problem, cost)
        settings = {"jac": True, "hessp": loss.curvature, "method": "trust-ncg", "tol": TOLERANCE}
        point = minimize(loss.with_gradient, point.ravel(), **settings).x.reshape(point.shape)
        weights = point[:-1] if axes is None else axes @ point[:-1]
        yield LinearClassifier(weights / scale[:, None], point[-1], center)


def _predict_grid(training: Problem, held: np.ndarray) -> np.ndarray:
    models = list(_path(training, COSTS))
    logits = projected(held, models[0].center, np.hstack([model.weights for model in models]))
    return np.argmax(logits.reshape(len(held), len(models), -1) + [model.bias for model in models], axis=2).T


def fit(problem: Problem, tune: bool) -> LinearClassifier:
    chosen = (best_candidate(problem, CANDIDATES, _predict_grid) if tune else None) or {"C": 1.0}
    (model,) = _path(problem, [chosen["C"]])
    return LinearClassifier(model.weights, model.bias, model.center, {"name": "logistic", **chosen})
