"""The head: linear discriminant analysis (LDA), in which a network sets what a statistician would tune.

From statistics of the labelled samples, the network gives each feature a weight and each class mean a
shrinkage, and sets the shrinkage of the covariance. It does so in rounds, each of which sees the LDA of
the one before, and so the correlations between features. The result is the mean of the rounds' models.

`xp` is NumPy when a model is fitted, and torch in pretraining, whose gradient passes through all of this.
The first axis of every array counts studies. A feature is one channel of one column.
"""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from msimg_cli.training.pretrained.trunk import has_neighbours

Array = Any
ROUNDS = 2
N_STATISTICS, N_COUNTS, N_SETTINGS = 12, 6, 6
_BORROWED_SAMPLES = 20  # the variation in an earlier dataset counts as much as that in so many new samples
_MOST_HEEDED = 0.5  # the power of earlier datasets' relevance by which a feature's weight may be multiplied


def _mean(values: Array, axis: int | tuple[int, ...]) -> Array:
    return values.mean(axis, keepdims=True)


def _sum(values: Array, axis: int) -> Array:
    return values.sum(axis, keepdims=True)


@dataclass(frozen=True)
class Scaling:
    """`tanh((x - center) / width)`, which keeps one wild peak from deciding a sample."""

    center: Array  # (studies, 1, channels, columns), as are the others
    spread: Array
    width: Array

    @classmethod
    def fit(cls, xp: Any, weights: Mapping[str, Array], encoded: Array, membership: Array) -> "Scaling":
        shares = _mean(membership / _sum(membership, 1), 2).mT  # every class counts alike
        center = (shares @ encoded.reshape(*encoded.shape[:2], -1)).reshape(encoded[:, :1].shape)
        offsets = encoded - center
        spread = (_mean(offsets * offsets, 1) + 1e-8) ** 0.5
        limit, floor = xp.exp(weights["limits"])
        return cls(center, spread, 2 * limit * (spread + 0.1 * floor * _mean(spread, 3)))

    def apply(self, xp: Any, encoded: Array) -> Array:
        """(studies, samples, features)"""
        return xp.tanh((encoded - self.center) / self.width).reshape(*encoded.shape[:2], -1)


@dataclass(frozen=True)
class Earlier:
    """What earlier datasets showed of the same features."""

    relevance: Array  # (studies, datasets, features): the log of how much each mattered
    variation: Array  # (studies, any number, channels, columns): how the samples of one class differed


@dataclass(frozen=True)
class _Lda:
    """LDA with a covariance that is shrunk towards the identity, solved in the space of the samples.

    The first `n_samples` rows of the residuals are the study's own, and any others are from earlier datasets.
    """

    directions: Array  # (studies, classes, features)
    similarity: Array  # (studies, classes, classes): of the class means, with a mean diagonal of 1
    margin: Array  # what the similarity was divided by
    unexplained: Array  # (studies, samples, rows): takes the main sources of variation out of residuals
    explained: Array  # (studies, classes, rows): each class mean as a blend of the residuals
    distances: Array  # (studies, samples, 1): squared, of each sample from its class mean

    @classmethod
    def fit(cls, xp: Any, residuals: Array, n_samples: int, means: Array, shrinkage: Array) -> "_Lda":
        products = residuals @ residuals.mT
        distances = products.diagonal(0, 1, 2)[:, :n_samples, None]
        ridge = shrinkage * (_mean(distances, 1) + 1e-3 * _mean(_sum(means * means, 2), 1) + 1e-6)
        inverse = xp.linalg.inv(products + ridge * _identity(xp, products))
        explained = means @ residuals.mT @ inverse
        directions = means - explained @ residuals
        similarity = means @ directions.mT
        margin = _mean(similarity.diagonal(0, 1, 2)[:, :, None], 1) + 1e-6
        return cls(
            directions, similarity / margin, margin, ridge * inverse[:, :n_samples], explained, distances
        )


def _identity(xp: Any, like: Array) -> Array:
    return xp.eye(like.shape[1], dtype=like.dtype, device=like.device)


