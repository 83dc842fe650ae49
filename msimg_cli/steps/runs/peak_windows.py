"""Peaks that recur across runs, as windows of cells, and a run's area in each window."""

from collections.abc import Sequence

import numpy as np

from msimg_cli.datasets.run import Run
from msimg_cli.system.compiled import compiled

MOST_WINDOWS = 20_000
DRIFT_WIDTHS = 2  # how far an apex may lie from its seed, in median peak widths
LEAST_SHARE = 0.1  # of the runs must show a peak, and at least two


@compiled
def _claim(seeds: np.ndarray, firsts: np.ndarray, stops: np.ndarray) -> np.ndarray:
    """The seed that each peak belongs to. A free seed takes the free peaks in each of its spans."""
    owners = np.full(len(seeds), -1)
    for seed in seeds:
        if owners[seed] < 0:
            for span in range(len(firsts)):
                for peak in range(firsts[span, seed], stops[span, seed]):
                    if owners[peak] < 0:
                        owners[peak] = seed
    return owners


def common_windows(peak_lists: Sequence[np.ndarray], reach: int) -> np.ndarray:
    """int64 rows of first row, stop row, first column and stop column, in order of column.

    `peak_lists` holds what `find_peaks` gave for each run. The peak with the most neighbours claims them,
    then the next that is free, and so on. A window spans the apexes, and a peak width to either side.
    """
    rows, columns, widths = np.concatenate(peak_lists, axis=1)
    if len(rows) == 0:
        return np.empty((4, 0), np.int64)
    runs = np.repeat(np.arange(len(peak_lists)), [peaks.shape[1] for peaks in peak_lists])
    drift = int(DRIFT_WIDTHS * np.median(widths))
    stride = int(rows.max()) + drift + 1
    keys = columns.astype(np.int64) * stride + rows
    order = np.argsort(keys, kind="stable")
    keys, rows, columns, widths, runs = (array[order] for array in (keys, rows, columns, widths, runs))
    beside = stride * np.arange(-reach, reach + 1)[:, None]
    firsts, stops = (
        np.searchsorted(keys, keys + beside - drift),
        np.searchsorted(keys, keys + beside + drift + 1),
    )
    owners = _claim(np.argsort((firsts - stops).sum(axis=0), kind="stable"), firsts, stops)

    order = np.lexsort((runs, owners))
    owners, rows, widths, runs = (array[order] for array in (owners, rows, widths, runs))
    is_first = np.diff(owners, prepend=-1) != 0
    starts = np.flatnonzero(is_first)
    n_runs = np.add.reduceat(is_first | (np.diff(runs, prepend=-1) != 0), starts, dtype=np.int64)
    width = np.add.reduceat(widths, starts, dtype=np.int64) // np.diff(starts, append=len(owners))
    earliest, latest = np.minimum.reduceat(rows, starts), np.maximum.reduceat(rows, starts)
    column = columns[owners[starts]]
    windows = np.stack(
        [np.maximum(earliest - width, 0), latest + width + 1, column - reach, column + reach + 1]
    )
    commonest = np.argsort(-n_runs, kind="stable")[:MOST_WINDOWS]
    least = max(min(2, len(peak_lists)), LEAST_SHARE * len(peak_lists))
    return np.ascontiguousarray(windows[:, np.sort(commonest[n_runs[commonest] >= least])])


@compiled
def _sums(offsets: np.ndarray, columns: np.ndarray, values: np.ndarray, windows: np.ndarray) -> np.ndarray:
    areas = np.zeros(windows.shape[1])
    # In order of time, neighbouring windows search the same rows, which are then in the cache.
    for window in np.argsort(windows[0]):
        for row in range(windows[0, window], min(windows[1, window], len(offsets) - 1)):
            point, stop = offsets[row], offsets[row + 1]
            point += np.searchsorted(columns[point:stop], windows[2, window])
            while point < stop and columns[point] < windows[3, window]:
                areas[window] += values[point]
                point += 1
    return areas


def window_areas(run: Run, windows: np.ndarray) -> np.ndarray:
    """The sum of the cells in each window, whether or not this run shows a peak there."""
    return _sums(run.offsets, run.columns, run.values, windows)
