import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from builders.datasets import run_from_dense
from builders.sparse_runs import dense_runs
from msimg_cli.steps.runs.pooling import log_pooled, pool


@given(dense_runs, st.integers(1, 20), st.integers(1, 20))
def test_cells_are_sums_of_blocks(dense, row_step, column_step):
    down = np.add.reduceat(dense, np.arange(0, dense.shape[0], row_step), axis=0, dtype=float)
    expected = np.add.reduceat(down, np.arange(0, dense.shape[1], column_step), axis=1)
    assert_allclose(pool(run_from_dense(dense), row_step, column_step), expected, rtol=1e-4)


@given(dense_runs)
def test_the_amount_injected_drops_out(dense):
    one, other = (log_pooled(run_from_dense(dense * factor), 2.5, 3.3, len(dense)) for factor in (1, 16))
    assert_allclose(one, other, rtol=1e-5)