def _counts(xp: Any, groups: Array, membership: Array, n_columns: int, replicates: float) -> Array:
    """The size of the study, cut to the range that pretraining has seen."""
    n_samples, n_classes = membership.shape[1:]
    sizes = min(n_classes, 24) / 4, min(replicates, 4), min(n_columns, 2048) / 600, min(n_samples, 400) / 30
    same = [xp.full_like(groups, math.log(size)) for size in sizes]
    return xp.concatenate([xp.log(groups).clip(max=5) - 2, *same, 3 / groups.clip(min=1)], 1)


def _own_statistics(
    xp: Any, scaling: Scaling, features: Array, residuals: Array, within: Array, t_squares: Array
) -> list[Array]:
    """What each feature shows by itself. Each is shifted and scaled to lie near 0."""
    typical = _mean(scaling.spread, 3)
    size = xp.log(scaling.spread / typical + 0.01)
    level = xp.arcsinh((scaling.center - _mean(scaling.center, 3)) / typical) / 2
    return [
        size.reshape(within.shape),
        level.reshape(within.shape),
        _mean(features * features * features, 1) * 10,  # skew
        xp.log(within) + 2,
        xp.log(_mean(t_squares, 1) + 0.2),
        xp.log(xp.amax(t_squares, 1, keepdims=True) + 0.5) - 1,
        (_mean(abs(residuals), 1) / within**0.5 - 0.7) * 5,  # low where the tails are heavy
    ]


def _joint_statistics(
    xp: Any, lda: _Lda, means: Array, residuals: Array, within: Array, noise: Array
) -> list[Array]:
    """What each feature shows once the variation that it shares with others is taken out."""
    rest = lda.unexplained @ residuals
    rest = _sum(rest * rest, 1) / max(1, rest.shape[1] - means.shape[1]) + 0.002
    adjusted = means - lda.explained @ residuals
    between = _mean(means * means, 1) + 1e-3
    size = _mean(abs(adjusted), 1)
    return [
        xp.log(rest / within) + 1,
        xp.log(_mean(adjusted * adjusted / noise, 1) / within + 0.1),
        _mean(adjusted * means, 1) / between,
        _mean(means * (lda.similarity @ means), 1) / between / 2 - 0.5,  # does it follow the other features?
        xp.log(size / (_mean(size, 2) + 1e-6) + 0.1),
    ]


def _network(
    xp: Any, weights: Mapping[str, Array], number: int, statistics: Array, counts: Array, before: list[Array]
) -> tuple[Array, Array, Array]:
    """One round's three outputs for each feature, its settings for the study, and its hidden layer."""

    def dense(name: str, values: Array) -> Array:
        return weights[f"{number}.{name}.weight"] @ values + weights[f"{number}.{name}.bias"][:, None]

    def summary(values: Array) -> Array:
        return xp.concatenate([_mean(values, 2), (_mean(values * values, 2) + 1e-4) ** 0.5, counts], 1)

    by_column = statistics.reshape(len(statistics), N_STATISTICS * len(weights["views.bias"]), -1)
    near = hidden = dense("in", xp.concatenate([by_column, *before], 1)).clip(min=0)
    if has_neighbours(weights):
        near = xp.concatenate([hidden, *(xp.roll(hidden, n, 2) + xp.roll(hidden, -n, 2) for n in (1, 2))], 1)
    hidden = hidden + (dense("near", near) + dense("study", summary(hidden))).clip(min=0)
    hidden = hidden + dense("mix", hidden).clip(min=0)
    hidden = hidden / (_mean(hidden * hidden, 1) + 1) ** 0.5
    outputs = dense("features", hidden).reshape(len(hidden), 3, -1) + weights[f"{number}.direct"] @ statistics
    settings = 4 * xp.tanh(dense("settings", dense("sum", summary(hidden)).clip(min=0)) / 4)
    return outputs, settings, hidden


def _heeded(xp: Any, memories: Array, t_squares: Array) -> Array:
    """A log factor for each feature. A dataset counts if its markers also differ between these classes."""
    evidence, emphasis = xp.log(_mean(t_squares, 1) + 1), xp.exp(2 * memories)
    evidence = evidence - _mean(evidence, 2)
    evidence = evidence / (_mean(evidence * evidence, 2) + 1e-6) ** 0.5
    powers = (_mean(emphasis * evidence, 2) / _mean(emphasis, 2) - 0.1).clip(min=0)
    return _sum(powers * memories, 1) / (_sum(powers, 1) / _MOST_HEEDED).clip(min=1)


