import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from msimg_cli.datasets.binning import Binning
from msimg_cli.datasets.building.rebin import each_scan, rebin, summed_scans
from msimg_cli.readers.scans import Scans

AXIS = Binning("spectra", 100, 110, 0.1, 100)


@pytest.mark.parametrize("spacing", [0.003, 0.07, 0.1, 0.13, 0.9])
def test_a_flat_profile_has_no_comb_at_any_spacing(spacing):
    mz = np.arange(98, 112, spacing)
    assert_allclose(rebin(mz, np.full((1, len(mz)), 5.0), AXIS, profile=True), 0.5, rtol=1e-5)


def test_a_triangle_is_split_by_area():
    binned = rebin(
        np.array([100.0, 101, 102]), np.array([[0.0, 4, 0]]), Binning("spectra", 100, 102, 0.5, 4), True
    )
    assert binned.tolist() == [[0.5, 1.5, 1.5, 0.5]]


def test_centroids_are_summed_and_the_upper_bound_is_outside():
    mz, heights = np.array([110, 100, 100.05, 99.99, 109.99]), np.array([[1.0, 2, 4, 8, 16]])
    binned = rebin(mz, heights, AXIS, profile=False)[0]
    assert (binned[0], binned[-1], binned.sum()) == (6, 16, 22)


def test_a_stretch_that_the_instrument_left_out_stays_empty():
    mz = np.r_[np.arange(101, 102, 0.01), np.arange(108, 109, 0.01)]
    assert not rebin(mz, np.ones((1, len(mz))), AXIS, profile=True)[0, 20:79].any()


@given(st.integers(0, 1000), st.booleans(), st.booleans())
def test_scans_one_by_one_and_summed_agree(seed, profile, one_axis):
    rng = np.random.default_rng(seed)
    axes = [np.sort(rng.uniform(99, 111, rng.integers(0, 40))) for _ in range(4)]
    axes = [np.linspace(99, 111, 33)] * 4 if one_axis else axes
    mz = np.concatenate(axes)
    scans = Scans(mz, rng.random(len(mz)), np.cumsum([0, *map(len, axes)]), np.zeros(4), np.zeros(4, np.int8))
    expected = [rebin(axis, scans.scan(i)[1][None], AXIS, profile)[0] for i, axis in enumerate(axes)]
    assert_allclose(each_scan(scans, AXIS, profile), expected, atol=1e-6)
    assert_allclose(summed_scans(scans, AXIS, profile), np.sum(expected, axis=0), atol=1e-5)
