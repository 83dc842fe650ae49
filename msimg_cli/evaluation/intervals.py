"""95 % intervals in which a group counts once. benchmarks/intervals.py measures how often they hold."""

from dataclasses import dataclass

import numpy as np
from scipy.special import betaincinv, stdtrit

from msimg_cli.evaluation.result import Scored

# Folds train on each other's samples, so their errors are correlated (Bates, Hastie and Tibshirani, 2024).
_CROSS_VALIDATION_VARIANCE = 1.6


@dataclass(frozen=True)
class Estimate:
    """A score from 0 to 1, or NaN, with the part that each scored row has in it."""

    value: float
    deviations: np.ndarray  # how far each row moves the score; their squares add up to its variance
    weights: np.ndarray  # how far each row could move it at most
    parts: tuple["Estimate", ...] = ()  # the classes' scores, if it is their mean

    @classmethod
    def share(cls, hits: np.ndarray, among: np.ndarray) -> "Estimate":
        """The mean of `hits` over the rows that `among` marks."""
        weights = among / max(1, among.sum())
        value = hits[among].mean() if among.any() else np.nan
        return cls(float(value), weights * (hits - value), weights)

    @classmethod
    def mean(cls, parts: list["Estimate"]) -> "Estimate":
        """Of those that are defined."""
        parts = [part for part in parts if np.isfinite(part.value)] or parts
        value = float(np.mean([part.value for part in parts]))
        deviations, weights = np.zeros((2, len(parts[0].weights)))
        for part in parts:
            # A class of few samples shows little spread of its own, so it borrows that between the classes.
            few = min(1.0, 2 * part.weights.max())
            deviations += part.deviations + few * (part.value - value) * part.weights
            weights += part.weights
        return cls(value, deviations / len(parts), weights / len(parts), tuple(parts))


class Intervals:
    """The intervals of scores that were worked out from one set of predictions."""

    def __init__(self, scored: Scored) -> None:
        self._groups = np.unique(scored.groups, return_inverse=True)[1]
        batches = [entry.sample.batch for entry in scored.entries] if scored.new_batches else [""]
        self._batches = np.unique(batches, return_inverse=True)[1]
        self._factor = _CROSS_VALIDATION_VARIANCE if np.ptp(scored.folds) else 1.0

    def _variance(self, deviations: np.ndarray) -> float:
        """Over groups or, where batches were left out and differ more than groups explain, over batches."""
        variance = self._factor * np.square(np.bincount(self._groups, deviations)).sum()
        if self._batches.any():
            variance = max(variance, np.square(np.bincount(self._batches, deviations)).sum())
        return float(variance)

    def of_score(self, estimate: Estimate) -> list[float] | None:
        """For independent answers, right or wrong, this is Clopper and Pearson's exact interval.

        Each end supposes one more group, as heavy as the heaviest, that is all wrong or all right, and is a
        quantile of the beta distribution with the mean and variance that the score would then have.
        """
        if not np.isfinite(estimate.value):
            return None
        variance = self._variance(estimate.deviations)
        extra = min(1.0, np.bincount(self._groups, estimate.weights).max())

        def lower(value: float) -> float:
            mean = value / (1 + extra)
            if mean < 1e-12:
                return 0.0
            spread = (variance / (1 + extra) + (extra * mean) ** 2) / (1 + 2 * extra)
            size = max(mean * (1 - mean) / spread - 1, 1e-3)
            return min(value, float(betaincinv(mean * size, (1 - mean) * size, 0.025)))

        ends = [lower(estimate.value), 1 - lower(1 - estimate.value)]
        # A mean over classes is at least as uncertain as any one class makes it.
        for part in estimate.parts:
            ends += [
                estimate.value + (end - part.value) / len(estimate.parts) for end in self.of_score(part) or ()
            ]
        return [max(0.0, min(ends)), min(1.0, max(ends))]

    def of_loss(self, losses: np.ndarray, baseline: np.ndarray | None = None) -> list[float] | None:
        """Of the mean of `losses`, or of its ratio to that of `baseline`: Student's, on a log scale."""
        n_groups = int(self._groups.max()) + 1
        baseline = np.ones(len(losses)) if baseline is None else baseline
        if n_groups < 3 or not losses.any() or not baseline.any():
            return None
        variance = self._variance(losses / losses.sum() - baseline / baseline.sum())
        # Losses are skewed, so their variance is known less well than that of normal values.
        half = stdtrit(n_groups / 4, 0.975) * np.sqrt(variance * n_groups / (n_groups - 1))
        return (losses.sum() / baseline.sum() * np.exp([-half, half])).tolist()
