"""Scans onto a common time grid, with no row left empty or doubled by a run's own scan rate."""

import numpy as np

from msimg_cli.datasets.binning import Binning
from msimg_cli.datasets.run import Run, scan_period
from msimg_cli.system.compiled import compiled

_LONGEST_GAP = 10  # in scan periods; a row further than this from any scan stays empty


@compiled
def _merge(
    columns: np.ndarray,
    values: np.ndarray,
    first: int,
    stop: int,
    out_columns: np.ndarray,
    out_values: np.ndarray,
    start: int,
    end: int,
) -> int:
    """Add the cells `first:stop` to the row `start:end` of the output, and return its new end."""
    # Merging from the back needs no second buffer; shared columns leave a hole, closed afterwards.
    old, new, write = end - 1, stop - 1, end + stop - first - 1
    top = write
    while new >= first:
        if old >= start and out_columns[old] >= columns[new]:
            shared = out_columns[old] == columns[new]
            out_columns[write], out_values[write] = out_columns[old], out_values[old] + shared * values[new]
            old, new = old - 1, new - shared
        else:
            out_columns[write], out_values[write] = columns[new], values[new]
            new -= 1
        write -= 1
    end = old + 1
    for cell in range(write + 1, top + 1):
        out_columns[end], out_values[end] = out_columns[cell], out_values[cell]
        end += out_values[cell] != 0
    return end


@compiled
def _average_rows(
    offsets: np.ndarray,
    columns: np.ndarray,
    values: np.ndarray,
    order: np.ndarray,
    starts: np.ndarray,
    stops: np.ndarray,
    out_offsets: np.ndarray,
    out_columns: np.ndarray,
    out_values: np.ndarray,
) -> None:
    end = 0
    for row in range(len(starts)):
        start = end
        for scan in order[starts[row] : stops[row]]:
            first, stop = offsets[scan], offsets[scan + 1]
            if end == start:
                for cell in range(np.uint64(stop - first)):
                    out_columns[np.uint64(start) + cell] = columns[np.uint64(first) + cell]
                    out_values[np.uint64(start) + cell] = values[np.uint64(first) + cell]
                end += stop - first
            else:
                end = _merge(columns, values, first, stop, out_columns, out_values, start, end)
        if stops[row] - starts[row] > 1:
            for cell in range(start, end):
                out_values[cell] /= stops[row] - starts[row]
        out_offsets[row + 1] = end


def average_rows(run: Run, order: np.ndarray, starts: np.ndarray, stops: np.ndarray) -> Run:
    """Row `i` of the result is the mean of the rows `order[starts[i]:stops[i]]`, or empty with none."""
    taken = np.flatnonzero(stops > starts)
    if (stops - starts).max(initial=0) == 1 and (np.diff(rows := order[starts[taken]]) == 1).all():
        counts = np.zeros(len(starts) + 1, np.int64)  # a stretch of rows stays as it is: nothing is copied
        counts[taken + 1] = np.diff(run.offsets)[rows]
        cells = slice(run.offsets[rows[0]], run.offsets[rows[-1] + 1])
        return Run(np.cumsum(counts), run.columns[cells], run.values[cells], run.n_bins)
    before = np.concatenate([[0], np.cumsum(np.diff(run.offsets)[order])])
    most = int((before[stops] - before[starts]).sum())
    offsets = np.zeros(len(starts) + 1, np.int64)
    columns, values = np.empty(most, np.int32), np.empty(most, np.float32)
    _average_rows(run.offsets, run.columns, run.values, order, starts, stops, offsets, columns, values)
    return Run(offsets, columns[: offsets[-1]], values[: offsets[-1]], run.n_bins)


def place_scans(scans: Run, rt_seconds: np.ndarray, binning: Binning) -> Run:
    """A row is the mean of the scans in its span of time or, where there is none, the nearest scan."""
    if binning.rows == "scans":
        return scans
    order = np.argsort(rt_seconds, kind="stable")
    positions = (rt_seconds[order] - binning.rt_min_s) / binning.row_period_s
    rows, own_rows = np.arange(binning.n_rows), np.floor(positions + 0.5)
    starts, stops = np.searchsorted(own_rows, rows, "left"), np.searchsorted(own_rows, rows, "right")
    between = np.flatnonzero((starts == stops) & (starts > 0) & (starts < len(order)))
    after = starts[between]
    nearest = after - (between - positions[after - 1] <= positions[after] - between)
    reach = _LONGEST_GAP * max(1, scan_period(positions))
    close = np.abs(positions[nearest] - between) <= reach
    starts[between[close]], stops[between[close]] = nearest[close], nearest[close] + 1
    return average_rows(scans, order, starts, stops)
