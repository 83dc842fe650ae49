"""Binning spectra that already share an axis: the rows of a wide table, or of a stored dataset."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from msimg_cli.datasets.binning import Binning
from msimg_cli.datasets.building.binned import Binned, Digest, Facts
from msimg_cli.datasets.building.rebin import columns_of, matching_points, rebin, spread_bins
from msimg_cli.datasets.dataset import Dataset
from msimg_cli.datasets.inputs.sources import WideTable
from msimg_cli.system.console import some
from msimg_cli.system.errors import MsimgError

_LEAST_COVER = 0.9  # of a table's own axis, by another table


def _by_name(path: Path, names: Sequence[str], rows: np.ndarray, binning: Binning) -> np.ndarray:
    if tuple(names) == binning.feature_names:
        return rows
    position = {name: index for index, name in enumerate(names)}
    missing = [name for name in binning.feature_names if name not in position]
    if missing:
        raise MsimgError(f"{path}: lacks features that the dataset or model has: {some(missing)}")
    return rows[:, [position[name] for name in binning.feature_names]]


def _on_axis(path: Path, mz: np.ndarray, rows: np.ndarray, binning: Binning, profile: bool) -> np.ndarray:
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


def _binned(
    spectra: np.ndarray, rows: np.ndarray, digests: list[str], extent: list[float], binning: Binning
) -> Binned:
    weak = np.zeros(len(spectra), bool)
    if binning.min_tic is not None:
        weak = rows.sum(axis=1, dtype=np.float64) <= binning.min_tic
    low, high = spectra.min(axis=1), spectra.max(axis=1)
    empty, huge = (low == 0) & (high == 0) & ~weak, ~(np.isfinite(low) & np.isfinite(high)) & ~weak
    cause = f"holds no signal between m/z {binning.mz_min:g} and {binning.mz_max:g}"
    refused = [(row, cause) for row in np.flatnonzero(empty).tolist()]
    refused += [(row, "its intensities are not finite at float32") for row in np.flatnonzero(huge).tolist()]
    kept = np.flatnonzero(~(weak | empty | huge)).tolist()
    facts = Facts([digests[row] for row in kept], [[row] for row in kept], extent, refused, int(weak.sum()))
    return Binned({"spectra": spectra if len(kept) == len(spectra) else spectra[kept]}, facts)


def _refuse_runs(path: Path, binning: Binning) -> None:
    if binning.mode == "runs":
        raise MsimgError(f"{path}: holds single spectra, and the dataset or model is of LC-MS runs")


def bin_table(table: WideTable, binning: Binning) -> Binned:
    _refuse_runs(table.path, binning)
    rows = np.asarray(table.intensities)
    if binning.feature_names:
        spectra = _by_name(table.path, table.feature_names, rows, binning)
    else:
        spectra = _on_axis(table.path, table.mz, rows, binning, binning.profile and not table.feature_names)
    return _binned(
        spectra, rows, Digest.of_rows(table.mz, rows), [float(table.mz[0]), float(table.mz[-1])], binning
    )


def check_not_coarser(dataset: Dataset, binning: Binning) -> None:
    """Sums of centroids cannot be split again: in finer bins they would all land in the middle one."""
    stored = dataset.binning
    if not (stored.mz_points or binning.mz_points) and stored.bin_size_da > binning.bin_size_da * 1.001:
        raise MsimgError(
            f"{dataset.path}: its bins of {stored.bin_size_da:g} Da are coarser than the "
            f"{binning.bin_size_da:g} Da in use; give the raw files instead"
        )


def bin_stored_spectra(dataset: Dataset, binning: Binning) -> Binned:
    """The samples keep the digests of their raw content."""
    _refuse_runs(dataset.path, binning)
    stored, rows = dataset.binning, np.stack([dataset.load(index) for index in range(len(dataset))])
    if binning.feature_names:
        spectra = _by_name(dataset.path, stored.feature_names, rows, binning)
    elif np.array_equal(stored.mz_edges, binning.mz_edges):
        spectra = rows
    elif stored.profile and not stored.mz_points:
        spectra = spread_bins(stored.mz_edges, rows, binning)
    else:
        check_not_coarser(dataset, binning)
        spectra = _on_axis(dataset.path, stored.mz_centers, rows, binning, stored.profile)
    digests = [entry.digest for entry in dataset.entries]
    extent = stored.mz_centers[[0, -1]].tolist()
    return _binned(spectra, rows, digests, extent, binning)
