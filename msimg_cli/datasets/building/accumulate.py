"""MSIMG's binning (equations 1 and 2): each scan becomes one sparse row of summed intensities.

This is NumPy and not numba, whose start in each worker takes as long as binning several full runs.
"""

import numpy as np

from msimg_cli.datasets.binning import Binning
from msimg_cli.datasets.raw_mz import in_bin_type
from msimg_cli.readers.scans import Scans


def even_columns(mz: np.ndarray, binning: Binning, dtype: type, steps: int = 1) -> np.ndarray:
    """Equation 1, counted in `steps` to a bin, a power of two. It is void for an m/z off the axis."""
    start = binning.mz_min if binning.grid_start is None else binning.grid_start
    position = mz - start
    position /= binning.bin_size_da / steps
    columns: np.ndarray = position.astype(dtype)
    if skipped := round((binning.mz_min - start) / binning.bin_size_da):
        columns = np.maximum(columns - skipped * steps, 0)
    if int(columns.max(initial=0)) >= binning.n_bins * steps:  # rounding can put the last m/z one too far
        np.minimum(columns, binning.n_bins * steps - 1, out=columns)
    return columns


def is_on_axis(mz: np.ndarray, binning: Binning) -> np.ndarray:
    if binning.grid_start is None or binning.mz_points:
        return (mz >= binning.mz_min) & (mz < binning.mz_max)
    first = round((binning.mz_min - binning.grid_start) / binning.bin_size_da)
    position = (mz - binning.grid_start) / binning.bin_size_da
    return (position >= first) & (position < first + binning.n_bins) & (mz < binning.mz_max * (1 + 1e-12))


def _against_previous(compare: np.ufunc, columns: np.ndarray, offsets: np.ndarray) -> np.ndarray:
    """Each point's column compared with that of the point before it. False for the first of a scan."""
    found = np.empty(len(columns) + 1, bool)
    compare(columns[1:], columns[:-1], out=found[1:-1])
    found[offsets] = False
    return found[:-1]


def sparse_rows(scans: Scans, binning: Binning) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """The count of non-zero cells in each scan's row, then each cell's column, value and m/z in its bin."""
    mz, intensity, offsets = scans.mz, scans.intensity, scans.offsets
    if scans.mz_extent[0] <= binning.mz_min or scans.mz_extent[1] >= binning.mz_max:
        inside = np.flatnonzero(is_on_axis(mz, binning))
        mz, intensity, offsets = mz.take(inside), intensity.take(inside), inside.searchsorted(offsets)
    # The high bits of a place are its column, and the low bits say where in the bin it lies.
    bits = np.iinfo(in_bin_type(binning)).bits
    is_narrow = (min(scans.mz_extent[1], binning.mz_max) / binning.bin_size_da + 1) * 2**bits < 2**31
    places = even_columns(mz, binning, np.int32 if is_narrow and binning.mz_min >= 0 else np.int64, 2**bits)
    columns, in_bin = (places >> bits).astype(np.int32, copy=False), places.astype(in_bin_type(binning))
    if _against_previous(np.less, columns, offsets).any():
        rows = np.repeat(np.arange(len(scans)), np.diff(offsets))
        order = np.argsort(rows * binning.n_bins + columns, kind="stable")
        columns, in_bin, intensity = columns.take(order), in_bin.take(order), intensity.take(order)

    repeated = _against_previous(np.equal, columns, offsets)
    repeats, is_first = np.flatnonzero(repeated), ~repeated
    values, cell_in_bin = intensity[is_first].astype(np.float32, copy=False), in_bin[is_first]
    if len(repeats):
        # Only the cells of several points need a sum. Each is a stretch that starts before its repeats.
        starts = np.flatnonzero(np.diff(repeats, prepend=-2) > 1)
        points, firsts = np.insert(repeats, starts, repeats[starts] - 1), starts + np.arange(len(starts))
        cells, weights = repeats[starts] - 1 - starts, intensity.take(points).astype(np.float64)
        values[cells] = np.add.reduceat(weights, firsts)
        weights = np.abs(weights) + np.finfo(np.float32).tiny
        mean = np.add.reduceat(weights * in_bin.take(points), firsts) / np.add.reduceat(weights, firsts)
        cell_in_bin[cells] = mean + 0.5
    columns, offsets = columns[is_first], offsets - repeats.searchsorted(offsets)
    if not (filled := values != 0).all():
        offsets = offsets - np.flatnonzero(~filled).searchsorted(offsets)
        columns, values, cell_in_bin = columns[filled], values[filled], cell_in_bin[filled]
    return np.diff(offsets), columns, values, cell_in_bin
