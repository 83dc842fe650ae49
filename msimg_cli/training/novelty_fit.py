"""Learning what the training samples look like, and how far from them a known kind of sample may lie."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from scipy.special import ndtri, stdtrit

from msimg_cli.datasets.dataset import Dataset
from msimg_cli.evaluation.splits import Split, batch_folds, k_folds
from msimg_cli.models.novelty import KnownClasses, Limits, Novelty
from msimg_cli.models.sample_summaries import (
    MOST_POINTS,
    FeatureScale,
    along_mz,
    peak_patterns,
    summarise,
    summarise_all,
)
from msimg_cli.steps.memo import each_once
from msimg_cli.steps.recalibration import Recalibration
from msimg_cli.system.algebra import discriminants, eigenpairs, principal_axes

FALSE_ALARMS = 0.01  # for each of the four distances
_MOST_SAMPLES, _LEAST_PER_CLASS, _MOST_PROFILES = 600, 8, 200
_MOST_WITHIN_AXES, _SAMPLES_PER_AXIS = 16, 5
_SHRINKAGE = 0.1  # of the mean variance within classes
_FEW_GROUPS = 30
# However alike the training samples are, a limit is this many times their median distance. An ordinary new
# batch moves runs and tables by half. Spectra get less room, so that an unknown relative of a species shows.
_SPECTRUM_MARGIN, _MARGIN = 1.25, 2.0
# Factors on the four limits. Among thousands of pixels, rarer false alarms still show. Distances along the
# discriminants have a longer tail than a few groups suggest.
_PIXEL_ROOM, _FEW_GROUPS_ROOM = (1.05, 1.5, 1.5, 1), (1, 1.25, 1.25, 1)
_MOST_VARIATION = 0.5  # the coefficient of variation of a peak that a class always has
_LEAST_MISSING = 0.2  # a sample may always lack this share of those


def _chosen(targets: np.ndarray) -> np.ndarray:
    """A bounded number of each class. A class of one is left out, because its mean would be that sample."""
    counts = np.bincount(targets)
    most = max(_LEAST_PER_CLASS, _MOST_SAMPLES // len(counts))
    order = np.random.default_rng(0).permutation(len(targets))
    return np.sort(np.concatenate([order[targets[order] == t][:most] for t in np.flatnonzero(counts > 1)]))


def _means(rows: np.ndarray, keys: np.ndarray) -> np.ndarray:
    return np.stack([rows[keys == key].mean(axis=0, dtype=np.float64) for key in np.unique(keys)])


def _steady_peaks(heights: np.ndarray, targets: np.ndarray) -> np.ndarray:
    """As `KnownClasses.peaks`. One more sample, without the peak, is counted in, so that few show none."""
    means, counts = _means(heights, targets), np.unique(targets, return_counts=True)[1][:, None]
    variances = _means(heights**2, targets) - means**2 * (1 - 1 / counts)
    return np.where((means > 0) & (variances < (_MOST_VARIATION * means) ** 2), means, 0)


def _known_classes(summaries: np.ndarray, targets: np.ndarray, is_scaled: bool) -> KnownClasses:
    """Principal components within classes, and Fisher's discriminants under a shrunken covariance."""
    scale = FeatureScale.fit(summaries) if is_scaled else None
    patterns, heights, _ = scale.patterns(summaries) if scale else peak_patterns(summaries)
    centers, peaks = _means(patterns, targets), _steady_peaks(heights, targets)
    residuals = (patterns - centers[np.unique(targets, return_inverse=True)[1]]).astype(np.float32)
    rank = min(len(residuals) - len(centers), residuals.shape[1])
    within = principal_axes(residuals, min(_MOST_WITHIN_AXES, rank // _SAMPLES_PER_AXIS))[1]
    total = float(np.sum(residuals**2))
    if len(centers) < 3 or total < 1e-10:
        return KnownClasses(centers, within, within[:, :0], peaks, scale)
    offsets, ridge = (centers - centers.mean(axis=0)).T, _SHRINKAGE * total / rank
    whitened = ridge * discriminants(residuals, offsets, [ridge])[0]
    spreads, rotation = eigenpairs(offsets.T @ whitened, 1e-6, 1e-14)
    return KnownClasses(centers, within, whitened @ rotation / np.sqrt(spreads), peaks, scale)


def _limit(distances: np.ndarray, groups: np.ndarray, least: float) -> float:
    """What a sample of a new group rarely exceeds, from the distances of held-out ones."""
    limit, members = (
        np.quantile(distances, 1 - FALSE_ALARMS, method="higher"),
        np.unique(groups, return_inverse=True)[1],
    )
    if (n_groups := members.max() + 1) < _FEW_GROUPS:  # too few to show their tail: a normal bound stands in
        means = _means(distances, members)
        between = stdtrit(max(n_groups - 1, 2), 1 - FALSE_ALARMS) * np.sqrt(1 + 1 / n_groups) * means.std()
        within = ndtri(1 - FALSE_ALARMS) * (distances - means[members]).std()
        limit = max(limit, means.mean() + np.hypot(between, within))
    return float(max(limit, least + 1e-3))


def _distance_limits(distances: np.ndarray, groups: np.ndarray, is_scaled: bool, kind: str) -> list[float]:
    """Failed spots among the training samples must not make other failures acceptable.

    A pattern with half the usual correlation to its class, or standard scores at three times the usual
    distance, is too far however many there are. Such samples widen none of the limits.
    """
    median = float(np.median(distances[:, 0]))
    margin = _SPECTRUM_MARGIN if kind == "spectra" and not is_scaled else _MARGIN
    least, farthest, correlation = margin * median, 3 * median + 1e-3, 1 - median**2 / 2
    if not is_scaled:
        farthest = float(np.sqrt(2 - correlation)) if correlation > 0.5 else 2.0
        least = min(least, np.sqrt(2 - 1.5 * correlation))  # noisy pixels are all far from their class
    sound = distances[:, 0] <= farthest
    overall = min(farthest, _limit(distances[sound, 0], groups[sound], least))
    distances, groups = distances[distances[:, 0] <= overall], groups[distances[:, 0] <= overall]
    leasts = margin * np.median(distances[:, 1:], axis=0) + [0, 0, _LEAST_MISSING]
    return [
        overall,
        *(_limit(own, groups, least) for own, least in zip(distances.T[1:], leasts, strict=True)),
    ]


def _usual_distance(distances: np.ndarray) -> float:
    return float(max(np.quantile(distances[:, 0], 0.9), 1.15 * np.median(distances[:, 0]) + 1e-3))


def _widened(limits: Limits, distances: np.ndarray, groups: np.ndarray, is_scaled: bool, kind: str) -> Limits:
    wider = np.maximum(limits.limits, _distance_limits(distances, groups, is_scaled, kind)).tolist()
    return replace(limits, limits=wider, usual=max(limits.usual, _usual_distance(distances)))


def _held_out(
    summaries: np.ndarray, targets: np.ndarray, is_scaled: bool, splits: Sequence[Split]
) -> tuple[np.ndarray, np.ndarray]:
    """The positions of the held-out samples, and their distances from the classes of the others."""
    distances = []
    for rest, held in splits:
        known = _known_classes(summaries[rest], targets[rest], is_scaled)
        distances.append(known.distances(known.patterns(summaries[held])))
    return np.concatenate([held for _, held in splits]), np.concatenate(distances)


def _signal_limits(
    signals: np.ndarray, targets: np.ndarray, batches: np.ndarray
) -> tuple[list[float], float]:
    """The weakest class or batch sets them, as failed spots among the training samples must not."""
    classes, levels = (
        np.array([np.median(signals[kind == name]) for name in np.unique(kind)])
        for kind in (targets, batches)
    )
    # A new batch may be as much weaker than the weakest as that is weaker than the others.
    weakest = min(classes.min(), levels.min() ** 2 / max(np.median(levels), 1e-30))
    weak = float(np.clip(np.quantile(signals, 0.05) / 3, weakest / 20, weakest / 5))
    return [weak / 2.5, float(2 * signals.max())], weak


def _summaries_of(dataset: Dataset, columns: np.ndarray | None) -> np.ndarray:
    if dataset.kind != "spectra":
        return np.stack(list(each_once(dataset, summarise)))
    return np.concatenate([summarise_all(block.samples, columns) for block in dataset.blocks()])


def _reference(some: Dataset) -> tuple[np.ndarray | None, Recalibration | None]:
    """Of a table of features or of logarithms, the columns to compare; else the peaks to recalibrate by."""
    if some.kind != "spectra":
        return None, Recalibration.fit(some) if some.kind == "runs" else None
    are_logarithms = np.mean([np.mean(row < 0) for row in some]) > 0.5
    if not (some.binning.has_features or are_logarithms):
        return None, Recalibration.fit(some)
    counts = sum((np.abs(row) > 0 for row in some), np.zeros(some.binning.n_bins))
    order = np.random.default_rng(0).permutation(len(counts))
    return np.sort(order[np.argsort(-counts[order], kind="stable")[:MOST_POINTS]]), None


def fit_novelty(training: Dataset) -> Novelty:
    """For a number to predict, or with no class of two samples, all the samples count as one class."""
    names, targets = np.unique(training.labels, return_inverse=True)
    if np.bincount(targets).max() == 1:
        names, targets = np.array([""]), np.zeros_like(targets)
    chosen = _chosen(targets)
    study, (kept, targets) = training.study[chosen], np.unique(targets[chosen], return_inverse=True)
    columns, recalibration = _reference(training.subset(chosen[:: 1 + len(chosen) // _MOST_PROFILES]))
    summaries = _summaries_of(training.subset(chosen), columns)
    is_scaled = columns is not None
    known = _known_classes(summaries, targets, is_scaled)

    # With one group in each class, single samples are all that can be held out.
    by_group = k_folds(targets, study.groups, 5, 0, most_balanced=100)
    groups = study.groups if by_group else np.arange(len(targets))
    held, distances = _held_out(summaries, targets, is_scaled, by_group or k_folds(targets, groups, 5, 0))
    signal, weak = _signal_limits(known.patterns(summaries).signals, targets, study.batches.astype(str))
    usual, values = _usual_distance(distances), training.study.values
    limits = Limits(
        _distance_limits(distances, groups[held], is_scaled, training.kind), signal, weak, usual, usual
    )
    if by_batch := batch_folds(study, 5, 0):
        held, distances = _held_out(summaries, targets, is_scaled, by_batch)
        limits = _widened(limits, distances, groups[held], is_scaled, training.kind)
    if training.binning.mode == "scans" or len(np.unique(groups)) < _FEW_GROUPS:
        room = _PIXEL_ROOM if training.binning.mode == "scans" else _FEW_GROUPS_ROOM
        limits = replace(limits, limits=np.multiply(limits.limits, room).tolist())
    if training.study.has_values:
        limits = replace(limits, values=[float(values.min()), float(values.max())])
    means = (along_mz(mean, training.kind) for mean in _means(np.nan_to_num(summaries), targets))
    by_class = {name: mean for name, mean in zip(names[kept].tolist(), means, strict=True) if name}
    return Novelty(known, limits, columns, recalibration, by_class)


def _moved(novelty: Novelty, summaries: np.ndarray, labels: np.ndarray, found: Any) -> Novelty:
    """The known classes moved to where these samples have them, and new classes added."""
    known, names = novelty.known, list(novelty.class_summaries) or [""]
    vectors, heights, _ = known.patterns(summaries, found)
    centers, peaks, is_old = known.centers, known.peaks, np.isin(labels, names)
    if is_old.any():
        own = [names.index(label) for label in labels[is_old]]
        centers = centers + (vectors[is_old] - centers[own]).mean(axis=0)
        peaks = peaks * (heights[is_old].mean(axis=0) >= _MOST_VARIATION * peaks[own].mean(axis=0))
    if not is_old.all():
        added, new = labels[~is_old], ~is_old
        centers = np.vstack([centers, _means(vectors[new], added)])
        peaks = np.vstack([peaks, _steady_peaks(heights[new], added)])
    return replace(novelty, known=replace(known, centers=centers, peaks=peaks))


def adapt_novelty(
    novelty: Novelty, new: Dataset, splits: Sequence[Split], found: np.ndarray | None
) -> Novelty:
    """For a model that is adapted to the labelled samples `new`. Its limits can only widen."""
    summaries, study, old = _summaries_of(new, novelty.columns), new.study, novelty.limits
    labels = study.labels.astype(str) if novelty.class_summaries else np.full(len(new), "")
    present = True if found is None else found[novelty.columns]
    adapted = _moved(novelty, summaries, labels, present)
    (least, most), weak = _signal_limits(adapted.known.patterns(summaries, present).signals, labels, labels)
    values = [*old.values, *study.values[np.isfinite(study.values)].tolist()]
    limits = replace(
        old,
        signal=[min(old.signal[0], least), max(old.signal[1], most)],
        weak_signal=min(old.weak_signal, weak),
        values=[min(values), max(values)] if values else [],
    )
    if splits:
        knowns = (
            (_moved(novelty, summaries[rest], labels[rest], present).known, held) for rest, held in splits
        )
        distances = np.vstack(
            [one.distances(one.patterns(summaries[held], present), present) for one, held in knowns]
        )
        groups, usual = np.concatenate([study.groups[held] for _, held in splits]), _usual_distance(distances)
        limits = _widened(limits, distances, groups, novelty.columns is not None, new.kind)
        limits = replace(limits, usual_in_cohort=max(old.usual_in_cohort, usual))
    means = (along_mz(mean, new.kind) for mean in _means(np.nan_to_num(summaries), labels))
    added = {name: mean for name, mean in zip(np.unique(labels).tolist(), means, strict=True) if name}
    return replace(
        adapted, limits=limits, class_summaries=novelty.class_summaries | added | novelty.class_summaries
    )
