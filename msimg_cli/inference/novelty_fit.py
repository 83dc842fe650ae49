"""Learning what the training samples look like, and how far from them a known kind of sample may lie."""

import numpy as np
from scipy.special import stdtrit

from msimg_cli.datasets.dataset import Dataset
from msimg_cli.evaluation.splits import k_folds
from msimg_cli.inference.fingerprint import fingerprints, outline
from msimg_cli.inference.novelty import ClassCenters, Novelty
from msimg_cli.parallel import Workers, spread

FALSE_ALARMS = 0.015  # for each of the three distances
_MOST_SAMPLES, _LEAST_PER_CLASS = 1200, 8
_SHRINKAGE = 0.1  # of the mean variance within classes
_FEW_GROUPS = 50
_MARGIN = 1.25  # however alike the training samples are, a limit is this far above their median distance


def _chosen(targets: np.ndarray) -> np.ndarray:
    """A bounded draw from each class. A class of one is left out, because its mean would be that sample."""
    counts = np.bincount(targets)
    most = max(_LEAST_PER_CLASS, _MOST_SAMPLES // len(counts))
    order = np.random.default_rng(0).permutation(len(targets))
    return np.sort(np.concatenate([order[targets[order] == t][:most] for t in np.flatnonzero(counts > 1)]))


def class_centers(patterns: np.ndarray, targets: np.ndarray) -> ClassCenters:
    """Fisher's discriminants under a shrunken covariance, solved in the dual."""
    names, members = np.unique(targets, return_inverse=True)
    centers = np.stack([patterns[members == index].mean(axis=0) for index in range(len(names))])
    if len(names) < 3:
        return ClassCenters(centers, np.empty((patterns.shape[1], 0)))
    within, between = patterns - centers[members], (centers - centers.mean(axis=0)).T
    gram = within @ within.T
    rank = np.clip(len(patterns) - len(names), 1, patterns.shape[1])
    gram[np.diag_indices_from(gram)] += _SHRINKAGE * np.trace(gram) / rank + 1e-9
    whitened = between - within.T @ np.linalg.solve(gram, within @ between)
    spreads, rotation = np.linalg.eigh(between.T @ whitened)
    real = spreads > max(1e-8 * spreads[-1], 1e-14)
    return ClassCenters(centers, whitened @ rotation[:, real] / np.sqrt(spreads[real]))


def _limits(held_out: np.ndarray, n_groups: int) -> np.ndarray:
    limits = np.quantile(held_out, 1 - FALSE_ALARMS, axis=0, method="higher")
    if n_groups < _FEW_GROUPS:  # too few to show their own tail: a normal prediction bound stands in
        reach = stdtrit(max(n_groups - 1, 2), 1 - FALSE_ALARMS) * np.sqrt(1 + 1 / n_groups)
        limits = np.maximum(limits, held_out.mean(axis=0) + reach * held_out.std(axis=0, ddof=1))
    usual = np.median(held_out, axis=0)
    limits = np.maximum(limits, _MARGIN * usual + 1e-3)
    # Failed spots among the training samples must not make noise acceptable: where a pattern usually
    # correlates well with its class, one with half that correlation is always too far.
    correlation = 1 - usual[0] ** 2 / 2
    if correlation > 0.5:
        limits[0] = min(limits[0], np.sqrt(2 - correlation))
    return limits


def fit_novelty(dataset: Dataset) -> Novelty:
    targets = np.unique(dataset.labels, return_inverse=True)[1]
    if np.bincount(targets).max() == 1:
        targets[:] = 0
    chosen = _chosen(targets)
    targets, groups = targets[chosen], dataset.groups[chosen]
    workers: Workers = "none" if dataset.kind == "spectra" else "threads"
    outlines = spread(lambda index: outline(dataset.load(index)), chosen.tolist(), workers)
    patterns, signals = fingerprints(list(outlines))

    targets = np.unique(targets, return_inverse=True)[1]
    # With one group in each class, single samples are all that can be held out.
    splits = k_folds(targets, groups, 5, 0) or k_folds(targets, np.arange(len(targets)), 5, 0)
    held_out = [
        class_centers(patterns[kept], targets[kept]).distances(patterns[held]) for kept, held in splits
    ]
    n_groups = len(np.unique(groups[np.concatenate([held for _, held in splits])]))

    weakest_class = min(np.median(signals[targets == target]) for target in np.unique(targets))
    least_signal = min(weakest_class / 5, max(np.quantile(signals, 0.05) / 3, weakest_class / 20))
    limits = _limits(np.concatenate(held_out), n_groups)
    return Novelty(class_centers(patterns, targets), tuple(limits.tolist()), float(least_signal))
