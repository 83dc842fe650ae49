"""A run summed into a coarse, dense grid."""

import numpy as np

from msimg_cli.datasets.run import Run
from msimg_cli.system.compiled import compiled


@compiled
def _pool(
    offsets: np.ndarray,
    columns: np.ndarray,
    values: np.ndarray,
    per_row: float,
    per_column: float,
    out: np.ndarray,
) -> None:
    places = np.empty(np.diff(offsets).max() if len(offsets) > 1 else 0, np.uint32)
    for row in range(len(offsets) - 1):
        band = int((row + 0.5) * per_row)
        if band >= len(out):
            break
        own = slice(offsets[row], offsets[row + 1])
        line, own_columns, own_values = out[band], columns[own], values[own]
        for cell in range(len(own_columns)):
            places[cell] = np.int32((own_columns[cell] + 0.5) * per_column)
        # Neighbours mostly add to one sum, and must wait for each other. Four quarters of a row need not.
        quarter = len(own_columns) // 4
        for first in range(quarter):
            for part in range(4):
                at = np.uint64(first + part * quarter)
                line[places[at]] += own_values[at]
        for cell in range(4 * quarter, len(own_columns)):
            line[places[cell]] += own_values[cell]


def pooled_shape(shape: tuple[int, int], row_step: float, column_step: float) -> tuple[int, int]:
    return int((shape[0] - 0.5) * (1 / row_step)) + 1, int((shape[1] - 0.5) * (1 / column_step)) + 1


def pool(run: Run, row_step: float, column_step: float, n_rows: int | None = None) -> np.ndarray:
    """float32 sums over cells of `row_step` × `column_step`, which need not be whole numbers.

    With `n_rows`, the run is taken to be that long: under `--rows scans` runs differ in length.
    """
    out = np.zeros(pooled_shape((n_rows or run.shape[0], run.n_bins), row_step, column_step), np.float32)
    _pool(run.offsets, run.columns, run.values, 1 / row_step, 1 / column_step, out)
    return out


def log_pooled(run: Run, row_step: float, column_step: float, n_rows: int) -> np.ndarray:
    """Pooled, in units of the run's median cell, on a log scale: the amount injected drops out."""
    sample = run.values[:: 1 + len(run.values) // 20_000]
    unit = np.float32(np.median(np.abs(sample)) if len(sample) else 1)
    return np.log1p(np.maximum(pool(run, row_step, column_step, n_rows), 0) / unit)
