"""Two plain ways to scale a spectrum."""

from dataclasses import dataclass
from typing import ClassVar, Self

import numpy as np

from msimg_cli.datasets.binning import Binning
from msimg_cli.datasets.dataset import Dataset
from msimg_cli.plugins import RepresentationOptions, State


@dataclass(frozen=True)
class MinMax:
    """Seddiki's scaling: each bin to [0, 1] over the training spectra. Other spectra are clipped to that."""

    accepts: ClassVar = "spectra"
    low: np.ndarray
    span: np.ndarray

    @classmethod
    def fit(cls, training: Dataset, options: RepresentationOptions) -> Self:
        extremes = np.array([(block.samples.min(0), block.samples.max(0)) for block in training.blocks()])
        low, high = extremes[:, 0].min(axis=0), extremes[:, 1].max(axis=0)
        # A bin that never varied in training stays 0.
        return cls(low, np.where(high > low, high - low, np.inf).astype(np.float32))

    @classmethod
    def restore(cls, state: State, binning: Binning) -> Self:
        return cls(**state.arrays)

    def state(self) -> State:
        return State(arrays={"low": self.low, "span": self.span})

    def transform(self, sample: np.ndarray) -> np.ndarray:
        return np.clip((sample - self.low) / self.span, 0, 1)

    transform_many = transform


class Root:
    """Signed square roots, scaled to a mean magnitude of 1. Nothing is fitted."""

    accepts: ClassVar = "spectra"

    @classmethod
    def fit(cls, training: Dataset, options: RepresentationOptions) -> Self:
        return cls()

    @classmethod
    def restore(cls, state: State, binning: Binning) -> Self:
        return cls()

    def state(self) -> State:
        return State()

    def transform(self, sample: np.ndarray) -> np.ndarray:
        is_signed = not sample.min() >= 0
        roots = np.sqrt(np.abs(sample) if is_signed else sample)
        means = roots.mean(axis=-1, keepdims=True)
        roots *= 1 / np.where(means > 0, means, 1)
        return np.copysign(roots, sample) if is_signed else roots

    transform_many = transform
