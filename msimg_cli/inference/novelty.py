"""Whether a sample is unlike those that a model was trained on. No classifier has a say in it."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from msimg_cli.datasets.binning import Binning
from msimg_cli.inference.fingerprint import fingerprints
from msimg_cli.plugins import State

if TYPE_CHECKING:
    from msimg_cli.datasets.dataset import Dataset


def _nearest(points: np.ndarray, centers: np.ndarray) -> np.ndarray:
    squares = np.square(points).sum(axis=1)[:, None] + np.square(centers).sum(axis=1) - 2 * points @ centers.T
    return np.sqrt(np.maximum(squares.min(axis=1), 0))


def _directions(points: np.ndarray) -> np.ndarray:
    return points / np.maximum(np.linalg.norm(points, axis=1, keepdims=True), 1e-30)


@dataclass(frozen=True)
class ClassCenters:
    """The mean pattern of each class, and the axes along which the classes differ most reliably."""

    centers: np.ndarray  # (classes, points)
    axes: (
        np.ndarray
    )  # (points, discriminants); none for two classes, where they would only repeat the classifier

    def distances(self, patterns: np.ndarray) -> np.ndarray:
        """(samples, 3): how far the nearest class is in all, along the axes, and in direction along them.

        The first sees blanks and other instruments. A close relative of a known organism hides in it among
        the differences between cultures, which the axes leave out.
        """
        middle = self.centers.mean(axis=0)
        points, centers = (patterns - middle) @ self.axes, (self.centers - middle) @ self.axes
        overall = _nearest(patterns, _directions(self.centers))
        if not self.axes.shape[1]:
            return np.stack([overall, 0 * overall, 0 * overall], axis=1)
        angle = _nearest(_directions(points), _directions(centers))
        return np.stack([overall, _nearest(points, centers), angle], axis=1)


@dataclass(frozen=True)
class Novelty:
    classes: ClassCenters
    limits: tuple[float, ...]  # for each of the three distances
    least_signal: float

    @classmethod
    def fit(cls, dataset: Dataset) -> Novelty:
        from msimg_cli.inference.novelty_fit import fit_novelty

        return fit_novelty(dataset)

    def state(self) -> State:
        settings = {"limits": list(self.limits), "least_signal": self.least_signal}
        arrays = {"centers": self.classes.centers, "axes": self.classes.axes}
        return State(settings, {name: array.astype(np.float32) for name, array in arrays.items()})

    @classmethod
    def restore(cls, state: State, binning: Binning) -> Novelty:
        classes = ClassCenters(state.arrays["centers"].astype(float), state.arrays["axes"].astype(float))
        return cls(classes, tuple(state.settings["limits"]), state.settings["least_signal"])

    def outliers(self, outlines: Sequence[np.ndarray]) -> np.ndarray:
        """A boolean for each of what `fingerprint.outline` gave."""
        patterns, signals = fingerprints(outlines)
        flat = np.square(patterns).sum(axis=1) < 0.5
        far = (self.classes.distances(patterns) > self.limits).any(axis=1)
        return far | flat | (signals < self.least_signal)
