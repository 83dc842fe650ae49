"""A support vector machine with an RBF kernel: with scikit-learn's defaults, or tuned as in Seddiki et al."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np
from onnx import TensorProto
from sklearn.svm import SVC

from msimg_cli.plugins import Problem, State
from msimg_cli.system.algebra import softmax, squared_distances
from msimg_cli.system.errors import MsimgError
from msimg_cli.system.json_files import Json
from msimg_cli.training.graphs import INPUT, GraphBuilder
from msimg_cli.training.matrices import as_matrix
from msimg_registry.baselines.search import best_candidate, best_columns, grid

COSTS, GAMMAS = (0.01, 0.1, 1.0, 10.0), (1e-4, 1e-3, 1e-2)
MOST_SAMPLES = 20_000  # their kernel takes 3.2 GB
_LEAD = 1e-3  # the least by which the winner's logit is ahead
_NO_DUEL = 1e30  # a class's margin against itself


@dataclass(frozen=True)
class Machine:
    """A class's logit is its margin in its hardest duel, and the class with the most votes is put first.

    Unlike Platt's pairwise probabilities, these never contradict the SVM's decision and need no inner split.
    """

    model: SVC
    rows: np.ndarray  # float32 (training samples, columns)
    columns: np.ndarray  # those of the input that are used
    width: int  # of the input
    settings: Json

    @property
    def _sign(self) -> int:
        return -1 if len(self.model.classes_) == 2 else 1  # scikit-learn negates the binary case

    def _duels(self, pairs: np.ndarray) -> np.ndarray:
        """(samples, classes, classes) from a margin for each pair of classes."""
        n_classes = len(self.model.classes_)
        margins = np.zeros((len(pairs), n_classes, n_classes))
        margins[:, *np.triu_indices(n_classes, 1)] = pairs.reshape(len(pairs), -1)
        return margins - margins.transpose(0, 2, 1) + _NO_DUEL * np.eye(n_classes)

    def probabilities(self, features: Sequence[Any]) -> np.ndarray:
        kernel = _kernel(as_matrix(features)[:, self.columns], self.rows, self.settings["gamma"])
        margins = self._duels(self._sign * self.model.decision_function(kernel))
        logits, winners = margins.min(axis=2), np.argmax((margins > 0).sum(axis=2), axis=1)
        logits[np.arange(len(logits)), winners] = logits.max(axis=1) + _LEAD
        return softmax(logits)

    def to_onnx(self) -> bytes:
        """In float64: distances are small differences of large sums, and a vote turns on a sign."""
        node, n_classes = GraphBuilder((self.width,)), len(self.model.classes_)
        # In libsvm's layout a support vector has a coefficient against every class but its own.
        owners = np.repeat(np.arange(n_classes), self.model.n_support_)
        coefficients = np.zeros((len(owners), n_classes))
        coefficients[owners[:, None] != np.arange(n_classes)] = np.abs(self.model.dual_coef_.T).ravel()
        one, two = np.array([1]), np.array([2])

        def wide(values: str | np.ndarray) -> str:
            return node("Cast", values, to=TensorProto.DOUBLE)

        rows, vectors = (
            wide(node("Gather", INPUT, self.columns, axis=1)),
            wide(self.rows[self.model.support_].T),
        )
        products = node("MatMul", rows, vectors)
        squares = node("Add", node("ReduceSumSquare", rows, one), node("ReduceSumSquare", vectors, 0 * one))
        distances = node("Sub", squares, node("Add", products, products))
        kernel = node(
            "Unsqueeze", node("Exp", node("Mul", distances, wide(np.array([-self.settings["gamma"]])))), one
        )
        of_class = [
            node("MatMul", node("Slice", kernel, a * one, b * one, two), wide(coefficients[a:b]))
            for a, b in pairwise(np.append(0, np.cumsum(self.model.n_support_)))
        ]
        pulls = node("Concat", *of_class, axis=1)
        margins = node("Sub", pulls, node("Transpose", pulls, perm=[0, 2, 1]))
        margins = node("Add", margins, wide(self._duels(self._sign * self.model.intercept_[None])[0]))
        hardest = node("Cast", node("ReduceMin", margins, two, keepdims=0), to=TensorProto.FLOAT)
        wins = node("Cast", node("Greater", margins, wide(np.zeros(1))), to=TensorProto.FLOAT)
        winner = node("ArgMax", node("ReduceSum", wins, two, keepdims=0), axis=1)
        first = node("Add", node("ReduceMax", hardest, one), np.array(_LEAD))
        logits = node("Where", node("Equal", winner, np.arange(n_classes)), first, hardest)
        return node.finish(node("Softmax", logits), n_classes)

    def state(self) -> State:
        return State(self.settings)


def _kernel(rows: np.ndarray, others: np.ndarray, gamma: float) -> np.ndarray:
    kernel = squared_distances(rows, others)
    kernel *= -gamma
    return np.exp(kernel, out=kernel)


def _solve(kernel: np.ndarray, targets: np.ndarray, cost: float) -> SVC:
    """libsvm computes a kernel one pair at a time, so it is given one that BLAS has computed."""
    return SVC(C=cost, kernel="precomputed", decision_function_shape="ovo").fit(kernel, targets)


def _predict_grid(training: Problem, held: np.ndarray) -> np.ndarray:
    """One ranking and one matrix of distances serve the whole grid, and one kernel every cost."""
    columns = best_columns(training)
    rows, n = training.features[:, columns], len(training.targets)
    distances = squared_distances(np.vstack([rows, held[:, columns]]), rows)
    predicted = np.empty((len(COSTS), len(GAMMAS), len(held)), np.int64)
    for column, gamma in enumerate(GAMMAS):
        kernel = np.exp(-gamma * distances)
        for row, cost in enumerate(COSTS):
            predicted[row, column] = _solve(kernel[:n], training.targets, cost).predict(kernel[n:])
    return predicted.reshape(-1, len(held))


def fit(problem: Problem, tune: bool) -> Machine:
    n_samples, width = problem.features.shape
    if n_samples > MOST_SAMPLES:
        raise MsimgError(
            f"an SVM compares every pair of samples, and {n_samples:,} are more than its limit of "
            f"{MOST_SAMPLES:,}; use --model logistic, plsda or rf"
        )
    chosen = best_candidate(problem, grid(C=COSTS, gamma=GAMMAS), _predict_grid) if tune else None
    columns = best_columns(problem) if chosen else np.arange(width)
    rows = problem.features[:, columns] if chosen else problem.features
    chosen = chosen or {"C": 1.0, "gamma": 1 / (width * float(rows.var(dtype=np.float64)) or 1)}
    model = _solve(_kernel(rows, rows, chosen["gamma"]), problem.targets, chosen["C"])
    return Machine(model, rows, columns, width, {"name": "svm", "holds_samples": True, **chosen})
