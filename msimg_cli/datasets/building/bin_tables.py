"""Binning spectra that already share an axis: the rows of a wide table, or of a stored dataset."""

from pathlib import Path

import numpy as np

from msimg_cli.datasets.binning import Binning
from msimg_cli.datasets.building.binned import Binned, Digest, Facts
from msimg_cli.datasets.building.rebin import columns_of, matching_points, mz_sums, rebin, spread_bins
from msimg_cli.datasets.dataset import Dataset
from msimg_cli.datasets.feature_matching import FeatureMatch, match_features
from msimg_cli.datasets.inputs.sources import WideTable
from msimg_cli.datasets.raw_mz import SUMS, mz_of_bins
from msimg_cli.system.console import some
from msimg_cli.system.errors import MsimgError

_LEAST_COVER = 0.9  # of a table's own axis, by another table


def features_in(table: WideTable | Dataset, binning: Binning) -> FeatureMatch | None:
    """Where the table has the features of `binning`; None if that is an axis of spectra."""
    if not binning.has_features or not (binning.feature_names or table.binning.mz_points):
        return None
    match = match_features(table.binning, binning)
    if not match.found.all() and not (match.found.any() and binning.may_lack_values):
        names = np.array(binning.feature_names or binning.mz_points)[~match.found]
        raise MsimgError(f"{table.path}: lacks features that the dataset or model has: {some(names)}")
    return match


def _zero_for_missing(rows: np.ndarray) -> np.ndarray:
    return np.where(np.isnan(rows), 0, rows) if np.isnan(rows.max(initial=0)) else rows


def _on_axis(path: Path, given: Binning, rows: np.ndarray, binning: Binning, profile: bool) -> np.ndarray:
    mz = given.mz_centers
    if not given.has_mz and not binning.mz_points:
        raise MsimgError(f"{path}: some of its features have no m/z, so they cannot be put into bins of m/z")
    if binning.mz_points and matching_points(mz, binning) is None:
        points = binning.mz_centers
        spanned = np.mean((points >= mz[0]) & (points <= mz[-1]))
        cover = spanned if profile else np.isin(np.arange(len(points)), columns_of(mz, binning)).mean()
        if cover < _LEAST_COVER:
            raise MsimgError(
                f"{path}: its columns cover {cover:.0%} of the m/z axis of the dataset or model, "
                f"which has {len(points):,} points from {points[0]:g} to {points[-1]:g}"
            )
    return rebin(mz, rows, binning, profile)


def check_not_coarser(dataset: Dataset, binning: Binning) -> None:
    """Sums of centroids cannot be split again: in finer bins they would all land in the middle one."""
    stored = dataset.binning
    if not (stored.mz_points or binning.mz_points) and stored.bin_size_da > binning.bin_size_da * 1.001:
        raise MsimgError(
            f"{dataset.path}: its bins of {stored.bin_size_da:g} Da are coarser than the "
            f"{binning.bin_size_da:g} Da in use; give the raw files instead"
        )


def _rebinned(table: WideTable | Dataset, rows: np.ndarray, binning: Binning) -> np.ndarray:
    given = table.binning
    if isinstance(table, WideTable):
        return _on_axis(table.path, given, rows, binning, binning.profile and not given.feature_names)
    if np.array_equal(given.mz_edges, binning.mz_edges):
        return rows
    if given.profile and not given.mz_points:
        return spread_bins(given.mz_edges, rows, binning)
    check_not_coarser(table, binning)
    return _on_axis(table.path, given, rows, binning, given.profile)


def _raw_points(table: WideTable | Dataset, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The m/z and intensity of all its spectra together, as exactly as they are known."""
    if table.binning.mz_points or not isinstance(table, Dataset):
        return table.binning.mz_centers, rows.sum(axis=0, dtype=np.float64)
    sums = np.zeros((2, table.stored_binning.n_bins))
    for shard in sorted({entry.shard for entry in table.entries}):
        sums += table.shard(shard, SUMS).get(SUMS, 0)
    return mz_of_bins(sums, table.stored_binning), sums[0]


def bin_table(table: WideTable | Dataset, binning: Binning) -> Binned:
    """The samples of a dataset keep the digests of their raw content."""
    if binning.mode == "runs":
        raise MsimgError(f"{table.path}: holds single spectra, and the dataset or model is of LC-MS runs")
    rows = np.asarray(table.intensities) if isinstance(table, WideTable) else table.block(slice(None)).samples
    filled = _zero_for_missing(rows)
    match = features_in(table, binning)
    with np.errstate(over="ignore"):
        spectra = (
            match.take(rows if binning.may_lack_values else filled)
            if match
            else _rebinned(table, filled, binning)
        )
        arrays = (
            {}
            if binning.mz_points
            else {SUMS: mz_sums(*_raw_points(table, filled), binning).astype(np.float32)}
        )

    weak = np.zeros(len(spectra), bool)
    if binning.min_tic is not None:
        weak = filled.sum(axis=1, dtype=np.float64) <= binning.min_tic
    known = _zero_for_missing(spectra) if match else spectra
    low, high = known.min(axis=1), known.max(axis=1)
    empty, huge = (low == 0) & (high == 0) & ~weak, ~(np.isfinite(low) & np.isfinite(high)) & ~weak
    where = "in any feature" if match else f"between m/z {binning.mz_min:g} and {binning.mz_max:g}"
    refused = [(row, f"holds no signal {where}") for row in np.flatnonzero(empty).tolist()]
    refused += [(row, "its intensities are not finite at float32") for row in np.flatnonzero(huge).tolist()]
    kept = np.flatnonzero(~(weak | empty | huge)).tolist()
    digests = (
        [entry.digest for entry in table.entries]
        if isinstance(table, Dataset)
        else Digest.of_rows(table.mz, filled)
    )
    facts = Facts(
        [digests[row] for row in kept],
        [[row] for row in kept],
        table.binning.mz_centers[[0, -1]].tolist(),
        refused,
        int(weak.sum()),
        polarity=table.binning.polarity,
    )
    return Binned(arrays | {"spectra": spectra if len(kept) == len(spectra) else spectra[kept]}, facts)
