"""Estimating what a batch adds to each feature. Every estimate is shrunk as far as it could be noise."""

import numpy as np

_SIGNAL_TO_NOISE = np.array([0, 0.1, 0.3, 1, 3, 10, 30, 100, 1e3, 1e4])[:, None]
_PLACES, _PLACES_PER_LOG = 200, 20
_DRIFT_MEMORY = 0.5  # of a batch's length: how far apart two injections still share their drift


def _posterior(log_likelihoods: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """Empirical Bayes over (hypotheses, cases): all cases together, `counts` times each, give the prior."""
    likelihoods = np.exp(log_likelihoods - log_likelihoods.max(axis=0)) + 1e-30
    prior, stride = np.ones(len(likelihoods)), 1 + len(counts) // 1024
    some, shares = likelihoods[:, ::stride], counts[::stride] / counts[::stride].sum()
    for _ in range(12):
        prior = prior * (some @ (shares / (prior @ some))) + 1e-6
    return prior[:, None] * likelihoods / (prior @ likelihoods)


def shrunk(offset: np.ndarray, noise_variance: np.ndarray) -> np.ndarray:
    """The part of a measured (features,) offset that is likely to be real.

    That part depends only on the offset's size in standard errors, so it is worked out for a grid of sizes.
    """
    places = (np.log1p(offset**2 / noise_variance) * _PLACES_PER_LOG).clip(max=_PLACES - 1).astype(np.intp)
    squares, total = np.expm1((np.arange(_PLACES) + 0.5) / _PLACES_PER_LOG), 1 + _SIGNAL_TO_NOISE
    posterior = _posterior(-(squares / total + np.log(total)) / 2, np.bincount(places, minlength=_PLACES))
    return (
        offset.astype(np.float32) * ((_SIGNAL_TO_NOISE / total).T @ posterior)[0].astype(np.float32)[places]
    )


def drift_curves(order: np.ndarray, qcs: np.ndarray) -> np.ndarray:
    """Smooth (QCs, features) over their run order, about each feature's mean.

    It is a Gaussian process, whose ratio of drift to noise is estimated for each feature.
    """
    kernel = np.exp(-np.abs(order[:, None] - order) / (_DRIFT_MEMORY * np.ptp(order)))
    centring = np.eye(len(order)) - 1 / len(order)
    variances, modes = (part[..., 1:] for part in np.linalg.eigh(centring @ kernel @ centring))
    loads, total = modes.T @ qcs, 1 + _SIGNAL_TO_NOISE[:7] * variances
    misfit = len(variances) * np.log((1 / total) @ loads**2 + 1e-30) + np.log(total).sum(axis=1)[:, None]
    posterior = _posterior(-misfit / 2, np.ones(qcs.shape[1]))
    return (modes @ ((1 - 1 / total).T @ posterior * loads)).astype(np.float32)


def interpolated(order: np.ndarray, knots: np.ndarray, curves: np.ndarray) -> np.ndarray:
    """(samples, features): the curves between their rising knots, level beyond them, 0 for no order."""
    places = np.arange(len(knots))
    weights = np.fmax(0, 1 - np.abs(np.interp(order, knots, places)[:, None] - places))
    return weights.astype(np.float32) @ curves
