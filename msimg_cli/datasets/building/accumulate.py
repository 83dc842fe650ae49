"""MSIMG's binning (equations 1 and 2): each scan becomes one sparse row of summed intensities.

This is NumPy and not numba, whose start in each worker takes as long as binning several full runs.
"""

import numpy as np

from msimg_cli.datasets.binning import Binning
from msimg_cli.readers.scans import Scans


def even_columns(mz: np.ndarray, binning: Binning, dtype: type) -> np.ndarray:
    """Equation 1. It means nothing for an m/z outside the axis."""
    position = mz - binning.mz_min
    position /= binning.bin_size_da
    columns: np.ndarray = position.astype(dtype)
    if columns.max(initial=0) >= binning.n_bins:  # rounding can put the last m/z one column too far
        np.minimum(columns, binning.n_bins - 1, out=columns)
    return columns


def _against_previous(compare: np.ufunc, columns: np.ndarray, offsets: np.ndarray) -> np.ndarray:
    """Each point's column compared with that of the point before it. False for the first of a scan."""
    found = np.empty(len(columns) + 1, bool)
    compare(columns[1:], columns[:-1], out=found[1:-1])
    found[offsets] = False
    return found[:-1]


def sparse_rows(scans: Scans, binning: Binning) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The count of non-zero cells in each scan's row, then the columns and the values of all of them."""
    mz, intensity, offsets = scans.mz, scans.intensity, scans.offsets
    if scans.mz_extent[0] < binning.mz_min or scans.mz_extent[1] >= binning.mz_max:
        inside = np.flatnonzero((mz >= binning.mz_min) & (mz < binning.mz_max))
        mz, intensity, offsets = mz.take(inside), intensity.take(inside), inside.searchsorted(offsets)
    columns = even_columns(mz, binning, np.int32)
    if _against_previous(np.less, columns, offsets).any():
        rows = np.repeat(np.arange(len(scans)), np.diff(offsets))
        order = np.argsort(rows * binning.n_bins + columns, kind="stable")
        columns, intensity = columns.take(order), intensity.take(order)

    repeated = _against_previous(np.equal, columns, offsets)
    firsts, repeats = np.flatnonzero(~repeated), np.flatnonzero(repeated)
    sums = intensity.take(firsts).astype(np.float64, copy=False)
    np.add.at(sums, repeats - np.arange(1, len(repeats) + 1), intensity.take(repeats).astype(np.float64))
    values = sums.astype(np.float32)
    if not (filled := values != 0).all():
        firsts, values = firsts.compress(filled), values.compress(filled)
    return np.diff(firsts.searchsorted(offsets)), columns.take(firsts), values
