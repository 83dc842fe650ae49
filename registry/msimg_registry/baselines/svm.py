"""A support vector machine with an RBF kernel: with scikit-learn's defaults, or tuned as in Seddiki et al."""

import numpy as np
from sklearn.svm import SVC

from msimg_cli.plugins import Problem
from msimg_cli.system.algebra import squared_distances
from msimg_cli.system.errors import MsimgError
from msimg_cli.system.json_files import Json
from msimg_registry.baselines.chi_square import best_columns
from msimg_registry.baselines.kernel_machine import KernelMachine
from msimg_registry.baselines.search import best_candidate, grid

COSTS, GAMMAS = (0.01, 0.1, 1.0, 10.0), (1e-4, 1e-3, 1e-2)
CANDIDATES = grid(C=COSTS, gamma=GAMMAS)
MOST_SAMPLES = 20_000  # their kernel takes 3.2 GB


def _solve(kernel: np.ndarray, targets: np.ndarray, cost: float) -> SVC:
    """libsvm computes a kernel one pair at a time, so it is given one that BLAS has computed."""
    return SVC(C=cost, kernel="precomputed").fit(kernel, targets)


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
    return predicted.reshape(len(CANDIDATES), len(held))


def _machine(svc: SVC, rows: np.ndarray, columns: np.ndarray, width: int, settings: Json) -> KernelMachine:
    """Unpack libsvm's layout, in which a support vector has no coefficient against its own class."""
    n_classes = len(svc.classes_)
    sign = -1 if n_classes == 2 else 1  # scikit-learn negates the binary case
    owners = np.repeat(np.arange(n_classes), svc.n_support_)
    coefficients = np.zeros((len(owners), n_classes), np.float32)
    coefficients[owners[:, None] != np.arange(n_classes)] = np.abs(svc.dual_coef_.T).ravel()
    intercepts = np.zeros((n_classes, n_classes), np.float32)
    intercepts[np.triu_indices(n_classes, 1)] = sign * svc.intercept_
    ends = np.cumsum(svc.n_support_, dtype=np.int64)
    vectors, gamma = rows[svc.support_], np.array([settings["gamma"]], np.float32)
    return KernelMachine(
        width, columns, vectors, ends, coefficients, intercepts - intercepts.T, gamma, settings
    )


def fit(problem: Problem, tune: bool) -> KernelMachine:
    n_samples, width = problem.features.shape
    if n_samples > MOST_SAMPLES:
        raise MsimgError(
            f"an SVM compares every pair of samples, and {n_samples:,} are more than its limit of "
            f"{MOST_SAMPLES:,}; use --model logistic, plsda or rf"
        )
    chosen = best_candidate(problem, CANDIDATES, _predict_grid) if tune else None
    columns = best_columns(problem) if chosen else np.arange(width)
    rows = problem.features[:, columns] if chosen else problem.features
    chosen = chosen or {"C": 1.0, "gamma": 1 / (width * float(rows.var(dtype=np.float64)) or 1)}
    kernel = squared_distances(rows, rows)
    kernel *= -chosen["gamma"]
    svc = _solve(np.exp(kernel, out=kernel), problem.targets, chosen["C"])
    return _machine(svc, rows, columns, width, {"name": "svm", "holds_samples": True, **chosen})
