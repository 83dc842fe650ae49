"""Telling a batch's mix of classes from its offset, without its labels.

Plain centring would move a plate of only positives to the middle, and call half of it negative.
"""

from dataclasses import dataclass

import numpy as np

from msimg_cli.steps.batch_effects import shrunk
from msimg_cli.system.algebra import class_means, eigenpairs, softmax

_USUAL_MIX = 0.3  # the prior probability that a batch is mixed like the training samples
_PURITIES = (0.5, 0.99, 0.99)  # the other mixes: so much of one class, and the rest as in training
_SPREADS = (0.8, 1, 1.3)  # of a new batch's scores, over those of held-out training samples
# The offset of a batch's scores over that of its features, both in standard deviations, with its prior.
_OFFSET_RATIOS, _OFFSET_PRIOR = np.array([0.3, 1.2]), np.array([0.8, 0.2])
_SCORE_ERROR = 0.3  # of the classes' scores, relative
_MOST_EVIDENCE = 40  # samples. Scores are not exactly normal, so more would prove too much.
_MOST_SAMPLES, _ROUNDS = 200, 4


def mean_square(shift: np.ndarray, variance: np.ndarray) -> float:
    """How far a batch has moved, in variances. No one feature counts for more than 100."""
    return float(np.minimum(shift**2 / variance, 100).mean())


@dataclass(frozen=True)
class ClassMix:
    """A linear classifier, `tanh(deviation / width) @ weights`, and how it scores held-out samples.

    A deviation is a sample less the training mean. Within a class the scores have a variance of 1.
    """

    width: np.ndarray  # (features,)
    weights: np.ndarray  # (features, scores)
    directions: np.ndarray  # (scores, features): the difference between classes that raises a score by 1
    class_scores: np.ndarray  # (classes, scores)
    shares: np.ndarray  # (classes,): the training mix
    tolerance: np.ndarray  # (1,): a batch whose `mean_square` shift is below it keeps its mean score

    @classmethod
    def fit(
        cls,
        width: np.ndarray,
        weights: np.ndarray,
        training: tuple[np.ndarray, np.ndarray],
        held_out: tuple[np.ndarray, np.ndarray],
        tolerance: float,
    ) -> "ClassMix":
        """`training` is deviations with their classes, and `held_out` is scores with theirs."""
        (deviations, classes), (scores, held_classes) = training, held_out
        members, scores = np.eye(classes.max() + 1), scores - scores.mean(axis=0)
        shares, means = members[classes].mean(axis=0), class_means(members[held_classes], scores)
        residuals = scores - means[held_classes]
        variances, axes = eigenpairs(residuals.T @ residuals / max(1, len(scores) - len(shares)), 1e-6)
        whitening = axes / np.sqrt(variances + 0.1 * variances.sum() / max(1, len(variances)))
        weights, typical = weights @ whitening, class_means(members[classes], deviations)
        directions = np.linalg.pinv(np.tanh(typical / width) @ weights, 1e-3) @ typical
        arrays = weights, directions, (means - shares @ means) @ whitening, shares, np.array([tolerance])
        return cls(width, *(array.astype(np.float32) for array in arrays))

    def offset(self, deviations: np.ndarray, variance: np.ndarray, n_groups: int) -> np.ndarray:
        """The batch effect in these (samples, features) of one batch: their mean, less that of their mix."""
        location = (
            self._true_location(deviations, variance, n_groups) if self.weights.size else self.weights[0]
        )
        offset = shrunk(deviations.mean(axis=0) - location @ self.directions, variance / n_groups)
        for _ in range(3):  # the tanh and the shrinking have each moved the scores a little
            offset += (self._scores(deviations - offset).mean(axis=0) - location) @ self.directions
        return offset

    def _scores(self, deviations: np.ndarray) -> np.ndarray:
        return np.tanh(deviations / self.width) @ self.weights

    def _true_location(self, deviations: np.ndarray, variance: np.ndarray, n_groups: int) -> np.ndarray:
        """The mean score that the samples would have had with no batch effect.

        Their scores are a mixture of the classes' scores, plus an offset. Each likely mix is weighed by how
        well it fits the shape of the scores, and by whether the offset that it needs is in line with how
        far the batch has moved in all other directions.
        """
        shift, some = deviations.mean(axis=0), deviations[:: -(-len(deviations) // _MOST_SAMPLES)]
        offset_variance = _OFFSET_RATIOS[:, None, None] ** 2 * self._other_shift(shift, variance)
        if offset_variance.min() > 1 + self.class_scores.var(axis=0).max():
            return np.zeros_like(self.class_scores[0])  # so far off that its scores point to no class
        location, scores = self._scores(deviations).mean(axis=0), self._scores(some - shift)
        pure = np.eye(len(self.shares))
        mixes = np.vstack([self.shares, *(part * pure + (1 - part) * self.shares for part in _PURITIES)])
        prior = np.r_[_USUAL_MIX, np.full(len(mixes) - 1, (1 - _USUAL_MIX) / (len(mixes) - 1))]
        fits = [self._fit(scores - scores.mean(axis=0), mixes, spread**2) for spread in _SPREADS]
        fit, expected = map(np.array, zip(*fits, strict=True))  # (spreads, mixes), and that by scores

        total = offset_variance + 1 / n_groups + _SCORE_ERROR**2 * (expected**2).mean(axis=2)
        gaps = location - expected
        evidence = min(n_groups, _MOST_EVIDENCE) * fit + np.log(prior * _OFFSET_PRIOR[:, None, None])
        evidence -= ((gaps**2).sum(axis=2) / total + len(location) * np.log(total)) / 2
        parts = softmax(evidence.ravel()).reshape(evidence.shape) * offset_variance / total
        return location - np.einsum("rsm,smj->j", parts, gaps)

    def _other_shift(self, shift: np.ndarray, variance: np.ndarray) -> float:
        """The `mean_square` of what no mix of classes could explain, beyond the tolerance."""
        spread = np.sqrt(variance)
        mix = np.linalg.lstsq((self.directions / spread).T, shift / spread, rcond=1e-4)[0]
        return max(0, mean_square(shift - mix @ self.directions, variance) - float(self.tolerance[0]))

    def _fit(self, scores: np.ndarray, mixes: np.ndarray, variance: float) -> tuple[np.ndarray, np.ndarray]:
        """For each mix, by expectation-maximisation: a centred score's log-likelihood, and the mean score."""
        found = mixes
        for _ in range(_ROUNDS):
            centres = self.class_scores - (found @ self.class_scores)[:, None]  # (mixes, classes, scores)
            nearness = scores @ centres.mT - (centres**2).sum(axis=2)[:, None] / 2
            logits = nearness / variance + np.log(mixes)[:, None]
            found = softmax(logits).mean(axis=1)
        constant = (scores**2).sum(axis=1) / variance + scores.shape[1] * np.log(variance)
        return (np.logaddexp.reduce(logits, axis=2) - constant / 2).mean(axis=1), found @ self.class_scores
