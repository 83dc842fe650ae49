"""Telling a batch's mix of classes from its offset, without its labels.

Plain centring would move a plate of only positives to the middle, and call half of it negative.
"""

from dataclasses import dataclass

import numpy as np

from msimg_cli.system.algebra import class_means, eigenpairs, softmax

_USUAL_MIX = 0.5  # the prior probability that a batch is mixed like the training samples
_PURITIES = np.array([0.5, 0.99, 0.99])  # the other mixes: so much of one class, the rest as in training
_SPREADS = np.array([0.7, 1, 1.4, 2])  # of a new batch's scores, over those of held-out training samples
_MOST_EVIDENCE = 40  # samples. Scores are not exactly normal, so more would prove too much.
_MOST_SAMPLES, _ROUNDS = 200, 6


@dataclass(frozen=True)
class ClassMix:
    """A linear classifier, `tanh(deviation / width) @ weights`, and how it scores held-out samples.

    A deviation is a sample less the training mean. Within a class the scores have a variance of 1.
    """

    width: np.ndarray  # (features,)
    weights: np.ndarray  # (features, scores)
    class_scores: np.ndarray  # (classes, scores)
    class_deviations: np.ndarray  # (classes, features), shrunk to what held-out samples show of them
    shares: np.ndarray  # (classes,): the training mix

    @classmethod
    def fit(
        cls,
        width: np.ndarray,
        weights: np.ndarray,
        training: tuple[np.ndarray, np.ndarray],
        held_out: tuple[np.ndarray, np.ndarray],
    ) -> "ClassMix":
        """`training` is deviations with their classes, and `held_out` is scores with theirs."""
        (deviations, classes), (scores, held_classes) = training, held_out
        members = np.eye(classes.max() + 1)
        shares = members[classes].mean(axis=0)
        means = class_means(members[held_classes], scores - scores.mean(axis=0))
        residuals = scores - scores.mean(axis=0) - means[held_classes]
        means -= shares @ means
        seen = class_means(members[classes], np.tanh(deviations / width) @ weights)
        seen -= shares @ seen
        real = np.clip(np.sum(means * seen) / (np.sum(seen**2) or 1), 0, 1)
        variances, axes = eigenpairs(residuals.T @ residuals / max(1, len(scores) - len(shares)), 1e-6)
        whitening = axes / np.sqrt(variances + 0.1 * variances.sum() / max(1, len(variances)))
        arrays = weights @ whitening, means @ whitening, real * class_means(members[classes], deviations)
        return cls(width, *(array.astype(np.float32) for array in (*arrays, shares)))

    def _offset_variance(self, shift: np.ndarray, variance: np.ndarray) -> float:
        """How far a batch's offset may have moved its scores, from the shift that no mix could explain."""
        directions = (self.class_deviations / np.sqrt(variance)).T
        shift = shift / np.sqrt(variance)
        shift = shift - directions @ np.linalg.lstsq(directions, shift, rcond=1e-4)[0]
        sensitivity = np.sum((self.weights / self.width[:, None]) ** 2 * variance[:, None], axis=0).mean()
        return float(np.mean(np.minimum(shift**2, 100)) * max(1, sensitivity)) + 1e-3

    def deviation(self, deviations: np.ndarray, variance: np.ndarray, n_groups: int) -> np.ndarray:
        """The mean deviation that these samples of one batch would have had with no batch effect.

        Their scores are a mixture of the classes' scores, plus an offset. Each likely mix is weighed by how
        well it fits the shape of the scores, and by how small an offset it needs.
        """
        if not self.weights.size:
            return np.zeros_like(variance)
        shift, some = deviations.mean(axis=0), deviations[:: -(-len(deviations) // _MOST_SAMPLES)]
        location = np.tanh(deviations / self.width).mean(axis=0) @ self.weights
        scores = np.tanh((some - shift) / self.width) @ self.weights
        scores += location - scores.mean(axis=0)
        pure = np.eye(len(self.shares))
        mixes = np.vstack([self.shares, *(part * pure + (1 - part) * self.shares for part in _PURITIES)])
        prior = np.r_[_USUAL_MIX, np.full(len(mixes) - 1, (1 - _USUAL_MIX) / (len(mixes) - 1))]
        n_evidence, allowed = min(n_groups, _MOST_EVIDENCE), self._offset_variance(shift, variance)
        fits = [self._fit(scores, mixes, spread**2, allowed, n_evidence) for spread in _SPREADS]
        evidence = np.array([fit[0] for fit in fits]) + np.log(prior)
        return softmax(evidence.ravel()) @ np.vstack([fit[1] for fit in fits]) @ self.class_deviations

    def _fit(
        self, scores: np.ndarray, mixes: np.ndarray, variance: float, allowed: float, n_evidence: int
    ) -> tuple[np.ndarray, np.ndarray]:
        """By expectation-maximisation, for each mix: its log-likelihood, and the shares that it finds."""
        found, mean = mixes, scores.mean(axis=0)
        for _ in range(_ROUNDS):
            offsets = (mean - found @ self.class_scores) * allowed / (allowed + variance / n_evidence)
            centres = self.class_scores + offsets[:, None]  # (mixes, classes, scores)
            nearness = scores @ centres.mT - (centres**2).sum(axis=2)[:, None] / 2
            logits = nearness / variance + np.log(mixes)[:, None]
            found = softmax(logits).mean(axis=1)
        constant = (scores**2).sum(axis=1) / variance + scores.shape[1] * np.log(variance)
        fit = (np.logaddexp.reduce(logits, axis=2) - constant / 2).mean(axis=1)
        return n_evidence * fit - (offsets**2).sum(axis=1) / (2 * allowed), found
