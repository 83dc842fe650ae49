import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from builders.datasets import run_from_dense
from builders.sparse_runs import random_run
from msimg_cli.datasets.binning import Binning
from msimg_cli.datasets.time_grid import place_scans


def placed(dense, times, n_rows):
    binning = Binning("runs", 0, 1, 1, np.shape(dense)[1], n_rows=n_rows)
    return place_scans(run_from_dense(dense), np.array(times, float), binning).to_scipy()


@pytest.mark.parametrize("period", [0.3, 0.97, 1, 1.03, 2.7])
def test_a_steady_ion_is_steady_at_any_scan_rate(period):
    times = np.arange(0, 54, period)
    assert_allclose(placed(np.full((len(times), 1), 8), times, 50).toarray(), 8)


@given(st.lists(st.integers(0, 199), min_size=1, max_size=40), st.integers(0, 1000))
def test_a_row_is_the_mean_of_its_scans_or_else_the_nearest(tenths, seed):
    times = np.array(tenths) / 10 + np.arange(len(tenths)) * 1e-4 + 0.013
    dense, own = random_run((len(times), 30), seed), np.floor(times + 0.5)
    expected = np.zeros((21, 30))
    for row in range(int(own.min()), int(own.max()) + 1):
        nearest = dense[np.abs(times - row).argmin()]
        expected[row] = dense[own == row].mean(axis=0) if row in own else nearest
    found = placed(dense, times, 21)
    assert_allclose(found.toarray(), expected, rtol=1e-5)
    assert found.has_canonical_format


def test_a_long_pause_is_not_filled_with_copies():
    times = [*range(10), *range(100, 110)]
    filled = placed(np.ones((20, 1)), times, 110).toarray()[:, 0]
    assert filled[:20].all() and not filled[20:90].any() and filled[90:].all()
