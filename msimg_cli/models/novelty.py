"""Whether a sample is unlike those that a model was trained on. The classifier is not used for this."""

from __future__ import annotations

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from msimg_cli.datasets.binning import Binning
from msimg_cli.models.sample_summaries import FeatureScale, Patterns, peak_patterns
from msimg_cli.plugins import State
from msimg_cli.steps.recalibration import Recalibration
from msimg_cli.system.algebra import squared_distances
from msimg_cli.system.arrays import Arrays

_LEAST_PEAKS, _MISSING_BELOW = 8, 0.2
_NO_PEAKS, _FAR_WEAKER = "no peaks", "signal far weaker than in training"


def _nearest(squares: np.ndarray) -> np.ndarray:
    return np.sqrt(np.maximum(squares.min(axis=1), 0))


def _directions(points: np.ndarray) -> np.ndarray:
    return points / np.maximum(np.linalg.norm(points, axis=1, keepdims=True), 1e-30)


def _prefixed(prefix: str, arrays: Arrays) -> Arrays:
    return {f"{prefix}.{name}": array for name, array in arrays.items()}


def _unprefixed(prefix: str, arrays: Arrays) -> Arrays:
    return {name.partition(".")[2]: array for name, array in arrays.items() if name.startswith(f"{prefix}.")}


