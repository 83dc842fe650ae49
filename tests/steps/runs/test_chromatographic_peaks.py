import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from builders.chromatograms import add_peak
from builders.datasets import run_from_dense
from msimg_cli.steps.runs.chromatographic_peaks import find_peaks


def test_peaks_are_found_highest_first_and_spikes_and_background_are_not():
    dense = np.zeros((200, 30))
    add_peak(dense, 50, 0, 100)
    add_peak(dense, 80, 0, 900)
    add_peak(dense, 120, 29, 400, sd_rows=6)
    dense[60, 10] = 1e6
    dense[:, 20] = 500 + np.random.default_rng(0).normal(0, 20, 200)
    assert find_peaks(run_from_dense(dense), 1).tolist() == [[80, 120, 50], [0, 29, 0], [8, 16, 8]]


def test_an_ion_that_strays_between_fine_bins_is_one_peak():
    dense = np.zeros((100, 8))
    add_peak(dense, 40, 3, 1000)
    dense[1::2] = np.roll(dense[1::2], 1, axis=1)
    assert find_peaks(run_from_dense(dense), 1)[:2].tolist() == [[40], [3]]


def test_in_unit_bins_an_isotope_is_a_peak_of_its_own():
    dense = np.zeros((100, 8))
    add_peak(dense, 40, 3, 1000)
    add_peak(dense, 40, 4, 200)
    assert find_peaks(run_from_dense(dense), 0)[1].tolist() == [3, 4]


def test_noise_on_a_wide_peak_does_not_split_it():
    dense = np.zeros((300, 1))
    add_peak(dense, 150, 0, 1000, sd_rows=25)
    dense *= np.random.default_rng(0).uniform(0.7, 1.3, dense.shape)
    ((row,), _, _) = find_peaks(run_from_dense(dense), 0)
    assert abs(row - 150) < 15


@given(st.integers(1, 40), st.integers(1, 5), st.integers(0, 1), st.integers(0, 1000))
def test_an_apex_has_signal_in_five_rows(n_rows, n_bins, reach, seed):
    rng = np.random.default_rng(seed)
    dense = rng.lognormal(0, 2, (n_rows, n_bins)) * (rng.random((n_rows, n_bins)) < 0.7)
    for row, column, _ in find_peaks(run_from_dense(dense), reach).T:
        around = dense[row - 2 : row + 3, max(column - reach, 0) : column + reach + 1]
        assert np.count_nonzero(around.sum(axis=1)) == 5
        assert dense[row, column] == around[2].max()
