import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from msimg_cli.steps.spectra.peak_detection import local_maxima, mad_noise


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
