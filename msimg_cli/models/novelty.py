"""Whether a sample is unlike those that a model was trained on. No classifier has a say in it."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from msimg_cli.datasets.binning import Binning
from msimg_cli.models.sample_summaries import patterns_of
from msimg_cli.plugins import State
from msimg_cli.system.algebra import squared_distances


def _nearest(squares: np.ndarray) -> np.ndarray:
    return np.sqrt(np.maximum(squares.min(axis=1), 0))


def _directions(points: np.ndarray) -> np.ndarray:
    return points / np.maximum(np.linalg.norm(points, axis=1, keepdims=True), 1e-30)


@dataclass(frozen=True)
class KnownClasses:
    """Means over many training samples, and a few axes. No single sample is in it."""

    centers: np.ndarray  # (classes, points)
    within: np.ndarray  # (points, axes), orthonormal: the main ways in which samples of one class differ
    between: np.ndarray  # (points, axes): discriminants; none for two classes, where one tells only the class

    def distances(self, patterns: np.ndarray) -> np.ndarray:
        """(samples, 3): how far the nearest class is overall, along the discriminants, and in angle there.

        The first sees blanks, other instruments and other species. A close relative of a known organism
        hides in it among the noise, which the discriminants leave out.
        """
        both = patterns, _directions(self.centers)
        # The axes are orthonormal, so their part of a squared distance can be taken off.
        overall = _nearest(
            squared_distances(*both) - squared_distances(*(rows @ self.within for rows in both))
        )
        middle = self.centers.mean(axis=0)
        points, centers = (rows @ self.between - middle @ self.between for rows in (patterns, self.centers))
        angle = _nearest(squared_distances(_directions(points), _directions(centers)))
        return np.stack([overall, _nearest(squared_distances(points, centers)), angle], axis=1)


@dataclass(frozen=True)
class Novelty:
    known: KnownClasses
    limits: tuple[float, ...]  # for each of the three distances
    least_signal: float
    most_signal: float

    def state(self) -> State:
        settings = {"limits": list(self.limits), "signal": [self.least_signal, self.most_signal]}
        return State(settings, {name: array.astype(np.float32) for name, array in vars(self.known).items()})

    @classmethod
    def restore(cls, state: State, binning: Binning) -> Novelty:
        known = KnownClasses(**{name: array.astype(np.float64) for name, array in state.arrays.items()})
        return cls(known, tuple(state.settings["limits"]), *state.settings["signal"])

    def outliers(self, outlines: Sequence[np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
        """For each of what `outlines.outline` gave: whether it is an outlier, and whether far stronger."""
        patterns, signals = patterns_of(outlines)
        flat = np.vecdot(patterns, patterns) < 0.5
        far = (self.known.distances(patterns) > self.limits).any(axis=1)
        return far | flat | (signals < self.least_signal), signals > self.most_signal
