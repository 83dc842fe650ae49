"""The m/z of the raw points, from a dataset alone."""

import numpy as np
import pytest

from builders.mzml import Scan, write_mzml
from msimg_cli.datasets.api import bin_files
from msimg_cli.datasets.raw_mz import weighted_mz

IONS = np.array([104.10699, 326.30002, 760.58508])  # the second lies on a border between bins


def errors_ppm(dataset, rows=(0, 1), ions=IONS):
    columns = np.searchsorted(dataset.binning.mz_edges, ions)
    mz, _ = weighted_mz(dataset, 0, np.array([[*rows, column - 2, column + 1] for column in columns]))
    return np.abs(mz / ions - 1) * 1e6


@pytest.mark.parametrize("mode", ["runs", "spectra", "scans"])
@pytest.mark.parametrize("bin_size", [0.01, 1])
def test_centroids_are_within_a_ppm_also_after_binning_again(tmp_path, mode, bin_size):
    rng = np.random.default_rng(0)
    scans = [Scan(IONS * (1 + rng.normal(0, 1.5e-6, 3)), [5, 7, 9], rt) for rt in range(30)]
    dataset = bin_files(
        write_mzml(tmp_path / "run.mzML", scans), tmp_path / "data", mode=mode, bin_size=bin_size
    )
    coarse = bin_files(dataset.path, tmp_path / "coarse", bin_size=2)
    view = dataset.on_axes(
        dataset.binning.cropped(slice(2, dataset.binning.n_bins), slice(0, dataset.binning.n_rows))
    )
    assert max(errors_ppm(one, (0, 30)).max() for one in (dataset, coarse, view)) < 1


def test_a_cell_of_several_points_has_their_weighted_mean_and_rows_count(tmp_path):
    scans = [Scan([200.001, 200.009], [3, 1] if rt < 6 else [0, 8], rt) for rt in range(12)]
    dataset = bin_files(write_mzml(tmp_path / "run.mzML", scans), tmp_path / "data", mz=(200, 201))
    mz, intensity = weighted_mz(dataset, 0, np.array([[0, 6, 0, 1], [6, 8, 0, 1], [0, 12, 5, 9]]))
    assert mz == pytest.approx([200.003, 200.009, np.nan], abs=4e-5, nan_ok=True)
    assert intensity.tolist() == [24, 16, 0]


def test_profile_peaks_that_are_narrower_than_a_bin(tmp_path):
    mz = np.concatenate([ion * (1 + 2e-5 * (np.arange(-12, 13) + 0.3)) for ion in IONS])
    heights = 1000 * np.tile(np.exp(-0.5 * ((np.arange(-12, 13) + 0.3) / 2) ** 2), 3)
    np.savetxt(tmp_path / "spectrum.txt", np.column_stack([mz, heights]), "%.7f")
    dataset = bin_files(tmp_path / "spectrum.txt", tmp_path / "data", profile=True, bin_size=0.1)
    assert errors_ppm(dataset).max() < 0.5
