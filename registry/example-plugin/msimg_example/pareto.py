"""A representation: each m/z column is centred, then divided by the root of its standard deviation."""

from dataclasses import dataclass
from typing import ClassVar, Literal, Self

import numpy as np

from msimg_cli.datasets.binning import Binning
from msimg_cli.datasets.dataset import Dataset
from msimg_cli.plugins import RepresentationOptions, State


def _relative(spectrum: np.ndarray) -> np.ndarray:
    return spectrum / (np.abs(spectrum).mean() or 1)


@dataclass(frozen=True)
class Pareto:
    mean: np.ndarray
    scale: np.ndarray

    accepts: ClassVar[Literal["runs", "spectra"]] = "spectra"

    @classmethod
    def fit(cls, training: Dataset, options: RepresentationOptions) -> Self:
        """msimg calls this in each fold, with that fold's training samples only."""
        spectra = np.stack([_relative(spectrum) for spectrum in training])
        deviation = spectra.std(axis=0)
        return cls(spectra.mean(axis=0), np.sqrt(np.where(deviation > 0, deviation, 1)))

    def transform(self, sample: np.ndarray) -> np.ndarray:
        return ((_relative(sample) - self.mean) / self.scale).astype(np.float32)

    def state(self) -> State:
        return State(arrays={"mean": self.mean, "scale": self.scale})

    @classmethod
    def restore(cls, state: State, binning: Binning) -> Self:
        return cls(state.arrays["mean"], state.arrays["scale"])
