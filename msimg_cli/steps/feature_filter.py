"""Dropping the features of a table that blanks or QCs show to be unreliable."""

from dataclasses import dataclass

import numpy as np

from msimg_cli.datasets.binning import Binning
from msimg_cli.datasets.dataset import Dataset
from msimg_cli.datasets.study import Block
from msimg_cli.datasets.subsampling import thinned
from msimg_cli.plugins import State
from msimg_cli.steps.imputation import Imputation
from msimg_cli.steps.step import Step

_LEAST_OVER_BLANKS = 3
_MOST_QC_VARIATION = 0.3  # relative standard deviation
_MOST_DISPERSION = 0.5  # of the QCs, over that of the samples
_FEWEST_QCS, _MOST_SAMPLES = 5, 1000


def _variation(values: np.ndarray, batches: np.ndarray) -> np.ndarray:
    """Each feature's relative standard deviation, pooled within batches."""
    names = np.unique(batches)
    squares = np.zeros(values.shape[1])
    for name in names:
        own = values[batches == name].astype(np.float64)
        squares += len(own) * own.var(axis=0) / np.maximum(own.mean(axis=0) ** 2, 1e-300)
    return np.sqrt(squares / max(1, len(values) - len(names)))


@dataclass(frozen=True)
class FeatureFilter(Step):
    """Sets a feature to 0 if it is background or imprecise. It uses no labels.

    Background: even the strongest twentieth of the samples stay under three times the median blank.
    Imprecise: the QCs vary by over 30 %, and by over half as much as the samples.
    """

    kept: np.ndarray  # bool (features,)

    @classmethod
    def fit(cls, training: Dataset) -> "FeatureFilter":
        block = thinned(training, _MOST_SAMPLES).with_controls().block(slice(None))
        samples, qcs, blanks = (block.study.roles == role for role in ("sample", "qc", "blank"))
        values, kept = Imputation.fit(training).transform(block), np.ones(training.binning.n_bins, bool)
        if blanks.any():
            strong = np.quantile(values[samples], 0.95, axis=0)
            kept &= strong >= _LEAST_OVER_BLANKS * np.median(values[blanks], axis=0)
        if qcs.sum() >= _FEWEST_QCS:
            of_qcs, of_samples = (_variation(values[own], block.study.batches[own]) for own in (qcs, samples))
            kept &= of_qcs <= np.maximum(_MOST_QC_VARIATION, _MOST_DISPERSION * of_samples)
        return cls(kept if kept.any() else ~kept)

    @classmethod
    def restore(cls, state: State, binning: Binning) -> "FeatureFilter":
        return cls(**state.arrays)

    def state(self) -> State:
        return State(arrays={"kept": self.kept})

    def transform(self, block: Block) -> np.ndarray:
        return np.where(self.kept, block.samples, np.float32(0))
