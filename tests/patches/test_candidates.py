import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from builders import dense_msimg
from builders.datasets import run_from_dense
from builders.sparse_runs import dense_runs
from msimg_cli.patches.candidates import find_candidates
from msimg_cli.patches.settings import PatchSettings

patch_settings = st.builds(
    PatchSettings,
    patch_size=st.sampled_from([1, 2, 7, 32, 64, 65, 129, 224]),
    window=st.sampled_from([1, 2, 5, 16, 63, 64, 100, 131, 300]),
    intensity_threshold=st.sampled_from([None, None, 0.0, 0.01, 0.55, 1.0]),
    density_threshold=st.sampled_from([0, 0, 1, 2.5, 40]),
    candidates=st.sampled_from([1, 5, 256]),
)


@settings(max_examples=200)
@given(dense_runs, patch_settings)
def test_candidates_equal_the_dense_ones(dense, chosen):
    assert find_candidates(run_from_dense(dense), chosen).tolist() == dense_msimg.candidates(dense, chosen)


def test_a_case_worked_by_hand():
    dense = np.zeros((6, 10))
    dense[1, 1:3] = dense[2, 1] = dense[4, 8] = 5
    chosen = PatchSettings(patch_size=4, window=2, intensity_threshold=0.5)
    # The window at (2, 2) covers rows and columns 1 and 2; the lone point is first seen from its own cell.
    assert find_candidates(run_from_dense(dense), chosen).tolist() == [[2, 2], [4, 8]]


def test_a_density_beyond_sixteen_bits_is_counted():
    dense = np.ones((300, 300))
    chosen = PatchSettings(patch_size=224, window=280, intensity_threshold=0, candidates=2)
    assert find_candidates(run_from_dense(dense), chosen).tolist() == dense_msimg.candidates(dense, chosen)


@pytest.mark.parametrize("q", [0, 10, 50, 99.9, 100])
@pytest.mark.parametrize("count", [1, 2, 999, 300_000])
@pytest.mark.parametrize("period", [1, 15])
def test_percentile_is_numpys(q, count, period):
    """A period equal to the stride of the thin sample makes that sample useless, which must be noticed."""
    values = np.random.default_rng(count).lognormal(3, 2, (1, count)).astype(np.float32)
    values[:, ::period] *= 1000
    assert run_from_dense(values).percentile(q) == pytest.approx(np.percentile(values.astype(float), q))
