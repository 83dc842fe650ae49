import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from builders.datasets import run_from_dense
from msimg_cli.steps.runs.peak_windows import common_windows, window_areas


def listed(*peaks):
    return np.array(peaks, np.int32).reshape(-1, 3).T


def test_a_window_spans_the_drifting_apexes_and_a_peak_of_one_run_gets_none():
    runs = [
        listed((100, 7, 4), (200, 7, 4), (50, 30, 4), (53, 30, 4)),
        listed((104, 7, 4), (201, 7, 4)),
        listed((98, 8, 4)),
        listed(),
    ]
    assert common_windows(runs, 1).T.tolist() == [[94, 109, 6, 9], [196, 206, 6, 9]]


def test_the_end_of_one_column_is_not_next_to_the_start_of_another():
    assert common_windows([listed((99, 1, 4)), listed((0, 2, 4))], 0).shape == (4, 0)


@given(st.lists(st.tuples(*[st.integers(0, 12)] * 4), min_size=1, max_size=5), st.integers(0, 1000))
def test_areas_are_the_sums_of_the_dense_cells(windows, seed):
    rng = np.random.default_rng(seed)
    dense = rng.random((10, 10)) * (rng.random((10, 10)) < 0.4)
    expected = [dense[a:b, c:d].sum() for a, b, c, d in windows]
    assert window_areas(run_from_dense(dense), np.array(windows).T.copy()) == pytest.approx(
        expected, rel=1e-6
    )
