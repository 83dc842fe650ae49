"""Spectra onto a dataset's m/z axis: centroids are summed, and profiles are rebinned by area."""

from typing import ClassVar

import numpy as np

from msimg_cli.datasets.binning import Binning
from msimg_cli.datasets.building.accumulate import even_columns, is_on_axis
from msimg_cli.readers.scans import Scans

_CHUNK_CELLS = 1 << 20
_SAMPLED_SCANS = 40  # of a file, at least; an ion shows in many scans or pixels in a row
_GAP = 8  # a step this many times as long as both of its neighbours is a stretch with no signal


def columns_of(mz: np.ndarray, binning: Binning) -> np.ndarray:
    """The column of each m/z, or `n_bins` for one outside the axis."""
    if binning.mz_points:
        columns = np.minimum(np.searchsorted(binning.mz_edges, mz, "right"), binning.n_bins) - 1
    else:
        columns = even_columns(mz, binning, np.int64)
    columns[~is_on_axis(mz, binning)] = binning.n_bins
    return columns


def matching_points(mz: np.ndarray, binning: Binning) -> np.ndarray | None:
    """Where in the sorted `mz` each point of a table's own axis is, if all are there but for rounding."""
    points = binning.mz_centers
    if not binning.mz_points or len(mz) < len(points):
        return None
    nearest = (
        np.arange(len(mz)) if len(mz) == len(points) else np.searchsorted((mz[:-1] + mz[1:]) / 2, points)
    )
    tolerance = np.maximum(points * 2e-7, np.diff(binning.mz_edges) / 20)
    return nearest if (np.abs(mz[nearest] - points) <= tolerance).all() else None


class _Integration:
    """The exact area, between each two edges, under straight lines through the points."""

    latest: ClassVar["_Integration | None"] = None  # the spots of a plate share their points, file after file

    def __init__(self, mz: np.ndarray, edges: np.ndarray) -> None:
        self._mz, self._edges = mz.copy(), edges
        steps = np.diff(mz)
        if len(steps) > 2:
            beside = np.maximum(np.append(steps[1], steps[:-1]), np.append(steps[1:], steps[-2]))
            steps[(steps > _GAP * beside) & (beside > 0)] = 0
        self._half_steps = steps / 2
        self._left = np.clip(np.searchsorted(mz, edges, "right") - 1, 0, len(steps) - 1)
        step = steps[self._left]
        into = np.clip(edges - mz[self._left], 0, step)
        self._right_weight = into**2 / (2 * np.where(step > 0, step, 1))
        self._left_weight = into - self._right_weight

    @classmethod
    def of(cls, mz: np.ndarray, edges: np.ndarray) -> "_Integration":
        found = cls.latest
        if not (found and np.array_equal(found._mz, mz) and np.array_equal(found._edges, edges)):
            found = cls.latest = cls(mz, edges)
        return found

    def areas(self, heights: np.ndarray) -> np.ndarray:
        heights = heights.astype(np.float64, copy=False)
        running = np.zeros(heights.shape)
        np.cumsum((heights[:, :-1] + heights[:, 1:]) * self._half_steps, axis=1, out=running[:, 1:])
        below = running.take(self._left, axis=1) + heights.take(self._left, axis=1) * self._left_weight
        below += heights.take(self._left + 1, axis=1) * self._right_weight
        return below[:, 1:] - below[:, :-1]


def _sums(columns: np.ndarray, values: np.ndarray, rows: np.ndarray, n_rows: int, n_bins: int) -> np.ndarray:
    sums = np.bincount((rows * (n_bins + 1) + columns).ravel(), values.ravel(), n_rows * (n_bins + 1))
    return sums.reshape(n_rows, n_bins + 1)[:, :-1]


def _rebin_rows(mz: np.ndarray, rows: np.ndarray, binning: Binning, profile: bool) -> np.ndarray:
    if not profile or len(mz) < 2:
        return _sums(columns_of(mz, binning), rows, np.arange(len(rows))[:, None], len(rows), binning.n_bins)
    areas = _Integration.of(mz, binning.mz_edges).areas(rows)
    # A table's own axis holds heights.
    return areas / np.maximum(np.diff(binning.mz_edges), 1e-12) if binning.mz_points else areas


