"""The chromatographic peaks of one sparse run."""

import numpy as np

from msimg_cli.datasets.run import Run
from msimg_cli.system.compiled import compiled

MOST_PEAKS = 10_000
_MARGIN = 3  # rows of zeros around a trace, so that no look to either side leaves it


@compiled
def _by_column(
    offsets: np.ndarray, columns: np.ndarray, values: np.ndarray, n_bins: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The run by columns, with two empty ones on either side, and rows counted from the margin."""
    starts = np.zeros(n_bins + 6, np.int64)
    for column in columns:
        starts[column + 4] += 1
    starts = np.cumsum(starts)
    rows, moved = np.empty(len(values), np.int32), np.empty(len(values), np.float32)
    for row in range(len(offsets) - 1):
        for point in range(offsets[row], offsets[row + 1]):
            place = starts[columns[point] + 3]
            rows[place], moved[place] = row + _MARGIN, values[point]
            starts[columns[point] + 3] = place + 1
    return starts, rows, moved


@compiled
def _smoothed(trace: np.ndarray, row: int) -> float:
    return trace[row - 2] + trace[row + 2] + 2 * (trace[row - 1] + trace[row + 1]) + 3 * trace[row]


@compiled
def _half_width(trace: np.ndarray, apex: int, step: int) -> int:
    """Rows from `apex` until the smoothed trace is down to half, or 0 if it first rises higher or ends."""
    height, row = _smoothed(trace, apex), apex + step
    while _MARGIN <= row < len(trace) - _MARGIN:
        level = _smoothed(trace, row)
        if level <= height / 2:
            return abs(row - apex)
        if level > height or (level == height and step < 0):
            break
        row += step
    return 0


@compiled
def _scan(starts: np.ndarray, rows: np.ndarray, values: np.ndarray, n_rows: int, reach: int) -> np.ndarray:
    trace, tallest = np.zeros(n_rows + 2 * _MARGIN), np.zeros(n_rows + 2 * _MARGIN, np.float32)
    found = []
    for column in range(2, len(starts) - 4):
        around = range(starts[column - reach], starts[column + reach + 1])
        if starts[column] == starts[column + 1] or len(around) < 5:
            continue
        for point in around:
            trace[rows[point]] += values[point]
            tallest[rows[point]] = max(tallest[rows[point]], values[point])
        for point in range(starts[column], starts[column + 1]):
            row = rows[point]
            lowest = min(trace[row - 2], trace[row - 1], trace[row + 1], trace[row + 2])
            if lowest > 0 and values[point] == tallest[row]:
                before = _half_width(trace, row, -1)
                after = _half_width(trace, row, 1) if before else 0
                if after:
                    found.append((row - _MARGIN, column - 2, before + after, _smoothed(trace, row) / 9))
        for point in around:
            trace[rows[point]] = tallest[rows[point]] = 0
    peaks = np.empty((4, len(found)))
    for index, (row, column, width, height) in enumerate(found):
        peaks[0, index], peaks[1, index], peaks[2, index], peaks[3, index] = row, column, width, height
    return peaks


def find_peaks(run: Run, reach: int) -> np.ndarray:
    """int32 rows of the apex's row, its column, and the width at half height, for the highest peaks first.

    A column's trace is its sum with the `reach` (0 or 1) columns to either side, smoothed by weights
    1 2 3 2 1. An apex has signal in five consecutive rows, is the highest cell of its trace in its row,
    and is a point from which the trace falls to half on both sides before it rises higher. So spikes
    and steady background are not peaks, and no peak width has to be given.
    """
    peaks = _scan(*_by_column(run.offsets, run.columns, run.values, run.n_bins), run.shape[0], reach)
    return peaks[:3, np.argsort(-peaks[3], kind="stable")[:MOST_PEAKS]].astype(np.int32)
