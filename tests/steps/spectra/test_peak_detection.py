import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from msimg_cli.steps.spectra.peak_detection import above_baseline, local_maxima, mad_noise


def test_noise_by_hand():
    assert mad_noise(np.array([1.0, 1, 2, 4, 100])) == pytest.approx(1.4826)


@given(st.lists(st.integers(0, 6), min_size=1, max_size=30), st.integers(1, 5), st.integers(0, 4))
def test_a_peak_is_the_leftmost_maximum_of_its_window(values, reach, floor):
    expected = [
        i
        for i, value in enumerate(values)
        if value > floor and np.argmax(values[max(i - reach, 0) : i + reach + 1]) == min(i, reach)
    ]
    assert local_maxima(np.array(values, float), reach, floor).tolist() == expected


@pytest.mark.parametrize(("n_points", "reach"), [(1, 1), (5, 32), (100, 4)])
def test_the_baseline_is_the_mean_of_the_neighbours_that_exist(n_points, reach):
    rows = np.random.default_rng(0).random((3, n_points))
    means = [rows[:, max(0, at - reach) : at + reach + 1].mean(axis=1) for at in range(n_points)]
    np.testing.assert_allclose(above_baseline(rows, reach), rows - np.transpose(means), atol=1e-12)
