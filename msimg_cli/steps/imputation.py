"""Filling in the missing values of a feature table."""

from dataclasses import dataclass

import numpy as np

from msimg_cli.datasets.binning import Binning
from msimg_cli.datasets.dataset import Dataset
from msimg_cli.datasets.study import Block
from msimg_cli.plugins import State
from msimg_cli.steps.step import Step


@dataclass(frozen=True)
class Imputation(Step):
    """A value that was not detected becomes the lowest that its feature had in training."""

    lowest: np.ndarray

    @classmethod
    def fit(cls, training: Dataset) -> "Imputation":
        lowest = np.fmin.reduce([np.fmin.reduce(block.samples) for block in training.blocks()])
        return cls(np.nan_to_num(lowest))

    @classmethod
    def restore(cls, state: State, binning: Binning) -> "Imputation":
        return cls(state.arrays["lowest"])

    def state(self) -> State:
        return State(arrays={"lowest": self.lowest})

    def transform(self, block: Block) -> np.ndarray:
        return np.where(np.isnan(block.samples), self.lowest, block.samples)
