"""Class-balanced ridge regression onto the classes, validated group by group in closed form."""

from dataclasses import dataclass

import numpy as np

from msimg_cli.plugins import Problem
from msimg_cli.system.algebra import eigenpairs
from msimg_cli.training.linear import LinearClassifier
from msimg_cli.training.losses import balanced_weights, best_scale

PENALTIES = np.geomspace(1e-3, 1e2, 11)  # as multiples of the mean eigenvalue


@dataclass(frozen=True)
class Ridge:
    classifier: LinearClassifier
    held_out: np.ndarray  # (samples, classes): each sample's logits from the fit without its group


def _components(rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The left singular vectors and squared singular values, from the smaller of the two products."""
    dual = rows.shape[0] <= rows.shape[1]
    values, vectors = eigenpairs(rows @ rows.T if dual else rows.T @ rows, 1e-10)
    return (vectors if dual else rows @ (vectors / np.sqrt(values))), values


def _without_own_group(root: np.ndarray, wanted: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """Leave-group-out predictions of the smoother `root @ root.T`."""
    residuals = wanted - root @ (root.T @ wanted)
    order = np.argsort(groups, kind="stable")
    _, starts, sizes = np.unique(groups[order], return_index=True, return_counts=True)
    for size in np.unique(sizes):
        members = order[starts[sizes == size, None] + np.arange(size)]
        own, own_t = root[members], root[members].transpose(0, 2, 1)
        if size <= root.shape[1]:
            residuals[members] = np.linalg.solve(np.eye(size) - own @ own_t, residuals[members])
        else:  # Woodbury's identity, for a group with more samples than there are features
            small = np.eye(root.shape[1]) - own_t @ own
            residuals[members] += own @ np.linalg.solve(small, own_t @ residuals[members])
    return wanted - residuals


def fit_ridge(problem: Problem) -> Ridge:
    """Choose the penalty, and the scale that turns scores into logits, by leave-group-out log loss."""
    targets, n_groups = problem.targets, len(np.unique(problem.groups))
    groups = problem.groups if n_groups > 1 else np.arange(len(targets))
    weights = balanced_weights(targets)
    roots = np.sqrt(weights)[:, None]
    center = weights @ problem.features / len(targets)
    rows = (problem.features - center) * roots
    wanted = (np.eye(problem.n_classes)[targets] - 1 / problem.n_classes) * roots
    vectors, values = _components(rows)
    intercept = roots / np.sqrt(len(targets))
    # Leaving a group out tilts the mean of the targets against that group's class; the tilt is taken away.
    tilt = _without_own_group(intercept, wanted, groups)
    trials = []
    for penalty in PENALTIES * (values.mean() if len(values) else 1):
        root = np.hstack([intercept, vectors * np.sqrt(values / (values + penalty))])
        scores = (_without_own_group(root, wanted, groups) - tilt) / roots
        trials.append((*best_scale(scores, targets, n_groups), penalty, scores))
    _, scale, penalty, scores = min(trials, key=lambda trial: trial[0])
    coefficients = rows.T @ (vectors @ (vectors.T @ wanted / (values + penalty)[:, None]))
    settings = {"name": "ridge", "penalty": float(penalty)}
    classifier = LinearClassifier(scale * coefficients, np.zeros(problem.n_classes), center, settings)
    return Ridge(classifier, scale * scores)
