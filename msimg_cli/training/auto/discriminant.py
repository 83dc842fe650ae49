"""Linear discriminant analysis with weighted features, equal priors and a shrunken covariance."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from msimg_cli.system.algebra import discriminants
from msimg_cli.training.auto.statistics import Statistics

_LUCK = 0.9  # so much of the last marker's relevance is put down to chance, and taken from every marker's


@dataclass(frozen=True)
class Design:
    """Which features count, and how much."""

    weighting: Literal["relevance", "equal", "kernel"] = "relevance"
    markers: int | None = None  # only so many of the most relevant features count
    factors: int = 0  # relevance is judged without so many of the main sources of variation within classes

    def gains(self, statistics: Statistics) -> tuple[np.ndarray | slice, np.ndarray]:
        """The features that count, and what each is multiplied by."""
        if self.weighting == "kernel":
            return slice(None), np.ones_like(statistics.rest)
        relevance = statistics.relevance(self.factors)
        if self.weighting == "equal":
            return slice(None), 1 / relevance.spread
        if not self.markers or self.markers >= len(relevance.ratio):
            return slice(None), relevance.ratio / relevance.spread
        kept = relevance.best(self.markers)
        ratio = relevance.ratio[kept]
        return kept, (ratio - _LUCK * ratio.min()) / relevance.spread[kept]


@dataclass(frozen=True)
class Discriminant:
    """One model for each of several penalties, on `embedded[:, kept] * gains`.

    Scores are scaled so that, on average, a class's mean scores 1 more for it than for the mean class.
    A factor that calibrates them then carries over from a fit on fewer samples.
    """

    kept: np.ndarray | slice
    gains: np.ndarray
    means: np.ndarray  # (classes, features)
    variance: float  # the total within classes
    weights: np.ndarray  # (penalties, features, classes)
    biases: np.ndarray  # (penalties, 1, classes)

    @classmethod
    def fit(cls, statistics: Statistics, design: Design, penalties: Sequence[float]) -> "Discriminant":
        """A penalty times the total variance within classes is added to the diagonal of their scatter."""
        kept, gains = design.gains(statistics)
        means, residuals = statistics.means[:, kept] * gains, statistics.residuals[:, kept] * gains
        center, n_samples = means.mean(axis=0), float(statistics.counts.sum())
        offsets, scatter = (means - center).T, float(statistics.squares[kept] @ gains**2)
        # The last term is for classes without any variance, as when each has a single sample.
        ridges = np.multiply(penalties, scatter / n_samples + 1e-6 * float(np.sum(offsets**2)) or 1)
        if (rest := statistics.rest[kept] * gains**2).any():
            scales = [1 / np.sqrt(rest + float(ridge))[:, None] for ridge in ridges]
            weights = np.array([s * discriminants(residuals * s.T, offsets * s, [1])[0] for s in scales])
        else:
            weights = np.array(discriminants(residuals, offsets, ridges.tolist()))
        leads = np.einsum("jk,pjk->pk", offsets, weights)[:, None]
        margins = np.where(leads.any(axis=2), leads.mean(axis=2), 1)[:, None]
        weights /= margins
        # Distances much below the length of a mean would be lost to rounding.
        variance = max(scatter / max(1, n_samples - len(means)), (means**2).sum(axis=1).max() / 100) or 1
        biases = -leads / margins / 2 - (center @ weights)[:, None]
        return cls(kept, gains, means, float(variance), weights, biases)

    def scores(self, weighted: np.ndarray) -> np.ndarray:
        """(penalties, samples, classes)"""
        return weighted @ self.weights + self.biases

    def remoteness(self, weighted: np.ndarray) -> np.ndarray:
        """(samples, 1): (1 + d) / 2, for a squared distance d to the nearest class that is 1 on average.

        Logits are divided by it, as Student's distribution would have it. Otherwise a few failed spectra,
        wrong by a wide margin, would make calibration doubt the good ones.
        """
        nearest = ((self.means**2).sum(axis=1) - 2 * (weighted @ self.means.T)).min(axis=1)
        return (0.5 + (nearest + np.vecdot(weighted, weighted)) / (2 * self.variance))[:, None]


def noise_of_means(targets: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """For each class, the variance of its mean over that of one group's: 1 / n for n equal groups."""
    n_classes = targets.max() + 1
    pairs, sizes = np.unique(groups * n_classes + targets, return_counts=True)
    return np.bincount(pairs % n_classes, sizes**2) / np.bincount(targets).clip(1) ** 2


def small_class_bonus(noise: np.ndarray, lost: float | np.ndarray, usual_noise: float) -> np.ndarray:
    """What to add to each class's score, along the last axis of `noise`: half its mean's squared error.

    With many features, the noisy mean of a small class lies far from every new sample, its own included,
    so the class would seldom be predicted. `lost` is the part of the lead of 1 that held-out samples lost,
    when `noise_of_means` was `usual_noise` on average.
    """
    n_classes = noise.shape[-1]
    distance = (1 - lost) * usual_noise + lost * noise.mean(axis=-1, keepdims=True)
    return lost * noise / distance * n_classes / (n_classes - 1) / 2
