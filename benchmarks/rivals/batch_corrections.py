"""The field's usual batch corrections, on logarithms (samples, features). Neither is given a label."""

import numpy as np

_SPAN, _FEWEST_FOR_A_CURVE = 0.75, 5


def combat(logs: np.ndarray, batches: np.ndarray) -> np.ndarray:
    """Parametric empirical Bayes for each batch's mean and variance (Johnson, Li and Rabinovic 2007)."""
    members = [batches == name for name in np.unique(batches)]
    variance = sum(own.sum() * logs[own].var(axis=0) for own in members) / len(logs)
    varies, corrected = variance > 1e-12, logs.copy()
    mean, spread = logs[:, varies].mean(axis=0), np.sqrt(variance[varies])
    for own in (own for own in members if own.sum() > 1):
        scores, n = (logs[np.ix_(own, varies)] - mean) / spread, own.sum()
        means, variances = scores.mean(axis=0), scores.var(axis=0, ddof=1)
        shape = 2 + variances.mean() ** 2 / variances.var()
        rate, prior = variances.mean() * (shape - 1), n * means.var()
        for _ in range(30):
            shift = (prior * means + variances * means.mean()) / (prior + variances)
            variances = (rate + ((scores - shift) ** 2).sum(axis=0) / 2) / (n / 2 + shape - 1)
        corrected[np.ix_(own, varies)] = (scores - shift) / np.sqrt(variances) * spread + mean
    return corrected


def _loess(places: np.ndarray, values: np.ndarray, at: float) -> np.ndarray:
    gaps = places - np.clip(at, places.min(), places.max())
    reach = np.quantile(np.abs(gaps), _SPAN) * 1.001
    return np.polyfit(gaps, values, 1, w=np.sqrt((1 - np.abs(gaps / reach) ** 3).clip(0) ** 3))[1]


def qc_drift(logs: np.ndarray, batches: np.ndarray, order: np.ndarray, is_qc: np.ndarray) -> np.ndarray:
    """Less a LOESS curve through each batch's QCs (Dunn et al. 2011), or less the median of a few."""
    corrected, level = logs.copy(), np.median(logs[is_qc], axis=0)
    for name in np.unique(batches[is_qc]):
        own = batches == name
        places, qcs = order[own & is_qc], logs[own & is_qc]
        if len(qcs) >= _FEWEST_FOR_A_CURVE and np.isfinite(order[own]).all():
            corrected[own] -= np.array([_loess(places, qcs, at) for at in order[own]]) - level
        else:
            corrected[own] -= np.median(qcs, axis=0) - level
    return corrected