def fit_head(
    xp: Any,
    weights: Mapping[str, Array],
    scaling: Scaling,
    encoded: Array,
    membership: Array,
    replicates: float,
    earlier: Earlier | None = None,
) -> tuple[Array, Array]:
    """Coefficients (studies, features, classes) and biases (studies, 1, classes) for `scaling.apply`.

    `encoded` is the trunk's output (studies, samples, channels, columns), `membership` is one-hot
    (studies, samples, classes), and a group has `replicates` samples on average.
    """
    features, sizes = scaling.apply(xp, encoded), _sum(membership, 1).mT
    noise = replicates / sizes  # the variance of each class's mean, as a share of that within classes
    groups = 1 / _mean(noise, 1)
    counts = _counts(xp, groups, membership, encoded.shape[3], replicates)
    means = membership.mT / sizes @ features
    middle = _mean(means, 1)
    residuals, means = features - membership @ means, means - middle
    n_samples, n_classes = membership.shape[1:]
    freedom = max(1, n_samples - n_classes)
    within = (_sum(residuals * residuals, 1) + 0.02) / (freedom + 0.2) + 0.004
    t_squares = means * means / noise / within
    own = _own_statistics(xp, scaling, features, residuals, within, t_squares)
    emphasis, borrowed = 0, residuals[:, :0]
    if earlier:
        emphasis = _heeded(xp, earlier.relevance, t_squares)
        borrowed = xp.tanh(earlier.variation / scaling.width).reshape(len(features), -1, features.shape[2])
        borrowed = borrowed * _BORROWED_SAMPLES**0.5

    residuals = xp.concatenate([residuals, borrowed], 1)
    lda = _Lda.fit(xp, residuals * within**-0.5, n_samples, means * within**-0.5, 1.0)
    coefficients: Array = 0
    biases: Array = 0
    before: list[Array] = []
    for number in range(ROUNDS):
        joint = _joint_statistics(xp, lda, means, residuals, within, noise)
        outputs, settings, hidden = _network(
            xp, weights, number, xp.concatenate(own + joint, 1), counts, before
        )
        shrinkage, pooling, sharpness, reach, small_classes, robustness = settings.swapaxes(0, 1)[..., None]
        before = [hidden]

        # A sample that lies far from its class counts less.
        trust = (lda.distances / (_mean(lda.distances, 1) + 1e-9) + 0.5) ** (-xp.exp(robustness) / 2)
        means = (membership * trust).mT / _sum(membership * trust, 1).mT @ features
        residuals = xp.concatenate([(features - membership @ means) * trust, borrowed], 1)
        means = means - middle

        weight = xp.exp(5 * xp.tanh(outputs[:, :1] / 5) + emphasis) * within**-0.25
        weight = weight / _sum(weight * weight, 2) ** 0.5
        kept = (1 + xp.tanh(1 + (outputs[:, 1:2] + outputs[:, 2:] * xp.log(t_squares + 1)) / 2)) / 2
        lda = _Lda.fit(xp, residuals * weight, n_samples, means * weight * kept, xp.exp(shrinkage))

        # Classes that resemble each other, such as stages of one disease, share their evidence.
        ridge = 0.3 * xp.exp(pooling)
        blend = (1 + ridge) * lda.similarity @ xp.linalg.inv(lda.similarity + ridge * _identity(xp, noise))
        # The noisy mean of a small class lies far from every new sample, its own included.
        handicap = (0.2 + small_classes / 2) * (noise * groups - 1).clip(max=3)
        bias = (handicap - _sum(blend @ lda.similarity * blend, 2) * xp.exp(reach / 2)) / 2
        gain = 4 * xp.exp(sharpness) / ROUNDS
        coefficients = coefficients + gain / lda.margin * blend @ lda.directions * weight
        biases = biases + gain * bias
    return coefficients.mT, biases.mT - middle @ coefficients.mT
