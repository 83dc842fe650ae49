import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from builders import dense_msimg
from msimg_cli.datasets.binning import Binning
from msimg_cli.datasets.building.accumulate import sparse_rows
from msimg_cli.datasets.run import Run
from msimg_cli.readers.scans import Scans

# Hundredths fall on the edges of bins, where float32 arithmetic would choose another column.
mzs = st.integers(9_990, 10_110).map(lambda n: n / 100) | st.floats(99.9, 101.1)
points = st.lists(st.tuples(mzs, st.sampled_from([0, 0, 1, 2.5, 1e6])), max_size=30)


@given(st.lists(points, min_size=1, max_size=6), st.sampled_from([0.01, 0.07, 0.25, 3]), st.booleans())
def test_rows_equal_equations_one_and_two(listed, size, in_order):
    pairs = [np.reshape(sorted(scan) if in_order else scan, (-1, 2)).T.astype(float) for scan in listed]
    expected = dense_msimg.matrix(pairs, 100, 101, size)
    mz, intensity = np.concatenate(pairs, axis=1)
    offsets = np.cumsum([0, *map(len, listed)])
    scans = Scans(mz, intensity, offsets, np.zeros(len(listed)), np.zeros(len(listed), np.int8))

    counts, columns, values, _ = sparse_rows(scans, Binning("runs", 100, 101, size, expected.shape[1]))
    found = Run(np.cumsum([0, *counts]), columns, values, expected.shape[1]).to_scipy()
    assert_allclose(found.toarray(), expected, rtol=1e-6)
    assert found.nnz == np.count_nonzero(expected) and found.has_canonical_format
