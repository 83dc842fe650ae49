import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from builders import dense_msimg
from builders.datasets import run_from_dense
from builders.sparse_runs import dense_runs
from msimg_cli.patches.cutting import cut, patch_scores


def places_in(shape):
    corners = [[0, 0], [0, shape[1] - 1], [shape[0] - 1, 0], [shape[0] - 1, shape[1] - 1]]
    return np.array([*corners, *np.random.default_rng(0).integers(shape, size=(3, 2))])


@given(dense_runs, st.sampled_from([1, 2, 7, 32]))
def test_patches_equal_slices_of_the_dense_run(dense, size):
    centers, image = places_in(dense.shape), dense_msimg.normalised(dense)
    expected = [dense_msimg.patch(image, center, size) for center in centers]
    assert_allclose(np.asarray(cut(run_from_dense(dense), centers, size)), expected, atol=5e-4, rtol=0)


@given(dense_runs, st.sampled_from([1, 2, 7, 32]))
def test_entropy_and_mean_equal_the_dense_ones(dense, size):
    centers, run = places_in(dense.shape), run_from_dense(dense)
    for by_entropy, measure in ((True, dense_msimg.entropy), (False, np.mean)):
        expected = dense_msimg.scores([dense], centers, size, measure)
        assert_allclose(patch_scores(run, centers, size, by_entropy), expected, atol=1e-9)


def test_four_equally_common_levels_have_two_bits():
    run = run_from_dense([[0, 25], [50, 100]])
    assert patch_scores(run, np.array([[1, 1]]), 2, by_entropy=True).tolist() == [2]