@dataclass(frozen=True)
class KnownClasses:
    """Means over many training samples, and a few axes. No single sample is in it."""

    centers: np.ndarray  # (classes, points)
    within: np.ndarray  # (points, axes), orthonormal: the main ways in which samples of one class differ
    between: np.ndarray  # (points, axes): discriminants; none for two classes, where one tells only the class
    peaks: np.ndarray  # (classes, points): the mean height of each peak that a class always has, else 0
    scale: FeatureScale | None = None  # of a feature table

    def patterns(self, summaries: np.ndarray, found: Any = True) -> Patterns:
        return self.scale.patterns(summaries, found) if self.scale else peak_patterns(summaries)

    @cached_property
    def _means_and_axes(self) -> tuple[np.ndarray, np.ndarray]:
        """The centers on the scale of a pattern, and all that a pattern is projected on, for one product."""
        means = (
            self.centers.astype(np.float64) if self.scale else _directions(self.centers.astype(np.float64))
        )
        return means, np.hstack([means.T, self.within, self.between], dtype=np.float32)

    def _missing(self, heights: np.ndarray, nearest: np.ndarray, found: Any) -> np.ndarray:
        """The share of its class's peaks that each sample lacks, beside the peaks that it has."""
        shares = np.zeros(len(heights))
        for center in np.unique(nearest):
            peaks, own = np.flatnonzero(self.peaks[center] * found), nearest == center
            if len(peaks) >= _LEAST_PEAKS:
                ratios = heights[own].take(peaks, axis=1) / self.peaks[center, peaks]
                strength = np.sort(ratios, axis=1)[:, 3 * len(peaks) // 4, None]
                shares[own] = np.mean(ratios <= _MISSING_BELOW * np.maximum(strength, 0), axis=1)
        return shares

    def distances(self, patterns: Patterns, found: Any = True) -> np.ndarray:
        """(samples, 4): to the nearest class overall, along the discriminants, in angle there, in peaks.

        The first sees noise, other instruments and other species. A close relative of a known organism hides
        in it among the noise, which the discriminants leave out. The last sees a blank, which shares its
        strong background ions with the samples.
        """
        vectors, (means, axes) = patterns.vectors, self._means_and_axes
        products = (vectors @ axes).astype(np.float64)
        on_means, within, between = np.split(products, np.cumsum([len(means), self.within.shape[1]]), axis=1)
        overall = np.vecdot(vectors, vectors)[:, None] - 2 * on_means + np.vecdot(means, means)
        # The axes are orthonormal, so their part of a squared distance can be taken off.
        overall -= squared_distances(within, means @ self.within)
        middle = self.centers.mean(axis=0) @ self.between
        points, centers = between - middle, self.centers @ self.between - middle
        along = squared_distances(points, centers)
        angle = squared_distances(_directions(points), _directions(centers))
        missing = self._missing(patterns.heights, overall.argmin(axis=1), found)
        return np.stack([*map(_nearest, (overall, along, angle)), missing], axis=1)


class Check(NamedTuple):
    """What `Novelty.check` finds of one sample."""

    outlier: str = ""  # the reason, if it is one
    odd_signal: str = ""  # a reason that holds only if the model depends on a sample's strength
    distance: float = 0.0  # overall, to the nearest class
    signal: float | None = None

    @property
    def is_empty(self) -> bool:
        """Whether it has too little signal for anything else to be told of it."""
        return self.outlier in (_NO_PEAKS, _FAR_WEAKER)


@dataclass(frozen=True)
class Limits:
    """From training samples that were held out, by batch where there are batches and else by group."""

    limits: list[float]  # for each of the four distances; format 1 has three
    signal: list[float]  # the least at all, and the most for a model that depends on strength
    weak_signal: float = 0.0  # the least for such a model
    usual: float = np.inf  # the overall distance up to which the model's calibration is known to hold
    usual_in_cohort: float = np.inf  # the same for a sample of one of the training's own batches
    values: list[float] = field(default_factory=list)  # the range of a number that is predicted


@dataclass(frozen=True)
class Novelty:
    """All that a model knows of how its training samples look."""

    known: KnownClasses
    limits: Limits
    columns: np.ndarray | None = None  # of a feature table: those that are compared
    recalibration: Recalibration | None = None
    class_summaries: Arrays = field(default_factory=dict)  # each class's mean, for plots

    def state(self) -> State:
        known, settings = self.known, vars(self.limits) | {"classes": list(self.class_summaries)}
        arrays = {"centers": known.centers, "within": known.within, "between": known.between}
        arrays |= {"peaks": known.peaks}
        arrays |= {"summaries": np.array(list(self.class_summaries.values()))}
        arrays |= _prefixed("scale", vars(known.scale) if known.scale else {})
        arrays = {name: array.astype(np.float32) for name, array in arrays.items()}
        if self.columns is not None:
            arrays["columns"] = self.columns
        if self.recalibration:
            settings["recalibration"] = self.recalibration.state().settings
            arrays |= _prefixed("recalibration", self.recalibration.state().arrays)
        return State(settings, arrays)

    @classmethod
    def restore(cls, state: State, binning: Binning) -> Novelty:
        settings, arrays, recalibration = dict(state.settings), dict(state.arrays), None
        summaries = dict(zip(settings.pop("classes", ()), arrays.get("summaries", ()), strict=True))
        if stored := settings.pop("recalibration", None):
            recalibration = Recalibration.restore(
                State(stored, _unprefixed("recalibration", arrays)), binning
            )
        scale = FeatureScale(**own) if (own := _unprefixed("scale", arrays)) else None
        centers, within, between = (
            arrays[key].astype(np.float64) for key in ("centers", "within", "between")
        )
        known = KnownClasses(centers, within, between, arrays.get("peaks", 0 * centers), scale)
        return cls(known, Limits(**settings), arrays.get("columns"), recalibration, summaries)

    def check(self, summaries: np.ndarray, found: np.ndarray | None = None) -> list[Check]:
        """For each row of `summarise_all`. `found` says which of the model's features a table has."""
        present = True if found is None else found[self.columns]
        patterns, (least, most) = self.known.patterns(summaries, present), self.limits.signal
        distances, signals = self.known.distances(patterns, present), patterns.signals
        far = ~(distances <= [*self.limits.limits, 1][:4])  # which NaN is, too
        reasons = {
            _NO_PEAKS: (np.vecdot(patterns.vectors, patterns.vectors) < 0.5) & (self.known.scale is None),
            _FAR_WEAKER: signals < least,
            "many peaks missing": far[:, 3],
            "unlike the training samples": far[:, 0],
            "like none of the known classes": far[:, 1:3].any(axis=1),
        }
        odd = {
            "signal weaker than in training": signals < self.limits.weak_signal,
            "signal stronger than in training": signals > most,
        }
        texts = (np.select(list(each.values()), list(each), "").tolist() for each in (reasons, odd))
        return list(map(Check, *texts, distances[:, 0].tolist(), signals.tolist()))
