"""Dense runs with Gaussian peaks at known places."""

import numpy as np
from scipy.sparse import csr_array

from msimg_cli.runs.run import Run


def add_peak(dense, row, column, height, sd_rows=3):
    trace = height * np.exp(-((np.arange(len(dense)) - row) ** 2) / (2 * sd_rows**2))
    dense[:, column] += np.where(trace > height / 100, trace, 0)


def as_run(dense):
    sparse = csr_array(dense.astype(np.float32))
    return Run(sparse.indptr.astype(np.int64), sparse.indices.astype(np.int32), sparse.data, dense.shape[1])
