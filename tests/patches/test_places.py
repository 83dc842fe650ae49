import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from builders import dense_msimg
from msimg_cli.patches.places import daps, grid

points = st.lists(st.tuples(st.integers(0, 25), st.integers(0, 60)), max_size=70)


@given(points, st.integers(1, 24), st.integers(1, 5))
def test_daps_equals_the_plain_loop(pooled, size, min_peaks):
    found = daps(np.array(pooled, np.int64).reshape(-1, 2), size, min_peaks)
    assert found.tolist() == dense_msimg.daps(pooled, size, min_peaks)


def test_the_radius_is_inclusive():
    assert daps(np.array([[0, 0], [2, 2], [5, 5]]), 4, 2).tolist() == [[0, 0]]


def test_grid_tiles_cover_the_run_once():
    assert grid((5, 9), 4).tolist() == [[2, 2], [2, 6], [2, 10], [6, 2], [6, 6], [6, 10]]
