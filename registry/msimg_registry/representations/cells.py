"""The whole run as one vector: the cube roots of its sums in cells of time × m/z."""

import math
from dataclasses import dataclass
from typing import ClassVar, Self

import numpy as np

from msimg_cli.datasets.binning import Binning
from msimg_cli.datasets.dataset import Dataset
from msimg_cli.datasets.run import Run
from msimg_cli.datasets.subsampling import thinned
from msimg_cli.plugins import RepresentationOptions, State
from msimg_cli.steps.runs.pooling import pool

_CELL_SECONDS, _CELL_DA = 40.0, 0.1
MOST_POOLED, MOST_KEPT = 1 << 23, 1 << 18
_SURVEYED_RUNS = 32


def _unit_roots(sums: np.ndarray) -> np.ndarray:
    """With a mean magnitude of 1, so that the amount injected drops out."""
    roots = np.cbrt(sums)
    return roots / (np.abs(roots).mean() or np.float32(1))


def _all_cells(run: Run, row_step: int, column_step: int, n_rows: int) -> np.ndarray:
    return np.abs(_unit_roots(pool(run, row_step, column_step, n_rows).ravel()))


@dataclass(frozen=True)
class Cells:
    """Keeps the cells with most signal in the training runs, in which every class counts alike.

    `options.extra` may give `cell_seconds` and `cell_da`. Cells grow where their grid would be very large.
    """

    accepts: ClassVar = "runs"
    row_step: int
    column_step: int
    n_rows: int
    kept: np.ndarray  # int32 positions in the flattened grid

    @classmethod
    def fit(cls, training: Dataset, options: RepresentationOptions) -> Self:
        binning = training.binning
        row_step = max(1, round(options.extra.get("cell_seconds", _CELL_SECONDS) / binning.row_period_s))
        column_step = max(1, round(options.extra.get("cell_da", _CELL_DA) / binning.bin_size_da))
        excess = binning.n_rows / row_step * binning.n_bins / column_step / MOST_POOLED
        if excess > 1:
            row_step, column_step = (math.ceil(step * math.sqrt(excess)) for step in (row_step, column_step))
        surveyed = thinned(training, _SURVEYED_RUNS).each(_all_cells, row_step, column_step, binning.n_rows)
        total = sum(surveyed, np.zeros((), np.float32))
        count = int(np.clip(np.count_nonzero(total), 1, MOST_KEPT))
        strongest = np.argpartition(-total, count - 1)[:count]
        return cls(row_step, column_step, binning.n_rows, np.sort(strongest).astype(np.int32))

    @classmethod
    def restore(cls, state: State, binning: Binning) -> Self:
        return cls(**state.settings, n_rows=binning.n_rows, kept=state.arrays["kept"])

    def state(self) -> State:
        return State({"row_step": self.row_step, "column_step": self.column_step}, {"kept": self.kept})

    def transform(self, sample: Run) -> np.ndarray:
        return _unit_roots(pool(sample, self.row_step, self.column_step, self.n_rows).ravel()[self.kept])
