"""MSIMG's binning (equations 1 and 2): each scan becomes one sparse row of summed intensities."""

from dataclasses import replace

import numpy as np

from msimg_cli.compiled import compiled, read_only
from msimg_cli.datasets.binning import Binning
from msimg_cli.readers.scans import Scans

_UNSORTED = -1


@compiled
def _accumulate(
    mz: np.ndarray,
    intensity: np.ndarray,
    offsets: np.ndarray,
    axis: tuple[float, float, float],
    n_bins: int,
    ends: np.ndarray,
    columns: np.ndarray,
    values: np.ndarray,
) -> int:
    low, high, size = axis
    filled = np.uint64(0)  # unsigned indices spare numba its test for negative ones
    for scan in range(len(offsets) - 1):
        last, total = -1, 0.0
        for point in range(np.uint64(offsets[scan]), np.uint64(offsets[scan + 1])):
            if not low <= mz[point] < high:
                continue
            column = min(int((mz[point] - low) / size), n_bins - 1)
            if column < last:
                return _UNSORTED
            # Free of branches: whether a point opens a new cell cannot be predicted.
            filled += np.uint64((column != last) & (np.float32(total) != 0))
            total = total * (column == last) + intensity[point]
            columns[filled], values[filled], last = column, total, column
        filled += np.uint64(np.float32(total) != 0)
        ends[scan] = filled
    return int(np.int64(filled))


def _sorted(scans: Scans) -> Scans:
    order = np.concatenate(
        [start + np.argsort(scans.scan(i)[0], kind="stable") for i, start in enumerate(scans.offsets[:-1])]
    )
    return replace(scans, mz=scans.mz[order], intensity=scans.intensity[order])


def sparse_rows(scans: Scans, binning: Binning) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The count of non-zero cells in each scan's row, then the columns and the values of all of them."""
    ends = np.empty(len(scans), np.int64)
    columns, values = np.empty(len(scans.mz), np.int32), np.empty(len(scans.mz), np.float32)
    axis = float(binning.mz_min), float(binning.mz_max), float(binning.bin_size_da)
    points = read_only(scans.mz), read_only(scans.intensity), read_only(scans.offsets)
    filled = _accumulate(*points, axis, binning.n_bins, ends, columns, values)
    if filled == _UNSORTED:
        return sparse_rows(_sorted(scans), binning)
    return np.diff(ends, prepend=0), columns[:filled], values[:filled]
