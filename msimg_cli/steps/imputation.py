"""Filling in the missing values of a feature table."""

from dataclasses import dataclass, replace

import numpy as np

from msimg_cli.datasets.binning import Binning
from msimg_cli.datasets.dataset import Dataset
from msimg_cli.datasets.study import Block
from msimg_cli.plugins import State
from msimg_cli.steps.step import Step


@dataclass(frozen=True)
class Imputation(Step):
    """A value that was not detected becomes the lowest that its feature had in training.

    A feature that a new table lacks altogether was not looked for, and gets a typical value instead.
    """

    lowest: np.ndarray  # (features,), as is the next
    typical: np.ndarray  # the square of the mean root, which lies near the median
    absent: np.ndarray | None = None

    @classmethod
    def fit(cls, training: Dataset) -> "Imputation":
        lowest, roots, n_missing = np.float32(np.nan), np.zeros(()), np.zeros(())
        for block in training.blocks():
            lowest = np.fmin(lowest, np.fmin.reduce(block.samples))
            roots = roots + np.nansum(_signed_power(block.samples, 0.5), axis=0)
            n_missing = n_missing + np.isnan(block.samples).sum(axis=0)
        lowest = np.nan_to_num(lowest)
        mean_root = (roots + n_missing * _signed_power(lowest, 0.5)) / len(training)
        return cls(np.asarray(lowest), _signed_power(mean_root, 2).astype(np.float32))

    @classmethod
    def restore(cls, state: State, binning: Binning) -> "Imputation":
        return cls(**state.arrays)

    def state(self) -> State:
        return State(arrays={name: array for name, array in vars(self).items() if array is not None})

    def lacking(self, absent: np.ndarray) -> "Imputation":
        """The step for a table that does not have the features at which `absent` is true."""
        return replace(self, absent=absent if absent.any() else None)

    def transform(self, block: Block) -> np.ndarray:
        filled = np.where(np.isnan(block.samples), self.lowest, block.samples)
        if self.absent is not None:
            usual = _signed_power(self.typical[~self.absent], 0.5).sum() or 1
            levels = _signed_power(filled[:, ~self.absent], 0.5).sum(axis=1, keepdims=True) / usual
            filled[:, self.absent] = self.typical[self.absent] * levels**2
        return filled


def _signed_power(values: np.ndarray | np.floating, power: float) -> np.ndarray:
    return np.copysign(np.abs(values) ** power, values)
