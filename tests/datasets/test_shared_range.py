import numpy as np
import pytest
from numpy.testing import assert_array_equal

from builders.datasets import spectra_dataset
from builders.mzml import Scan, write_mzml
from msimg_cli import open_dataset
from msimg_cli.datasets.api import bin_files
from msimg_cli.datasets.building.extract import extract
from msimg_cli.datasets.inputs.resolve import resolve_inputs
from msimg_cli.datasets.shared_range import shared_axes

LABELS = ["a"] * 36 + ["b"] * 4


def noise(*shape):
    return np.random.default_rng(0).uniform(1, 2, shape)


def test_the_edge_that_one_class_lacks_is_cut_and_a_stray_is_ignored(tmp_path):
    spectra = noise(40, 500)
    spectra[36:, 480:], spectra[:36, :10], spectra[0, 200:] = 0, 0, 0
    dataset = spectra_dataset(tmp_path, spectra, LABELS)
    view = dataset.on_axes(shared_axes(dataset))
    assert (view.binning.mz_min, view.binning.mz_max) == (111, 579)
    assert_array_equal(view.block(slice(None)).samples, spectra[:, 11:479].astype(np.float32))
    assert shared_axes(view) == view.binning


@pytest.mark.parametrize("end", [4650, 5000])
def test_scattered_centroids_show_the_end_of_their_class(tmp_path, end):
    spectra = (noise(20, 5000) < 1.04).astype(float)
    spectra[:10, end:] = 0
    cut = shared_axes(spectra_dataset(tmp_path, spectra, ["a"] * 10 + ["b"] * 10))
    assert cut.n_bins == end if end == 5000 else 0.97 * end <= cut.n_bins <= end


def test_equal_ranges_and_sparse_peaks_leave_the_axis_alone(tmp_path):
    padded, peaks = noise(40, 500), np.zeros((40, 500))
    padded[:, 450:], peaks[:, 5:300:9], peaks[36:, 470] = 0, 1, 5
    for name, spectra in (("padded", padded), ("peaks", peaks)):
        dataset = spectra_dataset(tmp_path / name, spectra, LABELS)
        assert shared_axes(dataset) == dataset.binning


def test_runs_are_cut_in_time_too(tmp_path):
    runs = noise(8, 60, 300) * (np.random.default_rng(1).random((8, 60, 300)) < 0.05)
    runs[4:, :, 260:] = 0
    for number, run in enumerate(runs):
        scans = [Scan(100.005 + np.flatnonzero(row) / 100, row[row > 0], rt) for rt, row in enumerate(run)]
        write_mzml(tmp_path / f"raw/{'ab'[number // 4]}/{number}.mzML", scans[: 60 if number < 4 else 50])
    dataset = bin_files(tmp_path / "raw", tmp_path / "data", mz=(100, 103), bin_size=0.01)
    view = dataset.on_axes(shared_axes(dataset))
    assert view.binning.n_rows == 49 and 255 <= view.binning.n_bins <= 260
    assert_array_equal(view[0].toarray(), dataset[0].toarray()[:49, : view.binning.n_bins])


@pytest.mark.parametrize("mode", ["runs", "spectra"])
def test_a_raw_file_on_a_cut_axis_equals_the_view(msimg, tmp_path, mode):
    """The m/z are hundredths, which lie on the borders of bins."""
    mz = np.arange(10_000, 10_400) / 100
    path = write_mzml(tmp_path / "run.mzML", [Scan(mz, row, rt) for rt, row in enumerate(noise(12, 400))])
    msimg("bin", path, "-o", tmp_path / "data", "--as", mode, "--bin-size", 0.01, "--centroid")
    dataset = open_dataset(tmp_path / "data")
    cut = dataset.binning.cropped(slice(37, 311), slice(2, 9) if mode == "runs" else slice(0, 1))
    assert dataset.fits(cut)
    dense = (lambda run: run.to_scipy().toarray()) if mode == "runs" else np.asarray
    for source in resolve_inputs([str(path)]) + resolve_inputs([str(dataset.path)]):
        (found,) = extract(source, cut)
        assert_array_equal(dense(found.data), dense(dataset.on_axes(cut).load(0)))
