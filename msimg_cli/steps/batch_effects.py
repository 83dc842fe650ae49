"""Estimating what a batch adds to each feature. Every estimate is shrunk as far as it could be noise."""

import numpy as np

_SIGNAL_TO_NOISE = np.array([0, 0.1, 0.3, 1, 3, 10, 30, 100, 1e3, 1e4])[:, None]
_DRIFT_MEMORY = 0.5  # of a batch's length: how far apart two injections still share their drift


def _posterior(log_likelihoods: np.ndarray) -> np.ndarray:
    """Empirical Bayes over (hypotheses, features): all features together give the prior for each."""
    likelihoods = np.exp(log_likelihoods - log_likelihoods.max(axis=0)).astype(np.float32) + 1e-30
    prior = np.ones(len(likelihoods), np.float32)
    some = likelihoods[:, :: 1 + likelihoods.shape[1] // 2048]
    for _ in range(20):
        prior = prior * (some @ (1 / (prior @ some))) / some.shape[1] + 1e-6
    return prior[:, None] * likelihoods / (prior @ likelihoods)


def shrunk(offset: np.ndarray, noise_variance: np.ndarray) -> np.ndarray:
    """The part of a measured (features,) offset that is likely to be real."""
    total = 1 + _SIGNAL_TO_NOISE
    posterior = _posterior(-(offset**2 / noise_variance / total + np.log(total)) / 2)
    return (offset * ((_SIGNAL_TO_NOISE / total).T @ posterior)[0]).astype(np.float32)


def drift_curves(order: np.ndarray, qcs: np.ndarray) -> np.ndarray:
    """Smooth (QCs, features) over their run order, about each feature's mean.

    It is a Gaussian process, whose ratio of drift to noise is estimated for each feature.
    """
    kernel = np.exp(-np.abs(order[:, None] - order) / (_DRIFT_MEMORY * np.ptp(order)))
    centring = np.eye(len(order)) - 1 / len(order)
    variances, modes = (part[..., 1:] for part in np.linalg.eigh(centring @ kernel @ centring))
    loads, total = modes.T @ qcs, 1 + _SIGNAL_TO_NOISE[:7] * variances
    misfit = len(variances) * np.log((1 / total) @ loads**2 + 1e-30) + np.log(total).sum(axis=1)[:, None]
    return (modes @ ((1 - 1 / total).T @ _posterior(-misfit / 2) * loads)).astype(np.float32)


def interpolated(order: np.ndarray, knots: np.ndarray, curves: np.ndarray) -> np.ndarray:
    """(samples, features): the curves between their rising knots, level beyond them, 0 for no order."""
    weights = np.stack([np.interp(order, knots, unit) for unit in np.eye(len(knots))], axis=1)
    return np.nan_to_num(weights).astype(np.float32) @ curves
