"""Logarithms for a table of features, whose sizes may differ by many orders of magnitude."""

from dataclasses import dataclass
from typing import ClassVar, Self

import numpy as np

from msimg_cli.datasets.binning import Binning
from msimg_cli.datasets.dataset import Dataset
from msimg_cli.plugins import RepresentationOptions, State

# asinh is linear through 0, and a logarithm down to the typical value over its stretch. A feature that was
# always positive gets a long stretch, so that another instrument's far lower response is only an offset.
_STRETCH, _LONG_STRETCH = 10, 1e4


def _log_sizes(values: np.ndarray) -> np.ndarray:
    return np.log(np.abs(values) + (values == 0))


@dataclass(frozen=True)
class LogRatios:
    """Each feature over its geometric mean in training, on a log scale. Zeros count in no mean.

    Each sample is first divided by its own mean ratio, which removes its dilution, unless
    `options.extra["normalise"]` is false.
    """

    accepts: ClassVar = "spectra"
    typical: np.ndarray  # (features,), as is the next
    stretch: np.ndarray
    normalise: bool = True

    @classmethod
    def fit(cls, training: Dataset, options: RepresentationOptions) -> Self:
        sums, counts, n_positive = np.zeros((3, training.binning.n_bins))
        for block in training.blocks():
            sums += _log_sizes(block.samples).sum(axis=0)
            counts += (block.samples != 0).sum(axis=0)
            n_positive += (block.samples > 0).sum(axis=0)
        typical = np.exp(sums / counts.clip(1)).astype(np.float32)
        stretch = np.where(n_positive == len(training), _LONG_STRETCH, _STRETCH).astype(np.float32)
        return cls(typical, stretch, options.extra.get("normalise", True))

    @classmethod
    def restore(cls, state: State, binning: Binning) -> Self:
        return cls(state.arrays["typical"], state.arrays["stretch"], **state.settings)

    def state(self) -> State:
        return State({"normalise": self.normalise}, {"typical": self.typical, "stretch": self.stretch})

    def transform(self, sample: np.ndarray) -> np.ndarray:
        ratios = sample / self.typical
        if self.normalise:
            counts = (ratios != 0).sum(axis=-1, keepdims=True, dtype=np.float32)
            ratios /= np.exp(_log_sizes(ratios).sum(axis=-1, keepdims=True) / counts.clip(1))
        return np.arcsinh(self.stretch * ratios)

    transform_many = transform
