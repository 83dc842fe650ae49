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


def _cell_starts(columns: np.ndarray, offsets: np.ndarray) -> np.ndarray:
    """Whether each point lies in a later column than the one before it, or is the first of its scan."""
    found = np.empty(len(columns) + 1, bool)
    np.greater(columns[1:], columns[:-1], out=found[1:-1])
    found[offsets] = True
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
    is_first = _cell_starts(columns := places >> bits, offsets)
    repeats = np.flatnonzero(~is_first)
    if (columns.take(repeats) < columns.take(repeats - 1)).any():
        rows = np.repeat(np.arange(len(scans)), np.diff(offsets))
        order = np.argsort(rows * binning.n_bins + columns, kind="stable")
        places, intensity = places.take(order), intensity.take(order)
        is_first = _cell_starts(places >> bits, offsets)
        repeats = np.flatnonzero(~is_first)

    firsts = np.flatnonzero(is_first)
    values, cell_places = intensity.take(firsts), places.take(firsts)
    in_bin = cell_places.astype(in_bin_type(binning))
    if len(repeats):  # only the few cells of several points need a sum
        owners = repeats - np.arange(1, len(repeats) + 1)
        is_new = _cell_starts(owners, np.zeros(1, np.int64))
        cells, ranks = owners.compress(is_new), np.cumsum(is_new) - 1
        added = intensity.take(repeats).astype(float)
        sums = values.take(cells) + np.bincount(ranks, added)
        moments = np.bincount(ranks, added * (places.take(repeats) - cell_places.take(owners)))
        means = in_bin.take(cells) + moments / np.where(sums == 0, 1, sums) + 0.5
        values[cells], in_bin[cells] = sums, np.fmin(np.fmax(means, 0), 2**bits - 1)
    values = values.astype(np.float32, copy=False)
    columns = (cell_places >> bits).astype(np.int32, copy=False)
    if not (filled := values != 0).all():
        firsts, columns, values, in_bin = (own.compress(filled) for own in (firsts, columns, values, in_bin))
    return np.diff(firsts.searchsorted(offsets)), columns, values, in_bin
