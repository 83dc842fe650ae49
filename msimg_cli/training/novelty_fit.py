"""Learning what the training samples look like, and how far from them a known kind of sample may lie."""

import numpy as np
from scipy.special import stdtrit

from msimg_cli.datasets.dataset import Dataset
from msimg_cli.evaluation.splits import k_folds
from msimg_cli.models.novelty import KnownClasses, Novelty
from msimg_cli.models.sample_summaries import outline, patterns_of
from msimg_cli.system.algebra import eigenpairs
from msimg_cli.system.parallel import Workers, spread

FALSE_ALARMS = 0.01  # for each of the three distances
_MOST_SAMPLES, _LEAST_PER_CLASS = 1000, 8
_MOST_WITHIN_AXES, _SAMPLES_PER_AXIS = 16, 5
_SHRINKAGE = 0.1  # of the mean variance within classes
_FEW_GROUPS = 30
_MARGIN = 1.25  # however alike the training samples are, a limit is this far above their median distance


def _chosen(targets: np.ndarray) -> np.ndarray:
    """A bounded draw from each class. A class of one is left out, because its mean would be that sample."""
    counts = np.bincount(targets)
    most = max(_LEAST_PER_CLASS, _MOST_SAMPLES // len(counts))
    order = np.random.default_rng(0).permutation(len(targets))
    return np.sort(np.concatenate([order[targets[order] == t][:most] for t in np.flatnonzero(counts > 1)]))


def known_classes(patterns: np.ndarray, targets: np.ndarray) -> KnownClasses:
    """Principal components within classes, and Fisher's discriminants under a shrunken covariance."""
    names, members = np.unique(targets, return_inverse=True)
    centers = np.stack([patterns[members == index].mean(axis=0) for index in range(len(names))])
    residuals = patterns - centers[members]
    variances, left = eigenpairs(residuals @ residuals.T, 1e-9, 1e-12)

    n_axes = min(_MOST_WITHIN_AXES, len(variances) // _SAMPLES_PER_AXIS)
    within = residuals.T @ left[:, :n_axes] / np.sqrt(variances[:n_axes])
    if len(names) < 3 or not len(variances):
        return KnownClasses(centers, within, within[:, :0])
    offsets = (centers - centers.mean(axis=0)).T
    loads = left.T @ (residuals @ offsets) / (variances + _SHRINKAGE * variances.mean())[:, None]
    whitened = offsets - residuals.T @ (left @ loads)
    spreads, rotation = eigenpairs(offsets.T @ whitened, 1e-8, 1e-14)
    return KnownClasses(centers, within, whitened @ rotation / np.sqrt(spreads))


def _limit(distances: np.ndarray, n_groups: int) -> float:
    """What a new sample of a known kind rarely exceeds, from the distances of held-out ones."""
    limit = np.quantile(distances, 1 - FALSE_ALARMS, method="higher")
    if n_groups < _FEW_GROUPS:  # too few to show their own tail: a normal prediction bound stands in
        reach = stdtrit(max(n_groups - 1, 2), 1 - FALSE_ALARMS) * np.sqrt(1 + 1 / n_groups)
        limit = max(limit, distances.mean() + reach * distances.std())
    return float(max(limit, _MARGIN * np.median(distances) + 1e-3))


def _limits(held_out: np.ndarray, n_groups: int) -> tuple[float, ...]:
    """Failed spots among the training samples must not make other failures acceptable.

    Where a pattern usually correlates well with its class, one with half that correlation is too far
    however many there are. Such samples are flagged anyway, so they widen none of the limits.
    """
    correlation = 1 - np.median(held_out[:, 0]) ** 2 / 2
    farthest = float(np.sqrt(2 - correlation)) if correlation > 0.5 else 2.0
    overall = min(farthest, _limit(held_out[held_out[:, 0] <= farthest, 0], n_groups))
    sound = held_out[held_out[:, 0] <= overall]
    return overall, _limit(sound[:, 1], n_groups), _limit(sound[:, 2], n_groups)


def fit_novelty(dataset: Dataset) -> Novelty:
    targets = np.unique(dataset.labels, return_inverse=True)[1]
    if np.bincount(targets).max() == 1:
        targets[:] = 0
    chosen = _chosen(targets)
    targets, groups = np.unique(targets[chosen], return_inverse=True)[1], dataset.groups[chosen]
    workers: Workers = "none" if dataset.kind == "spectra" else "threads"
    outlines = spread(lambda index: outline(dataset.load(index)), chosen.tolist(), workers)
    patterns, signals = patterns_of(list(outlines))

    # With one group in each class, single samples are all that can be held out.
    splits = k_folds(targets, groups, 5, 0) or k_folds(targets, np.arange(len(targets)), 5, 0)
    held_out = [
        known_classes(patterns[rest], targets[rest]).distances(patterns[held]) for rest, held in splits
    ]
    n_groups = len(np.unique(groups[np.concatenate([held for _, held in splits])]))
    limits = _limits(np.concatenate(held_out), n_groups)

    weakest_class = min(np.median(signals[targets == target]) for target in np.unique(targets))
    least_signal = np.clip(np.quantile(signals, 0.05) / 3, weakest_class / 20, weakest_class / 5)
    return Novelty(known_classes(patterns, targets), limits, float(least_signal), float(2 * signals.max()))