def rebin(mz: np.ndarray, rows: np.ndarray, binning: Binning, profile: bool) -> np.ndarray:
    """float32 (len(rows), n_bins), from spectra that share the points `mz`."""
    if (mz[1:] < mz[:-1]).any():
        order = np.argsort(mz, kind="stable")
        mz, rows = mz[order], rows[:, order]
    own = matching_points(mz, binning)
    if own is not None:
        return np.asarray(rows if len(own) == len(mz) else rows[:, own], np.float32)
    binned = np.empty((len(rows), binning.n_bins), np.float32)
    step = max(1, _CHUNK_CELLS // max(len(mz), binning.n_bins))
    for start in range(0, len(rows), step):
        binned[start : start + step] = _rebin_rows(mz, rows[start : start + step], binning, profile)
    return binned


def _shared_points(scans: Scans) -> np.ndarray | None:
    count = int(scans.offsets[1])
    same = (np.diff(scans.offsets) == count).all() and count > 0
    return scans.mz[:count] if same and (scans.mz.reshape(-1, count) == scans.mz[:count]).all() else None


def each_scan(scans: Scans, binning: Binning, profile: bool) -> np.ndarray:
    """float32 (len(scans), n_bins)."""
    shared = _shared_points(scans)
    if shared is not None:
        return rebin(shared, scans.intensity.reshape(len(scans), -1), binning, profile)
    binned = np.empty((len(scans), binning.n_bins), np.float32)
    if profile or binning.mz_points:
        for index in range(len(scans)):
            mz, intensity = scans.scan(index)
            binned[index] = rebin(mz, intensity[None], binning, profile)
        return binned
    step = max(1, _CHUNK_CELLS // binning.n_bins)
    for start in range(0, len(scans), step):
        offsets = scans.offsets[start : start + step + 1]
        points, count = slice(offsets[0], offsets[-1]), len(offsets) - 1
        rows = np.repeat(np.arange(count), np.diff(offsets))
        columns = columns_of(scans.mz[points], binning)
        binned[start : start + count] = _sums(columns, scans.intensity[points], rows, count, binning.n_bins)
    return binned


def summed_scans(scans: Scans, binning: Binning, profile: bool) -> np.ndarray:
    """The sum of all scans, as (n_bins,)."""
    mz, intensity = pooled_points(scans)
    if len(mz) == scans.offsets[1]:
        return rebin(mz, intensity[None], binning, profile)[0] if len(mz) else np.zeros(binning.n_bins)
    if not profile:
        return np.bincount(columns_of(mz, binning), intensity, binning.n_bins + 1)[:-1]
    total = np.zeros(binning.n_bins)
    for mz, intensity in map(scans.scan, range(len(scans))):
        total += rebin(mz, intensity[None], binning, profile)[0]
    return total


def mz_sums(mz: np.ndarray, intensity: np.ndarray, binning: Binning) -> np.ndarray:
    """(2, n_bins): each bin's intensity, and its intensity times the distance from the bin's middle."""
    columns, weights = columns_of(mz, binning), np.maximum(intensity, 0, dtype=np.float64)
    sums = np.array(
        [np.bincount(columns, own, binning.n_bins + 1)[:-1] for own in (weights, weights * mz)], float
    )
    sums[1] -= sums[0] * binning.mz_centers
    return sums


def sampled_mz_sums(scans: Scans, binning: Binning, profile: bool, n_so_far: int) -> np.ndarray | int:
    """`mz_sums` of some of the scans, which is exact enough. 0 for a profile that the bins resolve anyway."""
    middle = len(scans.mz) // 2
    steps = np.diff(scans.mz[middle : middle + 64])
    if binning.mz_points or (profile and len(steps) and np.median(steps) > binning.bin_size_da / 4):
        return 0
    stride = int(np.clip(n_so_far // _SAMPLED_SCANS, 1, 8))
    return stride * mz_sums(*pooled_points(scans.select(np.arange(len(scans)) % stride == 0)), binning)


def pooled_points(scans: Scans) -> tuple[np.ndarray, np.ndarray]:
    """The m/z and intensities of all scans together, summed already where the scans share their points."""
    shared = _shared_points(scans)
    if shared is None:
        return scans.mz, scans.intensity
    return shared, scans.intensity.reshape(len(scans), -1).sum(axis=0, dtype=np.float64)


def spread_bins(edges: np.ndarray, rows: np.ndarray, binning: Binning) -> np.ndarray:
    """Rebin areas that are already binned between `edges`, each being even across its bin."""
    binned = np.empty((len(rows), binning.n_bins), np.float32)
    for target, row in zip(binned, rows, strict=True):
        below = np.concatenate([[0], np.cumsum(row, dtype=np.float64)])
        target[:] = np.diff(np.interp(binning.mz_edges, edges, below))
    return binned / np.diff(binning.mz_edges).astype(np.float32) if binning.mz_points else binned
