"""The whole run as one vector: its sums in cells of time × m/z, on a log scale."""

import math
from dataclasses import dataclass
from typing import ClassVar, Self

import numpy as np

from msimg_cli.datasets.binning import Binning
from msimg_cli.datasets.dataset import Dataset
from msimg_cli.plugins import RepresentationOptions, State
from msimg_cli.runs.pooling import log_pooled
from msimg_cli.runs.run import Run

_TIME_CELLS = 16
_MOST_POOLED, _MOST_KEPT = 2_000_000, 50_000


@dataclass(frozen=True)
class Cells:
    """Keeps the cells with most signal in the training runs. Labels play no part."""

    accepts: ClassVar = "runs"
    row_step: int
    column_step: int
    n_rows: int
    kept: np.ndarray  # int32 positions in the flattened grid

    @classmethod
    def fit(cls, training: Dataset, options: RepresentationOptions) -> Self:
        binning = training.binning
        seconds = options.extra.get("cell_seconds") or binning.n_rows * binning.row_period_s / _TIME_CELLS
        row_step = max(1, round(seconds / binning.row_period_s))
        fitting = math.ceil(math.ceil(binning.n_rows / row_step) * binning.n_bins / _MOST_POOLED)
        column_step = max(fitting, round(options.extra.get("cell_da", 0) / binning.bin_size_da))
        total = sum(training.each(log_pooled, row_step, column_step, binning.n_rows), np.zeros(())).ravel()
        strongest = np.argsort(-total, kind="stable")[: min(_MOST_KEPT, np.count_nonzero(total))]
        return cls(row_step, column_step, binning.n_rows, np.sort(strongest).astype(np.int32))

    @classmethod
    def restore(cls, state: State, binning: Binning) -> Self:
        return cls(**state.settings, n_rows=binning.n_rows, kept=state.arrays["kept"])

    def state(self) -> State:
        return State({"row_step": self.row_step, "column_step": self.column_step}, {"kept": self.kept})

    def transform(self, sample: Run) -> np.ndarray:
        return log_pooled(sample, self.row_step, self.column_step, self.n_rows).ravel()[self.kept]
