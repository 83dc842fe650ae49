"""A fair chance for small classes.

With many features, the noisy mean of a small class lies far from every new sample, its own included.
The class is then seldom predicted, unless its score is lifted in proportion to that noise.
"""

from dataclasses import dataclass

import numpy as np

from msimg_cli.training.losses import balanced_weights


def noise_of_means(targets: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """For each class, the variance of its mean over that of one group's: 1 / n for n equal groups."""
    (classes, _), sizes = np.unique(np.stack([targets, groups]), axis=1, return_counts=True)
    return np.bincount(classes, sizes**2) / np.bincount(targets) ** 2


@dataclass(frozen=True)
class Lift:
    lost: float = 0.0  # the part of the squared distance between class means that was noise
    noise: float = 1.0  # the average `noise_of_means` at which that was seen

    @classmethod
    def fit(cls, scores: np.ndarray, truth: np.ndarray, noise: np.ndarray) -> "Lift":
        """The true class leads by 1 in training. What held-out samples lose of that lead was noise."""
        leads = scores[np.arange(len(truth)), truth] - scores.mean(axis=1)
        return cls(float(np.clip(1 - np.average(leads, weights=balanced_weights(truth)), 0, 1)), noise.mean())

    def at(self, noise: np.ndarray) -> np.ndarray:
        """What to add to the score of each class, along the last axis: half its mean's squared error."""
        n_classes = noise.shape[-1]
        distance = (1 - self.lost) * self.noise + self.lost * noise.mean(axis=-1, keepdims=True)
        return self.lost * noise / distance * n_classes / (n_classes - 1) / 2
