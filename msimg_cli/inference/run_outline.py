"""A run summed into a coarse time × m/z grid. It stands apart so that spectra never import numba."""

import numpy as np

from msimg_cli.compiled import compiled
from msimg_cli.runs.run import Run

_TIMES, _COLUMNS = 6, 512


@compiled
def _sum_into(
    grid: np.ndarray, offsets: np.ndarray, columns: np.ndarray, values: np.ndarray, shift: int
) -> None:
    n_rows = len(offsets) - 1
    line = np.empty(grid.shape[1])
    for row in range(n_rows):
        line[:] = 0
        for point in range(offsets[row], offsets[row + 1]):
            line[columns[point] >> shift] += values[point]
        # A row is shared between the two nearest times, so that a little drift changes little.
        place = (row + 0.5) / n_rows * (len(grid) - 1)
        before = int(place)
        for column in range(len(line)):
            grid[before, column] += (before + 1 - place) * line[column]
            grid[before + 1, column] += (place - before) * line[column]


def run_outline(run: Run) -> np.ndarray:
    shift = ((run.n_bins - 1) // _COLUMNS).bit_length()
    grid = np.zeros((_TIMES, ((run.n_bins - 1) >> shift) + 1))
    _sum_into(grid, run.offsets, run.columns, run.values, shift)
    return np.maximum(grid.reshape(-1), 0)
