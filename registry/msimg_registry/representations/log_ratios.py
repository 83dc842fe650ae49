"""Logarithms for a table of features, whose sizes may differ by many orders of magnitude."""

from dataclasses import dataclass
from typing import ClassVar, Self

import numpy as np

from msimg_cli.datasets.binning import Binning
from msimg_cli.datasets.dataset import Dataset
from msimg_cli.plugins import RepresentationOptions, State

_STRETCH = 10  # asinh is a logarithm down to about a tenth of the typical value, and linear through 0


def _log_sizes(values: np.ndarray) -> np.ndarray:
    return np.log(np.abs(values) + (values == 0))


@dataclass(frozen=True)
class LogRatios:
    """Each feature over its geometric mean in training, on a log scale. Zeros count in no mean.

    Each sample is first divided by its own mean ratio, which removes its dilution, unless
    `options.extra["normalise"]` is false.
    """

    accepts: ClassVar = "spectra"
    typical: np.ndarray
    normalise: bool = True

    @classmethod
    def fit(cls, training: Dataset, options: RepresentationOptions) -> Self:
        sums, counts = np.zeros((2, training.binning.n_bins))
        for block in training.blocks():
            sums += _log_sizes(block.samples).sum(axis=0)
            counts += (block.samples != 0).sum(axis=0)
        return cls(np.exp(sums / counts.clip(1)).astype(np.float32), options.extra.get("normalise", True))

    @classmethod
    def restore(cls, state: State, binning: Binning) -> Self:
        return cls(**state.arrays, **state.settings)

    def state(self) -> State:
        return State({"normalise": self.normalise}, {"typical": self.typical})

    def transform(self, sample: np.ndarray) -> np.ndarray:
        ratios = sample / self.typical
        if self.normalise:
            counts = (ratios != 0).sum(axis=-1, keepdims=True, dtype=np.float32)
            ratios /= np.exp(_log_sizes(ratios).sum(axis=-1, keepdims=True) / counts.clip(1))
        return np.arcsinh(_STRETCH * ratios)

    transform_many = transform
